"""Gathers each identity's policies, and each resource's, from wherever the template puts them."""

import re
from collections.abc import Iterator
from functools import cached_property

from agentcore_review.iam.connectors import CONNECTOR, connector_grants
from agentcore_review.iam.holder import IDENTITIES, Holder
from agentcore_review.iam.managed import actions_and_resources
from agentcore_review.iam.statements import (
    Condition,
    Element,
    Statement,
    as_document,
    branches,
    conditional_strings,
    statements_in,
    strings,
)
from agentcore_review.reader.app import ROLE, App, Resource
from agentcore_review.reader.holes import describe, refer_to
from agentcore_review.reader.limits import MAX_VALUES, UnreadableInput
from agentcore_review.values import at, is_unresolved, mapping

_MANAGED = "AWS::IAM::ManagedPolicy"
_ATTACHED = (_MANAGED, *(f"AWS::IAM::{kind}Policy" for kind in ("", "Role", "User", "Group")))
_ATTACHED_TO = ("Roles", "Users", "Groups", "RoleName", "UserName", "GroupName")
_GUARDS = ("Bucket", "Queues", "Queue", "Topics", "TopicArn", "SecretId", "ResourceArn")
_DOCUMENTS = ("PolicyDocument", "KeyPolicy", "Policy", "ResourcePolicy")
_PERMISSION_KEYS = {
    "SourceArn": ("ArnLike", "aws:SourceArn"),
    "SourceAccount": ("StringEquals", "aws:SourceAccount"),
    "PrincipalOrgID": ("StringEquals", "aws:PrincipalOrgID"),
    "FunctionUrlAuthType": ("StringEquals", "lambda:FunctionUrlAuthType"),
    "InvokedViaFunctionUrl": ("Bool", "lambda:InvokedViaFunctionUrl"),
    "EventSourceToken": ("StringEquals", "lambda:EventSourceToken"),
}
# Properties that open or close a resource without a policy.
_SETTINGS = (
    "AccessControl",
    "Auth",
    "AuthType",
    "AuthorizationType",
    "AuthorizerConfiguration",
    "AuthorizerType",
    "FunctionUrlConfig",
    "MaxSessionDuration",
    "PublicAccessBlockConfiguration",
)
# Permissions in another language than IAM's, which are shown as they are written.
_OWN_SETTINGS = {
    "AWS::BedrockAgentCore::Policy": ("Definition",),
    CONNECTOR: ("Source", "Destination", "Permissions"),
}
# Resources for which a service makes a role, and the property that lists its managed policies.
_WITH_OWN_ROLE = {
    "AWS::Serverless::Function": "Policies",
    "AWS::Serverless::StateMachine": "Policies",
    "AWS::SSO::PermissionSet": "ManagedPolicies",
}
_ROLE_PROPERTY = re.compile(r"Role(s|Arn|ARN)?$|^Credentials(Arn)?$")


class Policies:
    def __init__(self, app: App) -> None:
        self.app = app
        self.identities: dict[str, Holder] = {}
        self.guarded: dict[str, Holder] = {}
        self._by_name = {
            resource.at(field): resource
            for resource in app.of_type(*IDENTITIES)
            for field in _ATTACHED_TO[3:]
            if isinstance(resource.at(field), str)
        }
        self._used: set[str] = set()
        self._size = 0
        for resource in app.of_type(*IDENTITIES):
            self._add_identity(resource)
        for resource in app.of_type(*_WITH_OWN_ROLE):
            self._add_own_role(resource)
        for resource in app.resources.values():
            if resource.type in _ATTACHED:
                self._attach(resource)
            elif resource.type == "AWS::Lambda::Permission":
                self._add_permission(resource)
            elif resource.type.startswith("AWS::") and resource.type not in IDENTITIES:
                self._add_embedded(resource)
                self._add_use_of_roles(resource)
            self._add_settings(resource)
            for role, statement in connector_grants(app, resource):
                self._holder(self.identities, role).implied.append(statement)
        for resource in app.unseen():
            note = "The resources in it are out of view, so their permissions are not listed"
            self._holder(self.guarded, refer_to(resource.key)).settings.append(note)
        self._add_memberships()

    @cached_property
    def principals(self) -> list[Holder]:
        """The identities, without boundaries and organization policies, which grant nothing."""
        limits = {label for holder in self.identities.values() for label, _ in holder.boundary}
        limits |= {refer_to(p.key) for p in self.app.of_type("AWS::Organizations::Policy")}
        return [holder for label, holder in self.identities.items() if label not in limits]

    def identity(self, resource: Resource) -> Holder | None:
        return self.identities.get(refer_to(resource.key))

    def guarding(self, resource: Resource) -> list[Statement]:
        holder = self.guarded.get(refer_to(resource.key))
        return holder.statements if holder else []

    def _holder(self, among: dict[str, Holder], value: str) -> Holder:
        resource = self.app.target(value)
        if among is self.identities:
            resource = resource or self._by_name.get(value)
        label = refer_to(resource.key) if resource else value
        if label not in among:
            among[label] = Holder(self.app, label, resource)
        return among[label]

    def _give(self, holder: Holder, statements: list[Statement]) -> None:
        """A policy counts once for each of its holders, which the file's size does not bound."""
        holder.statements += statements
        self._size += sum(1 + len(s.actions.values) + len(s.resources.values) for s in statements)
        if self._size > MAX_VALUES:
            raise UnreadableInput(f"The policies, as attached, hold over {MAX_VALUES:,} values")

    def _add_identity(self, resource: Resource) -> None:
        holder = self._holder(self.identities, refer_to(resource.key))
        holder.trust = statements_in(resource, resource.at("AssumeRolePolicyDocument"))
        for policy, when in branches(resource.at("Policies")):
            self._give(holder, statements_in(resource, at(policy, "PolicyDocument"), when))
        self._add_managed(holder, resource.at("ManagedPolicyArns"))
        holder.boundary = conditional_strings(resource.at("PermissionsBoundary"))

    def _add_own_role(self, resource: Resource) -> None:
        """Its inline statements are found by their shape, like any other resource's."""
        for policy, when in branches(resource.at(_WITH_OWN_ROLE[resource.type])):
            if "Statement" not in mapping(policy):
                self._add_managed(
                    self._holder(self.identities, refer_to(resource.key)), policy, when
                )

    def _add_managed(self, holder: Holder, policies: object, outer: tuple[str, ...] = ()) -> None:
        for value, inner in conditional_strings(policies):
            managed, when = self.app.target(value), outer + inner
            if managed and managed.type == _MANAGED:
                self._give(holder, statements_in(managed, managed.at("PolicyDocument"), when))
                self._used.add(managed.key)
            else:
                holder.attached.append((value, when))
        for policy, when in branches(policies, outer):
            actions, resources = map(Element, actions_and_resources(policy))
            if holder.resource and actions.values:
                statement = Statement(holder.resource, "Allow", actions, resources, when=when)
                holder.implied.append(statement)

    def _attach(self, policy: Resource) -> None:
        holders = conditional_strings([policy.at(field) for field in _ATTACHED_TO])
        if not holders and policy.key not in self._used:
            holders = [(refer_to(policy.key), ())]
        statements = statements_in(policy, policy.at("PolicyDocument"))
        for value, when in holders:
            self._give(self._holder(self.identities, value), _only_if(when, statements))

    def _add_memberships(self) -> None:
        for user in self.app.of_type("AWS::IAM::User"):
            for group, when in conditional_strings(user.at("Groups")):
                self._join(refer_to(user.key), group, when)
        for addition in self.app.of_type("AWS::IAM::UserToGroupAddition"):
            condition = strings(addition.body.get("Condition"))
            for member, when in conditional_strings(addition.at("Users")):
                self._join(member, ", ".join(strings(addition.at("GroupName"))), condition + when)

    def _join(self, user: str, name: str, when: tuple[str, ...]) -> None:
        member, group = (self._holder(self.identities, label) for label in (user, name))
        group.has_members = True
        self._give(member, _only_if(when, group.statements))
        if group.has_unseen_policies or not group.resource:
            member.attached.append((group.label, when))

    def _add_use_of_roles(self, resource: Resource) -> None:
        for value in _roles_in(resource.properties):
            role = self.app.target(value)
            if role.type == ROLE if role else ":role/" in value or is_unresolved(value):
                self._holder(self.identities, value).used_by.add(refer_to(resource.key))

    def _add_settings(self, resource: Resource) -> None:
        properties = mapping(resource.properties)
        is_sam = resource.type.startswith("AWS::Serverless::")
        names = _SETTINGS + _OWN_SETTINGS.get(resource.type, ())
        found = [f"{name}: {describe(properties[name])}" for name in names if name in properties]
        connectors = mapping(resource.body.get("Connectors")).values()
        found += (f"Connector: {describe(at(entry, 'Properties'))}" for entry in connectors)
        if found:
            among = self.identities if is_sam or resource.type in IDENTITIES else self.guarded
            self._holder(among, refer_to(resource.key)).settings += found

    def _add_permission(self, permission: Resource) -> None:
        conditions = tuple(
            Condition(*test, values)
            for field, test in _PERMISSION_KEYS.items()
            if (values := strings(permission.at(field)))
        )
        actions, functions, principals = (
            Element(strings(permission.at(field)))
            for field in ("Action", "FunctionName", "Principal")
        )
        statement = Statement(permission, "Allow", actions, functions, principals, conditions)
        for function in functions.values:
            self._give(self._holder(self.guarded, function), [statement])

    def _add_embedded(self, resource: Resource) -> None:
        """Policies are found by their shape, so that no resource type is missed."""
        own = refer_to(resource.key)
        is_policy = resource.type.endswith("Policy")
        targets = strings([resource.at(field) for field in _GUARDS]) if is_policy else ()
        documents = list(_documents(resource.properties))
        if is_policy or resource.type == "AWS::KMS::Key":
            documents = documents or [resource.at(field) for field in _DOCUMENTS]
        for statement in statements_in(resource, documents):
            if not statement.principals.values:
                self._give(self._holder(self.identities, own), [statement])
                continue
            for target in targets or (own,):
                self._give(self._holder(self.guarded, target), [statement])


def _only_if(when: tuple[str, ...], statements: list[Statement]) -> list[Statement]:
    return [
        statement._replace(when=(*when, *statement.when)) if when else statement
        for statement in statements
    ]


def _roles_in(value: object) -> Iterator[str]:
    for item, _ in branches(value):
        for name, part in mapping(item).items():
            if _ROLE_PROPERTY.search(name):
                yield from strings(list(mapping(part).values()) or part)
            else:
                yield from _roles_in(part)


def _documents(value: object) -> Iterator[object]:
    value = as_document(value)
    if isinstance(value, dict) and _is_document(value):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _documents(part)


def _is_document(value: dict[str, object]) -> bool:
    """A firewall's rules have a Statement too, but no Effect."""
    return any(at(item, "Effect") for item, _ in branches(value.get("Statement")))
