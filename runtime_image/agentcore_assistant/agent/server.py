"""The HTTP side of the agent: /ping and /invocations on the AgentCore SDK."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

import boto3
from bedrock_agentcore import BedrockAgentCoreApp
from pydantic import ValidationError
from starlette.responses import JSONResponse, Response, StreamingResponse

from agentcore_assistant.agent.assistant import load_assistant
from agentcore_assistant.agent.heap import release_free_memory
from agentcore_assistant.agent.tools.definition import describe_problems
from agentcore_assistant.agent.turn import run_turn
from agentcore_assistant.agent.turns import TurnRunner
from agentcore_assistant.protocol import PrepareRequest, TurnRequest

# Calls that a turn gave up on keep their threads for a while, and must not hold up the next turn.
THREADS = 32


def create_app(
    environ: Mapping[str, str], session: boto3.Session, folder: Path
) -> BedrockAgentCoreApp:
    """The server for the assistant in `folder`. `session` is the runtime's own role."""
    assistant = load_assistant(environ, session, folder)

    @contextmanager
    def busy() -> Iterator[None]:
        # The SDK dates a change of status when it is asked, and a turn may fit between two pings.
        task = app.add_async_task("turn")
        app.get_current_ping_status()
        try:
            yield
        finally:
            app.complete_async_task(task)
            app.get_current_ping_status()
            release_free_memory()

    turns = TurnRunner(partial(run_turn, assistant), busy, assistant.telemetry)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        await assistant.engine.start()
        yield
        await turns.finish()
        await assistant.engine.stop()

    async def stream(request: TurnRequest) -> AsyncIterator[str]:
        async for events in turns.follow(request):
            yield "".join(f"data: {event.model_dump_json()}\n\n" for event in events)

    async def prepare(request: PrepareRequest) -> AsyncIterator[str]:
        # A stream runs on the event loop, as all else that touches an actor's state does.
        assistant.prepare(request)
        yield "{}"

    def invoke(payload: object) -> Response:
        try:
            if isinstance(payload, dict) and "prepare" in payload:
                prepared = prepare(PrepareRequest.model_validate(payload))
                return StreamingResponse(prepared, media_type="application/json")
            request = TurnRequest.model_validate(payload)
        except ValidationError as error:
            problems = describe_problems(error)
            assistant.telemetry.info("request_rejected", problems=problems)
            return JSONResponse({"error": f"Not a valid turn. {problems}"}, status_code=400)
        return StreamingResponse(stream(request), media_type="text/event-stream")

    app = BedrockAgentCoreApp(lifespan=lifespan)
    app.entrypoint(invoke)
    # The SDK's own handler prints the text of exceptions.
    app.logger.handlers.clear()
    app.logger.setLevel(logging.WARNING)
    return app
