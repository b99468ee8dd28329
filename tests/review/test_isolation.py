"""The guard and the report on who can reach whose data, case by case."""

import json

import pytest

from agentcore_review import diff, report
from tests.support.templates import REMOVE, STRATEGIES, allow, cases, changed

OURS = "bedrock-agentcore"
TAG, COGNITO = "${aws:PrincipalTag/actor}", "cognito-identity.amazonaws.com"
MEMORY, WORKER = {"Ref": "Memory"}, {"Fn::GetAtt": "Caller.Arn"}
DATA = "Data.Properties.Policies.0.PolicyDocument.Statement"
TRUST = "Data.Properties.AssumeRolePolicyDocument.Statement.0"
ACTOR, PATH = f"{OURS}:actorId", f"{OURS}:namespacePath"


def role(*statements, trust=None, **more):
    trust = trust or {"Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    properties = {
        "AssumeRolePolicyDocument": {"Statement": [{"Effect": "Allow", **trust}]},
        "Policies": [{"PolicyDocument": {"Statement": list(statements)}}],
    }
    return {"Type": "AWS::IAM::Role", "Properties": properties | more}


def events(actor, operator="StringEquals", action="ListEvents", **more):
    return allow(f"{OURS}:{action}", MEMORY, Condition={operator: {ACTOR: actor}}, **more)


def records(path, key=PATH):
    return allow(f"{OURS}:RetrieveMemoryRecords", MEMORY, Condition={"StringLike": {key: path}})


def objects(key):
    return allow("s3:GetObject", {"Fn::Join": ["/", [{"Fn::GetAtt": "Bucket.Arn"}, key]]})


def items(key, action="Query"):
    condition = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": key}}
    return allow(f"dynamodb:{action}", {"Fn::GetAtt": "Table.Arn"}, Condition=condition)


def data_role():
    trust = {
        "Principal": {"AWS": WORKER},
        "Action": ["sts:AssumeRole", "sts:TagSession"],
        "Condition": {
            "StringLike": {"aws:RequestTag/actor": "?*"},
            "StringNotLike": {"aws:RequestTag/actor": "*/*"},
        },
    }
    statements = events(TAG), records(f"/app/{TAG}/*"), objects(f"{TAG}/*"), items(TAG)
    return role(*statements, trust=trust)


def cognito_role():
    trust = {
        "Principal": {"Federated": COGNITO},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": {f"{COGNITO}:aud": "pool"}},
    }
    return role(events(f"${{{COGNITO}:sub}}"), trust=trust)


def isolated(edits=None):
    roles = {"Data": data_role(), "Web": cognito_role(), "Canary": role(events("canary"))}
    roles["Admin"] = role(allow(f"{OURS}:CreateEvent", MEMORY))
    both = roles | (edits or {})
    return changed({k: v for k, v in both.items() if k not in roles or v is not REMOVE})


def memory_policy(principal, **more):
    statement = allow(f"{OURS}:ListEvents", "*", Principal=principal, **more)
    properties = {"ResourceArn": MEMORY, "Policy": json.dumps({"Statement": [statement]})}
    return {"Open": {"Type": "AWS::BedrockAgentCore::ResourcePolicy", "Properties": properties}}


def sam(template, **arguments):
    properties = {"Policies": [{template: arguments}]}
    return {"Function": {"Type": "AWS::Serverless::Function", "Properties": properties}}


def connector(source, destination, permission="Read"):
    properties = {"Source": source, "Destination": destination, "Permissions": [permission]}
    return {"Link": {"Type": "AWS::Serverless::Connector", "Properties": properties}}


def connected(**destination):
    link = {"Properties": {"Destination": [destination], "Permissions": ["Write"]}}
    return {"Function": {"Type": "AWS::Serverless::Function", "Connectors": {"Link": link}}}


ON_CANARY = {"Type": "AWS::Lambda::Function", "Properties": {"Role": {"Fn::GetAtt": "Canary.Arn"}}}
WEB, CANARY = (DATA.replace("Data", name) for name in ("Web", "Canary"))
LOSSES = {
    "condition dropped": ({f"{DATA}.0.Condition": REMOVE}, "that of every user (ListEvents)"),
    "condition optional": ({f"{DATA}.0": events(TAG, "StringEqualsIfExists")}, "leaves out"),
    "condition in one branch": (
        {f"{DATA}.0": events({"Fn::If": ["C", TAG, {"Ref": "AWS::NoValue"}]})},
        "every user",
    ),
    "tag with a default": (
        {f"{DATA}.0": events("${aws:PrincipalTag/actor, 'boss'}"), f"{TRUST}.Condition": REMOVE},
        "the user boss",
    ),
    "prefix of the tag": ({f"{DATA}.0": events(f"{TAG}*", "StringLike")}, "starts with"),
    "any case": ({f"{DATA}.0": events(TAG, "StringEqualsIgnoreCase")}, "another case"),
    "one more user": ({f"{DATA}.0": events([TAG, "boss"])}, "the user boss"),
    "wider path": ({f"{DATA}.1": records("/app/*")}, "every user"),
    "path without its slash": ({f"{DATA}.1": records(f"/app/{TAG}")}, "starts with"),
    "another action, unconfined": ({f"{DATA}.+": allow(f"{OURS}:GetEvent", "*")}, "GetEvent"),
    "records moved into any namespace": (
        {
            f"{DATA}.+": records(f"/app/{TAG}/*", f"{OURS}:sourceNamespace")
            | {"Action": f"{OURS}:BatchUpdateMemoryRecords"}
        },
        "every user (BatchUpdateMemoryRecords)",
    ),
    "whole bucket": ({f"{DATA}.2": objects("*")}, "data in <Bucket>"),
    "whole table": ({f"{DATA}.3.Condition": REMOVE}, "data in <Table>"),
    "scan": ({f"{DATA}.3": items(TAG, "Scan")}, "(Scan)"),
    "managed policy": (
        {"Canary.Properties.ManagedPolicyArns": ["arn:aws:iam::aws:policy/ReadOnlyAccess"]},
        "every user",
    ),
    "tag no longer demanded": ({f"{TRUST}.Condition.StringLike": REMOVE}, "without the tag"),
    "tag may hold a slash": ({f"{TRUST}.Condition.StringNotLike": REMOVE}, "slash"),
    "another principal trusted": ({f"{TRUST}.Principal.AWS": [WORKER, "123456789012"]}, "any user"),
    "identity dropped": ({f"{WEB}.0.Condition": REMOVE}, "<Web> reached one user's data"),
    "any pool": ({f"{TRUST}.Condition".replace("Data", "Web"): REMOVE}, "any identity pool"),
    "fixed actor widened": ({f"{CANARY}.0": events("canary*", "StringLike")}, "canary"),
    "new role": ({"New": role(allow(f"{OURS}:ListEvents", MEMORY))}, "<New> had no access"),
    "new role, by the memory's name": (
        {"New": role(allow(f"{OURS}:ListEvents", f"arn:aws:{OURS}:*:*:memory/garden-*"))},
        "<New> had no access",
    ),
    "a literal prefix in a table": ({f"{DATA}.3": items([TAG, "team*"])}, "matches team*"),
    "a literal prefix in a bucket": ({f"{DATA}.+": objects("team*")}, "matches team*"),
    "an index": (
        {f"{DATA}.+": allow("dynamodb:Query", {"Fn::Sub": "${Table.Arn}/index/byDay"})},
        "data in <Table>",
    ),
    "PartiQL": ({f"{DATA}.+": allow("dynamodb:PartiQLSelect", "*")}, "data in <Table>"),
    "the list of users": ({f"{DATA}.+": allow(f"{OURS}:ListActors", MEMORY)}, "list of ids"),
    "a new role that anyone may assume": (
        {"New": data_role(), f"{TRUST}.Principal".replace("Data", "New"): "*"},
        "Anyone can now assume <New> as any user",
    ),
    "a role renamed and widened": (
        {"Canary": REMOVE, "Probe": role(events("*", "StringLike"))},
        "<Probe> reached one user's data",
    ),
    "a right to change IAM": ({f"{DATA}.+": allow("iam:PutRolePolicy", "*")}, "change IAM"),
    "updating the memory": ({f"{DATA}.+": allow(f"{OURS}:UpdateMemory", MEMORY)}, "UpdateMemory"),
    "deleting the memory": ({f"{DATA}.+": allow(f"{OURS}:DeleteMemory", MEMORY)}, "DeleteMemory"),
    "a stream": (
        {f"{DATA}.+": allow("dynamodb:GetRecords", {"Fn::GetAtt": "Table.StreamArn"})},
        "every user (GetRecords)",
    ),
    "SAM's template for a table": (
        sam("DynamoDBReadPolicy", TableName={"Ref": "Table"}),
        "<Table>",
    ),
    "SAM's template for a bucket": (sam("S3CrudPolicy", BucketName={"Ref": "Bucket"}), "<Bucket>"),
    "a connector to a table": (
        {"Function": ON_CANARY} | connector({"Id": "Function"}, {"Id": "Table"}),
        "<Canary> had no access to <Table>",
    ),
    "a connector from a table's stream": (
        {"Function": ON_CANARY} | connector({"Id": "Table"}, {"Id": "Function"}),
        "every user (GetRecords)",
    ),
    "a connector by role and ARN": (
        connector(
            {"Type": "AWS::Lambda::Function", "RoleName": {"Ref": "Data"}},
            {"Type": "AWS::S3::Bucket", "Arn": {"Fn::GetAtt": "Bucket.Arn"}},
        ),
        "<Data> reached one user's data in <Bucket>",
    ),
    "an embedded connector": (connected(Id="Bucket"), "<Function> had no access to <Bucket>"),
    "resource policy": (memory_policy("*"), "Anyone had no access to <Memory>"),
}
HARMLESS = {
    "another action, confined": {f"{DATA}.+": events(TAG, action="GetEvent")},
    "exact namespaces too": {f"{DATA}.+": records(f"/app/{TAG}/*", f"{OURS}:namespace")},
    "a shared namespace": {f"{DATA}.+": records("/faq/", f"{OURS}:namespace")},
    "a second partition for each user": {f"{DATA}.+": items(f"{TAG}#index")},
    "a shared prefix": {f"{DATA}.+": objects("skills/*")},
    "partitions that are not users'": {"New": role(items("chat#*"))},
    "a new role for one user at a time": {"New": data_role()},
    "a new role for an identity pool": {"New": cognito_role()},
    "a new role for one fixed user": {"New": role(events("probe"), records("/app/probe/*"))},
    "more for a role that reached everyone": {
        f"{DATA}.+".replace("Data", "Admin"): allow(f"{OURS}:ListEvents", MEMORY)
    },
    "an Allow for all with a Deny for others": {
        f"{DATA}.0.Condition": REMOVE,
        f"{DATA}.+": events(TAG, "StringNotEquals", Effect="Deny"),
    },
    "an Allow for all inside a boundary": {
        "Limit": {
            "Type": "AWS::IAM::ManagedPolicy",
            "Properties": {"PolicyDocument": {"Statement": [events(TAG)]}},
        },
        "New": role(allow("*", "*"), PermissionsBoundary={"Ref": "Limit"}),
        f"{DATA}.+": allow("iam:*", "*"),
        "Data.Properties.PermissionsBoundary": {"Ref": "Limit"},
    },
    "a new memory": {
        "Second": {"Type": "AWS::BedrockAgentCore::Memory"},
        "New": role(allow(f"{OURS}:ListEvents", {"Ref": "Second"})),
    },
    "a role renamed": {"Admin": REMOVE, "Operator": role(allow(f"{OURS}:CreateEvent", MEMORY))},
    "a condition chosen between two safe ones": {
        f"{DATA}.0.Condition": {
            "Fn::If": ["C", events(TAG)["Condition"], events(TAG, "StringLike")["Condition"]]
        }
    },
    "SAM's template for another table": sam("DynamoDBCrudPolicy", TableName="other"),
    "a connector to another bucket": connected(Type="AWS::S3::Bucket", Arn="arn:aws:s3:::other"),
    "assuming a role that trusts someone else": {f"{CANARY}.+": allow("sts:AssumeRole", "*")},
    "a role removed": {"Data": {"Type": "AWS::SNS::Topic"}},
}


@pytest.mark.parametrize(("edits", "words"), **cases(LOSSES))
def test_a_loss_of_isolation_fails_the_guard(edits, words):
    found = diff(isolated(), isolated(edits)).findings
    assert {finding.rule for finding in found} == {"isolation-lost"}
    assert any(words in finding.reason for finding in found), found


@pytest.mark.parametrize("edits", **cases(HARMLESS))
def test_a_change_that_keeps_users_apart_passes(edits):
    assert diff(isolated(), isolated(edits)).findings == []


@pytest.mark.parametrize("name", ["condition dropped", "wider path", "tag no longer demanded"])
def test_restoring_isolation_passes(name):
    assert diff(isolated(LOSSES[name][0]), isolated()).findings == []


@pytest.mark.parametrize(
    ("guard", "words"),
    [
        ({"Null": {f"{OURS}:namespace": "true"}}, "both a namespace and a path"),
        ({"StringNotLike": {"aws:PrincipalTag/actor": "*/*"}}, "a tag that holds a slash"),
    ],
)
def test_dropping_a_guard_against_a_trick_fails(guard, words):
    unguarded = records(f"/app/{TAG}/*")
    guarded = unguarded | {"Condition": unguarded["Condition"] | guard}
    any_tag = {f"{TRUST}.Condition.StringNotLike": REMOVE}
    old, new = (isolated({f"{DATA}.1": statement} | any_tag) for statement in (guarded, unguarded))
    (finding,) = diff(old, new).findings
    assert words in finding.reason


def granting(statement):
    return {f"{DATA}.+": statement}


def imported(path):
    return granting(records(path) | {"Resource": {"Fn::ImportValue": "memory"}})


def trusting(principal, **limits):
    return {f"{TRUST}.Principal.AWS": principal, f"{TRUST}.Condition.ArnLike": limits}


def by_session(pattern):
    condition = {"StringLike": {f"{OURS}:sessionId": pattern}}
    return {"New": role(allow(f"{OURS}:ListEvents", MEMORY, Condition=condition))}


ROOT = {"Fn::Sub": "arn:aws:iam::${AWS::AccountId}:root"}
ROLES = "arn:aws:iam::123456789012:role"
IF_STRICT = {"Fn::If": ["Strict", events(TAG)["Condition"], {"Ref": "AWS::NoValue"}]}
NARROW_AND_WIDE = {
    "a namespace that no strategy has": (
        granting(records(f"/notes/{TAG}/*")),
        granting(records("/notes/*")),
    ),
    "an imported memory": (imported(f"/users/{TAG}/*"), imported("/users/*")),
    "a named user of an imported memory": (imported("/app/ada/*"), imported("/app/ada*")),
    "a named user in a bucket": (
        {f"{DATA}.2": objects(f"home/{TAG}/*")},
        {f"{DATA}.2": objects(f"home/{TAG}/*")} | granting(objects("home/ada/*")),
    ),
    "sessions": (by_session(f"{TAG}-*"), by_session("*")),
    "a condition that one branch has": (
        {f"{DATA}.0.Condition": IF_STRICT},
        {f"{DATA}.0.Condition": REMOVE},
    ),
    "the whole account": ({}, trusting(ROOT)),
    "more roles of the account": (
        trusting(ROOT, **{"aws:PrincipalArn": f"{ROLES}/worker"}),
        trusting(ROOT, **{"aws:PrincipalArn": f"{ROLES}/*"}),
    ),
    "a resource policy without its limit": (
        memory_policy("*", Condition={"StringEquals": {"aws:PrincipalOrgID": "o-1"}}),
        memory_policy("*"),
    ),
    "a role where there was none": (
        {"Runtime.Properties.RoleArn": WORKER},
        {"Runtime.Properties.RoleArn": {"Fn::GetAtt": "Admin.Arn"}},
    ),
}


@pytest.mark.parametrize(("narrow", "wide"), **cases(NARROW_AND_WIDE))
def test_widening_fails_and_narrowing_passes(narrow, wide):
    assert {f.rule for f in diff(isolated(narrow), isolated(wide)).findings} == {"isolation-lost"}
    assert diff(isolated(wide), isolated(narrow)).findings == []


def assuming(name, **more):
    return allow("sts:AssumeRole", {"Fn::GetAtt": f"{name}.Arn"}, **more)


def trusts(principal, **more):
    return {"Principal": {"AWS": principal}, "Action": "sts:AssumeRole", **more}


def admin(trust):
    return {"Admin": role(allow(f"{OURS}:ListEvents", MEMORY), trust=trust)}


ONLY_WORKER = {"ArnEquals": {"aws:PrincipalArn": WORKER}}
OWN_TAG = {"StringEquals": {"aws:RequestTag/actor": TAG}}
HOP = {"Hop": role(trust=trusts(ROOT))}
ROUTES = {
    "a role with the whole memory": (admin(trusts(ROOT)), assuming("Admin"), True),
    "an account by its number": (admin(trusts("123456789012")), allow("sts:*", "*"), True),
    "a role as any user": (trusting(ROOT), assuming("Data"), True),
    "a chain": (HOP | admin(trusts({"Fn::GetAtt": "Hop.Arn"})), assuming("Hop"), True),
    "a role as its own user": (trusting(ROOT), assuming("Data", Condition=OWN_TAG), False),
    "a role with no data": (HOP | admin(trusts(ROOT)), assuming("Hop"), False),
    "a role for another": (admin(trusts(ROOT, Condition=ONLY_WORKER)), assuming("Admin"), False),
}


@pytest.mark.parametrize(("roles", "statement", "fails"), **cases(ROUTES))
def test_a_new_right_to_assume_a_role_fails_if_it_leads_to_other_users(roles, statement, fails):
    old, new = isolated(roles), isolated(roles | {f"{CANARY}.+": statement})
    reasons = [finding.reason for finding in diff(old, new).findings]
    assert {reason.startswith("<Canary> can now assume") for reason in reasons} == {fails} - {False}
    assert diff(new, new).findings == diff(new, old).findings == []


@pytest.mark.parametrize(
    ("namespace", "fails"),
    [("/help/en/faq/{actorId}/", True), ("/help/en/faq/", True), ("/app/{actorId}/more/", False)],
)
def test_a_new_strategy_fails_if_a_shared_grant_covers_it(namespace, fails):
    shared = granting(records("/help/en/faq/*"))
    strategy = {"UserPreferenceMemoryStrategy": {"Name": "more", "NamespaceTemplates": [namespace]}}
    found = diff(isolated(shared), isolated(shared | {f"{STRATEGIES}.+": strategy})).findings
    assert [f.id for f in found] == ["isolation-lost[<Data> in <Memory>]"] * fails


def test_letting_the_caller_choose_its_source_identity_fails():
    free = trusts(WORKER, Action=["sts:AssumeRole", "sts:SetSourceIdentity"])
    pinned = free | {"Condition": {"StringEquals": {"sts:SourceIdentity": "${aws:username}"}}}
    old, new = (
        isolated({"New": role(events("${aws:SourceIdentity}"), trust=t)}) for t in (pinned, free)
    )
    (finding,) = diff(old, new).findings
    assert finding.reason == "<Caller.Arn> can now assume <New> as any user."
    assert diff(new, old).findings == []


def test_another_spelling_of_the_account_passes():
    old, new = isolated(trusting(ROOT)), isolated(trusting({"Ref": "AWS::AccountId"}))
    assert diff(old, new).findings == []


def test_a_wider_default_of_a_parameter_fails():
    old, new = (isolated({f"{CANARY}.0": events({"Ref": "Who"}, "StringLike")}) for _ in "12")
    old["Parameters"]["Who"] = {"Type": "String", "Default": "canary"}
    new["Parameters"]["Who"] = {"Type": "String", "Default": "*"}
    (finding,) = diff(old, new).findings
    assert "take their defaults" in finding.reason


def test_moving_an_agent_to_a_wider_role_fails():
    moved = isolated({"Runtime.Properties.RoleArn": {"Fn::GetAtt": "Admin.Arn"}})
    (finding,) = diff(isolated(), moved).findings
    assert finding.reason.startswith("<Runtime> reached one user's data in <Memory>")


def test_a_loss_can_be_accepted_by_its_id():
    old, new = isolated(), isolated(LOSSES["new role"][0])
    assert diff(old, new, ignore=["isolation-lost[<New> in <Memory>]"]).findings == []


def test_the_report_opens_with_who_can_reach_whose_memory():
    opening = report(isolated()).split("## ")[1].replace("`", "")
    assert "| <Admin> | write | every user | <Memory> |  |" in opening
    assert "| <Canary> | read | the user canary | <Memory> |  |" in opening
    assert (
        "| <Data> | read | the user in aws:PrincipalTag/actor | <Memory> | <Caller.Arn>" in opening
    )
    assert f"| <Web> | read | the user in {COGNITO}:sub |" in opening


DENY = allow("s3:DeleteObject", "*", Effect="Deny")
ON_TLS = {"Condition": {"Bool": {"aws:SecureTransport": "true"}}}


@pytest.mark.parametrize(
    ("old", "new", "fails"),
    [
        ([], [allow("sqs:SendMessage", "*")], True),
        ([DENY], [], True),
        ([allow("sqs:*", "*", **ON_TLS)], [allow("sqs:*", "*")], True),
        ([allow("sqs:*", "*")], [allow("sqs:SendMessage", "arn:aws:sqs:*:*:a", **ON_TLS)], False),
        ([], [DENY], False),
    ],
)
def test_the_flag_fails_on_a_permission_gained_but_not_on_one_narrowed(old, new, fails):
    before, after = ({"Resources": {"Role": role(*statements)}} for statements in (old, new))
    assert diff(before, after).findings == []
    assert bool(diff(before, after, fail_on_gain=True).findings) == fails
