import json
from types import SimpleNamespace

import pytest

from agentcore_assistant.agent import context, turn
from agentcore_local.bedrock import ToolCall, prompt_text
from tests.support.agent import RunningAgent
from tests.support.event_loop import LONG_SECONDS
from tests.support.open_meteo import OpenMeteo


@pytest.fixture(autouse=True)
def _long_time_limits(monkeypatch):
    """A busy machine makes no read or write time out. `agent.stuck_turn` does."""
    monkeypatch.setattr(context, "READ_TIMEOUT_SECONDS", LONG_SECONDS)
    monkeypatch.setattr(turn, "RECORD_TIMEOUT_SECONDS", LONG_SECONDS)


@pytest.fixture
def agent(cloud, tmp_path):
    agent = RunningAgent(cloud, tmp_path / "assistant").__enter__()
    yield agent
    agent.signal_stop()  # Waiting for uvicorn to notice would double the time of these tests.


@pytest.fixture
def open_meteo(monkeypatch):
    server = OpenMeteo()
    monkeypatch.setenv("OPEN_METEO_URL", server.url)
    yield server
    server.close()


@pytest.fixture
def use(agent):
    """Has the model call one tool in a turn of its own. Gives what the model was told."""

    def use(tool, request=None, /, **arguments):
        agent.cloud.bedrock.script(ToolCall(tool, arguments), "Done.")
        answer = agent.ask("Please do it", **(request or {}))
        (block,) = agent.cloud.bedrock.requests[-1]["messages"][-1]["content"]
        result = block["toolResult"]
        text, failed = result["content"][0]["text"], result["status"] == "error"
        return SimpleNamespace(text=text, failed=failed, answer=answer)

    return use


@pytest.fixture
def metrics(capsys):
    """Gives the values of a metric that were published so far."""
    lines = []

    def values(metric):
        lines.extend(map(json.loads, capsys.readouterr().out.splitlines()))
        return [line[metric] for line in lines if metric in line]

    return values


@pytest.fixture
def sent(cloud):
    """Gives a request to the model as text, by default the last."""
    return lambda index=-1: prompt_text(cloud.bedrock.requests[index])
