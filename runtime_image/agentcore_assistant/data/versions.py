"""Lists objects, and deletes them for good, in a bucket that keeps versions."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from agentcore_assistant.aws import pages

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


def list_versions(s3: "S3Client", bucket: str, prefix: str) -> Iterator[Any]:
    """The versions under a prefix, by key and newest first, without delete markers."""
    markers = {"NextKeyMarker": "KeyMarker", "NextVersionIdMarker": "VersionIdMarker"}
    for page in pages(s3.list_object_versions, markers, Bucket=bucket, Prefix=prefix):
        yield from page.get("Versions", [])


def delete_versions(
    s3: "S3Client", bucket: str, prefix: str, *, keep_current: bool = False, exact: bool = False
) -> Iterator[int]:
    """Delete the versions and delete markers under a prefix, yielding each page's count.

    With `exact`, the prefix is the one key to delete.
    """
    # Always the first page: the marker of the next one would name a version that is gone.
    while True:
        page = s3.list_object_versions(Bucket=bucket, Prefix=prefix)
        found: list[Any] = [*page.get("Versions", []), *page.get("DeleteMarkers", [])]
        objects: Any = [
            {"Key": version["Key"], "VersionId": version["VersionId"]}
            for version in found
            if not (keep_current and version["IsLatest"])
            and (version["Key"] == prefix or not exact)
        ]
        if not objects:
            return
        result = s3.delete_objects(Bucket=bucket, Delete={"Objects": objects})
        if errors := result.get("Errors"):
            raise OSError(f"S3 kept {len(errors)} object versions: {errors[0].get('Code')}")
        yield len(objects)
