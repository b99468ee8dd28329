"""A reproducible zip of source and dependencies."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from agentcore_constructs.bundling import toolchain
from agentcore_constructs.bundling.files import (
    Files,
    cache_folder,
    fingerprint,
    is_executable,
    write,
)
from agentcore_constructs.bundling.target import Target

# Raise this with any change to what is built from the same inputs: it names caches and assets.
_RECIPE = 2

# AgentCore Runtime's limits. The Lambda bundle is ours alone, and far below Lambda's.
MAX_BYTES = {"zipped": 250 * 10**6, "unpacked": 750 * 10**6}


@dataclass(frozen=True)
class Dependencies:
    """Installed once for each set of pins, and kept as a zip in the user's cache folder."""

    requirements: Path
    target: Target
    aws_services: tuple[str, ...] | None = None
    """The only services to keep in botocore, which reads about them all before its first call."""

    @cached_property
    def fingerprint(self) -> str:
        pins = self.requirements.read_bytes().replace(b"\r\n", b"\n")
        return fingerprint({"pins": pins}, _RECIPE, self.target, self.aws_services)

    def zipped(self) -> Path:
        cached = cache_folder() / f"{self.fingerprint}.zip"
        if not cached.exists():
            with TemporaryDirectory(dir=cached.parent) as scratch:
                tree, archive = Path(scratch, "tree"), Path(scratch, "tree.zip")
                self._install(tree)
                _append(tree, archive, self.target)
                archive.replace(cached)
        return cached

    def _install(self, tree: Path) -> None:
        toolchain.install(self.requirements, self.target, tree)
        if self.aws_services is not None:
            _keep_services(tree / "botocore" / "data", self.aws_services)


def _keep_services(data: Path, services: tuple[str, ...]) -> None:
    for model in data.iterdir():
        if model.is_dir() and model.name not in services:
            shutil.rmtree(model)
    endpoints = json.loads((data / "endpoints.json").read_bytes())
    for partition in endpoints["partitions"]:
        known = partition["services"]
        partition["services"] = {name: known[name] for name in services if name in known}
    (data / "endpoints.json").write_text(json.dumps(endpoints))


@dataclass(frozen=True)
class Bundle:
    """Named by its inputs, so that an unchanged bundle is neither built nor read again."""

    source: Files
    target: Target
    dependencies: Dependencies | None = None

    def __post_init__(self) -> None:
        """Refuse a folder that is far too large before any of it is read."""
        paths = (file for file in self.source.values() if isinstance(file, Path))
        _check_size("unpacked", sum(path.stat().st_size for path in paths))

    @cached_property
    def fingerprint(self) -> str:
        pins = self.dependencies and self.dependencies.fingerprint
        return fingerprint(self.source, _RECIPE, self.target, pins)

    def write(self, archive: Path) -> None:
        if self.dependencies:
            shutil.copyfile(self.dependencies.zipped(), archive)
        with TemporaryDirectory() as scratch:
            write(self.source, Path(scratch))
            _append(Path(scratch), archive, self.target)
        with ZipFile(archive) as zipped:
            _check_size("unpacked", sum(entry.file_size for entry in zipped.infolist()))
        _check_size("zipped", archive.stat().st_size)


def _append(tree: Path, archive: Path, target: Target) -> None:
    """Add `tree` in a fixed order, with fixed times and modes."""
    for stray in list(tree.rglob("*.pyc")):  # Some wheels carry bytecode of their own.
        stray.unlink()
    if target.bytecode:
        toolchain.compile_bytecode(tree, target)
    paths = {path.relative_to(tree).as_posix(): path for path in tree.rglob("*") if path.is_file()}
    with ZipFile(archive, "a") as zipped:
        if taken := paths.keys() & zipped.namelist():
            raise toolchain.BundlingError(
                f"{min(taken)} is both in the source and in a dependency. Rename or remove yours."
            )
        for name, path in sorted(paths.items()):
            entry = ZipInfo(name)
            entry.create_system = 3  # Unix, or the modes would not count
            entry.external_attr = (0o100755 if is_executable(path) else 0o100644) << 16
            zipped.writestr(entry, path.read_bytes(), ZIP_DEFLATED)


def _check_size(state: str, size: int) -> None:
    if size > MAX_BYTES[state]:
        raise toolchain.BundlingError(
            f"The code takes {size / 1e6:,.0f} MB {state}, over the limit of "
            f"{MAX_BYTES[state] / 1e6:,.0f} MB. Leave files out, or use a container image."
        )
