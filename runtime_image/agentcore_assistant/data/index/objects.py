"""The index's two compressed objects in the bucket.

Every write is conditional. So a process with an outdated copy cannot bring back what another one
has removed, and cannot write at all after the actor was erased.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any, Literal

from botocore.exceptions import ClientError
from isal import isal_zlib

from agentcore_assistant.aws import Aws, error_code
from agentcore_assistant.data.versions import delete_versions
from agentcore_assistant.settings.data import index_prefix

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

Name = Literal["snapshot", "journal"]

# S3 answers "denied" for a missing key, unless the caller may list the whole bucket.
# A real denial shows when the index is written.
_MISSING = ("NoSuchKey", "AccessDenied")
_CHANGED = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_GZIP_FORMAT = 16 + isal_zlib.MAX_WBITS
# After each chunk the thread waits for the interpreter, which a cold start keeps busy.
_CHUNK_BYTES = 2**20


class IndexChanged(OSError):
    """Another process wrote the index after this one had read it."""


class IndexObjects:
    def __init__(self, aws: Aws, bucket: str, actor_id: str) -> None:
        self._aws = aws
        self._bucket = bucket
        self._prefix = index_prefix(actor_id)

    def download(self, name: Name, into: IO[bytes], unless: str | None = None) -> str | None:
        """Return the object's ETag, or None if it is missing.

        `into` stays empty if the object is missing or damaged, or its ETag is `unless`.
        """
        condition: dict[str, Any] = {"IfNoneMatch": unless} if unless else {}
        try:
            found = self._s3.get_object(Bucket=self._bucket, Key=self._prefix + name, **condition)
        except ClientError as error:
            if error_code(error) in _MISSING:
                return None
            if error_code(error) == "304":
                return unless
            raise
        # A cold start waits for this, and ISA-L takes half of zlib's time.
        content = isal_zlib.decompressobj(_GZIP_FORMAT)
        with found["Body"], suppress(isal_zlib.error):  # type: ignore[arg-type]
            into.writelines(map(content.decompress, found["Body"].iter_chunks(_CHUNK_BYTES)))
        if not content.eof:
            into.truncate(0)
        return found["ETag"]

    def upload(self, name: Name, content: IO[bytes], replacing: str | None) -> str:
        """Replace the object that has this ETag, or create it. Returns the new ETag."""
        condition: dict[str, Any] = {"IfMatch": replacing} if replacing else {"IfNoneMatch": "*"}
        with TemporaryFile() as body:
            gzip = isal_zlib.compressobj(level=1, wbits=_GZIP_FORMAT)
            body.writelines(map(gzip.compress, iter(partial(content.read, _CHUNK_BYTES), b"")))
            body.write(gzip.flush())
            body.seek(0)
            try:
                return self._s3.put_object(
                    Bucket=self._bucket, Key=self._prefix + name, Body=body, **condition
                )["ETag"]
            except ClientError as error:
                if error_code(error) in _CHANGED:
                    raise IndexChanged("The message index changed meanwhile. Try again") from None
                raise

    def erase(self, *, keep_current: bool = False) -> Iterator[int]:
        return delete_versions(self._s3, self._bucket, self._prefix, keep_current=keep_current)

    @property
    def _s3(self) -> "S3Client":
        client: S3Client = self._aws.client("s3")
        return client
