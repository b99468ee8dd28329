"""A handler as Lambda runs it: a process of its own, from the bundle, with its variables."""

import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from agentcore_local.calls import Call, Document
from agentcore_local.deployment.functions import HANDLERS, Function
from benchmarks.timing import Span, run
from benchmarks.workbench import PROGRAMS, Workbench


class Instance(NamedTuple):
    start_up: Span
    invocations: list[Span]
    cpu_ms: list[float]
    results: list[Any]


def queue_event(sent: Call) -> Document:
    """The worker's event for the message that a SendMessage call has queued."""
    name = sent.params["MessageDeduplicationId"]
    attributes = {"ApproximateReceiveCount": "1", "SentTimestamp": str(int(time.time() * 1000))}
    record = {"messageId": name, "receiptHandle": name, "attributes": attributes}
    return {"Records": [record | {"body": sent.params["MessageBody"]}]}


def run_instance(bench: Workbench, function: Function, events: Sequence[object]) -> Instance:
    given, noted = bench.folder / "events.json", bench.folder / "times.json"
    given.write_text(json.dumps(events))
    process = run(
        [bench.python, PROGRAMS / "lambda_runtime.py", HANDLERS + function.module, given, noted],
        cwd=bench.handler_code,
        env={
            **function.environment,
            **function.cloud.environment(function.role),
            "LAMBDA_TASK_ROOT": str(bench.handler_code),
        },
    )
    times = json.loads(noted.read_bytes())
    return Instance(
        Span(process.start, times["ready"]),
        [Span(call["start"], call["end"]) for call in times["invocations"]],
        [call["cpu_ms"] for call in times["invocations"]],
        [call["result"] for call in times["invocations"]],
    )
