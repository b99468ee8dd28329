"""The webhook, cron and worker handlers on the stand-ins, in front of a scripted agent."""

import json
from types import SimpleNamespace

from agentcore_assistant.aws import Aws
from agentcore_assistant.data import ActorData
from agentcore_assistant.handlers import cron, webhook, worker
from agentcore_assistant.protocol import Answer, Recorded, Usage
from agentcore_assistant.settings import inbox
from agentcore_assistant.settings.actor_role import ActorRoleSettings
from agentcore_assistant.settings.data import DataSettings
from agentcore_assistant.settings.models import TokenPrices
from agentcore_assistant.table import Table
from agentcore_assistant.telegram.webhook_secret import WebhookSecret
from agentcore_cli.remote_inbox import RemoteInbox

GROUP = -1001234567890
VISIBILITY = 210
LAMBDA = SimpleNamespace(get_remaining_time_in_millis=lambda: 180_000)
PRICES = TokenPrices(input=1, output=5, cache_read=0.1, cache_write=1.25)
USAGE = (Usage(model_id="model", input=1000, output=100),)


class Killed(BaseException):
    """Ends the worker as Lambda would, with no chance to handle it."""


def caps(**changes):
    roomy = {"chat_usd": 1, "total_usd": 5, "chat_turns": 100, "total_turns": 500}
    return inbox.AllowanceSettings(
        **roomy | changes, prices={"model": PRICES}, unknown_model_prices=PRICES
    )


def says(text, **answer):
    """An agent that speaks our stream."""
    return lambda _: [Answer(text=text, usage=USAGE, **answer), Recorded(stored=True)]


class Rig:
    def __init__(self, cloud, telegram):
        self.cloud, self.telegram, self.clock = cloud, telegram, cloud.clock
        self.agent = says("Hello")
        self.requests, self.sessions, self.prepared = [], [], []
        self.aws, self._session = Aws(cloud.session()), cloud.session("handler")
        self.table = Table(self.aws, cloud.create_table("table"))
        self._sqs = cloud.client("sqs")
        self._dead_letters = cloud.create_queue("dead.fifo")
        arn = f"{cloud.region}:{cloud.account}"
        redrive = {"deadLetterTargetArn": f"arn:aws:sqs:{arn}:dead.fifo", "maxReceiveCount": 120}
        self.queue_url = self._sqs.create_queue(
            QueueName="inbox.fifo",
            Attributes={
                "FifoQueue": "true",
                "VisibilityTimeout": str(VISIBILITY),
                "RedrivePolicy": json.dumps(redrive),
            },
        )["QueueUrl"]
        self.settings, self._killed = {}, False
        self.configure(
            inbox.QueueSettings(queue_url=self.queue_url),
            inbox.LedgerSettings(table_name="table"),
            inbox.AllowList(allowed_chats=(42, 43, GROUP)),
            inbox.BotSettings(
                token_secret_id=cloud.create_secret("token", telegram.token), api_url=telegram.url
            ),
            inbox.WorkerSettings(
                runtime_arn=cloud.runtimes.add(self._answer),
                turn_seconds=120,
                max_receives=120,
                dead_letter_queue_url=self._dead_letters,
            ),
            caps(),
        )
        self.webhook_secret = WebhookSecret(self.environ, self.aws, self.clock)
        with self.webhook_secret.replacing() as secret:
            self.secret = secret

    def with_own_agent(self):
        role = f"arn:aws:iam::{self.cloud.account}:role"
        arn = f"{self.cloud.region}:{self.cloud.account}"
        self.cloud.client("scheduler").create_schedule_group(Name="group")
        self.memory = self.cloud.memory.create()
        self.storage = DataSettings(
            table_name="table", bucket_name=self.cloud.create_bucket(f"b{self.cloud.account}")
        )
        scheduler = inbox.SchedulerSettings(
            group_name="group",
            role_arn=f"{role}/scheduler",
            handler_arn=f"arn:aws:lambda:{arn}:function:cron",
            dead_letter_arn=f"arn:aws:sqs:{arn}:missed",
            max_retries=3,
            max_age_seconds=3600,
        )
        data_role = ActorRoleSettings(role_arn=f"{role}/data")
        self.configure(data_role, self.memory, self.storage, scheduler)
        return self

    def configure(self, *settings, without=None):
        """As a deploy does: new settings, and new processes."""
        self.settings |= {type(group): group for group in settings}
        self.settings.pop(without, None)
        self.environ = {k: v for s in self.settings.values() for k, v in s.to_environment().items()}
        self._handlers = {}

    def change(self, kind, **fields):
        self.configure(self.settings[kind].model_copy(update=fields))

    def handler(self, module):
        if module not in self._handlers:
            clock = {} if module is cron else {"clock": self.clock}
            self._handlers[module] = module.create_handler(self.environ, self._session, **clock)
        return self._handlers[module]

    def post(self, update, secret=...):
        secret = self.secret if secret is ... else secret
        headers = {"x-telegram-bot-api-secret-token": secret} if secret is not None else {}
        body = update if isinstance(update, str) else json.dumps(update)
        return self.handler(webhook)({"headers": headers, "body": body}, LAMBDA)

    def deliver(self, *updates):
        for update in updates:
            assert self.post(update)["statusCode"] == 200
        self.drain()

    def say(self, text, chat=42, **envelope):
        """What the bot sends to the chat in answer."""
        before = len(self.telegram.sent(chat))
        self.deliver(self.telegram.chat(chat).text(text, **envelope))
        return self.telegram.texts(chat)[before:]

    def step(self):
        """One invocation of the worker, as Lambda's poller makes it. False if none was due."""
        found = self._sqs.receive_message(QueueUrl=self.queue_url, AttributeNames=["All"])
        for message in found.get("Messages", ()):
            record = {name[0].lower() + name[1:]: value for name, value in message.items()}
            try:
                failures = self.handler(worker)({"Records": [record]}, LAMBDA)["batchItemFailures"]
            except Killed:
                del self._handlers[worker]
                self._killed = True
                return True
            if not failures:
                self._sqs.delete_message(
                    QueueUrl=self.queue_url, ReceiptHandle=message["ReceiptHandle"]
                )
            return True
        return False

    def drain(self):
        """Work until the queue is empty, skipping the time for which a message is hidden."""
        while True:
            if self.step():
                continue
            if not self.queued():
                return
            last = self.cloud.calls_to("ChangeMessageVisibility")[-1:]
            hidden = last[0].params["VisibilityTimeout"] if last else 1
            self.clock.advance(VISIBILITY if self._killed else hidden)
            self._killed = False

    def queued(self, url=None):
        counts = self._sqs.get_queue_attributes(
            QueueUrl=url or self.queue_url, AttributeNames=["All"]
        )["Attributes"]
        return sum(int(counts[f"ApproximateNumberOfMessages{s}"]) for s in ("", "NotVisible"))

    def dead_letters(self):
        return self.queued(self._dead_letters)

    def redrive(self):
        (message,) = self._sqs.receive_message(QueueUrl=self._dead_letters)["Messages"]
        self._sqs.delete_message(
            QueueUrl=self._dead_letters, ReceiptHandle=message["ReceiptHandle"]
        )
        self.enqueue_text(message["Body"])

    def enqueue_text(self, body):
        self._sqs.send_message(
            QueueUrl=self.queue_url,
            MessageBody=body,
            MessageGroupId="tg_42",
            MessageDeduplicationId=str(self.clock.time()),
        )

    def schedules(self, prefix=""):
        scheduler = self.cloud.client("scheduler")
        group = self.settings[inbox.SchedulerSettings].group_name
        listed = scheduler.list_schedules(GroupName=group)["Schedules"]
        names = [schedule["Name"] for schedule in listed if schedule["Name"].startswith(prefix)]
        return [scheduler.get_schedule(Name=name, GroupName=group) for name in names]

    def fire(self, schedule, at=None):
        """Scheduler fills in the placeholders, and invokes the cron handler."""
        text = schedule["Target"]["Input"].replace("<aws.scheduler.schedule-arn>", schedule["Arn"])
        time = f"{at or self.clock.now():%Y-%m-%dT%H:%M:%SZ}"
        self.handler(cron)(json.loads(text.replace("<aws.scheduler.scheduled-time>", time)), LAMBDA)
        self.drain()

    def data(self, actor="tg_42_1"):
        return ActorData(self.aws, actor, self.memory, self.storage, self.clock)

    def remote(self):
        """While the operator's tool waits, the worker works."""
        clock = SimpleNamespace(
            now=self.clock.now, sleep=lambda s: self.step() or self.clock.advance(10 * s)
        )
        return RemoteInbox(self.aws, "table", self.queue_url, clock)

    def rows(self):
        """All but the hash of the webhook's secret."""
        rows = self.cloud.client("dynamodb").scan(TableName="table")["Items"]
        return [row for row in rows if not row["pk"]["S"].startswith("webhook#")]

    def _answer(self, request, session_id):
        if "prepare" in request:
            self.prepared.append(request)
            return {}
        self.requests.append(request)
        self.sessions.append(session_id)
        return self.agent(request)
