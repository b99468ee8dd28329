"""In processes of their own, since the tests have imported these packages already."""

import ast
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from agentcore_assistant.agent.lazy_packages import PACKAGES


def printed_by(program):
    start = "from agentcore_assistant.agent.lazy_packages import *; make_packages_lazy(); "
    return subprocess.check_output([sys.executable, "-c", start + program], text=True).strip()


def test_the_engine_loads_without_the_rest_of_strands():
    program = "import agentcore_assistant.agent.engines.loop, sys; print(*sys.modules)"
    modules = printed_by(program).split()

    assert "strands.models.bedrock" in modules
    assert not {"strands.agent.agent", "jsonschema"} & {*modules}


def test_a_skill_can_still_import_every_public_name():
    program = "; ".join(f"from {package} import *" for package in PACKAGES if "strands" in package)
    program = f"from strands import Agent as First; {program}; print(First is Agent)"

    assert printed_by(program) == "True"


@pytest.mark.parametrize("package", PACKAGES)
def test_no_package_runs_code_that_would_be_skipped(package):
    statements = ast.parse(Path(find_spec(package).origin).read_bytes()).body
    run_at_import = (node for node in statements if not isinstance(node, ast.FunctionDef))

    assert not [n for node in run_at_import for n in ast.walk(node) if isinstance(n, ast.Call)]
