"""From an HTTP request back to the operation and parameters that boto3 was given."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

import botocore.session
from botocore.model import ListShape, OperationModel, ServiceModel, Shape, StructureShape

from agentcore_local.calls import Document
from agentcore_local.server import Request
from agentcore_local.wire.shapes import from_json, from_text, wire_name

# Never shared with a client, which rewrites the routes in S3's model as it goes.
_MODELS = botocore.session.get_session()

_SERVICES_BY_SIGNING_NAME = {
    "bedrock": ("bedrock-runtime", "bedrock"),
    "bedrock-agentcore": ("bedrock-agentcore", "bedrock-agentcore-control"),
    "monitoring": ("cloudwatch",),
    "servicequotas": ("service-quotas",),
}
_CREDENTIAL = re.compile(r"Credential=([^/]+)/\d+/[^/]+/([^/]+)/")


@dataclass(frozen=True)
class Parsed:
    access_key: str
    operation: OperationModel
    params: Document


@cache
def service_model(service: str) -> ServiceModel:
    return _MODELS.get_service_model(service)


def parse(request: Request) -> Parsed | None:
    """Parse a request. None if it is unsigned, or if no service model describes it."""
    credential = _CREDENTIAL.search(request.headers.get("Authorization", ""))
    if not credential:
        return None
    access_key, signing_name = credential.groups()
    for service in _SERVICES_BY_SIGNING_NAME.get(signing_name, (signing_name,)):
        model = service_model(service)
        read = {"json": _read_target, "query": _read_query}.get(model.resolved_protocol, _read_rest)
        if found := read(model, request):
            return Parsed(access_key, *found)
    return None


def _input(operation: OperationModel) -> StructureShape:
    return operation.input_shape or StructureShape("Nothing", {"type": "structure"})


def read_json(operation: OperationModel, body: bytes) -> Document:
    """The parameters of an operation of the JSON protocol."""
    return dict(from_json(_input(operation), json.loads(body)))


def _read_target(model: ServiceModel, request: Request) -> tuple[OperationModel, Document]:
    operation = model.operation_model(request.headers["X-Amz-Target"].rpartition(".")[2])
    return operation, read_json(operation, request.body)


def _read_query(model: ServiceModel, request: Request) -> tuple[OperationModel, Document]:
    form: Document = {}
    for name, value in parse_qsl(request.body.decode(), keep_blank_values=True):
        *parents, leaf = name.split(".")
        node = form
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    operation = model.operation_model(form["Action"])
    return operation, _from_form(_input(operation), form)


def _from_form(shape: Shape, node: Any) -> Any:
    if isinstance(shape, StructureShape):
        present = shape.members.keys() & node.keys()
        return {name: _from_form(shape.members[name], node[name]) for name in present}
    if isinstance(shape, ListShape):
        return [_from_form(shape.member, item) for item in node["member"].values()] if node else []
    return from_text(shape, node) if isinstance(node, str) else {}


@dataclass(frozen=True)
class _Route:
    operation: OperationModel
    path: re.Pattern[str]
    # S3 tells operations on one path apart by their required query parameters and headers.
    markers: frozenset[str]


@cache
def _routes(service: str, method: str) -> list[_Route]:
    model = service_model(service)
    operations = map(model.operation_model, model.operation_names)
    routes = [_route(operation) for operation in operations if operation.http["method"] == method]
    return sorted(routes, key=lambda route: (-len(route.markers), route.operation.deprecated))


def _route(operation: OperationModel) -> _Route:
    path, _, query = operation.http["requestUri"].partition("?")
    path = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", re.sub(r"\{(\w+)\+\}", r"(?P<\1>.+)", path))
    markers = {name for name, _ in parse_qsl(query, keep_blank_values=True)}
    if operation.service_model.service_name == "s3":
        shape = _input(operation)
        required = (shape.members[name].serialization for name in shape.required_members)
        places = ("header", "querystring")
        markers |= {member["name"] for member in required if member.get("location") in places}
    return _Route(operation, re.compile(f"{path}/?"), frozenset(markers))


def _read_rest(model: ServiceModel, request: Request) -> tuple[OperationModel, Document] | None:
    query = dict(parse_qsl(request.query, keep_blank_values=True))
    path, given = request.path, {*query, *map(str.lower, request.headers.keys())}
    for route in _routes(model.service_name, request.method):
        match = route.path.fullmatch(path)
        if match and given.issuperset(route.markers):
            uri = {name: unquote(value) for name, value in match.groupdict().items()}
            return route.operation, _rest_params(route.operation, request, uri, query)
    return None


def _rest_params(
    operation: OperationModel, request: Request, uri: dict[str, str], query: dict[str, str]
) -> Document:
    shape = _input(operation)
    params = _rest_body(shape, request.body, operation.service_model.resolved_protocol)
    headers = {name.lower(): value for name, value in request.headers.items()}
    places = {"uri": uri, "querystring": query, "header": headers}
    for name, member in shape.members.items():
        key, place = wire_name(name, member), member.serialization.get("location", "")
        text = places.get(place, {}).get(key.lower() if place == "header" else key)
        if text is not None:
            value = from_text(member, text)
            params[name] = [value] if isinstance(member, ListShape) else value
    return params


def _rest_body(shape: StructureShape, body: bytes, protocol: str) -> Document:
    payload = shape.serialization.get("payload")
    if payload and shape.members[payload].type_name == "blob":
        return {payload: body}
    if not body:
        return {}
    if protocol == "rest-json":
        return dict(from_json(shape, {payload: json.loads(body)} if payload else json.loads(body)))
    if payload and isinstance(shape.members[payload], StructureShape):
        return {payload: _from_xml(shape.members[payload], ElementTree.fromstring(body))}
    return {}


def _from_xml(shape: Shape, element: ElementTree.Element) -> object:
    if isinstance(shape, ListShape):
        return [_from_xml(shape.member, child) for child in element]
    if not isinstance(shape, StructureShape):
        return from_text(shape, element.text or "")
    value = {}
    for name, member in shape.members.items():
        if children := element.findall(f"{{*}}{wire_name(name, member)}"):
            repeated = isinstance(member, ListShape) and member.serialization.get("flattened")
            group = ElementTree.Element(name)
            group.extend(children)
            value[name] = _from_xml(member, group if repeated else children[0])
    return value
