"""The rules as constructs call them: on one value, with CDK's tokens in it."""

import pytest

from agentcore_review import ConfigurationError
from agentcore_review.models import check_model_id, parse_model_id
from agentcore_review.problems import enforce
from agentcore_review.rules import alerts, namespaces, schedule
from agentcore_review.rules.memory import check_memory


def test_one_error_lists_every_problem_with_its_value_rule_and_remedy():
    with pytest.raises(ConfigurationError) as raised:
        enforce("Notes", namespaces.check_namespace("/notes"))
    heading, mixes, slashes = str(raised.value).splitlines()
    assert heading == "Notes:"
    assert "'/notes' has no {actorId}" in mixes
    assert slashes.endswith("Write '/notes/'. (namespace-slashes)")


def test_only_the_namespace_that_is_declared_shared_may_mix_users():
    shared = [namespaces.shared_id("/faq/")]
    enforce("Notes", namespaces.check_namespace("/faq/"), acknowledged=shared)
    with pytest.raises(ConfigurationError):
        enforce("Notes", namespaces.check_namespace("/other/"), acknowledged=shared)


def test_every_kind_of_cdk_token_passes():
    from aws_cdk import Aws, Token

    number = Token.as_number({"Ref": "Days"})
    strategy = {"Name": f"v{Token.as_string(number)}", "NamespaceTemplates": Aws.NOTIFICATION_ARNS}
    properties = {
        "Name": f"a_{Aws.ACCOUNT_ID}",
        "EventExpiryDuration": number,
        "MemoryStrategies": [{"SummaryMemoryStrategy": strategy}],
        "IndexedKeys": Token.as_any({"Ref": "Keys"}),
    }
    assert list(check_memory(properties)) == []


@pytest.mark.parametrize(
    "expression",
    [
        "cron(0 8 * * ? *)",
        "cron(0/15 8-17 ? * MON-FRI *)",
        "cron(15 10 ? * 6L 2027-2030)",
        "cron(0 8 ? jan,jul sun#1 *)",
        "cron(*/5 20-2 L * ? *)",
        "cron(0 8 3W * ? *)",
        "rate(1 hour)",
        "rate(90 minutes)",
        "at(2028-02-29T08:00:00)",
    ],
)
def test_a_valid_schedule_expression_passes(expression):
    assert list(schedule.check_expression(expression)) == []


@pytest.mark.parametrize(
    ("expression", "fix"),
    [
        ("0 8 * * *", "Write cron("),
        ("cron(0 8 * * *)", "six fields"),
        ("cron(0 8 * * * *)", "Put ?"),
        ("cron(0 8 ? * ? *)", "Put ?"),
        ("cron(0 24 * * ? *)", "hour is '24'"),
        ("cron(0 8 ? * 0 *)", "1 to 7 or SUN to SAT"),
        ("cron(*/0 8 * * ? *)", "minute"),
        ("rate(0 days)", "positive"),
        ("rate(2 weeks)", "minutes, hours or days"),
        ("at(2027-02-29T08:00:00)", "real"),
        ("at(2027-03-01T08:00:00Z)", "no offset"),
    ],
)
def test_a_bad_schedule_expression_is_told_how_to_mend(expression, fix):
    (problem,) = schedule.check_expression(expression)
    assert fix in problem.fix


def test_a_time_zone_must_be_spelled_as_iana_does():
    assert list(schedule.check_time_zone("Asia/Seoul")) == []
    (problem,) = schedule.check_time_zone("asia/seoul")
    assert "Asia/Seoul" in problem.fix


@pytest.mark.parametrize("address", ["me", "me@example", "a@example.com,b@example.com"])
def test_an_alert_needs_one_whole_email_address(address):
    assert [problem.rule for problem in alerts.check_email(address)] == ["alert-email"]


@pytest.mark.parametrize("scope", [None, "global", "jp", "us-gov"])
def test_a_model_id_splits_into_its_scope_and_its_model(scope):
    model = "anthropic.claude-haiku-4-5-20251001-v1:0"
    model_id = f"{scope}.{model}" if scope else model
    assert parse_model_id(model_id) == (scope, model)
    assert list(check_model_id(model_id)) == []


@pytest.mark.parametrize("model_id", ["claude-haiku", "global.claude", "anthropic.*", " a.b"])
def test_what_is_no_model_id_is_refused(model_id):
    assert [problem.rule for problem in check_model_id(model_id)] == ["model-id"]
