"""`agentcore-assistant deploy`: from a clone to a working bot, and every upgrade after."""

from typing import Any

import click
from botocore.exceptions import ClientError

from agentcore_assistant.aws import error_code
from agentcore_assistant.settings.data import INDEX_PREFIX, DataSettings, idle_index_days
from agentcore_assistant.settings.deployment import KeptData
from agentcore_cli.actors import Actors
from agentcore_cli.deployed import Deployed
from agentcore_cli.destroy import clear_failed_rollback
from agentcore_cli.doctor import examine
from agentcore_cli.guard import Loss, losses
from agentcore_cli.project import ASSEMBLY, Project, Synthesized
from agentcore_cli.selection import EVERYONE
from agentcore_cli.setup import Options, pass_project, prepare
from agentcore_cli.stacks import advice
from agentcore_cli.webhooks import remove_webhooks, webhooks_of
from agentcore_review.upgrade.buckets import CACHE_RULE_ID


@click.command()
@click.option("--accept-data-loss", is_flag=True, help="Deploy a change that loses data.")
@click.option(
    "--accept-isolation-loss", is_flag=True, help="Deploy a change that exposes users' data."
)
@pass_project
def deploy(
    project: Project, options: Options, accept_data_loss: bool, accept_isolation_loss: bool
) -> None:
    """Set up, guard the data, deploy and run doctor.

    The exit status is 1 if it did not deploy, and 3 if it did and a check then failed.
    """
    account, stack = project.account, prepare(project, options)
    accepted = {Loss.DATA: accept_data_loss, Loss.ISOLATION: accept_isolation_loss}
    if ways := sorted(loss.value for loss in losses(project, stack) if not accepted[loss]):
        raise click.ClickException(
            "Nothing was deployed, because of what the upgrade guard says above. To go ahead "
            f"anyway, {', and '.join(ways)}."
        )
    before = account.stack(stack.name)
    if before and before["StackStatus"] == "ROLLBACK_FAILED":
        clear_failed_rollback(account, before)
    webhooks = webhooks_of(account, before) if before else []
    _run_cdk(project, stack, options.yes)

    described = account.stack(stack.name)
    assistants = Deployed.all_in(account, described) if described else []
    if not (described and assistants):
        raise click.ClickException(f"CDK ended, but {stack.name} is not in {account.region}.")
    remove_webhooks(webhooks, keep=webhooks_of(account, described))
    if stack.template.kept_data:
        for deployed in assistants:
            _expire_kept_index(deployed, stack.template.kept_data)
            _schedule_kept_reminders(deployed)
    healthy = [examine(deployed) for deployed in assistants]
    if not all(healthy):
        click.echo(f"{stack.name} is deployed. After the fixes, run `agentcore-assistant doctor`.")
        raise SystemExit(3)
    click.echo(f"{stack.name} is deployed, and works.")


def _run_cdk(project: Project, stack: Synthesized, yes: bool) -> None:
    """Deploy the assembly that was guarded, without a new synthesis."""
    approval = ["--require-approval", "never"] if yes else []
    selector = stack.artifact.get("displayName", stack.id).partition(" (")[0]
    try:
        project.cdk("deploy", selector, "--app", str(ASSEMBLY), *approval)
    except click.ClickException:
        described = project.account.stack(stack.name)
        if described and "ROLLBACK" in (status := described["StackStatus"]):
            click.echo(f"{stack.name} is {status}. {advice(project.account, described)}")
        raise


def _expire_kept_index(deployed: Deployed, attached: list[KeptData]) -> None:
    """No stack owns a kept bucket, and one from 0.1.0 has no rule for the message index."""
    data = DataSettings.from_environment(deployed.environ)
    if not any(kept.bucket_name == data.bucket_name for kept in attached):
        return
    s3 = deployed.aws.client("s3")
    try:
        rules = s3.get_bucket_lifecycle_configuration(Bucket=data.bucket_name)["Rules"]
    except ClientError as error:
        if error_code(error) != "NoSuchLifecycleConfiguration":
            raise
        rules = []
    wanted = {
        "ID": CACHE_RULE_ID,
        "Status": "Enabled",
        "Filter": {"Prefix": INDEX_PREFIX},
        "Expiration": {"Days": idle_index_days(data.message_days)},
        "NoncurrentVersionExpiration": {"NoncurrentDays": 1},
    }
    if wanted not in rules:
        merged: list[Any] = [*(rule for rule in rules if rule.get("ID") != CACHE_RULE_ID), wanted]
        s3.put_bucket_lifecycle_configuration(
            Bucket=data.bucket_name, LifecycleConfiguration={"Rules": merged}
        )
        click.echo(f"The message index in {data.bucket_name} now expires with the messages.")


def _schedule_kept_reminders(deployed: Deployed) -> None:
    """Schedules go with their stack, while the reminders stay in the table."""
    actors = Actors(deployed)
    for actor in EVERYONE.among(actors):
        actors.schedule_reminders(actor)
