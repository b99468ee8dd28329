import pytest

from agentcore_review import check
from tests.support.synth import lint
from tests.support.templates import (
    AGENT,
    EPISODES,
    FACTS,
    HARNESS,
    MEMORY,
    REMOVE,
    RUNTIME,
    SCHEMA,
    STRATEGIES,
    SUMMARIES,
    cases,
    changed,
    rules_broken,
)

NAMESPACE = f"{FACTS}.NamespaceTemplates.0"
REFLECTION = f"{EPISODES}.ReflectionConfiguration.NamespaceTemplates.0"
VALIDATION = f"{SCHEMA}.1.ExtractionConfig.LlmExtractionConfig.Validation"
VARIABLES = f"{RUNTIME}.EnvironmentVariables"
LIFECYCLE = f"{RUNTIME}.LifecycleConfiguration"
IMAGE = f"{RUNTIME}.AgentRuntimeArtifact.ContainerConfiguration.ContainerUri"
REPOSITORY = "123456789012.dkr.ecr.us-east-1.amazonaws.com/agent"
SUBSCRIBERS = "Budget.Properties.NotificationsWithSubscribers.0.Subscribers"
PARAMETER = {"Ref": "ImageTag"}
STEP = {"ModelId": "anthropic.claude-haiku-5-5", "AppendToPrompt": "Extract."}
DELIVERY = {"InvocationConfiguration": {"TopicArn": PARAMETER, "PayloadDeliveryBucketName": "abc"}}
ROLE = {f"{MEMORY}.MemoryExecutionRoleArn": {"Fn::ImportValue": "role"}}
STRICT = {"Type": "STRING", "ExtractionType": "STRICTLY_CONSISTENT"}
VPC = {"Subnets": ["subnet-12345678"], "SecurityGroups": ["sg-12345678"]}
NO_VALUE = {"Ref": "AWS::NoValue"}
UNFILLED = {f"{MEMORY}.IndexedKeys.+": {"Key": "bed", "Type": "STRING"}}


def either(then, otherwise, condition="C"):
    return {"Fn::If": [condition, then, otherwise]}


def sub(template):
    return {"Fn::Sub": template}


def custom(configuration, **more):
    body = {"Name": "custom", "Configuration": configuration, **more}
    return {f"{STRATEGIES}.+": {"CustomMemoryStrategy": body}}


def preferences(**body):
    return {f"{STRATEGIES}.+": {"UserPreferenceMemoryStrategy": {"Name": "likes", **body}}}


def mounts(*listed):
    return {f"{RUNTIME}.FilesystemConfigurations": [{k: {"MountPath": p}} for k, p in listed]}


def strict_keys(*names):
    return {
        SCHEMA: [{"Key": name, **STRICT} for name in names],
        f"{MEMORY}.IndexedKeys": [{"Key": name, "Type": "STRING"} for name in names],
    }


def expiry(days):
    return {"RecordExpiryDurationDays": days}


INVALID_VALUES = {
    "hyphen in memory name": {f"{MEMORY}.Name": "my-memory"},
    "line break after name": {f"{MEMORY}.Name": "memory\n"},
    "no expiry": {f"{MEMORY}.EventExpiryDuration": REMOVE},
    "expiry as short text": {f"{MEMORY}.EventExpiryDuration": "2"},
    "fractional expiry": {f"{MEMORY}.EventExpiryDuration": 7.5},
    "empty description": {f"{MEMORY}.Description": ""},
    "Korean tag": {f"{MEMORY}.Tags": {"bed": "북쪽"}},
    "capital in variable": {f"{MEMORY}.NamespaceKeys.+": {"Key": "orgId"}},
    "wildcard namespace": {NAMESPACE: "/app/{actorId}/*/"},
    "two kinds in one item": {f"{STRATEGIES}.1.UserPreferenceMemoryStrategy": {"Name": "x"}},
    "misspelt kind": {f"{STRATEGIES}.+": {"PreferenceStrategy": {"Name": "x"}}},
    "short record expiry": {f"{FACTS}.RecordExpirySpecification": expiry(30)},
    "comma in value": {VALIDATION: {"StringListValidation": {"AllowedValues": ["a,b"]}}},
    "six list items": {VALIDATION: {"StringListValidation": {"MaxItems": 6}}},
    "summary extraction": custom({"SummaryOverride": {"Extraction": STEP}}) | ROLE,
    "step without model": custom({"SemanticOverride": {"Extraction": {"AppendToPrompt": "x"}}})
    | ROLE,
    "self-managed without topic": custom({"SelfManagedConfiguration": {}}) | ROLE,
    "idle trigger of 5 s": ROLE
    | custom(
        {
            "SelfManagedConfiguration": DELIVERY
            | {"TriggerConditions": [{"TimeBasedTrigger": {"IdleSessionTimeout": 5}}]}
        }
    ),
    "hyphen in runtime name": {f"{RUNTIME}.AgentRuntimeName": "my-agent"},
    "image outside ECR": {IMAGE: "example.com/agent:1"},
    "no artifact": {f"{RUNTIME}.AgentRuntimeArtifact": {}},
    "lifetime past a microVM's": {f"{LIFECYCLE}.MaxLifetime": 28_801},
    "protocol as a mapping": {f"{RUNTIME}.ProtocolConfiguration": {"ServerProtocol": "HTTP"}},
    "mount outside /mnt": mounts(("SessionStorage", "/data")),
    "51 variables": {VARIABLES: {f"V{n}": "" for n in range(51)}},
    "long variable": {f"{VARIABLES}.TEXT": "x" * 2049},
    "long harness name": {f"{HARNESS}.HarnessName": "h" * 41},
    "harness tags as a map": {f"{HARNESS}.Tags": {"a": "b"}},
    "two harness memories": {f"{HARNESS}.Memory.Disabled": {}},
    "empty harness memory": {f"{HARNESS}.Memory": {}},
}
MISTAKES = {
    **{name: (edits, "invalid-value") for name, edits in INVALID_VALUES.items()},
    "undeclared variable": ({NAMESPACE: "/{team}/{actorId}/"}, "namespace-unknown-variable"),
    "misspelt variable": ({NAMESPACE: "/{actorId}/{sessionID}/"}, "namespace-unknown-variable"),
    "mixed users": ({NAMESPACE: "/facts/{sessionId}/"}, "namespace-mixes-actors"),
    "mixed users, joined": (
        {NAMESPACE: {"Fn::Join": ["/", ["", "facts", ""]]}},
        "namespace-mixes-actors",
    ),
    "mixed reflections": ({REFLECTION: "/app/"}, "namespace-mixes-actors"),
    "two templates": ({f"{FACTS}.NamespaceTemplates.+": "/b/{actorId}/"}, "several-namespaces"),
    "both fields": ({f"{FACTS}.Namespaces": ["/b/{actorId}/"]}, "several-namespaces"),
    "summary of all sessions": (
        {f"{SUMMARIES}.NamespaceTemplates.0": "/app/{actorId}/"},
        "summary-without-session",
    ),
    "custom summary of all sessions": (
        custom({"SummaryOverride": {}}, NamespaceTemplates=["/s/{actorId}/"]) | ROLE,
        "summary-without-session",
    ),
    "reflection elsewhere": ({REFLECTION: "/other/{actorId}/"}, "reflection-not-a-prefix"),
    "reflection half a segment": ({REFLECTION: "/app/{actorId}/epi/"}, "reflection-not-a-prefix"),
    "no reflection": (
        {f"{EPISODES}.ReflectionConfiguration": REMOVE},
        "reflection-namespace-missing",
    ),
    "unfilled key": (UNFILLED, "indexed-key-unfilled"),
    "key of two types": ({f"{MEMORY}.IndexedKeys.1.Type": "STRING"}, "key-type-mismatch"),
    "key twice": ({f"{MEMORY}.IndexedKeys.+": {"Key": "type", "Type": "STRING"}}, "duplicate"),
    "name twice": ({f"{SUMMARIES}.Name": "facts"}, "duplicate"),
    "kind twice": ({f"{STRATEGIES}.+": {"SemanticMemoryStrategy": {"Name": "b"}}}, "duplicate"),
    "strict and unindexed": ({f"{SCHEMA}.+": {"Key": "x", **STRICT}}, "strict-key"),
    "strict list": ({f"{SCHEMA}.1.ExtractionType": "STRICTLY_CONSISTENT"}, "strict-key"),
    "four strict keys": (strict_keys(*"abcd"), "strict-key"),
    "strict on summary": (
        {f"{SUMMARIES}.MemoryRecordSchema": {"MetadataSchema": [{"Key": "type", **STRICT}]}},
        "strict-key",
    ),
    "validation of another type": ({VALIDATION: {"NumberValidation": {}}}, "key-validation"),
    "empty range": (
        {
            f"{SCHEMA}.1.Type": "NUMBER",
            f"{MEMORY}.IndexedKeys.1.Type": "NUMBER",
            VALIDATION: {"NumberValidation": {"MinValue": 2, "MaxValue": 1}},
        },
        "key-validation",
    ),
    "unequal expiry": (preferences(RecordExpirySpecification=expiry(40)), "record-expiry-mismatch"),
    "override without role": (custom({"SemanticOverride": {}}), "memory-role-missing"),
    "self-managed namespace": (
        custom({"SelfManagedConfiguration": DELIVERY}, NamespaceTemplates=["/{actorId}/"]) | ROLE,
        "self-managed-namespace",
    ),
    "deleted with the stack": ({"Memory.DeletionPolicy": REMOVE}, "memory-not-retained"),
    "deleted on replacement": ({"Memory.UpdateReplacePolicy": "Delete"}, "memory-not-retained"),
    "idle past lifetime": ({f"{LIFECYCLE}.MaxLifetime": 600}, "idle-exceeds-lifetime"),
    "VPC without subnets": ({f"{RUNTIME}.NetworkConfiguration.NetworkMode": "VPC"}, "network-mode"),
    "public subnets": ({f"{RUNTIME}.NetworkConfiguration.NetworkModeConfig": VPC}, "network-mode"),
    "EFS without VPC": (mounts(("EfsAccessPoint", "/mnt/a")), "network-mode"),
    "two stores": (mounts(("SessionStorage", "/mnt/a"), ("SessionStorage", "/mnt/b")), "duplicate"),
    "4 KB in all": ({VARIABLES: dict.fromkeys("AB", "é" * 1100)}, "environment-too-large"),
    "secret by name": ({f"{VARIABLES}.dbPassword": "hunter2"}, "secret-in-environment"),
    "random client secret": (
        {f"{VARIABLES}.CLIENT_SECRET": "x8Q~3kd9-Zp1"},
        "secret-in-environment",
    ),
    "weak signing secret": ({f"{VARIABLES}.JWT_SECRET": "changeme"}, "secret-in-environment"),
    "weak password": ({f"{VARIABLES}.PASSWORD": "password"}, "secret-in-environment"),
    "passphrase": ({f"{VARIABLES}.PASSWORD": "correct-horse-battery"}, "secret-in-environment"),
    "secret by look": ({f"{VARIABLES}.BOT": "123456789:" + "A" * 35}, "secret-in-environment"),
    "secret in a URL": ({f"{VARIABLES}.DB": "postgres://me:pw@db/x"}, "secret-in-environment"),
    "harness secret": (
        {f"{HARNESS}.EnvironmentVariables": {"API_KEY": "abc"}},
        "secret-in-environment",
    ),
    "credentials in a header": (
        {f"{VARIABLES}.OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic " + "QUJD" * 8},
        "secret-in-environment",
    ),
    "Bedrock API key": (
        {f"{VARIABLES}.AWS_BEARER_TOKEN_BEDROCK": "ABSK" + "QUJD" * 20},
        "secret-in-environment",
    ),
    "token in a tool's header": (
        {
            f"{HARNESS}.Tools": [
                {"Config": {"RemoteMcp": {"Headers": {"Authorization": "Bearer " + "a1" * 12}}}}
            ]
        },
        "secret-in-environment",
    ),
    "mixed users under the stack's name": (
        {NAMESPACE: sub("/${AWS::StackName}/facts/")},
        "namespace-mixes-actors",
    ),
    "summary of all sessions under the stack's name": (
        {f"{SUMMARIES}.NamespaceTemplates.0": sub("/${AWS::StackName}/{actorId}/")},
        "summary-without-session",
    ),
    "x86 image": ({IMAGE: f"{REPOSITORY}:1.0-amd64"}, "image-not-arm"),
    "default harness memory": ({f"{HARNESS}.Memory": REMOVE}, "harness-default-memory"),
    "harness memory of no value": ({f"{HARNESS}.Memory": NO_VALUE}, "harness-default-memory"),
    "budget name": ({"Budget.Properties.Budget.BudgetName": "monthly"}, "budget-fixed-name"),
    "both kinds of filter": (
        {
            "Budget.Properties.Budget.FilterExpression": {"Not": {}},
            "Budget.Properties.Budget.CostTypes": {"IncludeCredit": False},
        },
        "budget-filters",
    ),
    "two topics": (
        {
            f"{SUBSCRIBERS}.1.SubscriptionType": "SNS",
        },
        "budget-subscribers",
    ),
    "budget named after its stack": (
        {"Budget.Properties.Budget.BudgetName": sub("${AWS::StackName}-monthly")},
        "budget-fixed-name",
    ),
    "hyphen beside a parameter": ({f"{MEMORY}.Name": sub("${ImageTag}-memory")}, "invalid-value"),
    "region in a name": ({f"{MEMORY}.Name": sub("m_${AWS::Region}")}, "invalid-value"),
    "misspelt beside a parameter": (
        {NAMESPACE: sub("/${ImageTag}/{actorID}/")},
        "namespace-unknown-variable",
    ),
    "no prefix after a parameter": (
        {
            REFLECTION: sub("/${ImageTag}/insights/{actorId}/"),
            f"{EPISODES}.NamespaceTemplates.0": sub("/${ImageTag}/episodes/{actorId}/"),
        },
        "reflection-not-a-prefix",
    ),
    "password beside a parameter": (
        {f"{VARIABLES}.DB": sub("pg://me:hunter2@${ImageTag}/db")},
        "secret-in-environment",
    ),
    "amd64 after a parameter": ({IMAGE: sub("${ImageTag}:v1-amd64")}, "image-not-arm"),
    "other registry": ({IMAGE: sub("ghcr.io/a/b:${ImageTag}")}, "invalid-value"),
    "shared in one branch": ({NAMESPACE: either("/{actorId}/", "/all/")}, "namespace-mixes-actors"),
    "no memory in one branch": (
        {f"{HARNESS}.Memory": either({"Disabled": {}}, NO_VALUE)},
        "harness-default-memory",
    ),
    "role's name for its ARN": ({f"{RUNTIME}.RoleArn": {"Ref": "AgentRole"}}, "id-for-arn"),
    "key's alias for its ARN": (
        {f"{MEMORY}.EncryptionKeyArn": "alias/a", f"{AGENT}.1.Resource": "*"},
        "invalid-value",
    ),
}
NEAR_MISSES = {
    "longest name": {f"{MEMORY}.Name": "m" * 48},
    "expiry as text": {f"{MEMORY}.EventExpiryDuration": "30"},
    "namespace with a parameter": {NAMESPACE: {"Fn::Sub": "/${ImageTag}/"}},
    "namespace by condition": {NAMESPACE: {"Fn::If": ["C", "/a/{actorId}/", "/b/{actorId}/"]}},
    "one of two templates": {
        f"{FACTS}.NamespaceTemplates": [
            {"Fn::If": ["C", "/a/{actorId}/", NO_VALUE]},
            {"Fn::If": ["C", NO_VALUE, "/b/{actorId}/"]},
        ]
    },
    "variable that a parameter may declare": {f"{MEMORY}.NamespaceKeys.0.Key": PARAMETER},
    "reflection equal to episodes": {REFLECTION: "/app/{actorId}/episodes/{sessionId}/"},
    "default namespaces": preferences(),
    "key that a conditional strategy may fill": UNFILLED
    | {f"{SCHEMA}.+": either({"Key": "bed", **STRICT}, NO_VALUE)},
    "namespace under the stack's name": {NAMESPACE: sub("/${AWS::StackName}/{actorId}/")},
    "header filled in later": {f"{VARIABLES}.HEADER": sub("Bearer ${ImageTag}")},
    "name with a parameter": {f"{MEMORY}.Name": sub("${ImageTag}_${AWS::AccountId}")},
    "name from a parameter's path": {f"{MEMORY}.Name": sub("{{resolve:ssm:/a-b/${ImageTag}}}")},
    "reflection that a parameter may match": {REFLECTION: sub("/${ImageTag}/x/{actorId}/")},
    "reflection whose parameter may end in a slash": {
        REFLECTION: sub("${ImageTag}"),
        f"{EPISODES}.NamespaceTemplates.0": sub("${ImageTag}episodes/"),
    },
    "password from a parameter": {f"{VARIABLES}.DB": sub("pg://me:${ImageTag}@host/db")},
    "mode and subnets by one condition": {
        f"{RUNTIME}.NetworkConfiguration": {
            "NetworkMode": either("VPC", "PUBLIC"),
            "NetworkModeConfig": either(VPC, NO_VALUE),
        }
    },
    "conditions that may exclude each other": {
        f"{FACTS}.NamespaceTemplates": [
            either("/a/{actorId}/", NO_VALUE, "Prod"),
            either("/b/{actorId}/", NO_VALUE, "Dev"),
        ]
    },
    "branch of a resource that is then not made": {
        "Memory.Condition": "C",
        f"{MEMORY}.Name": either("garden", ""),
    },
    "key that an extractor may fill": custom({"SelfManagedConfiguration": DELIVERY})
    | UNFILLED
    | ROLE,
    "three strict keys": strict_keys(*"abc"),
    "equal expiry": preferences(RecordExpirySpecification=expiry(40))
    | {f"{FACTS}.RecordExpirySpecification": expiry("40")},
    "custom beside built-in": custom({"SemanticOverride": {"Extraction": STEP}}) | ROLE,
    "retention by condition": {"Memory.DeletionPolicy": {"Fn::If": ["C", "Retain", "Delete"]}},
    "long life on instances": {
        f"{RUNTIME}.CapacityProviderConfiguration": {"CapacityProviderArn": PARAMETER},
        f"{LIFECYCLE}.MaxLifetime": 86_400,
    },
    "x86 image on x86": {
        IMAGE: f"{REPOSITORY}:amd64",
        f"{RUNTIME}.CpuConfigurations": [{"Architecture": "X86_64"}],
    },
    "image for both": {IMAGE: f"{REPOSITORY}:amd64-arm64"},
    "pointers to secrets": {
        VARIABLES: {
            "TOKEN_SECRET_ID": "bot-token",
            "DB_SECRET": "prod/db",
            "STORE_SECRET": "mydb",
            "BOT_SECRET": "telegram-bot",
            "APP_SECRET": "GardenSettings",
            "OPENAI_API_KEY": "openai-api-key-2",
            "API_KEY": "arn:aws:secretsmanager:us-east-1:123456789012:secret:key",
            "PASSWORD": PARAMETER,
            "DB_HOST": "{{resolve:secretsmanager:db:SecretString:host}}",
            "VAULT_TOKEN": "${arn:aws:bedrock-agentcore:us-east-1:123456789012:token-vault/a}",
            "MAX_TOKENS": "4096",
            "USE_TOKEN": "true",
            "PARTITION_KEY": "pk",
        }
    },
    "budget name with a hash": {"Budget.Properties.Budget.BudgetName": "monthly-3fa9c1d2"},
    "budget name without notifications": {
        "Budget.Properties.Budget.BudgetName": "monthly",
        "Budget.Properties.NotificationsWithSubscribers": REMOVE,
    },
    "a property from the future": {f"{MEMORY}.Sharding": {"Shards": 2}},
}


def test_the_template_that_the_tests_start_from_is_valid_and_clean():
    assert lint(changed()) == []
    assert check(changed()) == ([], [], [], [])


@pytest.mark.parametrize(("edits", "rule"), **cases(MISTAKES))
def test_a_mistake_breaks_its_rule_and_no_other(edits, rule):
    assert rules_broken(edits) == {rule}


@pytest.mark.parametrize("edits", **cases(NEAR_MISSES))
def test_a_near_miss_is_clean(edits):
    assert rules_broken(edits) == set()


def _paths(value, path):
    yield path
    if isinstance(value, dict | list) and not str(value).startswith(("{'Fn::", "{'Ref'")):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _paths(value[key], f"{path}.{key}")


@pytest.mark.parametrize("unknown", [PARAMETER, {"Fn::If": ["C", PARAMETER, PARAMETER]}])
def test_no_value_anywhere_is_guessed_at_when_it_cannot_be_resolved(unknown):
    alarms = {
        path: rules
        for name, resource in changed()["Resources"].items()
        for path in _paths(resource.get("Properties", {}), f"{name}.Properties")
        if not path.endswith("Properties") and (rules := rules_broken({path: unknown}))
    }
    assert alarms == {}


def test_a_finding_gives_the_resource_the_value_and_the_fix():
    (finding,) = check(changed({NAMESPACE: "/{actorId}/{sesionId}/"})).findings
    assert (finding.id, finding.resource) == ("namespace-unknown-variable[sesionId]", "Memory")
    assert "'/{actorId}/{sesionId}/'" in finding.reason
    assert "Did you mean {sessionId}?" in finding.fix


def test_a_finding_names_its_branch_unless_that_is_never_deployed():
    template = changed({NAMESPACE: either("/{actorId}/", "/all/")})
    assert check(template).findings[0].reason.endswith("That is where C is false.")
    assert check(template | {"Conditions": {"C": {"Fn::Equals": [1, 1]}}}).findings == []


def test_a_finding_never_repeats_a_secret():
    review = check(changed({f"{VARIABLES}.API_KEY": "swordfish" * 300}))
    assert len(review.findings) == 2
    assert "swordfish" not in str(review)


@pytest.mark.parametrize(
    ("edits", "rule"),
    [
        ({f"{HARNESS}.AllowedTools": REMOVE}, "harness-default-tools"),
        (
            {f"{VARIABLES}.API_KEY": sub("{{resolve:secretsmanager:${ImageTag}}}")},
            "secret-in-environment",
        ),
    ],
)
def test_what_works_but_is_unwise_is_only_advice(edits, rule):
    review = check(changed(edits))
    assert review.findings == []
    assert [finding.rule for finding in review.advice] == [rule]


@pytest.mark.parametrize(
    ("declared", "findings", "advice"),
    [
        ({"Default": "sk-" + "swordfish" * 3}, 1, 0),
        ({"NoEcho": True}, 0, 1),
        ({"Default": "change-me"}, 0, 0),
    ],
)
def test_a_parameter_does_not_hide_a_secret_in_a_variable(declared, findings, advice):
    template = changed({f"{VARIABLES}.BOT_TOKEN": {"Ref": "Token"}})
    template["Parameters"]["Token"] = {"Type": "String", **declared}
    review = check(template)
    expected = ["secret-in-environment[BOT_TOKEN]"]
    assert [finding.id for finding in review.findings] == expected * findings
    assert [finding.id for finding in review.advice] == expected * advice
    assert "swordfish" not in str(review)


@pytest.mark.parametrize(
    ("id", "reason", "left"),
    [
        ("namespace-mixes-actors[/faq/]", "One FAQ for all", 1),
        ("namespace-mixes-actors", "All of it is public", 0),
        ("namespace-mixes-actors[/faq/]", " ", 2),
        ("memory-not-retained", "Another rule", 2),
    ],
)
def test_an_acknowledgement_covers_what_it_names_and_needs_a_reason(id, reason, left):
    metadata = {"agentcore-review": {"acknowledged": [{"id": id, "reason": reason}]}}
    review = check(changed({NAMESPACE: "/faq/", REFLECTION: "/app/", "Memory.Metadata": metadata}))
    assert len(review.findings) == left
    assert [finding.acknowledged for finding in review.acknowledged] == [reason] * (2 - left)
