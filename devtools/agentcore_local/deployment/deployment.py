"""Deploys a stack to the stand-ins, and plays the parts of API Gateway, Lambda and Scheduler."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from agentcore_assistant.settings.inbox import BotSettings
from agentcore_local.calls import Document
from agentcore_local.cloud import Cloud
from agentcore_local.deployment.assembly import Assembly, AssemblyError
from agentcore_local.deployment.bot import connect_bot, post_update
from agentcore_local.deployment.descriptions import Descriptions
from agentcore_local.deployment.event_source import EventSource, queue_length
from agentcore_local.deployment.functions import HANDLERS, Function, run_custom_resource
from agentcore_local.deployment.provision import provision
from agentcore_local.deployment.schedules import Schedules
from agentcore_local.deployment.template import Resource, Template
from agentcore_local.runtimes import Agent, Processes
from agentcore_local.telegram import Telegram

IDLE_SECONDS = 0.5


class LocalDeployment:
    """Nothing runs by itself: call `drain` or `advance`, or stay inside `running`.

    `agent_environment` is added to the runtime's own variables. `agent` stands in for every
    runtime of the stack, in place of the staged one.
    """

    def __init__(
        self,
        assembly: Assembly,
        cloud: Cloud,
        telegram: Telegram,
        *,
        agent_environment: Mapping[str, str] | None = None,
        agent: Agent | None = None,
    ) -> None:
        self.cloud = cloud
        self.telegram = telegram
        self.functions: dict[str, Function] = {}
        self.agents: list[Processes] = []
        self.schedules = Schedules(cloud, self.function_at)
        self._assembly = assembly
        self._agent = agent
        self._agent_environment = agent_environment or {}
        self._sources: list[EventSource] = []
        self._background: Future[None] | None = None
        self._custom: list[tuple[Function, Resource]] = []
        self.template = Template(assembly, cloud.account, cloud.region, self._create)
        self.template.resources()
        self.stack = Descriptions(assembly, self.template, self.function_at, cloud.clock.now())
        for service in ("cloudformation", "lambda"):
            cloud.serve(service, self.stack)

    def function(self, module: str) -> Function:
        """The only function that runs this module of `agentcore_assistant.handlers`."""
        [function] = (function for function in self.functions.values() if function.module == module)
        return function

    def function_at(self, name_or_arn: str) -> Function | None:
        return self.functions.get(name_or_arn.rpartition(":")[2])

    def post(self, update: Document, secret: str | None = None) -> int:
        """Deliver an update once, as Telegram would to the registered webhook. Gives the status."""
        assert self.telegram.webhook, "No webhook is registered"
        secret = self.telegram.webhook["secret_token"] if secret is None else secret
        return post_update(self.function("webhook"), self.telegram, update, secret)

    def pump(self) -> bool:
        """Deliver one batch from each queue. False if there was none."""
        return sum(source.pump() for source in self._sources) > 0

    def drain(self) -> None:
        """Work until the queues are empty, letting the clock run while a message is invisible."""
        waited = 0.0
        while self._has_messages():
            if not self.pump():
                # Longer steps as the wait grows, so that an outage of hours takes few of them.
                self.cloud.clock.sleep(step := max(1, waited / 60))
                waited += step

    def advance(self, seconds: float) -> None:
        """Move the clock on, stopping to fire each schedule and to run what it enqueues."""
        clock = self.cloud.clock
        end = clock.now() + timedelta(seconds=seconds)
        while (schedule := self.schedules.first_due(end)) and schedule.due:
            clock.advance_to(schedule.due)
            self.schedules.fire(schedule)
            self.drain()
        clock.advance_to(end)

    @contextmanager
    def running(self, after_work: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Fire schedules and pump the queues in the background."""
        stop, wake = threading.Event(), threading.Event()
        self.cloud.watch("SendMessage", done=lambda _: wake.set())

        def work() -> None:
            while not stop.is_set():
                if schedule := self.schedules.first_due(self.cloud.clock.now()):
                    self.schedules.fire(schedule)
                if self.pump():
                    after_work()
                elif not schedule and wake.wait(IDLE_SECONDS):
                    wake.clear()

        with ThreadPoolExecutor(1) as thread:
            self._background = thread.submit(work)
            try:
                yield
            finally:
                stop.set()
                wake.set()
        self._background.result()

    def is_idle(self) -> bool:
        """Whether nothing is due or queued. Raises what stopped the background, if anything has."""
        if self._background and self._background.done():
            self._background.result()
        return not (self.schedules.first_due(self.cloud.clock.now()) or self._has_messages())

    def delete(self) -> None:
        """Tell the custom resources that the stack is being deleted. Its data stays."""
        for function, resource in reversed(self._custom):
            self._send(function, resource, RequestType="Delete", PhysicalResourceId=resource.ref)
        self.stack.status = "DELETE_COMPLETE"

    def _has_messages(self) -> bool:
        return any(queue_length(self.cloud, source.url) for source in self._sources)

    def _create(self, resource: Resource) -> Mapping[str, str]:
        properties = resource.properties
        if resource.type == "AWS::BedrockAgentCore::Runtime":
            return self._create_runtime(properties)
        if resource.type == "AWS::Lambda::Function":
            if properties.get("Handler", "").startswith(HANDLERS):
                self.functions[resource.name] = self._connected(Function.of(self.cloud, resource))
        elif resource.type == "AWS::Lambda::LayerVersion":
            self._mount_layer(properties["Content"]["S3Key"])
        elif resource.type == "AWS::Lambda::EventSourceMapping":
            if function := self.function_at(properties["FunctionName"]):
                self._sources.append(EventSource(self.cloud, function, properties))
        elif function := self.function_at(properties.get("ServiceToken", "")):
            self._custom.append((function, resource))
            return {"Ref": self._send(function, resource, RequestType="Create")}
        return provision(self.cloud, resource)

    def _create_runtime(self, properties: Document) -> Mapping[str, str]:
        image = properties["AgentRuntimeArtifact"].get("ContainerConfiguration", {})
        folder = self._assembly.agent_folders.get(image.get("ContainerUri", "").rpartition(":")[2])
        agent = self._agent or Agent()
        if folder and not self._agent:
            role = self.cloud.environment(properties["RoleArn"].rpartition("/")[2])
            variables = properties.get("EnvironmentVariables", {})
            agent = Processes({**self._agent_environment, **variables, **role}, folder)
            self.agents.append(agent)
        arn = self.cloud.runtimes.add(agent, properties["AgentRuntimeName"])
        ids = dict.fromkeys(("Ref", "AgentRuntimeId"), arn.rpartition("/")[2])
        return {**ids, "AgentRuntimeArn": arn, "AgentRuntimeVersion": "1"}

    def _mount_layer(self, key: str) -> None:
        """Functions run in this process, so a layer's modules go on this process's path."""
        for asset_hash, folder in self._assembly.files.items():
            if asset_hash in key:
                sys.path.append(str(folder.resolve() / "python"))

    def _connected(self, function: Function) -> Function:
        if bot := BotSettings.if_present(function.environment):
            connect_bot(function, self.telegram, bot.token_secret_id)
        return function

    def _send(self, function: Function, resource: Resource, **request: str) -> str:
        request["StackId"] = self.template.stack_id
        answer = run_custom_resource(function, resource, request)
        if answer["Status"] != "SUCCESS":
            raise AssemblyError(f"{resource.path} failed: {answer['Reason']}")
        return str(answer["PhysicalResourceId"])
