import json

import pytest

from agentcore_review import Changes, baseline, diff
from tests.support.templates import (
    AGENT,
    CALLER,
    EPISODES,
    FACTS,
    HARNESS,
    MEMORY,
    REMOVE,
    STRATEGIES,
    SUMMARIES,
    TRUST,
    VALID,
    allow,
    cases,
    changed,
)

MANAGED = f"{HARNESS}.Memory.ManagedMemoryConfiguration"
RESOURCES = changed()["Resources"]
OVERRIDE = {"Name": "facts", "Configuration": {"SemanticOverride": {}}}
FACTS_NAMESPACE = {"NamespaceTemplates": ["/{tenant}/{actorId}/facts/"]}


def lifecycle(days, **scope):
    rule = {"Status": "Enabled", "ExpirationInDays": days, **scope}
    return {"Bucket.Properties": {"LifecycleConfiguration": {"Rules": [rule]}}}


def notes(template):
    return {"Memory.Metadata": {"agentcore-review": {"namespaces": [template]}}}


def only_in_prod(value, otherwise=None):
    return {"Fn::If": ["Prod", value, otherwise or {"Ref": "AWS::NoValue"}]}


LOSSES = {
    "retained only in one branch": (
        {"Memory.DeletionPolicy": only_in_prod("Retain", "Delete")},
        "memory-no-longer-retained",
    ),
    "strategy made conditional": (
        {f"{STRATEGIES}.1": only_in_prod(RESOURCES["Memory"]["Properties"]["MemoryStrategies"][1])},
        "strategy-removed",
    ),
    "sooner in one branch": (
        {f"{MEMORY}.EventExpiryDuration": only_in_prod(90, 7)},
        "expiry-shortened",
    ),
    "objects expire on a date": (
        {
            "Bucket.Properties": {
                "LifecycleConfiguration": {"Rules": [{"Status": "Enabled", "ExpirationDate": "x"}]}
            }
        },
        "expiry-shortened",
    ),
    "key disabled": ({"Key.Properties.Enabled": False}, "key-disabled"),
    "memory renamed": ({f"{MEMORY}.Name": "orchard"}, "memory-replaced"),
    "memory's key dropped": ({f"{MEMORY}.EncryptionKeyArn": REMOVE}, "memory-replaced"),
    "memory moved": ({"Memory": REMOVE, "Moved": RESOURCES["Memory"]}, "memory-removed"),
    "memory made conditional": ({"Memory.Condition": "Prod"}, "memory-removed"),
    "memory not retained": ({"Memory.DeletionPolicy": "Delete"}, "memory-no-longer-retained"),
    "key removed": ({f"{MEMORY}.IndexedKeys.0": REMOVE}, "indexed-key-removed"),
    "all keys removed": ({f"{MEMORY}.IndexedKeys": REMOVE}, "indexed-key-removed"),
    "key retyped": ({f"{MEMORY}.IndexedKeys.0.Type": "NUMBER"}, "indexed-key-retyped"),
    "strategy removed": ({f"{STRATEGIES}.1": REMOVE}, "strategy-removed"),
    "strategy renamed": ({f"{SUMMARIES}.Name": "digests"}, "strategy-renamed"),
    "strategy made custom": (
        {f"{STRATEGIES}.0": {"CustomMemoryStrategy": OVERRIDE | FACTS_NAMESPACE}},
        "strategy-retyped",
    ),
    "strategy moved": ({f"{FACTS}.NamespaceTemplates.0": "/{actorId}/"}, "namespace-moved"),
    "reflections moved": (
        {f"{EPISODES}.ReflectionConfiguration.NamespaceTemplates.0": "/app/{actorId}/"},
        "namespace-moved",
    ),
    "events expire sooner": ({f"{MEMORY}.EventExpiryDuration": 30}, "expiry-shortened"),
    "records start to expire": (
        {f"{FACTS}.RecordExpirySpecification": {"RecordExpiryDurationDays": 900}},
        "expiry-shortened",
    ),
    "table named": ({"Table.Properties.TableName": "ledger"}, "table-replaced"),
    "table rekeyed": ({"Table.Properties.KeySchema.0.AttributeName": "id"}, "table-replaced"),
    "table key retyped": (
        {"Table.Properties.AttributeDefinitions.0.AttributeType": "N"},
        "table-replaced",
    ),
    "table made global": ({"Table.Type": "AWS::DynamoDB::GlobalTable"}, "table-removed"),
    "items start to expire": (
        {"Table.Properties.TimeToLiveSpecification": {"AttributeName": "at", "Enabled": True}},
        "expiry-shortened",
    ),
    "bucket named": ({"Bucket.Properties": {"BucketName": "files"}}, "bucket-replaced"),
    "objects start to expire": (lifecycle(30), "expiry-shortened"),
    "key removed from the stack": ({"Key": REMOVE}, "key-removed"),
    "harness renamed": ({f"{HARNESS}.HarnessName": "aide"}, "harness-replaced"),
    "harness key added": ({f"{MANAGED}.EncryptionKeyArn": "arn"}, "harness-replaced"),
    "harness memory off": ({f"{HARNESS}.Memory": {"Disabled": {}}}, "harness-memory-removed"),
    "harness strategy removed": ({f"{MANAGED}.Strategies": ["SEMANTIC"]}, "strategy-removed"),
    "harness back to default expiry": ({f"{HARNESS}.Memory": REMOVE}, "expiry-shortened"),
}
SAFE = {
    "nothing": {},
    "key added": {f"{MEMORY}.IndexedKeys.+": {"Key": "bed", "Type": "STRING"}},
    "strategy added": {f"{STRATEGIES}.+": {"UserPreferenceMemoryStrategy": {"Name": "likes"}}},
    "strategies reordered": {
        STRATEGIES: RESOURCES["Memory"]["Properties"]["MemoryStrategies"][::-1]
    },
    "namespace under the older field": {
        f"{FACTS}.NamespaceTemplates": REMOVE,
        f"{FACTS}.Namespaces": FACTS_NAMESPACE["NamespaceTemplates"],
    },
    "expiry lengthened": {f"{MEMORY}.EventExpiryDuration": "365"},
    "expiry by parameter": {f"{MEMORY}.EventExpiryDuration": {"Ref": "ImageTag"}},
    "same key, spelled otherwise": {f"{MEMORY}.EncryptionKeyArn": {"Fn::Sub": "${Key.Arn}"}},
    "retained more": {"Memory.DeletionPolicy": "Retain"},
    "second memory": {"Second": RESOURCES["Memory"]},
    "runtime replaced": {"Runtime.Properties.AgentRuntimeName": "other"},
}


@pytest.mark.parametrize("old", [changed(), baseline(VALID)], ids=["template", "baseline"])
class TestAgainst:
    @pytest.mark.parametrize(("edits", "rule"), **cases(LOSSES))
    def test_a_change_that_loses_data_is_found(self, old, edits, rule):
        assert {finding.rule for finding in diff(old, changed(edits)).findings} == {rule}

    @pytest.mark.parametrize("edits", **cases(SAFE))
    def test_a_safe_change_is_clean(self, old, edits):
        assert diff(old, changed(edits)).findings == []


def test_a_finding_says_what_is_lost_and_the_safe_way():
    (finding,) = diff(VALID, changed({f"{MEMORY}.Name": "orchard"})).findings
    assert "from garden to orchard" in finding.reason
    assert "every event and record is left behind" in finding.reason
    assert "agentcore-assistant memory export" in finding.fix


@pytest.mark.parametrize("before", [changed, lambda edits: baseline(changed(edits))])
def test_moving_directly_written_records_strands_them(before):
    (finding,) = diff(before(notes("/a/{actorId}/")), changed(notes("/b/{actorId}/"))).findings
    assert finding.id == "namespace-moved[/a/{actorId}/]"


@pytest.mark.parametrize("before", [dict, baseline])
def test_the_conditions_and_mappings_behind_a_resource_are_compared(before):
    def template(stage="prod", name="garden", days=30, **more_rows):
        edits = {
            f"{MEMORY}.{field}": {"Fn::FindInMap": ["Stages", {"Ref": "ImageTag"}, field]}
            for field in ("Name", "EventExpiryDuration")
        }
        return changed(edits | {"Memory.Condition": "On"}) | {
            "Conditions": {
                "On": {"Fn::Not": [{"Condition": "Off"}]},
                "Off": {"Fn::Equals": [{"Ref": "ImageTag"}, stage]},
            },
            "Mappings": {"Stages": {"a": {"Name": name, "EventExpiryDuration": days}, **more_rows}},
        }

    def found(**changes):
        return [finding.id for finding in diff(before(template()), template(**changes)).findings]

    assert found(days=60, b={"Name": "other"}) == []
    assert found(stage="dev") == ["input-changed[condition Off]"]
    assert found(name="orchard") == ["input-changed[mapping Stages.a.Name]"]
    assert found(days=7) == ["input-changed[mapping Stages.a.EventExpiryDuration]"]


def using(arn, **more):
    return {"AgentCoreMemoryConfiguration": {"Arn": arn, **more}}


def harness(memory, name="helper"):
    return changed({f"{HARNESS}.Memory": memory, f"{HARNESS}.HarnessName": name})


def by_parameter(path, default, written=None, **declared):
    parameter = {"Type": "String", "Default": default, **declared}
    return changed({path: written or {"Ref": "P"}}) | {"Parameters": {"P": parameter}}


def made_if(name, definition, default="yes"):
    return by_parameter("Memory.Condition", default, name) | {"Conditions": {name: definition}}


def simple_table(name):
    table = {"Type": "AWS::Serverless::SimpleTable", "Properties": {"TableName": name}}
    return changed({"Simple": table})


NAME, DAYS = f"{MEMORY}.Name", f"{MEMORY}.EventExpiryDuration"
IS_YES = {"Fn::Equals": [{"Ref": "P"}, "yes"]}
OFF, TAGGED = {"Disabled": {}}, [{"Key": "scratch", "Value": "yes"}]
SSM = "AWS::SSM::Parameter::Value<String>"
# The old template, the new one, and the rule that the change breaks, if any.
PAIRS = {
    "default of a name": (by_parameter(NAME, "a"), by_parameter(NAME, "b"), "memory-replaced"),
    "default of a number in a name": (
        *(by_parameter(NAME, version, {"Fn::Sub": "garden_${P}"}) for version in (0, 1)),
        "memory-replaced",
    ),
    "path of a name in Parameter Store": (
        *(by_parameter(NAME, path, Type=SSM) for path in ("/a", "/b")),
        "memory-replaced",
    ),
    "shorter default": (by_parameter(DAYS, 90), by_parameter(DAYS, 7), "expiry-shortened"),
    "longer default": (by_parameter(DAYS, 7), by_parameter(DAYS, 90), None),
    "shorter by a new parameter": (changed(), by_parameter(DAYS, 7), "expiry-shortened"),
    "shorter than the old default": (by_parameter(DAYS, 365), changed(), "expiry-shortened"),
    "deleted by default": (
        changed(),
        by_parameter("Memory.DeletionPolicy", "Delete"),
        "memory-no-longer-retained",
    ),
    "default given": (by_parameter(NAME, None), by_parameter(NAME, "a"), None),
    "default dropped": (by_parameter(NAME, "a"), by_parameter(NAME, None), None),
    "default of something else": (
        *(by_parameter(f"{MEMORY}.Description", default) for default in "ab"),
        None,
    ),
    "default behind a condition": (
        made_if("On", IS_YES),
        made_if("On", IS_YES, "no"),
        "input-changed",
    ),
    "condition renamed": (made_if("On", IS_YES), made_if("Wanted", IS_YES), None),
    "another condition": (
        made_if("On", IS_YES),
        made_if("Off", {"Fn::Not": [IS_YES]}),
        "memory-removed",
    ),
    "SAM table renamed": (simple_table("a"), simple_table("b"), "table-replaced"),
    "objects kept longer": (changed(lifecycle(30)), changed(lifecycle(60)), None),
    "a cache expires": (changed(lifecycle(60)), changed(lifecycle(7, Id="ExpireCache")), None),
    "fewer objects expire": (
        changed(lifecycle(7, Prefix="tmp/")),
        changed(lifecycle(7, Prefix="tmp/a/", TagFilters=TAGGED)),
        None,
    ),
    "untagged objects expire too": (
        changed(lifecycle(7, TagFilters=TAGGED)),
        changed(lifecycle(7)),
        "expiry-shortened",
    ),
    "harness given another memory": (
        harness(using("a")),
        harness(using("b")),
        "harness-memory-removed",
    ),
    "harness given another actor": (
        *(harness(using("a", ActorId=actor)) for actor in "ab"),
        "harness-memory-removed",
    ),
    "harness's memory spelled otherwise": (
        harness(using({"Ref": "Memory"})),
        harness(using({"Fn::GetAtt": "Memory.MemoryArn"})),
        None,
    ),
    "harness with an optional memory renamed": (
        *(harness(only_in_prod(using("a"), OFF), name) for name in "ab"),
        None,
    ),
    "harness given an optional memory": (
        harness(OFF),
        harness(only_in_prod(using("a"), OFF)),
        None,
    ),
    "harness's memory made optional": (
        harness(using("a")),
        harness(only_in_prod(using("a"), OFF)),
        "harness-memory-removed",
    ),
    "harness with an optional managed memory removed": (
        harness(only_in_prod(OFF)),
        changed({"Harness": REMOVE}),
        "harness-removed",
    ),
}


@pytest.mark.parametrize("before", [dict, baseline])
@pytest.mark.parametrize(("old", "new", "rule"), **cases(PAIRS))
def test_a_change_from_another_start_is_judged_once(before, old, new, rule):
    assert [finding.rule for finding in diff(before(old), new).findings] == ([rule] if rule else [])


def test_a_loss_by_a_default_says_so():
    (finding,) = diff(by_parameter(NAME, "a"), by_parameter(NAME, "b")).findings
    assert "from a to b" in finding.reason
    assert finding.reason.endswith("That is where the parameters take their defaults.")


def test_a_baseline_keeps_no_default_that_is_secret_or_unused():
    assert "swordfish" not in str(baseline(by_parameter(NAME, "swordfish", NoEcho=True)))
    assert "swordfish" not in str(baseline(by_parameter(f"{MEMORY}.Description", "swordfish")))


def test_an_acknowledgement_in_the_template_does_not_excuse_a_loss():
    metadata = {"agentcore-review": {"acknowledged": [{"id": "memory-replaced", "reason": "Once"}]}}
    new = changed({f"{MEMORY}.Name": "orchard", "Memory.Metadata": metadata})
    assert [finding.acknowledged for finding in diff(VALID, new).findings] == [None]


def test_permissions_gained_and_lost_are_listed_and_are_not_findings():
    new = changed({f"{CALLER}.+": allow("s3:GetObject", "*"), f"{TRUST}.Condition": REMOVE})
    changes = diff(VALID, new)
    assert changes.findings == []
    trusted = "bedrock-agentcore.amazonaws.com may sts:AssumeRole on <AgentRole>"
    assert list(map(str, changes.gained)) == [
        "<Caller> may s3:GetObject on *",
        f"{trusted} (policy of <AgentRole>)",
    ]
    assert list(map(str, changes.lost)) == [
        f"{trusted} if aws:SourceAccount StringEquals <AWS::AccountId> (policy of <AgentRole>)"
    ]


def test_splitting_a_statement_changes_no_permission():
    key = {"Fn::GetAtt": "Key.Arn"}
    split = {
        f"{AGENT}.1": allow("kms:Decrypt", [key]),
        f"{AGENT}.+": allow(["kms:GenerateDataKey", "kms:DescribeKey"], key),
    }
    assert diff(VALID, changed(split)) == Changes([], [], [])


def test_a_baseline_holds_no_policy_and_no_stateless_resource():
    taken = baseline(VALID)
    assert list(taken["Resources"]) == ["Bucket", "Harness", "Key", "Memory", "Table"]
    assert "Statement" not in json.dumps(taken)
    assert diff(taken, VALID) == Changes([], [], [], policies_compared=False)


def test_strategies_that_share_a_name_do_not_differ_from_themselves():
    kinds = ("SemanticMemoryStrategy", "UserPreferenceMemoryStrategy")
    template = changed({STRATEGIES: [{kind: {"Name": "same"}} for kind in kinds]})
    assert diff(baseline(template), template).findings == []
