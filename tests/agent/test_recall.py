"""What reaches the prompt from earlier conversations."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from agentcore_assistant.agent import recall
from agentcore_assistant.agent.prompt import HISTORY_TRIMMED, MEMORY_INCOMPLETE
from agentcore_assistant.data.index import MessageIndex
from agentcore_assistant.settings.agent import Blueprint, Budgets
from agentcore_assistant.settings.metrics import Metric
from tests.support.agent import RunningAgent
from tests.support.photos import picture

NOW = datetime.now(UTC)
SMALL = Budgets(recall_characters=1_000, preference_characters=500)


@pytest.fixture
def small(cloud, tmp_path):
    """An agent whose budgets a few dozen records overflow."""
    agent = RunningAgent(cloud, tmp_path, blueprint=Blueprint(budgets=SMALL)).__enter__()
    yield agent
    agent.signal_stop()


def prefer(agent, text, days_ago):
    content = json.dumps({"preference": text})
    agent.remember("preferences", content, created=NOW - timedelta(days_ago))


def said(agent, conversation, user, assistant="Noted.", *, days_ago=1):
    at = NOW - timedelta(days_ago)
    agent.data().memory.record_turn(conversation, user, user, assistant, at=at, extract=False)


def parts(cloud):
    """The last request's cached text, and the part that holds this turn's recall."""
    messages = cloud.bedrock.requests[-1]["messages"]
    *cached, recalled, _ = (b["text"] for m in messages for b in m["content"] if "text" in b)
    return "\n".join(cached), recalled


def test_an_old_preference_stands_in_the_cached_part(agent, cloud):
    cloud.memory.page_size = 10
    prefer(agent, "Never suggest walnuts", 99)
    for number in range(30):
        prefer(agent, f"Likes colour {number}", number + 1)
    agent.ask("A salad, please")
    assert "Never suggest walnuts" in parts(cloud)[0]


def test_a_preference_past_the_budget_is_found_among_better_scoring_facts(small, cloud):
    cloud.memory.score = lambda _, text: 0.5 if "Fact" in text else 0.4 if "walnut" in text else 0.3
    prefer(small, "Never suggest walnuts", 99)
    for number in range(110):
        small.remember("facts", f"Fact {number}")
    for number in range(20):
        prefer(small, f"Likes colour {number}", number + 1)
    for conversation in ("cold", "warm"):
        small.ask("A salad, please", conversation_id=conversation)
        assert "Never suggest walnuts" in parts(cloud)[1]


def test_summaries_do_not_crowd_out_a_fact(small, cloud, sent):
    cloud.memory.score = lambda _, text: 0.43 if "Talked" in text else 0.38
    small.remember("facts", "Has clay soil")
    for number in range(110):
        small.remember("summaries/c0", f"Talked about topic {number}")
    small.ask("What should I plant?")
    assert "Has clay soil" in sent()
    assert "Talked about" in sent()


def test_recall_keeps_to_its_budget(small, cloud):
    for number in range(30):
        small.remember("facts", f"Grows bean <{number}>", created=NOW - timedelta(hours=number))
        said(small, f"old{number % 5}", f"I sowed bean {number}", days_ago=number + 1)
    small.ask("Which beans?")
    recalled = parts(cloud)[1].partition("<memory>\n")[2].partition("\n</memory>")[0]
    assert 800 < len(recalled) <= SMALL.recall_characters


def test_a_photo_without_a_caption_recalls_facts_and_notes(agent, sent):
    agent.remember("facts", "Is allergic to lilies")
    agent.data().notes.save("north bed", "Leeks", turn_id="t")
    agent.ask("", photos=[{"data": picture()}])
    assert "allergic to lilies" in sent()
    assert "north bed: Leeks" in sent()


@pytest.mark.parametrize("restart", [False, True])
def test_recall_lasts_across_follow_ups(small, cloud, sent, restart):
    cloud.memory.score = lambda query, text: 0.4 if ("son" in query) == ("Son" in text) else 0.3
    small.remember("facts", "Son has a walnut allergy")
    for number in range(110):
        small.remember("facts", f"Fact {number}")
    small.ask("What can my son eat?")
    for follow_up in ("Yes please", "More", "Thanks"):
        if restart:
            small.restart()
        small.ask(follow_up)
        assert "walnut allergy" in sent()


def test_a_cold_turn_reads_one_page_of_a_long_past(agent, cloud, sent):
    for number in range(70):
        said(agent, "c1", f"Question {number}", days_ago=1 - number / 100)
        prefer(agent, f"Likes colour {number}", number + 1)
    cloud.memory.page_size = 65
    agent.ask("Hello")
    agent.restart()
    start = len(cloud.calls)
    agent.ask("Hello again")

    operations = [call.operation for call in cloud.calls[start:]]
    assert (operations.count("ListEvents"), operations.count("ListMemoryRecords")) == (1, 1)
    assert sent().count("Likes colour") == 70
    assert HISTORY_TRIMMED in sent()


def test_the_very_first_turn_lists_only_the_preferences_that_fit(small, cloud):
    cloud.memory.page_size = 10
    for number in range(60):
        prefer(small, f"Likes colour {number}", number + 1)
    small.ask("Hello")
    operations = [call.operation for call in cloud.calls]
    assert operations[: operations.index("ConverseStream")].count("ListMemoryRecords") == 2


def test_preferences_are_listed_again_after_a_later_page_failed(agent, cloud, sent):
    cloud.memory.page_size = 10
    for number in range(15):
        prefer(agent, f"Likes colour {number}", number + 1)
    cloud.faults.fail("ListMemoryRecords", "AccessDeniedException", status=403, skip=1)
    agent.ask("Hello")
    agent.ask("Hello again")
    assert parts(cloud)[0].count("Likes colour") == 15


def test_the_trimmed_start_of_a_conversation_is_searched(agent, cloud):
    said(agent, "c1", "The gate code is 7311", days_ago=2)
    for number in range(61):
        said(agent, "c1", f"Question {number}")
    agent.ask("What is the gate code?")
    assert "7311" in parts(cloud)[1]


def test_the_history_does_not_crowd_out_an_earlier_conversation(agent, cloud, monkeypatch):
    monkeypatch.setattr(recall, "MESSAGE_CANDIDATES", 10)
    said(agent, "old", "Last year the tomatoes in the greenhouse were Sungold", days_ago=40)
    for number in range(10):
        said(agent, "c1", f"Tomatoes {number}?", "Tomatoes!")
    agent.ask("Which tomatoes?")
    assert "Sungold" in parts(cloud)[1]
    assert "Tomatoes!" not in parts(cloud)[1]


def test_the_index_stands_in_for_a_history_that_cannot_be_read(agent, cloud):
    agent.ask("The gate code is 7311")
    agent.ask("Thanks", conversation_id="c2")
    cloud.faults.fail("ListEvents", "AccessDeniedException", status=403)
    agent.ask("What is the gate code?")
    assert "user: The gate code is 7311" in parts(cloud)[1]


def test_a_question_after_a_long_paste_is_searched_for(agent, sent):
    said(agent, "old", "The gate code is 7311", days_ago=40)
    for number in range(4):
        said(agent, "later", f"Hello {number}")
    agent.ask(" ".join(f"word{number}" for number in range(400)) + " What is the gate code?")
    assert "7311" in sent()


def test_a_conversation_that_is_gone_is_dropped_without_a_second_round(agent, cloud, sent):
    said(agent, "old", "The gate code is 7311", days_ago=40)
    agent.ask("Hello")
    memory = agent.data().memory
    memory.delete_event(*memory.events("old"))
    start = len(cloud.calls_to("ListEvents"))
    agent.ask("What is the gate code?", conversation_id="c2")
    assert "7311" not in sent()
    assert [call.params["sessionId"] for call in cloud.calls_to("ListEvents")[start:]] == ["c2"]


def test_the_first_turn_finds_a_detail_deep_in_an_old_answer(agent, sent):
    filler = "Water in the morning. " * 100
    said(agent, "old", "Aphids!", f"{filler}Mix 7 ml of neem oil. {filler}", days_ago=40)
    for number in range(4):
        said(agent, "later", f"Hello {number}")
    agent.ask("How much neem oil was that?")
    assert "7 ml of neem oil" in sent()
    assert sent().count("Water in the morning") < 100
    assert MEMORY_INCOMPLETE not in sent()


def test_a_new_conversation_knows_the_exchange_before_it(agent, cloud, sent):
    cloud.bedrock.script("Time to feed the roses.")
    agent.ask("Roses", origin="reminder", conversation_id="c0")
    agent.ask("Done")
    assert "you: Time to feed the roses." in sent()


def test_records_of_one_day_are_in_order_with_their_times(agent, cloud, sent):
    cloud.memory.score = lambda _, text: 0.5 if "shed" in text else 0.4
    morning = datetime(2026, 5, 1, 9, tzinfo=UTC)
    agent.remember("facts", "Leeks are by the shed", created=morning + timedelta(hours=9))
    agent.remember("facts", "Leeks are in the north bed", created=morning)
    agent.ask("Where are the leeks?")
    assert "09:00 fact: Leeks are in the north bed\n2026-05-01 18:00 fact: Leeks are by" in sent()


def test_a_long_note_is_recalled_whole(agent, sent):
    agent.data().notes.save("pond", "Deep. " * 600 + "Newts live here", turn_id="t")
    agent.ask("Update the pond")
    assert "Deep. " * 600 + "Newts live here" in sent()


def test_a_turn_is_dated_by_when_and_where_it_was_said(agent, cloud):
    agent.data().profile.update(time_zone="America/Los_Angeles")
    evening = NOW.replace(hour=2, minute=0, second=0, microsecond=0) - timedelta(1)
    agent.ask("I sowed the beans today", sent_at=evening)

    [event] = agent.data().memory.events("c1")
    assert event.at == evening
    assert f"{evening - timedelta(1):%Y-%m-%d}" in str(event.payload[1])
    assert agent.data().memory.restore("c1")[0].user == "I sowed the beans today"


def test_a_slow_rebuild_gives_the_turn_what_it_has(agent, cloud, sent, monkeypatch):
    read, indexed = MessageIndex._read, []

    def noting(index, copy, conversation, now):
        read(index, copy, conversation, now)
        indexed.append(conversation)

    monkeypatch.setattr(MessageIndex, "_read", noting)
    agent.ask("Warm up", actor_id="tg_7_1")
    said(agent, "quick", "The shed key is blue")
    said(agent, "slow", "The gate key is red")
    release = cloud.faults.hold("ListEvents", when=lambda call: call.params["sessionId"] == "slow")
    cloud.bedrock.model = lambda _: release.set() or "Blue."
    agent.stuck_turn("Which key?", threads=1, when=lambda: "quick" in indexed)
    assert "shed key is blue" in sent()
    assert MEMORY_INCOMPLETE in sent()
    agent.ask("And the gate key?")
    assert "gate key is red" in sent()


def test_the_recall_indicator_moves(agent, metrics):
    agent.remember("facts", "Grows basil")
    for conversation, text in enumerate(("Basil?", "Basil or mint?", "Quinces?")):
        agent.ask(text, conversation_id=f"c{conversation}", remember=False)
    assert metrics(Metric.RECALL_COVERAGE) == [100, 50, 0]


def test_conversations_are_searched_by_words_within_days(agent, use):
    for days_ago in (10, 20, 30):
        said(agent, f"old{days_ago}", f"Picked {days_ago} figs", days_ago=days_ago)
    days = {"since": f"{NOW - timedelta(21):%Y-%m-%d}", "until": f"{NOW - timedelta(19):%Y-%m-%d}"}
    found = use("search_conversations", words="fig", **days).text
    assert [count for count in (10, 20, 30) if f"Picked {count}" in found] == [20]


def test_a_day_is_read_in_pages(agent, use):
    for number in range(25):
        said(agent, "old", f"Question {number}.", days_ago=5)
    day = dict.fromkeys(("since", "until"), f"{NOW - timedelta(5):%Y-%m-%d}")
    assert use("search_conversations", **day).text.endswith("skip=40.")
    rest = use("search_conversations", skip=40, **day).text
    assert [number for number in range(25) if f"Question {number}." in rest] == [*range(20, 25)]
