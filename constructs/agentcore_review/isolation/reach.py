"""Whose data each principal can reach in each store."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from agentcore_review.iam.arns import matches, parse_arn
from agentcore_review.iam.evaluation import TAG_PREFIX, Context, identity_keys, is_allowed
from agentcore_review.iam.policies import Policies
from agentcore_review.isolation.requests import (
    JUDGED_ACTIONS,
    SLASHED,
    Request,
    Users,
    requests_for,
)
from agentcore_review.isolation.search import find_stores
from agentcore_review.isolation.stores import Grant, Kind, Store
from agentcore_review.isolation.trust import UNTAGGED, WITH_SLASH, Session, is_chosen, sessions


class Reach(NamedTuple):
    """What one principal can reach in one store, in one version of a template."""

    store: Store
    principal: str
    grants: list[Grant]
    # Only the actions that it may call.
    users_by_action: dict[str, set[Users]]
    # The actions and tricks that work for it.
    tricks: set[tuple[str, Users]]
    # The policy variables that tell whose data is the caller's own.
    identity_keys: set[str]
    # Empty where the trust policy is out of view.
    sessions: set[Session]

    @property
    def users(self) -> set[Users]:
        return set().union(*self.users_by_action.values())

    @property
    def chosen_keys(self) -> list[str]:
        return sorted(filter(is_chosen, self.identity_keys))


def reaches(*versions: Policies, kinds: Iterable[Kind] = JUDGED_ACTIONS) -> Iterator[list[Reach]]:
    """For each store and principal, its reach in each version, judged on the same requests."""
    for store in find_stores(versions, {kind: JUDGED_ACTIONS[kind] for kind in kinds}):
        held = [store.grants[policies.app] for policies in versions]
        # A namespace that a strategy is about to fill holds nobody's data yet.
        strategies = [store.strategies[policies.app] for policies in versions]
        empty = [frozenset(strategies[-1] - own) for own in strategies]
        for principal in sorted(set().union(*held)):
            grants = [_grants_of(principal, by_principal) for by_principal in held]
            together = [grant for own in grants for grant in own]
            requests = {unused: requests_for(store, together, unused) for unused in set(empty)}
            yield [
                _reach(policies, store, principal, own, requests[unused])
                for policies, own, unused in zip(versions, grants, empty, strict=True)
            ]


def _grants_of(principal: str, by_principal: dict[str, list[Grant]]) -> list[Grant]:
    """Its own, and what the store's policy denies to everyone."""
    denials = [grant for grant in by_principal.get("*", ()) if grant.statement.effect == "Deny"]
    return by_principal.get(principal, []) + denials


def _reach(
    policies: Policies, store: Store, principal: str, grants: list[Grant], requests: set[Request]
) -> Reach:
    keys = {
        key
        for statement in (grant.statement for grant in grants)
        for values in (statement.resources.values, *(test.values for test in statement.conditions))
        for value in values
        for key in identity_keys(value)
    }
    holder = policies.identities.get(principal)
    admitted = sessions(holder.trust, sorted(filter(is_chosen, keys))) if holder else set()
    has_tags = any(key.lower().startswith(TAG_PREFIX) for key in keys)
    possible = {session.how for session in admitted} or {UNTAGGED, WITH_SLASH}
    taggings = (True, False) if has_tags and UNTAGGED in possible else (True,)
    may_have_slash = has_tags and WITH_SLASH in possible
    own = [grant for grant in grants if not grant.is_boundary]
    boundary = [grant for grant in grants if grant.is_boundary]
    # A request needs the consent of both the policies and the boundary.
    judges = [_Judge(policies, store, part) for part in ([own, boundary] if boundary else [own])]
    reached: set[tuple[str, Users]] = set()
    for request in requests:
        is_named = judges[0].naming(request.action)
        if not is_named or (request.users == SLASHED and not may_have_slash):
            continue
        if (request.action, request.users) not in reached and any(
            all(judge.allows(request, is_tagged) for judge in judges) for is_tagged in taggings
        ):
            reached.add((request.action, request.users))
    tricks = {(action, users) for action, users in reached if users.is_by_trick}
    users_by_action: dict[str, set[Users]] = {}
    for action, users in reached - tricks:
        users_by_action.setdefault(action, set()).add(users)
    return Reach(store, principal, own, users_by_action, tricks, keys, admitted)


class _Judge:
    def __init__(self, policies: Policies, store: Store, grants: Sequence[Grant]) -> None:
        self._app, self._store = policies.app, store
        self.naming = cache(lambda action: [g for g in grants if g.statement.names(action)])

    def allows(self, request: Request, is_tagged: bool) -> bool:
        if not (grants := self.naming(request.action)):
            return False
        context = request.context(self._store, is_tagged=is_tagged)
        covering = (grant for grant in grants if self._covers(grant, request.below, context))
        return is_allowed((grant.statement for grant in covering), context)

    def _covers(self, grant: Grant, below: str, context: Context) -> bool:
        resources, store = grant.statement.resources, self._store
        arns = [parse_arn(self._app, v) for v in resources.values] if resources.negated else None
        patterns = (
            context.fill(arn.resource.text)
            for arn in arns or grant.arns
            if arn.may_be_in(store.kind.service)
        )
        named = any(matches(p, name + below) for p in patterns if p for name in store.names)
        return named != resources.negated
