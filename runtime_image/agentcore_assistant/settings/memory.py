"""What a client needs to know about one memory.

The place a record is written, the path it is read by and the IAM condition that allows both are all
derived here from one template, so they cannot drift apart.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Literal

from agentcore_assistant.settings.base import Schema, Settings

RecordKind = Literal["preference", "fact", "summary", "episode", "reflection", "note"]
KeyType = Literal["STRING", "STRINGLIST", "NUMBER"]
Variables = Mapping[str, str]

ACTOR = "actorId"
# In a group, the metadata key that holds who said what a record states.
SPEAKER_KEY = "speaker_id"
SESSION = "sessionId"
STRATEGY = "memoryStrategyId"

_VARIABLE = re.compile(r"\{([a-zA-Z][a-zA-Z0-9]*)\}")
_ONE_SEGMENT = re.compile(r"[a-zA-Z0-9_:-]+")


class NamespaceError(ValueError):
    """A namespace cannot be built from the values given, or would reach beyond them."""


def variables_in(template: str) -> list[str]:
    return _VARIABLE.findall(template)


def substitute(template: str, values: Variables) -> str:
    """Replace the variables that have a value, as they are, and leave the others in place."""
    return _VARIABLE.sub(lambda match: values.get(match[1], match[0]), template)


def fixed_path(template: str) -> str:
    """The segments before the first one that holds a variable."""
    variable = _VARIABLE.search(template)
    return template[: template.rfind("/", 0, variable.start()) + 1] if variable else template


@cache
def _pattern(template: str) -> re.Pattern[str]:
    """Kept, since every record that is read is matched against every template."""
    return re.compile("([^/]+)".join(map(re.escape, _VARIABLE.split(template)[::2])))


class Scope(Schema):
    """What one read covers: a namespace exactly, or everything under a path."""

    parameter: Literal["namespace", "namespacePath"]
    value: str


class Namespace(Schema):
    """Where records of one kind live. Notes are written directly; strategies write the rest."""

    kind: RecordKind
    template: str

    @property
    def shared(self) -> bool:
        return ACTOR not in variables_in(self.template)

    @property
    def root(self) -> str:
        """The template up to the end of the actor's segment; all of it, if it is shared."""
        before, actor, after = self.template.partition(f"{{{ACTOR}}}")
        rest_of_segment, slash, _ = after.partition("/")
        return before + actor + rest_of_segment + slash

    def fill(self, actor: str, variables: Variables | None = None) -> str:
        """The one namespace to write to."""
        return _complete(_bind(self.template, actor, variables))

    def scope(self, actor: str, variables: Variables | None = None) -> Scope:
        """The read that finds this namespace's records from every session."""
        if not self.shared:
            _complete(_bind(self.root, actor, variables))
        bound = _bind(self.template, actor, variables)
        if variables_in(bound):
            return Scope(parameter="namespacePath", value=fixed_path(bound))
        return Scope(parameter="namespace", value=bound)

    def match(self, namespace: str) -> dict[str, str] | None:
        """The value of each variable in a record's namespace, or None if it is not this one."""
        found = _pattern(self.template).fullmatch(namespace)
        return found and dict(zip(variables_in(self.template), found.groups(), strict=True))


class MetadataKeySettings(Schema):
    key: str
    type: KeyType
    indexed: bool = True
    allowed: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    # Taken from the metadata of each event as it is, not inferred by a model.
    consistent: bool = False


class MemorySettings(Settings):
    prefix = "MEMORY_"

    id: str
    namespaces: tuple[Namespace, ...] = ()
    keys: tuple[MetadataKeySettings, ...] = ()

    @property
    def custom_variables(self) -> list[str]:
        """The variables that each event must carry, or nothing is extracted from it."""
        used = {name for namespace in self.namespaces for name in variables_in(namespace.template)}
        return sorted(used - {ACTOR, SESSION, STRATEGY})

    def of_kind(self, *kinds: RecordKind) -> list[Namespace]:
        return [namespace for namespace in self.namespaces if namespace.kind in kinds]

    def namespace_of(self, namespace: str) -> Namespace | None:
        """The definition that a record's namespace came from: the most literal one that fits."""
        fitting = [known for known in self.namespaces if known.match(namespace) is not None]
        return min(fitting, key=lambda known: len(variables_in(known.template)), default=None)

    def is_anothers(self, namespace: str, actor: str) -> bool:
        """A path can cover more than was meant, as `/app/` does for the actor `app`."""
        definition = self.namespace_of(namespace)
        values = definition.match(namespace) if definition else None
        return (values or {}).get(ACTOR, actor) != actor

    def kind_scopes(
        self, kinds: Sequence[RecordKind], actor: str, variables: Variables | None = None
    ) -> list[Scope]:
        """The reads that cover these kinds: one, if a path of the actor's holds them alone."""
        wanted = self.of_kind(*kinds)
        templates = [namespace.template for namespace in wanted]
        levels = zip(*(template.split("/")[:-1] for template in templates), strict=False)
        path = "".join(f"{level[0]}/" for level in takewhile(lambda x: len(set(x)) == 1, levels))
        under = [namespace for namespace in self.namespaces if namespace.template.startswith(path)]
        only_by_actor = all(variables_in(text) == [ACTOR] for text in (path, *templates))
        if len(set(templates)) > 1 and under == wanted and only_by_actor:
            return [Scope(parameter="namespacePath", value=_bind(path, actor, variables))]
        return [namespace.scope(actor, variables) for namespace in wanted]

    def actor_scopes(self, actor: str, variables: Variables | None = None) -> list[Scope]:
        """The fewest reads that cover all that is the actor's own: usually one."""
        roots = {
            _complete(_bind(namespace.root, actor, variables))
            for namespace in self.namespaces
            if not namespace.shared
        }
        return [
            Scope(parameter="namespacePath" if root.endswith("/") else "namespace", value=root)
            for root in sorted(roots)
        ]

    def shared_scopes(self, actor: str, variables: Variables | None = None) -> list[Scope]:
        """The reads that cover what every actor may recall and none may change."""
        scopes = (
            namespace.scope(actor, variables) for namespace in self.namespaces if namespace.shared
        )
        return list(dict.fromkeys(scopes))


def _bind(template: str, actor: str, variables: Variables | None) -> str:
    values = {**(variables or {}), ACTOR: actor}
    for name, value in values.items():
        if not _ONE_SEGMENT.fullmatch(value):
            raise NamespaceError(
                f"{value!r} cannot stand for {{{name}}}: use only letters, digits, '_', ':' and "
                "'-', so that it stays one segment of the namespace"
            )
    return substitute(template, values)


def _complete(namespace: str) -> str:
    if missing := variables_in(namespace):
        raise NamespaceError(f"The namespace {namespace} needs a value for {', '.join(missing)}")
    return namespace
