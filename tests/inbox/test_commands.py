import json
from datetime import UTC, datetime

import pytest

from agentcore_assistant.data import ReminderPlan, Repeating
from agentcore_assistant.inbox import texts
from agentcore_assistant.protocol import Failed
from agentcore_cli.remote_inbox import JobFailed
from tests.support.worker import GROUP, caps, says

DAILY = ReminderPlan(text="Water", when=Repeating(times=["08:00"]), time_zone="UTC")


def remember(own, actor="tg_42_1", turns=1):
    data = own.data(actor)
    for turn in range(turns):
        data.memory.record_turn("c1", f"t{turn}", "I love basil", "Good", at=own.clock.now())
    return data


def leftovers(own, actor="tg_42_1"):
    memory = own.cloud.memory
    stored = memory.events(own.memory.id, actor) + memory.records(own.memory.id, f"/app/{actor}/")
    return stored + list(own.table.query(actor))


def forget(own, chat=42, **envelope):
    own.say("/forget", chat=chat, **envelope)
    return own.say("/forget confirm", chat=chat, **envelope)


def test_help_offers_only_what_works_with_this_agent(rig):
    (plain,) = rig.say("/start")
    assert "/usage" in plain
    assert "/forget" not in plain
    assert rig.say("/forget") == rig.say("/nonsense") == [texts.UNKNOWN_COMMAND]
    assert "/forget" in rig.with_own_agent().say(" /HELP@local_bot ")[0]
    assert not rig.requests


def test_a_path_is_not_a_command(rig):
    assert rig.say("/etc/hosts is what?") == ["Hello"]


def test_memory_shows_what_is_known_as_plain_text(own, cloud, telegram):
    assert own.say("/memory") == [f"{texts.NOTHING_KNOWN} {texts.MEMORY_DELAY}"]
    remember(own).profile.update(name="[Min](https://example.com)")
    remember(own, "tg_43_1").profile.update(name="Someone else")
    for number in range(27):
        cloud.memory.add_record(own.memory.id, "/app/tg_42_1/facts/", f"Fact {number}")

    (shown,) = own.say("/memory")

    for expected in ("Name: [Min](https://example.com)", "I love basil", "Fact 26", "and 2 more"):
        assert expected in shown
    assert "Someone" not in shown
    assert "<a " not in telegram.sent(42)[-1].params["text"]
    reads = cloud.calls_to("ListMemoryRecords")
    assert {call.principal.tags["actor"] for call in reads} == {"tg_42_1"}


def test_memory_shows_dates_in_the_users_zone(own, cloud):
    remember(own).profile.update(time_zone="Asia/Seoul")
    evening = datetime(2026, 3, 31, 22, tzinfo=UTC)
    cloud.memory.add_record(own.memory.id, "/app/tg_42_1/facts/", "Sowed kale", created=evening)
    assert "Sowed kale (2026-04-01)" in own.say("/memory")[0]


def test_export_sends_the_chats_data_as_a_file_even_past_the_cap(own, telegram, monkeypatch):
    own.configure(caps(chat_turns=0))
    remember(own)
    own.say("/export")
    lines = telegram.sent(42)[0].document.splitlines()
    assert "I love basil" in str([json.loads(line) for line in lines])

    monkeypatch.setattr("agentcore_assistant.telegram.channel.TelegramChannel.max_file_bytes", 100)
    assert own.say("/export") == [texts.EXPORT_TOO_LARGE]


def test_only_administrators_export_or_forget_a_group(own, telegram):
    telegram.admins[GROUP] = {1, 2}
    remember(own, f"tg_{GROUP}_1")
    for command in ("/export", "/forget"):
        assert own.say(command, chat=GROUP, sender=7) == [texts.ADMINISTRATORS_ONLY]
    own.say("/forget", chat=GROUP, sender=1)
    assert own.say("/forget confirm", chat=GROUP, sender=7) == [texts.ADMINISTRATORS_ONLY]
    assert "To go ahead" in own.say("/forget confirm", chat=GROUP, sender=2)[0]

    group = telegram.chat(GROUP)
    anonymous = [{"text": t, "sender_chat": group.description} for t in ("/forget", "/forget yes")]
    own.deliver(*map(group.update, anonymous))
    assert leftovers(own, f"tg_{GROUP}_1") == []


def test_forgetting_needs_a_timely_confirmation(own, clock):
    remember(own)
    assert "To go ahead" in own.say("/forget confirm")[0]
    assert "To go ahead" in own.say("/forget")[0]
    clock.advance(301)
    assert "To go ahead" in own.say("/forget confirm")[0]
    assert leftovers(own)
    assert own.say("/forget  Confirm.") == [texts.FORGOTTEN]


def test_forget_erases_everything_of_one_chat(own, telegram, cloud):
    data = remember(own)
    remember(own, "tg_43_1")
    data.files.write("plan.md", "one")
    data.files.write("plan.md", "two")
    data.reminders.create(DAILY, write_id="write")
    own.agent = says("A private answer", reminders_changed=True)
    telegram.faults.fail("sendMessage", "Conflict", status=409, times=5)
    own.deliver(*telegram.chat(42).album([b"1", b"2"], "a private caption"))
    assert "private answer" in str(own.rows())
    own.configure(caps(chat_turns=1))

    assert forget(own) == [texts.FORGOTTEN]

    assert (leftovers(own), own.schedules("reminder")) == ([], [])
    assert "private" not in str(own.rows())
    assert "Versions" not in cloud.client("s3").list_object_versions(Bucket=own.storage.bucket_name)
    stopped = [call.params["runtimeSessionId"] for call in cloud.calls_to("StopRuntimeSession")]
    assert stopped == own.sessions[:1]
    assert leftovers(own, "tg_43_1")
    assert texts.USED_UP in own.say("forgetting does not refill the allowance")[0]

    asked = len(own.requests)
    own.configure(caps())
    own.redrive()
    own.say("hi")
    assert [request["actor_id"] for request in own.requests[asked:]] == ["tg_42_2"]


def test_a_later_sweep_takes_late_records_and_nothing_said_since(own, cloud, clock):
    cloud.memory.extraction_delay = 60
    remember(own)
    forget(own)
    remember(own, "tg_42_2")
    clock.advance(900)
    assert leftovers(own)

    first, _ = sorted(own.schedules("sweep"), key=lambda sweep: sweep["ScheduleExpression"])
    own.fire(first)

    assert leftovers(own) == []
    assert leftovers(own, "tg_42_2")


def test_an_interrupted_forget_resumes_with_the_same_generation(own, cloud):
    remember(own, turns=3)
    cloud.faults.fail("DeleteEvent", "AccessDeniedException", skip=1)
    assert forget(own) == [texts.FORGOTTEN]
    assert (leftovers(own), own.remote().actor("tg_42")) == ([], "tg_42_2")
    assert len(own.schedules("sweep")) == 2


@pytest.mark.parametrize("trouble", ["a long history", "Memory is down"])
def test_erasing_that_cannot_finish_now_says_so_and_goes_on(own, cloud, clock, trouble):
    remember(own, turns=3)
    if trouble == "a long history":
        cloud.faults.on("DeleteEvent", lambda _: clock.advance(30), times=1)
    else:
        cloud.faults.fail("DeleteEvent", "AccessDeniedException", times=3)
    assert forget(own) == [texts.STILL_ERASING]

    own.fire(min(own.schedules("sweep"), key=lambda sweep: sweep["ScheduleExpression"]))
    assert leftovers(own) == []


def test_a_forget_that_cannot_arrange_its_sweep_forgets_nothing(own, cloud):
    remember(own)
    cloud.faults.fail("CreateSchedule", "AccessDeniedException", skip=1, times=None)
    assert forget(own) == [texts.FAILED]
    own.fire(own.schedules("sweep")[0])
    assert leftovers(own)


def test_an_operator_can_ask_forget_and_adopt_without_telegram(own, telegram):
    remote = own.remote()
    assert remote.ask("cli_1", "hi") == "Hello"
    remote.forget("cli_1")
    assert "Hello" not in str(own.rows())

    remote.forget("tg_42")
    remember(own).reminders.create(DAILY, write_id="imported")
    remote.adopt("tg_42_1")
    assert (remote.actor("tg_42"), len(own.schedules("reminder"))) == ("tg_42_1", 1)
    for sweep in own.schedules("sweep"):
        own.fire(sweep)
    assert leftovers(own)
    remote.forget("tg_42")
    assert remote.actor("tg_42") == "tg_42_3"
    assert not telegram.calls


def test_an_operator_learns_why_a_turn_failed(own):
    own.agent = lambda _: [Failed(reason="model_denied", retryable=False)]
    with pytest.raises(JobFailed, match="model_denied"):
        own.remote().ask("cli_1", "hi")
    with pytest.raises(ValueError, match="700,000 bytes"):
        own.remote().say("1", "hi", photos=[bytes(700_001)])
    with pytest.raises(ValueError, match="no chat's actor"):
        own.remote().adopt("alice")


@pytest.mark.parametrize("adopted", [None, "tg_42_0", "tg_42_3000"])
def test_forget_erases_every_generation_of_the_chat(own, adopted):
    kept = [remember(own, f"tg_42_{generation}") for generation in (1, 2, 25)]
    own.data("tg_42_5").profile.update(name="Has no events")
    remember(own, "tg_421_1")
    if adopted:
        own.remote().adopt(adopted)

    assert forget(own) == [texts.FORGOTTEN]

    assert all(data.is_empty() for data in (*kept, own.data("tg_42_5")))
    assert own.remote().actor("tg_42") == ("tg_42_3001" if adopted == "tg_42_3000" else "tg_42_26")
    assert leftovers(own, "tg_421_1")


def test_forget_with_memory_down_moves_to_an_unused_generation_and_erases_later(own, cloud):
    kept = [remember(own, f"tg_42_{generation}") for generation in (1, 2)]
    cloud.faults.fail("ListActors", "AccessDeniedException", times=None)
    assert forget(own) == [texts.STILL_ERASING]
    assert own.data(own.remote().actor("tg_42")).is_empty()

    cloud.faults.clear()
    own.fire(own.schedules("sweep")[0])
    assert all(data.is_empty() for data in kept)
