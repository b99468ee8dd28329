"""What the dashboard and the alarms read, against what the running code prints."""

import io
import json
import shutil
from contextlib import redirect_stdout
from types import SimpleNamespace

import pytest

from agentcore_assistant.settings.inbox import AllowanceSettings
from agentcore_local.calls import ServiceError
from agentcore_local.cloud import Cloud
from agentcore_local.telegram import Telegram
from tests.support.account import Monitoring
from tests.support.sprout import ADA, MINUTE, Sprout

PRIVATE = "kohlrabi"


def lose_the_gateway(agent, folder):
    """The agent is to use OpenClaw, finds none, and falls back on the default engine."""
    blueprint = shutil.copytree(agent.cwd / "assistant", folder / "assistant") / "blueprint.json"
    blueprint.write_text(json.dumps(json.loads(blueprint.read_text()) | {"engine": "openclaw"}))
    agent.cwd, agent.environment["PATH"] = folder, str(folder)


def have_an_eventful_day(sprout):
    """Each message, answer, tool argument and error says the private word."""
    faults, said = sprout.cloud.faults, f"I love {PRIVATE}."
    sprout.model.model = lambda _: f"So do I love {PRIVATE}."
    sprout.say(ADA, said, name=PRIVATE)
    sprout.use(ADA, "set_reminder", text=said, in_minutes=1)
    sprout.advance(2 * MINUTE)
    sprout.use(ADA, "read_file", name=PRIVATE)
    sprout.function("canary").invoke({})

    sprout.say(ADA, "/new")
    faults.hold("ListEvents")
    for operation, code, status in [
        ("ListMemoryRecords", "AccessDeniedException", 403),
        ("RetrieveMemoryRecords", "ServiceQuotaExceededException", 429),
        ("CreateEvent", "ValidationException", 400),
    ]:
        faults.throw(operation, ServiceError(code, said, status), times=None)
    sprout.say(ADA, said)
    faults.clear()

    faults.throw("ConverseStream", ServiceError("AccessDeniedException", said), times=None)
    sprout.telegram.faults.disconnect("sendMessage")
    sprout.say(ADA, said)

    caps = AllowanceSettings.from_environment(sprout.worker.environment)
    sprout.worker.configure(caps.model_copy(update={"total_turns": 1}).to_environment())
    sprout.say(ADA, said)


@pytest.fixture(scope="module")
def day(sprout_out, tmp_path_factory):
    with Cloud() as cloud, Telegram(cloud.clock) as telegram:
        sprout = Sprout(sprout_out, cloud, telegram)
        sprout.schedules.cancel_all()
        lose_the_gateway(sprout.agent, tmp_path_factory.mktemp("agent"))
        with redirect_stdout(io.StringIO()) as handlers:
            have_an_eventful_day(sprout)
        logs = {"handlers": handlers.getvalue(), "agent": sprout.agent.output()}
        # Any line that is no JSON fails here.
        lines = {name: list(map(json.loads, log.splitlines())) for name, log in logs.items()}
        yield SimpleNamespace(sprout=sprout, text="".join(logs.values()), **lines)


def emitted(lines):
    """As CloudWatch reads its embedded metric format."""
    return {
        (directive["Namespace"], metric["Name"], frozenset((key, line[key]) for key in keys))
        for line in lines
        for directive in line.get("_aws", {}).get("CloudWatchMetrics", [])
        for keys in directive["Dimensions"]
        for metric in directive["Metrics"]
        if type(line[metric["Name"]]) in (int, float)
    }


def custom(metrics):
    return {metric for metric in metrics if not metric[0].startswith("AWS/")}


def test_the_dashboard_charts_exactly_the_custom_metrics_that_are_emitted(day):
    [dashboard] = day.sprout.template.resources("AWS::CloudWatch::Dashboard")
    charted = {
        (namespace, name, frozenset(zip(pairs[::2], pairs[1::2], strict=True)))
        for widget in json.loads(dashboard.properties["DashboardBody"])["widgets"]
        for row in widget["properties"]["metrics"]
        if isinstance(row[0], str)  # The others are expressions.
        for namespace, name, *pairs in [[cell for cell in row if isinstance(cell, str)]]
    }

    assert custom(charted) == emitted(day.handlers + day.agent) != set()


def test_every_custom_metric_of_an_alarm_is_emitted(day):
    alarmed = {
        (
            metric["Namespace"],
            metric["MetricName"],
            frozenset((d["Name"], d["Value"]) for d in pairs),
        )
        for metric in Monitoring(day.sprout).watched()
        for pairs in [metric["Dimensions"]]
    }

    assert set() < custom(alarmed) <= emitted(day.handlers + day.agent)


def test_one_id_follows_a_turn_from_the_webhook_to_the_agent_and_back(day):
    turn = day.handlers[0]["turn_id"]
    events = {
        name: [line["event"] for line in lines if line["turn_id"] == turn]
        for name, lines in [("handlers", day.handlers), ("agent", day.agent)]
    }

    assert (events["handlers"][0], events["handlers"][-1]) == ("queued", "done")
    assert events["agent"].count("turn_answered") == 1


def test_only_what_happens_outside_a_turn_is_logged_without_its_id(day):
    lines = [line for line in day.handlers + day.agent if line["turn_id"] is None]

    assert {line["event"] for line in lines if "ExtractionLag" not in line} == {
        "gateway_not_started"
    }


def test_logs_hold_nothing_that_was_said_and_no_secret(day):
    telegram = day.sprout.telegram
    payloads = [call.params["payload"] for call in day.sprout.cloud.calls_to("InvokeAgentRuntime")]
    credentials = json.loads(payloads[0])["credentials"]
    secrets = [telegram.token.partition(":")[2], telegram.webhook["secret_token"]]
    secrets += [credentials[key] for key in ("access_key_id", "secret_access_key", "session_token")]

    assert [private for private in [PRIVATE, *secrets] if private in day.text] == []
    assert {"context_missing", "turn_not_recorded", "turn_failed"} < {
        line["event"] for line in day.agent
    }
