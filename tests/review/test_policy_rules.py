import pytest

from agentcore_review import check
from tests.support.templates import (
    AGENT,
    CALLER,
    MEMORY,
    REMOVE,
    STRATEGIES,
    TRUST,
    allow,
    cases,
    changed,
    rules_broken,
)

OURS = "bedrock-agentcore"
ARN = f"arn:aws:{OURS}:us-east-1:123456789012"
OTHER_MEMORY = f"{ARN}:memory/other-0123456789"
RUNTIME_ARN = {"Fn::GetAtt": ["Runtime", "AgentRuntimeArn"]}
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:inference-profile"
MODEL = "anthropic.claude-haiku-5-5"
KEY_POLICY = "Key.Properties.KeyPolicy.Statement"
TOPIC_POLICY = "TopicPolicy.Properties.PolicyDocument.Statement"
ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
CALLER_TRUST = "Caller.Properties.AssumeRolePolicyDocument.Statement.0"
SCHEDULER = {f"{CALLER_TRUST}.Principal.Service": "scheduler.amazonaws.com"}


def also(action, resource=OTHER_MEMORY, **more):
    return {f"{CALLER}.+": allow(action, resource, **more)}


def when(action, operator="StringEquals", **keys):
    tests = {f"{OURS}:{key}": value for key, value in keys.items()}
    return also(f"{OURS}:{action}", Condition={operator: tests})


def models(scope, *regions, model=MODEL):
    arns = [f"arn:aws:bedrock:{region}::foundation-model/{model}" for region in regions]
    return {f"{AGENT}.2.Resource": [f"{PROFILE}/{scope}.{MODEL}", *arns]}


def via(service):
    return {f"{AGENT}.1.Condition": {"StringEquals": {"kms:ViaService": {"Fn::Sub": service}}}}


def by_tag(operator):
    return also(f"{OURS}:GetMemory", "*", Condition={operator: {"aws:ResourceTag/a": "b"}})


def from_source(statement, arn):
    return {f"{statement}.Condition": {"ArnLike": {"aws:SourceArn": {"Fn::Sub": arn}}}}


def user_in_group(own, shared):
    def identity(kind, statement, **more):
        policies = [{"PolicyDocument": {"Statement": statement}}]
        return {"Type": f"AWS::IAM::{kind}", "Properties": {"Policies": policies, **more}}

    invoke = f"{OURS}:InvokeAgentRuntime"
    return {
        "User": identity("User", allow(invoke, own), Groups=[{"Ref": "Group"}]),
        "Group": identity("Group", allow(invoke, shared)),
    }


def either(then, otherwise):
    return {"Fn::If": ["C", then, otherwise]}


def scheduler_from(arn):
    return SCHEDULER | {f"{CALLER_TRUST}.Condition": {"ArnLike": {"aws:SourceArn": arn}}}


WILDCARD, EVERY = "wildcard-action", "grant-on-every-resource"
UNSUPPORTED, ENDPOINT = "unsupported-condition-key", "invoke-without-endpoint"
MODELS, KEY, ALERT = "profile-without-models", "memory-key-unusable", "alert-undeliverable"
MISTAKES = {
    **{
        f"action {action}": (also(action), WILDCARD)
        for action in (
            f"{OURS}:*",
            "Bedrock-AgentCore:list*",
            f"{OURS}:*Event",
            f"{OURS}:GetEven?",
            "bedrock*:*",
            "*",
            "*:*",
        )
    },
    "NotAction": (
        {f"{CALLER}.+": {"Effect": "Allow", "NotAction": "iam:*", "Resource": OTHER_MEMORY}},
        WILDCARD,
    ),
    "effect in lower case": (also("*", "*", Effect="allow"), "invalid-value"),
    "joined wildcard": (also({"Fn::Join": [":", [OURS, "*"]]}), WILDCARD),
    "conditional wildcard": (
        {
            f"{CALLER}.+": {
                "Fn::If": ["C", allow(f"{OURS}:*", OTHER_MEMORY), {"Ref": "AWS::NoValue"}]
            }
        },
        WILDCARD,
    ),
    "managed policy": ({"Caller.Properties.ManagedPolicyArns": [ADMIN]}, WILDCARD),
    **{
        f"resource {resource}": (also(f"{OURS}:DeleteMemory", resource), EVERY)
        for resource in (
            "*",
            f"{ARN}:*",
            f"{ARN}:memory/*",
            f"{ARN}:memory/*-*",
            f"arn:aws:{OURS}:*",
        )
    },
    "every runtime": (
        also(
            f"{OURS}:InvokeAgentRuntime",
            {"Fn::Sub": f"arn:aws:{OURS}:${{AWS::Region}}:*:runtime/*"},
        ),
        EVERY,
    ),
    "NotResource": (
        {f"{CALLER}.+": {"Effect": "Allow", "Action": f"{OURS}:GetMemory", "NotResource": ARN}},
        EVERY,
    ),
    "actor on retrieval": (when("RetrieveMemoryRecords", actorId="a"), UNSUPPORTED),
    "namespace on events": (when("CreateEvent", "StringLikeIfExists", namespace="/"), UNSUPPORTED),
    "misspelt key": (when("ListEvents", actor="a"), UNSUPPORTED),
    "memory key elsewhere": (when("InvokeGateway", actorId="a"), UNSUPPORTED),
    "both namespace keys": (
        when("ListMemoryRecords", namespace="/a/", namespacePath="/a/"),
        "both-namespace-keys",
    ),
    "runtime alone": ({f"{CALLER}.0.Resource.1": REMOVE}, ENDPOINT),
    "endpoint alone": ({f"{CALLER}.0.Resource.0": REMOVE}, ENDPOINT),
    "literal runtime alone": ({f"{CALLER}.0.Resource.+": f"{ARN}:runtime/a-0123456789"}, ENDPOINT),
    "runtime by id alone": (
        {f"{CALLER}.0.Resource": {"Fn::Sub": f"{ARN}:runtime/${{Runtime}}"}},
        ENDPOINT,
    ),
    "harness alone": (
        also(f"{OURS}:InvokeHarness", {"Ref": "Harness"}),
        "harness-invoke-incomplete",
    ),
    "profile alone": (models("global"), MODELS),
    "global without its global ARN": (models("global", "us-east-1"), MODELS),
    "global without its regional ARN": (models("global", ""), MODELS),
    "geographic in one region": (models("us", "us-east-1"), MODELS),
    "another model": (models("us", "*", model="anthropic.claude-sonnet-5-5"), MODELS),
    "any profile, no model": ({f"{AGENT}.2.Resource": f"{PROFILE}/*"}, MODELS),
    "no key": ({f"{AGENT}.1": REMOVE}, KEY),
    "decrypt only": ({f"{AGENT}.1.Action": "kms:Decrypt"}, KEY),
    "another key": ({f"{AGENT}.1.Resource": "arn:aws:kms:us-east-1:123456789012:key/1"}, KEY),
    "key through S3 only": (via("s3.${AWS::Region}.amazonaws.com"), KEY),
    "key that trusts only the service": (
        {f"{KEY_POLICY}.0.Principal": {"Service": f"{OURS}.amazonaws.com"}},
        KEY,
    ),
    "no source": ({f"{TRUST}.Condition": REMOVE}, "trust-without-source"),
    "any source": (
        {f"{TRUST}.Condition": {"ArnLike": {"aws:SourceArn": "*"}}},
        "trust-without-source",
    ),
    "scheduler without source": (SCHEDULER, "trust-without-source"),
    "scheduler from a schedule": (
        scheduler_from("arn:aws:scheduler:*:123456789012:schedule/g/*"),
        "scheduler-trust-source",
    ),
    "wrong service": (
        {f"{TRUST}.Principal.Service": "bedrock.amazonaws.com"},
        "role-not-assumable",
    ),
    "no topic policy": ({"TopicPolicy": REMOVE}, ALERT),
    "alarms shut out": ({f"{TOPIC_POLICY}.0.Principal.Service.1": REMOVE}, ALERT),
    "publishing denied": (
        {f"{TOPIC_POLICY}.+": allow("sns:*", "*", Effect="Deny", Principal="*")},
        ALERT,
    ),
    "AWS managed key": ({"Topic.Properties.KmsMasterKeyId": "alias/aws/sns"}, ALERT),
    "key closed to Budgets": ({f"{KEY_POLICY}.1.Principal.Service.0": REMOVE}, ALERT),
    "policy for another topic": (
        {"Other": {"Type": "AWS::SNS::Topic"}, f"{TOPIC_POLICY}.0.Resource": {"Ref": "Other"}},
        ALERT,
    ),
    "budget with a region": (
        from_source(f"{TOPIC_POLICY}.0", "arn:${AWS::Partition}:budgets:${AWS::Region}:1:*"),
        ALERT,
    ),
    "tag that may be absent": (by_tag("StringEqualsIfExists"), EVERY),
    "any tag but one": (by_tag("StringNotEquals"), EVERY),
    "source in any account": (from_source(TRUST, f"arn:aws:{OURS}:*:*:*"), "trust-without-source"),
    "source cut short": (from_source(TRUST, f"arn:aws:{OURS}:*"), "trust-without-source"),
    "service by its suffix": (
        {
            f"{TRUST}.Condition": REMOVE,
            f"{TRUST}.Principal.Service": {"Fn::Sub": OURS + ".${AWS::URLSuffix}"},
        },
        "trust-without-source",
    ),
    "trust in anyone": ({f"{CALLER_TRUST}.Principal": {"AWS": "*"}}, "trust-without-source"),
    "runtime's id for its ARN": ({f"{CALLER}.0.Resource": {"Ref": "Runtime"}}, "id-for-arn"),
    "endpoint for neither user nor group": (user_in_group(RUNTIME_ARN, RUNTIME_ARN), ENDPOINT),
    "application profile alone": (
        {
            "Profile": {"Type": "AWS::Bedrock::ApplicationInferenceProfile"},
            f"{AGENT}.2.Resource": {"Fn::GetAtt": "Profile.InferenceProfileArn"},
        },
        MODELS,
    ),
    "AWS managed key in one branch": (
        {"Topic.Properties.KmsMasterKeyId": either({"Ref": "Key"}, "alias/aws/sns")},
        ALERT,
    ),
    "optional key without a grant": (
        {
            f"{MEMORY}.EncryptionKeyArn": either(
                {"Fn::GetAtt": "Key.Arn"}, {"Ref": "AWS::NoValue"}
            ),
            f"{AGENT}.1": REMOVE,
        },
        KEY,
    ),
    "wrong role unless one is given": (
        {"Runtime.Properties.RoleArn": either({"Fn::GetAtt": "Caller.Arn"}, {"Ref": "Email"})},
        "role-not-assumable",
    ),
    "runtime alone beside policies for tracing and logs": (
        {
            f"{CALLER}.0.Resource.1": REMOVE,
            "Caller.Properties.ManagedPolicyArns": [
                f"arn:aws:iam::aws:policy/{name}"
                for name in ("AWSXRayDaemonWriteAccess", "CloudWatchLogsFullAccess")
            ],
        },
        ENDPOINT,
    ),
    "memory's ARN for its id": (
        also(f"{OURS}:GetMemory", {"Fn::Sub": ARN + ":memory/${Memory}"}),
        "arn-for-id",
    ),
    "FIFO topic": ({"Topic.Properties.FifoTopic": True}, ALERT),
}
NEAR_MISSES = {
    "Bedrock's own wildcard": also("bedrock:*", "*"),
    "everything on a bucket": also("*", {"Fn::GetAtt": ["Bucket", "Arn"]}),
    "wildcard denied": also(f"{OURS}:*", "*", Effect="Deny"),
    "all but AgentCore": {
        f"{CALLER}.+": {"Effect": "Allow", "NotAction": f"{OURS}:*", "Resource": "*"}
    },
    "a boundary": {
        "Boundary": {
            "Type": "AWS::IAM::ManagedPolicy",
            "Properties": {"PolicyDocument": {"Statement": allow("*", "*")}},
        },
        "Caller.Properties.PermissionsBoundary": {"Ref": "Boundary"},
    },
    "a service control policy": {
        "Guard": {
            "Type": "AWS::Organizations::Policy",
            "Properties": {"Content": {"Statement": [allow("*", "*")]}},
        }
    },
    "action without resources": also(f"{OURS}:ListMemories", "*"),
    "memories by name": also(f"{OURS}:GetMemory", f"{ARN}:memory/team_*"),
    "memories by parameter": also(f"{OURS}:GetMemory", {"Fn::Sub": ARN + ":memory/${ImageTag}*"}),
    "memories by tag": by_tag("StringEquals"),
    "source in any region": from_source(TRUST, f"arn:aws:{OURS}:*:${{AWS::AccountId}}:*"),
    "endpoint through a group": user_in_group(
        RUNTIME_ARN, {"Fn::Sub": "${Runtime.AgentRuntimeArn}/*"}
    ),
    "key in another case": when("listevents", ACTORID="a"),
    "namespace variable": when("CreateEvent", **{"namespaceVariable/tenant": "a"}),
    "absent key": when("GetMemoryRecord", "Null", namespacePath="true"),
    "every endpoint": {f"{CALLER}.0.Resource.1": {"Fn::Sub": "${Runtime.AgentRuntimeArn}/*"}},
    "runtime as prefix": {f"{CALLER}.0.Resource": {"Fn::Sub": "${Runtime.AgentRuntimeArn}*"}},
    "endpoint in another statement": {f"{CALLER}.0.Resource.1": REMOVE}
    | also(
        f"{OURS}:InvokeAgentRuntime", {"Fn::Sub": ARN + ":runtime/${Runtime}/runtime-endpoint/a"}
    ),
    "endpoint as a resource": {
        "Live": {
            "Type": "AWS::BedrockAgentCore::RuntimeEndpoint",
            "Properties": {"Name": "live", "AgentRuntimeId": {"Ref": "Runtime"}},
        },
        f"{CALLER}.0.Resource": [RUNTIME_ARN, {"Ref": "Live"}],
    },
    "harness in full": also(
        [f"{OURS}:InvokeHarness", f"{OURS}:InvokeAgentRuntime"], {"Ref": "Harness"}
    ),
    "model in any region": models("global", "*"),
    "model in each region": models("jp", "ap-northeast-1", "ap-northeast-3"),
    "any model": models("us", "*", model="*"),
    "key through AgentCore": via(OURS + ".${AWS::Region}.amazonaws.com"),
    "key by its own policy": {
        f"{AGENT}.1": REMOVE,
        f"{KEY_POLICY}.+": allow(
            "kms:*", "*", Principal={"AWS": {"Fn::GetAtt": ["AgentRole", "Arn"]}}
        ),
    },
    "key by a policy out of sight": {
        f"{AGENT}.1": REMOVE,
        "AgentRole.Properties.ManagedPolicyArns": [{"Fn::ImportValue": "keys"}],
    },
    "key of a role defined elsewhere": also(f"{OURS}:ListEvents", {"Ref": "Memory"})
    | {"CallerPolicy.Properties.Roles": ["existing"]},
    "scheduler from its group": scheduler_from("arn:aws:scheduler:*:123456789012:schedule-group/g"),
    "alarm on the default topic policy": {"TopicPolicy": REMOVE, "Budget": REMOVE},
}


@pytest.mark.parametrize(("edits", "rule"), **cases(MISTAKES))
def test_a_mistake_breaks_its_rule_and_no_other(edits, rule):
    assert rules_broken(edits) == {rule}


@pytest.mark.parametrize("edits", **cases(NEAR_MISSES))
def test_a_near_miss_is_clean(edits):
    assert rules_broken(edits) == set()


def test_a_finding_is_on_the_policy_and_names_what_is_missing():
    (finding,) = check(changed(also(f"{OURS}:ListEvents", {"Ref": "Memory"}))).findings
    assert finding.resource == "CallerPolicy"
    assert "<Caller> may use <Memory>, but not its key <Key.Arn>" in finding.reason
    assert "kms:Decrypt, kms:GenerateDataKey, kms:DescribeKey" in finding.reason


@pytest.mark.parametrize("effect", ["Allow", "Deny"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (f"{OURS}:RetrieveMemoryRecord", "RetrieveMemoryRecords"),
        (f"{OURS}:InvokeRuntime", "InvokeAgentRuntime"),
        (f"{OURS}-control:getmemory", "GetMemory"),
        ("bedrock:InvokeAgentRuntime", "InvokeAgentRuntime"),
    ],
)
def test_an_action_that_does_not_exist_gets_advice(effect, written, meant):
    (advice,) = check(changed(also(written, Effect=effect))).advice
    assert advice.id == f"unknown-action[{written}]"
    assert f"{OURS}:{meant}?" in advice.fix


def test_actions_that_may_exist_get_none():
    actions = [f"{OURS}:invokegateway", "bedrock:TagResource", {"Fn::Sub": OURS + ":${Email}"}]
    assert check(changed(also(actions))).advice == []


def test_a_role_that_cannot_pull_its_image_gets_advice():
    (advice,) = check(changed({f"{AGENT}.3": REMOVE})).advice
    assert (advice.resource, advice.rule) == ("Runtime", "role-lacks-actions")


@pytest.mark.parametrize(("awaited", "advice"), [([], ["role-policy-order"]), ("CallerPolicy", [])])
def test_a_memory_should_wait_for_the_policy_of_its_role(awaited, advice):
    custom = {"Name": "own", "Configuration": {"SemanticOverride": {}}}
    edits = {
        f"{STRATEGIES}.+": {"CustomMemoryStrategy": custom},
        f"{MEMORY}.MemoryExecutionRoleArn": {"Fn::GetAtt": ["Caller", "Arn"]},
        "Memory.DependsOn": awaited,
    }
    assert [finding.rule for finding in check(changed(edits)).advice] == advice
