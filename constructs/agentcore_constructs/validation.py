"""Mistakes that only a construct's props can show. What a template can show is the review's job."""

import re
from collections.abc import Iterable, Sequence
from typing import NoReturn, TypeVar
from urllib.parse import SplitResult

from aws_cdk import Aws, CfnRule, Fn, IResource, Stack, Token

from agentcore_review.problems import ConfigurationError, Problem
from constructs import Construct

Item = TypeVar("Item")

# How CDK writes a token into a string. Its own parser has no Python method that lists the parts.
TOKEN = re.compile(r"\$\{Token\[[^\]]+\]\}")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def refuse(where: str, rule: str, reason: str, fix: str) -> NoReturn:
    raise ConfigurationError(where, [Problem(rule, "", reason, fix)])


def require_type(prop: str, value: object, kind: type) -> None:
    """For props that the official constructs have too, with text or classes of their own."""
    if not isinstance(value, kind):
        reason = f"It was given a value of type {type(value).__name__}."
        refuse(prop, "wrong-type", reason, f"Use {kind.__name__} from agentcore_constructs.")


def listed(prop: str, values: Sequence[Item], kind: type = object) -> tuple[Item, ...]:
    """A lone string satisfies `Sequence[str]`, and would be taken for a list of its letters."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        refuse(prop, "not-a-list", f"{values!r} is one value, not a list.", f"Write [{values!r}].")
    items = tuple(values)
    for item in items:
        require_type(prop, item, kind)
    return items


def can_carry_secrets(url: SplitResult) -> bool:
    """Whether requests to it are encrypted, or never leave the machine."""
    is_local = url.scheme == "http" and url.hostname in _LOOPBACK
    return is_local or (url.scheme == "https" and bool(url.hostname))


def require_same_region(user: Construct, resource: IResource, arn: str) -> None:
    """Code calls AgentCore in its own region, so this mistake would deploy and then never work.

    A stack without a region leaves the check to CloudFormation, which makes it before any change.
    """
    theirs = arn.split(":")[3] if arn.startswith("arn:") else resource.env.region
    ours = Stack.of(user).region
    if Token.is_unresolved(theirs) or theirs == ours:
        return
    reason = f"{resource.node.path} is in {theirs}, and can be called only from that region."
    fix = f"Deploy this stack to {theirs}."
    if not Token.is_unresolved(ours):
        refuse(user.node.path, "other-region", reason, fix)
    rule = CfnRule(user, f"RegionOf{resource.node.id}")
    rule.add_assertion(Fn.condition_equals(Aws.REGION, theirs), f"{reason} {fix}")
