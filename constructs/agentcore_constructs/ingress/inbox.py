"""The queue, ledger and worker that run turns on a runtime, one at a time for each chat."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from aws_cdk import Duration, RemovalPolicy, Size, Stack, Token
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs

from agentcore_assistant.settings import data
from agentcore_assistant.settings.inbox import (
    ChannelSettings,
    LedgerSettings,
    QueueSettings,
    WorkerSettings,
)
from agentcore_assistant.settings.metrics import TelemetrySettings
from agentcore_constructs.function import HandlerFunction
from agentcore_constructs.iam import AGENTCORE, allow, grant_key_use, own_policy
from agentcore_constructs.ingress.allowance import Allowance
from agentcore_constructs.ingress.bot import TelegramBot
from agentcore_constructs.ingress.channel_layer import channel_layer
from agentcore_constructs.ingress.dead_letters import dead_letter_queue
from agentcore_constructs.ingress.translations import Translations
from agentcore_constructs.runtime import AgentRuntime
from agentcore_constructs.validation import listed, require_same_region
from constructs import Construct

DEFAULT_TURN_TIMEOUT_SECONDS = 120
DELIVERY_SECONDS = 60
VISIBILITY_MARGIN_SECONDS = 30
MIN_TURN_SECONDS = 10
MAX_TURN_SECONDS = 15 * 60 - DELIVERY_SECONDS
# Enough for the worker to wait out six and a half hours, five minutes at a time.
MAX_RECEIVES = 120
BACKUP_DAYS = 7


class Inbox(Construct):
    """Runs each chat's messages in order on any AgentCore runtime, and sends the replies.

    Example::

        inbox = Inbox(stack, "Inbox", runtime=runtime, bot=bot, allowance=Allowance(chat_turns=50))

    :param runtime: Any runtime in the stack's region. Its `DEFAULT` endpoint is called.
    :param bot: Sends the replies. Scheduled prompts also run without one.
    :param allowance: Daily limits. By default, `Allowance()`.
    :param model_ids: The agent's models, so that the allowance knows their prices.
    :param turn_timeout: 10 to 840 seconds; by default 120.
    :param translations: A folder of PO files for the bot's own texts.
    :param table: An earlier inbox's table to reuse.
    :param encryption_key: For the table. By default, AWS owns the key. The queues use SQS's own.
    :param removal_policy: For the table, which maps each chat to its memory.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        runtime: agentcore.IBedrockAgentRuntime,
        bot: TelegramBot | None = None,
        allowance: Allowance | None = None,
        model_ids: Sequence[str] = (),
        turn_timeout: Duration | None = None,
        translations: str | Path | None = None,
        table: dynamodb.ITable | None = None,
        encryption_key: kms.IKey | None = None,
        removal_policy: RemovalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    ) -> None:
        super().__init__(scope, id)
        require_same_region(self, runtime, runtime.agent_runtime_arn)
        turn_seconds = _turn_seconds(turn_timeout)
        worker_seconds = turn_seconds + DELIVERY_SECONDS
        self.runtime = runtime
        self.bot = bot
        self._channel_modules: list[str] = []
        self.encryption_key = encryption_key
        self.telemetry = TelemetrySettings(
            assistant_name=f"{Stack.of(self).stack_name}-{_short_address(self)}"
        )
        self.visibility_timeout = Duration.seconds(worker_seconds + VISIBILITY_MARGIN_SECONDS)

        self.dead_letter_queue = dead_letter_queue(self, fifo=True)
        self.queue = sqs.Queue(
            self,
            "Queue",
            fifo=True,
            deduplication_scope=sqs.DeduplicationScope.MESSAGE_GROUP,
            fifo_throughput_limit=sqs.FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            visibility_timeout=self.visibility_timeout,
            dead_letter_queue=sqs.DeadLetterQueue(
                queue=self.dead_letter_queue, max_receive_count=MAX_RECEIVES
            ),
        )
        self.table = table or self._create_table(removal_policy)
        self.worker = HandlerFunction(
            self,
            "Worker",
            module="worker",
            description="Runs one turn and delivers its reply",
            timeout=Duration.seconds(worker_seconds),
            memory_size=1024,
            # Forgetting rewrites the message index, which takes 6 KB of disk for each turn in it.
            ephemeral_storage_size=Size.gibibytes(4),
            settings=[
                self.telemetry,
                QueueSettings(queue_url=self.queue.queue_url),
                (allowance or Allowance())._settings(listed("model_ids", model_ids)),
                WorkerSettings(
                    runtime_arn=runtime.agent_runtime_arn,
                    runtime_version=self._runtime_version(),
                    turn_seconds=turn_seconds,
                    max_receives=MAX_RECEIVES,
                    dead_letter_queue_url=self.dead_letter_queue.queue_url,
                ),
            ],
        )
        self._translations = (
            None if translations is None else Translations(self, "Translations", Path(translations))
        )
        self._connect_translations(self.worker)
        self.event_source = self._consume_queue()
        self._grant_runtime(self._create_invoke_policy(), "InvokeAgentRuntime")
        self._connect_ledger(
            self.worker,
            {
                data.CHAT_PARTITION: ["GetItem", "UpdateItem"],
                data.USAGE_PARTITION: ["GetItem", "UpdateItem"],
            },
        )
        if bot is not None:
            bot._connect(self.worker)
            self.worker.configure(bot.allow_list)
            self._connect_ledger(
                self.worker,
                {
                    data.ALBUM_PARTITION: ["Query", "UpdateItem"],
                    data.ALIAS_PARTITION: ["GetItem", "PutItem"],
                },
            )

    def add_channel(self, module: Path, *, environment: Mapping[str, str] | None = None) -> None:
        """Let the worker reply through a channel of your own. Grant `worker` what it needs.

        :param module: A Python file with `create_channel(environ, aws, clock)`, which returns an
            `agentcore_assistant.inbox.channel.Channel`.
        :param environment: Variables that are added to the worker's, for the channel to read.
        """
        module = Path(module)
        self.worker.function.add_layers(channel_layer(self, module))
        self._channel_modules.append(module.stem)
        self.worker.configure(ChannelSettings(modules=tuple(self._channel_modules)))
        for name, value in (environment or {}).items():
            self.worker.function.add_environment(name, value)

    def connect_sender(self, function: HandlerFunction) -> None:
        """Let a function put jobs in the queue.

        :param function: It gets the right to send, and the `QueueSettings` that name the queue.
        """
        allow(function, ["sqs:SendMessage"], [self.queue.queue_arn])
        function.configure(self.telemetry, QueueSettings(queue_url=self.queue.queue_url))

    def _connect_translations(self, function: HandlerFunction) -> None:
        if self._translations:
            self._translations.add_to(function)

    def _connect_ledger(
        self, function: HandlerFunction, operations: Mapping[str, Sequence[str]]
    ) -> None:
        """Let a handler call these operations, each only on partitions with the given prefix."""
        for prefix, names in operations.items():
            self._grant_partition(function, f"{prefix}*", names)
        function.configure(LedgerSettings(table_name=self.table.table_name))

    def _grant_partition(
        self, grantee: iam.IGrantable, pattern: str, operations: Sequence[str]
    ) -> iam.Grant:
        grant_key_use(self.encryption_key, grantee, via="dynamodb", actions=["kms:Decrypt"])
        return allow(
            grantee,
            [f"dynamodb:{operation}" for operation in operations],
            [self.table.table_arn],
            {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": [pattern]}},
        )

    def _grant_runtime(self, grantee: iam.IGrantable, operation: str) -> iam.Grant:
        """AgentCore authorizes a call against both the runtime and the endpoint that takes it."""
        arn = self.runtime.agent_runtime_arn
        return allow(
            grantee, [f"{AGENTCORE}:{operation}"], [arn, f"{arn}/runtime-endpoint/DEFAULT"]
        )

    def _create_invoke_policy(self) -> iam.Policy:
        """Going between image and zip replaces the runtime, and this policy with it.

        So the worker may call the old runtime until it is pointed at the new one.
        """
        is_zip = isinstance(self.runtime, AgentRuntime) and self.runtime._is_zip
        policy = own_policy(self, "InvokeZip" if is_zip else "Invoke", self.worker.role)
        # The function waits for its default policy, which held this grant in earlier versions.
        self.worker.role.node.find_child("DefaultPolicy").node.add_dependency(policy)
        return policy

    def _create_table(self, removal_policy: RemovalPolicy) -> dynamodb.Table:
        text = dynamodb.AttributeType.STRING
        return dynamodb.Table(
            self,
            "Table",
            partition_key=dynamodb.Attribute(name=data.PARTITION_KEY, type=text),
            sort_key=dynamodb.Attribute(name=data.SORT_KEY, type=text),
            time_to_live_attribute=data.EXPIRY_ATTRIBUTE,
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            encryption_key=self.encryption_key,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True, recovery_period_in_days=BACKUP_DAYS
            ),
            removal_policy=removal_policy,
        )

    def _consume_queue(self) -> lambda_.EventSourceMapping:
        actions = (
            "ChangeMessageVisibility",
            "DeleteMessage",
            "GetQueueAttributes",
            "ReceiveMessage",
        )
        allow(self.worker, [f"sqs:{action}" for action in actions], [self.queue.queue_arn])
        allow(self.worker, ["sqs:SendMessage"], [self.dead_letter_queue.queue_arn])
        return lambda_.EventSourceMapping(
            self,
            "Source",
            target=self.worker.function,
            event_source_arn=self.queue.queue_arn,
            # A slow turn must not hold other chats' messages in its batch.
            batch_size=1,
            report_batch_item_failures=True,
        )

    def _runtime_version(self) -> str:
        """Not across stacks: CloudFormation refuses to change an export that is in use."""
        version = self.runtime.agent_runtime_version or ""
        is_export = Token.is_unresolved(version) and self.runtime.stack != Stack.of(self)
        return "" if is_export else version


def _short_address(construct: Construct) -> str:
    """Tells two inboxes of one stack apart, in the ASCII that a metric dimension allows."""
    return construct.node.addr[-8:]


def _turn_seconds(timeout: Duration | None) -> int:
    if timeout is None:
        return DEFAULT_TURN_TIMEOUT_SECONDS
    if timeout.is_unresolved():
        raise ValueError("turn_timeout must be known at synthesis: other limits are sums of it.")
    seconds = int(timeout.to_seconds())
    if not MIN_TURN_SECONDS <= seconds <= MAX_TURN_SECONDS:
        raise ValueError(
            f"turn_timeout is {seconds} seconds, but must be {MIN_TURN_SECONDS} to "
            f"{MAX_TURN_SECONDS}, so that the turn and its delivery fit in one Lambda invocation."
        )
    return seconds
