"""The policies of a deployed template, with every reference resolved."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass
class Policies:
    """Statements by role name, and by the ARN of the resource that they guard."""

    account: str
    identity: dict
    resource: dict

    @classmethod
    def of(cls, template):
        identity, resource = defaultdict(list), {}
        for role in template.resources("AWS::IAM::Role"):
            assert "ManagedPolicyArns" not in role.properties, f"{role.path} has a managed policy"
            resource[role.arn] = _statements(role.properties["AssumeRolePolicyDocument"])
            for inline in role.properties.get("Policies", ()):
                identity[role.name] += _statements(inline["PolicyDocument"])
        for policy in template.resources("AWS::IAM::Policy", "AWS::IAM::ManagedPolicy"):
            for role in policy.properties["Roles"]:
                identity[role] += _statements(policy.properties["PolicyDocument"])
        for key in template.resources("AWS::KMS::Key"):
            resource[key.arn] = _statements(key.properties["KeyPolicy"])
        arns = {resource.ref: resource.arn for resource in template.resources()}
        for policy in template.resources("AWS::S3::BucketPolicy", "AWS::SQS::QueuePolicy"):
            for guarded in policy.properties.get("Queues") or [policy.properties["Bucket"]]:
                resource[arns[guarded]] = _statements(policy.properties["PolicyDocument"])
        return cls(template.stack_id.split(":")[4], dict(identity), resource)


def _statements(document):
    return [
        statement | {"Action": _listed(statement["Action"])} for statement in document["Statement"]
    ]


def _listed(actions):
    return [actions] if isinstance(actions, str) else actions
