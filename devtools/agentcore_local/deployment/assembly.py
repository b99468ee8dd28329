"""Running a CDK app, and reading the stack and the agent that it stages."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agentcore_assistant.settings.agent import ASSISTANT_FOLDER, LOCAL_CONTEXT
from agentcore_local.calls import Document
from agentcore_local.cdk_settings import read_cdk_settings
from agentcore_local.offline import go_offline
from agentcore_review.reader.limits import UnreadableInput
from agentcore_review.reader.stacks import Stack, read_assembly

_LOCAL_CONTEXT = {
    "aws:cdk:bundling-stacks": [],
    "aws:cdk:enable-path-metadata": True,
    LOCAL_CONTEXT: True,
}


class AssemblyError(ValueError):
    """There is no stack that can run locally. The message says why."""


def synthesize(
    project: Path, out: Path, context: Mapping[str, object], app: str | None = None
) -> Path:
    """Run the app of a project's cdk.json as the CDK CLI would, but offline and unbundled."""
    config = read_cdk_settings(project / "cdk.json")
    if not (command := app or config.get("app")):
        raise AssemblyError(
            f"No cdk.json in {project.resolve()} names an app. Give one with --app."
        )
    saved = read_cdk_settings(project / "cdk.context.json")
    merged = {**saved, **config.get("context", {}), **context, **_LOCAL_CONTEXT}
    environment = {
        **os.environ,
        "CDK_CONTEXT_JSON": json.dumps(merged),
        "CDK_OUTDIR": str(out.resolve()),
        "CDK_VALIDATION": "false",  # It takes seconds, and guards only a real deploy.
    }
    go_offline(environment)
    run = subprocess.run(
        command,
        shell=True,
        cwd=project,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        raise AssemblyError(f"`{command}` failed:\n{run.stderr[-3000:]}")
    return out


@dataclass(frozen=True)
class Assembly:
    """One stack of a cloud assembly."""

    stack_name: str
    template: Document
    # For each image that holds our own agent: its tag, and the staged build context.
    agent_folders: Mapping[str, Path]
    # Staged file assets, by their hash.
    files: Mapping[str, Path]

    @classmethod
    def read_all(cls, out: Path) -> list[Self]:
        try:
            return [cls._from_stack(stack) for stack in read_assembly(out)]
        except UnreadableInput as error:
            raise AssemblyError(str(error)) from error

    @classmethod
    def read(cls, out: Path) -> Self:
        """The only stack."""
        [assembly] = cls.read_all(out)
        return assembly

    @classmethod
    def _from_stack(cls, stack: Stack) -> Self:
        agent_folders = {
            tag: image.folder.resolve()
            for tag, image in stack.sidecars.images.items()
            if (image.folder / ASSISTANT_FOLDER).is_dir()
        }
        return cls(
            stack.deployed_as or stack.name,
            dict(stack.template),
            agent_folders,
            stack.sidecars.files,
        )
