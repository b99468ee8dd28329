"""Starts the real agent by forking a process that has done its imports, which take a second.

Run as a script, this is that process: one JSON request on each line, and one answer.
"""

import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass

import botocore.session

from agentcore_assistant.settings.base import Schema
from agentcore_assistant.settings.memory import MemorySettings
from tests.support import ROOT
from tests.support.shortcuts import share_tool_definitions, speed_up_botocore

MODULE = "agentcore_assistant.agent"
IMPORTS = (
    f"{MODULE}.server",
    f"{MODULE}.logs",
    f"{MODULE}.engines.loop",
    f"{MODULE}.engines.strands",
    "anyio._backends._asyncio",
    "anyio.to_thread",
    "boto3.s3.inject",
    "uvicorn.lifespan.on",
    "uvicorn.loops.auto",
    "uvicorn.protocols.http.auto",
)
# What nearly every agent calls.
OPERATIONS = {
    "bedrock-agentcore": "CreateEvent ListEvents ListMemoryRecords RetrieveMemoryRecords",
    "bedrock-runtime": "ConverseStream",
    "dynamodb": "GetItem Query UpdateItem",
    "s3": "GetObject ListObjectVersions PutObject",
}


class Parent:
    def __init__(self):
        self._lock = threading.Lock()
        self._process = None

    def spawn(self, agent, environment):
        """In place of `Processes._spawn`."""
        log = f"/proc/{os.getpid()}/fd/{agent._log.fileno()}"
        return Child(self, self.ask("fork", environment, str(agent.cwd), log))

    def ask(self, *request):
        with self._lock:
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-m", __name__],
                cwd=ROOT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())

    def close(self):
        if self._process:
            self._process.communicate()


@dataclass
class Child:
    """As much of a `Popen` as `Processes` uses."""

    parent: Parent
    pid: int
    status: int | None = None

    def poll(self, options=os.WNOHANG):
        if self.status is None:
            self.status = self.parent.ask("wait", self.pid, options)
        return self.status

    def wait(self):
        return self.poll(options=0)

    def kill(self):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)


def fork(environment, cwd, log):
    if pid := os.fork():
        return pid
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    runpy.run_module(MODULE, run_name="__main__")
    sys.exit()


def wait(pid, options):
    ended, status = os.waitpid(pid, options)
    return status if ended else None


def build_shapes(shape, depth=7):
    """botocore builds each part of a shape on first use, and some shapes contain themselves."""
    if shape and depth:
        parts = [getattr(shape, name, None) for name in ("member", "key", "value")]
        _ = shape.metadata, shape.serialization
        for part in [*parts, *getattr(shape, "members", {}).values()]:
            build_shapes(part, depth - 1)


def build_schemas(schema):
    schema.model_rebuild(raise_errors=False)
    for subclass in schema.__subclasses__():
        build_schemas(subclass)


def warm_up():
    from agentcore_assistant.agent.tools import tool_definitions

    speed_up_botocore()
    for name in IMPORTS:
        __import__(name)
    # A loader keeps the service models that it has read.
    session = botocore.session.Session()
    for service, operations in OPERATIONS.items():
        model = session.create_client(service).meta.service_model
        model.shape_for_error_code("")
        for operation in map(model.operation_model, operations.split()):
            build_shapes(operation.input_shape)
            build_shapes(operation.output_shape)
    build_schemas(Schema)
    share_tool_definitions()
    tool_definitions(MemorySettings.model_construct(keys=()), {}, [])
    botocore.session.create_loader = lambda _: session.get_component("data_loader")
    gc.freeze()


if __name__ == "__main__":
    gc.disable()
    warm_up()
    for command, *arguments in map(json.loads, sys.stdin):
        print(json.dumps({"fork": fork, "wait": wait}[command](*arguments)), flush=True)
