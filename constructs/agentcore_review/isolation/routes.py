"""Who can get at every user's data by assuming a role, or a chain of roles."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

from agentcore_review.iam.arns import has_wildcard, is_account, matches
from agentcore_review.iam.evaluation import Context, is_allowed
from agentcore_review.iam.holder import Holder
from agentcore_review.iam.policies import Policies
from agentcore_review.isolation.reach import Reach
from agentcore_review.isolation.requests import CALLER, EVERYONE, STRANGER
from agentcore_review.isolation.trust import AS_ANYONE, Callers, callers_of, request_key

_ASSUME = "sts:AssumeRole"


class Routes:
    def __init__(self, policies: Policies) -> None:
        self._policies = policies
        # By the end of a role's ARN. Those who name roles by a pattern are all under "*".
        self._assuming: dict[str, list[Holder]] = defaultdict(list)
        for holder in policies.principals:
            names = (arn.resource.text for _, arn in holder.grants(_ASSUME))
            for name in {"*" if has_wildcard(name) else name for name in names}:
                self._assuming[name].append(holder)
        self._assumers = cache(self._find_assumers)

    def to_everyone(self, reach: Reach) -> dict[Holder, bool]:
        """Each such principal, and whether the role's own trust policy names it."""
        is_wide = EVERYONE in reach.users
        callers = frozenset(s.callers for s in reach.sessions if is_wide or s.how == AS_ANYONE)
        keys = () if is_wide else tuple(reach.chosen_keys)
        found = dict(self._assumers(reach.principal, callers, keys))
        pending = list(found)
        while pending:
            role = pending.pop()
            callers = frozenset(c for statement in role.trust for c in callers_of(statement))
            further = [who for who in self._assumers(role.label, callers, ()) if who not in found]
            found |= dict.fromkeys(further, False)
            pending += further
        return found

    def _find_assumers(
        self, role: str, trusted: Collection[Callers], keys: Collection[str]
    ) -> dict[Holder, bool]:
        app, found = self._policies.app, {}
        context = Context(CALLER, {request_key(key): (STRANGER,) for key in keys})
        # An account that is given by its number may be the template's own.
        for callers in (c for c in trusted if c.principal == "*" or is_account(c.principal)):
            endings = list(_arn_endings(self._policies.identities[role]))
            for holder in (h for name in ("*", *endings) for h in self._assuming[name]):
                if self._may_be_among(holder, callers) and _may_assume(holder, endings, context):
                    found[holder] = False
        for named in filter(None, (app.target(callers.principal) for callers in trusted)):
            if identity := self._policies.identity(named):
                found[identity] = True
        return found

    def _may_be_among(self, holder: Holder, callers: Callers) -> bool:
        limits = (test.values for test in callers.limits if test.key.lower() == "aws:principalarn")
        return all(any(self._may_name(arn, holder) for arn in arns) for arns in limits)

    def _may_name(self, arn: str, holder: Holder) -> bool:
        if target := self._policies.app.target(arn):
            return target is holder.resource
        return has_wildcard(arn) or arn.endswith(tuple(_arn_endings(holder)))


def _may_assume(holder: Holder, endings: Collection[str], context: Context) -> bool:
    statements = (
        statement
        for statement in holder.all_statements
        if statement.names(_ASSUME) and (statement.is_allow or not statement.resources.negated)
        for arn in holder.arns(statement)
        if arn.is_in("iam") and any(matches(arn.resource.text, end) for end in endings)
    )
    return is_allowed(statements, context)


def _arn_endings(role: Holder) -> Iterator[str]:
    yield f"role/{role.label}"
    if role.resource and (name := role.resource.at("RoleName")):
        yield f"role{role.resource.at('Path') or '/'}{name}"
