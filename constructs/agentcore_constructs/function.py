"""The Lambda function that every handler runs in."""

import json
from collections.abc import Iterable
from pathlib import Path

import jsii
from aws_cdk import Duration, RemovalPolicy, Size
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_sqs as sqs

from agentcore_assistant.settings.base import Settings
from agentcore_constructs.bundling.assets import zip_options
from agentcore_constructs.bundling.package import bundle_with, handlers_bundle
from agentcore_constructs.bundling.target import PYTHON_CONTEXT, Target
from agentcore_constructs.nag import acknowledge
from agentcore_constructs.validation import TOKEN
from constructs import Construct

MAX_ENVIRONMENT_BYTES = 4096

# CloudFormation's generated names, ARNs and URLs come to less than this on average.
_RESOLVED_TOKEN = "x" * 100


@jsii.implements(iam.IGrantable)
class HandlerFunction(Construct):
    """An ARM64 function that may write its own logs, and do nothing else until granted.

    Example::

        from pathlib import Path
        from aws_cdk import Duration

        code = Path("examples/self_managed_extractor/extractor.py")
        function = HandlerFunction(stack, "Extractor", module=code, timeout=Duration.minutes(1))
        memory.grant_recall(function)

    :param module: The `Path` of your file with a `handler` function, or a module name in
        `agentcore_assistant.handlers`.
    :param timeout: For one invocation.
    :param settings: Such as `memory.settings`. They become environment variables.
    :param memory_size: In MB.
    :param ephemeral_storage_size: Of `/tmp`. Omit it for Lambda's 512 MiB.
    :param description: Shown in the console.
    :param dead_letter_queue: For failed asynchronous invocations.
    :param log_retention: The logs are deleted with the stack.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        module: str | Path,
        timeout: Duration,
        settings: Iterable[Settings] = (),
        memory_size: int = 512,
        ephemeral_storage_size: Size | None = None,
        description: str | None = None,
        dead_letter_queue: sqs.IQueue | None = None,
        log_retention: logs.RetentionDays = logs.RetentionDays.ONE_MONTH,
    ) -> None:
        super().__init__(scope, id)
        target = Target.for_lambda(self)
        if isinstance(module, Path):
            name, bundle = module.stem, bundle_with(module, target)
        else:
            name, bundle = f"agentcore_assistant.handlers.{module}", handlers_bundle(target)
        self._environment: dict[str, str] = {}

        self.log_group = logs.LogGroup(
            self, "Logs", retention=log_retention, removal_policy=RemovalPolicy.DESTROY
        )
        # Lambda documents no source condition for assuming an execution role.
        self.role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        self.log_group.grant_write(self.role)
        self.function = lambda_.Function(
            self,
            "Function",
            description=description,
            code=lambda_.Code.from_asset(**zip_options(bundle)),
            handler=f"{name}.handler",
            runtime=lambda_.Runtime(f"python{target.version}", lambda_.RuntimeFamily.PYTHON),
            architecture=lambda_.Architecture.ARM_64,
            memory_size=memory_size,
            ephemeral_storage_size=ephemeral_storage_size,
            timeout=timeout,
            role=self.role,
            log_group=self.log_group,
            dead_letter_queue=dead_letter_queue,
        )
        acknowledge(
            self.function,
            "AwsSolutions-L1",
            f"The runtime matches the bundled bytecode. {PYTHON_CONTEXT} chooses both.",
        )
        self.configure(*settings)

    @property
    def grant_principal(self) -> iam.IPrincipal:
        return self.role

    def configure(self, *settings: Settings) -> None:
        """Set the variables of settings models, and grant nothing."""
        for group in settings:
            for name, value in group.to_environment().items():
                self._environment[name] = TOKEN.sub(_RESOLVED_TOKEN, value)
                self.function.add_environment(name, value)
        # Lambda measures the JSON, with its quotes and escapes.
        size = len(json.dumps(self._environment, separators=(",", ":")))
        if size > MAX_ENVIRONMENT_BYTES:
            longest = max(self._environment, key=lambda name: len(self._environment[name]))
            raise ValueError(
                f"The environment of {self.node.path} would take about {size} bytes; Lambda "
                f"allows {MAX_ENVIRONMENT_BYTES}. Shorten {longest}."
            )
