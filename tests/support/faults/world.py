"""Sprout as synthesized, with Telegram, the queue and Scheduler played on a clock that jumps."""

import copy
import gc
import heapq
import io
import itertools
import json
import logging
import threading
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from datetime import timedelta
from functools import partial
from types import SimpleNamespace
from unittest import mock

from moto.dynamodb.models.table import Table

from agentcore_assistant.settings import inbox
from agentcore_assistant.settings.agent import ASSISTANT_FOLDER
from agentcore_assistant.telegram.ids import telegram_chat_of
from agentcore_local.clock import Clock
from agentcore_local.cloud import Cloud
from agentcore_local.deployment.event_source import queue_length
from agentcore_local.runtimes import Agent
from agentcore_local.server import Disconnect
from agentcore_local.telegram import Telegram
from agentcore_local.telegram.transport import refusal
from tests.support.faults.plans import ERROR, THROTTLE, Outage, calm, with_outages
from tests.support.faults.processes import Dead, Handler, Invocation, MicroVm, OwnClock
from tests.support.faults.traffic import Model, Traffic
from tests.support.sprout import DAY, HOUR, MINUTE, Sprout

# A message is visible again just after its time, not at it.
TICK = 0.01
TELEGRAM_SECONDS = 10
_REDELIVERY_SECONDS = 5


class StillClock(Clock):
    """Moves only when told to, from early tomorrow, so that no run meets a new allowance."""

    def __init__(self):
        super().__init__()
        tomorrow = Clock().now() + timedelta(days=1)
        self._time = tomorrow.replace(hour=1, minute=0, second=0, microsecond=0).timestamp()

    def time(self):
        return self._time

    def advance(self, seconds):
        self._time += seconds


class MicroVms(Agent):
    """One for each session. The worker gets the response once the agent has ended it, or died."""

    def __init__(self, world, staged):
        self._world, self._staged = world, staged
        self.sessions = {}
        # By label: the invocation and the process of each answer that left an agent.
        self.finished = defaultdict(list)

    def invoke(self, session_id, params):
        world, staged = self._world, self._staged
        vm = self.sessions.get(session_id)
        if vm is None or not vm.alive:
            self.kill(session_id)
            role, folder = staged.environment["AWS_ACCESS_KEY_ID"], staged.cwd / ASSISTANT_FOLDER
            vm = self.sessions[session_id] = MicroVm(world, role, staged.environment, folder)
        world.invocation.agent = vm
        world.at_work.append(vm)
        written = vm.post(params["payload"])
        if b'"event":"answer"' in written:
            self.finished[world.invocation.label].append(world.invocation)
        return "text/event-stream", _stream(written, whole=vm.alive)

    def kill(self, session_id=None):
        for key in [key for key in self.sessions if session_id in (None, key)]:
            vm = self.sessions.pop(key)
            vm.kill()
            vm.close()


def _stream(written, *, whole):
    yield written
    if not whole:
        raise Disconnect


class World:
    def __init__(self, sprout, chats):
        self.sprout, self.cloud, self.telegram = sprout, sprout.cloud, sprout.telegram
        self.chats, self.plan = chats, calm
        self.traffic, self.model = Traffic(self.telegram), Model(self)
        self.agents = MicroVms(self, sprout.agent)
        self.worker_clock, self.lock = OwnClock(self), threading.Lock()
        self.invocation, self.at_work, self.handlers = None, [], {}
        self.invocations, self.accepted, self.enqueued = [], set(), []
        # The labels that were dead-lettered, and those that the owner sent back.
        self.dead_lettered, self.redriven = set(), set()
        # By the id of a queue message.
        self.receives = defaultdict(list)
        self._attempts, self._agenda, self._order = Counter(), [], itertools.count()
        self._posting, self._scheduled = None, 0

        settings = inbox.WorkerSettings.from_environment(sprout.worker.environment)
        self._queue_url = inbox.QueueSettings.from_environment(sprout.worker.environment).queue_url
        self._dead_letter_url = settings.dead_letter_queue_url
        self.visibility = sprout.template.at("Inbox/Queue").properties["VisibilityTimeout"]
        self.cloud.runtimes.agents[settings.runtime_arn] = self.agents
        self.cloud.bedrock.model = self.model
        # moto orders an object's versions by time, so no two may have the same.
        self.cloud.watch("PutObject", done=lambda _: self.cloud.clock.advance(1e-5))
        self.cloud.watch("SendMessage", done=self._note_enqueued)
        self.telegram.faults.on("*", self._before_telegram)
        self.telegram.faults.on("*", self._after_telegram, after=True)
        sprout.schedules.cancel_all()
        self._admit(chats)
        for name in ("webhook", "worker", "cron"):
            function = sprout.function(name)
            function.invoke = partial(self._invoke, function)

    def run(self):
        """Deliver the traffic added so far, until the queue is empty and nothing is soon due."""
        clock, schedules = self.cloud.clock, self.sprout.schedules
        for posted in self.traffic.posted[self._scheduled :]:
            for seconds in posted.times:
                self._later(seconds, posted)
        self._scheduled = len(self.traffic.posted)
        end = clock.time() + DAY
        while True:
            assert clock.time() < end, "The work never ends"
            horizon = self._agenda[0][0] if self._agenda else clock.time() + 20 * MINUTE
            until = clock.now() + timedelta(seconds=horizon - clock.time())
            if schedule := schedules.first_due(until):
                clock.advance_to(schedule.due)
                schedules.deliver(schedule)  # Scheduler too delivers at least once.
                schedules.fire(schedule)
            elif self._agenda:
                clock.advance(max(horizon - clock.time(), 0))
                if posted := heapq.heappop(self._agenda)[-1]:
                    self._post(posted)
            else:
                break
            if not self._agenda or self._agenda[0][0] > clock.time():
                while self.sprout.pump():
                    pass
        assert not queue_length(self.cloud, self._queue_url), "The queue is stuck"

    def outage(self, store, chat, hours, at=0):
        """Add an outage to the plan, from `at` seconds after now."""
        start = self.cloud.clock.time() + at
        self.plan = with_outages(self.plan, [Outage(store, chat, start, start + hours * HOUR)])

    def redrive(self, labels):
        """Send these dead letters back as the owner would, drop the others, and run."""
        sqs, url = self.cloud.client("sqs"), self._dead_letter_url
        while found := sqs.receive_message(QueueUrl=url, AttributeNames=["All"]).get("Messages"):
            [letter] = found
            if (label := label_of(letter["Body"])) in labels:
                self.redriven.add(label)
                sqs.send_message(
                    QueueUrl=self._queue_url,
                    MessageBody=letter["Body"],
                    MessageGroupId=letter["Attributes"]["MessageGroupId"],
                    MessageDeduplicationId=letter["MessageId"],
                )
            sqs.delete_message(QueueUrl=url, ReceiptHandle=letter["ReceiptHandle"])
        self._later(0)
        self.run()

    def sweep(self):
        """Fire the sweeps that /forget has left for the next day, and run."""
        for schedule in self.sprout.schedules.all():
            if schedule.key[1].startswith("sweep"):
                self.sprout.schedules.fire(schedule)
        self._later(0)
        self.run()

    def _admit(self, chats):
        """Only the allow-list and the cap on all chats together differ from the template."""
        worker = self.sprout.worker
        caps = inbox.AllowanceSettings.from_environment(worker.environment)
        totals = {"total_usd": caps.chat_usd * len(chats), "total_turns": 1_000_000}
        worker.configure(caps.model_copy(update=totals).to_environment())
        for function in (worker, self.sprout.function("webhook")):
            function.configure(inbox.AllowList(allowed_chats=chats).to_environment())
        for chat in chats:
            self.telegram.admins[chat] = {7}

    def _later(self, seconds, posted=None):
        heapq.heappush(self._agenda, (self.cloud.clock.time() + seconds, next(self._order), posted))

    def _post(self, posted):
        self._posting = posted
        with suppress(Dead):
            if self.sprout.post(posted.update) == 200:
                self.accepted.add(posted.label)
                return
        self._later(_REDELIVERY_SECONDS, posted)

    def _note_enqueued(self, call):
        if call.params["QueueUrl"] == self._queue_url:
            self.enqueued.append((label_of(call.params["MessageBody"]), self.cloud.clock.time()))
        elif call.params["QueueUrl"] == self._dead_letter_url:
            self.dead_lettered.add(label_of(call.params["MessageBody"]))

    def _invoke(self, function, event):
        name, now = function.module, self.cloud.clock.time()
        [record] = event["Records"] if name == "worker" else [None]
        if record:
            label, receive = label_of(record["body"]), _receive_count(record)
        else:
            label = self._posting.label if name == "webhook" else event.get("reminder_id", "other")
            receive = 0
        self._attempts[name, label] += 1
        attempt = self._attempts[name, label]
        invocation = self.invocation = Invocation(label, attempt, now, receive)
        self.invocations.append(invocation)
        if name not in self.handlers or not self.handlers[name].alive:
            self.handlers[name] = Handler(self, function)
        self.at_work = [self.handlers[name]]
        result = None
        try:
            result = self.handlers[name].invoke(event)
            return result
        finally:
            invocation.killed, invocation.ended = not self.handlers[name].alive, now
            if invocation.killed:
                self.handlers[name].disconnect()
            if record:
                self.receives[record["messageId"]].append(invocation)
                if result is None or result["batchItemFailures"]:
                    self._wake_when_visible(invocation)

    def _wake_when_visible(self, invocation):
        changes = [
            call.params["VisibilityTimeout"]
            for call in invocation.calls
            if call.step.name == "ChangeMessageVisibility" and call.took_effect
        ]
        hidden = [self.visibility, *changes][-1] + TICK
        invocation.ended += hidden
        self._later(hidden)

    def _before_telegram(self, call):
        if call.principal.name == "webhook":
            return
        with _hanging_up_when_dead():
            call.fault = fault = self.handlers["worker"].meet(
                "telegram", call.operation, call.params
            )
            if fault and not fault.after:
                self._fail_telegram(call, fault)

    def _after_telegram(self, call):
        if fault := getattr(call, "fault", None):
            with _hanging_up_when_dead():
                self._fail_telegram(call, fault)

    def _fail_telegram(self, call, fault):
        # The turn does not wait for its preview.
        waits = call.operation not in ("sendChatAction", "sendMessageDraft")
        if fault.kind == THROTTLE:
            self.invocation.imposed_seconds += waits * fault.retry_after
            raise refusal("Too Many Requests", 429, retry_after=fault.retry_after)
        if fault.kind == ERROR:
            raise refusal("Bad Gateway", 502)
        self.handlers["worker"].strike(fault, waits * TELEGRAM_SECONDS)
        raise Disconnect


@contextmanager
def _hanging_up_when_dead():
    try:
        yield
    except Dead:
        raise Disconnect from None


def _receive_count(record):
    return int(record["attributes"]["ApproximateReceiveCount"])


def label_of(body):
    """What a job is about, whatever id the product gave it."""
    job = json.loads(body)
    if message := job.get("message"):
        return f"{message['chat_id']}/{message['message_id']}"
    return f"{telegram_chat_of(job['actor'])}/{job.get('reminder_id', job['kind'])}"


def chat_of(label):
    return int(label.partition("/")[0])


def some_chats(count):
    """Private chats whose ids are prefixes of one another, and every fifth a group."""
    return tuple(-number if number % 5 == 0 else number for number in range(1, count + 1))


def _query_one_partition(table, hash_key, *arguments, query=Table.query, **options):
    """moto's own reads the whole table for each query, which slows a long run more and more."""
    partition = copy.copy(table)
    partition.items = {hash_key: table.items.get(hash_key, {})}
    return query(partition, hash_key, *arguments, **options)


@contextmanager
def world_of(out, chats):
    clock = StillClock()
    with ExitStack() as stack:
        # The agent's copies never expire, which is the hardest case for forgetting.
        for module in ("context", "turn"):
            still = SimpleNamespace(monotonic=lambda: 1.0)
            stack.enter_context(mock.patch(f"agentcore_assistant.agent.{module}.time", still))
        stack.enter_context(mock.patch.object(Table, "query", _query_one_partition))
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.callback(logging.disable, logging.NOTSET)
        logging.disable()
        # Each collection would otherwise walk all that moto and CDK have loaded.
        stack.callback(gc.unfreeze)
        gc.freeze()
        cloud, telegram = stack.enter_context(Cloud(clock)), stack.enter_context(Telegram(clock))
        cloud.checks_responses = False
        yield World(Sprout(out, cloud, telegram), chats)
