"""Each limit is tried in a process of its own, which the kernel ends at a cap on CPU or memory.

The caps are several times what a case needs. They catch runaway work and measure nothing.
"""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.support.limits import MIB

CAPPED = """
import resource, sys
seconds, size = map(int, sys.argv[1:])
resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
resource.setrlimit(resource.RLIMIT_DATA, (size, size))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
"""
# CPU seconds and MiB.
CAPS = {
    "inputs.update": (10, 300),
    "inputs.skill_file": (10, 200),
    "inputs.rendering": (120, 500),
    "inputs.photo": (30, 1000),
    "inputs.template_bytes": (20, 400),
    "inputs.template_values": (90, 1000),
    "inputs.template_expansion": (60, 1000),
    "inputs.import_file": (90, 200),
    "inputs.import_line": (30, 1000),
    "stored.message": (30, 1000),
    "stored.image_and_album": (40, 1200),
    "stored.answer_and_response": (40, 1000),
    "stored.files_and_export": (60, 1000),
    "stored.notes_and_reminders": (60, 700),
    "stored.memory_client": (30, 700),
}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps memory")


def run_capped(code, seconds, megabytes, folder):
    command = [sys.executable, "-c", CAPPED + code, str(seconds), str(megabytes * MIB)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("case", CAPS)
def test_input_just_under_a_limit_works_and_input_far_over_is_refused(case, tmp_path):
    code = f"from tests.support.limits import {case.partition('.')[0]}; {case}()"
    child = run_capped(code, *CAPS[case], tmp_path)
    assert child.returncode == 0, child.stderr[-3000:]


def test_the_caps_bite(tmp_path):
    assert run_capped("while True: pass", 1, 100, tmp_path).returncode == -signal.SIGXCPU
    assert "MemoryError" in run_capped("bytearray(200 * 2**20)", 5, 100, tmp_path).stderr
