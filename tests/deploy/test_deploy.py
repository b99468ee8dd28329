"""The real CDK CLI and the bundled Lambda code, against ministack. Run by `make test-deploy`."""

import json
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import boto3
import pytest
import urllib3

from agentcore_constructs.bundling.target import HOST_CONTEXT
from agentcore_local.cloud import Cloud
from agentcore_local.server import free_port
from agentcore_local.telegram import Telegram
from tests.support.processes import BUILD, cdk, eventually, serving

pytestmark = pytest.mark.timeout(600)

TOKEN_SECRET = "bot-token"


class AnyUrlTelegram(Telegram):
    """ministack's endpoints are plain HTTP on a port that Telegram would refuse."""

    def _api_set_webhook(self, params):
        super()._api_set_webhook(params | {"url": "https://localhost"})
        self.webhook["url"] = params["url"]
        return True


@dataclass
class Account:
    port: int
    folder: Path
    telegram: Telegram
    runtime_arn: str

    def client(self, service):
        return boto3.client(service, endpoint_url=f"http://127.0.0.1:{self.port}")

    def cdk(self, *arguments):
        context = {
            "token_secret": TOKEN_SECRET,
            "telegram": self.telegram.url,
            "runtime": self.runtime_arn,
            HOST_CONTEXT: "true",
        }
        return cdk(
            *arguments,
            *("--app", shlex.join([sys.executable, str(Path(__file__).with_name("app.py"))])),
            *("--output", self.folder / "cdk.out"),
            *(f"--context={name}={value}" for name, value in context.items()),
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{self.port}",
            CDK_HOME=self.folder / "cdk-home",
            UV_OFFLINE="1",
        )

    def deploy(self):
        self.cdk("deploy", "--require-approval=never")

    def destroy(self):
        self.cdk("destroy", "--force")

    def store_token(self, token):
        self.client("secretsmanager").put_secret_value(SecretId=TOKEN_SECRET, SecretString=token)

    def post(self, update, secret):
        """As Telegram would, to the registered address."""
        url = urlsplit(self.telegram.webhook["url"])
        headers = {"Host": url.netloc, "X-Telegram-Bot-Api-Secret-Token": secret}
        address = f"http://127.0.0.1:{self.port}{url.path}"
        return urllib3.request("POST", address, json=update, headers=headers, timeout=60).status


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    """A bootstrapped ministack, whose functions reach an echoing agent and Telegram's stand-in."""
    folder, port = tmp_path_factory.mktemp("ministack"), free_port()
    with Cloud() as cloud, AnyUrlTelegram() as telegram:
        environment = os.environ | {
            "BIND_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(port),
            "LAMBDA_EXECUTOR": "local",
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            "TMPDIR": str(folder),
            # Given an engine, it would remove containers that it takes for its own.
            "DOCKER_HOST": f"unix://{folder}/none",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE": cloud.url,
        }
        with serving([BUILD / "ministack/bin/ministack"], port, folder / "log", env=environment):
            runtime_arn = cloud.runtimes.add(lambda request, _: f"**Echo** {request['prompt']}")
            account = Account(port, folder, telegram, runtime_arn)
            account.client("secretsmanager").create_secret(Name=TOKEN_SECRET, SecretString="unset")
            account.cdk("bootstrap")
            yield account


def test_a_deployed_stack_answers_an_update_and_a_schedule_and_leaves_nothing(account):
    telegram = account.telegram
    account.store_token(telegram.token)
    account.deploy()

    chat = telegram.chat(42)
    assert account.post(chat.text("forged"), "wrong") in (401, 403)
    assert account.post(chat.text("Hello"), telegram.webhook["secret_token"]) == 200
    assert eventually(lambda: telegram.texts(42)) == ["Echo Hello"]
    assert eventually(lambda: telegram.texts(43)) == ["Echo On schedule"]
    logs = account.client("logs").describe_log_groups(logGroupNamePrefix="/aws/bedrock-agentcore/")
    assert [group["retentionInDays"] for group in logs["logGroups"]] == [7]
    template = account.client("cloudformation").get_template(StackName="Ingress")["TemplateBody"]
    assert telegram.token not in json.dumps(template)

    account.destroy()
    assert telegram.webhook is None
    assert account.client("lambda").list_functions()["Functions"] == []
    assert account.client("dynamodb").list_tables()["TableNames"] == []
    assert not account.client("sqs").list_queues().get("QueueUrls")


def test_a_bad_token_fails_the_deploy_readably_and_does_not_block_the_delete(account):
    wrong = "123456789:" + "x" * 35
    account.store_token(wrong)

    with pytest.raises(AssertionError, match="Telegram refused the bot token") as failure:
        account.deploy()
    assert wrong not in str(failure.value)

    account.destroy()
    assert account.client("lambda").list_functions()["Functions"] == []
