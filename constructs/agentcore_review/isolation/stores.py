"""A store is a memory, table or bucket that holds users' data."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agentcore_review.iam.arns import AGENTCORE, Arn
from agentcore_review.iam.statements import Statement
from agentcore_review.reader.app import BUCKET, MEMORY, TABLES, App
from agentcore_review.reader.holes import describe
from agentcore_review.values import HOLE

ACTOR = "{actorId}"
PLACEHOLDER = re.compile(r"\{\w+\}")
_STORE_IN_ARN = re.compile(rf"(?:memory/|table/)?(?:{HOLE.pattern}|[^/])*")


class Kind(NamedTuple):
    service: str
    types: tuple[str, ...]
    # What its ARN has before the id, the property that names it, and what follows the name.
    prefix: str
    name_property: str
    name_suffix: str
    # The condition keys, in lower case, that hold a place inside the store.
    place_keys: tuple[str, ...]


NAMESPACE_KEYS = tuple(
    f"{AGENTCORE}:{key}" for key in ("namespace", "namespacepath", "sourcenamespace")
)
MEMORIES = Kind(AGENTCORE, (MEMORY,), "memory/", "Name", "-0123456789", NAMESPACE_KEYS)
DYNAMODB = Kind("dynamodb", TABLES, "table/", "TableName", "", ("dynamodb:leadingkeys",))
S3 = Kind("s3", (BUCKET,), "", "BucketName", "", ("s3:prefix",))
KINDS = (MEMORIES, DYNAMODB, S3)


class Grant(NamedTuple):
    """A statement with its ARNs, and whether it comes from a permissions boundary."""

    statement: Statement
    arns: list[Arn]
    is_boundary: bool = False

    def places(self, kind: Kind) -> Iterator[str]:
        """The namespaces, partition keys or object keys that it names."""
        for key in kind.place_keys:
            yield from (value for test in self.statement.on_key(key) for value in test.values)
        if kind is S3:
            yield from (split_arn(arn)[1].removeprefix("/") for arn in self.arns)


class Store:
    def __init__(self, kind: Kind, label: str, *, is_external: bool) -> None:
        self.kind = kind
        self.label = label
        self.is_external = is_external
        # Each way in which the last part of an ARN can name it.
        self.names: set[str] = set()
        # Where it keeps data, as templates. `{actorId}` marks the user.
        self.layout: set[str] = set()
        # The part of the layout that strategies fill, by version of the template.
        self.strategies: dict[App, set[str]] = defaultdict(set)
        # By version of the template, and then by principal.
        self.grants: dict[App, dict[str, list[Grant]]] = defaultdict(lambda: defaultdict(list))


def split_arn(arn: Arn) -> tuple[str, str]:
    """The part that names a store, and the rest."""
    text = arn.resource.text
    end = next(_STORE_IN_ARN.finditer(text)).end()
    return describe(text[:end]), text[end:]
