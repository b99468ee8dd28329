"""Starts and restarts the gateway, and answers without it when it is down."""

import asyncio
import ctypes
import sys
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from agentcore_assistant.agent.engines.base import (
    EngineError,
    EngineRequest,
    EngineResult,
    EngineSetup,
)
from agentcore_assistant.agent.engines.openclaw.bridge import Bridge
from agentcore_assistant.agent.engines.openclaw.config import locked_down
from agentcore_assistant.agent.engines.openclaw.process import Gateway, GatewayDown
from agentcore_assistant.agent.engines.openclaw.session import Session
from agentcore_assistant.agent.engines.openclaw.turn import GatewayTurn
from agentcore_assistant.agent.engines.openclaw.workspace import Folder
from agentcore_assistant.agent.engines.strands import StrandsEngine
from agentcore_assistant.settings.metrics import Metric

# The share of a turn that may go to waiting for the gateway. The rest is left for an answer.
WAITING_SHARE = 0.85

_PR_SET_DUMPABLE = 4


class OpenClawEngine:
    def __init__(self, setup: EngineSetup) -> None:
        self._setup = setup
        self._cleanup = AsyncExitStack()

    async def start(self) -> None:
        if sys.platform == "linux":
            # The gateway runs as our user, who could read our memory and environment in /proc.
            ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))
        home = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="openclaw-"))).resolve()
        self._folder = Folder(home / "workspace", self._setup.skills)
        self._bridge = Bridge()
        self._cleanup.push_async_callback(self._bridge.close)
        further_tools = self._setup.blueprint.openclaw_tools
        config = locked_down(self._bridge.url, self._folder.path, further_tools)
        self._gateway = Gateway(home, config)
        self._cleanup.push_async_callback(self._gateway.stop)
        self._boot = asyncio.create_task(self._start_gateway())

    async def loaded(self) -> None:
        """The gateway starts in a process of its own."""

    async def stop(self) -> None:
        self._boot.cancel()
        await asyncio.wait([self._boot])
        await self._cleanup.aclose()

    async def answer(self, request: EngineRequest) -> EngineResult:
        if not self._setup.blueprint.openclaw_tools:
            # With `read` alone, the gateway gets the skills and none of the actor's files.
            request = replace(request, workspace=None)
        await asyncio.to_thread(self._folder.give_to, request.actor_id)
        try:
            if session := await self._open_in_time(request):
                return await GatewayTurn(request, session, self._folder).run(self._setup)
        except GatewayDown as error:
            # A tool may have run. The next attempt resumes from the journal.
            raise EngineError("gateway_lost", retryable=True) from error
        finally:
            self._bridge.end_session()
        request.telemetry.count(Metric.ENGINE_FALLBACK)
        return await StrandsEngine(self._setup).answer(request)

    async def _open_in_time(self, request: EngineRequest) -> Session | None:
        """A session on the gateway as it is, or else after one restart. A boot outlives a turn."""
        with suppress(TimeoutError):
            async with asyncio.timeout(request.seconds * WAITING_SHARE):
                await asyncio.shield(self._boot)
                if session := await self._open(request):
                    return session
                self._boot = asyncio.create_task(self._start_gateway())
                await asyncio.shield(self._boot)
                return await self._open(request)
        return None

    async def _open(self, request: EngineRequest) -> Session | None:
        try:
            if not await self._gateway.is_healthy():
                raise GatewayDown("It failed the health check")
            session = self._bridge.session = Session(
                self._gateway, request.prompt.message, request.tools
            )
            await session.open()
        except GatewayDown as error:
            request.telemetry.failure("gateway_down", error, reason=str(error))
            self._bridge.end_session()
            return None
        return session

    async def _start_gateway(self) -> None:
        telemetry, began = self._setup.telemetry, time.monotonic()
        try:
            await self._gateway.start()
        except GatewayDown as error:
            telemetry.failure("gateway_not_started", error, reason=str(error))
        else:
            seconds = round(time.monotonic() - began, 1)
            telemetry.info("gateway_ready", pid=self._gateway.pid, seconds=seconds)
