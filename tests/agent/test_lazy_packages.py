"""In processes of their own, since the tests have imported these packages already."""

import subprocess
import sys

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


def test_a_package_that_runs_code_or_is_missing_is_left_alone(tmp_path, monkeypatch):
    (tmp_path / "busy").mkdir()
    (tmp_path / "busy/__init__.py").write_text("print('ran')")
    monkeypatch.chdir(tmp_path)

    assert printed_by("make_packages_lazy(['busy', 'busy.missing']); import busy") == "ran"


def test_a_name_of_the_packages_own_is_found(tmp_path, monkeypatch):
    (tmp_path / "quiet").mkdir()
    (tmp_path / "quiet/__init__.py").write_text("N = 'own'")
    monkeypatch.chdir(tmp_path)
    program = "make_packages_lazy(['quiet']); import quiet; print('N' in vars(quiet), quiet.N)"

    assert printed_by(program) == "False own"
