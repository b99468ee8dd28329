"""All that a turn works with, put together once when the process starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import boto3
from botocore.exceptions import ReadTimeoutError

from agentcore_assistant.agent.engines import create_engine
from agentcore_assistant.agent.engines.base import Engine, EngineSetup
from agentcore_assistant.agent.guardrail import Guardrail
from agentcore_assistant.agent.open_turns import OpenTurns
from agentcore_assistant.agent.prompt import instructions
from agentcore_assistant.agent.searches import start_searches
from agentcore_assistant.agent.state import ActorStates
from agentcore_assistant.agent.tools import tool_definitions
from agentcore_assistant.agent.tools.definition import ToolDefinition
from agentcore_assistant.agent.tools.mcp_servers import mcp_tools
from agentcore_assistant.agent.tools.secrets import Secrets
from agentcore_assistant.agent.tools.skills import load_skills
from agentcore_assistant.agent.vision import Vision
from agentcore_assistant.aws import Aws
from agentcore_assistant.data import ActorData
from agentcore_assistant.data.ownership import Editor
from agentcore_assistant.protocol import PrepareRequest, TurnRequest
from agentcore_assistant.settings.agent import (
    BLUEPRINT_FILE,
    PERSONA_FILE,
    SKILLS_FOLDER,
    Blueprint,
    GuardrailSettings,
    ModelSettings,
)
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_assistant.settings.skills import read_skills, read_text
from agentcore_assistant.settings.tools import ToolSettings
from agentcore_assistant.telemetry import Telemetry

# The longest silence of a model. It thinks before it writes, but a chat must not wait a minute.
MODEL_READ_TIMEOUT_SECONDS = 45


@dataclass(frozen=True)
class Assistant:
    blueprint: Blueprint
    instructions: str
    tools: tuple[ToolDefinition, ...]
    secrets: Secrets
    models: ModelSettings
    engine: Engine
    guardrail: Guardrail
    # None if one model does everything.
    vision: Vision | None
    aws: Aws
    memory: MemorySettings
    storage: DataSettings
    states: ActorStates
    open_turns: OpenTurns
    telemetry: Telemetry

    def data_of(self, request: TurnRequest) -> ActorData:
        aws = self.aws.acting_as(request.credentials)
        index = self.states.of(request).index
        editor = Editor(request.speaker, is_administrator=request.may_erase)
        return ActorData(
            aws, request.actor_id, self.memory, self.storage, index_cache=index, editor=editor
        )

    def prepare(self, request: PrepareRequest) -> None:
        aws = self.aws.acting_as(request.credentials)
        state = self.states.of(request)
        data = ActorData(aws, request.actor_id, self.memory, self.storage, index_cache=state.index)
        start_searches(request, state, data)


def load_assistant(environ: Mapping[str, str], session: boto3.Session, folder: Path) -> Assistant:
    path = folder / BLUEPRINT_FILE
    blueprint = Blueprint.model_validate_json(read_text(path)) if path.exists() else Blueprint()
    skills = read_skills(path for path in (folder / SKILLS_FOLDER).glob("*") if path.is_dir())
    models = ModelSettings.from_environment(environ)
    memory = MemorySettings.from_environment(environ)
    telemetry = Telemetry.from_environment(environ)
    aws = Aws(session)
    granted = ToolSettings.from_environment(environ)
    secrets = Secrets(aws, granted.secrets)
    loaded, further_tools = load_skills(skills, secrets, telemetry)
    further_tools += mcp_tools(granted.mcp_servers, secrets)
    read_seconds = models.model_timeout_seconds or MODEL_READ_TIMEOUT_SECONDS
    bedrock = aws.client("bedrock-runtime", read_seconds=read_seconds)
    bedrock.meta.events.register_first("needs-retry.bedrock-runtime", _no_retry_after_timeout)
    setup = EngineSetup(
        blueprint=blueprint,
        skills=skills,
        guardrail=GuardrailSettings.if_present(environ),
        bedrock=bedrock,
        telemetry=telemetry,
    )
    persona, has_two_models = read_text(folder / PERSONA_FILE), models.for_photos != models.model_id
    return Assistant(
        blueprint=blueprint,
        instructions=instructions(persona, loaded),
        tools=tool_definitions(memory, blueprint.key_definitions, further_tools),
        secrets=secrets,
        models=models,
        engine=create_engine(setup),
        guardrail=Guardrail(setup.guardrail, bedrock),
        vision=Vision(setup, models.for_photos, persona) if has_two_models else None,
        aws=aws,
        memory=memory,
        storage=DataSettings.from_environment(environ),
        states=ActorStates(blueprint.budgets),
        open_turns=OpenTurns(),
        telemetry=telemetry,
    )


def _no_retry_after_timeout(caught_exception: Exception | None, **_: object) -> bool | None:
    """False stops botocore's retry, which would wait as long again and might be paid for too."""
    return False if isinstance(caught_exception, ReadTimeoutError) else None
