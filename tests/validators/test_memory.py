"""Memories that use every prop, as the validators and the schema judge them."""

import aws_cdk as cdk
import pytest
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_kinesis as kinesis
from aws_cdk import aws_kms as kms
from cdk_preflight import Preflight
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from agentcore_constructs import (
    AgentMemory,
    EpisodicStrategy,
    IndexedKey,
    MetadataKey,
    NamespaceVariable,
    SelfManagedStrategy,
    SemanticStrategy,
    StepOverride,
    SummaryStrategy,
    UserPreferenceStrategy,
)
from agentcore_review import check
from tests.support.synth import (
    VALIDATED,
    actions_of,
    lint,
    new_app,
    new_stack,
    resources,
    template_of,
)

MEMORY = "AWS::BedrockAgentCore::Memory"
KIND = IndexedKey.string("type", definition="What it is about", allowed=["plant", "care"])
STEP = StepOverride(model_id="amazon.nova-lite-v1:0", prompt="Keep only what lasts.")


@pytest.fixture(scope="module")
def everything():
    """Two memories that use every prop between them, past CDK's validator and cdk-preflight."""
    app = new_app(**VALIDATED)
    Preflight.apply(app)
    stack = new_stack(app)
    indexed = [KIND, IndexedKey.consistent("channel")]
    inferred = [
        KIND,
        MetadataKey.string_list(
            "tags", definition="d", instruction="i", allowed=["a"], max_items=2
        ),
        MetadataKey.number("height", definition="d", minimum=0, maximum=3),
    ]
    common = {"description": "d", "metadata": inferred, "record_expiry": cdk.Duration.days(40)}
    strict = {**common, "metadata": [*inferred, indexed[1]]}
    episodic = {**common, "reflection_metadata": inferred}
    steps = {"extraction": STEP, "consolidation": STEP}
    AgentMemory(
        stack,
        "BuiltIn",
        indexed_keys=indexed,
        strategies=[
            UserPreferenceStrategy(**strict),
            SemanticStrategy(namespace="/actors/{actorId}/{team}/", **common),
            SummaryStrategy(**common),
            EpisodicStrategy(**episodic),
        ],
        namespace_variables=[NamespaceVariable("team", allowed=["red"], pattern="^[a-z]+$")],
        encryption_key=kms.Key(stack, "Key"),
        record_stream=kinesis.Stream(stack, "Stream"),
        stream_content=agentcore.StreamDeliveryContentLevel.FULL_CONTENT,
        description="d",
        tags={"team": "a"},
    )
    triggers = {"message_count": 4, "token_count": 500, "idle_timeout": cdk.Duration.minutes(1)}
    custom = [
        UserPreferenceStrategy(**common, **steps),
        SemanticStrategy(**common, **steps),
        SummaryStrategy(**common, consolidation=STEP),
        EpisodicStrategy(**episodic, **steps, reflection=STEP),
        SelfManagedStrategy(**triggers, history=0),
    ]
    AgentMemory(stack, "Custom", strategies=custom, indexed_keys=[KIND])
    return template_of(stack)


def test_every_prop_together_is_a_valid_template(everything):
    assert lint(everything) == []
    assert not check(everything).findings


def test_the_stream_may_be_written_by_the_role(everything):
    (role,) = (name for name in resources(everything, "AWS::IAM::Role") if "BuiltIn" in name)
    assert {"kinesis:DescribeStream", "kinesis:PutRecords"} <= actions_of(everything, role)


def test_every_property_in_the_cloudformation_schema_can_be_set(everything):
    schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", MEMORY).schema
    read_only = {path.rpartition("/")[2] for path in schema["readOnlyProperties"]}
    deprecated = {"Namespaces"}

    def unset(node, values, path):
        if "$ref" in node:
            node = schema["definitions"][node["$ref"].rpartition("/")[2]]
        for alternative in node.get("oneOf", []):
            yield from unset(alternative, values, path)
        if "items" in node:
            yield from unset(node["items"], [item for items in values for item in items], path)
        for name, child in node.get("properties", {}).items():
            is_output = name in read_only and ("CreatedAt" in node["properties"])
            if found := [parent[name] for parent in values if name in parent]:
                yield from unset(child, found, f"{path}/{name}")
            elif not is_output and name not in deprecated:
                yield f"{path}/{name}"

    memories = [resource["Properties"] for resource in resources(everything, MEMORY).values()]
    assert list(unset(schema, memories, "")) == []
    assert "/NamespaceKeys" in unset(schema, memories[1:], "")
