"""The real agent server, in a thread of this process and on the stand-ins."""

import asyncio
import itertools
import json
import shutil
import socket
import threading
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection

import uvicorn
from pydantic import TypeAdapter

from agentcore_assistant.agent.server import create_app
from agentcore_assistant.aws import Aws
from agentcore_assistant.data import ActorData
from agentcore_assistant.protocol import Answer, TurnEvent, TurnRequest
from agentcore_assistant.settings.agent import (
    BLUEPRINT_FILE,
    PERSONA_FILE,
    SKILLS_FOLDER,
    Blueprint,
    ModelSettings,
)
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.memory import MemorySettings, MetadataKeySettings
from tests.support import ROOT
from tests.support.actors import NAMESPACES
from tests.support.event_loop import SkippingLoop
from tests.support.shortcuts import share_tool_definitions

SPROUT = ROOT / "stacks" / "sprout"
ACTOR = "tg_42_1"
MODELS = ModelSettings(
    model_id="global.anthropic.claude-haiku-5-5",
    vision_model_id="global.anthropic.claude-sonnet-5-5",
)
MEMORY = MemorySettings(
    id="replaced",
    namespaces=NAMESPACES,
    keys=(
        MetadataKeySettings(key="type", type="STRING", allowed=("bed", "plant", "care")),
        MetadataKeySettings(key="section", type="STRING"),
        MetadataKeySettings(key="plants", type="STRINGLIST"),
    ),
)

_EVENT = TypeAdapter(TurnEvent)

share_tool_definitions()


def answer_in(events):
    (answer,) = (event for event in events if isinstance(event, Answer))
    return answer


def events_of(response):
    return (_EVENT.validate_json(line.removeprefix(b"data: ")) for line in response if line.strip())


class RunningAgent:
    """Builds the persona and skills of `source` into `folder`. Use it as a context manager."""

    def __init__(
        self, cloud, folder, *, source=SPROUT, memory=MEMORY, blueprint=None, environ=None
    ):
        self.cloud, self.folder = cloud, folder
        shutil.copytree(source / SKILLS_FOLDER, folder / SKILLS_FOLDER)
        shutil.copy(source / PERSONA_FILE, folder)
        (folder / BLUEPRINT_FILE).write_text((blueprint or Blueprint()).model_dump_json())
        self.memory = cloud.memory.create(memory)
        self.storage = DataSettings(
            table_name=cloud.create_table("table"),
            bucket_name=cloud.create_bucket(f"files-{cloud.account}"),
        )
        self.environ = {
            **MODELS.to_environment(),
            **self.memory.to_environment(),
            **self.storage.to_environment(),
            **(environ or {}),
        }
        self._turn_numbers = itertools.count(1)

    def __enter__(self):
        self.app = create_app(self.environ, self.cloud.session("runtime"), self.folder)
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, ws="none"))
        self._loop = SkippingLoop()
        self._thread = threading.Thread(target=self._serve, args=(listener,), daemon=True)
        self._thread.start()
        return self

    def _serve(self, listener):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._server.serve([listener]))

    def __exit__(self, *_):
        self.signal_stop()
        self._thread.join()

    def signal_stop(self):
        self.ping()
        self._server.should_exit = True

    def restart(self):
        self.__exit__()
        self.__enter__()

    def data(self, actor=ACTOR):
        return ActorData(Aws(self.cloud.session()), actor, self.memory, self.storage)

    def remember(self, place, text, *, actor=ACTOR, **options):
        """Add a record as extraction would, under "facts", "summaries/c0" and so on."""
        namespace = f"/app/{actor}/{place}/"
        return self.cloud.memory.add_record(self.memory.id, namespace, text, **options)

    def request(self, prompt, **fields):
        defaults = {
            "actor_id": ACTOR,
            "conversation_id": "c1",
            "turn_id": f"turn-{next(self._turn_numbers)}",
            "sent_at": datetime.now(UTC),
        }
        return TurnRequest(prompt=prompt, **(defaults | fields))

    def post(self, body):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", "/invocations", body.encode(), {"Connection": "close"})
        return connection.getresponse()

    def start(self, prompt, **fields):
        """The open response, once the server has taken the request."""
        return self.post(self.request(prompt, **fields).model_dump_json())

    def turn(self, prompt, **fields):
        with self.start(prompt, **fields) as response:
            return list(events_of(response))

    def stuck_turn(self, prompt, *, threads, when):
        """A turn whose reads or writes run out of time, at the moment given as to `skip`."""
        with self.start(prompt) as response:
            self._loop.skip(threads=threads, when=when)
            return list(events_of(response))

    def ask(self, prompt, **fields):
        return answer_in(self.turn(prompt, **fields))

    def ping(self):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/ping")
            return json.load(connection.getresponse())
