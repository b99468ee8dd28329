"""Finds the assistant of the CDK app in the working directory, for commands that run it locally."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import click

from agentcore_assistant.settings.deployment import NO_KEPT_DATA_CONTEXT, OUTPUT_DESCRIPTION
from agentcore_cli.deployed import assistant_name, is_named
from agentcore_cli.errors import choice_needed
from agentcore_local.deployment import Assembly, synthesize


def find_assistant(
    app: str | None,
    context: Mapping[str, str],
    name: str | None,
    out: Path,
    note: Callable[[str], object],
) -> tuple[Assembly, str]:
    """The assistant's stack and the key of its output. An app is synthesized into `out`."""
    if app and os.path.isdir(app):  # noqa: PTH112  A command may be no valid path.
        if context:
            raise click.UsageError("-c cannot change an assembly that is already synthesized.")
        return _choose(Assembly.read_all(Path(app)), name)
    note("Synthesizing the stack...")
    local = {**context, NO_KEPT_DATA_CONTEXT: True}
    return _choose(Assembly.read_all(synthesize(Path(), out, local, app)), name)


def _choose(assemblies: list[Assembly], name: str | None) -> tuple[Assembly, str]:
    found = {
        f"{assembly.stack_name}/{assistant_name(key)}": (assembly, key)
        for assembly in assemblies
        for key, output in assembly.template.get("Outputs", {}).items()
        if output.get("Description") == OUTPUT_DESCRIPTION
    }
    if not found:
        raise click.ClickException("The app has no Assistant to talk to.")
    chosen = [
        (assembly, key)
        for path, (assembly, key) in found.items()
        if name is None or name == path or is_named(key, name)
    ]
    if len(chosen) != 1:
        raise choice_needed("the app's assistants", (f"--assistant {path}" for path in found))
    return chosen[0]
