"""How much of each priced thing a template's resources use in a month."""

import math
import re
from collections.abc import Iterator

from agentcore_review import prices
from agentcore_review.estimate.usage import DAYS, Usage
from agentcore_review.iam.policies import Policies
from agentcore_review.prices import Price
from agentcore_review.reader.app import BUCKET, HARNESS, KEY, MEMORY, RUNTIME, App, Resource
from agentcore_review.rules.runtime import image_of
from agentcore_review.rules.strategies import strategies_in
from agentcore_review.upgrade.memories import has_managed_memory
from agentcore_review.values import at, items, number

Quantities = Iterator[tuple[Price, float]]

_GB = 1e9
_HOURS = 24 * DAYS
_IDLE_SECONDS = 900
_SECONDS_BETWEEN_TURNS = 60
_CPU_SECONDS_TO_START, _CPU_SECONDS_A_TURN = 3, 0.5
# How long the agent keeps the preferences that it has listed.
_STANDING_SECONDS = 900
_KEY_REQUESTS_A_TURN = 10
# About ten writes, of rows that take up to three units.
_TABLE_WRITES_A_TURN = 25
# The message index and photos, averaged over a conversation.
_BUCKET_WRITES_A_TURN, _BUCKET_READS_A_TURN = 2, 2
# With an extraction of three minutes: a listing, and a search at the start and after each minute.
_CANARY_SECONDS, _CANARY_RETRIEVALS = 180, 5
_LOG_BYTES_A_TURN = 10_000
_IMAGE_GB, _BUCKET_GB = 0.2, 0.1
# Lambda keeps five long polls of 20 seconds open, even on an empty queue.
_POLLS_AN_HOUR = 5 * 180

_CANARY_HANDLER = "agentcore_assistant.handlers.canary.handler"
_ALARM = "AWS::CloudWatch::Alarm"
_EACH = {
    KEY: (prices.KEYS, 1),
    "AWS::SecretsManager::Secret": (prices.SECRETS, 1),
    "AWS::CloudWatch::Dashboard": (prices.DASHBOARDS, 1),
    BUCKET: (prices.FILES, _BUCKET_GB),
    "AWS::EC2::NatGateway": (prices.NAT_GATEWAYS, _HOURS),
}
_EACH_TURN = {
    KEY: (prices.KEY_REQUESTS, _KEY_REQUESTS_A_TURN),
    "AWS::DynamoDB::Table": (prices.TABLE_WRITES, _TABLE_WRITES_A_TURN),
    "AWS::ApiGatewayV2::Api": (prices.API_REQUESTS, 1),
    RUNTIME: (prices.LOGS, _LOG_BYTES_A_TURN / _GB),
}
# Free, counted with another resource, or under a cent at any personal usage.
_NEGLIGIBLE = re.compile(
    r"AWS::(IAM|CDK|Lambda|Logs|SQS|SNS|Scheduler|Events|Budgets|ApiGatewayV2|CloudFormation)::.*"
    r"|AWS::Serverless::Application|Fn::.*"
    r"|Custom::.*|.*Policy|AWS::KMS::Alias|AWS::BedrockAgentCore::RuntimeEndpoint"
    r"|AWS::EC2::(VPC|Subnet.*|Route.*|SecurityGroup.*|InternetGateway|VPCGatewayAttachment)"
)
_CHARTED_METRIC = re.compile(r'\[\s*"(?!AWS/)([^"]{1,255})"\s*,\s*"([^"]{1,255})"\s*,\s*"')


def is_priced(kind: str) -> bool:
    metered = (MEMORY, HARNESS, _ALARM, *_EACH, *_EACH_TURN)
    return kind in metered or bool(_NEGLIGIBLE.fullmatch(kind))


def transcribes(app: App) -> bool:
    """Whether some function is set to transcribe recordings, as an assistant's worker is."""
    functions = app.of_type("AWS::Lambda::Function")
    return any(function.at("Environment", "Variables", "VOICE_ENABLED") for function in functions)


def quantities(app: App, usage: Usage) -> Quantities:
    yield prices.TRANSCRIPTION, DAYS * usage.voice_minutes * transcribes(app)
    for agent in app.of_type(RUNTIME, HARNESS):
        yield from _sessions(agent, usage)
        if agent.type == HARNESS and has_managed_memory(agent):
            days = number(agent.at("Memory", "ManagedMemoryConfiguration", "EventExpiryDuration"))
            yield from _memory(usage, days or 30, prices.RECORDS)
    for memory in app.of_type(MEMORY):
        custom = {strategy.is_custom for strategy in strategies_in(memory.at("MemoryStrategies"))}
        records = prices.CUSTOM_RECORDS if custom == {True} else prices.RECORDS
        days = number(memory.at("EventExpiryDuration")) or 365
        yield from _memory(usage, days, records if memory.at("MemoryStrategies") else None)
    for table, times in ((_EACH, 1.0), (_EACH_TURN, usage.turns)):
        for kind, (price, amount) in table.items():
            yield price, amount * times * len(app.of_type(kind))
    for _ in app.of_type(BUCKET):
        yield prices.FILE_WRITES, usage.turns * _BUCKET_WRITES_A_TURN
        yield prices.FILE_READS, usage.turns * _BUCKET_READS_A_TURN
    for alarm in app.of_type(_ALARM):
        yield prices.ALARMS, len(_metrics_of(alarm))
    yield prices.SECRETS, len(_secrets_elsewhere(app))
    # A metric is billed for each hour in which it gets a value.
    yield prices.METRICS, len(_custom_metrics(app)) * min(usage.sessions / _HOURS, 1)
    for source in app.of_type("AWS::Lambda::EventSourceMapping"):
        yield from _worker(app, source, usage)
    for function in app.of_type("AWS::Lambda::Function"):
        if function.at("Handler") == _CANARY_HANDLER:
            yield prices.RETRIEVALS, DAYS * _CANARY_RETRIEVALS
            yield _lambda_time(function, DAYS * _CANARY_SECONDS)


def _sessions(agent: Resource, usage: Usage) -> Quantities:
    """Waiting for a model uses no CPU, but memory is billed until the idle timeout."""
    hosting = agent.at("Environment", "AgentCoreRuntimeEnvironment") or agent.properties
    idle = number(at(hosting, "LifecycleConfiguration", "IdleRuntimeSessionTimeout"))
    alive = usage.turns * _SECONDS_BETWEEN_TURNS + usage.sessions * (idle or _IDLE_SECONDS)
    busy = usage.turns * _CPU_SECONDS_A_TURN + usage.sessions * _CPU_SECONDS_TO_START
    is_v2 = agent.at("PlatformVersion") == "V2"
    yield prices.RUNTIME_V2_CPU if is_v2 else prices.RUNTIME_CPU, busy / 3600
    yield (
        prices.RUNTIME_V2_MEMORY if is_v2 else prices.RUNTIME_MEMORY,
        usage.memory_gb * alive / 3600,
    )
    if image_of(agent.properties):
        yield prices.IMAGES, _IMAGE_GB


def _memory(usage: Usage, expiry_days: float, records: Price | None) -> Quantities:
    written = usage.turns * prices.EVENT_BYTES / _GB
    yield prices.EVENTS_WRITTEN, written
    yield prices.EVENTS_READ, written
    yield prices.EVENTS_STORED, written * expiry_days / DAYS
    if records:
        yield records, usage.records
        yield prices.RETRIEVALS, _retrievals(usage)


def _retrievals(usage: Usage) -> float:
    """Three searches in a cold turn, those of later turns, one a tool round, and listings."""
    if not usage.turns:
        return 0
    seconds = usage.turns / usage.sessions * _SECONDS_BETWEEN_TURNS
    listings = usage.sessions * math.ceil(seconds / _STANDING_SECONDS)
    later = (usage.turns - usage.sessions) * usage.searches
    return 3 * usage.sessions + later + usage.turns * max(usage.model_calls - 1, 0) + listings


def _worker(app: App, source: Resource, usage: Usage) -> Quantities:
    """A function that a queue feeds is taken to wait out each turn."""
    queue, function = (app.target(source.at(field)) for field in ("EventSourceArn", "FunctionName"))
    if queue and queue.type == "AWS::SQS::Queue":
        yield prices.QUEUE_REQUESTS, _POLLS_AN_HOUR * _HOURS + 3 * usage.turns
    if function:
        yield _lambda_time(function, usage.turns * usage.turn_seconds)


def _lambda_time(function: Resource, seconds: float) -> tuple[Price, float]:
    megabytes = number(function.at("MemorySize")) or 128
    is_arm = "arm64" in items(function.at("Architectures"))
    return prices.LAMBDA_ARM_TIME if is_arm else prices.LAMBDA_TIME, seconds * megabytes / 1024


def _secrets_elsewhere(app: App) -> set[str]:
    """The stack needs them though it does not create them: a bot's token, for one."""
    return {
        arn.resource.text
        for holder in Policies(app).identities.values()
        for _, arn in holder.grants("secretsmanager:GetSecretValue")
        if arn.service.text == "secretsmanager" and "*" not in arn.resource.text
    }


def _metrics_of(alarm: Resource) -> list[object]:
    """An alarm on an expression is billed for each metric in it."""
    queried = (at(query, "MetricStat", "Metric") for query in items(alarm.at("Metrics")))
    return [metric for metric in queried if metric] or [alarm.properties]


def _custom_metrics(app: App) -> set[tuple[str, str]]:
    found = {
        (match[1], match[2])
        for dashboard in app.of_type("AWS::CloudWatch::Dashboard")
        for match in _CHARTED_METRIC.finditer(str(dashboard.at("DashboardBody")))
    }
    for alarm in app.of_type(_ALARM):
        for metric in _metrics_of(alarm):
            namespace = at(metric, "Namespace")
            if isinstance(namespace, str) and not namespace.startswith("AWS/"):
                found.add((namespace, str(at(metric, "MetricName"))))
    return found
