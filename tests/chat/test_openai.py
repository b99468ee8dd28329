"""Converse requests, as an OpenAI-compatible server gets and answers them."""

import pytest

from agentcore_local.calls import ServiceError
from agentcore_local.chat.openai import OpenAiModel
from agentcore_local.server import Disconnect, Response
from tests.support.openai_server import text, tool_call

POINT = {"cachePoint": {"type": "default"}}
HELLO = {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}


def dying():
    yield from text("Ha")
    raise Disconnect


@pytest.fixture
def reported():
    return []


@pytest.fixture
def model(server, reported):
    return OpenAiModel(f"{server.url}/v1", "words", "eyes", reported.append)


def test_a_tool_round_and_a_photo_are_translated(server, model):
    image = {"image": {"format": "png", "source": {"bytes": b"png"}}}
    use = {"toolUse": {"toolUseId": "t1", "name": "look", "input": {"at": 1}}}
    result = {"toolResult": {"toolUseId": "t1", "content": [{"text": "Seen"}]}}
    spec = {"name": "look", "description": "Looks", "inputSchema": {"json": {"type": "object"}}}
    server.script.append(text("A ", "leaf."))
    request = {
        "system": [{"text": "Be kind"}, POINT],
        "toolConfig": {"tools": [{"toolSpec": spec}, POINT]},
        "messages": [
            {"role": "user", "content": [image, {"text": "What?"}]},
            {"role": "assistant", "content": [use, POINT]},
            {"role": "user", "content": [result]},
        ],
    }
    assert list(model(request)) == ["A ", "leaf."]
    [sent] = server.requests
    system, question, call, result = sent["messages"]
    assert system == {"role": "system", "content": "Be kind"}
    assert question["content"][0]["image_url"]["url"] == "data:image/png;base64,cG5n"
    assert call["tool_calls"][0]["function"] == {"name": "look", "arguments": '{"at": 1}'}
    assert result == {"role": "tool", "tool_call_id": "t1", "content": "Seen"}
    assert sent["model"] == "eyes"
    assert [tool["function"]["parameters"] for tool in sent["tools"]] == [{"type": "object"}]


def test_a_tool_call_is_put_together_from_its_pieces(server, model):
    server.script.append(tool_call("save_note", name="north bed"))
    [call] = model(HELLO)
    assert (call.name, call.input) == ("save_note", {"name": "north bed"})
    assert server.requests[0]["model"] == "words"


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(404, body=b'{"error": "model not found"}'), "model not found"),
        (Response(body=b"<html>Welcome</html>"), "no stream of chat completion chunks"),
        (Response(body=b'data: {"error": "out of memory"}\n\n'), "out of memory"),
        (dying(), "Connection error"),
        (tool_call("save_note", name="north bed")[:1], "called save_note with broken JSON"),
    ],
)
def test_a_failure_is_reported_with_its_cause(server, model, reported, response, cause):
    server.script.append(response)
    with pytest.raises(ServiceError):
        list(model(HELLO))
    assert cause in str(reported[0])


def test_a_reply_that_ran_out_of_room_is_kept_and_said_to_be_cut(server, model, reported):
    choice = b'{"delta": {"content": "Sow the"}, "finish_reason": "length"}'
    server.script.append(Response(body=b'data: {"choices": [%b]}\n\n' % choice))
    assert list(model(HELLO)) == ["Sow the"]
    assert "context or output limit" in str(reported[0])
