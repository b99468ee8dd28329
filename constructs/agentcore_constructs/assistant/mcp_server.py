"""MCP servers and secrets for an assistant's tools."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import aws_cdk as cdk
from aws_cdk import aws_iam as iam
from aws_cdk import aws_secretsmanager as secretsmanager

from agentcore_assistant.settings.tools import McpServerSettings, ToolSettings
from agentcore_constructs.iam import allow
from agentcore_constructs.ingress.secrets import grant_secret_read, secret_id
from agentcore_constructs.validation import can_carry_secrets, listed
from constructs import Construct

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_HEADER = re.compile(r"[A-Za-z0-9_-]+")


@dataclass(frozen=True)
class McpServer:
    """An MCP server whose tools an assistant may call. Create it with one of its factories.

    Example::

        McpServer.from_url("https://example.com/mcp", description="The household's calendar")
    """

    _settings: McpServerSettings
    _secret: secretsmanager.ISecret | None = None
    _gateway_arn: str | None = None

    @classmethod
    def from_url(
        cls,
        url: str,
        *,
        description: str,
        secret: secretsmanager.ISecret | None = None,
        header: str = "Authorization",
        tools: Sequence[str] = (),
    ) -> Self:
        """A server that speaks Streamable HTTP.

        :param url: Its HTTPS address.
        :param description: What it is for. The model decides from this when to use it.
        :param secret: Holds its key as plain text. Without it, requests carry no key.
        :param header: The header for the key. In `Authorization`, a bare key is a bearer token.
        :param tools: The only tools that may be called. Without it, all may be.
        """
        if not _HEADER.fullmatch(header):
            raise ValueError(f"header is {header!r}. Give only a name, such as 'X-Api-Key'.")
        if secret is not None:
            _check_secret("The MCP server's secret", secret)
        settings = McpServerSettings(
            url=_checked_url(url),
            description=_checked_description(description),
            tools=tuple(listed("tools", tools)),
            header=header if secret else None,
        )
        return cls(settings, secret)

    @classmethod
    def from_gateway(
        cls,
        gateway: "cdk.aws_bedrockagentcore.IGateway",
        *,
        description: str,
        tools: Sequence[str] = (),
    ) -> Self:
        """An AgentCore Gateway with IAM authorization, which the assistant is allowed to invoke.

        :param gateway: The gateway, new or imported.
        :param description: What it is for. The model decides from this when to use it.
        :param tools: The only tools that may be called, as `target___tool`. Without it, all may be.
        """
        if gateway.authorizer_configuration.authorizer_type.value == "CUSTOM_JWT":
            raise ValueError(
                f"{gateway.node.path} takes JSON Web Tokens, and the assistant signs with IAM. "
                "Give it authorizer_configuration=GatewayAuthorizer.using_aws_iam()."
            )
        region, suffix = gateway.env.region, cdk.Stack.of(gateway).url_suffix
        default_url = (
            f"https://{gateway.gateway_id}.gateway.bedrock-agentcore.{region}.{suffix}/mcp"
        )
        settings = McpServerSettings(
            url=gateway.gateway_url or default_url,
            description=_checked_description(description),
            tools=tuple(listed("tools", tools)),
            signing_region=region,
        )
        return cls(settings, None, gateway.gateway_arn)


def grant_tools(
    scope: Construct,
    role: iam.IGrantable,
    secrets: Mapping[str, secretsmanager.ISecret],
    servers: Mapping[str, McpServer],
) -> ToolSettings:
    """Let `role` read the secrets and invoke the gateways, and give the agent's settings."""
    for prop, named in (("secrets", secrets), ("mcp_servers", servers)):
        if not isinstance(named, Mapping):
            raise TypeError(f"{prop} must be a dict, with a name for each entry.")
        if bad := [name for name in named if not _NAME.fullmatch(name)]:
            raise ValueError(f"{prop} has the name {bad[0]!r}. Use letters, digits, _ and -.")
    if both := secrets.keys() & servers.keys():
        raise ValueError(f"{min(both)!r} names both a secret and an MCP server. Rename either.")
    granted = dict(secrets)
    for name, server in servers.items():
        if not isinstance(server, McpServer):
            raise TypeError(f"The MCP server {name} must come from McpServer.from_url(...).")
        if server._secret:
            granted[name] = server._secret
        if server._gateway_arn:
            allow(role, ["bedrock-agentcore:InvokeGateway"], [server._gateway_arn])
    for name, secret in granted.items():
        _check_secret(f"The secret {name}", secret)
        grant_secret_read(secret, role)
    return ToolSettings(
        secrets={name: secret_id(secret, scope) for name, secret in granted.items()},
        mcp_servers={name: server._settings for name, server in servers.items()},
    )


def _check_secret(what: str, secret: object) -> None:
    if not hasattr(secret, "secret_arn"):
        raise TypeError(
            f"{what} must be a secret of Secrets Manager, never its value. "
            "Use Secret.from_secret_name_v2(...)."
        )


def _checked_description(description: str) -> str:
    if not description.strip():
        raise ValueError("description is empty. Tell the model what the MCP server is for.")
    return " ".join(description.split())


def _checked_url(url: str) -> str:
    if cdk.Token.is_unresolved(url):
        return url
    parts = urlsplit(url.strip())
    if parts.username or parts.password:
        raise ValueError("The MCP server's URL holds a login. Pass it as `secret` instead.")
    if not can_carry_secrets(parts):
        raise ValueError("The MCP server's URL must start with https://.")
    return url.strip()
