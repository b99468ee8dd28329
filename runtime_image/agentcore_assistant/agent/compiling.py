"""Compiles a zip, which holds no bytecode, on both of the runtime's cores."""

import hashlib
import marshal
import os
import sys
import tempfile
from contextlib import suppress
from importlib import import_module, machinery
from pathlib import Path
from typing import Any


def compile_in_parallel(*modules: str) -> None:
    """Import the modules in a second process. Each process uses what the other has compiled."""
    # Python's own cache will not do. The zip's folder may be read-only, and with another folder
    # for the cache Python would ignore the standard library's bytecode.
    folder = Path(tempfile.mkdtemp())

    class SharingLoader(machinery.SourceFileLoader):
        def source_to_code(self, data: Any, path: Any, *more: Any, **options: Any) -> Any:  # type: ignore[override]
            shared = folder / hashlib.sha256(os.fsencode(path) + data).hexdigest()
            with suppress(OSError):
                return marshal.loads(shared.read_bytes())
            code = super().source_to_code(data, path, *more, **options)
            with suppress(OSError):
                # Renamed once it is whole, since the other process may read it at any moment.
                draft = shared.with_suffix(f".{os.getpid()}")
                draft.write_bytes(marshal.dumps(code))
                draft.rename(shared)
            return code

    finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (SharingLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(0, finder)
    sys.path_importer_cache.clear()
    if os.fork() == 0:
        try:
            for module in modules:
                import_module(module)
        finally:
            os._exit(0)
