"""One template gives the place a record is written, the read that finds it, and the condition."""

from fnmatch import fnmatchcase

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from agentcore_assistant.settings.memory import MemorySettings, Namespace, NamespaceError, Scope
from agentcore_constructs import Actor, EpisodicStrategy, SemanticStrategy, SummaryStrategy
from agentcore_constructs.memory.definition import MemoryDefinition
from agentcore_constructs.memory.reach import reach_of

DEFINITION = MemoryDefinition.of(
    strategies=[
        SemanticStrategy(namespace="/a/{actorId}/facts/"),
        SummaryStrategy(namespace="/a/{actorId}/{sessionId}/"),
        EpisodicStrategy(namespace="/b/user-{actorId}/episodes/{sessionId}/"),
    ],
    notes_namespace="/a/{actorId}/notes/",
)
SETTINGS = DEFINITION.settings("Memory-0123456789")

# Few letters, so that one id is often a prefix of another, or a fixed segment.
ids = st.from_regex(r"[ab1][ab1_-]{0,2}", fullmatch=True) | st.sampled_from(["facts", "episodes"])


def covers(scope, namespace):
    exact = scope.parameter == "namespace"
    return namespace == scope.value if exact else namespace.startswith(scope.value)


@given(actor=ids, other=ids, session=ids, namespace=st.sampled_from(SETTINGS.namespaces))
def test_what_is_written_is_read_and_allowed_for_its_actor_alone(actor, other, session, namespace):
    assume(actor != other)
    mine, theirs = (namespace.fill(owner, {"sessionId": session}) for owner in (actor, other))
    scope, subtrees = namespace.scope(actor), SETTINGS.actor_scopes(actor)
    patterns = reach_of(DEFINITION, Actor(actor)).own

    def allowed(value):
        return any(fnmatchcase(value, pattern) for pattern in patterns)

    assert covers(scope, mine)
    assert any(covers(subtree, mine) for subtree in subtrees)
    assert all(map(allowed, [mine, scope.value, *(subtree.value for subtree in subtrees)]))
    assert not any(covers(reach, theirs) for reach in [scope, *subtrees])
    assert not allowed(theirs)


@pytest.mark.parametrize(
    ("namespace", "kind"),
    [
        ("/a/u1/facts/", "fact"),
        ("/a/u1/s1/", "summary"),
        ("/b/user-u1/episodes/s1/", "episode"),
        ("/b/user-u1/episodes/", "reflection"),
        ("/a/u1/facts/deeper/", None),
    ],
)
def test_the_most_literal_template_gives_a_record_its_kind(namespace, kind):
    found = SETTINGS.namespace_of(namespace)

    assert (found and found.kind) == kind


@pytest.mark.parametrize("actor", ["", "u1/facts", "*", "u1\n", "{sessionId}"])
def test_an_actor_that_is_not_one_segment_is_refused(actor):
    with pytest.raises(NamespaceError, match="one segment"):
        SETTINGS.actor_scopes(actor)


def test_a_read_never_stops_short_of_the_actor():
    namespace = Namespace(kind="fact", template="/{tenant}/{actorId}/")
    with pytest.raises(NamespaceError, match="tenant"):
        namespace.scope("u1")
    assert namespace.scope("u1", {"tenant": "t"}) == Scope(parameter="namespace", value="/t/u1/")


def test_a_shared_namespace_above_the_actors_is_read_exactly_and_is_nobodys_own():
    shared = Namespace(kind="reflection", template="/a/")
    settings = MemorySettings(id="m", namespaces=(shared, SETTINGS.namespaces[0]))
    assert settings.shared_scopes("u1") == [Scope(parameter="namespace", value="/a/")]
    assert settings.actor_scopes("u1") == [Scope(parameter="namespacePath", value="/a/u1/")]


def test_a_record_is_anothers_only_if_its_namespace_names_another_actor():
    assert SETTINGS.is_anothers("/a/u12/facts/", "u1")
    assert not SETTINGS.is_anothers("/a/u1/facts/", "u1")
    assert not SETTINGS.is_anothers("/a/u1/of/a/removed/strategy/", "u1")
