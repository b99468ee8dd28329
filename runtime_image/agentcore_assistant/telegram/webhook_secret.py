"""The secret that Telegram sends with each update. Only its hash is kept, in the table.

It is random, and not derived from the bot token, so that a leaked token cannot forge an update.
"""

import hashlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from agentcore_assistant.aws import Aws
from agentcore_assistant.clock import Clock
from agentcore_assistant.settings.data import WEBHOOK_PARTITION
from agentcore_assistant.settings.inbox import LedgerSettings
from agentcore_assistant.settings.metrics import TelemetrySettings
from agentcore_assistant.table import Table

_CACHE_LIFETIME = timedelta(minutes=15)
_SORT_KEY = "secret"


def webhook_partition(environ: Mapping[str, str]) -> str:
    """It has the assistant's name, since two inboxes may share a table."""
    return WEBHOOK_PARTITION + TelemetrySettings.from_environment(environ).assistant_name


class WebhookSecret:
    def __init__(self, environ: Mapping[str, str], aws: Aws, clock: Clock) -> None:
        self._table = Table(aws, LedgerSettings.from_environment(environ).table_name)
        self._key = webhook_partition(environ)
        self._clock = clock
        self._hashes: set[str] = set()
        self._cached_until = clock.now()

    def matches(self, presented: str) -> bool:
        """Whether this is the secret. An unknown one is looked up, since it may be new."""
        hashed, now = _hash(presented), self._clock.now()
        if hashed not in self._hashes or now > self._cached_until:
            self._hashes = (self._table.get(self._key, _SORT_KEY) or {}).get("hashes", set())
            self._cached_until = now + _CACHE_LIFETIME
        # The time of this comparison could reveal a hash at most, which is no use to a forger.
        return hashed in self._hashes

    @contextmanager
    def replacing(self) -> Iterator[str]:
        """Give a new secret. Earlier ones stay valid unless the block ends without an error."""
        secret = secrets.token_hex(32)
        values = {"new": {_hash(secret)}}
        self._table.update(self._key, _SORT_KEY, "ADD #hashes :new", values=values)
        yield secret
        self._table.update(self._key, _SORT_KEY, "SET #hashes = :new", values=values)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
