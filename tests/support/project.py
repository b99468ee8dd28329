"""A user's clone, an account with nothing deployed, and stand-ins for CDK and Docker."""

import json
import shlex
import sys
from pathlib import Path

from agentcore_assistant.inbox.jobs import THROWAWAY_CHAT
from agentcore_local.calls import ServiceError
from tests.support.account import CloudFormation, Monitoring
from tests.support.commands import Operator
from tests.support.sprout import Sprout

SECRET = "sprout/telegram-bot-token"


def deny_the_stranger(cloud):
    """In place of IAM, where a test is about something else."""
    cloud.faults.throw(
        "*",
        ServiceError("AccessDenied", status=403),
        times=None,
        when=lambda call: THROWAWAY_CHAT in call.principal.tags.values(),
    )


class Project(Operator):
    def __init__(self, folder, sprout_out, cloud, telegram, monkeypatch):
        super().__init__(cloud)
        self.folder = folder
        self.telegram = telegram
        self.cloudformation = CloudFormation(cloud)
        self.saved = folder / "cdk.context.json"
        fake = Path(__file__).with_name("fake_cdk.py")
        self.cdk = shlex.join([sys.executable, "-S", str(fake), str(sprout_out), telegram.url])
        (folder / "cdk.json").write_text("{}")
        (folder / "token.txt").write_text(telegram.token)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("CDK_DOCKER", "true")
        cloud.faults.on("DescribeStacks", lambda _: self._catch_up())
        deny_the_stranger(cloud)

    def setup(self, *arguments, **options):
        return self.run("setup", "--cdk", self.cdk, *arguments, **options)

    def deploy(self, *arguments, **options):
        return self.run("deploy", "--cdk", self.cdk, *arguments, **options)

    def start_running(self, *arguments):
        """As after a first deploy, for chat 42."""
        unattended = ["--yes", "--token-file", "token.txt", "--email", "me@example.com"]
        assert self.setup(*unattended, "--chat", 42, *arguments).exit_code == 0
        (self.folder / "deployed").touch()
        self._catch_up()
        (self.folder / "cdk.log").unlink()
        self.telegram.calls.clear()
        self.cloud.calls.clear()

    def forget_deployment(self):
        """After a destroy: what the stack did not retain goes, so that it can be made again."""
        template, client = self.deployment.template, self.cloud.client
        self.deployment.schedules.cancel_all()
        for queue in template.resources("AWS::SQS::Queue"):
            client("sqs").delete_queue(QueueUrl=queue.ref)
        for secret in template.resources("AWS::SecretsManager::Secret"):
            client("secretsmanager").delete_secret(
                SecretId=secret.ref, ForceDeleteWithoutRecovery=True
            )
        for group in template.resources("AWS::Scheduler::ScheduleGroup"):
            client("scheduler").delete_schedule_group(Name=group.ref)
        self.deployment = None
        (self.folder / "deployed").unlink()

    @property
    def answers(self):
        return json.loads(self.saved.read_bytes()) if self.saved.exists() else {}

    @property
    def token(self):
        return self.cloud.client("secretsmanager").get_secret_value(SecretId=SECRET)["SecretString"]

    def cdk_runs(self, command):
        runs = map(json.loads, (self.folder / "cdk.log").read_text().splitlines())
        return [run for run in runs if run["command"][0] == command]

    def _catch_up(self):
        """The first `cdk deploy` takes effect when someone next looks."""
        if self.deployment is None and (self.folder / "deployed").exists():
            out = self.folder / "cdk.out"
            self.deployment = Sprout(out, self.cloud, self.telegram)
            template = json.loads((out / "Sprout.template.json").read_text())
            self.stack = self.cloudformation.add(self.deployment, template)
            self.monitoring = Monitoring(self.deployment)
