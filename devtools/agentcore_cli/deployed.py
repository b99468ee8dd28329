"""Finds a deployed assistant from its stack's output and its worker's environment."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Self

import click

from agentcore_assistant.aws import Aws
from agentcore_assistant.handlers.registration import register
from agentcore_assistant.settings.deployment import OUTPUT_DESCRIPTION, Deployment
from agentcore_assistant.settings.inbox import BotSettings, LedgerSettings, QueueSettings
from agentcore_assistant.telegram.bot import Bot
from agentcore_assistant.telegram.menus import Menus, SavedMenus
from agentcore_assistant.telegram.webhook_secret import WebhookSecret
from agentcore_cli.account import Account, Command, pass_account
from agentcore_cli.errors import choice_needed
from agentcore_cli.remote_inbox import RemoteInbox
from agentcore_cli.stacks import advice

if TYPE_CHECKING:
    from mypy_boto3_cloudformation.type_defs import StackTypeDef

stack_option = click.option(
    "--stack", metavar="NAME", help="Needed where a region has several assistants."
)
assistant_option = click.option(
    "--assistant", metavar="ID", help="The construct id of one of a stack's several assistants."
)


def assistant_name(output_key: str) -> str:
    """The construct's path, as far as a logical id keeps it."""
    return output_key.rpartition("Deployment")[0] or output_key


def is_named(output_key: str, name: str) -> bool:
    return "".join(filter(str.isalnum, name)).lower() == assistant_name(output_key).lower()


@dataclass(frozen=True)
class Deployed:
    account: Account
    stack: "StackTypeDef"
    output_key: str
    deployment: Deployment

    @classmethod
    def all_in(cls, account: Account, stack: "StackTypeDef") -> list[Self]:
        return [
            cls(account, stack, output["OutputKey"], Deployment.model_validate_json(value))
            for output in stack.get("Outputs", [])
            if output.get("Description") == OUTPUT_DESCRIPTION and (value := output["OutputValue"])
        ]

    @classmethod
    def find(cls, account: Account, stack: str | None, assistant: str | None = None) -> Self:
        """Without a stack's name, the only assistant in the region."""
        place = f"in {account.region}"
        if stack is None:
            stacks = account.stacks()
        elif described := account.stack(stack):
            if described["StackStatus"].startswith("ROLLBACK"):
                raise click.ClickException(
                    f"The first deploy of {stack} failed. {advice(account, described)}"
                )
            stacks, place = [described], f"in the stack {stack} ({described['StackStatus']})"
        else:
            raise click.ClickException(
                f"There is no stack named {stack} {place}. Deploy it, or check --stack, --region "
                "and --profile."
            )
        found = [one for described in stacks for one in cls.all_in(account, described)]
        chosen = [one for one in found if assistant is None or one.is_named(assistant)]
        if len(chosen) == 1:
            return chosen[0]
        if not found:
            raise click.ClickException(f"No assistant is deployed {place}.")
        choices = (f"--stack {one.stack_name} --assistant {one.name}" for one in found)
        raise choice_needed(f"the assistants {place}", choices)

    @property
    def aws(self) -> Aws:
        return self.account.aws

    @property
    def stack_name(self) -> str:
        return self.stack["StackName"]

    @property
    def name(self) -> str:
        return assistant_name(self.output_key)

    @property
    def last_deploy(self) -> datetime:
        return self.stack.get("LastUpdatedTime", self.stack["CreationTime"])

    def is_named(self, name: str) -> bool:
        return is_named(self.output_key, name)

    @cached_property
    def environ(self) -> dict[str, str]:
        """The worker's variables, from which every `Settings` model can be read."""
        environment = self.aws.client("lambda").get_function_configuration(
            FunctionName=self.deployment.worker_function
        )["Environment"]
        if error := environment.get("Error"):
            raise click.ClickException(f"The worker's settings are unreadable: {error['Message']}")
        return dict(environment["Variables"])

    @cached_property
    def inbox(self) -> RemoteInbox:
        table = LedgerSettings.from_environment(self.environ).table_name
        queue = QueueSettings.from_environment(self.environ).queue_url
        return RemoteInbox(self.aws, table, queue, self.account.clock)

    @cached_property
    def bot(self) -> Bot | None:
        settings = BotSettings.if_present(self.environ)
        return Bot(self.aws, settings, self.account.clock) if settings else None

    @cached_property
    def menus(self) -> Menus:
        """The command menus of the last deploy. An earlier release saved none."""
        return SavedMenus(self.environ, self.aws).read()

    def register_webhook(self) -> None:
        """Register the webhook and the commands, as the stack does when it is created."""
        if self.deployment.webhook_secret_id:
            # Its webhook would refuse a secret that is registered in today's way.
            click.echo("The stack is from an earlier release. A deploy will register its webhook.")
        elif self.bot and (url := self.deployment.webhook_url):
            secret = WebhookSecret(self.environ, self.aws, self.account.clock)
            register(self.bot, secret, url, self.menus)

    def subscriptions(self) -> dict[str, bool]:
        """Who is sent the alerts, and whether each has confirmed."""
        topic = self.deployment.alert_topic_arn
        if topic is None:
            return {}
        found = self.account.listed(
            "sns", "list_subscriptions_by_topic", "Subscriptions", TopicArn=topic
        )
        # Someone who was asked twice has confirmed if either request was: ARNs sort last.
        return {
            entry["Endpoint"]: entry["SubscriptionArn"].startswith("arn:")
            for entry in sorted(found, key=lambda entry: entry["SubscriptionArn"])
        }


def pass_deployed(command: Command) -> Command:
    """Adds the options that choose an assistant, and passes it as the first argument."""

    @stack_option
    @assistant_option
    @pass_account
    @wraps(command)
    def run(account: Account, /, stack: str | None, assistant: str | None, **options: Any) -> Any:
        return command(Deployed.find(account, stack, assistant), **options)

    return run
