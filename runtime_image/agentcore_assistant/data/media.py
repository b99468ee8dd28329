"""An actor's short-lived objects: photos that are being discussed, and recordings in transit."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from botocore.exceptions import BotoCoreError, ClientError

from agentcore_assistant.aws import Aws
from agentcore_assistant.data.versions import delete_versions, list_versions
from agentcore_assistant.settings.data import media_prefix, transcription_job_name

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

# Each is named TIME-TURN-NUMBER.jpg.
PHOTOS = "photos/"
# Each recording has a folder in it, whose name is also the end of its transcription job's name.
VOICE = "voice/"


class Media:
    def __init__(self, aws: Aws, bucket: str, actor_id: str) -> None:
        self.aws = aws
        self.bucket = bucket
        self.actor_id = actor_id

    def key(self, name: str) -> str:
        return media_prefix(self.actor_id) + name

    def put(self, name: str, body: bytes) -> None:
        self._s3.put_object(Bucket=self.bucket, Key=self.key(name), Body=body)

    def get(self, name: str) -> bytes:
        return self._s3.get_object(Bucket=self.bucket, Key=self.key(name))["Body"].read()

    def names(self, folder: str) -> list[str]:
        """The objects in a folder, in order."""
        versions = list_versions(self._s3, self.bucket, self.key(folder))
        current = (version for version in versions if version["IsLatest"])
        return sorted(version["Key"].removeprefix(self.key("")) for version in current)

    def delete(self, prefix: str) -> int:
        """Delete for good the objects whose names start like this, and return their number."""
        return sum(delete_versions(self._s3, self.bucket, self.key(prefix)))

    def last_turn_with_photos(self, until: datetime) -> str | None:
        """The key of the newest turn up to this time whose photos are kept."""
        names = (name.removeprefix(PHOTOS).split("-") for name in self.names(PHOTOS)[::-1])
        return next((key for at, key, _ in names if int(at) <= round(until.timestamp())), None)

    def delete_photos(self, turn_keys: Sequence[str | None]) -> None:
        """Delete the photos that came with these turns."""
        for name in self.names(PHOTOS) if turn_keys else ():
            if any(f"-{key}-" in name for key in turn_keys):
                self.delete(name)

    def delete_recordings(self, choose: Callable[[str], bool] = lambda _: True) -> int:
        """Delete recordings by their ids, with their transcripts and their jobs."""
        recordings = set(filter(choose, (name.split("/")[1] for name in self.names(VOICE))))
        for recording in recordings:
            # A job that is running cannot be deleted. It holds no content, and expires.
            with suppress(ClientError, BotoCoreError):
                self.aws.client("transcribe").delete_transcription_job(
                    TranscriptionJobName=transcription_job_name(self.actor_id, recording)
                )
        return sum(self.delete(f"{VOICE}{recording}/") for recording in recordings)

    def delete_all(self) -> int:
        return self.delete_recordings() + self.delete("")

    @property
    def _s3(self) -> "S3Client":
        client: S3Client = self.aws.client("s3")
        return client
