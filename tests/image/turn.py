"""One whole turn with an agent that was packaged for deployment, against the stand-ins."""

from datetime import UTC, datetime

from pydantic import TypeAdapter

from agentcore_assistant.protocol import TurnEvent, TurnRequest
from agentcore_assistant.settings.agent import ModelSettings
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_local.bedrock import ToolCall, prompt_text
from agentcore_local.runtimes import Server
from tests.support import ROOT


def agent_environment(cloud, port):
    settings = [
        ModelSettings(model_id="global.anthropic.claude-haiku-5-5"),
        cloud.memory.create(),
        DataSettings(
            table_name=cloud.create_table("data"), bucket_name=cloud.create_bucket("data")
        ),
    ]
    variables = {
        name: value for group in settings for name, value in group.to_environment().items()
    }
    return cloud.environment() | variables | {"HOST": "127.0.0.1", "PORT": str(port)}


def complete_a_turn(cloud, environment):
    """The persona and a skill reach the model, and the answer comes back and is recorded."""
    cloud.bedrock.script(ToolCall("load_skill", {"name": "weather"}), "Water them tonight.")
    request = TurnRequest(
        prompt="Should I water?",
        actor_id="tg_42_1",
        conversation_id="c1",
        turn_id="t1",
        sent_at=datetime.now(UTC),
        seconds=240,
    )
    server = Server(f"http://127.0.0.1:{environment['PORT']}")
    assert server.is_healthy()
    _, body = server.invoke("s" * 40, {"payload": request.model_dump_json()})
    lines = [line for line in b"".join(body).splitlines() if line.startswith(b"data: ")]
    *_, answer, recorded = (TypeAdapter(TurnEvent).validate_json(line[6:]) for line in lines)

    assert (answer.text, recorded.stored) == ("Water them tonight.", True)
    assert cloud.memory.events(MemorySettings.from_environment(environment).id, "tg_42_1")
    prompt = prompt_text(cloud.bedrock.requests[-1])
    for file in ("persona.md", "skills/weather/SKILL.md"):
        assert (ROOT / "stacks/sprout" / file).read_text("utf-8").split()[-1] in prompt
