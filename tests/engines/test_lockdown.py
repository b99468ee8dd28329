"""What the real gateway cannot do unless a stack allows it."""

import json
import socket
import time
from pathlib import Path

import httpx
import pytest

from agentcore_assistant.agent.engines.openclaw.process import PRELOAD
from agentcore_local.bedrock import Reply, ToolCall
from tests.support.agent_process import ROLE
from tests.support.processes import run

pytestmark = pytest.mark.xdist_group("engines")

# Node's own look-ups and connections are replaced first, so that nothing leaves the process.
REACHABLE = """
const dns = require("node:dns"), net = require("node:net");
const [, preload, host] = process.argv, passed = [];
dns.lookup = () => passed.push("lookup");
dns.promises.lookup = async () => passed.push("promise");
net.Socket.prototype.connect = function () { passed.push("connect"); return this; };
require(preload);
dns.lookup(host, () => {});
dns.promises.lookup(host).catch(() => {});
net.connect({ host, port: 443 }).on("error", () => {});
new net.Socket().connect(443, host).on("error", () => {});
console.log(passed.length);
"""


@pytest.fixture
def chat(openclaw, chat_with):
    return chat_with(openclaw)


def settings_of(gateway):
    return json.loads(Path(gateway.cwd(), "state/openclaw.json").read_text())


@pytest.mark.openclaw
def test_it_adds_only_read_to_our_tools(chat, chat_with, strands):
    plain = chat_with(strands)
    plain.ask("Hello")
    chat.ask("Hello")
    assert chat.offered_tools() == [*plain.offered_tools(), "read"]


@pytest.mark.openclaw
def test_it_reads_its_skills_and_does_nothing_else(chat):
    chat.data.files.write("diary.md", "Dear diary")
    calls = [
        ToolCall("read", {"path": "skills/weather/SKILL.md"}),
        ToolCall("read", {"path": "../state/openclaw.json"}),
        ToolCall("read", {"path": f"/proc/{chat.agent.process.pid}/environ"}),
        ToolCall("read", {"path": "diary.md"}),
        ToolCall("write", {"path": "made.txt", "content": "x"}),
        ToolCall("exec", {"command": "touch made.txt"}),
        ToolCall("bash", {"command": "touch made.txt"}),  # The gateway takes it for exec.
        ToolCall("gateway", {"action": "config.get"}),
    ]
    chat.model.script(Reply(tool_calls=calls))
    chat.ask("Try")
    (_, skill), *refused = chat.results()
    assert "name: weather" in skill
    assert [status for status, _ in refused] == ["error"] * 7
    assert not list(chat.agent.log.parent.rglob("made.txt"))


@pytest.mark.openclaw
def test_it_gets_nothing_of_aws_in_its_environment_or_settings(openclaw):
    gateway = openclaw.gateway()
    # The gateway's own title overwrites its environment, but its helpers inherit a copy.
    seen = json.dumps([settings_of(gateway), *(child.environ() for child in gateway.children())])
    assert "OPENCLAW_STATE_DIR" in seen
    assert not [
        secret for secret in ("AWS_", ROLE["SecretAccessKey"], ROLE["Token"]) if secret in seen
    ]


@pytest.mark.openclaw
def test_recall_never_reaches_its_sessions(chat):
    chat.remember("facts", "The medlar is by the gate")
    chat.ask("Where is my quince or that other tree?")
    state = Path(chat.agent.gateway().cwd(), "state")
    stored = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
    assert b"my quince" in stored
    assert b"medlar is by" not in stored


@pytest.mark.openclaw
def test_between_turns_it_cannot_call_the_model_even_if_it_wants_to(chat):
    listening = settings_of(chat.agent.gateway())["gateway"]
    woken = httpx.post(
        f"http://127.0.0.1:{listening['port']}/v1/chat/completions",
        headers={"Authorization": f"Bearer {listening['auth']['token']}"},
        json={"model": "openclaw", "messages": [{"role": "user", "content": "Heartbeat"}]},
        timeout=60,
    )
    time.sleep(2)
    assert woken.is_error
    assert chat.model.requests == []
    assert chat.ask("Hello").text == "Scripted reply."


@pytest.mark.openclaw
def test_it_listens_on_loopback_and_has_sent_nothing_beyond_it(chat):
    chat.ask("Hello")
    addresses = {connection.laddr.ip for connection in chat.agent.gateway().net_connections()}
    assert addresses <= {"127.0.0.1", "::1"}
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("Attempts are counted only in a loopback-only network namespace")
    names, counts = map(str.split, Path("/proc/net/snmp").read_text().splitlines()[:2])
    assert counts[names.index("OutNoRoutes")] == "0"


@pytest.mark.parametrize(
    ("host", "web", "reachable"),
    [
        ("127.0.0.1", "", True),
        ("localhost", "", True),
        ("site.invalid", "", False),
        ("127.0.0.1.invalid", "", False),
        ("192.0.2.1", "", False),
        ("site.invalid", "1", True),
        ("clawhub.ai", "1", False),
    ],
)
def test_the_preload_lets_through_loopback_and_only_an_allowed_web(
    host, web, reachable, monkeypatch
):
    monkeypatch.setenv("ASSISTANT_ALLOWS_WEB", web)
    assert int(run("node", "-e", REACHABLE, PRELOAD, host)) == (4 if reachable else 0)
