"""Batch calls, which succeed as a whole while single records in them fail."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from botocore.exceptions import ClientError

from agentcore_assistant.aws import error_code

BATCH_SIZE = 100
# A batch update or delete raises ResourceNotFoundException while one of its records is new. That
# typically lasts ten seconds, and AWS's own sample retries for this long.
NEW_RECORD_TIMEOUT_SECONDS = 150
NOT_FOUND = 404

_PAUSES = (0.0, 0.2, 1.0)
_NEW_RECORD_PAUSE_SECONDS = 2

# Takes the entries by name and the number of the attempt, and makes one request.
Send = Callable[[dict[str, Any], int], Mapping[str, Any]]
T = TypeVar("T")


class PartialFailure(OSError):
    """Some records were not written. New ones are known by their position, others by their id."""

    def __init__(self, done: dict[str, str], failed: dict[str, int]) -> None:
        codes = ", ".join(map(str, sorted(set(failed.values()))))
        super().__init__(f"Memory refused {len(failed)} records (status {codes})")
        self.done = done
        self.failed = failed


def in_batches(items: list[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    """The items in order, `size` at a time. Python 3.11 lacks `itertools.batched`."""
    return (items[start : start + size] for start in range(0, len(items), size))


def write_all(
    entries: dict[str, Any], named_by: str, send: Send, sleep: Callable[[float], object]
) -> dict[str, str]:
    """Send every entry, retry those with a temporary failure, and return the record ids."""
    done: dict[str, str] = {}
    failed: dict[str, int] = {}
    for waiting in in_batches(list(entries)):
        for attempt, pause in enumerate(_PAUSES):
            if pause:
                sleep(pause)
            result = send({name: entries[name] for name in waiting}, attempt)
            done |= {
                entry[named_by]: entry["memoryRecordId"] for entry in result["successfulRecords"]
            }
            codes = {
                entry.get(named_by): entry.get("errorCode") for entry in result["failedRecords"]
            }
            failed |= {name: codes.get(name) or 500 for name in waiting if name not in done}
            waiting = [name for name in waiting if name not in done and _may_pass(failed[name])]
            if not waiting:
                break
    if lasting := {name: code for name, code in failed.items() if name not in done}:
        raise PartialFailure(done, lasting)
    return done


def change_batch(
    call: Callable[[dict[str, Any]], Mapping[str, Any]],
    entries: dict[str, Any],
    sleep: Callable[[float], object],
    *,
    wait: bool,
) -> Mapping[str, Any]:
    """Make an update or delete call, and report a raised "not found" as failed records.

    With `wait`, first retry until no record can be too new, so that "not found" means gone.
    """
    for retry in range(NEW_RECORD_TIMEOUT_SECONDS // _NEW_RECORD_PAUSE_SECONDS if wait else 1):
        if retry:
            sleep(_NEW_RECORD_PAUSE_SECONDS)
        try:
            return call(entries)
        except ClientError as error:
            if error_code(error) != "ResourceNotFoundException":
                raise
    if not wait and len(entries) == 1:
        failed = [{"memoryRecordId": id, "errorCode": NOT_FOUND} for id in entries]
        return {"successfulRecords": [], "failedRecords": failed}
    # One record that is not found must not keep the others from being changed.
    results = [change_batch(call, {id: entry}, sleep, wait=False) for id, entry in entries.items()]
    return {
        name: [record for result in results for record in result[name]]
        for name in ("successfulRecords", "failedRecords")
    }


def _may_pass(status: int) -> bool:
    return status in (409, 429) or status >= 500
