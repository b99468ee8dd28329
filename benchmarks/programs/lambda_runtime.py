"""Runs a handler from the bundle in the working directory, and notes when each event ended.

Arguments: the handler's module, a JSON file of events, and the file for the times.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

module, events_file, times_file = sys.argv[1:]
sys.path[0] = str(Path.cwd())
handler = importlib.import_module(module).handler
context = SimpleNamespace(get_remaining_time_in_millis=lambda: 180_000)
ready, invocations = time.monotonic(), []
for event in json.loads(Path(events_file).read_bytes()):
    start, used = time.monotonic(), time.process_time()
    result = handler(event, context)
    end, used = time.monotonic(), time.process_time() - used
    invocations.append({"start": start, "end": end, "cpu_ms": 1000 * used, "result": result})
Path(times_file).write_text(json.dumps({"ready": ready, "invocations": invocations}))
