"""The warm webhook's answer, while the model keeps an earlier turn waiting."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

from agentcore_assistant.settings.inbox import QueueSettings
from agentcore_local.deployment.bot import update_event
from agentcore_local.telegram import Chat
from benchmarks import workload
from benchmarks.figures import Figure, at_both_sizes
from benchmarks.lambdas import Instance, queue_event, run_instance
from benchmarks.sprout import Sprout, User, deployed
from benchmarks.timing import percentile, serving_ms
from benchmarks.workbench import Workbench

# The queue's stand-in slows as it fills, which SQS does not, so it is emptied after each batch.
BATCHES = 5
UPDATES = 100


def measure(bench: Workbench) -> list[Figure]:
    return at_both_sizes(_at(bench, 1), _at(bench, 10))


def _at(bench: Workbench, scale: int) -> list[Figure]:
    with deployed(bench) as sprout:
        chat = User(sprout, records=0, past=0).chat
        with _model_stalled(sprout, chat):
            instances = [_batch(bench, sprout, chat, scale) for _ in range(BATCHES)]
        calls = sprout.cloud.calls_to("SendMessage", "UpdateItem", "GetItem")
    # Each instance's first event is its cold start.
    answers = [span for instance in instances for span in instance.invocations[1:]]
    whole = [span.ms for span in answers]
    share = [serving_ms(span, calls) for span in answers]
    own = [used for instance in instances for used in instance.cpu_ms[1:]]
    return [
        Figure(label="99th percentile", value=percentile(whole, 99), unit="ms", at_most=25),
        Figure(label="… of the stand-ins alone", value=percentile(share, 99), unit="ms"),
        Figure(label="… of its own CPU time", value=percentile(own, 99), unit="ms"),
        Figure(label="Median", value=median(whole), unit="ms"),
        Figure(label="… of the stand-ins alone", value=median(share), unit="ms"),
    ]


def _batch(bench: Workbench, sprout: Sprout, chat: Chat, scale: int) -> Instance:
    queue_url = QueueSettings.from_environment(sprout.settings).queue_url
    sprout.cloud.clock.advance(60)  # A queue may be purged once a minute.
    sprout.cloud.client("sqs").purge_queue(QueueUrl=queue_url)
    updates = (chat.text(workload.message(number, scale)) for number in range(UPDATES + 1))
    events = [update_event(update, sprout.webhook_secret) for update in updates]
    instance = run_instance(bench, sprout.function("webhook"), events)
    if not all("sendChatAction" in result["body"] for result in instance.results):
        raise RuntimeError("The webhook did not queue every update")
    return instance


@contextmanager
def _model_stalled(sprout: Sprout, chat: Chat) -> Iterator[None]:
    asked = threading.Event()
    sprout.cloud.faults.on("ConverseStream", lambda _: asked.set())
    release = sprout.cloud.faults.hold("ConverseStream")
    sprout.post(chat.text(workload.message(0)))
    [queued] = sprout.cloud.calls_to("SendMessage")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(sprout.function("worker").invoke, queue_event(queued))
        try:
            if not asked.wait(30):
                raise RuntimeError("The first turn never reached the model")
            yield
        finally:
            release.set()
