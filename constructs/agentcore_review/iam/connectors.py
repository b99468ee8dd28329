"""What SAM's connectors allow on tables and buckets, as far as the rules care."""

from collections.abc import Iterator

from agentcore_review.iam.statements import Element, Statement, branches, strings
from agentcore_review.reader.app import BUCKET, TABLES, App, Resource
from agentcore_review.reader.holes import refer_to, resource_key
from agentcore_review.values import at, mapping

CONNECTOR = "AWS::Serverless::Connector"

_ITEMS = {
    "Read": ("GetItem", "BatchGetItem", "Query", "Scan", "PartiQLSelect"),
    "Write": (
        *("PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"),
        *("PartiQLInsert", "PartiQLUpdate", "PartiQLDelete"),
    ),
}
_OBJECTS = {
    "Read": ("GetObject", "GetObjectVersion", "ListBucket", "ListBucketVersions"),
    "Write": ("PutObject", "DeleteObject", "DeleteObjectVersion"),
}
_STREAM: dict[str, tuple[str, ...]] = {"Read": ("GetRecords",)}


def connector_grants(app: App, resource: Resource) -> Iterator[tuple[str, Statement]]:
    """Of a connector, or of those embedded in another resource: each role, and what it gets."""
    if resource.type == CONNECTOR:
        yield from _grants(app, resource, resource.at("Source"), resource.properties)
    for embedded in mapping(resource.body.get("Connectors")).values():
        yield from _grants(app, resource, {"Id": resource.logical_id}, at(embedded, "Properties"))


def _grants(
    app: App, resource: Resource, written: object, properties: object
) -> Iterator[tuple[str, Statement]]:
    source = _End(app, resource, written)
    for entry, when in branches(at(properties, "Destination")):
        destination = _End(app, resource, entry)
        if destination.type in TABLES:
            user, store, service, names, below = source, destination, "dynamodb", _ITEMS, "/index"
        elif destination.type == BUCKET:
            user, store, service, names, below = source, destination, "s3", _OBJECTS, ""
        elif source.type in TABLES:
            user, store, service, names, below = destination, source, "dynamodb", _STREAM, "/stream"
        else:
            continue
        permissions = strings(at(properties, "Permissions"))
        actions = tuple(f"{service}:{name}" for p in permissions for name in names.get(p, ()))
        arns = tuple(arn + rest for arn in store.arns for rest in ("", f"{below}/*"))
        statement = Statement(resource, "Allow", Element(actions), Element(arns), when=when)
        yield from ((role, statement) for role in user.roles)


class _End:
    """A connector's source or destination: a logical id, or a description of something else."""

    def __init__(self, app: App, beside: Resource, written: object) -> None:
        key = resource_key(beside.stack.name, str(at(written, "Id")))
        if resource := app.resources.get(key):
            self.type: object = resource.type
            self.arns: tuple[str, ...] = (refer_to(key, "Arn"),)
            # Without a role of its own, it gets one from SAM, which goes by the resource's name.
            given = [resource.at(field) for field in ("Role", "RoleArn")]
            self.roles = strings(given) or (refer_to(key),)
        else:
            self.type = at(written, "Type")
            self.arns = strings(at(written, "Arn"))
            self.roles = strings(at(written, "RoleName"))
