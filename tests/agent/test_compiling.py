"""The zip's start, in a process of its own, since it changes how that process imports."""

import subprocess
import sys

PROGRAM = """
import os, sys
from agentcore_assistant.agent.compiling import compile_in_parallel

compile_in_parallel("ahead")
os.wait()
sys.addaudithook(lambda event, given: event == "compile" and print("compiled", end=" "))
import {module}
print({module}.pid == os.getpid())
"""


def importing(module, folder, ahead="import os; pid = os.getpid()"):
    (folder / "ahead.py").write_text(ahead)
    (folder / "other.py").write_text("import os; pid = os.getpid()")
    command = [sys.executable, "-B", "-c", PROGRAM.format(module=module)]
    environment = {"TMPDIR": str(folder)}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def test_what_the_second_process_compiled_is_run_without_compiling_it_again(tmp_path):
    assert importing("ahead", tmp_path) == "True"


def test_any_other_module_is_compiled_as_usual(tmp_path):
    assert importing("other", tmp_path) == "compiled True"


def test_a_failure_in_the_second_process_changes_nothing(tmp_path):
    assert importing("other", tmp_path, ahead="raise SystemExit(1)") == "compiled True"
