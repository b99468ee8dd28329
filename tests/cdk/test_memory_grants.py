import aws_cdk as cdk
import pytest
from aws_cdk import aws_kms as kms

from agentcore_constructs import (
    Actor,
    AgentMemory,
    EpisodicStrategy,
    NamespaceVariable,
    SemanticStrategy,
    SummaryStrategy,
)
from agentcore_review.problems import ConfigurationError
from tests.support.synth import (
    actions_of,
    new_app,
    new_role,
    new_stack,
    statements_allowing,
    statements_of,
    template_of,
)

TAGGED = Actor.from_tag("actor")
TAG = "${aws:PrincipalTag/actor}"
FACTS = SemanticStrategy(namespace="/app/{actorId}/facts/")
SUMMARIES = SummaryStrategy(namespace="/app/{actorId}/summaries/{sessionId}/")
ARN = "arn:aws-cn:bedrock-agentcore:cn-north-1:111122223333:memory/Kept-0123456789"


class Granted:
    """A role after all three grants on a memory."""

    def __init__(self, actor, *strategies, **props):
        stack = new_stack()
        memory = AgentMemory(stack, "Memory", strategies=strategies, **props)
        self.role = new_role(stack)
        for grant in (memory.grant_recall, memory.grant_record, memory.grant_forget):
            assert grant(self.role, actor=actor).success
        self.template = template_of(stack)

    def conditions(self, operation):
        found = statements_allowing(self.template, self.role, f"bedrock-agentcore:{operation}")
        return [statement.get("Condition", {}) for statement in found]

    def patterns(self, operation, key):
        likes = (condition["StringLike"] for condition in self.conditions(operation))
        return {pattern for like in likes for pattern in like.get(f"bedrock-agentcore:{key}", [])}


@pytest.fixture(scope="module")
def tagged():
    return Granted(TAGGED, FACTS, SUMMARIES)


@pytest.mark.parametrize(
    ("grant", "operations"),
    [
        ("grant_recall", "ListEvents ListSessions ListMemoryRecords RetrieveMemoryRecords"),
        ("grant_record", "CreateEvent BatchCreateMemoryRecords BatchUpdateMemoryRecords"),
        (
            "grant_forget",
            "ListEvents ListSessions DeleteEvent ListMemoryRecords BatchDeleteMemoryRecords",
        ),
    ],
)
def test_each_grant_holds_its_own_actions_on_this_memory(grant, operations):
    stack = new_stack()
    role = new_role(stack)
    getattr(AgentMemory(stack, "Memory"), grant)(role)
    template = template_of(stack)
    assert actions_of(template, role) == {
        f"bedrock-agentcore:{operation}" for operation in operations.split()
    }
    for statement in statements_of(template, role):
        assert statement["Resource"] == ["${Memory22710B9E.MemoryArn}"]


@pytest.mark.parametrize("operation", ["CreateEvent", "ListEvents", "ListSessions", "DeleteEvent"])
def test_events_are_the_tagged_actors_own(tagged, operation):
    equals = [condition["StringEquals"] for condition in tagged.conditions(operation)]
    assert equals
    assert all(condition == {"bedrock-agentcore:actorId": TAG} for condition in equals)


def test_each_form_of_read_has_its_own_statement_and_excludes_the_other(tagged):
    exact, path = tagged.conditions("RetrieveMemoryRecords")
    assert exact["StringLike"] == {"bedrock-agentcore:namespace": [f"/app/{TAG}/*"]}
    assert exact["Null"] == {"bedrock-agentcore:namespacePath": "true"}
    assert path["StringLike"] == {"bedrock-agentcore:namespacePath": [f"/app/{TAG}/*"]}
    assert path["Null"] == {"bedrock-agentcore:namespace": "true"}


def test_an_update_cannot_move_a_record_in_or_out(tagged):
    (condition,) = tagged.conditions("BatchUpdateMemoryRecords")
    assert condition["StringLike"] == {
        "bedrock-agentcore:namespace": [f"/app/{TAG}/*"],
        "bedrock-agentcore:sourceNamespace": [f"/app/{TAG}/*"],
    }


def test_a_tag_with_a_slash_gets_nothing(tagged):
    for statement in statements_of(tagged.template, tagged.role):
        assert statement["Condition"]["StringNotLike"] == {"aws:PrincipalTag/actor": ["*/*"]}


def test_a_fixed_actor_ends_at_its_slash():
    granted = Granted(Actor.from_id("u1"), FACTS)
    assert granted.patterns("ListMemoryRecords", "namespacePath") == {"/app/u1/*"}


def test_without_an_actor_a_grant_covers_this_memorys_namespaces():
    granted = Granted(None, FACTS, SUMMARIES, notes_namespace="/notes/{actorId}/")
    assert granted.patterns("RetrieveMemoryRecords", "namespacePath") == {"/app/*", "/notes/*"}
    assert granted.conditions("CreateEvent") == [{}]


def test_a_memory_of_events_only_grants_nothing_on_records():
    granted = Granted(TAGGED)
    assert not [
        action for action in actions_of(granted.template, granted.role) if "Records" in action
    ]


def test_a_shared_parent_is_read_exactly_and_never_changed():
    episodes = EpisodicStrategy(
        namespace="/app/{actorId}/episodes/", reflection_namespace="/app/", shared=True
    )
    granted = Granted(TAGGED, episodes)
    own = f"/app/{TAG}/*"
    assert granted.patterns("RetrieveMemoryRecords", "namespace") == {own, "/app/"}
    assert granted.patterns("RetrieveMemoryRecords", "namespacePath") == {own}
    for operation in ("Create", "Update", "Delete"):
        assert granted.patterns(f"Batch{operation}MemoryRecords", "namespace") == {own}


def test_no_actor_can_take_the_name_of_a_shared_segment():
    team = SummaryStrategy(namespace="/app/team/{sessionId}/", shared=True)
    granted = Granted(TAGGED, FACTS, team)
    assert "/app/team/*" in granted.patterns("RetrieveMemoryRecords", "namespacePath")
    (condition,) = granted.conditions("BatchDeleteMemoryRecords")
    assert condition["StringNotLike"] == {"aws:PrincipalTag/actor": ["*/*", "team"]}
    with pytest.raises(ConfigurationError, match="'team' is also a fixed segment"):
        Granted(Actor.from_id("team"), FACTS, team)


@pytest.mark.parametrize(
    ("actor", "allowed", "tenants"),
    [
        (TAGGED, ["red", "blue"], ["red", "blue"]),
        (Actor.from_tag("actor", variable_tags={"tenant": "org"}), [], ["${aws:PrincipalTag/org}"]),
    ],
)
def test_a_variable_before_the_actor_is_spelled_out(actor, allowed, tenants):
    granted = Granted(
        actor,
        SemanticStrategy(namespace="/{tenant}/{actorId}/"),
        namespace_variables=[NamespaceVariable("tenant", allowed=allowed)],
    )
    patterns = granted.patterns("ListMemoryRecords", "namespacePath")
    assert patterns == {f"/{tenant}/{TAG}/*" for tenant in tenants}
    (condition,) = granted.conditions("CreateEvent")
    pinned = condition["StringEquals"].get("bedrock-agentcore:namespaceVariable/tenant")
    assert pinned == actor.variables.get("tenant")
    assert ("aws:PrincipalTag/org" in condition["StringNotLike"]) == bool(pinned)


@pytest.mark.parametrize(
    ("first", "second", "reserved"),
    [
        ("/{actorId}/", "/app/{actorId}/", ["app"]),
        ("/{tenant}/{actorId}/", "/a/b/{actorId}/", ["b"]),
        ("/a/user-{actorId}/", "/a/user-all/{actorId}/", ["all"]),
        ("/a/user-{actorId}/", "/a/team-{actorId}/", []),
        ("/{tenant}/{actorId}/facts/", "/{tenant}/{actorId}/notes/", []),
    ],
)
def test_an_id_that_would_cover_other_actors_is_shut_out(first, second, reserved):
    granted = Granted(
        Actor.from_tag("actor", variable_tags={"tenant": "org"}),
        SemanticStrategy(namespace=first),
        notes_namespace=second,
        namespace_variables=[NamespaceVariable("tenant")],
    )
    (condition,) = granted.conditions("BatchDeleteMemoryRecords")
    assert condition["StringNotLike"]["aws:PrincipalTag/actor"] == ["*/*", *reserved]


def test_a_strategy_id_before_the_actor_matches_that_strategy_alone():
    granted = Granted(TAGGED, SemanticStrategy(namespace="/s/{memoryStrategyId}/{actorId}/"))
    assert granted.patterns("ListMemoryRecords", "namespace") == {f"/s/Facts-??????????/{TAG}/*"}


@pytest.mark.parametrize(
    ("actor", "strategy", "message"),
    [
        (TAGGED, SummaryStrategy(namespace="/x/{sessionId}/{actorId}/"), "may be anything"),
        (TAGGED, SummaryStrategy(namespace="/x/{actorId}-{sessionId}/"), "may be anything"),
        (TAGGED, SummaryStrategy(namespace="/app/{sessionId}/", shared=True), "can match either"),
        (TAGGED, SummaryStrategy(namespace="/{sessionId}/", shared=True), "can match either"),
        (TAGGED, SummaryStrategy(namespace=cdk.Aws.STACK_NAME), "is a token"),
        (Actor.from_id("u1", variables={"org": "a"}), SUMMARIES, "org"),
    ],
)
def test_a_grant_that_could_reach_another_actor_is_refused(actor, strategy, message):
    with pytest.raises(ConfigurationError, match=message):
        Granted(actor, FACTS, strategy)


def test_every_grant_ours_or_inherited_gives_key_use_through_the_service():
    stack = new_stack()
    memory = AgentMemory(stack, "Memory", encryption_key=kms.Key(stack, "Key"))
    grants = [name for name in dir(AgentMemory) if name.startswith("grant_")]
    grants.remove("grant_principal")
    roles = [new_role(stack, name) for name in grants]
    for name, role in zip(grants, roles, strict=True):
        getattr(memory, name)(role)
    template = template_of(stack)
    assert {"grant_read", "grant_write", "grant_recall"} <= set(grants)
    for role in roles:
        (statement,) = statements_allowing(template, role, "kms:Decrypt")
        assert statement["Action"] == ["kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKey"]
        assert statement["Condition"] == {
            "StringEquals": {"kms:ViaService": "bedrock-agentcore.${AWS::Region}.amazonaws.com"}
        }


def test_a_grant_to_another_stack_leaves_the_memorys_stack_independent():
    app = new_app()
    data, agent = new_stack(app, "Data"), new_stack(app, "Agent")
    memory = AgentMemory(data, "Memory", encryption_key=kms.Key(data, "Key"))
    role = new_role(agent)
    memory.grant_recall(role, actor=TAGGED)
    assert "kms:Decrypt" in actions_of(template_of(agent), role)
    assert (data.dependencies, agent.dependencies) == ([], [data])


@pytest.mark.parametrize(
    ("reference", "resource"),
    [
        ({"memory_arn": ARN}, ARN),
        (
            {"memory_id": "Kept-0123456789"},
            "arn:${AWS::Partition}:bedrock-agentcore:${AWS::Region}:${AWS::AccountId}"
            ":memory/Kept-0123456789",
        ),
    ],
)
def test_an_imported_memory_has_the_same_scoped_grants(tagged, reference, resource):
    stack = new_stack()
    memory = AgentMemory.from_memory_attributes(
        stack, "Kept", **reference, strategies=[FACTS, SUMMARIES]
    )
    role = new_role(stack)
    for grant in (memory.grant_recall, memory.grant_record, memory.grant_forget):
        grant(role, actor=TAGGED)
    assert memory.settings.id == "Kept-0123456789"
    assert statements_of(template_of(stack), role) == [
        {**statement, "Resource": [resource]}
        for statement in statements_of(tagged.template, tagged.role)
    ]
