"""Writes, reads and deletes one actor's events."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any

from botocore.exceptions import ClientError

from agentcore_assistant import marks
from agentcore_assistant.aws import error_code, ignoring
from agentcore_assistant.ids import digest
from agentcore_assistant.memory.base import BaseClient, Item, last_of
from agentcore_assistant.memory.events import (
    Event,
    Turn,
    in_order,
    is_extracted,
    is_newest_first,
    turn_metadata,
    turn_payload,
    turns_of,
    with_local_time,
)
from agentcore_assistant.memory.listing import Listing
from agentcore_assistant.memory.metadata import MAX_STRING_LENGTH, checked, spelling
from agentcore_assistant.settings.memory import (
    SPEAKER_KEY,
    NamespaceError,
)

_MISSING = "ResourceNotFoundException"


def means_no_events(error: ClientError) -> bool:
    """Whether a listing failed only because the actor or the conversation has no events yet."""
    # Only the message tells that from a memory that does not exist.
    message = error.response.get("Error", {}).get("Message", "")
    return error_code(error) == _MISSING and not message.lower().startswith("memory")


class EventClient(BaseClient):
    def record_turn(
        self,
        conversation_id: str,
        turn_id: str,
        user: str,
        assistant: str,
        *,
        at: datetime | None = None,
        zone: tzinfo = UTC,
        extract: bool = True,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        """Store a turn as one event, once. `metadata` sets the strictly consistent keys.

        `at` and `zone` say when and where the user spoke, so that "today" is the right day.
        """
        event = self.turn_event(
            conversation_id,
            turn_id,
            user,
            assistant,
            at=at,
            zone=zone,
            extract=extract,
            metadata=metadata,
        )
        if event.payload:
            self.record_event(turn_id, event)

    def turn_event(
        self,
        conversation_id: str,
        turn_id: str,
        user: str,
        assistant: str,
        *,
        at: datetime | None = None,
        zone: tzinfo = UTC,
        extract: bool = True,
        metadata: Mapping[str, str] | None = None,
    ) -> Event:
        """The event that `record_turn` would store, for a caller that may have to keep it."""
        given = checked([key for key in self.settings.keys if key.consistent], metadata or {})
        labels = {key: spelling(str(value), MAX_STRING_LENGTH) for key, value in given.items()}
        labels |= turn_metadata(turn_id, extract)
        if speaker_id := marks.speaker_id_of(user):
            labels[SPEAKER_KEY] = speaker_id
        payload = turn_payload(user, assistant)
        event = Event(conversation_id, at or datetime.now(UTC), payload, labels)
        return with_local_time(event, zone) if payload else event

    def record_event(self, turn_id: str, event: Event) -> None:
        """Store what `turn_event` gave."""
        self.create_event(event, token=turn_id, extract=is_extracted(event))

    def restore(self, conversation_id: str, last: int | None = None) -> list[Turn]:
        """The conversation's turns, oldest first. With `last`, older pages are not read."""
        listing = self._events(conversation_id)
        events = listing.items
        while not listing.read_page().complete:
            # The oldest turn may be missing its start, so one more is needed.
            if last and is_newest_first(events) and len(turns_of(in_order(events))) > last:
                break
        return last_of(turns_of(in_order(events)), last)

    def conversations(self) -> list[str]:
        """The ids of the conversations that still have events."""
        return sorted(set(self.list_conversations()))

    def list_conversations(self) -> Listing[str]:
        """The same ids in the service's order, to be read a page at a time."""
        return self._listing(
            self._client.list_sessions,
            lambda page: [session["sessionId"] for session in page["sessionSummaries"]],
            filter={"eventFilter": "HAS_EVENTS"},
        )

    def events(self, conversation_id: str, *, payloads: bool = True) -> list[Event]:
        return in_order(self._events(conversation_id, payloads=payloads).read_all())

    def create_event(self, event: Event, *, token: str, extract: bool = True) -> None:
        optional: dict[str, Any] = {} if extract else {"extractionMode": "SKIP"}
        if names := self.settings.custom_variables:
            if missing := [name for name in names if name not in self._variables]:
                raise NamespaceError(f"Nothing is extracted without {', '.join(missing)}")
            values = {name: self._variables[name] for name in names}
            optional["extractionConfig"] = {"namespaceVariables": values}
        payload: Any = list(event.payload)
        self._client.create_event(
            memoryId=self.settings.id,
            actorId=self.actor_id,
            sessionId=event.conversation_id,
            eventTimestamp=event.at,
            payload=payload,
            metadata={key: {"stringValue": value} for key, value in event.metadata.items()},
            clientToken=digest(self.actor_id, event.conversation_id, token, length=64),
            **optional,
        )

    def delete_event(self, event: Event) -> None:
        """The records that were extracted from it stay."""
        with ignoring(_MISSING):
            self._client.delete_event(
                memoryId=self.settings.id,
                actorId=self.actor_id,
                sessionId=event.conversation_id,
                eventId=event.id,
            )

    def _events(self, conversation_id: str, *, payloads: bool = True) -> Listing[Event]:
        return self._listing(
            self._client.list_events,
            lambda page: [Event.from_response(event) for event in page["events"]],
            sessionId=conversation_id,
            includePayloads=payloads,
        )

    def _listing(
        self, operation: Callable[..., Any], items_in: Callable[[Any], list[Item]], **request: Any
    ) -> Listing[Item]:
        def read() -> Iterator[tuple[list[Item], bool]]:
            try:
                for page in self._pages(operation, actorId=self.actor_id, **request):
                    yield items_in(page), not page.get("nextToken")
            except ClientError as error:
                if not means_no_events(error):
                    raise
                yield [], True

        return Listing(read())
