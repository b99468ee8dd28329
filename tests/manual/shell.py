"""A reader's terminal."""

import os
import subprocess
import time
from pathlib import Path


class Shell:
    """Runs a page's commands in `sh`, and keeps the folder and variables between them."""

    def __init__(self, page, folder, variables):
        self.page = page
        self.folder = folder
        self.variables = variables
        self._saved = Path(variables["HOME"], ".variables")

    def next(self, expected, **options):
        """Run the page's next command, which must contain `expected`."""
        return self.run(self.page.command(expected), **options)

    def run(self, line, typed="", status=0):
        """What the command printed. `typed` answers its questions."""
        started = time.monotonic()
        result = subprocess.run(
            ["sh", "-c", f"{line}\nstatus=$?; env -0 > '{self._saved}'; exit $status"],
            cwd=self.folder,
            env=self.variables,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,  # Or the token would be asked for on the developer's terminal.
        )
        print(f"$ {line}\n{result.stdout}[{time.monotonic() - started:.0f} s]")
        assert result.returncode == status, f"`{line}` exited with {result.returncode}"
        pairs = filter(None, os.fsdecode(self._saved.read_bytes()).split("\0"))
        self.variables = dict(pair.split("=", 1) for pair in pairs)
        self.folder = Path(self.variables["PWD"])
        return result.stdout

    def read(self, name):
        return (self.folder / name).read_text()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
