import pytest

from agentcore_assistant.settings.inbox import VoiceSettings
from agentcore_review import Usage, cost
from agentcore_review.estimate.tokens import turn_tokens
from tests.support.templates import REMOVE, RUNTIME, VALID, changed

HAIKU, OLD_HAIKU = "anthropic.claude-haiku-5-5", "anthropic.claude-haiku-4-5-20251001-v1:0"
ONE_AGENT = {"Harness": REMOVE}


def lines(edits=None, usage=None, **options):
    estimate = cost(changed(ONE_AGENT | (edits or {})), usage or Usage(), **options)
    return {line.item: line for line in estimate.lines}


def test_the_tokens_of_a_conversation_are_those_counted_turn_by_turn():
    usage = Usage(messages=3, photos=0, conversations=1, model_calls=1, prefix_tokens=2500)
    prefix, exchange, fresh = 2500, 40 + 250, 3250 + 40
    read = 0 + prefix + (prefix + exchange)
    written = prefix + exchange + exchange
    a_day = (3 * fresh, 3 * (250 + 300), read, written)
    tokens = turn_tokens(usage, 512, sees_photos=True, described=False)
    assert tokens == pytest.approx([30 * count for count in a_day])


def test_no_cache_saving_is_claimed_below_the_model_s_minimum():
    usage = Usage(prefix_tokens=1500, photos=0)
    estimate = cost(changed(ONE_AGENT), usage, model_id=f"global.{OLD_HAIKU}")
    (line,) = (line for line in estimate.lines if OLD_HAIKU in line.item)
    output = 900 * 250
    assert line.usd == pytest.approx(((line.quantity - output) * 1 + output * 5) / 1e6)
    assert "no cache saving" in estimate.notes[0]


def test_an_older_model_is_billed_fewer_tokens_for_the_same_prompt():
    def tokens(model):
        usage = Usage(photos=0, model_calls=1, thinking_tokens=0, prefix_tokens=0)
        return lines(usage=usage, model_id=model)[model].quantity

    assert tokens(HAIKU) - tokens(OLD_HAIKU) == pytest.approx(900 * (3250 - 2500))


def test_photos_go_to_the_vision_model():
    vision = {f"{RUNTIME}.EnvironmentVariables.VISION_MODEL_ID": "anthropic.claude-sonnet-5-5"}
    assert "anthropic.claude-sonnet-5-5" in lines(vision)
    assert "anthropic.claude-sonnet-5-5" not in lines(vision, Usage(photos=0))


def test_recordings_are_priced_only_where_they_are_transcribed():
    properties = {"Environment": {"Variables": {VoiceSettings.variable("enabled"): "true"}}}
    function = {"Type": "AWS::Lambda::Function", "Properties": properties}
    estimate = cost({"Resources": {"Worker": function}}, Usage(voice_minutes=10))
    assert estimate.usd == pytest.approx(30 * 10 * 0.006)
    assert "Transcription" not in lines(usage=Usage(voice_minutes=10))


def test_a_free_tier_is_used_up_across_resources():
    alarm = changed()["Resources"]["Alarm"]
    alarms = lines({f"Alarm{n}": alarm for n in range(11)})["Alarms"]
    assert (alarms.usd, alarms.usd_with_free_tier) == pytest.approx((1.20, 0.20))


def test_an_alarm_is_billed_for_each_metric_in_its_expression():
    queries = [{"Expression": "a + b"}, *2 * [{"MetricStat": {"Metric": {"Namespace": "AWS/SQS"}}}]]
    assert lines({"Alarm.Properties.Metrics": queries})["Alarms"].quantity == 2


@pytest.mark.parametrize(("turns", "listings"), [(1, 1), (15, 1), (16, 2)])
def test_preferences_are_listed_once_in_15_minutes(turns, listings):
    usage = Usage(messages=turns, photos=0, conversations=1, model_calls=1)
    assert lines(usage=usage)["Memory retrievals"].quantity == 30 * (turns + 2 + listings)


def test_an_unused_stack_costs_only_what_it_keeps():
    unused = lines(usage=Usage(messages=0, photos=0, records=0))
    assert set(unused) == {"KMS keys", "Alarms", "Images in ECR", "S3 storage"}


def test_a_longer_idle_timeout_bills_more_memory():
    longer = lines({f"{RUNTIME}.LifecycleConfiguration.IdleRuntimeSessionTimeout": 4500})
    extra = longer["Runtime memory"].quantity - lines()["Runtime memory"].quantity
    assert extra == pytest.approx(150 * 1 * 0.25)


def test_a_number_too_large_to_multiply_counts_as_unknown():
    assert cost(changed({"Memory.Properties.EventExpiryDuration": 10**400})).usd < 100


def test_what_has_no_price_is_named_and_not_taken_for_free():
    edits = {
        "Database": {"Type": "AWS::RDS::DBInstance"},
        f"{RUNTIME}.EnvironmentVariables.MODEL_ID": {"Ref": "ImageTag"},
    }
    assert cost(VALID).not_priced == []
    assert cost(changed(edits)).not_priced == [
        "AWS::RDS::DBInstance",
        "The tokens of Runtime: pass --model to name its model",
    ]


def test_provisioned_capacity_is_not_taken_for_free():
    warm = {"ProvisionedConcurrencyConfig": {"ProvisionedConcurrentExecutions": 5}}
    edits = {
        "Table.Properties.ProvisionedThroughput": {"ReadCapacityUnits": 100},
        "Live": {"Type": "AWS::Lambda::Alias", "Properties": warm},
    }
    assert cost(changed(edits)).not_priced == [
        "The provisioned capacity of Table",
        "The provisioned capacity of Live",
    ]


def test_thinking_is_billed_only_for_a_model_that_thinks():
    def cost_of_thinking(model):
        low, high = (Usage(photos=0, model_calls=1, thinking_tokens=n) for n in (0, 1000))
        return (
            lines(usage=high, model_id=model)[model].usd
            - lines(usage=low, model_id=model)[model].usd
        )

    assert cost_of_thinking(f"global.{HAIKU}") == pytest.approx(900 * 1000 * 0.50 / 1e6)
    assert cost_of_thinking(f"global.{OLD_HAIKU}") == 0


@pytest.mark.parametrize(
    ("architecture", "usd"), [("arm64", 0.0000133334), ("x86_64", 0.0000166667)]
)
def test_lambda_is_priced_for_its_architecture(architecture, usd):
    function = {"Architectures": [architecture], "MemorySize": 1024}
    edits = {
        "Worker": {"Type": "AWS::Lambda::Function", "Properties": function},
        "Source": {
            "Type": "AWS::Lambda::EventSourceMapping",
            "Properties": {"FunctionName": {"Ref": "Worker"}},
        },
    }
    (line,) = (line for item, line in lines(edits).items() if item.startswith("Lambda"))
    assert line.usd == pytest.approx(1050 * 6 * usd)
