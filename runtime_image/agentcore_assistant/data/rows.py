"""An actor's partition of the table. Each row holds one model, as JSON."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, TypeVar

from pydantic import AwareDatetime, Field, ValidationError

from agentcore_assistant.settings.base import Schema
from agentcore_assistant.settings.data import EXPIRY_ATTRIBUTE, SORT_KEY
from agentcore_assistant.table import Item, Table

# Sort keys are stored data. What every turn needs shares a prefix, so that one query reads it.
PINNED = "pinned#"
PROFILE = f"{PINNED}profile"
DELETED = f"{PINNED}deleted#"
CHOSEN = f"{PINNED}chosen#"
LATE_RECORDS = f"{PINNED}late"
SENT_AGAIN = f"{PINNED}sent_again"
SOURCES = f"{PINNED}sources"
VERSION1_MARK = f"{PINNED}forgotten#"
WITHHELD = f"{PINNED}withheld"
MEMBER = f"{PINNED}member#"
NOTE = "note#"
REMINDER = "reminder#"
FILE_MAKER = "maker#"
IMPORT = "import#"
PROGRESS = "progress#"
UNRECORDED = "unrecorded#"

_BODY = "body"

START_OF_TIME = datetime(1970, 1, 1, tzinfo=UTC)
# Bounded, so that no arithmetic on a stored date can overflow.
Moment = Annotated[AwareDatetime, Field(ge=START_OF_TIME, lt=datetime(2200, 1, 1, tzinfo=UTC))]
Stored = TypeVar("Stored", bound=Schema)


class Refused(ValueError):
    """A request breaks a rule or a limit, and changed nothing. The message can be shown."""


class Rows:
    def __init__(self, table: Table, actor_id: str) -> None:
        self._table = table
        self._actor_id = actor_id

    def get(self, key: str, model: type[Stored]) -> Stored | None:
        return parsed(self._table.get(self._actor_id, key) or {}, model)

    def all(self, prefix: str, model: type[Stored]) -> Iterator[tuple[str, Stored]]:
        for key, item in self.items(prefix):
            if (value := parsed(item, model)) is not None:
                yield key, value

    def items(self, prefix: str = "") -> Iterator[tuple[str, Item]]:
        return ((item[SORT_KEY], item) for item in self._table.query(self._actor_id, prefix))

    def put(self, key: str, value: Schema, *, expires: datetime | None = None) -> None:
        expiry = {EXPIRY_ATTRIBUTE: int(expires.timestamp())} if expires else {}
        self._table.put(self._actor_id, key, {_BODY: value.model_dump_json(), **expiry})

    def delete(self, key: str) -> bool:
        return bool(self._table.delete(self._actor_id, key))


def parsed(item: Item, model: type[Stored]) -> Stored | None:
    """The agent can write anything here, so a row that does not validate counts as absent."""
    body = item.get(_BODY)
    try:
        return model.model_validate_json(body) if isinstance(body, str) else None
    except ValidationError:
        return None
