import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentcore_review import diff, report
from tests.support.templates import AGENT, CALLER, RUNTIME, VALID, allow, cases, changed

MARKDOWN = MarkdownIt("commonmark").enable("table")


def section(markdown, name):
    return markdown.split(f"### `{name}`\n")[1].split("\n#")[0]


def test_the_report_of_a_hand_written_template(snapshot):
    assert report(VALID) == snapshot


def test_order_and_grouping_of_statements_do_not_show():
    statements = changed()["Resources"]["AgentRole"]["Properties"]["Policies"][0]
    statements = statements["PolicyDocument"]["Statement"]
    one_by_one = [
        original | {"Action": action}
        for original in reversed(statements)
        for action in (
            original["Action"] if isinstance(original["Action"], list) else [original["Action"]]
        )
    ]
    assert report(changed({AGENT: one_by_one})) == report(VALID)


def reading(resource, **more):
    return {f"{CALLER}.+": allow("s3:GetObject", resource, **more)}


def either(then, otherwise):
    return {"Fn::If": ["Prod", then, otherwise]}


def in_group(name):
    properties = {"GroupName": name, "Users": ["ada"]}
    return {"Members": {"Type": "AWS::IAM::UserToGroupAddition", "Properties": properties}}


def lone(kind, **properties):
    return {"Lone": {"Type": f"AWS::{kind}", "Properties": properties}}


CHANGES = {
    "runtime given another role": ({}, {f"{RUNTIME}.RoleArn": {"Fn::GetAtt": "Caller.Arn"}}),
    "another role from elsewhere": (
        {f"{RUNTIME}.RoleArn": f"arn:aws:iam::111122223333:role/{name}"} for name in ("a", "admin")
    ),
    "runtime opened to tokens": (
        {},
        {f"{RUNTIME}.AuthorizerConfiguration": {"CustomJWTAuthorizer": {"DiscoveryUrl": "a"}}},
    ),
    "bucket made public": ({}, {"Bucket.Properties": {"AccessControl": "PublicRead"}}),
    "user moved to another group": (in_group("readers"), in_group("admins")),
    "branches swapped": (reading(either("a", "*")), reading(either("*", "a"))),
    "policy attached in the other branch": (
        {"CallerPolicy.Properties.Roles": [either(*roles)]} for roles in ("ab", "ba")
    ),
    "managed policy in the other branch": (
        {"Caller.Properties.ManagedPolicyArns": [either(*arns)]} for arns in ("ab", "ba")
    ),
    "64 digits that are no asset": (reading(f"arn:aws:s3:::a/{c * 64}/*") for c in "ab"),
    "two values made one": (
        reading("*", Condition={"StringNotEquals": {"a": value}}) for value in (["x", "y"], "x, y")
    ),
    "SAM function's URL opened": (
        lone("Serverless::Function", FunctionUrlConfig={"AuthType": kind})
        for kind in ("AWS_IAM", "NONE")
    ),
    "SAM API's authorizer dropped": (
        lone("Serverless::HttpApi", Auth={"DefaultAuthorizer": name}) for name in ("Jwt", "NONE")
    ),
    "SAM connector made to write": (
        lone("Serverless::Connector", Permissions=[permission]) for permission in ("Read", "Write")
    ),
    "embedded SAM connector made to write": (
        {"F": {"Type": "AWS::Serverless::Function", "Connectors": {"C": {"Properties": given}}}}
        for given in ({"Permissions": ["Read"]}, {"Permissions": ["Write"]})
    ),
    "permission set given a policy": (
        lone("SSO::PermissionSet", ManagedPolicies=[arn]) for arn in "ab"
    ),
    "Cedar policy widened": (
        lone("BedrockAgentCore::Policy", Definition={"Cedar": {"Statement": f"{effect}(...);"}})
        for effect in ("forbid", "permit")
    ),
    "API given a role": (
        {},
        lone("ApiGateway::Method", Integration={"Credentials": {"Fn::GetAtt": "Caller.Arn"}}),
    ),
    "boundary made optional": (
        {"Caller.Properties.PermissionsBoundary": value}
        for value in ("b", either("b", {"Ref": "AWS::NoValue"}))
    ),
    "policy turned to JSON by the template": (
        lone(
            "BedrockAgentCore::ResourcePolicy",
            Policy={"Fn::ToJsonString": {"Statement": [allow("a:B", "*", Principal=who)]}},
        )
        for who in ("111122223333", "*")
    ),
    "resource policy from a parameter": (
        {},
        lone("BedrockAgentCore::ResourcePolicy", Policy={"Ref": "Email"}),
    ),
    "SAM function given a policy": (
        {"F": {"Type": "AWS::Serverless::Function", "Properties": {"Policies": [name]}}}
        for name in ("ReadOnlyAccess", "AdministratorAccess")
    ),
}


@pytest.mark.parametrize("edits", **cases({name: list(pair) for name, pair in CHANGES.items()}))
def test_a_change_of_access_shows_in_the_report_and_the_diff(edits):
    old, new = map(changed, edits)
    assert report(old) != report(new)
    assert diff(old, new).gained


def test_the_conditions_and_mappings_behind_a_policy_show():
    bucket = {"Fn::FindInMap": ["Buckets", {"Ref": "ImageTag"}, "Arn"]}
    template = changed(reading(bucket) | {"CallerPolicy.Condition": "Prod"}) | {
        "Conditions": {"Prod": {"Fn::Equals": [{"Ref": "ImageTag"}, "v1"]}, "Unused": {}},
        "Mappings": {"Buckets": {"v1": {"Arn": "*", "Size": 1}}},
    }
    assert report(template).endswith(
        "\n\n- `condition Prod: <Equals({Ref: ImageTag}, v1)>`\n- `mapping Buckets.v1.Arn: *`\n"
    )


def test_a_permission_gained_through_a_mapping_shows_in_the_diff():
    edits = reading({"Fn::FindInMap": ["Buckets", {"Ref": "ImageTag"}, "Arn"]})
    old, new = (changed(edits) | {"Mappings": {"Buckets": {"v1": {"Arn": a}}}} for a in "a*")
    assert list(map(str, diff(old, new).gained)) == ["The policies use mapping Buckets.v1.Arn: *"]


def test_an_asset_hash_does_not_show():
    one, other = (report(changed(reading(f"arn:aws:s3:::a/{c * 64}.zip"))) for c in "ab")
    assert one == other != report(VALID)


def test_a_conditional_statement_shows_with_its_condition():
    either = {"Fn::If": ["Prod", allow("s3:GetObject", "*"), allow("s3:PutObject", "*")]}
    caller = section(report(changed({f"{CALLER}.+": either})), "Caller")
    assert "| `s3:GetObject` | `*` | `deployed if Prod` |" in caller
    assert "| `s3:PutObject` | `*` | `deployed if not Prod` |" in caller


def test_negations_managed_policies_and_boundaries_show():
    edits = {
        f"{CALLER}.+": {"Effect": "Deny", "NotAction": ["a:B", "a:C"], "NotResource": "arn:x"},
        "Caller.Properties.ManagedPolicyArns": ["arn:aws:iam::aws:policy/ReadOnlyAccess"],
        "Caller.Properties.PermissionsBoundary": {"Ref": "Email"},
    }
    caller = section(report(changed(edits)), "Caller")
    assert "| Deny | `all except a:B, a:C` | `all except arn:x` |" in caller
    assert "permissions of: `arn:aws:iam::aws:policy/ReadOnlyAccess`" in caller
    assert "Permissions boundary: `<parameter Email>`" in caller


def test_a_role_defined_elsewhere_is_marked():
    existing = section(report(changed({"CallerPolicy.Properties.Roles": ["old"]})), "old")
    assert "Defined elsewhere" in existing
    assert "InvokeAgentRuntime" in existing


def test_a_policy_written_as_json_text_shows_under_the_resource_it_guards():
    statement = allow(
        "bedrock-agentcore:InvokeAgentRuntime", "*", Principal={"AWS": "111122223333"}
    )
    properties = {
        "ResourceArn": {"Fn::GetAtt": "Runtime.AgentRuntimeArn"},
        "Policy": json.dumps({"Statement": [statement]}),
    }
    shared = {"Shared": {"Type": "AWS::BedrockAgentCore::ResourcePolicy", "Properties": properties}}
    assert "| Allow | `111122223333` |" in section(report(changed(shared)), "Runtime")


def test_a_policy_that_cannot_be_resolved_is_not_passed_over():
    edits = {"CallerPolicy.Properties.PolicyDocument": {"Fn::ImportValue": "policy"}}
    assert "| Unknown | `<ImportValue(policy)>` |" in section(report(changed(edits)), "Caller")


@given(st.text("`|\\<>*_[]()#!\n\r ab", min_size=1, max_size=12))
@example("x` | <script>\n# y")
def test_text_in_a_policy_stays_text_in_the_markdown(value):
    def structure(resource):
        policy = {"PolicyDocument": {"Statement": allow("a:B", resource)}}
        template = {"Resources": {"P": {"Type": "AWS::IAM::ManagedPolicy", "Properties": policy}}}
        tokens = MARKDOWN.parse(report(template))
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    assert structure(value) == structure("plain")
