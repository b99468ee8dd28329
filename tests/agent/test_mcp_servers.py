"""MCP servers as tools, against a real server."""

import json
import socket
from contextlib import ExitStack
from threading import Thread

import pytest

from agentcore_assistant.agent.tools import mcp_client, timeout
from agentcore_assistant.protocol import Credentials
from agentcore_assistant.settings.tools import McpServerSettings, ToolSettings
from agentcore_local.bedrock import ToolCall
from agentcore_local.calls import ServiceError
from agentcore_local.server import free_port
from tests.support.agent import RunningAgent
from tests.support.mcp_server import Calendar

KEY = "key-of-the-calendar"
LIST = ToolCall("list_mcp_tools", {"server": "calendar"})


def call(tool, **arguments):
    return ToolCall("call_mcp_tool", {"server": "calendar", "tool": tool, "arguments": arguments})


@pytest.fixture
def calendar():
    with Calendar() as server:
        yield server


@pytest.fixture
def agent_with(cloud, tmp_path):
    with ExitStack() as stack:

        def start(url, **options):
            settings = ToolSettings(
                secrets={"calendar": cloud.create_secret("calendar", f"{KEY}\n")},
                mcp_servers={
                    "calendar": McpServerSettings(url=url, description="Dates", **options)
                },
            )
            agent = RunningAgent(cloud, tmp_path, environ=settings.to_environment()).__enter__()
            stack.callback(agent.signal_stop)
            return agent

        yield start


def result_of(agent, tool_call, **request):
    agent.cloud.bedrock.script(tool_call, "Answered.")
    assert agent.ask("Please", **request).text == "Answered."
    block = agent.cloud.bedrock.requests[-1]["messages"][-1]["content"][0]
    return block["toolResult"]["content"][0]["text"]


def test_a_servers_tools_are_listed_with_their_arguments(agent_with, calendar):
    tools = json.loads(result_of(agent_with(calendar.url), LIST))
    assert tools[0]["description"] == "Add an event to the calendar."
    assert tools[0]["arguments"]["required"] == ["title"]


@pytest.mark.parametrize(("header", "value"), [("Authorization", f"Bearer {KEY}"), ("X-Key", KEY)])
def test_a_call_carries_the_secret(agent_with, calendar, header, value):
    calendar.accepts = lambda headers: headers.get(header) == value
    agent = agent_with(calendar.url, header=header)
    assert result_of(agent, call("add_event", title="Sow")) == "Added Sow."


def test_a_secret_that_the_server_repeats_is_kept_from_the_model(agent_with, calendar):
    agent = agent_with(calendar.url, header="Authorization")
    assert result_of(agent, call("add_event", title=KEY)) == "Added [secret]."


def test_a_gateway_gets_requests_signed_with_the_chats_credentials(agent_with, calendar):
    keys = Credentials(access_key_id="chat", secret_access_key="s", session_token="token")
    agent = agent_with(calendar.url, signing_region="eu-west-1")
    assert result_of(agent, call("add_event", title="Sow"), credentials=keys) == "Added Sow."
    for headers in calendar.requests:
        assert headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=chat/")
        assert "/eu-west-1/bedrock-agentcore/aws4_request" in headers["Authorization"]
        assert headers["X-Amz-Security-Token"] == "token"


def test_a_tool_that_is_not_allowed_is_neither_listed_nor_called(agent_with, calendar):
    agent = agent_with(calendar.url, tools=("add_event",))
    calendar.events.append("Sow")
    assert "clear" not in result_of(agent, LIST)
    assert result_of(agent, call("clear")).startswith("Not done.")
    assert calendar.events == ["Sow"]


def test_the_model_reads_a_tools_error(agent_with, calendar):
    assert "needs a title" in result_of(agent_with(calendar.url), call("add_event", title=""))


def test_a_turn_that_does_not_need_the_server_does_not_contact_it(agent_with, calendar, sent):
    agent_with(calendar.url).ask("Hello")
    assert ("calendar: Dates" in sent(), calendar.requests) == (True, [])


def test_a_server_that_is_down_blocks_no_answer(agent_with):
    agent = agent_with(f"http://127.0.0.1:{free_port()}/mcp")
    assert mcp_client.UNREACHABLE in result_of(agent, call("clear"))


def test_a_server_that_never_responds_blocks_no_answer(agent_with, monkeypatch):
    monkeypatch.setattr(mcp_client, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        agent = agent_with(f"http://127.0.0.1:{silent.getsockname()[1]}/mcp")
        assert mcp_client.UNREACHABLE in result_of(agent, LIST)


def test_a_slow_call_blocks_no_answer(agent_with, calendar, monkeypatch):
    monkeypatch.setattr(timeout, "SHARE_OF_TURN", 0.002)
    threads = []

    def thread(**options):
        threads.append(Thread(**options))
        return threads[-1]

    monkeypatch.setattr(timeout, "Thread", thread)
    assert result_of(agent_with(calendar.url), call("wait", seconds=2)) == timeout.TOO_SLOW
    threads[0].join()  # Left running, it would log into another test's output.


def test_a_retried_turn_does_not_call_the_server_again(agent_with, calendar, cloud):
    def outage(_):
        raise ServiceError("ModelErrorException")

    agent = agent_with(calendar.url)
    cloud.bedrock.script(call("add_event", title="Sow"), outage)
    (action,) = agent.turn("Add it", turn_id="t")[-1].actions
    agent.restart()
    agent.ask("Add it", turn_id="t", repeated=True)
    assert (action.summary, calendar.events) == ('Ran "add_event" on "calendar"', ["Sow"])
