"""Queue messages of each released format, in flight across a deploy, are still run."""

from tests.support.release import SUPERGROUP, Release
from tests.support.sprout import ADA, BEN, WEEKLY_PROMPT, Sprout


def test_an_answer_that_was_paid_for_is_delivered_without_the_model(
    release, sprout, telegram, clock
):
    clock.advance(200)  # Until the lease of the first attempt is over.
    release.receive("answered")
    assert (telegram.texts(ADA), sprout.model.requests) == (["Mulch in autumn."], [])


def test_each_kind_of_message_is_answered(release, sprout, telegram):
    for name, chat, words in (
        ("text", ADA, "Is basil hardy?"),
        ("reply", ADA, "Noted: rainwater."),
        ("group", SUPERGROUP, "What colour is our shed?"),
        ("prompt tg_421", BEN, WEEKLY_PROMPT),
        ("reminder tg_42", ADA, "Water the ferns"),
    ):
        sprout.model.script(f"About {name}")
        release.receive(name)
        assert (telegram.texts(chat)[-1], words in sprout.prompt) == (f"About {name}", True)


def test_a_command_is_run(release, telegram):
    release.receive("command")
    assert "Water the ferns" in telegram.texts(ADA)[0]


def test_an_album_is_one_turn(release, sprout, telegram):
    release.receive("album 1", "album 2")
    for_vision, _ = sprout.model.requests
    assert sum("image" in block for block in for_vision["messages"][-1]["content"]) == 2
    assert len(telegram.sent(ADA)) == 1


def test_jobs_without_a_reply_are_done(release, sprout):
    release.receive("prompt", "migrated", "sweep tg_421", "sync", "membership", "adopt")
    assert "Hello from the terminal" in sprout.prompt
    assert (sprout.dead_letters(), "tg_42_1" in str(sprout.schedules.all())) == (0, False)


def test_an_order_to_forget_erases_the_chat(release, sprout):
    release.receive("forget")
    sprout.advance(3600)
    assert ("rainwater" in sprout.stored(), "medlar" in sprout.stored()) == (False, True)


def test_a_probe_is_run(sprout_out, cloud, telegram, samples):
    # Not the judged fixture: a probe makes calls that are meant to be denied.
    sprout = Sprout(sprout_out, cloud, telegram)
    Release(sprout, samples).receive("probe")
    assert "doctor_throwaway" in str([call.params for call in cloud.calls_to("PutObject")])
    assert sprout.dead_letters() == 0
