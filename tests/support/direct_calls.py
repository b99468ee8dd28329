"""Hands boto3's requests to a `Cloud` of this process without a socket, which halves their time.

The bytes are the same. A stream, or a call that a fault may hit, still goes over HTTP, so that
time-outs and lost connections are real.
"""

from email.message import Message
from io import BytesIO
from types import SimpleNamespace

from botocore.awsrequest import AWSResponse
from botocore.httpsession import URLLib3Session

from agentcore_local.cloud import Cloud
from agentcore_local.server import Request
from agentcore_local.wire.requests import parse


def call_clouds_directly():
    clouds = {}
    enter, close, send_over_http = Cloud.__enter__, Cloud.close, URLLib3Session.send

    def enter_and_list(cloud):
        clouds[cloud.url] = cloud
        return enter(cloud)

    def unlist_and_close(cloud):
        clouds.pop(cloud.url, None)
        close(cloud)

    def send(session, prepared):
        origin = "/".join(prepared.url.split("/")[:3])
        cloud = clouds.get(origin)
        if cloud and not prepared.stream_output:
            request = _received(prepared, origin)
            if request and not _may_be_hit(request, cloud.faults.operations):
                response = cloud.respond(request)
                headers = {"content-length": str(len(response.body))} | response.headers
                raw = SimpleNamespace(stream=lambda: [response.body] * (request.method != "HEAD"))
                return AWSResponse(prepared.url, response.status, headers, raw)
        return send_over_http(session, prepared)

    Cloud.__enter__, Cloud.close, URLLib3Session.send = enter_and_list, unlist_and_close, send


def _received(prepared, origin):
    """The request as the server would read it. None if its body is a file."""
    body = prepared.body or b""
    if isinstance(body, BytesIO):
        body = body.getvalue()[body.tell() :]
    if not isinstance(body, bytes | str):
        return None
    headers = Message()
    for name, value in prepared.headers.items():
        headers[name] = value.decode() if isinstance(value, bytes) else value
    target = prepared.url.removeprefix(origin)
    return Request(
        prepared.method, target, headers, body.encode() if isinstance(body, str) else body
    )


def _may_be_hit(request, operations):
    parsed = operations and parse(request)
    return bool(parsed and operations & {"*", parsed.operation.name})
