"""Requests that together show whose data some grants reach in a store."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from agentcore_review.iam.actions import MEMORY_DATA
from agentcore_review.iam.arns import AGENTCORE, has_wildcard
from agentcore_review.iam.evaluation import Context, identity_keys
from agentcore_review.isolation.stores import (
    ACTOR,
    DYNAMODB,
    MEMORIES,
    NAMESPACE_KEYS,
    PLACEHOLDER,
    S3,
    Grant,
    Store,
)
from agentcore_review.reader.holes import describe

# Ids that no template is likely to name.
CALLER, STRANGER = "7caller", "5stranger"

_ACTOR_KEY, _SESSION_KEY = f"{AGENTCORE}:actorid", f"{AGENTCORE}:sessionid"
_NAMESPACE, _PATH, _SOURCE = NAMESPACE_KEYS
_ID_PATTERN = re.compile(r"[\w*?.@<> -]+")
_ITEM_ACTIONS = (
    *("GetItem", "Query", "PutItem", "UpdateItem", "DeleteItem"),
    *("PartiQLSelect", "PartiQLInsert", "PartiQLUpdate", "PartiQLDelete"),
)
_BATCH_ACTIONS = ("BatchGetItem", "BatchWriteItem")
_LISTINGS = ("ListBucket", "ListBucketVersions")
_ID_LISTINGS = ("ListActors", "ListMemoryExtractionJobs")
_OBJECT_ACTIONS = (
    *("GetObject", "PutObject", "DeleteObject"),
    *("GetObjectVersion", "DeleteObjectVersion"),
)
# Each of these erases or copies a whole store, or lets its caller open the store to itself.
_ON_WHOLE_STORE = {
    MEMORIES: ("UpdateMemory", "DeleteMemory", "PutResourcePolicy"),
    DYNAMODB: ("Scan", "DeleteTable", "ExportTableToPointInTime", "PutResourcePolicy"),
    S3: (*_LISTINGS, "PutBucketPolicy"),
}
# Every action that a request can have.
JUDGED_ACTIONS = {
    kind: [f"{kind.service}:{name}" for name in (*names, *_ON_WHOLE_STORE[kind])]
    for kind, names in (
        (MEMORIES, (*MEMORY_DATA, *_ID_LISTINGS)),
        (DYNAMODB, (*_ITEM_ACTIONS, *_BATCH_ACTIONS, "GetRecords")),
        (S3, _OBJECT_ACTIONS),
    )
}

Keys = tuple[tuple[str, tuple[str, ...]], ...]


class Users(NamedTuple):
    """One user, or an open-ended group of them.

    `is_by_trick` marks a way in that most policies leave open, and that may not work. It counts
    only when a policy that guarded against it stops doing so.
    """

    description: str
    is_many: bool = True
    is_by_trick: bool = False


OWN = Users("the caller's own user", is_many=False)
EVERYONE = Users("every user")
IDS_ONLY = Users("every user, as a list of ids", is_many=False)
KEYLESS = Users("any user, in a request that leaves out the condition's key")
BOTH_KEYS = Users("any user, in a request with both a namespace and a path", is_by_trick=True)
SLASHED = Users("any user, with a tag that holds a slash", is_by_trick=True)


class Request(NamedTuple):
    users: Users
    action: str
    # Only the condition keys that it carries.
    keys: Keys = ()
    # What follows the store's name in the ARN.
    below: str = ""

    def context(self, store: Store, *, is_tagged: bool) -> Context:
        absent = dict.fromkeys((_ACTOR_KEY, *store.kind.place_keys), ())
        caller = f"{STRANGER}/x" if self.users == SLASHED else CALLER
        return Context(caller, absent | dict(self.keys), is_tagged)


class _Target(NamedTuple):
    """A user whose data is asked for. A path may stop after `stem`, the start of the id."""

    users: Users
    id: str
    stem: str = ""


_USUAL_TARGETS = (
    _Target(OWN, CALLER),
    _Target(EVERYONE, STRANGER),
    _Target(Users("users whose id starts with the caller's"), f"{CALLER}2", CALLER),
    _Target(Users("users whose id ends with the caller's"), f"2{CALLER}"),
    _Target(Users("users whose id is the caller's in another case"), CALLER.upper()),
)


def requests_for(store: Store, grants: Sequence[Grant], empty: Collection[str]) -> set[Request]:
    """`empty` are the namespaces of the store's layout that hold no data."""
    actions = (f"{store.kind.service}:{name}" for name in _ON_WHOLE_STORE[store.kind])
    whole = {Request(EVERYONE, action, ((_SESSION_KEY, ()),)) for action in actions}
    if store.kind is MEMORIES:
        return {*whole, *_event_requests(grants), *_record_requests(store, grants, empty)}
    patterns = _filled(place for grant in grants for place in grant.places(store.kind))
    fitted = {_fit(template, pattern) for template in store.layout for pattern in ("", *patterns)}
    build = _item_requests if store.kind is DYNAMODB else _object_requests
    return {
        *whole,
        *(_index_and_stream_requests(grants) if store.kind is DYNAMODB else ()),
        *(
            request
            for template, named in fitted
            for target in (*_USUAL_TARGETS, *_targets_among_other_data(store, template, named))
            for request in build(template, target)
        ),
    }


def _targets_among_other_data(store: Store, template: str, named: str) -> list[_Target]:
    """A table or bucket also holds what is no user's, under keys such as chat#1 or skills/a."""
    is_shared = not has_wildcard(named) and template.startswith(ACTOR)
    is_fixed = any(named in other.split("/") for other in store.layout)
    is_id = _ID_PATTERN.fullmatch(named) and not (is_shared or is_fixed)
    return _targets_named_by(named) if is_id else []


def _filled(patterns: Iterable[str]) -> set[str]:
    """Each pattern as a caller with session tags sees it, and as one without them does."""
    contexts = Context(CALLER), Context(CALLER, is_tagged=False)
    return {filled for p in patterns for context in contexts if (filled := context.fill(p))}


def _targets_named_by(pattern: str) -> list[_Target]:
    """The users that a pattern for an actor id singles out."""
    pattern = pattern.removesuffix("/*")
    if not pattern.replace(CALLER, "").strip("*?"):
        return []
    shown = pattern.replace(CALLER, "<the caller>")
    if has_wildcard(pattern):
        return [_Target(Users(f"users whose id matches {shown}"), re.sub(r"[*?]", "x", pattern))]
    users = OWN if CALLER in pattern else Users(f"the user {pattern}", is_many=False)
    longer = _Target(Users(f"users whose id starts with {shown}"), f"{pattern}2", pattern)
    return [_Target(users, pattern), longer]


@cache
def _actions_with(key: str) -> list[str]:
    return [f"{AGENTCORE}:{name}" for name, keys in MEMORY_DATA.items() if key in keys]


def _values_of(key: str, grants: Sequence[Grant]) -> list[str]:
    return [v for grant in grants for test in grant.statement.on_key(key) for v in test.values]


def _event_requests(grants: Sequence[Grant]) -> Iterator[Request]:
    patterns = _filled(_values_of(_ACTOR_KEY, grants))
    targets = [*_USUAL_TARGETS, *(t for pattern in patterns for t in _targets_named_by(pattern))]
    # Some policies tell users apart by the session's id alone.
    sessions = () if patterns else _filled(filter(identity_keys, _values_of(_SESSION_KEY, grants)))
    for action in _actions_with("actorId"):
        yield Request(KEYLESS, action, ((_SESSION_KEY, ()),) if sessions else ())
        for target in targets:
            ids = [re.sub(r"[*?]", "x", s.replace(CALLER, target.id)) for s in sessions]
            in_sessions: list[Keys] = [((_SESSION_KEY, (id,)),) for id in ids]
            for session in in_sessions or [()]:
                yield Request(target.users, action, ((_ACTOR_KEY, (target.id,)), *session))
    for name in _ID_LISTINGS:
        yield Request(IDS_ONLY, f"{AGENTCORE}:{name}", ((_SESSION_KEY, ()),))


def _record_requests(
    store: Store, grants: Sequence[Grant], empty: Collection[str]
) -> Iterator[Request]:
    patterns = _filled(place for grant in grants for place in grant.places(MEMORIES))
    # In /app/team/ beside /app/{actorId}/, "team" is not a user.
    fixed = {segment for template in store.layout for segment in template.split("/")}
    layout = [t for t in store.layout if ACTOR in t and t not in empty] or [f"/{ACTOR}/"]
    yield from (Request(KEYLESS, action) for action in _actions_with("namespace"))
    for template, named in {_fit(t, pattern) for t in layout for pattern in ("", *patterns)}:
        own = template.replace(ACTOR, named or CALLER)
        yield from _tricks(template, named or CALLER)
        for target in (*_USUAL_TARGETS, *([] if named in fixed else _targets_named_by(named))):
            yield from _namespace_requests(template, target, own)
    # A strategy whose namespace names no actor puts what it learns from everyone in one place.
    for template in set().union(*store.strategies.values()).difference(empty):
        if ACTOR not in template and "<" not in template:
            shared, _ = _fit(template, "")
            target = _Target(Users(f"every user, in the shared namespace {template}"), "")
            yield from _namespace_requests(shared, target, shared)


def _namespace_requests(template: str, target: _Target, own: str) -> Iterator[Request]:
    for action in _actions_with("namespace"):
        for keys in _namespace_keys(action, template.replace(ACTOR, target.id), own):
            yield Request(target.users, action, keys)
    for action in _actions_with("namespacePath"):
        for path in _prefixes(template, target):
            yield Request(target.users, action, ((_PATH, (path,)),))


def _namespace_keys(action: str, namespace: str, own: str) -> list[Keys]:
    """An update can also move a record from the caller's namespace, or into it."""
    if action not in _actions_with("sourceNamespace"):
        return [((_NAMESPACE, (namespace,)),)]
    moves = ((namespace, namespace), (namespace, own), (own, namespace))
    return [((_NAMESPACE, (to,)), (_SOURCE, (source,))) for to, source in moves]


def _tricks(template: str, own_id: str) -> Iterator[Request]:
    own, other, inside = (template.replace(ACTOR, id) for id in (own_id, STRANGER, f"{STRANGER}/x"))
    for action in _actions_with("namespace"):
        yield Request(SLASHED, action, ((_NAMESPACE, (inside,)), (_SOURCE, (inside,))))
    for action in _actions_with("namespacePath"):
        yield Request(SLASHED, action, ((_PATH, (inside,)),))
        for namespace, path in ((own, other), (other, own)):
            yield Request(BOTH_KEYS, action, ((_NAMESPACE, (namespace,)), (_PATH, (path,))))


def _fit(template: str, pattern: str) -> tuple[str, str]:
    """Fill a template's other variables to suit a pattern, and give what it has for the actor."""
    segments, named = [], ""
    wanted_segments = iter(pattern.split("/"))
    for segment in template.split("/"):
        wanted = next(wanted_segments, "")
        if ACTOR in segment:
            before, _, after = segment.partition(ACTOR)
            named = wanted.removeprefix(before).removesuffix(after)
        elif wanted and PLACEHOLDER.fullmatch(segment):
            segment = re.sub(r"[*?]", "x", wanted)
        segments.append(segment)
    filled = PLACEHOLDER.sub(lambda m: ACTOR if m[0] == ACTOR else "x", "/".join(segments))
    return filled, named


def _prefixes(template: str, target: _Target) -> set[str]:
    """The paths under which a listing shows the target's data. A path matches by prefix."""
    place = template.replace(ACTOR, target.id)
    cuts = {end for slash in re.finditer("/", place) for end in slash.span()}
    stem = template.partition(ACTOR)[0] + (target.stem or target.id)
    return {place, stem, *(place[:cut] for cut in cuts if cut)}


def _item_requests(template: str, target: _Target) -> Iterator[Request]:
    (key,) = DYNAMODB.place_keys
    asked, own = (template.replace(ACTOR, id) for id in (target.id, CALLER))
    for name in _ITEM_ACTIONS:
        yield Request(target.users, f"dynamodb:{name}", ((key, (asked,)),))
    for name in _BATCH_ACTIONS:
        for values in ((asked,), (own, asked)):
            yield Request(target.users, f"dynamodb:{name}", ((key, values),))


def _index_and_stream_requests(grants: Sequence[Grant]) -> Iterator[Request]:
    """A stream has every user's items. So has an index, under keys of its own."""
    other_key = ((DYNAMODB.place_keys[0], (STRANGER,)),)
    ways = ("index", "Query", other_key), ("index", "Scan", ()), ("stream", "GetRecords", ())
    for arn in (arn for grant in grants for arn in grant.arns):
        for part, action, keys in ways:
            name = re.sub(r"[*?]", "x", arn.resource.text.partition(f"/{part}/")[2] or "x")
            yield Request(EVERYONE, f"dynamodb:{action}", keys, f"/{part}/{describe(name)}")


def _object_requests(template: str, target: _Target) -> Iterator[Request]:
    for name in _LISTINGS:
        for prefix in _prefixes(template, target):
            yield Request(target.users, f"s3:{name}", (("s3:prefix", (prefix,)),))
    for name in _OBJECT_ACTIONS:
        yield Request(target.users, f"s3:{name}", (), f"/{template.replace(ACTOR, target.id)}")
