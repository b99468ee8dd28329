"""Rewrites the few requests of other libraries that no per-user grant can safely allow."""

from typing import Any

from botocore.exceptions import ClientError

from agentcore_assistant.memory.event_client import means_no_events
from agentcore_assistant.settings.memory import MemorySettings


class AdaptedClient:
    """Wraps a `bedrock-agentcore` client. IAM keeps users apart; this only avoids its denials.

    `record_namespace` is sent with each request for a record by id.
    """

    def __init__(self, client: Any, settings: MemorySettings, record_namespace: str = "") -> None:
        self._client = client
        self._settings = settings
        self._record_namespace = record_namespace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def list_events(self, **request: Any) -> Any:
        try:
            return self._client.list_events(**request)
        except ClientError as error:
            if not means_no_events(error):
                raise
            return {"events": []}

    def retrieve_memory_records(self, **request: Any) -> Any:
        """Never search a path without its last slash: `/users/ann` could reach `/users/anna`."""
        if "namespacePath" in request:
            path = self._completed(request.pop("namespacePath"))
            # A shared namespace can be the parent of every user's own, so it is read exactly.
            definition = self._settings.namespace_of(path)
            exact = not path.endswith("/") or (definition is not None and definition.shared)
            request["namespace" if exact else "namespacePath"] = path
        else:
            request["namespace"] = self._completed(request["namespace"])
        return self._client.retrieve_memory_records(**request)

    def get_memory_record(self, **request: Any) -> Any:
        """Name the namespace too, since IAM cannot tell whose a record id is."""
        namespace = self._completed(self._record_namespace)
        return self._client.get_memory_record(**{"namespace": namespace, **request})

    def _completed(self, path: str) -> str:
        """Add the last slash, unless the memory has this namespace without one."""
        return path if path.endswith("/") or self._settings.namespace_of(path) else f"{path}/"
