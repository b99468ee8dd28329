"""The policies of one identity or resource, and what they allow."""

from collections.abc import Iterator
from functools import cache, cached_property

from agentcore_review.iam.arns import EVERYTHING, Arn, parse_arn
from agentcore_review.iam.managed import is_unrelated
from agentcore_review.iam.statements import Element, Statement
from agentcore_review.reader.app import ROLE, App, Resource

IDENTITIES = (ROLE, "AWS::IAM::User", "AWS::IAM::Group")


class Holder:
    """An identity, or a resource that has a policy. `resource` is None if defined elsewhere."""

    def __init__(self, app: App, label: str, resource: Resource | None) -> None:
        self.label = label
        self.resource = resource
        self.statements: list[Statement] = []
        self.trust: list[Statement] = []
        # Managed policies and groups whose statements are out of sight, with when they apply.
        self.attached: list[tuple[str, tuple[str, ...]]] = []
        # What is known of those that are AWS's own, and of SAM's connectors.
        self.implied: list[Statement] = []
        self.boundary: list[tuple[str, tuple[str, ...]]] = []
        self.has_members = False
        # The resources that are given the role, and so act with its permissions.
        self.used_by: set[str] = set()
        self.settings: list[str] = []
        # Many resources may share one role, and each asks the same questions of it.
        self.may_reach = cache(self._may_reach)
        self._parse_arn = cache(lambda value: parse_arn(app, value))

    @cached_property
    def all_statements(self) -> list[Statement]:
        return self.statements + self.implied

    @property
    def has_unseen_policies(self) -> bool:
        return not all(is_unrelated(policy) for policy, _ in self.attached)

    @property
    def is_fully_known(self) -> bool:
        is_identity = self.resource is not None and self.resource.type in IDENTITIES
        return is_identity and not self.has_unseen_policies

    def arns(self, statement: Statement) -> list[Arn]:
        if statement.resources.negated:
            return [EVERYTHING]
        return [self._parse_arn(value) for value in statement.resources.values]

    def _may_reach(self, action: str) -> list[Arn]:
        """Every ARN on which some statement may allow the action."""
        return [arn for s in self.statements if s.may_allow(action) for arn in self.arns(s)]

    def grants(self, action: str) -> Iterator[tuple[Statement, Arn]]:
        """Where the action is allowed for certain, conditions aside."""
        for statement in self.all_statements:
            if statement.is_allow and statement.names(action):
                yield from ((statement, arn) for arn in self.arns(statement))

    def always_denies(self, action: str) -> bool:
        return any(
            s.effect == "Deny" and s.names(action) and s.resources == Element(("*",))
            for s in self.statements
            if not (s.conditions or s.when)
        )
