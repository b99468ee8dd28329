"""The services that moto emulates, each cloud in an account of its own."""

import base64
import json
import threading
from datetime import datetime
from unittest import mock

from botocore import xform_name
from botocore.awsrequest import AWSPreparedRequest, HTTPHeaders
from botocore.model import OperationModel
from moto.core.base_backend import BackendDict
from moto.core.botocore_stubber import BotocoreStubber
from moto.core.exceptions import JsonRESTError
from moto.core.model_instances import reset_model_data

from agentcore_local.calls import ServiceError
from agentcore_local.clock import Clock
from agentcore_local.server import Request, Response
from agentcore_local.wire.requests import read_json

# moto's state is global and unguarded. One call at a time also makes conditional writes atomic.
_LOCK = threading.Lock()
_ITEM_OPERATIONS = frozenset(("DeleteItem", "GetItem", "PutItem", "Query", "Scan", "UpdateItem"))


class _MotoClock:
    """The clock of the cloud that is being served.

    moto loads a service on its first call, and the service keeps the `utcnow` that it finds then.
    So all clouds must share one function.
    """

    clock = Clock()

    @classmethod
    def utcnow(cls) -> datetime:
        return cls.clock.now().replace(tzinfo=None)


class Emulator:
    def __init__(self, account: str, region: str, clock: Clock) -> None:
        self._account = account
        self._region = region
        self._clock = clock

    def respond(self, operation: OperationModel, request: Request) -> Response:
        if (
            operation.service_model.service_name == "dynamodb"
            and operation.name in _ITEM_OPERATIONS
        ):
            return self._respond_with_items(operation, request)
        prepared = self._addressed_to_moto(operation, request)
        with _LOCK, mock.patch("moto.core.utils.utcnow", _MotoClock.utcnow):
            _MotoClock.clock = self._clock
            try:
                answer = BotocoreStubber().process_request(prepared)
            except NotImplementedError:
                answer = None
        if answer is None or answer[2] == "Not yet implemented":
            raise ServiceError("NotImplemented", f"No stand-in serves {operation.name}", 400)
        status, given, text = answer
        body = text.encode() if isinstance(text, str) else text
        headers = {name.lower(): str(value) for name, value in given.items()}
        if request.method != "HEAD":
            headers.pop("content-length", None)
        return Response(int(status), headers, body or b"")

    def close(self) -> None:
        """Forget the account, which frees the names of its buckets."""
        with _LOCK:
            # moto lists the objects of all accounts, and a reset of S3 would close each of them.
            reset_model_data()
            for backends in BackendDict._instances:  # type: ignore[misc]
                if self._account in backends:
                    backends.pop(self._account).reset()

    def _respond_with_items(self, operation: OperationModel, request: Request) -> Response:
        """Call moto's handler itself. Its routing and serializing would double the time."""
        from moto.dynamodb.responses import DynamoHandler

        handler = DynamoHandler()
        handler.current_account, handler.region = self._account, self._region
        # Parsed again, since moto keeps and changes what it is given.
        handler.body = handler.params = read_json(operation, request.body)
        handler.uri_match = {}
        with _LOCK:
            try:
                result = getattr(handler, xform_name(operation.name))().result
            except JsonRESTError as error:
                return Response(error.code, dict(error.get_headers()), error.get_body().encode())
            text = json.dumps(result, default=lambda binary: base64.b64encode(binary).decode())
        return Response(body=text.encode())

    def _addressed_to_moto(self, operation: OperationModel, request: Request) -> AWSPreparedRequest:
        """moto picks its backend by host name. The request is handed over in process."""
        host = f"{operation.service_model.endpoint_prefix}.{self._region}.amazonaws.com"
        body = request.body
        if operation.name == "ReceiveMessage":  # A long poll would hold up every other call.
            body = json.dumps(json.loads(body) | {"WaitTimeSeconds": 0}).encode()
        own = {"host": host, "content-length": str(len(body)), "x-moto-account-id": self._account}
        given = {name: value for name, value in request.headers.items() if name.lower() not in own}
        headers = HTTPHeaders.from_dict(given | own)
        url = f"https://{host}{request.target}"
        return AWSPreparedRequest(request.method, url, headers, body, stream_output=False)
