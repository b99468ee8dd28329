"""One Node process that runs @cloud-copilot/iam-simulate for the whole session."""

import json
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

VERDICTS = {"Allowed", "ExplicitlyDenied", "ImplicitlyDenied"}


@dataclass(frozen=True)
class Access:
    """One authorization that AWS makes. `caller` is a role's name or a service principal."""

    caller: str
    action: str
    resource: str
    context: dict = field(default_factory=dict)

    def __hash__(self):
        return hash((self.caller, self.action, self.resource))

    def having(self, keys):
        """The same with these condition keys set or, with None, absent."""
        merged = self.context | keys
        return replace(self, context={key: v for key, v in merged.items() if v is not None})


class Simulator:
    def __enter__(self):
        script = Path(__file__).with_name("simulate.mjs")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._node = subprocess.Popen(["node", script], **pipes)
        return self

    def __exit__(self, *_):
        self._node.communicate()

    def allowed(self, policies, accesses):
        return [access for access, ok in self._judge(policies, accesses) if ok]

    def denied(self, policies, accesses):
        return [access for access, ok in self._judge(policies, accesses) if not ok]

    def _judge(self, policies, accesses):
        distinct = list(dict.fromkeys(accesses))
        batch = {
            "identity": {
                role: _document(statements) for role, statements in policies.identity.items()
            },
            "resource": {
                arn: _document(statements) for arn, statements in policies.resource.items()
            },
            "requests": [_request(access, policies.account) for access in distinct],
        }
        print(json.dumps(batch), file=self._node.stdin, flush=True)
        verdicts = json.loads(self._node.stdout.readline())
        assert set(verdicts) <= VERDICTS, set(verdicts) - VERDICTS
        return [(a, verdict == "Allowed") for a, verdict in zip(distinct, verdicts, strict=True)]


def _document(statements):
    return {"Version": "2012-10-17", "Statement": statements}


def _request(access, account):
    principal, context = access.caller, {"aws:SecureTransport": "true", **access.context}
    if not principal.endswith(".amazonaws.com"):
        context["aws:PrincipalArn"] = f"arn:aws:iam::{account}:role/{principal}"
        principal = f"arn:aws:sts::{account}:assumed-role/{principal}/session"
    # The resource whose own policy has a say. A role's trust policy has none in passing it.
    guard = access.resource.split("/")[0] if access.action.startswith("s3:") else access.resource
    return {
        "role": access.caller,
        "guard": None if access.action == "iam:PassRole" else guard,
        "request": {
            "principal": principal,
            "action": access.action,
            "resource": {"resource": access.resource, "accountId": account},
            "contextVariables": context,
        },
    }
