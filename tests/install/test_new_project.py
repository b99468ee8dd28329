"""The project that `init` writes, from a package that was installed without this checkout."""

import pytest

from tests.support.processes import run

pytestmark = pytest.mark.timeout(600)


def test_a_new_project_installs_the_same_package_and_chats(source, install, environment, tmp_path):
    python = install(tmp_path, f"cdk-agentcore-assistant[cli] @ {source}")
    run(python.with_name("agentcore-assistant"), "init", "help-desk", cwd=tmp_path, env=environment)
    folder = tmp_path / "help-desk"
    command = install(folder, "-r", "requirements.txt").with_name("agentcore-assistant")

    shown = run(command, "chat", input="Hello\n", cwd=folder, env=environment)

    assert "You are a personal assistant" in shown
    assert "days_between" in shown
