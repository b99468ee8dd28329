"""The actor's text files, under its own prefix of the bucket."""

import threading
import unicodedata
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from agentcore_assistant.aws import Aws, pages
from agentcore_assistant.data.ownership import Editor
from agentcore_assistant.data.rows import FILE_MAKER, Refused, Rows
from agentcore_assistant.data.versions import delete_versions, list_versions
from agentcore_assistant.ids import digest
from agentcore_assistant.protocol import Speaker
from agentcore_assistant.settings.data import workspace_prefix

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

MAX_FILE_BYTES = 256 * 1024
MAX_FILES = 200
MAX_NAME_CHARACTERS = 200
MAX_VERSIONS_READ = 2 * MAX_FILES
_READERS = 8


@dataclass(frozen=True)
class FileInfo:
    name: str
    size: int
    modified: datetime


@dataclass(frozen=True)
class FileVersion(FileInfo):
    id: str
    is_current: bool


def file_name(name: str) -> str:
    """A relative path that stays inside the workspace, also when it is copied to a disk."""
    path = unicodedata.normalize("NFC", name).replace("\\", "/")
    parts = [part for part in map(str.strip, path.split("/")) if part not in ("", ".")]
    clean = "/".join(parts)
    if not 0 < len(clean) <= MAX_NAME_CHARACTERS:
        raise Refused(f"A file name has 1 to {MAX_NAME_CHARACTERS} characters")
    if ".." in parts or not clean.isprintable():
        raise Refused("A file name may hold neither '..' nor control characters")
    return clean


def _maker_key(name: str) -> str:
    return FILE_MAKER + digest(file_name(name))


def file_bytes(text: str) -> bytes:
    body = text.encode()
    if len(body) > MAX_FILE_BYTES:
        raise Refused(f"A file holds {MAX_FILE_BYTES:,} bytes at most, not {len(body):,}")
    return body


class Files:
    def __init__(self, aws: Aws, bucket: str, actor_id: str, rows: Rows, editor: Editor) -> None:
        self._rows = rows
        self._editor = editor
        self._aws = aws
        self._bucket = bucket
        self._prefix = workspace_prefix(actor_id)
        self._lock = threading.Lock()

    def all(self) -> list[FileInfo]:
        listing = pages(
            self._s3.list_objects_v2,
            {"NextContinuationToken": "ContinuationToken"},
            Bucket=self._bucket,
            Prefix=self._prefix,
        )
        return [
            FileInfo(file["Key"].removeprefix(self._prefix), file["Size"], file["LastModified"])
            for page in listing
            for file in page.get("Contents", [])
        ]

    def find(self, name: str) -> FileInfo:
        # Listed first: to a caller who may list only a prefix, S3 calls a missing file "denied".
        name = file_name(name)
        found = next((file for file in self.all() if file.name == name), None)
        if found is None:
            raise Refused(f"There is no file named {name!r}")
        return found

    def read(self, name: str) -> str:
        return self.text_of(self.find(name))

    def read_all(self) -> dict[str, str]:
        files = self.all()
        with ThreadPoolExecutor(_READERS) as pool:
            texts = pool.map(self.text_of, files)
            return {file.name: text for file, text in zip(files, texts, strict=True)}

    def text_of(self, file: FileInfo) -> str:
        if file.size > MAX_FILE_BYTES:
            raise Refused(f"{file.name!r} is larger than {MAX_FILE_BYTES:,} bytes")
        found = self._s3.get_object(Bucket=self._bucket, Key=self._prefix + file.name)
        return found["Body"].read().decode(errors="replace")

    def write(self, name: str, text: str) -> str:
        """Create or replace a file, and give the name that it is stored by."""
        name, body = file_name(name), file_bytes(text)
        with self._lock:
            names = {file.name for file in self.all()}
            if len(names | {name}) > MAX_FILES:
                raise Refused(f"The workspace is full at {MAX_FILES} files. Delete one first")
            speaker = self._editor.speaker
            # A deleted file stays its maker's, who may want to restore it.
            if speaker and name not in names and not self._maker(name):
                self.set_maker(name, speaker)
            else:
                self._check_editor(name)
            self._s3.put_object(
                Bucket=self._bucket,
                Key=self._prefix + name,
                Body=body,
                ContentType="text/plain; charset=utf-8",
            )
        return name

    def delete(self, name: str) -> str:
        """Delete a file, and keep its versions for `restore`. Deleting it again does nothing."""
        name = file_name(name)
        versions = self.versions(name)
        if not versions:
            raise Refused(f"There is no file named {name!r}")
        if any(version.is_current for version in versions):
            self._check_editor(name)
            self._s3.delete_object(Bucket=self._bucket, Key=self._prefix + name)
        return name

    def versions(self, name: str | None = None) -> list[FileVersion]:
        """The versions of one file or of all, deleted files included. Each file's newest first."""
        name = name and file_name(name)
        versions = (
            FileVersion(
                version["Key"].removeprefix(self._prefix),
                version["Size"],
                version["LastModified"],
                version["VersionId"],
                version["IsLatest"],
            )
            for version in list_versions(self._s3, self._bucket, self._prefix + (name or ""))
        )
        return [version for version in versions if not name or version.name == name]

    def restore(self, name: str, version_id: str) -> str:
        """Write an earlier version again, so that the one it replaces can be restored too."""
        found = next((v for v in self.versions(name) if v.id == version_id.strip()), None)
        if found is None:
            raise Refused(f"The file {name!r} has no version {version_id!r}")
        return self.write(found.name, self._text_of_version(found))

    def read_versions(self) -> list[tuple[FileVersion, str]]:
        """Every file's text, then that of the newest earlier versions, deleted files included."""
        versions = [version for version in self.versions() if version.size <= MAX_FILE_BYTES]
        versions.sort(key=lambda version: (version.is_current, version.modified), reverse=True)
        with ThreadPoolExecutor(_READERS) as pool:
            texts = pool.map(self._text_of_version, versions[:MAX_VERSIONS_READ])
            return list(zip(versions, texts, strict=False))

    def erase_version(self, version: FileVersion) -> None:
        key = self._prefix + version.name
        self._s3.delete_object(Bucket=self._bucket, Key=key, VersionId=version.id)

    def erase_file(self, name: str) -> None:
        """Delete a file with all its versions."""
        sum(delete_versions(self._s3, self._bucket, self._prefix + name, exact=True))
        self._rows.delete(_maker_key(name))

    def makers(self, files: Iterable[FileInfo]) -> dict[str, Speaker]:
        """Who made these files, by name, for those that were made in a group."""
        rows = dict(self._rows.all(FILE_MAKER, Speaker))
        return {file.name: rows[key] for file in files if (key := _maker_key(file.name)) in rows}

    def set_maker(self, name: str, speaker: Speaker) -> None:
        self._rows.put(_maker_key(name), speaker)

    def erase(self) -> Iterator[int]:
        """Delete every version and delete marker, giving the count after each page of them."""
        return delete_versions(self._s3, self._bucket, self._prefix)

    def _maker(self, name: str) -> Speaker | None:
        return self._rows.get(_maker_key(name), Speaker)

    def _check_editor(self, name: str) -> None:
        if not self._editor.is_administrator:
            self._editor.check(self._maker(name), "file")

    def _text_of_version(self, version: FileVersion) -> str:
        key = self._prefix + version.name
        stored = self._s3.get_object(Bucket=self._bucket, Key=key, VersionId=version.id)
        return stored["Body"].read().decode(errors="replace")

    @property
    def _s3(self) -> "S3Client":
        client: S3Client = self._aws.client("s3")
        return client
