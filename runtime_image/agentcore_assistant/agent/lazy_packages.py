"""Imports one module of a library without all that the packages around it would import.

Of Strands the agent uses only the Bedrock provider, which is a third of the import's time.
"""

import ast
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

# Each `__init__.py` only gathers names from other modules. A parent comes before its children.
PACKAGES = (
    "bedrock_agentcore",
    "bedrock_agentcore.runtime",
    "strands",
    "strands.agent",
    "strands.event_loop",
    "strands.experimental",
    "strands.hooks",
    "strands.models",
    "strands.plugins",
    "strands.telemetry",
    "strands.tools",
    "strands.tools.structured_output",
    "strands.types",
)


def make_packages_lazy() -> None:
    """From now on, each of these packages imports a name when it is first asked for."""
    for package in PACKAGES:
        if package not in sys.modules:
            _make_lazy(package)


def _make_lazy(package: str) -> None:
    spec = find_spec(package)
    assert spec is not None
    module = sys.modules[package] = module_from_spec(spec)
    statements = ast.parse(Path(str(spec.origin)).read_bytes()).body
    sources = {
        alias.name: "." * statement.level + statement.module
        for statement in statements
        if isinstance(statement, ast.ImportFrom) and statement.module
        for alias in statement.names
    }

    def load(name: str) -> Any:
        if name in sources:
            return getattr(import_module(sources[name], package), name)
        if find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        # Only the package's own code can tell whether it has such a name.
        assert spec.loader is not None
        del module.__getattr__
        spec.loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = load
