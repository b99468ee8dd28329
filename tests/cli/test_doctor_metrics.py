import pytest

from agentcore_assistant.settings.metrics import NAMESPACE
from tests.support.commands import Doctor
from tests.support.project import deny_the_stranger
from tests.support.sprout import DAY, MINUTE, Sprout


def test_alarms_are_checked_against_what_a_real_trial_emits(sprout_out, cloud, telegram):
    deny_the_stranger(cloud)
    doctor = Doctor(Sprout(sprout_out, cloud, telegram))
    monitoring = doctor.monitoring
    assert "Too early to tell" in doctor.passes("turn", "--only", "metrics")
    cloud.clock.advance(30 * MINUTE)
    assert "Nothing has arrived for AWS/Bedrock-AgentCore SystemErrors" in doctor.fails("metrics")

    monitoring.metrics += [m for m in monitoring.watched() if m["Namespace"] == "AWS/SQS"]
    [runtime] = (m for m in monitoring.watched() if m["MetricName"] == "SystemErrors")
    monitoring.metrics.append(runtime | {"MetricName": "Invocations"})
    monitoring.extract(doctor.worker_log.getvalue())
    report = doctor.fails("metrics")
    assert f"Nothing has arrived for {NAMESPACE} MemoryDenied" in report
    assert "2 failed" in report

    monitoring.extract(doctor.deployment.agent.output())
    report = doctor.passes("metrics")
    assert "under the same dimensions: SystemErrors, TurnFailed, TurnLatency" in report
    assert "Too early to tell: 5xx, ExtractionLag." in report


def test_metrics_that_all_arrive_pass(onlooker):
    onlooker.monitoring.metrics = onlooker.monitoring.watched()

    assert "1 passed, 0 failed, 0 undecided" in onlooker.passes("metrics")


@pytest.mark.parametrize(
    "change",
    [
        lambda m: {"Namespace": "Bedrock-AgentCore"},
        lambda m: {"Namespace": "Bedrock-AgentCore", "MetricName": "Invocations"},
        lambda m: {"Dimensions": m["Dimensions"][1:]},
        lambda m: {"Dimensions": [*m["Dimensions"], {"Name": "Version", "Value": "1"}]},
        lambda m: {"MetricName": "systemErrors"},
    ],
)
def test_a_metric_that_arrives_under_another_name_fails_at_once(onlooker, change):
    onlooker.monitoring.metrics = [
        metric | change(metric) if metric["MetricName"] == "SystemErrors" else metric
        for metric in onlooker.monitoring.watched()
    ]

    report = onlooker.fails("metrics")

    assert "An alarm watches AWS/Bedrock-AgentCore SystemErrors" in report
    assert "1 failed" in report


def test_a_canary_that_stays_silent_for_over_a_day_fails(doctor):
    watched = doctor.monitoring.watched()
    doctor.monitoring.metrics = [
        metric for metric in watched if metric["MetricName"] != "ExtractionLag"
    ]
    assert "Too early to tell: ExtractionLag." in doctor.passes("metrics")

    doctor.cloud.clock.advance(2 * DAY)
    assert "canary has not reported" in doctor.fails("metrics")


def test_a_deleted_alarm_fails(onlooker):
    name, _ = onlooker.monitoring.alarms.popitem()

    assert f"have been deleted: {name}" in onlooker.fails("metrics")
