"""A copy of the repository, for tests that use it as a newcomer would."""

import shutil

from tests.support import ROOT
from tests.support.processes import run


def copy_checkout(folder):
    """Fill a folder with what a commit of the working tree would hold."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder
