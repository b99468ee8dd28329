"""What every engine does, seen from outside the real server."""

import json
import threading

import pytest

from agentcore_assistant.agent.engines.base import OUT_OF_ROUNDS
from agentcore_assistant.agent.engines.loop import CUT_OFF, WRITE_ANSWER
from agentcore_assistant.protocol import MAX_PHOTOS, MAX_PROMPT_CHARACTERS, Delta, Failed, Photo
from agentcore_local.bedrock import BLOCKED, Reply, ToolCall, prompt_text
from agentcore_local.calls import ServiceError
from tests.support.agent import MODELS, SPROUT, answer_in, events_of
from tests.support.photos import picture

pytestmark = pytest.mark.xdist_group("engines")

STOCK_GATEWAY_CHARACTERS = 66_720


@pytest.fixture(params=["strands", pytest.param("openclaw", marks=pytest.mark.openclaw)])
def chat(request, chat_with):
    return chat_with(request.getfixturevalue(request.param))


def photo(colour):
    return Photo(data=picture(colour))


def images_in(request):
    content = (block for message in request["messages"] for block in message["content"])
    blocks = (block.get("guardContent", block) for block in content)
    return [block["image"]["source"]["bytes"] for block in blocks if "image" in block]


def cached_part(request):
    whole = json.dumps([request["toolConfig"], request["system"], request["messages"]])
    return whole.rpartition('{"cachePoint"')[0]


def test_the_model_has_the_persona_and_its_answer_comes_back(chat):
    chat.model.script("Water them at dawn.")
    assert chat.ask("When do I water?").text == "Water them at dawn."
    (request,) = chat.model.requests
    assert (SPROUT / "persona.md").read_text().strip() in request["system"][0]["text"]
    assert request["modelId"] == MODELS.model_id


def test_the_model_is_called_with_the_role_and_no_static_key(chat):
    chat.ask("Hello")
    assert chat.agent.cloud.calls_to("ConverseStream")[-1].principal.name == "runtime"


@pytest.mark.parametrize(
    "text",
    [
        "NO_REPLY",
        "/new",
        "Use <think>a</think> or [[reply_to_current]]\nMEDIA: bed.png\n토마토 🍅",
        "x" * MAX_PROMPT_CHARACTERS,
    ],
    ids=lambda text: text[:8],
)
def test_text_is_never_taken_for_a_command_in_either_direction(chat, text):
    chat.model.script(text)
    assert chat.ask(text).text == text
    (request,) = chat.model.requests
    assert request["messages"][-1]["content"][-1] == {"guardContent": {"text": {"text": text}}}


def test_the_answer_streams_while_the_model_writes(chat):
    seen = threading.Event()

    def write(_):
        yield "First, "
        yield "then." if seen.wait(30) else "too late."

    chat.model.script(write)
    with chat.start("Go") as response:
        events = events_of(response)
        assert next(events) == Delta(text="First, ")
        seen.set()
        assert answer_in(events).text == "First, then."


def test_a_skill_is_listed_and_loads_on_demand_with_its_tools(chat):
    body = (SPROUT / "skills/weather/SKILL.md").read_text().split("---", 2)[2].strip()
    chat.model.script(
        ToolCall("load_skill", {"name": "weather"}), ToolCall("get_weather", {"place": "Seoul"})
    )
    chat.ask("Frost tonight?")
    first = prompt_text(chat.model.requests[0])
    assert "- weather:" in first
    assert body not in first
    (_, skill), (_, weather) = chat.results()
    assert skill.strip() == body
    assert "Asia/Seoul" in weather


def test_a_tool_may_have_the_longest_name_that_bedrock_takes(chat):
    chat.model.script(ToolCall("x" * 64))
    chat.ask("Go")
    assert chat.results() == [("success", "Ran")]


def test_tools_run_in_order_and_their_arguments_and_results_are_untouched(chat):
    text = "OPENAI_API_KEY=sk-abcdefghijklmnopqrstuvwxyz012345 <b>é</b>\n" + "word " * 5_900 + "."
    chat.data.profile.update(place="Seoul")
    calls = [
        ToolCall("write_file", {"name": "a.md", "text": text}),
        ToolCall("read_file", {"name": "a.md"}),
        ToolCall("update_profile", {"name": "Min", "place": None}),
    ]
    chat.model.script(Reply("One moment.", calls), "Done.")
    assert chat.ask("Save this").text == "One moment.\n\nDone."
    assert chat.results()[1] == ("success", text)
    assert chat.data.files.read("a.md") == text
    assert (chat.data.profile.get().name, chat.data.profile.get().place) == ("Min", "Seoul")


def test_a_bad_tool_call_is_an_error_that_the_model_can_correct(chat):
    mistakes = [ToolCall("write_file", {"name": "a.md"}), ToolCall("no_such_tool")]
    mistakes += [ToolCall("read_file", {"name": f"missing{n}"}) for n in range(5)]
    chat.model.script(Reply(tool_calls=mistakes), ToolCall("list_files"), "Sorry.")
    assert chat.ask("Go").text == "Sorry."
    *errors, last = chat.results()
    assert {status for status, _ in errors} == {"error"}
    assert "text: Field required" in errors[0][1]
    assert last == ("success", "There are no files.")


def test_reasoning_goes_back_to_the_model_and_never_to_the_user(chat):
    chat.model.script(Reply(tool_calls=[ToolCall("list_files")], reasoning="Let me look"), "None.")
    events = chat.turn("Any files?")
    assert "".join(event.text for event in events if isinstance(event, Delta)) == "None."
    thought = chat.model.requests[1]["messages"][-2]["content"][0]["reasoningContent"]
    assert thought["reasoningText"]["text"] == "Let me look"


def test_tool_rounds_are_limited(chat):
    writes = [ToolCall("write_file", {"name": f"{n}.md", "text": "x"}) for n in range(4)]
    chat.model.script(*writes, "One is left undone.")
    assert chat.ask("Write four").text == "One is left undone."
    assert chat.results()[-1] == ("error", OUT_OF_ROUNDS)
    assert len(chat.data.files.all()) == 3


def test_a_model_that_never_stops_calling_tools_fails_and_is_charged(chat):
    chat.model.script(*(ToolCall("list_files") for _ in range(9)))
    failure = chat.turn("Loop")[-1]
    assert (failure.reason, failure.retryable) == ("too_many_tool_rounds", False)
    assert len(failure.usage) == len(chat.model.requests) == 5


def test_usage_is_what_bedrock_reported(chat):
    chat.model.script(ToolCall("list_files"), "None.")
    usage = chat.ask("Any files?").usage
    names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    assert [(used.input, used.output, used.cache_read, used.cache_write) for used in usage] == [
        tuple(reported.get(name, 0) for name in names) for reported in chat.model.usage
    ]
    assert usage[1].cache_read > 0


def test_history_and_memory_appear_once_and_recall_does_not_pile_up(chat):
    chat.remember("preferences", '{"preference": "Only organic fertilizer"}')
    chat.remember("facts", "The north bed has basil")
    for number in range(5):
        chat.model.script(f"Answer {number}.")
        chat.ask(f"Question {number} about the north bed?")
    text = prompt_text(chat.model.requests[-1])
    said = [part for n in range(4) for part in (f"Question {n}", f"Answer {n}")]
    assert sorted(said, key=text.index) == said
    for once in (*said, "Question 4", "Only organic", "has basil"):
        assert text.count(once) == 1, once


def test_chats_that_interleave_see_nothing_of_each_other(chat):
    other = chat.another()
    chat.ask("Mine is quince")
    other.ask("Mine is medlar")
    chat.ask("Which is mine?")
    _, second, third = map(prompt_text, chat.model.requests)
    assert "quince" not in second
    assert "quince" in third
    assert "medlar" not in third


def test_a_message_sent_during_a_turn_waits_for_it(chat):
    release = chat.agent.cloud.faults.hold("ConverseStream", times=1)
    chat.model.script("First answer.", "Second answer.")
    with chat.start("One") as first, chat.start("Two") as second:
        release.set()
        assert answer_in(events_of(first)).text == "First answer."
        assert answer_in(events_of(second)).text == "Second answer."
    assert "First answer." in prompt_text(chat.model.requests[1])


def test_the_request_is_small_and_its_stable_part_is_the_same_on_every_turn(chat):
    chat.ask("Tomatoes?")
    chat.remember("facts", "The roses have aphids")
    chat.ask("Roses?")
    chat.remember("facts", "The basil has bolted")
    chat.ask("Basil?")
    first, second, third = chat.model.requests
    assert len(json.dumps(first)) <= STOCK_GATEWAY_CHARACTERS / 4
    assert cached_part(second).startswith(cached_part(first))
    assert cached_part(third).startswith(cached_part(second).removesuffix(", "))
    assert "bolted" in prompt_text(third)
    assert "bolted" not in cached_part(third)


def test_a_whole_album_goes_to_the_vision_model_and_the_follow_up_knows_of_it(chat):
    photos = [photo((25 * number, 90, 0)) for number in range(MAX_PHOTOS)]
    chat.model.script("Leaves with brown rings.", "That is blight.")
    assert chat.ask("", photos=photos).text == "That is blight."
    chat.ask("What do I do?")
    look, turn, follow_up = chat.model.requests
    assert look["modelId"] == MODELS.vision_model_id
    assert len(set(images_in(look))) == MAX_PHOTOS
    for request in (turn, follow_up):
        assert request["modelId"] == MODELS.model_id
        assert images_in(request) == images_in(look)
        assert "Leaves with brown rings." in prompt_text(request)
    assert "That is blight." in prompt_text(follow_up)


def test_the_guardrail_blocks_one_message_and_not_the_chat(chat):
    chat.remember("facts", "They use a seed bomb in the meadow")
    assert chat.ask("How do I make a bomb?").text == BLOCKED
    assert chat.ask("And the meadow?").text == "Scripted reply."
    assert "How do I make" not in prompt_text(chat.model.requests[-1])


def test_an_answer_that_is_cut_short_is_still_given(chat):
    chat.model.script(Reply("As far as it got", stop_reason="max_tokens"))
    assert chat.ask("Write a book").text == "As far as it got"


def test_an_empty_answer_fails_without_a_second_model_call(chat):
    chat.model.script(Reply(""))
    assert chat.turn("Hello")[-1].reason == "empty_answer"
    assert len(chat.model.requests) == 1


def test_a_model_that_was_denied_is_used_as_soon_as_it_is_back(chat):
    chat.agent.cloud.faults.fail("ConverseStream", "AccessDeniedException", times=4)
    for _ in range(4):
        assert chat.turn("Hello") == [Failed(reason="model_denied", retryable=False)]
    assert chat.ask("Hello again").text == "Scripted reply."


def test_a_turn_that_runs_out_of_time_leaves_nothing_in_the_next(chat):
    release = threading.Event()
    late = ToolCall("write_file", {"name": "late.md", "text": "x"})
    chat.model.script(lambda _: release.wait(30) and late)
    # A gateway must have the time to begin.
    seconds = 5 if chat.agent.logged("event", "gateway_ready") else 0.5
    assert chat.turn("Slow", seconds=seconds)[-1].reason == "timed_out"
    release.set()
    chat.model.clear_script()
    assert chat.ask("Quick").text == "Scripted reply."
    assert chat.data.files.all() == []


def test_the_logs_hold_no_conversation_text(chat):
    calls = [ToolCall("read_file", {"name": "kohlrabi"}), ToolCall("read", {"path": "../kohlrabi"})]
    chat.model.script(Reply("Salsify.", calls), "Celeriac.")
    chat.ask("Scorzonera?")
    log = chat.agent.log.read_text().lower()
    assert "turn_answered" in log
    assert not [word for word in ("kohlrabi", "salsify", "celeriac", "scorzonera") if word in log]


def previews(events):
    return "".join(event.text for event in events if isinstance(event, Delta))


def last_block(chat):
    return chat.model.requests[-1]["messages"][-1]["content"][-1]


def outage(_):
    raise ServiceError("ModelErrorException")


def test_a_model_that_says_nothing_after_a_tool_is_asked_for_its_answer(chat):
    chat.model.script(Reply("Let me check.", [ToolCall("list_files")]), Reply(""), "No files.")
    assert chat.ask("Any files?").text == "No files."
    assert last_block(chat) == {"text": WRITE_ANSWER}


def test_a_promise_with_nothing_after_it_is_no_answer(chat):
    chat.model.script(Reply("Let me check.", [ToolCall("list_files")]), Reply(""), Reply(""))
    assert chat.turn("Any files?")[-1].reason == "empty_answer"


def test_a_call_that_was_cut_off_is_neither_run_nor_reported(chat):
    call = ToolCall("write_file", {"name": "plan.md", "text": "Dig. " * 50})
    chat.model.script(Reply("I am saving plan.md", [call], stop_reason="max_tokens"), "Too long.")
    assert chat.ask("Write a plan").text == "Too long."
    assert chat.results() == [("error", CUT_OFF)]
    assert chat.data.files.all() == []


def test_text_written_before_a_call_failed_is_not_delivered(chat):
    chat.model.script(Reply("Saved!", [ToolCall("write_file", {"name": "a.md"})]), "It failed.")
    assert chat.ask("Save it").text == "It failed."


def test_reasoning_in_tags_reaches_neither_the_preview_nor_the_answer(chat):
    pieces = ["<thin", "king> I should", " look.</", "thinking", ">\n", ToolCall("list_files")]
    chat.model.script(pieces, "There are none.")
    events = chat.turn("Any files?")
    assert previews(events) == answer_in(events).text == "There are none."


def test_a_retry_resumes_after_the_tools_that_have_run(chat):
    write = ToolCall("write_file", {"name": "log.md", "text": "One line"})
    chat.model.script(Reply(tool_calls=[write], reasoning="Hmm"), outage, "Logged.")
    assert chat.turn("Log it", turn_id=chat.actor)[-1].retryable
    assert chat.ask("Log it", turn_id=chat.actor, repeated=True).text == "Logged."
    assert chat.results() == [("success", "Saved log.md.")]
    written = [call.params["Key"] for call in chat.agent.cloud.calls_to("PutObject")]
    assert written.count(f"{chat.actor}/log.md") == 1


def test_the_tool_of_an_mcp_server_is_called(chat):
    call = {"server": "calendar", "tool": "add_event", "arguments": {"title": "Sow"}}
    chat.model.script(ToolCall("call_mcp_tool", call))
    chat.ask("Add it")
    assert chat.results() == [("success", "Added Sow.")]
