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

from tests.support import ROOT
from tests.support.shortcuts import speed_up_botocore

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


def warm_up():
    speed_up_botocore()
    for name in IMPORTS:
        __import__(name)
    # A loader keeps the service models that it has read.
    session = botocore.session.Session()
    for service in ("bedrock-agentcore", "bedrock-runtime", "dynamodb", "s3"):
        session.create_client(service)
    botocore.session.create_loader = lambda _: session.get_component("data_loader")
    gc.freeze()


if __name__ == "__main__":
    gc.disable()
    warm_up()
    for command, *arguments in map(json.loads, sys.stdin):
        print(json.dumps({"fork": fork, "wait": wait}[command](*arguments)), flush=True)
