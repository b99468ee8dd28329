"""Keeps a chat's waiting messages in the table, so that one turn can take several.

The queue hands over only one at a time. So each message is also stored in a row, and the first job
takes the rows that belong with its own. Their jobs then find them taken, and do nothing.
A row loses its text when its turn is over, and stays to show that it was taken.
"""

import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from agentcore_assistant.clock import Clock
from agentcore_assistant.ids import digest
from agentcore_assistant.inbox import joining
from agentcore_assistant.inbox.jobs import Incoming
from agentcore_assistant.inbox.joining import IsAddressed, Waiting
from agentcore_assistant.inbox.ledger import KEPT
from agentcore_assistant.inbox.messages import Message
from agentcore_assistant.settings.data import ALBUM_PARTITION, EXPIRY_ATTRIBUTE, SORT_KEY
from agentcore_assistant.table import ConditionFailed, Item, Table

# How far before its own message a job looks, for parts that were delivered out of order.
_LOOK_BACK_SECONDS = 10
_MAX_ROWS = 2 * joining.MAX_MESSAGES
_MAX_WAITS = 10
_WRITERS = 10


@dataclass(frozen=True)
class Burst:
    """The messages of a job's turn. There are none if it has nothing to answer."""

    messages: Sequence[Message] = ()
    # The rows of the other jobs' messages among them.
    keys: Sequence[str] = ()


class Bursts:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self._clock = clock

    def store(self, job: Incoming) -> None:
        """Call this before or while the job is queued. It must have `stored_at`."""
        with suppress(ConditionFailed):
            self._write_own(job, "#message = :message", "attribute_not_exists(#stored_at)")

    def find(
        self, job: Incoming, is_addressed: IsAddressed, on_wait: Callable[[float], object]
    ) -> Burst:
        """Wait for the rest of the job's turn. A later attempt gets only what the first took.

        `on_wait` is given the seconds of each wait that other messages add to the job's own.
        """
        if job.stored_at is None:
            messages = self._album_of_format_1(job) if job.message.album else [job.message]
            return Burst(messages if any(map(is_addressed, messages)) else ())
        own, claim = _as_waiting(job), uuid.uuid4().hex
        may_start = joining.may_start_a_turn(job.message, is_addressed)
        if may_start and (seconds := self.seconds_to_wait(job)) > 0:
            self._clock.sleep(seconds)
        with ThreadPoolExecutor(1) as pool:
            first_claim = pool.submit(self._take_own, job, claim)
            rows = self._rows_near(job)
        if first_claim.result() is None or not may_start or _changes_nothing(job, rows):
            return Burst()

        if first_claim.result() != claim:
            parts = sorted([own, *_waiting(rows, own, taken_by=job.id)])
        else:
            parts = joining.choose(own, _waiting(rows, own), is_addressed)
            for _ in range(_MAX_WAITS):
                if len(parts) == 1 or (seconds := self._seconds_left(parts)) <= 0:
                    break
                on_wait(seconds)
                self._clock.sleep(seconds)
                parts = joining.choose(own, _waiting(self._rows_near(job), own), is_addressed)
        if not joining.is_for_bot(parts, is_addressed):
            return Burst()
        messages = joining.as_written([part.message for part in parts])
        return Burst(messages, [part.key for part in parts if part is not own])

    def seconds_to_wait(self, job: Incoming) -> float:
        """How much longer the job waits if no other message comes."""
        return self._seconds_left([_as_waiting(job)])

    def take(self, job: Incoming, burst: Burst) -> None:
        """Call this with the job's lease held, before the agent is asked."""
        self._change(_partition(job), burst.keys, "SET #taken_by = :job", job=job.id)

    def release(self, job: Incoming, burst: Burst) -> None:
        """Delete the texts, once no attempt can need them."""
        self._change(_partition(job), burst.keys, "REMOVE #message")

    def release_failed(
        self, chat_key: str, is_open: Callable[[str], bool], before: datetime
    ) -> None:
        """Delete the texts that closed jobs had taken, and older ones that no job could take."""
        partition = ALBUM_PARTITION + chat_key
        keys = [
            row[SORT_KEY]
            for row in self._table.query(partition)
            if "message" in row
            and (
                not is_open(row["taken_by"])
                if "taken_by" in row
                else row["stored_at"] < before.timestamp()
            )
        ]
        self._change(partition, keys, "REMOVE #message")

    def erase(self, chat_key: str) -> None:
        partition = ALBUM_PARTITION + chat_key
        keys = [row[SORT_KEY] for row in self._table.query(partition)]
        _in_parallel(lambda key: self._table.delete(partition, key), keys)

    def _take_own(self, job: Incoming, claim: str) -> str | None:
        """Returns the claim of the job's first attempt, or None if another job took the message."""
        try:
            row = self._write_own(
                job,
                "#taken_by = :job, #claim = if_not_exists(#claim, :claim) REMOVE #message",
                "attribute_not_exists(#taken_by) OR #taken_by = :job",
                claim=claim,
            )
        except ConditionFailed:
            return None
        return str(row["claim"])

    def _write_own(self, job: Incoming, change: str, condition: str, **values: str) -> Item:
        return self._table.update(
            _partition(job),
            _key(job),
            f"SET #stored_at = :stored_at, #version = :version, #{EXPIRY_ATTRIBUTE} = :expiry, "
            + change,
            condition=condition,
            values={
                "stored_at": _as_waiting(job).stored_at,
                "version": _version(job.message),
                "expiry": int((self._clock.now() + KEPT).timestamp()),
                "message": job.message.model_dump_json(),
                "job": job.id,
                **values,
            },
        )

    def _change(self, partition: str, keys: Sequence[str], change: str, **values: str) -> None:
        def write(key: str) -> None:
            with suppress(ConditionFailed):  # It has expired.
                self._table.update(
                    partition, key, change, condition="attribute_exists(#stored_at)", values=values
                )

        _in_parallel(write, keys)

    def _rows_near(self, job: Incoming) -> list[Item]:
        start = _time_prefix(job, -_LOOK_BACK_SECONDS)
        return list(islice(self._table.query_from(_partition(job), start, _MAX_ROWS), _MAX_ROWS))

    def _seconds_left(self, parts: Sequence[Waiting]) -> float:
        left = joining.wait_until(parts) - self._clock.now().timestamp()
        return min(left, joining.TOGETHER_SECONDS)

    def _album_of_format_1(self, job: Incoming) -> list[Message]:
        """Format 1 had one row for an album, with each part and each turn's claim in it."""
        key = _partition(job), str(job.message.album)
        row = next((r for r in self._table.query(*key) if r[SORT_KEY] == key[1]), {})
        part, claim = f"part_{job.message.message_id}", f"claim_{job.message.message_id}"
        if part not in row:
            return [job.message]
        if claim not in row:
            taken = {taken for name in row if name.startswith("claim_") for taken in row[name]}
            if part in taken:
                return []
            free = [name for name in row if name.startswith("part_") and name not in taken]
            row = self._table.update(*key, f"SET #{claim} = :parts", values={"parts": free})
        messages = (Message.model_validate_json(row[name]) for name in row[claim])
        return sorted(messages, key=lambda message: int(message.message_id))


def _partition(job: Incoming) -> str:
    return ALBUM_PARTITION + job.chat_key


def _time_prefix(job: Incoming, seconds: int = 0) -> str:
    written_at = job.message.edits or job.sent_at
    return f"message#{max(int(written_at.timestamp()) + seconds, 0):012}#"


def _message_prefix(job: Incoming) -> str:
    return f"{_time_prefix(job)}{job.message.message_id:0>20}#"


def _key(job: Incoming) -> str:
    """Keys sort in the order of writing, with each edit straight after its message."""
    edited_at = int(job.sent_at.timestamp()) if job.message.edits else 0
    return f"{_message_prefix(job)}{edited_at:012}#{job.id}"


def _version(message: Message) -> str:
    """Long enough to tell an edit from the text before it, and too short to find the text by."""
    return digest(message.text, length=4)


def _changes_nothing(job: Incoming, rows: Sequence[Item]) -> bool:
    """Telegram also reports an edit when something other than the text has changed."""
    earlier = [row for row in rows if _message_prefix(job) < row[SORT_KEY] < _key(job)]
    return bool(job.message.edits and earlier) and earlier[-1]["version"] == _version(job.message)


def _as_waiting(job: Incoming) -> Waiting:
    return Waiting(_key(job), job.stored_at.timestamp() if job.stored_at else 0, job.message)


def _waiting(rows: Sequence[Item], own: Waiting, taken_by: str | None = None) -> list[Waiting]:
    return [
        Waiting(row[SORT_KEY], row["stored_at"], Message.model_validate_json(row["message"]))
        for row in rows
        if "message" in row and row.get("taken_by") == taken_by and row[SORT_KEY] != own.key
    ]


def _in_parallel(write: Callable[[str], object], keys: Iterable[str]) -> None:
    with ThreadPoolExecutor(_WRITERS) as pool:
        list(pool.map(write, keys))
