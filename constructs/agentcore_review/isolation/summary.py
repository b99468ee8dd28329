"""Who can reach whose memory, in words."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agentcore_review.iam.policies import Policies
from agentcore_review.isolation.reach import Reach, reaches
from agentcore_review.isolation.requests import EVERYONE, OWN, Users
from agentcore_review.isolation.stores import MEMORIES
from agentcore_review.isolation.trust import AS_ANYONE

_VERBS = {
    "read": ("Get", "List", "Retrieve"),
    "write": ("Create", "Ingest", "Put", "Start", "Update"),
    "delete": ("Delete",),
}


class MemoryAccess(NamedTuple):
    memory: str
    principal: str
    may: tuple[str, ...]
    whose: tuple[str, ...]
    # The principals that may assume the role as any user.
    user_chosen_by: tuple[str, ...]


def memory_access(policies: Policies) -> list[MemoryAccess]:
    found = reaches(policies, kinds=[MEMORIES])
    return sorted(row for (reach,) in found for row in _rows(policies, reach))


def _rows(policies: Policies, reach: Reach) -> Iterator[MemoryAccess]:
    show = policies.app.show_without_hashes
    actions: dict[frozenset[Users], list[str]] = defaultdict(list)
    for action, users in reach.users_by_action.items():
        actions[frozenset({EVERYONE} & users or users)].append(action)
    choosers = sorted({show(s.callers.principal) for s in reach.sessions if s.how == AS_ANYONE})
    own = f"the user in {', '.join(sorted(reach.identity_keys))}"
    for group, names in actions.items():
        yield MemoryAccess(
            show(reach.store.label),
            "anyone" if reach.principal == "*" else show(reach.principal),
            tuple(v for v, words in _VERBS.items() if any(w in str(names) for w in words)),
            tuple(sorted(show(own if users == OWN else users.description) for users in group)),
            tuple(choosers) if OWN in group else (),
        )
