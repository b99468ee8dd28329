"""Resources that a template makes indirectly: by a loop, by SAM, or in a nested stack."""

import pytest

from agentcore_review import baseline, check, cost, diff, report
from tests.support.templates import allow, cases, changed, rules_broken

MEMORY = {
    "Type": "AWS::BedrockAgentCore::Memory",
    "DeletionPolicy": "Retain",
    "UpdateReplacePolicy": "Retain",
    "Properties": {"Name": {"Ref": "Team"}, "EventExpiryDuration": 30},
}
NESTED = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "data.yaml"}}
PROFILES = allow("bedrock:InvokeModel", "arn:aws:bedrock:*:*:inference-profile/*")


def for_each(teams, **resources):
    loop = ["Team", teams, {f"{name}&{{Team}}": resource for name, resource in resources.items()}]
    return changed({"Fn::ForEach::Teams": loop}) | {"Transform": ["AWS::LanguageExtensions"]}


def function(*policies):
    properties = {"Policies": list(policies)}
    return {"Function": {"Type": "AWS::Serverless::Function", "Properties": properties}}


def test_each_resource_of_a_loop_is_checked():
    review = check(for_each(["north", "south-east"], Memory=MEMORY))
    assert [(finding.resource, finding.id) for finding in review.findings] == [
        ("Memorysoutheast", "invalid-value[Name]")
    ]
    assert review.advice == []


def test_the_report_follows_references_within_a_loop():
    statement = allow("bedrock-agentcore:GetMemory", {"Ref": {"Fn::Sub": "Memory${Team}"}})
    policy = {"Type": "AWS::IAM::ManagedPolicy", "Properties": {"PolicyDocument": {}}}
    policy["Properties"]["PolicyDocument"]["Statement"] = [statement]
    assert "| `<MemoryB>` |" in report(for_each(["A", "B"], Memory=MEMORY, Policy=policy))


@pytest.mark.parametrize("before", [dict, baseline])
def test_a_loop_may_grow_but_not_shrink(before):
    one, two = (for_each(teams, Memory=MEMORY) for teams in (["A"], ["A", "B"]))
    assert diff(before(one), two).findings == []
    (finding,) = diff(before(two), one).findings
    assert (finding.resource, finding.rule) == ("MemoryB", "memory-removed")


UNSEEN = {
    "loop over a parameter": for_each({"Ref": "Email"}, Memory=MEMORY),
    "nested stack": changed({"Data": NESTED}),
    "SAM application": changed({"Data": {"Type": "AWS::Serverless::Application"}}),
}


@pytest.mark.parametrize("template", **cases(UNSEEN))
def test_no_command_is_silent_on_resources_that_it_cannot_see(template):
    assert ["out of view" in note for note in check(template).not_checked] == [True]
    assert "permissions are not listed" in report(template)
    assert len(cost(template).not_priced) == 1
    assert diff(template, template).findings == diff(changed(), template).findings == []
    assert [finding.rule for finding in diff(template, changed()).findings] == ["unseen-removed"]


def test_a_broad_policy_of_a_sam_function_is_found_by_its_bare_name():
    assert rules_broken(function("BedrockAgentCoreFullAccess")) == {"wildcard-action"}


def test_a_sam_function_s_grant_may_be_completed_by_a_managed_policy():
    statements = {"Statement": [PROFILES]}
    assert rules_broken(function(statements)) == {"profile-without-models"}
    assert rules_broken(function(statements, "AmazonBedrockFullAccess")) == set()


def test_a_sam_function_s_permissions_are_listed_once():
    crud = {"DynamoDBCrudPolicy": {"TableName": {"Ref": "Table"}}}
    new = function({"Statement": [allow("s3:GetObject", "*")]}, crud)
    assert list(map(str, diff(changed(function()), changed(new)).gained)) == [
        "<Function> may do all that is allowed by <{DynamoDBCrudPolicy: {TableName: <Table>}}>",
        "<Function> may s3:GetObject on *",
    ]
