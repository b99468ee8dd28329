"""A whole assistant from a persona, skills and a bot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import aws_cdk as cdk
from aws_cdk import CfnOutput, Duration, RemovalPolicy
from aws_cdk import aws_kms as kms
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk.aws_logs import RetentionDays
from aws_cdk.aws_sns_subscriptions import EmailSubscription

from agentcore_assistant.settings import data
from agentcore_assistant.settings.agent import (
    DEFAULT_MAX_TOOL_ROUNDS,
    Blueprint,
    Budgets,
    EngineName,
)
from agentcore_assistant.settings.deployment import (
    NO_KEPT_DATA_CONTEXT,
    OUTPUT_DESCRIPTION,
    Deployment,
    KeptData,
)
from agentcore_assistant.settings.models import Effort
from agentcore_constructs.assistant.data_role import create_data_role
from agentcore_constructs.assistant.kept import (
    attach_bucket,
    attach_key,
    attach_table,
    describe_kept,
)
from agentcore_constructs.assistant.mcp_server import McpServer, grant_tools
from agentcore_constructs.assistant.props import check_engine, check_memory, persona_text
from agentcore_constructs.assistant.storage import (
    create_bucket,
    create_key,
    create_memory,
    message_days,
)
from agentcore_constructs.assistant.voice import grant_transcription
from agentcore_constructs.budget import BudgetAlarms, BudgetScope
from agentcore_constructs.ingress.allowance import Allowance
from agentcore_constructs.ingress.bot import TelegramBot
from agentcore_constructs.ingress.cron import CronIngress
from agentcore_constructs.ingress.inbox import Inbox
from agentcore_constructs.ingress.telegram import TelegramIngress
from agentcore_constructs.memory import AgentMemoryBase, IndexedKey
from agentcore_constructs.monitoring import AgentMonitoring
from agentcore_constructs.runtime import AgentRuntime
from agentcore_constructs.runtime.assistant_artifact import Packaging, assistant_artifact
from agentcore_constructs.runtime.guardrail import Guardrail
from agentcore_constructs.runtime.log_groups import set_log_retention
from agentcore_constructs.validation import listed
from agentcore_review.problems import enforce
from agentcore_review.rules.schedule import check_time_zone
from constructs import Construct

DEFAULT_MODEL_ID = "global.anthropic.claude-haiku-5-5"
DEFAULT_VISION_MODEL_ID = "global.anthropic.claude-sonnet-5-5"
DEFAULT_MONTHLY_BUDGET_USD = 25

_BUDGETS = Budgets()


class Assistant(Construct):
    """Memory, agent, inbox, both ingresses, budget and monitoring, with chats kept apart by IAM.

    Example::

        Assistant(stack, "Assistant", persona="You help one reader choose books.", bot=bot)

    :param persona: The system prompt, as text without CDK tokens or as a `Path`.
    :param skills: Folders in the Agent Skills format.
    :param secrets: Secrets for skills' tools, by name.
    :param mcp_servers: MCP servers for the model, by name.
    :param bot: The `TelegramBot`. Without one, only scheduled prompts run.
    :param translations: As for `Inbox`.
    :param time_zone: A chat's IANA zone until its profile has one. By default, the agent asks.
    :param name: The first segment of the namespaces; by default `assistant`. Changing it hides old
        records.
    :param indexed_keys: Labels that searches filter on. If there is room,
        `IndexedKey.consistent("speaker_id")` is added, to tell a group's members apart.
    :param memory: Your own `AgentMemory`, instead of `name` and `indexed_keys`. Give it a
        `notes_namespace` for notes, and `speaker_id` for groups.
    :param message_retention: By default 365 days, or your `memory`'s `event_expiry`. Set it for an
        imported memory.
    :param recall_characters: Prompt space for what a turn recalls. Not cached.
    :param preference_characters: Cached prompt space for preferences. Older ones are searched.
    :param history_characters: Prompt space for the current conversation.
    :param model_id: The model for text.
    :param vision_model_id: The model for photos. To keep data in one geography, set both models.
    :param voice: Transcribe audio with Amazon Transcribe.
    :param voice_languages: Such as `ko-KR`. By default it is detected, less reliably in short
        recordings.
    :param guardrail: Applied to every model call.
    :param guardrail_version: By default an L2 guardrail's own, or `DRAFT`.
    :param effort: How much the models think: "low", "medium" or "high". By default "medium", where
        supported.
    :param max_tool_rounds: Rounds of tool calls per turn.
    :param engine: Or `openclaw`.
    :param openclaw_tools: OpenClaw's own tools to allow.
    :param artifact: `zip` deploys the default engine without Docker.
    :param allowance: As for `Inbox`.
    :param turn_timeout: As for `Inbox`.
    :param monthly_budget_usd: `None` creates no budget.
    :param budget_covers: As `covers` of `BudgetAlarms`.
    :param alert_emails: They get budget alerts. After confirming the subscription they get alarms
        too, and budget alerts twice.
    :param vpc: For the agent and its tools. The Lambda functions stay outside.
    :param vpc_subnets: As for `AgentRuntime`.
    :param security_groups: As for `AgentRuntime`.
    :param log_retention: With `None`, the agent's logs never expire, and the others last a month.
    :param encryption_key: For memory, table, files and alerts. Created by default.
    :param kept_data: A deleted stack's data. `name`, `indexed_keys` and `message_retention` must
        match it.
    :param removal_policy: For memory, table, bucket and key. With `DESTROY`, empty the bucket
        first.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        persona: str | Path,
        skills: Sequence[str | Path] = (),
        secrets: Mapping[str, secretsmanager.ISecret] | None = None,
        mcp_servers: Mapping[str, McpServer] | None = None,
        bot: TelegramBot | None = None,
        translations: str | Path | None = None,
        time_zone: str | None = None,
        name: str | None = None,
        indexed_keys: Sequence[IndexedKey] = (),
        memory: AgentMemoryBase | None = None,
        message_retention: Duration | None = None,
        recall_characters: int = _BUDGETS.recall_characters,
        preference_characters: int = _BUDGETS.preference_characters,
        history_characters: int = _BUDGETS.history_characters,
        model_id: str = DEFAULT_MODEL_ID,
        vision_model_id: str = DEFAULT_VISION_MODEL_ID,
        voice: bool = True,
        voice_languages: Sequence[str] = (),
        guardrail: Guardrail | None = None,
        guardrail_version: str | None = None,
        effort: Effort | None = None,
        max_tool_rounds: int = DEFAULT_MAX_TOOL_ROUNDS,
        engine: EngineName = "strands",
        openclaw_tools: Sequence[str] = (),
        artifact: Packaging = "image",
        allowance: Allowance | None = None,
        turn_timeout: Duration | None = None,
        monthly_budget_usd: float | None = DEFAULT_MONTHLY_BUDGET_USD,
        budget_covers: BudgetScope = BudgetScope.ACCOUNT,
        alert_emails: Sequence[str] = (),
        vpc: cdk.aws_ec2.IVpc | None = None,
        vpc_subnets: cdk.aws_ec2.SubnetSelection | None = None,
        security_groups: Sequence[cdk.aws_ec2.ISecurityGroup] | None = None,
        log_retention: RetentionDays | None = RetentionDays.ONE_MONTH,
        encryption_key: kms.IKey | None = None,
        kept_data: KeptData | None = None,
        removal_policy: RemovalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    ) -> None:
        super().__init__(scope, id)
        check_engine(engine, openclaw_tools)
        if time_zone is not None:
            enforce(self.node.path, check_time_zone(time_zone))
        indexed_keys = listed("indexed_keys", indexed_keys, IndexedKey)
        if memory is not None:
            check_memory(memory, name, indexed_keys)
        if guardrail_version and guardrail is None:
            raise ValueError("guardrail_version has no effect without a guardrail.")
        model_ids = tuple(dict.fromkeys([model_id, vision_model_id]))

        if kept_data and (memory or encryption_key):
            raise ValueError("kept_data has a memory and a key. Give no memory or encryption_key.")
        kept = None if self.node.try_get_context(NO_KEPT_DATA_CONTEXT) else kept_data
        self.key = (
            attach_key(self, kept) if kept else encryption_key or create_key(self, removal_policy)
        )
        days = message_days(message_retention, memory)
        self.memory = memory or create_memory(
            self,
            "assistant" if name is None else name,
            indexed_keys,
            days,
            self.key,
            removal_policy,
            kept,
        )
        self.bucket = (
            attach_bucket(self, kept, self.key)
            if kept
            else create_bucket(self, days, self.key, removal_policy)
        )

        blueprint = Blueprint(
            engine=engine,
            effort=effort,
            max_tool_rounds=max_tool_rounds,
            openclaw_tools=listed("openclaw_tools", openclaw_tools),
            key_definitions=self.memory.key_definitions,
            budgets=Budgets(
                recall_characters=recall_characters,
                preference_characters=preference_characters,
                history_characters=history_characters,
            ),
        )
        self.runtime = AgentRuntime(
            self,
            "Runtime",
            artifact=assistant_artifact(
                persona=persona_text(persona),
                skills=map(Path, listed("skills", skills)),
                blueprint=blueprint,
                packaging=artifact,
            ),
            vpc=vpc,
            vpc_subnets=vpc_subnets,
            security_groups=security_groups,
            log_retention=log_retention,
        )
        self.runtime.attach_models(model_id, vision_model_id, streaming_only=True)
        if guardrail is not None:
            self.runtime.attach_guardrail(guardrail, version=guardrail_version)

        self.inbox = Inbox(
            self,
            "Inbox",
            runtime=self.runtime,
            bot=bot,
            allowance=allowance,
            model_ids=model_ids,
            turn_timeout=turn_timeout,
            translations=translations,
            table=attach_table(self, kept) if kept else None,
            encryption_key=self.key,
            removal_policy=removal_policy,
        )
        self.telegram = (
            TelegramIngress(self, "Telegram", inbox=self.inbox, data_commands=True) if bot else None
        )
        self.cron = CronIngress(self, "Cron", inbox=self.inbox)
        self.data_role = create_data_role(
            self, "DataRole", inbox=self.inbox, memory=self.memory, bucket=self.bucket
        )
        self._connect_data(time_zone, days)
        if voice:
            transcription = grant_transcription(self.data_role, self.bucket, voice_languages)
            self.inbox.worker.configure(transcription)
        self.runtime.configure(grant_tools(self, self.data_role, secrets or {}, mcp_servers or {}))

        self.budget = BudgetAlarms(
            self,
            "Budget",
            monthly_limit_usd=monthly_budget_usd,
            emails=alert_emails,
            covers=budget_covers,
            encryption_key=self.key,
        )
        self.monitoring = AgentMonitoring(
            self,
            "Monitoring",
            inbox=self.inbox,
            topic=self.budget.topic,
            memory=self.memory,
            telegram=self.telegram,
            cron=self.cron,
        )
        for email in self.budget.emails:
            self.budget.topic.add_subscription(EmailSubscription(email))
        if log_retention and log_retention is not RetentionDays.ONE_MONTH:
            set_log_retention(self, log_retention)
        self._describe(model_ids)
        if kept:
            describe_kept(self, kept)

    def _connect_data(self, time_zone: str | None, days: int) -> None:
        """Both are told where the data is. Neither can reach it without an actor's credentials."""
        worker = self.inbox.worker
        places = data.DataSettings(
            table_name=self.inbox.table.table_name,
            bucket_name=self.bucket.bucket_name,
            message_days=days,
            time_zone=time_zone,
        )
        self.runtime.configure(self.memory.settings, places, self.inbox.telemetry)
        worker.configure(self.memory.settings, places)
        self.cron._connect_scheduler(worker)
        # Forgetting also ends the warm session and clears stored replies and photos.
        self.inbox._grant_runtime(worker, "StopRuntimeSession")
        # It gives only ids, among which forgetting finds a chat's other generations.
        self.memory.grant(worker, "bedrock-agentcore:ListActors")
        self.inbox._connect_ledger(worker, {data.CHAT_PARTITION: ["Query"]})
        if self.telegram:
            self.inbox._connect_ledger(worker, {data.ALBUM_PARTITION: ["DeleteItem"]})

    def _describe(self, model_ids: tuple[str, ...]) -> None:
        deployment = Deployment(
            worker_function=self.inbox.worker.function.function_name,
            dead_letter_queue_url=self.inbox.dead_letter_queue.queue_url,
            schedule_dead_letter_queue_url=self.cron.dead_letter_queue.queue_url,
            runtime_log_group=self.runtime.log_group.log_group_name,
            model_ids=model_ids,
            key_arn=self.key.key_arn,
            webhook_url=self.telegram.url if self.telegram else None,
            alert_topic_arn=self.budget.topic.topic_arn,
            alarm_names=tuple(alarm.alarm_name for alarm in self.monitoring.alarms),
        )
        CfnOutput(
            self, "Deployment", value=deployment.model_dump_json(), description=OUTPUT_DESCRIPTION
        )
