"""The CDK project in the working directory: its saved context, and the CDK CLI run on it."""

import json
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from agentcore_cli.account import Account
from agentcore_cli.template import Template
from agentcore_local.cdk_settings import read_cdk_settings
from agentcore_review.reader.limits import UnreadableInput
from agentcore_review.reader.stacks import read_assembly

TOKEN_VARIABLE = "AGENTCORE_ASSISTANT_BOT_TOKEN"
ASSEMBLY = Path("cdk.out")
SAVED = Path("cdk.context.json")

_CONFIG = Path("cdk.json")


@dataclass(frozen=True)
class Synthesized:
    """One stack of the cloud assembly. `artifact` is its entry in the manifest."""

    id: str
    artifact: dict[str, Any]
    template: Template

    @property
    def name(self) -> str:
        return str(self.artifact["properties"].get("stackName", self.id))


class Project:
    def __init__(self, account: Account, cdk: str, context: Sequence[str]) -> None:
        if not _CONFIG.exists():
            raise click.ClickException(f"There is no {_CONFIG} here. Run this in the app's folder.")
        self.account = account
        self._cdk = shlex.split(cdk)
        self._context = context
        given = (pair.partition("=")[0] for pair in context)
        self._keys = {
            *given,
            *read_cdk_settings(_CONFIG).get("context", {}),
            *read_cdk_settings(SAVED),
        }

    def sets(self, key: str) -> bool:
        """Whether the user has chosen a value, in any of the places that CDK reads."""
        return key in self._keys

    def cdk(self, *arguments: str) -> None:
        """Run the CDK CLI. It keeps the terminal, for its own progress and questions."""
        region, profile = self.account.region, self.account.profile
        environment = os.environ | {"AWS_REGION": region, "AWS_DEFAULT_REGION": region}
        environment.pop(TOKEN_VARIABLE, None)
        command = [*self._cdk, *arguments, *(["--profile", profile] if profile else [])]
        try:
            status = subprocess.run(command, env=environment).returncode
        except FileNotFoundError:
            raise click.ClickException(
                f"{command[0]} is not installed. Install Node.js and the aws-cdk package, or name "
                "the CDK CLI with --cdk."
            ) from None
        if status:
            raise click.ClickException(f"`cdk {arguments[0]}` failed, for the reason above.")

    def synthesize(self) -> None:
        context = (part for pair in self._context for part in ("--context", pair))
        self.cdk("synth", "--quiet", "--output", str(ASSEMBLY), *context)

    def stacks(self) -> dict[str, Synthesized]:
        try:
            stacks = read_assembly(ASSEMBLY)
        except UnreadableInput as error:
            raise click.ClickException(str(error)) from None
        return {
            stack.name: Synthesized(
                stack.name, dict(stack.artifact), Template(dict(stack.template))
            )
            for stack in stacks
        }

    def stack(self, name: str | None) -> Synthesized:
        """Without a name, the only stack that holds an assistant."""
        found = [stack for stack in self.stacks().values() if stack.template.outputs]
        chosen = [stack for stack in found if name in (None, stack.id, stack.name)]
        if len(chosen) == 1:
            return chosen[0]
        if not found:
            raise click.ClickException("No stack of this app holds an Assistant.")
        names = ", ".join(stack.name for stack in found)
        raise click.ClickException(f"Choose one of the app's assistants with --stack: {names}.")

    def keep(self, answers: Mapping[str, object]) -> None:
        """Save answers and synthesize with them. Those that the app refuses are not kept."""
        before = read_cdk_settings(SAVED)
        _write(SAVED, before | dict(answers))
        try:
            self.synthesize()
        except click.ClickException:
            _write(SAVED, before)
            raise
        self._keys.update(answers)


def _write(path: Path, content: dict[str, Any]) -> None:
    # Moved into place when whole: the file also holds CDK's look-ups and the user's settings.
    target = path.resolve()
    draft = target.with_suffix(".draft")
    draft.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(target)
