import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from agentcore_cli.group import assistant
from tests.support import ROOT


def init(*arguments):
    return CliRunner().invoke(assistant, ["init", *map(str, arguments)], catch_exceptions=False)


def test_the_projects_own_test_passes_unedited(tmp_path):
    init(tmp_path / "My Help_desk")

    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        cwd=tmp_path / "My Help_desk",
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CDK_VALIDATION": "false"},
        capture_output=True,
        text=True,
    )

    assert "1 passed" in run.stdout, run.stdout


def test_the_names_come_from_the_folder(tmp_path):
    init(tmp_path / "My Help_desk")

    app = (tmp_path / "My Help_desk/app.py").read_text()
    assert 'Stack(app, "MyHelpDesk")' in app
    assert 'name="my-help-desk"' in app


@pytest.mark.parametrize("folder", ["정원", "2027", "café", "x" * 41])
def test_a_folder_that_cannot_name_a_stack_needs_a_name(tmp_path, folder):
    assert "Give --name" in init(tmp_path / folder).output
    assert not (tmp_path / folder).exists()

    assert init(tmp_path / folder, "--name", "garden").exit_code == 0


def test_no_file_is_replaced(tmp_path):
    (tmp_path / "persona.md").write_text("Mine")

    result = init(tmp_path, "--name", "garden")

    assert "already has persona.md" in result.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]


@pytest.mark.parametrize(
    ("origin", "pin"),
    [
        (None, "==1.2"),
        ({"url": "file:///a.whl", "archive_info": {}}, " @ file:///a.whl"),
        (
            {"url": "https://example.com/a", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            " @ git+https://example.com/a@abc",
        ),
    ],
)
def test_the_library_is_pinned_as_it_was_installed(tmp_path, monkeypatch, origin, pin):
    installed = SimpleNamespace(version="1.2", read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr("agentcore_cli.init.command.distribution", lambda _: installed)

    init(tmp_path, "--name", "garden")

    lines = (tmp_path / "requirements.txt").read_text().splitlines()
    assert f"cdk-agentcore-assistant[local]{pin}" in lines


def test_the_other_pins_are_the_versions_that_this_repository_tests(tmp_path):
    init(tmp_path, "--name", "garden")

    def versions(path):
        return {line.split()[0] for line in path.read_text().splitlines()}

    def cdk_cli(folder):
        return json.loads((folder / "package.json").read_text())["devDependencies"]["aws-cdk"]

    assert versions(tmp_path / "constraints.txt") < versions(ROOT / "requirements-dev.txt")
    assert cdk_cli(tmp_path) == cdk_cli(ROOT)
