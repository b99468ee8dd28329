"""The memories, tables and buckets that hold users' data, and the statements that apply to each."""

import re
import sys
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from agentcore_review.iam.arns import AGENTCORE, Arn, has_wildcard, matches
from agentcore_review.iam.evaluation import VARIABLE, identity_keys
from agentcore_review.iam.holder import Holder
from agentcore_review.iam.policies import Policies
from agentcore_review.iam.statements import Element, Statement
from agentcore_review.reader.app import BUCKET, HARNESS, MEMORY, TABLES, App, Resource
from agentcore_review.reader.holes import describe, refer_to
from agentcore_review.rules.strategies import namespaces_of
from agentcore_review.values import HOLE

ACTOR = "{actorId}"
PLACEHOLDER = re.compile(r"\{\w+\}")
_AFTER_A_WORD = re.compile(r"(.*?/(?:actor|user)s?/)[^/]+(.*)")
_AT_THE_END = re.compile(r"(/.+/)[^/*?]+(/?\*?)")
_STORE_IN_ARN = re.compile(rf"(?:memory/|table/)?(?:{HOLE.pattern}|[^/])*")
# Resources whose attributes may be the ARN of any store.
_PASS_ON_ARNS = (HARNESS, "AWS::CloudFormation::", "AWS::SSM::", "Custom::")


class Kind(NamedTuple):
    service: str
    types: tuple[str, ...]
    # What its ARN has before the id, the property that names it, and what follows the name.
    prefix: str
    name_property: str
    name_suffix: str
    # The condition keys, in lower case, that hold a place inside the store.
    place_keys: tuple[str, ...]


NAMESPACE_KEYS = tuple(
    f"{AGENTCORE}:{key}" for key in ("namespace", "namespacepath", "sourcenamespace")
)
MEMORIES = Kind(AGENTCORE, (MEMORY,), "memory/", "Name", "-0123456789", NAMESPACE_KEYS)
DYNAMODB = Kind("dynamodb", TABLES, "table/", "TableName", "", ("dynamodb:leadingkeys",))
S3 = Kind("s3", (BUCKET,), "", "BucketName", "", ("s3:prefix",))
_KINDS = (MEMORIES, DYNAMODB, S3)


class Grant(NamedTuple):
    """A statement with its ARNs, and whether it comes from a permissions boundary."""

    statement: Statement
    arns: list[Arn]
    is_boundary: bool = False

    def places(self, kind: Kind) -> Iterator[str]:
        """The namespaces, partition keys or object keys that it names."""
        for key in kind.place_keys:
            yield from (value for test in self.statement.on_key(key) for value in test.values)
        if kind is S3:
            yield from (_split(arn)[1].removeprefix("/") for arn in self.arns)


class Store:
    def __init__(self, kind: Kind, label: str, *, is_external: bool) -> None:
        self.kind = kind
        self.label = label
        self.is_external = is_external
        # Each way in which the last part of an ARN can name it.
        self.names: set[str] = set()
        # Where it keeps data, as templates. `{actorId}` marks the user.
        self.layout: set[str] = set()
        # The part of the layout that strategies fill, by version of the template.
        self.strategies: dict[App, set[str]] = defaultdict(set)
        # By version of the template, and then by principal.
        self.grants: dict[App, dict[str, list[Grant]]] = defaultdict(lambda: defaultdict(list))


def _split(arn: Arn) -> tuple[str, str]:
    """The part that names a store, and the rest."""
    text = arn.resource.text
    end = next(_STORE_IN_ARN.finditer(text)).end()
    return describe(text[:end]), text[end:]


def find_stores(versions: Sequence[Policies], actions: Mapping[Kind, Sequence[str]]) -> list[Store]:
    """Every memory, and each table or bucket that some policy divides by user.

    `actions` has the kinds to look for, and for each the actions whose grants matter.
    """
    index = _Index(actions)
    for policies in versions:
        for kind in actions:
            for resource in policies.app.of_type(*kind.types):
                index.declare(policies.app, kind, resource)
    grants = [(p.app, *pair) for p in versions for pair in _grants(p)]
    # Stores that are defined elsewhere come first, so that wildcards reach them too.
    for app, _, grant in sorted(grants, key=lambda entry: _has_wildcard_store(entry[2])):
        index.add_external(app, grant)
    by_principal: dict[str, list[tuple[App, Grant]]] = defaultdict(list)
    for app, principal, grant in grants:
        by_principal[principal].append((app, grant))
    # The other tables and buckets hold no user's data, however many roles can reach them.
    index.keep_memories_and(
        {
            store
            for held in by_principal.values()
            if any(_names_the_caller(grant) for _, grant in held)
            for _, grant in held
            for store in index.reached_by(grant)
        }
    )
    for principal, held in by_principal.items():
        reached = [index.reached_by(grant) for _, grant in held]
        for (app, grant), stores in zip(held, reached, strict=True):
            # A boundary also applies to the stores that it does not name: it shuts them off.
            for store in set().union(*reached) if grant.is_boundary else stores:
                store.grants[app][principal].append(grant)
    for store in index.stores:
        store.layout |= _layout_from_variables(store)
        if store.kind is MEMORIES and not any(ACTOR in template for template in store.layout):
            store.layout |= _layout_from_names(store, versions[0].app)
    return [store for store in index.stores if store.kind is MEMORIES or store.layout]


def _names_the_caller(grant: Grant) -> bool:
    return any(identity_keys(describe(place)) for kind in _KINDS for place in grant.places(kind))


def _has_wildcard_store(grant: Grant) -> bool:
    return any(has_wildcard(_split(arn)[0]) for arn in grant.arns)


def _undeclared_places(store: Store, *apps: App) -> Iterator[str]:
    """The places that grants name, and that none of the store's own templates accounts for."""
    declared = [PLACEHOLDER.sub("x", template) + "/" for template in store.layout]
    for grant in (g for app in apps for held in store.grants[app].values() for g in held):
        for place in map(describe, grant.places(store.kind)):
            pattern = VARIABLE.sub("*", place).rstrip("*/") + "*"
            if not any(matches(pattern, namespace) for namespace in declared):
                yield place


def _layout_from_variables(store: Store) -> set[str]:
    """Take the last variable that identifies the caller for the user's place in the store."""
    layout = set()
    for place in _undeclared_places(store, *store.grants):
        variables = [match for match in VARIABLE.finditer(place) if identity_keys(match[0])]
        if variables:
            before, after = place[: variables[-1].start()], place[variables[-1].end() :]
            layout.add(re.sub(r"[*?]", "x", VARIABLE.sub("{other}", before) + ACTOR + after))
    return layout


def _layout_from_names(store: Store, app: App) -> set[str]:
    """Guess the user in a path such as /users/alice/*: after such a word, or else at the end."""
    found = (
        _AFTER_A_WORD.fullmatch(place) or _AT_THE_END.fullmatch(place)
        for place in _undeclared_places(store, app)
    )
    return {re.sub(r"[*?]", "x", match[1] + ACTOR + match[2]) for match in found if match}


def _grants(policies: Policies) -> Iterator[tuple[str, Grant]]:
    """Each principal's statements, from its own policies and from those of resources."""
    for holder in policies.principals:
        for statement in holder.all_statements:
            yield holder.label, Grant(statement, holder.arns(statement))
        for label, when in holder.boundary:
            boundary = policies.identities.get(label)
            for statement in boundary.statements if boundary and not when else ():
                yield holder.label, Grant(statement, holder.arns(statement), is_boundary=True)
    for holder in policies.guarded.values():
        for statement in holder.statements:
            arns = _guarded_arns(holder, statement)
            yield from ((name, Grant(statement, arns)) for name in _named(policies.app, statement))


def _guarded_arns(guarded: Holder, statement: Statement) -> list[Arn]:
    """In a resource's policy, `*` means that resource alone."""
    arns = guarded.arns(statement)
    is_wide = any(arn.resource.text == "*" for arn in arns) or not arns
    if not is_wide:
        return arns
    is_memory = statement.source.type.startswith("AWS::BedrockAgentCore::")
    return guarded.arns(statement.on(guarded.label)) if is_memory else []


def _named(app: App, statement: Statement) -> Iterator[str]:
    for principal in ("*",) if statement.principals.negated else statement.principals.values:
        target = app.target(principal)
        # Naming one's own account only hands the decision to its identities' policies.
        if not re.search(r"AWS::AccountId\]\}(:root)?$", principal):
            yield refer_to(target.key) if target else principal


class _Index:
    def __init__(self, actions: Mapping[Kind, Sequence[str]]) -> None:
        self._actions = actions
        self._kinds_by_element: dict[Element, list[Kind]] = {}
        self.stores: list[Store] = []
        self._by_name: dict[Kind, dict[str, Store]] = {kind: {} for kind in _KINDS}
        self._sorted_names: dict[Kind, list[str]] = {kind: [] for kind in _KINDS}

    def _store(self, kind: Kind, name: str, label: str, *, is_external: bool) -> Store:
        if name not in self._by_name[kind]:
            self.stores.append(Store(kind, label, is_external=is_external))
            self._name(self.stores[-1], name)
        return self._by_name[kind][name]

    def _name(self, store: Store, name: str) -> None:
        store.names.add(name)
        if name not in self._by_name[store.kind]:
            self._by_name[store.kind][name] = store
            insort(self._sorted_names[store.kind], name)

    def keep_memories_and(self, others: set[Store]) -> None:
        """Leave the other stores out of later searches."""
        for kind in (DYNAMODB, S3):
            kept = {name: store for name, store in self._by_name[kind].items() if store in others}
            self._by_name[kind], self._sorted_names[kind] = kept, sorted(kept)

    def declare(self, app: App, kind: Kind, resource: Resource) -> None:
        label = refer_to(resource.key)
        store = self._store(kind, kind.prefix + describe(label), label, is_external=False)
        if name := resource.at(kind.name_property):
            self._name(store, kind.prefix + describe(name) + kind.name_suffix)
        if kind is MEMORIES:
            store.strategies[app].update(map(describe, namespaces_of(resource.properties)))
            store.layout.update(store.strategies[app], resource.direct_namespaces)

    def add_external(self, app: App, grant: Grant) -> None:
        actions = [action.lower() for action in grant.statement.actions.values]
        for kind in self._actions:
            if not any(action.startswith(f"{kind.service}:") for action in actions):
                continue
            for arn in grant.arns:
                name, target = _split(arn)[0], app.target(arn.resource.text)
                if arn.service.is_known:
                    any_name = f"{kind.prefix}x"
                    is_store = name.startswith(kind.prefix) or matches(name, any_name)
                else:
                    is_store = target is None or target.type.startswith(_PASS_ON_ARNS)
                is_store = is_store and arn.may_be_in(kind.service)
                if is_store and not any(self._matching(kind, name)):
                    name = name if name.strip("*") else f"{kind.prefix}*"
                    self._store(kind, name, name, is_external=True)

    def _matching(self, kind: Kind, name: str) -> Iterable[Store]:
        by_name = self._by_name[kind]
        if not has_wildcard(name):
            return [by_name[name]] if name in by_name else []
        start, names = re.split(r"[*?]", name)[0], self._sorted_names[kind]
        alike = names[bisect_left(names, start) : bisect_left(names, start + chr(sys.maxunicode))]
        return (by_name[known] for known in alike if matches(name, known))

    def _kinds_named(self, statement: Statement) -> list[Kind]:
        if statement.actions not in self._kinds_by_element:
            self._kinds_by_element[statement.actions] = [
                kind for kind, names in self._actions.items() if any(map(statement.names, names))
            ]
        return self._kinds_by_element[statement.actions]

    def reached_by(self, grant: Grant) -> set[Store]:
        """A boundary grants nothing, so by itself it reaches no store."""
        kinds = [] if grant.is_boundary else self._kinds_named(grant.statement)
        is_everywhere = grant.statement.resources.negated
        return {
            store
            for kind in kinds
            for arn in grant.arns
            if is_everywhere or arn.may_be_in(kind.service)
            for store in self._matching(kind, "*" if is_everywhere else _split(arn)[0])
        }
