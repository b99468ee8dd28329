"""The recordings of one job: each is transcribed and charged once, and deleted afterwards."""

from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from botocore.exceptions import BotoCoreError, ClientError

from agentcore_assistant.aws import error_code, failure_kind
from agentcore_assistant.ids import digest
from agentcore_assistant.inbox import texts
from agentcore_assistant.inbox.allowance import Allowance
from agentcore_assistant.inbox.ledger import Entry
from agentcore_assistant.inbox.messages import Attachment, Unreadable
from agentcore_assistant.inbox.own_agent import DataAccess
from agentcore_assistant.inbox.retries import STILL_TRANSCRIBING, Attempt, JobFailure
from agentcore_assistant.settings.inbox import VoiceSettings
from agentcore_assistant.telemetry import Telemetry

if TYPE_CHECKING:
    from agentcore_assistant.inbox.transcription import Transcriber

MAX_RECORDING_SECONDS = 20 * 60
# The rest of an attempt is left for the answer.
_WAITING_SHARE = 0.5


class Recordings:
    def __init__(
        self,
        job_id: str,
        settings: VoiceSettings | None,
        access: DataAccess,
        actor: str,
        allowance: Allowance,
        entry: Entry,
        attempt: Attempt,
        telemetry: Telemetry,
    ) -> None:
        self._job_id = job_id
        self._settings = settings
        self._access = access
        self._actor = actor
        self._allowance = allowance
        self._entry = entry
        self._attempt = attempt
        self._telemetry = telemetry
        waiting = timedelta(seconds=attempt.seconds_left * _WAITING_SHARE)
        self._deadline = attempt.clock.now() + waiting

    def check(self, seconds: int) -> None:
        if self._settings is None:
            raise Unreadable(texts.VOICE_IS_OFF)
        if seconds > MAX_RECORDING_SECONDS:
            raise Unreadable(texts.RECORDING_TOO_LONG, minutes=MAX_RECORDING_SECONDS // 60)

    def is_started(self, file: Attachment) -> bool:
        return self._id_of(file) in self._entry.progress.recordings

    def start(self, file: Attachment, audio: bytes) -> None:
        from agentcore_assistant.inbox.transcription import seconds_of

        seconds, recording = seconds_of(audio), self._id_of(file)
        self.check(seconds)
        try:
            self._transcriber.start(recording, audio)
        except (ClientError, BotoCoreError) as error:
            failure = self._unless_retried(error)
            if isinstance(failure, Unreadable):
                self._transcriber.discard(recording)
            raise failure from None
        self._allowance.charge_transcription(recording, seconds)
        self._entry.advance(recordings=(*self._entry.progress.recordings, recording))

    def text_of(self, file: Attachment) -> str:
        from agentcore_assistant.inbox.transcription import TranscriptionFailed

        try:
            text = self._transcriber.text_of(self._id_of(file), self._deadline)
        except TranscriptionFailed as error:
            self._telemetry.failure("transcription failed", error)
            raise Unreadable(texts.NOT_UNDERSTOOD) from None
        except TimeoutError:
            raise self._unless_retried(JobFailure(STILL_TRANSCRIBING, retryable=True)) from None
        except (ClientError, BotoCoreError) as error:
            raise self._unless_retried(error) from None
        if not text:
            raise Unreadable(texts.NOT_UNDERSTOOD)
        return text

    def delete(self) -> None:
        """Call this when the job has ended: until then, another attempt needs the transcripts."""
        if own := self._entry.progress.recordings:
            try:
                self._access.data(self._actor).media.delete_recordings(lambda id: id in own)
            except Exception as error:  # The bucket's lifecycle rule deletes them later.
                self._telemetry.failure("recordings not deleted", error)

    @cached_property
    def _transcriber(self) -> "Transcriber":
        from agentcore_assistant.inbox.transcription import Transcriber

        assert self._settings  # `check` has passed.
        media = self._access.data(self._actor).media
        return Transcriber(media, self._settings, self._attempt.clock)

    def _unless_retried(self, error: Exception) -> Exception:
        """The error itself if another attempt may do better, or else a notice for the user."""
        is_final = failure_kind(error) == "denied" or error_code(error) == "BadRequestException"
        if self._attempt.may_retry and not is_final:
            return error
        self._telemetry.failure("transcription failed", error)
        return Unreadable(texts.CANNOT_TRANSCRIBE)

    def _id_of(self, file: Attachment) -> str:
        return digest(self._job_id, file.file_id, file.name)
