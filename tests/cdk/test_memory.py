"""The resource that AgentMemory makes. Grants and mistakes have files of their own."""

import aws_cdk as cdk
import pytest
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sns as sns

from agentcore_assistant.settings.memory import MemorySettings
from agentcore_constructs import (
    AgentMemory,
    IndexedKey,
    MetadataKey,
    SelfManagedStrategy,
    SemanticStrategy,
    StepOverride,
    SummaryStrategy,
)
from agentcore_review import check
from tests.support.synth import (
    actions_of,
    flatten,
    logical_id,
    new_app,
    new_role,
    new_stack,
    only,
    resources,
    statements_allowing,
    template_of,
)

MEMORY = "AWS::BedrockAgentCore::Memory"
KIND = IndexedKey.string("type", definition="What it is about", allowed=["plant", "care"])
SECTION = IndexedKey.string("section", definition="Where it grows")
STEP = StepOverride(model_id="amazon.nova-lite-v1:0", prompt="Keep only what lasts.")


def resource_of(**props):
    stack = new_stack()
    AgentMemory(stack, "Memory", **props)
    return only(template_of(stack), MEMORY)


def test_a_memory_without_props_extracts_and_is_kept_and_needs_nothing_else():
    stack = new_stack()
    memory = AgentMemory(stack, "Memory")
    (resource,) = template_of(stack)["Resources"].values()
    kinds = [namespace.kind for namespace in memory.settings.namespaces]
    assert kinds == ["preference", "fact", "summary", "note"]
    assert len(resource["Properties"]["MemoryStrategies"]) == 3
    assert resource["DeletionPolicy"] == "RetainExceptOnCreate"
    assert resource["UpdateReplacePolicy"] == "Retain"


def test_an_empty_list_of_strategies_means_events_only():
    assert "MemoryStrategies" not in resource_of(strategies=[])["Properties"]


def test_the_memory_can_be_made_disposable():
    assert resource_of(removal_policy=cdk.RemovalPolicy.DESTROY)["DeletionPolicy"] == "Delete"


@pytest.mark.parametrize("keys", [[KIND], [KIND, SECTION], [SECTION]])
def test_name_and_logical_id_are_fixed_whatever_the_keys(keys):
    stack = new_stack()
    AgentMemory(stack, "Memory", indexed_keys=keys)
    name = template_of(stack)["Resources"]["Memory22710B9E"]["Properties"]["Name"]
    stack_uuid = {"Fn::Select": [2, {"Fn::Split": ["/", {"Ref": "AWS::StackId"}]}]}
    fragment = {"Fn::Select": [0, {"Fn::Split": ["-", stack_uuid]}]}
    assert name == {"Fn::Join": ["", ["TestMemoryD1F9FBE5_", fragment]]}


def test_long_paths_give_distinct_names_that_fit():
    stack = new_stack(name="a-long-stack-name-" * 5 + "end")
    AgentMemory(stack, "one memory, with punctuation")
    AgentMemory(stack, "other memory, with punctuation")
    memories = resources(template_of(stack), MEMORY).values()
    first, second = (memory["Properties"]["Name"]["Fn::Join"][1][0] for memory in memories)
    assert first != second
    assert first.isidentifier()
    assert len(f"{first}0123abcd") <= 48


def test_settings_describe_the_namespaces_and_keys_that_were_declared():
    stack = new_stack()
    height = MetadataKey.number("height", definition="In cm", minimum=0, maximum=300)
    memory = AgentMemory(
        stack,
        "Memory",
        indexed_keys=[KIND, SECTION],
        strategies=[SemanticStrategy(namespace="/a/{actorId}/facts/", metadata=[height, KIND])],
        notes_namespace="/a/{actorId}/notes/",
    )
    settings = MemorySettings.from_environment(memory.settings.to_environment())
    assert settings.namespace_of("/a/u1/notes/").kind == "note"
    assert [(key.key, key.indexed, key.allowed, key.minimum) for key in settings.keys] == [
        ("type", True, ("plant", "care"), None),
        ("section", True, (), None),
        ("height", False, (), 0),
    ]
    assert memory.key_definitions["section"] == "Where it grows"


def test_tags_come_from_the_prop_and_from_the_stack():
    stack = new_stack()
    AgentMemory(stack, "Memory", tags={"team": "a"})
    cdk.Tags.of(stack).add("stage", "prod")
    assert only(template_of(stack), MEMORY)["Properties"]["Tags"] == {"team": "a", "stage": "prod"}


def test_a_key_alone_needs_no_execution_role():
    stack = new_stack()
    memory = AgentMemory(stack, "Memory", encryption_key=kms.Key(stack, "Key"))
    assert memory.execution_role is None
    assert resources(template_of(stack), "AWS::IAM::Role") == {}


@pytest.mark.parametrize("supplied", [False, True])
def test_an_override_gives_a_role_that_model_alone_before_the_memory_is_made(supplied):
    stack = new_stack()
    memory = AgentMemory(
        stack,
        "Memory",
        strategies=[SummaryStrategy(consolidation=STEP)],
        execution_role=new_role(stack) if supplied else None,
    )
    template = template_of(stack)
    role = memory.execution_role
    (statement,) = statements_allowing(template, role, "bedrock:InvokeModel")
    assert actions_of(template, role) == set(statement["Action"])
    assert statement["Resource"] == [
        "arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/amazon.nova-lite-v1:0"
    ]
    assert only(template, MEMORY)["DependsOn"] == list(resources(template, "AWS::IAM::Policy"))


def test_a_role_from_another_stack_makes_no_cycle_and_two_stacks_can_share_it():
    app = new_app()
    roles, *stacks = (new_stack(app, name) for name in ("Roles", "Dev", "Prod"))
    role = new_role(roles)
    for stack in stacks:
        AgentMemory(stack, "Memory", strategies=[SelfManagedStrategy()], execution_role=role)

    dev, prod = (only(template_of(stack), "AWS::IAM::Policy") for stack in stacks)
    assert dev["Properties"]["PolicyName"] != prod["Properties"]["PolicyName"]
    assert "DeletionPolicy" not in dev
    assert roles.dependencies == []


def test_a_kept_memory_keeps_the_role_that_it_extracts_with():
    stack = new_stack()
    AgentMemory(stack, "Memory", strategies=[SemanticStrategy(extraction=STEP)])

    kept = {resource.get("DeletionPolicy") for resource in template_of(stack)["Resources"].values()}
    assert kept == {"RetainExceptOnCreate"}


def test_the_role_follows_a_removal_policy_that_is_applied_later():
    stack = new_stack()
    memory = AgentMemory(stack, "Memory", strategies=[SemanticStrategy(extraction=STEP)])

    memory.apply_removal_policy(cdk.RemovalPolicy.DESTROY)

    template = template_of(stack)
    assert [resource["DeletionPolicy"] for resource in template["Resources"].values()] == [
        "Delete"
    ] * 3
    assert not check(template).findings


def test_only_this_memory_may_assume_its_role():
    stack = new_stack()
    AgentMemory(stack, "Memory", strategies=[SemanticStrategy(extraction=STEP)])
    trust = only(template_of(stack), "AWS::IAM::Role")["Properties"]["AssumeRolePolicyDocument"]
    conditions = flatten(trust["Statement"][0]["Condition"])
    assert conditions["StringEquals"] == {"aws:SourceAccount": "${AWS::AccountId}"}
    assert conditions["ArnLike"]["aws:SourceArn"].endswith(":memory/TestMemoryD1F9FBE5*")


def test_a_supplied_topic_and_bucket_are_used_with_their_keys():
    stack = new_stack()
    topic = sns.Topic(stack, "Topic", master_key=kms.Key(stack, "TopicKey"))
    bucket = s3.Bucket(stack, "Bucket", encryption_key=kms.Key(stack, "BucketKey"))
    strategy = SelfManagedStrategy(topic=topic, bucket=bucket)
    memory = AgentMemory(stack, "Memory", strategies=[strategy])
    template = template_of(stack)
    (rendered,) = only(template, MEMORY)["Properties"]["MemoryStrategies"]
    configuration = rendered["CustomMemoryStrategy"]["Configuration"]["SelfManagedConfiguration"]
    assert configuration["InvocationConfiguration"] == {
        "TopicArn": {"Ref": logical_id(topic)},
        "PayloadDeliveryBucketName": {"Ref": logical_id(bucket)},
    }
    key_use = statements_allowing(template, memory.execution_role, "kms:GenerateDataKey")
    services = {
        statement["Condition"]["StringEquals"]["kms:ViaService"][:3] for statement in key_use
    }
    assert services == {"s3.", "sns"}
    assert {"s3:PutObject", "sns:Publish"} <= actions_of(template, memory.execution_role)


def test_tokens_pass_and_reach_the_template():
    stack = new_stack()
    text = cdk.CfnParameter(stack, "Text").value_as_string
    number = cdk.CfnParameter(stack, "Number", type="Number").value_as_number
    size = IndexedKey.number("size", definition=text, maximum=number)
    strategy = SemanticStrategy(
        namespace=f"/{text}/{{actorId}}/",
        metadata=[size],
        record_expiry=cdk.Duration.days(number),
        extraction=StepOverride(model_id=text, prompt=text),
    )
    memory = AgentMemory(
        stack,
        "Memory",
        memory_name=text,
        event_expiry=cdk.Duration.days(number),
        indexed_keys=[size],
        strategies=[strategy],
    )
    properties = flatten(only(template_of(stack), MEMORY)["Properties"])
    rendered = properties["MemoryStrategies"][0]["CustomMemoryStrategy"]
    assert (properties["Name"], properties["EventExpiryDuration"]) == ("${Text}", "${Number}")
    assert rendered["NamespaceTemplates"] == ["/${Text}/{actorId}/"]
    assert rendered["RecordExpirySpecification"] == {"RecordExpiryDurationDays": "${Number}"}
    environment = flatten(stack.resolve(memory.settings.to_environment()))
    assert MemorySettings.from_environment(environment).keys[0].maximum is None


def test_allowed_values_from_a_list_parameter_are_left_to_the_service():
    stack = new_stack()
    values = cdk.CfnParameter(stack, "Values", type="CommaDelimitedList").value_as_list
    key = IndexedKey.string("bed", definition="Where it grows", allowed=values)
    environment = AgentMemory(stack, "Memory", indexed_keys=[key]).settings.to_environment()

    settings = MemorySettings.from_environment(flatten(stack.resolve(environment)))
    assert settings.keys[0].allowed == ()


def test_keys_from_a_generator_are_all_indexed():
    resource = resource_of(indexed_keys=(IndexedKey.string(name) for name in ("bed", "row")))
    assert [key["Key"] for key in resource["Properties"]["IndexedKeys"]] == ["bed", "row"]


def test_metrics_name_this_memory():
    stack = new_stack()
    memory = AgentMemory(stack, "Memory")
    memory.metric_failed_extractions().create_alarm(
        stack, "Alarm", threshold=1, evaluation_periods=1
    )
    (query,) = only(template_of(stack), "AWS::CloudWatch::Alarm")["Properties"]["Metrics"]
    assert query["Period"] == 300
    assert flatten(query["Expression"]) == (
        'SELECT SUM(FailedExtraction) FROM "AWS/Bedrock-AgentCore" '
        "WHERE \"Resource\" = '${Memory22710B9E.MemoryArn}'"
    )
    assert "TokenCount" in memory.metric_extraction_tokens().expression
    assert memory.metric_errors_for_api_operation("CreateEvent").dimensions == {
        "Resource": memory.memory_arn,
        "Operation": "CreateEvent",
    }


def test_moving_a_namespace_that_only_code_writes_to_is_visible_to_the_upgrade_guard():
    resource = resource_of(strategies=[SelfManagedStrategy()], notes_namespace="/n/{actorId}/")
    assert resource["Metadata"]["agentcore-review"] == {
        "namespaces": ["/actors/{actorId}/extracted/", "/n/{actorId}/"]
    }
