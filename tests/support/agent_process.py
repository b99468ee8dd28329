"""The real agent server as a process of its own, which can be signalled and has its own logs."""

import json
import os
import sys
from contextlib import ExitStack, closing

import psutil

from agentcore_assistant.settings.agent import ASSISTANT_FOLDER
from agentcore_local.server import LoopbackServer, Response, free_port
from tests.support.agent import RunningAgent
from tests.support.processes import eventually, serving

ROLE = {
    "AccessKeyId": "runtime",
    "SecretAccessKey": "secret-of-the-role",
    "Token": "token-of-the-role",
    "Expiration": "2100-01-01T00:00:00Z",
}


class AgentProcess(RunningAgent):
    """As when deployed, it has no key or profile, and fetches its role's credentials."""

    def __init__(self, cloud, folder, launcher=(), **options):
        super().__init__(cloud, folder / ASSISTANT_FOLDER, **options)
        self.log, self._launcher = folder / "log", launcher

    def __enter__(self):
        with ExitStack() as stack:
            source = LoopbackServer(lambda _: Response(200, body=json.dumps(ROLE).encode()))
            stack.enter_context(closing(source))
            self.port = free_port()
            environment = {
                **self.cloud.environment(),
                "AWS_CONTAINER_CREDENTIALS_FULL_URI": source.url,
                "HOST": "127.0.0.1",
                "PORT": str(self.port),
                "PATH": os.environ["PATH"],
                "TMPDIR": str(self.log.parent),
                **self.environ,
            }
            del environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"]
            command = (*self._launcher, sys.executable, "-m", "agentcore_assistant.agent")
            self.process = stack.enter_context(
                serving(command, self.port, self.log, cwd=self.log.parent, env=environment)
            )
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def logged(self, key, value):
        """The lines of this life's log that have such a field."""
        lines = (json.loads(line) for line in self.log.read_text().splitlines() if line[:1] == "{")
        return [line for line in lines if line.get(key) == value]

    def gateway(self):
        """The process of the latest OpenClaw gateway, once one is ready."""
        ready = eventually(lambda: self.logged("event", "gateway_ready"), seconds=180)
        return psutil.Process(ready[-1]["pid"])
