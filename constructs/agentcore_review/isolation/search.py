"""Finds the stores that hold users' data, and gives each the grants that apply to it."""

import re
import sys
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from agentcore_review.iam.arns import Arn, has_wildcard, matches
from agentcore_review.iam.evaluation import identity_keys
from agentcore_review.iam.holder import Holder
from agentcore_review.iam.policies import Policies
from agentcore_review.iam.statements import Element, Statement
from agentcore_review.isolation.layout import complete_layout
from agentcore_review.isolation.stores import (
    DYNAMODB,
    KINDS,
    MEMORIES,
    S3,
    Grant,
    Kind,
    Store,
    split_arn,
)
from agentcore_review.reader.app import HARNESS, App, Resource
from agentcore_review.reader.holes import describe, refer_to
from agentcore_review.rules.strategies import namespaces_of

# Resources whose attributes may be the ARN of any store.
_PASS_ON_ARNS = (HARNESS, "AWS::CloudFormation::", "AWS::SSM::", "Custom::")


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
        complete_layout(store, versions[0].app)
    return [store for store in index.stores if store.kind is MEMORIES or store.layout]


def _names_the_caller(grant: Grant) -> bool:
    return any(identity_keys(describe(place)) for kind in KINDS for place in grant.places(kind))


def _has_wildcard_store(grant: Grant) -> bool:
    return any(has_wildcard(split_arn(arn)[0]) for arn in grant.arns)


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
        self._by_name: dict[Kind, dict[str, Store]] = {kind: {} for kind in KINDS}
        self._sorted_names: dict[Kind, list[str]] = {kind: [] for kind in KINDS}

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
                name, target = split_arn(arn)[0], app.target(arn.resource.text)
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
            for store in self._matching(kind, "*" if is_everywhere else split_arn(arn)[0])
        }
