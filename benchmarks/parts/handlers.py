"""Each Lambda handler's cold start: from a new process to the end of its first event."""

from collections.abc import Iterator
from contextlib import closing

from agentcore_assistant.settings.inbox import ScheduledPrompt
from agentcore_local.calls import Document
from agentcore_local.deployment.bot import update_event
from agentcore_local.deployment.functions import Function, custom_resource_event
from agentcore_local.server import LoopbackServer, Request, Response
from benchmarks import workload
from benchmarks.figures import Figure, at_both_sizes
from benchmarks.lambdas import Instance, queue_event, run_instance
from benchmarks.sprout import Sprout, User, deployed
from benchmarks.timing import Span, median_ms
from benchmarks.workbench import Workbench

STARTS = 5
TARGET_MS = 500

_CUSTOM_RESOURCES = {
    "registration": "Custom::TelegramWebhook",
    "log_retention": "Custom::RuntimeLogRetention",
}


def measure(bench: Workbench) -> Iterator[Figure]:
    with deployed(bench) as sprout:
        user = User(sprout)
        user.send()  # The agent is warm, so that the worker's figure is the worker's.
        usual, tenfold = ([*_in_a_turn(bench, sprout, user, scale)] for scale in (1, 10))
        yield from at_both_sizes(usual, tenfold)
        yield from _in_a_deploy(bench, sprout)
        sprout.cloud.memory.extraction_delay = 0
        yield from _cold_start(bench, sprout.function("canary"), [{}] * STARTS)


def _in_a_turn(bench: Workbench, sprout: Sprout, user: User, scale: int) -> Iterator[Figure]:
    sprout.reply_scale = scale
    texts = [workload.message(number, scale) for number in range(STARTS)]

    answered = len(sprout.cloud.calls_to("CreateEvent"))
    webhooks, workers = [], []
    # One at a time, since messages that wait together become one turn.
    for text in texts:
        update = update_event(user.chat.text(text), sprout.webhook_secret)
        webhooks.append(run_instance(bench, sprout.function("webhook"), [update]))
        job = queue_event(sprout.cloud.calls_to("SendMessage")[-1])
        workers.append(run_instance(bench, sprout.function("worker"), [job]))
    yield from _figures("webhook", webhooks)
    yield from _figures("worker", workers)
    if len(sprout.cloud.calls_to("CreateEvent")) != answered + STARTS:
        raise RuntimeError("The worker did not run every turn")

    now = sprout.cloud.clock.now().isoformat()
    prompts = [ScheduledPrompt(name="bench", prompt=text, scheduled_time=now) for text in texts]
    yield from _cold_start(
        bench, sprout.function("cron"), [prompt.model_dump() for prompt in prompts]
    )


def _in_a_deploy(bench: Workbench, sprout: Sprout) -> Iterator[Figure]:
    answers: list[bytes] = []

    def receive(put: Request) -> Response:
        answers.append(put.body)
        return Response()

    with closing(LoopbackServer(receive)) as listener:
        for module, resource_type in _CUSTOM_RESOURCES.items():
            [resource] = sprout.template.resources(resource_type)
            event = custom_resource_event(resource, listener.url)
            event |= {"RequestType": "Create", "StackId": sprout.template.stack_id}
            yield from _cold_start(bench, sprout.function(module), [event] * STARTS)
    if not all(b"SUCCESS" in answer for answer in answers):
        raise RuntimeError(f"A custom resource failed: {answers}")


def _cold_start(bench: Workbench, function: Function, events: list[Document]) -> Iterator[Figure]:
    return _figures(function.module, [run_instance(bench, function, [event]) for event in events])


def _figures(label: str, instances: list[Instance]) -> Iterator[Figure]:
    whole = median_ms(Span(run.start_up.start, run.invocations[0].end) for run in instances)
    yield Figure(label=label, value=whole, unit="ms", at_most=TARGET_MS)
    ready = median_ms(run.start_up for run in instances)
    yield Figure(label="… until it is ready for the event", value=ready, unit="ms")
