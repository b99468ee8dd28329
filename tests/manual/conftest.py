import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from agentcore_assistant.clock import SYSTEM_CLOCK
from agentcore_local.clock import FollowingClock
from agentcore_local.offline import OFFLINE
from tests.manual.account import StandInAccount
from tests.manual.pages import Page
from tests.manual.shell import Shell
from tests.support import ROOT
from tests.support.checkout import copy_checkout
from tests.support.processes import BUILD, stand_in_program

PROGRAMS = Path(__file__).with_name("programs")
# `make test-manual` has downloaded all that the commands install.
DOWNLOADS = {
    "PIP_NO_INDEX": "true",
    "PIP_FIND_LINKS": str(BUILD / "wheels"),
    "PIP_COMPILE": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "true",
    "npm_config_offline": "true",
    "npm_config_cache": str(BUILD / "npm"),
    "npm_config_userconfig": str(Path.home() / ".npmrc"),
    "HF_HUB_OFFLINE": "true",
    "HF_HUB_CACHE": str(BUILD / "models"),
    "XDG_CACHE_HOME": str(BUILD / "cache"),
}


@pytest.fixture
def page(request):
    """See `follows`."""
    page = Page(*request.param)
    yield page
    page.finish()


@pytest.fixture
def clock():
    """The commands run in processes of their own, by the real time."""
    return FollowingClock(SYSTEM_CLOCK)


@pytest.fixture
def account(cloud, telegram):
    with StandInAccount(cloud, telegram) as account:
        yield account


@pytest.fixture
def shell(page, account, tmp_path):
    """In an empty folder and signed out, with stand-ins for `aws`, `cdk deploy` and Docker."""
    home, programs, folder = (tmp_path / name for name in ("home", "programs", "folder"))
    for path in (home, programs, folder):
        path.mkdir()
    for name, *given in (["aws"], ["npx", shutil.which("npx")]):
        command = shlex.join([sys.executable, str(PROGRAMS / f"{name}.py"), *given])
        stand_in_program(programs / name, f'exec {command} "$@"')
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    (home / "uv.toml").write_text(f"no-index = true\nfind-links = ['{BUILD / 'wheels'}']\n")
    signed_out = {k: v for k, v in OFFLINE.items() if not k.endswith(("_KEY", "_KEY_ID", "REGION"))}
    own = {
        "HOME": str(home),
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "AWS_CONFIG_FILE": str(home / "aws.config"),
        "UV_CONFIG_FILE": str(home / "uv.toml"),
        "CDK_DOCKER": "true",
        "CDK_VALIDATION": "false",  # It takes seconds each time, and other tests run it.
    }
    return Shell(page, folder, signed_out | DOWNLOADS | account.variables | own)


@pytest.fixture
def clone(shell):
    """The shell, in a copy of the repository that shares this checkout's installed packages."""
    copy_checkout(shell.folder)
    for name in (".venv", "node_modules"):
        (shell.folder / name).symlink_to(ROOT / name)
    # Were they newer than the packages, make would install the copy into this checkout.
    for name in ("pyproject.toml", "requirements-dev.txt", "package-lock.json"):
        os.utime(shell.folder / name, (0, 0))
    return shell
