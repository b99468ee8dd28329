"""This package's own agent, with one assistant's persona and skills built in."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from aws_cdk import Token

from agentcore_assistant.settings.agent import (
    ASSISTANT_FOLDER,
    BLUEPRINT_FILE,
    LOCAL_CONTEXT,
    PERSONA_FILE,
    SKILLS_FOLDER,
    Blueprint,
)
from agentcore_assistant.settings.skills import Skill, read_skills
from agentcore_assistant.settings.tools import PACKAGES_FOLDER
from agentcore_constructs.bundling.assets import build_context
from agentcore_constructs.bundling.files import Files, files_in
from agentcore_constructs.bundling.interpreter import OWN_VERSION
from agentcore_constructs.bundling.package import AGENT_PINS, DOCKERFILE, PACKAGE, agent_source
from agentcore_constructs.bundling.skill_imports import check_imports
from agentcore_constructs.bundling.skill_packages import skill_packages
from agentcore_constructs.bundling.target import DEFAULT_VERSION, RUNTIME_PLATFORM, Target
from agentcore_constructs.runtime.artifact import AgentArtifact, zipped

if TYPE_CHECKING:
    from aws_cdk.aws_iam import Policy

    from agentcore_constructs.properties import Properties
    from constructs import Construct

Packaging = Literal["image", "zip"]

BASE_IMAGE_CONTEXT = {
    "PYTHON_IMAGE": "agentcore-assistant:python-image",
    "NODE_IMAGE": "agentcore-assistant:node-image",
}

# The runtime starts a script, not a module, and does not say in which folder.
_ENTRY_POINT = "main.py"
_START = b"""\
import os

from agentcore_assistant.agent.__main__ import main

os.chdir(os.path.dirname(os.path.abspath(__file__)))
main(has_bytecode=False)
"""


def assistant_artifact(
    *, persona: str, skills: Iterable[Path], blueprint: Blueprint, packaging: Packaging = "image"
) -> AgentArtifact:
    if packaging not in ("image", "zip"):
        raise ValueError(f"The artifact is {packaging!r}. Choose 'image' or 'zip'.")
    if packaging == "zip" and blueprint.engine == "openclaw":
        raise ValueError(
            "The OpenClaw engine needs Node, which a Python zip cannot hold. "
            "Use the image artifact, or the default engine."
        )
    found = read_skills(skills)
    code = agent_source(blueprint.engine)
    source = {**code, **_assistant_folder(persona, found, blueprint)}

    def bind(scope: Construct, policy: Policy) -> Properties:
        packages = skill_packages(found, _target(scope, packaging))
        check_imports(found, [*code, *packages])
        under = f"{ASSISTANT_FOLDER}/{PACKAGES_FOLDER}/"
        files = {**source, **{under + name: path for name, path in packages.items()}}
        # A local run needs the files in a folder, and has the agent's dependencies already.
        if packaging == "image" or scope.node.try_get_context(LOCAL_CONTEXT):
            return _image(files, blueprint.engine, scope, policy)
        return zipped(scope, policy, {**files, _ENTRY_POINT: _START}, _ENTRY_POINT, AGENT_PINS)

    return AgentArtifact(bind, _is_zip=packaging == "zip")


def _target(scope: Construct, packaging: Packaging) -> Target:
    """Where the skills' packages will run."""
    context = scope.node.try_get_context
    if context(LOCAL_CONTEXT):
        return Target(OWN_VERSION, None, bytecode=False)
    if packaging == "image" and not context(BASE_IMAGE_CONTEXT["PYTHON_IMAGE"]):
        return Target(DEFAULT_VERSION, RUNTIME_PLATFORM, bytecode=False)
    return Target.for_runtime(scope)


def _assistant_folder(persona: str, skills: Iterable[Skill], blueprint: Blueprint) -> Files:
    texts = {PERSONA_FILE: persona, BLUEPRINT_FILE: blueprint.model_dump_json()}
    if any(map(Token.is_unresolved, texts.values())):
        raise ValueError(
            "The persona, key definitions and tool names are built into the agent's code, where "
            "CloudFormation cannot fill in a token. Give them as plain text."
        )
    files: dict[str, Path | bytes] = {
        f"{ASSISTANT_FOLDER}/{name}": text.encode() for name, text in texts.items()
    }
    for skill in skills:
        files |= files_in(skill.folder, under=f"{ASSISTANT_FOLDER}/{SKILLS_FOLDER}/{skill.name}/")
    return files


def _image(files: Files, engine: str, scope: Construct, policy: Policy) -> Properties:
    pins = AGENT_PINS.relative_to(PACKAGE.parent).as_posix()
    bases = {name: scope.node.try_get_context(key) for name, key in BASE_IMAGE_CONTEXT.items()}
    folder = build_context(scope, {**files, pins: AGENT_PINS, "Dockerfile": DOCKERFILE})
    build_args = {name: base for name, base in bases.items() if base}
    artifact = AgentArtifact.from_folder(folder, target=engine, build_args=build_args or None)
    return artifact._bind(scope, policy)
