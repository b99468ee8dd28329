"""Messages that are one thought get one turn."""

import threading

import pytest

from agentcore_assistant import marks
from agentcore_assistant.inbox import texts
from agentcore_assistant.protocol import Failed
from agentcore_assistant.settings.inbox import BotSettings
from tests.support.worker import GROUP, caps, says

PASTE = "".join(f"word{number:05} " for number in range(1000)) + "end"


@pytest.fixture
def sleeps(clock, monkeypatch):
    """Time stands still except in a sleep, so that a slow machine changes nothing."""
    slept, start = [], clock.time()
    monkeypatch.setattr(clock, "time", lambda: start + sum(slept) + clock._offset)
    monkeypatch.setattr(clock, "sleep", slept.append)
    return slept


@pytest.fixture
def chat(telegram, sleeps):
    return telegram.chat(42)


@pytest.fixture
def group(telegram, sleeps):
    return telegram.chat(GROUP)


def prompts(rig):
    return [request["prompt"] for request in rig.requests]


def words(rig):
    """Each turn in a group, without the line that names its speaker."""
    return [prompt.partition("\n")[2] for prompt in prompts(rig)]


def test_a_lone_message_waits_300_ms_from_when_it_was_stored(rig, chat, clock, sleeps):
    rig.post(chat.text("hi"))
    clock.advance(0.1)
    rig.drain()
    assert sleeps == [pytest.approx(0.2, abs=0.001)]


def test_a_command_does_not_wait(rig, chat, sleeps):
    assert (rig.say("/new"), sleeps) == ([texts.NEW_CONVERSATION], [])


def test_a_paste_is_whole_in_whatever_order_its_parts_come(rig, chat, telegram):
    rig.deliver(*reversed(chat.paste(PASTE)))
    assert (prompts(rig), telegram.texts(42)) == ([PASTE], ["Hello"])


def test_a_forward_that_comes_during_the_wait_joins_its_comment(rig, chat, clock, monkeypatch):
    comment, arriving, sleep = chat.text("Is this true?"), [chat.forward("Salt helps")], clock.sleep
    monkeypatch.setattr(clock, "sleep", lambda s: (arriving and rig.post(arriving.pop()), sleep(s)))
    rig.deliver(comment)
    assert prompts(rig) == ["Is this true?\n" + marks.quoted('Forwarded from "Eve"', "Salt helps")]


def test_lines_that_came_while_the_bot_was_busy_are_joined(rig, chat, clock):
    for line in ("one", "two", "three"):
        rig.post(chat.text(line))
        clock.advance(20)
    rig.drain()
    assert prompts(rig) == ["one\ntwo\nthree"]


def test_a_command_keeps_its_place(rig, chat, telegram):
    rig.deliver(*map(chat.text, ("a", "b", "/new", "c", "d")))
    assert prompts(rig) == ["a\nb", "c\nd"]
    assert telegram.texts(42) == ["Hello", texts.NEW_CONVERSATION, "Hello"]


def test_what_does_not_fit_one_prompt_gets_the_next_turn(rig, chat):
    rig.deliver(*chat.paste(PASTE * 5))
    assert (len(rig.requests), "".join(prompts(rig))) == (2, PASTE * 5)


def test_a_retry_asks_the_same_and_a_later_line_gets_its_own_turn(rig, chat):
    rig.agent = lambda _: [Failed(reason="model_failed", retryable=True)]
    rig.post(chat.text("a"))
    rig.step()
    rig.agent = says("Hello")
    rig.deliver(chat.text("b"))
    assert prompts(rig) == ["a", "a", "b"]


def test_forgetting_a_fact_deletes_the_lines_of_a_failed_turn(own, chat):
    own.agent = lambda _: [Failed(reason="model_failed", retryable=False)]
    own.deliver(chat.text("My PIN"), chat.text("is four eight"))
    assert "four eight" in str(own.rows())
    own.agent = says("Forgotten", keep="history")
    own.deliver(chat.text("Forget my PIN"))
    assert "four eight" not in str(own.rows())


def test_a_line_that_telegram_delivers_again_is_not_joined_again(rig, chat, clock):
    first, second, third = map(chat.text, "abc")
    rig.deliver(first, second)
    clock.advance(600)
    rig.deliver(third, second)
    assert prompts(rig) == ["a\nb", "c"]


def test_a_message_that_could_not_be_stored_is_still_answered(rig, chat, cloud):
    rig.post(chat.text("a"))
    cloud.faults.fail("UpdateItem", "AccessDeniedException")
    rig.deliver(chat.text("b"))
    assert prompts(rig) == ["a", "b"]


def test_no_text_stays_in_the_table(rig, chat, group):
    rig.deliver(chat.text("medlar"), chat.text("quince"), group.text("damson"))
    assert not any(word in str(rig.rows()) for word in ("medlar", "quince", "damson"))


def test_a_burst_is_one_turn_of_the_allowance(rig, chat, telegram):
    rig.configure(caps(chat_turns=1))
    rig.deliver(*map(chat.text, "abc"))
    assert telegram.texts(42) == ["Hello"]


def test_a_paste_in_a_group_is_whole_though_one_part_addresses_the_bot(rig, group):
    rig.deliver(*group.paste(f"@local_bot {PASTE}"))
    rig.deliver(*group.paste(f"{PASTE} @local_bot"))
    assert words(rig) == [f"@local_bot {PASTE}", f"{PASTE} @local_bot"]


def test_two_members_with_one_name_are_never_merged(rig, group):
    rig.deliver(*(group.text(f"@local_bot {n}", sender=n % 2 + 1, name="Alex") for n in range(4)))
    assert words(rig) == ["@local_bot 0\n@local_bot 2", "@local_bot 1\n@local_bot 3"]
    assert len({request["speaker"]["id"] for request in rig.requests}) == 2


def test_a_later_line_does_not_overtake_another_members_question(rig, group, clock):
    for number in range(3):
        rig.post(group.text(f"@local_bot {number}", sender=number % 2 + 1))
        clock.advance(5)
    rig.drain()
    assert words(rig) == ["@local_bot 0", "@local_bot 1", "@local_bot 2"]


def test_a_members_talk_with_others_is_not_joined(rig, group, clock):
    rig.post(group.text("Morning, all"))
    rig.post(group.text("@local_bot hi"))
    clock.advance(5)
    rig.deliver(group.text("See you later"))
    assert words(rig) == ["@local_bot hi"]


def test_a_name_wakes_the_bot_in_a_group(rig, group):
    rig.change(BotSettings, names=("Sprout",))
    assert rig.say("Sprout, hi", chat=GROUP) == rig.say("Hi Bot", chat=GROUP) == ["Hello"]


def test_an_edit_of_a_waiting_message_replaces_it(rig, chat):
    first = chat.text("3 tomatoes")
    rig.deliver(first, chat.edit(first, "8 tomatoes"))
    assert prompts(rig) == ["8 tomatoes"]


def test_an_edit_that_changes_no_text_gets_no_turn(rig, chat, clock):
    first = chat.text("3 tomatoes")
    rig.deliver(first)
    for text in ("3 tomatoes", "8 tomatoes", "8 tomatoes", "3 tomatoes"):
        clock.advance(60)
        rig.deliver(chat.edit(first, text))
    assert [prompt[-10] for prompt in prompts(rig)] == ["3", "8", "3"]


def test_topics_have_their_own_conversations(rig, group):
    for text, topic in (("a", 5), ("b", 6), ("/new", 6), ("c", 5), ("d", 6)):
        rig.say(text if text == "/new" else f"@local_bot {text}", chat=GROUP, topic=topic)
    a, b, c, d = (request["conversation_id"] for request in rig.requests)
    assert (a == c, len({a, b, d})) == (True, 3)


def test_the_session_of_a_new_chat_starts_during_the_wait(own, chat, clock, monkeypatch):
    monkeypatch.setattr(clock, "sleep", lambda _: None)
    own.say("hi")
    assert [request["prepare"] for request in own.prepared] == ["hi"]


def test_a_cold_worker_starts_the_session_while_it_waits_for_the_rest_of_a_burst(
    own, chat, cloud, clock, monkeypatch
):
    now = [clock.time()]
    monkeypatch.setattr(clock, "time", lambda: now[0])
    own.post(chat.text("one"))
    now[0] += 0.5  # More than a lone message waits.
    own.post(chat.text("two"))
    is_started = threading.Event()
    cloud.faults.on("InvokeAgentRuntime", lambda _: is_started.set())
    waits = []

    def sleep(seconds):
        waits.append(is_started.wait(10))
        now[0] += seconds + 0.01

    monkeypatch.setattr(clock, "sleep", sleep)
    own.drain()

    assert waits == [True]
    prepare, turn = cloud.calls_to("InvokeAgentRuntime")
    assert prepare.params["runtimeSessionId"] == turn.params["runtimeSessionId"]
    assert (own.prepared[0]["prepare"], prompts(own)) == ("", ["one\ntwo"])


def test_the_session_starts_while_a_document_is_read(own, chat, clock):
    own.post(chat.document(b"Sow in March", "text/plain", "plan.txt"))
    clock.advance(5)
    own.drain()
    assert [request["prepare"] for request in own.prepared] == [""]


def test_a_message_that_has_had_its_wait_goes_straight_to_the_agent(own, chat, clock):
    own.post(chat.text("hi"))
    clock.advance(5)
    own.drain()
    assert (own.prepared, prompts(own)) == ([], ["hi"])


def test_nothing_starts_early_once_the_allowance_is_known_to_be_used_up(own, chat):
    own.configure(caps(chat_turns=1))
    for text in "abcd":
        own.say(text)
    assert [request["prepare"] for request in own.prepared if request["prepare"] > "b"] == []


def test_a_failed_early_start_costs_the_turn_nothing(own, chat, cloud):
    own.say("a")
    cloud.faults.fail("InvokeAgentRuntime", "InternalServerException")
    assert (own.say("b"), own.requests[-1]["repeated"]) == (["Hello"], False)
