"""Changes that let a principal reach the data of more users than before."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from agentcore_review.checks.agent_roles import administers_iam
from agentcore_review.findings import Located
from agentcore_review.iam.policies import Policies
from agentcore_review.isolation.reach import Reach, reaches
from agentcore_review.isolation.requests import EVERYONE, IDS_ONLY, OWN, Users
from agentcore_review.isolation.routes import Routes
from agentcore_review.isolation.stores import Store
from agentcore_review.isolation.trust import (
    AS_ANYONE,
    AS_ITSELF,
    UNTAGGED,
    WITH_SLASH,
    Callers,
    Session,
    callers_of,
)
from agentcore_review.problems import Problem, Problems
from agentcore_review.reader.holes import refer_to
from agentcore_review.rule_names import ISOLATION_LOST


def lost_isolation(before: Policies, after: Policies) -> Located:
    existing = {refer_to(key) for key in before.app.resources}
    pairs = list(reaches(before, after))
    yield from _switched_roles(before, after, pairs)
    yield from _new_routes(before, after, pairs)
    for old, new in _with_renamed_roles(before, after, pairs):
        if not new.users or not (new.store.is_external or new.store.label in existing):
            continue
        # Blame a statement that changed, if one did.
        sources = [grant.statement.source for grant in new.grants]
        unchanged = [grant.statement[1:] for grant in old.grants]
        changed = (g.statement.source for g in new.grants if g.statement[1:] not in unchanged)
        source = next(changed, sources[0])
        yield from ((source, problem) for problem in _wider_reach(old, new))
        yield from ((source, problem) for problem in _wider_policy(old, new))
        role = after.app.target(new.principal) or source
        yield from ((role, problem) for problem in _wider_trust(old, new))


def _with_renamed_roles(
    before: Policies, after: Policies, pairs: list[list[Reach]]
) -> Iterable[list[Reach]]:
    """Compare a new role with a removed one that served the same resources, if there is one."""
    staying = {refer_to(key) for key in before.app.resources.keys() & after.app.resources.keys()}
    removed: dict[tuple[Store, frozenset[str]], list[Reach]] = defaultdict(list)
    for old, _ in pairs:
        if old.users and old.sessions and old.principal not in after.identities:
            removed[old.store, frozenset(_used_by(before, old.principal) & staying)].append(old)
    for old, new in pairs:
        is_new = new.users and new.sessions and new.principal not in before.identities
        served = frozenset(_used_by(after, new.principal) & staying if is_new else ())
        if not (is_new and (earlier := removed[new.store, served])):
            yield [old, new]
            continue
        alike = next((role for role in earlier if role.users == new.users), earlier[0])
        earlier.remove(alike)
        yield [alike, new]


def _switched_roles(before: Policies, after: Policies, pairs: list[list[Reach]]) -> Located:
    """Resources that move to a wider role, where neither role has to change."""
    joined = {
        label: role.used_by - _used_by(before, label) for label, role in after.identities.items()
    }
    moved = set().union(*joined.values())
    pairs = [pair for pair in pairs if pair[0].users]
    left = {
        (old.store, user): old
        for old, _ in pairs
        for user in _used_by(before, old.principal) & moved
    }
    for old, new in pairs:
        for user in joined.get(new.principal, ()):
            if before.app.target(user) and (resource := after.app.target(user)):
                earlier = left.get((new.store, user), old._replace(users_by_action={}))
                found = _wider_reach(earlier, new._replace(principal=user))
                yield from ((resource, problem) for problem in found)


def _new_routes(before: Policies, after: Policies, pairs: list[list[Reach]]) -> Located:
    """Principals that can now get at everyone in two steps, and could not in any way before."""
    old_routes, new_routes = Routes(before), Routes(after)
    # One role can reach many stores, and its statements need to be read only once.
    is_administrator = cache(administers_iam)
    known = {
        (old.store, old.principal)
        for old, _ in pairs
        if EVERYONE in old.users or is_administrator(before, old.principal)
    }
    known |= {(old.store, who.label) for old, _ in pairs for who in old_routes.to_everyone(old)}
    for new in (new for old, new in pairs if old.users):
        # A trust policy that names one more principal is a finding of its own.
        routes = new_routes.to_everyone(new).items()
        ways = {who: f"assume {new.principal}" for who, is_named in routes if not is_named}
        if is_administrator(after, new.principal):
            ways[after.identities[new.principal]] = "change IAM policies"
        for who, way in ways.items():
            if (new.store, who.label) not in known:
                known.add((new.store, who.label))
                subject, store = f"{who.label} in {new.store.label}", new.store.label
                reason = f"{who.label} can now {way}, and so reach every user's data in {store}."
                problem = Problem(ISOLATION_LOST, subject, reason, "Remove that permission.")
                yield who.resource or who.statements[0].source, problem


def _used_by(policies: Policies, principal: str) -> set[str]:
    role = policies.identities.get(principal)
    return role.used_by if role else set()


def _gained(old: Reach, new: Reach) -> dict[Users, list[str]]:
    """The users that are newly in reach, with the actions that reach them."""
    confined = [users for users in old.users_by_action.values() if not {EVERYONE, IDS_ONLY} & users]
    # A new action may go as far as the principal's confined ones did.
    usual = {OWN} | set().union(*(confined or [old.users]))
    gained: dict[Users, list[str]] = {}
    for action, users in sorted(new.users_by_action.items()):
        earlier = old.users_by_action.get(action, usual)
        for user in set() if EVERYONE in earlier else users - earlier:
            # A new principal may be given a named user.
            if old.users or user.is_many:
                gained.setdefault(user, []).append(action.partition(":")[2])
    for action, trick in () if gained else sorted(new.tricks - old.tricks):
        earlier = old.users_by_action.get(action, {EVERYONE})
        if not any(user.is_many for user in earlier):
            gained.setdefault(trick, []).append(action.partition(":")[2])
    return gained


def _wider_reach(old: Reach, new: Reach) -> Problems:
    if not (gained := _gained(old, new)):
        return
    users = min(gained, key=lambda users: (users != EVERYONE, users == IDS_ONLY, users))
    first, *others = gained[users]
    actions = f"{first} and {len(others)} more" if others else first
    who, store = "Anyone" if new.principal == "*" else new.principal, new.store.label
    whose = "whichever user the caller names" if users == OWN else users.description
    if old.users:
        was = (
            "was limited to some users'"
            if any(u.is_many for u in old.users)
            else "reached one user's"
        )
        reason = f"{who} {was} data in {store}, and can now reach that of {whose} ({actions})."
        fix = "Restore the condition or the path that confined it."
    else:
        reason = (
            f"{who} had no access to {store}, and can now reach the data of {whose} ({actions})."
        )
        fix = "Confine it to one user, with a condition on the caller's tag or identity."
    yield Problem(ISOLATION_LOST, f"{who} in {store}", reason, fix)


def _wider_policy(old: Reach, new: Reach) -> Problems:
    """A store's own policy names the same principal, with fewer limits on who that is."""
    was, now = ([c for g in r.grants for c in callers_of(g.statement)] for r in (old, new))
    is_wider = was and not all(any(earlier.include(c) for earlier in was) for c in now)
    if is_wider and EVERYONE in new.users:
        reason = f"The policy of {new.store.label} now opens every user's data to more callers."
        yield Problem(ISOLATION_LOST, f"policy of {new.store.label}", reason, "Restore it.")


def _wider_trust(old: Reach, new: Reach) -> Problems:
    if old.users and old.sessions and bool(old.chosen_keys) == bool(new.chosen_keys):
        judged = {session.callers for session in new.sessions}
    else:
        # Someone has to choose the user of a new role, but it cannot be just anyone.
        judged = {Callers("*")} if Session(Callers("*"), AS_ANYONE) in new.sessions else set()
    for callers in sorted(judged):
        was = {s.how for s in old.sessions if s.callers.include(callers)}
        gained = {s.how for s in new.sessions if s.callers == callers} - was - {AS_ITSELF}
        if AS_ANYONE in was:
            gained &= {UNTAGGED, WITH_SLASH}
        if not was:
            gained -= {WITH_SLASH} | {UNTAGGED} & {session.how for session in old.sessions}
        who = "Anyone" if callers.principal == "*" else callers.principal
        if not was and any(s.callers.principal == callers.principal for s in old.sessions):
            who = f"More callers from {callers.principal}"
        if gained:
            how = next((h for h in (AS_ANYONE, UNTAGGED) if h in gained), min(gained))
            reason = f"{who} can now assume {new.principal} {how}."
        elif not was and EVERYONE in new.users:
            reason = f"{who} can now assume {new.principal}, which reaches every user's data."
        else:
            continue
        subject = f"trust of {callers.principal}"
        yield Problem(ISOLATION_LOST, subject, reason, "Restore the trust policy.")
