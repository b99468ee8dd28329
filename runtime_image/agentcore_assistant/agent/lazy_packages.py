"""Imports one module of a library without all that the packages around it would import.

Of Strands the agent uses only the Bedrock provider, which is a third of the import's time.
"""

import ast
import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

# A parent comes before its children.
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


def make_packages_lazy(packages: Iterable[str] = PACKAGES) -> None:
    """From now on, each of the packages imports a name when it is first asked for."""
    # Local chat may have another version of a library, with other packages or other code in them.
    for package in packages:
        if (spec := find_spec(package)) and spec.origin and package not in sys.modules:
            statements = ast.parse(Path(spec.origin).read_bytes()).body
            if not any(map(_calls_anything, statements)):
                _make_lazy(spec, statements)


def _calls_anything(statement: ast.stmt) -> bool:
    nodes = () if isinstance(statement, ast.FunctionDef) else ast.walk(statement)
    return any(isinstance(node, ast.Call) for node in nodes)


def _make_lazy(spec: ModuleSpec, statements: Iterable[ast.stmt]) -> None:
    package = spec.name
    module = sys.modules[package] = module_from_spec(spec)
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
