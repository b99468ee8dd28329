"""Synthesis for tests: no bundling, and plain dicts to assert on."""

import json
import runpy
from functools import cache
from pathlib import Path
from unittest.mock import patch

import aws_cdk as cdk
from aws_cdk import aws_iam as iam

from agentcore_assistant.settings.agent import LOCAL_CONTEXT

VALIDATED = {"@aws-cdk/core:validateAgainstDefaultRules": True}


def new_app(outdir=None, *, bundled=False, **context):
    """CDK's validator runs only with `VALIDATED`, without which it could fail no test.

    It takes seconds to start in each process, so such tests belong in a slow suite.
    """
    quick = {"aws:cdk:disable-creation-stack-traces": True, "aws:cdk:disable-stack-trace": True}
    return cdk.App(
        outdir=outdir and str(outdir),
        context=quick | ({} if bundled else {"aws:cdk:bundling-stacks": []}) | context,
        analytics_reporting=False,
        builtin_cloud_formation_validation=VALIDATED.items() <= context.items(),
    )


def synthesize_for_local(app_file):
    """The folder of an app's assembly, to deploy on the stand-ins. A process would take seconds."""
    app = new_app(**{LOCAL_CONTEXT: True, "aws:cdk:enable-path-metadata": True})
    with patch("aws_cdk.App", lambda: app):
        runpy.run_path(str(app_file), run_name="__main__")
    return Path(app.synth().directory)


def new_stack(app=None, name="Test", **props):
    return cdk.Stack(app or new_app(), name, **props)


def new_role(scope, name="Caller"):
    return iam.Role(scope, name, assumed_by=iam.AccountRootPrincipal())


def template_of(stack):
    assembly = cdk.Stage.of(stack).synth(force=True)
    return assembly.get_stack_artifact(stack.artifact_id).template


def resources(template, resource_type):
    """Logical id to resource, for one type."""
    found = template.get("Resources", {})
    return {name: resource for name, resource in found.items() if resource["Type"] == resource_type}


def only(template, resource_type):
    """The one resource of a type."""
    (resource,) = resources(template, resource_type).values()
    return resource


def logical_id(construct):
    return cdk.Stack.of(construct).resolve(construct.node.default_child.logical_id)


def as_list(value):
    return value if isinstance(value, list) else [value]


def flatten(value):
    """Intrinsic functions as text: `${Memory.MemoryArn}`, `arn:${AWS::Partition}:...`."""
    match value:
        case {"Ref": name}:
            return f"${{{name}}}"
        case {"Fn::GetAtt": [name, attribute]}:
            return f"${{{name}.{attribute}}}"
        case {"Fn::Join": [separator, list(parts)]}:
            return separator.join(str(flatten(part)) for part in parts)
        case dict():
            return {key: flatten(item) for key, item in value.items()}
        case list():
            return [flatten(item) for item in value]
    return value


def statements_of(template, role):
    """A role's flattened identity statements, Action and Resource always lists.

    The role is a construct or a logical id.
    """
    name = role if isinstance(role, str) else logical_id(role)
    policies = [
        *template["Resources"][name]["Properties"].get("Policies", []),
        *(
            policy["Properties"]
            for policy in resources(template, "AWS::IAM::Policy").values()
            if {"Ref": name} in policy["Properties"].get("Roles", [])
        ),
    ]
    return [
        {
            **statement,
            "Action": as_list(statement["Action"]),
            "Resource": as_list(statement["Resource"]),
        }
        for policy in policies
        for statement in flatten(policy["PolicyDocument"]["Statement"])
    ]


def actions_of(template, role):
    return {action for statement in statements_of(template, role) for action in statement["Action"]}


def statements_allowing(template, role, action):
    return [
        statement for statement in statements_of(template, role) if action in statement["Action"]
    ]


@cache
def _lint_rules():
    from cfnlint.core import get_rules

    # CDK itself makes a role's dependants depend on it twice, which W3005 reports.
    return get_rules([], ["W3005"], [])


def lint(template):
    """cfn-lint's errors and warnings, as text. Empty when the template is clean."""
    from cfnlint import api

    return [
        f"{match.rule.id} {'/'.join(map(str, match.path))}: {match.message}"
        for match in api.lint(json.dumps(template), _lint_rules())
    ]
