"""The main job: a Telegram message gets a reply that remembers."""

import pytest

from agentcore_local.bedrock import prompt_text
from tests.support.sprout import ADA, BEN, DAY, HOUR, WEEKLY_PROMPT, actor_of, deployed

PREFERENCE = "I only use organic fertilizer"


def test_a_preference_outlives_the_server_and_reaches_only_its_own_chat(
    sprout_out, cloud, telegram, simulator
):
    with deployed(sprout_out, cloud, telegram, simulator) as sprout:
        sprout.model.script("Noted!", "Try **compost tea**.", "Hello, Ben.")
        assert sprout.say(ADA, PREFERENCE) == ["Noted!"]

        sprout.agent.kill()
        cloud.clock.advance(7 * HOUR)
        assert sprout.say(ADA, "What should I feed my tomatoes?") == ["Try compost tea."]
        assert sprout.agent.starts == 2
        assert [message["role"] for message in sprout.model.requests[-1]["messages"]] == ["user"]
        assert PREFERENCE in sprout.prompt
        assert telegram.sent(ADA)[-1].params["text"] == "Try <b>compost tea</b>."

        assert sprout.say(BEN, "What fertilizer should I use?") == ["Hello, Ben."]
        assert "organic" not in sprout.prompt

        sprout.model.model = lambda request: f"Organic: {PREFERENCE in prompt_text(request)}"
        sprout.advance(7 * DAY)
        assert WEEKLY_PROMPT in sprout.prompt
        assert telegram.texts(ADA)[2:] == ["Organic: True"]
        assert telegram.texts(BEN)[1:] == ["Organic: False"]


def test_a_conversation_is_restored_in_order_after_a_restart(sprout):
    sprout.model.script("Answer one", "Answer two")
    sprout.say(ADA, "Question one")
    sprout.say(ADA, "Question two")
    sprout.agent.kill()
    sprout.say(ADA, "Question three")
    messages = sprout.model.requests[-1]["messages"]
    said = [
        [block["text"] for block in message["content"] if "text" in block] for message in messages
    ]
    assert [texts[-1] for texts in said] == [
        *("Question one", "Answer one", "Question two", "Answer two", "Question three")
    ]


def test_an_earlier_conversation_is_recalled_from_its_summary(sprout):
    sprout.say(ADA, "Tell me about aphids on roses")
    assert "aphids on roses" in sprout.ask_afresh(ADA, "What did we discuss last time?")


def test_turns_are_recorded_once_without_recall_and_read_from_the_cache(sprout, cloud):
    said = [PREFERENCE, "My plot faces south", "Which plot gets sun?", "And what fertilizer?"]
    for text in said:
        sprout.say(ADA, text)
    events = cloud.memory.events(sprout.memory_id, actor_of(ADA))
    assert [event["payload"][0]["conversational"]["content"]["text"] for event in events] == said
    assert not any(word in str(e.get("metadata")) for e in events for word in ("plot", "organic"))
    usage = sprout.model.usage[-1]
    assert usage["cacheReadInputTokens"] > 5 * usage["inputTokens"]


def searches_in(sprout, text):
    before = len(sprout.cloud.calls_to("RetrieveMemoryRecords"))
    sprout.say(ADA, text)
    return len(sprout.cloud.calls_to("RetrieveMemoryRecords")) - before


def add_record(sprout, place, text):
    sprout.cloud.memory.add_record(sprout.memory_id, f"/sprout/{actor_of(ADA)}/{place}/", text)


def test_a_later_turn_finds_new_facts_and_preferences_with_one_search(sprout):
    sprout.say(ADA, "Hello")
    add_record(sprout, "long_term/facts", "Keeps bees")
    add_record(sprout, "long_term/preferences", "Wants metric units")

    assert searches_in(sprout, "What do you know?") == 1
    assert "Keeps bees" in sprout.prompt
    assert "Wants metric units" in sprout.prompt
    sprout.say(ADA, "/new")
    assert searches_in(sprout, "Hello again") == 2


def test_a_later_turn_searches_again_if_preferences_crowd_out_facts_that_would_fit(sprout):
    for number in range(70):
        add_record(sprout, "long_term/preferences", f"Quince jam recipe, {number}")
    for number in range(30):
        add_record(sprout, "long_term/facts", f"Made quince jam, {number}")
    sprout.say(ADA, "Hello")
    add_record(sprout, "long_term/facts", "Has a quince tree")

    assert searches_in(sprout, "A quince jam recipe?") == 2
    assert "Has a quince tree" in sprout.prompt


@pytest.mark.parametrize(
    ("place", "count"), [("episodic/expired", 1), ("long_term/preferences", 76)]
)
def test_a_later_turn_searches_twice_where_one_search_could_miss(sprout, place, count):
    for number in range(count):
        add_record(sprout, place, f"About quinces, {number}")
    sprout.say(ADA, "Hello")

    assert searches_in(sprout, "And the quinces?") == 2
