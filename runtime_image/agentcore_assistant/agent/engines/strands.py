"""The default engine: Strands Agents' Bedrock provider, with the tools run in this process."""

import asyncio
from importlib import import_module

from agentcore_assistant.agent.engines.base import (
    EngineRequest,
    EngineResult,
    EngineSetup,
    ToolCall,
    ToolResult,
)


class StrandsEngine:
    def __init__(self, setup: EngineSetup) -> None:
        self._setup = setup
        self._import: asyncio.Task[object] | None = None

    async def start(self) -> None:
        """Import Strands while the first turn waits for its reads."""
        work = asyncio.to_thread(import_module, "agentcore_assistant.agent.engines.loop")
        self._import = asyncio.create_task(work)

    async def loaded(self) -> None:
        if self._import and not self._import.done():
            await asyncio.wait([self._import])

    async def stop(self) -> None:
        """Nothing runs between turns."""

    async def answer(self, request: EngineRequest) -> EngineResult:
        await self.loaded()
        from agentcore_assistant.agent.engines.loop import ToolLoop

        tools = {tool.name: tool for tool in request.tools}

        async def run_tool(call: ToolCall) -> ToolResult:
            if call.name not in tools:
                return ToolResult("Not done. There is no such tool.", failed=True)
            return await asyncio.to_thread(tools[call.name].call, call.arguments)

        return await ToolLoop(self._setup, request, run_tool).run()
