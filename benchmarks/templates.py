"""Large templates for `agentcore-review`: Sprout over and over, with roles that share its data."""

import json
import re
from typing import Any

from agentcore_review.reader.app import MEMORY

Resources = dict[str, Any]

_TEAMS = 5
_KEY_USE = ["kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKey"]
_ACCOUNT = {"AWS": {"Fn::Sub": "arn:aws:iam::${AWS::AccountId}:root"}}
_LAMBDA = {"Service": "lambda.amazonaws.com"}


def grown(sprout: Resources, at_least: int, reads: list[str]) -> Resources:
    """Each copy has its own logical ids. `reads` are the Memory actions that its teams may call."""
    (memory,) = (name for name, resource in sprout.items() if resource["Type"] == MEMORY)
    reading = [
        _allow([f"bedrock-agentcore:{name}" for name in reads], {"Ref": memory}),
        _allow(_KEY_USE, sprout[memory]["Properties"]["EncryptionKeyArn"]),
    ]
    original = dict(sprout)
    for team in range(_TEAMS):
        original |= _team(f"Team{team}", reading)
    original["AuditPolicy"] = _policy(reading, Roles=[{"Ref": "Auditor"}])
    ids = re.compile("|".join(sorted(original, key=len, reverse=True)))
    written = json.dumps(original)
    # All copies share these two.
    resources = {
        "Boundary": _policy(
            [_allow(["bedrock-agentcore:*", "kms:*", "s3:*", "sts:AssumeRole"], "*")]
        ),
        "Auditor": _role(_LAMBDA, _allow("s3:ListAllMyBuckets", "*")),
    }
    while len(resources) < at_least:
        resources |= json.loads(ids.sub(rf"N{len(resources)}\g<0>", written))
    return resources


def _team(name: str, reading: list[Resources]) -> Resources:
    """A role that reads every user's events, and one that may assume it and has its own bucket."""
    reader, files = f"{name}Reader", f"{name}Files"
    return {
        reader: _role(_ACCOUNT, *reading),
        files: {"Type": "AWS::S3::Bucket"},
        f"{name}Tool": _role(
            _LAMBDA,
            _allow("sts:AssumeRole", {"Fn::GetAtt": [reader, "Arn"]}),
            _allow("s3:GetObject", {"Fn::Sub": f"arn:aws:s3:::${{{files}}}*/reports/*"}),
            _allow("s3:GetBucketLocation", "*"),
        ),
    }


def _role(trusted: object, *statements: object) -> Resources:
    trust = {"Effect": "Allow", "Principal": trusted, "Action": "sts:AssumeRole"}
    properties = {
        "AssumeRolePolicyDocument": {"Statement": [trust]},
        "Policies": [{"PolicyName": "Own", "PolicyDocument": {"Statement": statements}}],
        "PermissionsBoundary": {"Ref": "Boundary"},
    }
    return {"Type": "AWS::IAM::Role", "Properties": properties}


def _policy(statements: list[Resources], **more: object) -> Resources:
    properties = {"PolicyDocument": {"Statement": statements}, **more}
    return {"Type": "AWS::IAM::ManagedPolicy", "Properties": properties}


def _allow(action: object, resource: object) -> Resources:
    return {"Effect": "Allow", "Action": action, "Resource": resource}
