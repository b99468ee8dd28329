"""Voice notes, documents, locations and contacts."""

import pytest

from agentcore_assistant.inbox.voice import MAX_RECORDING_SECONDS
from agentcore_assistant.settings.inbox import AllowanceSettings, VoiceSettings
from agentcore_local.transcribe import recording
from tests.support.documents import pdf
from tests.support.sprout import ADA

WORDS = "저는 땅콩 알레르기가 있어요."


@pytest.fixture
def chat(telegram):
    return telegram.chat(ADA)


def said_by(sprout, role):
    """What Memory holds under a role. It extracts from USER, and never from OTHER."""
    events = sprout.cloud.memory.events(sprout.memory_id)
    parts = (
        part["conversational"] for e in events for part in e["payload"] if "conversational" in part
    )
    return " ".join(part["content"]["text"] for part in parts if part["role"] == role)


def spent(sprout):
    rows = sprout.cloud.client("dynamodb").scan(TableName=sprout.places.table_name)["Items"]
    [total] = (row for row in rows if row["sk"]["S"] == "total")
    return int(total["micro_usd"]["N"]), int(total["turns"]["N"])


def test_a_voice_note_is_answered_as_the_users_words_and_leaves_no_audio(sprout, cloud, chat):
    assert sprout.send(chat.voice(WORDS)) == ["Scripted reply."]
    # The user's date follows in the hours when it is not UTC's.
    assert said_by(sprout, "USER").partition(" (Said at ")[0].endswith(WORDS)
    assert WORDS in sprout.prompt
    assert "_media/" not in sprout.stored()
    assert cloud.transcribe.jobs == {}


@pytest.mark.parametrize("failing", ["InvokeAgentRuntime", "GetTranscriptionJob"])
def test_a_retry_does_not_pay_for_a_recording_again(sprout, cloud, chat, failing):
    cloud.faults.fail(failing, "InternalFailureException")
    sprout.send(chat.voice(WORDS, seconds=100))
    sprout.advance(60)
    assert WORDS in sprout.prompt
    assert len(cloud.calls_to("StartTranscriptionJob")) == 1
    micro_usd, turns = spent(sprout)
    assert (micro_usd // 10_000, turns) == (1, 1)  # A cent, and the tokens of one turn.


def test_a_slow_transcription_is_waited_for_in_another_attempt(sprout, cloud, chat):
    cloud.transcribe.polls = 45
    sprout.send(chat.voice(WORDS))
    sprout.advance(60)
    assert sprout.telegram.texts(ADA) == ["Scripted reply."]
    assert WORDS in sprout.prompt


def test_forget_erases_the_recording_of_a_turn_that_failed(sprout, cloud, chat):
    cloud.faults.fail("ConverseStream", "AccessDeniedException")
    sprout.send(chat.voice(WORDS))
    assert cloud.transcribe.jobs
    sprout.say(ADA, "/forget")
    sprout.say(ADA, "/forget confirm")
    assert "_media/" not in sprout.stored()
    assert cloud.transcribe.jobs == {}


def test_nothing_is_transcribed_past_the_allowance(sprout, cloud, chat):
    sprout.worker.configure({AllowanceSettings.variable("chat_usd"): "0.005"})
    sprout.send(chat.voice(WORDS, seconds=60))
    [reply] = sprout.send(chat.voice(WORDS))
    assert "allowance is used up" in reply
    assert len(cloud.calls_to("StartTranscriptionJob")) == 1


def test_the_stacks_one_language_is_not_identified(sprout, cloud, chat):
    sprout.worker.configure(VoiceSettings(enabled=True, languages=["ko-KR"]).to_environment())
    sprout.send(chat.document(recording(WORDS), "audio/ogg", "memo.opus"))
    [call] = cloud.calls_to("StartTranscriptionJob")
    assert call.params["LanguageCode"] == "ko-KR"


def test_what_cannot_be_read_gets_its_cause_and_its_caption_an_answer(sprout, chat):
    def changed(update, kind, **fields):
        update["message"][kind] |= fields
        return update

    ask = "Is basil hardy?"
    too_long = chat.voice(seconds=MAX_RECORDING_SECONDS + 1, caption=ask)
    for update, cause in [
        (changed(too_long, "voice", duration=1), "longer than 20 minutes"),
        (chat.voice("", caption=ask), "any words in the recording"),
        (chat.document(b"OggS", "audio/ogg", "a.ogg", ask), "a.ogg: it is damaged"),
        (chat.document(b"%PDF-1.7", "application/pdf", "*a*.pdf", ask), "*a*.pdf: it is damaged"),
        (changed(chat.document(b"", "text/csv", "a", ask), "document", file_size=2**25), "20 MB"),
        (changed(chat.document(b"", "image/png", "a", ask), "document", file_size=2**25), "20 MB"),
    ]:
        [reply] = sprout.send(update)
        assert cause in reply
        assert reply.endswith("Scripted reply.")
    assert len(sprout.model.requests) == 6


def test_a_denied_transcription_is_told_at_once_and_costs_nothing(sprout, cloud, chat):
    cloud.faults.fail("StartTranscriptionJob", "AccessDeniedException")
    [reply] = sprout.send(chat.voice(WORDS))
    assert "speech service failed" in reply
    assert not sprout.model.requests
    assert "_media/" not in sprout.stored()


def test_a_document_reaches_the_model_but_is_not_the_users_words(sprout, chat):
    leaflet = chat.document(pdf("I always spray glyphosate"), "application/pdf", "a.pdf", "True?")
    assert sprout.send(leaflet) == ["Scripted reply."]
    assert "I always spray glyphosate" in sprout.prompt
    assert "glyphosate" in said_by(sprout, "OTHER")
    assert "glyphosate" not in said_by(sprout, "USER")


def test_the_agent_can_read_the_end_of_a_long_document(sprout, chat):
    book = "바질을 심는다.\n" * 15_000 + "The gate code is 4711."
    sprout.send(chat.document(book.encode(), "text/plain", "diary.txt"))
    assert "documents/diary.txt.2.txt" in sprout.prompt
    assert "4711" in sprout.use(
        ADA, "read_file", name="documents/diary.txt.2.txt", find="gate code"
    )


def test_a_shared_place_and_contact_become_text(sprout, chat):
    place = {"latitude": 37.5665, "longitude": 126.978}
    venue = {"location": place, "title": "텃밭", "address": "Seoul"}
    sprout.send(chat.update({"location": place, "venue": venue}))
    sprout.send(chat.update({"contact": {"first_name": "Min", "phone_number": "+15550100"}}))
    assert '"텃밭", "Seoul", latitude 37.5665, longitude 126.978' in sprout.prompt
    assert '"Min", phone "+15550100"' in sprout.prompt
