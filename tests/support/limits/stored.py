"""The limits that need the stand-ins, whose own memory counts against the cap."""

import itertools
import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from agentcore_assistant.data import ReminderPlan, Repeating, files, notes, reminders
from agentcore_assistant.data.notes.note import MAX_ITEMS, MAX_TEXT_CHARACTERS
from agentcore_assistant.data.notes.store import MAX_NOTES
from agentcore_assistant.data.profile import Profile
from agentcore_assistant.inbox import agent_call, questions, runtime, texts
from agentcore_assistant.memory import NewRecord
from agentcore_assistant.protocol import MAX_PHOTOS, MAX_PROMPT_CHARACTERS
from agentcore_local.cloud import Cloud
from agentcore_local.telegram import Telegram
from tests.support.actors import Stores
from tests.support.limits import GIB, MIB
from tests.support.worker import Rig, says

HUGE = 20 * MIB
REFUSED = r"at most|characters|full|too long"


@contextmanager
def _rig():
    with Cloud() as cloud, Telegram(cloud.clock) as telegram:
        yield Rig(cloud, telegram)


def message():
    from tests.support.agent import RunningAgent

    with Cloud() as cloud, RunningAgent(cloud, Path("assistant")) as agent:
        assert agent.ask("word " * (MAX_PROMPT_CHARACTERS // 5)).text
        request = agent.request("").model_dump(mode="json")
        for change in ({"prompt": "x" * HUGE}, {"photos": [{"data": "AAAA"}] * 100_000}):
            with agent.post(json.dumps(request | change)) as response:
                assert (response.status, len(response.read()) < 1000) == (400, True)


def image_and_album():
    with _rig() as rig:
        chat = rig.telegram.chat(42)
        rig.deliver(chat.photo(bytes(questions.MAX_FILE_BYTES)))
        rig.deliver(*chat.album([bytes(questions.MAX_ALBUM_BYTES // MAX_PHOTOS)] * MAX_PHOTOS))
        rig.deliver(*chat.album([b"jpeg"] * 25))
        assert [len(request["photos"]) for request in rig.requests] == [1, 10, 10, 10, 5]

        downloads = len(rig.telegram.calls_to("getFile"))
        for sizes in ([2 * GIB], [questions.MAX_FILE_BYTES] * MAX_PHOTOS):
            album = chat.album([b"jpeg"] * len(sizes))
            for update, size in zip(album, sizes, strict=True):
                update["message"]["photo"][-1]["file_size"] = size
            rig.deliver(*album)
        assert rig.telegram.texts(42)[-3:] == ["Hello", texts.TOO_LARGE, texts.TOO_LARGE]
        assert len(rig.telegram.calls_to("getFile")) == downloads


def answer_and_response():
    with _rig() as rig:
        rig.agent = says("x" * agent_call.MAX_ANSWER_BYTES)
        assert len("".join(rig.say("hi"))) == agent_call.MAX_ANSWER_BYTES
        rig.agent = says("x" * (runtime.MAX_RESPONSE_BYTES - 1000))
        assert rig.say("hi")[-1].endswith(texts.CUT_SHORT.strip())
        rig.agent = lambda _: itertools.repeat("x" * 10_000)
        assert rig.say("hi") == [texts.FAILED]


def files_and_export():
    with _rig() as rig:
        rig.with_own_agent()
        mine, text = rig.data().files, "x" * files.MAX_FILE_BYTES
        s3, bucket = rig.cloud.client("s3"), rig.storage.bucket_name

        def fill(numbers):
            for number in numbers:
                s3.put_object(Bucket=bucket, Key=f"tg_42_1/{number}", Body=text)
            rig.cloud.calls.clear()

        fill(range(185))
        assert rig.say("/export")[-1] == texts.EXPORTED
        assert len(rig.telegram.sent(42)[0].document) > 48_000_000

        fill(range(185, files.MAX_FILES - 1))
        assert mine.read(mine.write("n" * files.MAX_NAME_CHARACTERS, text)) == text
        for name, content in (("one too many", ""), ("0", "x" * HUGE), ("n" * HUGE, "")):
            with pytest.raises(ValueError, match=REFUSED):
                mine.write(name, content)
        assert rig.say("/export") == [texts.EXPORT_TOO_LARGE]


def notes_and_reminders():
    with Cloud() as cloud:
        data = Stores(cloud, cloud.clock).of("a")
        text, plants = "x" * MAX_TEXT_CHARACTERS, [*map(str, range(MAX_ITEMS))]
        note = data.notes.save("full", text, {"plants": plants}, turn_id="t")
        for content, values in (("x" * HUGE, {}), ("", {"plants": [*map(str, range(200_000))]})):
            with pytest.raises(ValueError, match=REFUSED):
                data.notes.save("over", content, values, turn_id="t")
        long = notes.Note(name="long", text=text, at=note.at)
        data.notes.merge(long.model_copy(update={"history": long.revisions * 84}))
        with pytest.raises(ValueError, match="history"):
            data.notes.merge(
                long.model_copy(update={"name": "x", "history": long.revisions * 5000})
            )
        for number in range(MAX_NOTES - 3):
            row = notes.NoteRow(note=notes.Note(name=str(number), text="", at=note.at))
            data.rows.put(row.note.id, row)
        data.notes.save("the last", "", turn_id="t")
        with pytest.raises(ValueError, match="notes already"):
            data.notes.save("one too many", "", turn_id="t")

        def plan(text):
            return ReminderPlan(text=text, when=Repeating(times=["08:00"]), time_zone="UTC")

        for number in range(reminders.MAX_REMINDERS):
            data.reminders.create(plan("x" * 1000), write_id=str(number))
        with pytest.raises(ValueError, match="Cancel one"):
            data.reminders.create(plan("x"), write_id="one too many")
        assert Profile(name="x" * 200)
        for refused in (plan, lambda name: Profile(name=name)):
            with pytest.raises(ValueError, match=REFUSED):
                refused("x" * HUGE)


def memory_client():
    with Cloud() as cloud:
        memory = Stores(cloud, cloud.clock).of("a").memory
        memory.record_turn("c", "t", "x", "y" * 2_376_000, extract=False)
        assert len(memory.restore("c")[0].assistant) == 2_376_000
        memory.create_records([NewRecord("x" * 16_000)], token="t")
        assert memory.recall("x" * HUGE)
        with pytest.raises(ValueError, match=REFUSED):
            memory.record_turn("c", "u", "x", "y" * HUGE)
        with pytest.raises(ValueError, match=REFUSED):
            memory.create_records([NewRecord("x" * HUGE)], token="u")
