"""What every part starts from: Sprout's assembly, and its code as it is deployed."""

import compileall
import json
import shutil
import sys
import venv
from functools import cached_property
from pathlib import Path
from zipfile import ZipFile

from agentcore_local.deployment import Assembly, synthesize

ROOT = Path(__file__).parent.parent
PROGRAMS = Path(__file__).with_name("programs")
# From `make host-zip`: the real bundles, with this machine's wheels in place of ARM64 ones.
BUNDLES = ROOT / "build" / "host-zip"
CLI = Path(sys.executable).with_name("agentcore-assistant")
CHATS = range(1, 41)


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # An installed package has its bytecode, but a checkout may not.
        for source in ("constructs", "devtools", "runtime_image", "stacks"):
            compileall.compile_dir(ROOT / source, quiet=1)

    @cached_property
    def cdk_out(self) -> Path:
        """Without the developer's own cdk.context.json."""
        shutil.copy(ROOT / "cdk.json", self.folder)
        app = f'"{sys.executable}" "{ROOT / "app.py"}"'
        return synthesize(self.folder, self.folder / "out", {"allowed_chats": [*CHATS]}, app)

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly.read(self.cdk_out)

    @cached_property
    def python(self) -> Path:
        """An interpreter with nothing installed, so that a bundle runs on what it holds."""
        venv.create(self.folder / "python", symlinks=True)
        return self.folder / "python" / "bin" / "python"

    @cached_property
    def agent_code(self) -> Path:
        """Compiled, as in the image."""
        compiled = shutil.copytree(self.agent_zip, self.folder / "image")
        compileall.compile_dir(compiled, quiet=2, workers=0)
        return compiled

    @cached_property
    def agent_zip(self) -> Path:
        return self._unpack("agent")

    @cached_property
    def handler_code(self) -> Path:
        return self._unpack("handlers")

    def _unpack(self, package: str) -> Path:
        assets = json.loads((BUNDLES / "Sprout.assets.json").read_bytes())["files"].values()
        paths = (BUNDLES / asset["source"]["path"] for asset in assets)
        for path in (path for path in paths if path.suffix == ".zip"):
            with ZipFile(path) as bundle:
                if f"agentcore_assistant/{package}/__init__.py" in bundle.namelist():
                    bundle.extractall(self.folder / package)
                    return self.folder / package
        raise FileNotFoundError(f"No bundle in {BUNDLES} holds the {package}. Run `make host-zip`.")
