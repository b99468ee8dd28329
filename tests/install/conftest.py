import os
import sys

import pytest
from uv import find_uv_bin

from tests.support.checkout import copy_checkout
from tests.support.processes import BUILD, run


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Empty caches, and no source of packages but the wheels that make downloaded."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "uv.toml").write_text(f"no-index = true\nfind-links = ['{BUILD / 'wheels'}']\n")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    return inherited | {
        "XDG_CACHE_HOME": str(folder / "cache"),
        "UV_CONFIG_FILE": str(folder / "uv.toml"),
        "UV_PYTHON_DOWNLOADS": "never",
    }


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("repository"))
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--message=Everything")
    return folder


@pytest.fixture(scope="session", params=["wheel", "git"])
def source(request, repository, environment, tmp_path_factory):
    """The URL from which the package is installed."""
    if request.param == "git":
        return f"git+{repository.as_uri()}"
    # This builds the sdist, and then the wheel from it.
    folder = tmp_path_factory.mktemp("wheel")
    build = ("build", "--python", sys.executable, "-o", folder, repository)
    run(find_uv_bin(), *build, env=environment)
    (wheel,) = folder.glob("*.whl")
    return wheel.as_uri()


@pytest.fixture(scope="session")
def install(environment):
    def install(folder, *requirements):
        """The Python of a new virtual environment in the folder, with the requirements."""
        uv, python = find_uv_bin(), folder / ".venv/bin/python"
        run(uv, "venv", "--python", sys.executable, env=environment, cwd=folder)
        run(uv, "pip", "install", "--python", python, *requirements, env=environment, cwd=folder)
        return python

    return install
