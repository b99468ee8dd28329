"""Works out from its grants where a store keeps each user's data."""

import re
from collections.abc import Iterator

from agentcore_review.iam.arns import matches
from agentcore_review.iam.evaluation import VARIABLE, identity_keys
from agentcore_review.isolation.stores import ACTOR, MEMORIES, PLACEHOLDER, Store
from agentcore_review.reader.app import App
from agentcore_review.reader.holes import describe

_AFTER_A_WORD = re.compile(r"(.*?/(?:actor|user)s?/)[^/]+(.*)")
_AT_THE_END = re.compile(r"(/.+/)[^/*?]+(/?\*?)")


def complete_layout(store: Store, first: App) -> None:
    """Add the places that only policies show. Named users count only in the `first` version."""
    store.layout |= _layout_from_variables(store)
    if store.kind is MEMORIES and not any(ACTOR in template for template in store.layout):
        store.layout |= _layout_from_names(store, first)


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
