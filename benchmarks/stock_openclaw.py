"""The baseline: OpenClaw's gateway with its own prompt, tools, history and settings.

All that is set is a model provider that leads to Converse, the chat endpoint, and loopback.
"""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import psutil
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agentcore_assistant.agent.engines.converse import Block
from agentcore_assistant.agent.engines.openclaw import wire
from agentcore_assistant.agent.engines.openclaw.bridge import LoopbackServer
from agentcore_assistant.agent.engines.openclaw.config import Config, model_provider
from agentcore_assistant.agent.engines.openclaw.process import Gateway

if TYPE_CHECKING:
    from mypy_boto3_bedrock_runtime import BedrockRuntimeClient


class StockOpenClaw:
    """A context manager. Entering it starts the gateway from an empty folder, and waits for it."""

    def __init__(self, bedrock: "BedrockRuntimeClient", model_id: str) -> None:
        self._bedrock = bedrock
        self._model_id = model_id
        self._loop = asyncio.Runner()
        self._cleanup = AsyncExitStack()

    def __enter__(self) -> Self:
        try:
            self._loop.run(self._start())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._loop:
            self._loop.run(self._cleanup.aclose())

    def send(self, message: str, conversation: str = "benchmark") -> str:
        return self._loop.run(self._gateway.chat(message, conversation))

    def processes(self) -> list[psutil.Process]:
        """The gateway and its helpers. The bridge runs in this process, and is not among them."""
        gateway = psutil.Process(self._gateway.pid)
        return [gateway, *gateway.children(recursive=True)]

    async def _start(self) -> None:
        home = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="stock-openclaw-")))
        route = Route("/v1/messages", self._call_model, methods=["POST"])
        bridge = LoopbackServer(Starlette(routes=[route]))
        self._cleanup.push_async_callback(bridge.close)
        settings = {
            "models": {"providers": model_provider(bridge.url, context_window=200_000)},
            "agents": {"defaults": {"model": {"primary": "bridge/model"}}},
        }
        self._gateway = Gateway(home, Config(settings))
        self._cleanup.push_async_callback(self._gateway.kill)
        await self._gateway.start()

    async def _call_model(self, request: Request) -> Response:
        converse: Any = self._bedrock.converse
        parameters = _converse_request(await request.json())
        answer = await asyncio.to_thread(converse, modelId=self._model_id, **parameters)
        return wire.model_response(answer["output"]["message"]["content"])


def _converse_request(request: Block) -> Block:
    """All of the gateway's request, with its cache points where it put them."""
    messages: list[Block] = []
    for message in request["messages"]:
        # Converse wants the roles to alternate.
        if not messages or messages[-1]["role"] != message["role"]:
            messages.append({"role": message["role"], "content": []})
        messages[-1]["content"] += _content(message["content"])
    tools = [
        block
        for tool in request.get("tools", ())
        for block in ({"toolSpec": wire.tool_spec(tool)}, *_cache_point(tool))
    ]
    parameters = {"system": _content(request["system"]), "messages": messages}
    return parameters | ({"toolConfig": {"tools": tools}} if tools else {})


def _content(content: str | list[Block]) -> list[Block]:
    if isinstance(content, str):
        return wire.converse_content(content)
    return [
        part for block in content for part in wire.converse_content([block]) + _cache_point(block)
    ]


def _cache_point(block: Block) -> list[Block]:
    return [{"cachePoint": {"type": "default"}}] if "cache_control" in block else []
