import pytest

from agentcore_assistant.agent.engines.base import OUT_OF_ROUNDS
from agentcore_assistant.agent.engines.loop import WRITE_ANSWER
from agentcore_assistant.catalogue.agent import REFUSED
from agentcore_assistant.protocol import Delta, Photo, Recorded
from agentcore_assistant.settings.agent import Blueprint, GuardrailSettings, ModelSettings
from agentcore_local.bedrock import BLOCKED, Reply, ToolCall
from tests.agent.test_photos import picture
from tests.support.agent import RunningAgent, answer_in
from tests.support.photos import images_in


def test_text_and_usage_of_every_round_are_kept_and_thinking_is_replayed_but_not_shown(
    agent, cloud
):
    first = Reply("Water twice a week.", [ToolCall("list_files")], reasoning="Hmm")
    cloud.bedrock.script(first, "Nothing is on file.")
    events = agent.turn("Hello")

    answer = answer_in(events)
    assert answer.text == "Water twice a week.\n\nNothing is on file."
    assert "".join(event.text for event in events if isinstance(event, Delta)) == answer.text
    assert len(answer.usage) == 2
    assert answer.usage[1].cache_read == answer.usage[0].cache_write > 0
    assert "reasoningContent" in cloud.bedrock.requests[1]["messages"][-2]["content"][0]


def test_tool_rounds_are_limited(cloud, tmp_path, sent):
    with RunningAgent(cloud, tmp_path, blueprint=Blueprint(max_tool_rounds=2)) as agent:
        cloud.bedrock.script(*(ToolCall("list_files") for _ in range(3)), "I stopped early.")
        assert agent.ask("Hello").text == "I stopped early."
        assert sent().count(OUT_OF_ROUNDS) == 1
        assert len(cloud.calls_to("ListObjectsV2")) == 2

        cloud.bedrock.model = lambda _: ToolCall("no_such_tool")
        failed = agent.turn("Again")[-1]
    assert (failed.reason, failed.retryable, len(failed.usage)) == (
        "too_many_tool_rounds",
        False,
        4,
    )


def test_an_answer_that_was_cut_short_is_delivered(agent, cloud):
    cloud.bedrock.script(Reply("A long answ", stop_reason="max_tokens"))
    assert agent.ask("Hello").text == "A long answ"


def test_a_filtered_answer_is_replaced_and_not_recorded(agent, cloud):
    cloud.bedrock.script(Reply("Step one", stop_reason="content_filtered"))
    events = agent.turn("Hello")
    assert (answer_in(events).text, events[-1]) == (REFUSED, Recorded(stored=False))


def test_text_before_a_malformed_tool_call_is_no_answer(agent, cloud):
    cloud.bedrock.script(Reply("I'll set that.", stop_reason="malformed_tool_use"))
    assert agent.turn("Remind me")[-1].reason == "model_failed"


def test_a_guardrail_checks_this_turn_alone_and_what_it_blocks_is_not_kept(cloud, tmp_path, sent):
    cloud.bedrock.blocked_words = {"nightshade"}
    environ = GuardrailSettings(id="abc123", version="2").to_environment()
    with RunningAgent(cloud, tmp_path, environ=environ) as agent:
        agent.remember("facts", "Pulled up nightshade")
        events = agent.turn("How do I cook nightshade?")
        assert (answer_in(events).text, events[-1]) == (BLOCKED, Recorded(stored=False))

        cloud.bedrock.script("Leaves.", ToolCall("list_files"), "A weed.")
        assert agent.ask("And this?", photos=[Photo(data=picture())]).text == "A weed."

    request = cloud.bedrock.requests[-1]
    assert request["guardrailConfig"]["guardrailVersion"] == "2"
    _, photo, message = request["messages"][0]["content"]
    assert "image" in photo["guardContent"]
    assert message["guardContent"]["text"]["text"].startswith("[photo] And this?")
    assert all("guardrailConfig" in request for request in cloud.bedrock.requests)
    assert "cook" not in sent()


def test_a_message_that_no_model_sees_is_stored_only_if_the_guardrail_allows_it(cloud, tmp_path):
    cloud.bedrock.blocked_words = {"nightshade"}
    cloud.faults.fail("ApplyGuardrail", "AccessDeniedException")
    environ = GuardrailSettings(id="abc123", version="2").to_environment()
    with RunningAgent(cloud, tmp_path, environ=environ) as agent:
        messages = ("I grow leeks", "I cook nightshade", "I grow roses")
        unchecked, blocked, allowed = (agent.turn(text, answered="No")[-1] for text in messages)

    assert unchecked.retryable
    assert (blocked, allowed) == (Recorded(stored=False), Recorded(stored=True))
    assert len(cloud.calls_to("CreateEvent")) == 1


def test_another_makers_model_gets_no_cache_points(cloud, tmp_path):
    environ = ModelSettings(model_id="us.meta.llama4-scout-17b-instruct-v1:0").to_environment()
    with RunningAgent(cloud, tmp_path, environ=environ) as agent:
        agent.ask("One")
        agent.ask("Two")
    assert "cachePoint" not in str(cloud.bedrock.requests)


def test_a_prefix_below_the_models_minimum_is_metered_as_uncached(cloud, tmp_path):
    model = ModelSettings(model_id="global.anthropic.claude-haiku-4-5-20251001-v1:0")
    with RunningAgent(cloud, tmp_path, environ=model.to_environment()) as agent:
        agent.ask("One")
        (usage,) = agent.ask("Two").usage
    assert (usage.cache_read, usage.cache_write) == (0, 0)
    assert usage.input > 1_000


@pytest.mark.parametrize(
    ("model_id", "effort", "sent_effort"),
    [
        ("global.anthropic.claude-sonnet-5-5", None, "medium"),
        ("global.anthropic.claude-haiku-5-5", "low", "low"),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", "low", None),
    ],
)
def test_effort_goes_to_the_models_that_take_it(cloud, tmp_path, model_id, effort, sent_effort):
    environ = ModelSettings(model_id=model_id).to_environment()
    with RunningAgent(
        cloud, tmp_path, environ=environ, blueprint=Blueprint(effort=effort)
    ) as agent:
        agent.ask("Hello")
    fields = cloud.bedrock.requests[0].get("additionalModelRequestFields", {})
    assert fields.get("output_config", {}).get("effort") == sent_effort


def test_a_model_whose_text_was_withheld_is_asked_to_write_it_again(cloud, tmp_path):
    def repeat_if_asked(request):
        is_asked = request["messages"][-1]["content"][-1] == {"text": WRITE_ANSWER}
        return "It is blight." if is_asked else "Noted."

    withheld = Reply(tool_calls=[ToolCall("list_files")], withheld_text="It is blight.")
    cloud.bedrock.script(withheld, repeat_if_asked)
    environ = {"MODEL_ID": "global.anthropic.claude-sonnet-5-5"}
    with RunningAgent(cloud, tmp_path, environ=environ) as agent:
        assert agent.ask("What is this?").text == "It is blight."


def test_the_vision_model_looks_again_for_a_text_model_that_cannot_see(cloud, tmp_path, sent):
    environ = {"MODEL_ID": "us.amazon.nova-micro-v1:0"}
    cloud.bedrock.script("A leaf.", "It is a leaf.", "The spot is brown.")
    with RunningAgent(cloud, tmp_path, environ=environ) as agent:
        agent.ask("What is this?", photos=[Photo(data=picture())])
        agent.ask("And the spot?")
    assert [len(images_in(request)) for request in cloud.bedrock.requests] == [1, 0, 1, 0]
    assert "The spot is brown." in sent()


def test_a_model_that_cannot_see_photos_says_so(cloud, tmp_path, sent):
    micro = "us.amazon.nova-micro-v1:0"
    environ = ModelSettings(model_id=micro, vision_model_id=micro).to_environment()
    with RunningAgent(cloud, tmp_path, environ=environ) as agent:
        agent.ask("What is this?", photos=[Photo(data=picture())])
    assert "can't see photos" in sent()
