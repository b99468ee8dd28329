"""What goes wrong, and at which outside call."""

import random
from dataclasses import dataclass
from typing import NamedTuple

THROTTLE, ERROR, TIME_OUT, KILL, KILL_BOTH = "throttle", "5xx", "time-out", "kill", "kill both"
TELEGRAM, MEMORY, TABLE = "telegram", "memory", "dynamodb"


class Step(NamedTuple):
    """An outside call. `nth` counts those of its name within one invocation, retries included."""

    process: str
    service: str
    name: str
    nth: int

    @property
    def is_preview(self):
        return self.name in ("sendChatAction", "sendMessageDraft")

    @property
    def store(self):
        """The service, with Memory told apart from the runtime that shares its name."""
        is_memory = self.service == "bedrock-agentcore" and "Runtime" not in self.name
        return MEMORY if is_memory else self.service

    @property
    def writes_ledger(self):
        return self.name.startswith("UpdateItem turn")


@dataclass(frozen=True)
class Fault:
    """With `after`, the call takes effect first. A `lasting` fault also meets every retry."""

    kind: str
    after: bool = False
    lasting: bool = False
    retry_after: int = 1
    outage: "Outage | None" = None


class Outage(NamedTuple):
    """A store refuses every call that is made for one chat, between two times."""

    store: str
    chat: int
    start: float
    end: float


def with_outages(plan, outages):
    def during(invocation, step):
        for outage in outages:
            is_hit = step.store == outage.store and invocation.label.startswith(f"{outage.chat}/")
            if is_hit and outage.start <= invocation.started < outage.end:
                kind = (ERROR, THROTTLE, TIME_OUT)[invocation.attempt % 3]
                return Fault(kind, retry_after=30, outage=outage)
        return plan(invocation, step)

    return during


def calm(invocation, step):
    return None


def at(faults, attempt=1):
    """The given fault at each given step, on one attempt of every queue message."""
    return lambda invocation, step: (
        faults.get(step) if invocation.receive and invocation.attempt == attempt else None
    )


# Rare calls fail more often, so that the long run meets each fault on each.
_RATES = {
    "dynamodb": 0.012,
    "bedrock-agentcore": 0.025,
    "bedrock-runtime": 0.06,
    "s3": 0.08,
    "scheduler": 0.35,
    "secretsmanager": 0.12,
    "sts": 0.06,
    # Every turn reads and writes the message index.
    **dict.fromkeys(("GetObject", "PutObject"), 0.04),
    **dict.fromkeys(("GetItem usage", "GetItem total"), 0.003),
    **dict.fromkeys(("UpdateItem usage", "UpdateItem total", "CreateEvent"), 0.04),
    **{f"UpdateItem turn {state}": 0.02 for state in ("answered", "delivered", "done")},
    **dict.fromkeys(("download", "ListEvents", "UpdateItem turn chunks_sent"), 0.08),
    **dict.fromkeys(("getFile", "PutItem note", "PutItem reminder"), 0.15),
    "BatchCreateMemoryRecords": 0.25,
}
_USUAL_RATE = 0.04


def at_random(seed, *, severity=1):
    """A draw depends on the seed, the message, its attempt and the step, and on no other draw."""

    def plan(invocation, step):
        draw = random.Random(f"{seed} {invocation.label} {invocation.attempt} {step}")
        rate = _RATES.get(step.name) or _RATES.get(step.service, _USUAL_RATE)
        if draw.random() >= min(severity * rate, 0.5):
            return None
        kills = () if step.is_preview else (KILL, KILL, KILL_BOTH)
        kind = draw.choice((THROTTLE, ERROR, TIME_OUT, *kills))
        # Telegram refuses a message before it sends it, unless its answer is lost on the way.
        may_follow = kind != THROTTLE and (kind, step.service) != (ERROR, "telegram")
        after, lasting = may_follow and draw.random() < 0.5, draw.random() < 0.5
        return Fault(kind, after, lasting, retry_after=draw.choice((1, 3, 30)))

    return plan
