"""Searches, lists, writes and deletes one actor's records."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from agentcore_assistant.ids import digest
from agentcore_assistant.memory.base import PAGE_SIZE, BaseClient, last_of
from agentcore_assistant.memory.batches import NOT_FOUND, PartialFailure, change_batch, write_all
from agentcore_assistant.memory.filters import Filter, expressions
from agentcore_assistant.memory.listing import Listing
from agentcore_assistant.memory.records import NewRecord, Record
from agentcore_assistant.settings.memory import (
    SESSION,
    STRATEGY,
    NamespaceError,
    RecordKind,
    Scope,
)

MAX_QUERY_CHARACTERS = 10_000

# Stands in a namespace for the strategy or the conversation of a record that has neither.
_DIRECT = "direct"
# The status for deleting a record twice is not documented, so any of these counts.
_ALREADY_DELETED = {400, NOT_FOUND, 409, 410}


class RecordClient(BaseClient):
    def recall(
        self,
        query: str,
        filters: Sequence[Filter] = (),
        *,
        kinds: Sequence[RecordKind] | None = None,
        limit: int = 50,
        min_score: float = 0.0,
    ) -> list[Record]:
        """The records nearest in meaning, best first, from all of the actor's conversations."""
        criteria = self._filtered(filters)
        query = query.strip()[:MAX_QUERY_CHARACTERS]
        if not query or limit < 1:
            return []
        criteria |= {"searchQuery": query, "topK": min(limit, PAGE_SIZE)}
        found = self._read(self._client.retrieve_memory_records, kinds, searchCriteria=criteria)
        relevant = [record for record in found if record.score is None or record.score >= min_score]
        return sorted(relevant, key=lambda record: (-(record.score or 0), record.id))[:limit]

    def records(
        self,
        kinds: Sequence[RecordKind] | None = None,
        filters: Sequence[Filter] = (),
        *,
        limit: int | None = None,
    ) -> list[Record]:
        """Oldest first; `limit` keeps the newest. A listing can lag writes by about two minutes."""
        found = self._read(self._client.list_memory_records, kinds, **self._filtered(filters))
        return last_of(sorted(found, key=lambda record: (record.at, record.id)), limit)

    def list_records(
        self, kinds: Sequence[RecordKind], conversation_id: str | None = None
    ) -> Listing[Record]:
        """The records of some kinds, in no order, to be read a page at a time.

        `conversation_id` narrows the namespaces that have one for each conversation.
        """

        def read() -> Iterator[tuple[list[Record], bool]]:
            scopes = self._scopes(kinds, conversation_id)
            for scope in scopes:
                where = {scope.parameter: scope.value}
                for page in self._pages(self._client.list_memory_records, **where):
                    records = [record for record in self._records_in(page) if record.kind in kinds]
                    yield records, scope == scopes[-1] and not page.get("nextToken")
            yield [], True

        return Listing(read())

    def own_records(self) -> Iterator[Record]:
        """Every record outside the shared namespaces, a page at a time and in no order."""
        scopes = self.settings.actor_scopes(self.actor_id, self._variables)
        listed = self._in_scopes(self._client.list_memory_records, scopes)
        return (record for record in listed if not self.is_shared(record))

    def create_records(self, records: Sequence[NewRecord], *, token: str) -> list[str]:
        """Write records and return their ids. A repeat with the same `token` writes nothing."""

        def send(entries: dict[str, Any], attempt: int) -> Mapping[str, Any]:
            named: Any = [{**entry, "requestIdentifier": name} for name, entry in entries.items()]
            return self._client.batch_create_memory_records(
                memoryId=self.settings.id,
                records=named,
                clientToken=digest(self.actor_id, token, attempt, *entries, length=64),
            )

        entries = {str(index): self._request(record) for index, record in enumerate(records)}
        ids = write_all(entries, "requestIdentifier", send, self._sleep)
        return [ids[name] for name in entries]

    def update_records(self, records: Mapping[str, NewRecord], *, wait: bool = True) -> set[str]:
        """Replace records that `create_records` wrote, by id. Returns the ids that were not found.

        Memory does not find a record in its first seconds. `wait` waits for that to pass.
        """
        entries = {id: self._request(record) for id, record in records.items()}
        for entry in entries.values():
            entry["sourceNamespaces"] = entry["namespaces"]
        return self._change(self._client.batch_update_memory_records, entries, {NOT_FOUND}, wait)

    def delete_records(self, namespaces: Mapping[str, str], *, wait: bool = True) -> set[str]:
        """Delete records, given their namespaces by id. Returns the ids that were not found.

        Those are gone already or, without `wait`, too new to delete.
        """
        entries = {id: {"namespace": namespace} for id, namespace in namespaces.items()}
        delete = self._client.batch_delete_memory_records
        return self._change(delete, entries, _ALREADY_DELETED, wait)

    def namespace_for(self, kind: RecordKind, conversation_id: str | None = None) -> str:
        """Where `create_records` puts records of this kind."""
        own = [namespace for namespace in self.settings.of_kind(kind) if not namespace.shared]
        if not own:
            raise NamespaceError(f"This memory has no namespace for an actor's {kind} records")
        values = {STRATEGY: _DIRECT, SESSION: conversation_id or _DIRECT, **self._variables}
        return own[0].fill(self.actor_id, values)

    def is_shared(self, record: Record) -> bool:
        definition = self.settings.namespace_of(record.namespace)
        return definition is not None and definition.shared

    def _request(self, record: NewRecord) -> dict[str, Any]:
        namespace = self.namespace_for(record.kind, record.conversation_id)
        return record.to_request(self.settings.keys) | {"namespaces": [namespace]}

    def _filtered(self, filters: Sequence[Filter]) -> dict[str, Any]:
        # The service refuses an empty list.
        return {"metadataFilters": expressions(filters, self.settings.keys)} if filters else {}

    def _change(
        self, operation: Callable[..., Any], entries: dict[str, Any], gone: set[int], wait: bool
    ) -> set[str]:
        """Update or delete records, and return the ids that failed with a status in `gone`."""

        def call(batch: dict[str, Any]) -> Any:
            records = [{**entry, "memoryRecordId": id} for id, entry in batch.items()]
            return operation(memoryId=self.settings.id, records=records)

        def send(batch: dict[str, Any], _: int) -> Any:
            return change_batch(call, batch, self._sleep, wait=wait)

        try:
            write_all(entries, "memoryRecordId", send, self._sleep)
        except PartialFailure as failure:
            if not set(failure.failed.values()) <= gone:
                raise
            return set(failure.failed)
        return set()

    def _read(
        self, operation: Callable[..., Any], kinds: Sequence[RecordKind] | None, **request: Any
    ) -> list[Record]:
        listed = self._in_scopes(operation, self._scopes(kinds), **request)
        found = {record.id: record for record in listed}
        return [record for record in found.values() if kinds is None or record.kind in kinds]

    def _scopes(
        self, kinds: Sequence[RecordKind] | None, conversation_id: str | None = None
    ) -> list[Scope]:
        session = {SESSION: conversation_id} if conversation_id else {}
        whose = (self.actor_id, {**self._variables, **session})
        if kinds is None:
            scopes = self.settings.actor_scopes(*whose) + self.settings.shared_scopes(*whose)
        else:
            scopes = self.settings.kind_scopes(kinds, *whose)
        return list(dict.fromkeys(scopes))

    def _in_scopes(
        self, operation: Callable[..., Any], scopes: Iterable[Scope], **request: Any
    ) -> Iterator[Record]:
        for scope in scopes:
            for page in self._pages(operation, **request, **{scope.parameter: scope.value}):
                yield from self._records_in(page)

    def _records_in(self, page: Mapping[str, Any]) -> Iterator[Record]:
        for summary in page["memoryRecordSummaries"]:
            record = Record.from_summary(summary, self.settings)
            # A path can cover more than was meant, and a role may reach every actor.
            if not self.settings.is_anothers(record.namespace, self.actor_id):
                yield record
