import json
import subprocess

import pytest

from agentcore_cli.parsing import addresses
from agentcore_cli.project import TOKEN_VARIABLE
from agentcore_cli.template import Template
from tests.support.account import Stack
from tests.support.project import SECRET
from tests.support.sprout import WEEKLY_PROMPT

UNATTENDED = ("--yes", "--token-file", "token.txt")
WRONG_TOKEN = "123456:not-the-token-of-any-bot"
SECOND_TOKEN = "777:the-token-of-another-bot"


def lines(*typed):
    return "".join(f"{line}\n" for line in typed)


def test_a_first_run_stores_the_token_and_keeps_the_confirmed_chat_and_the_email(project, telegram):
    stranger, owner = telegram.chat(99).text("Hi \x1b[2J"), telegram.chat(42).text("It is me")
    telegram.pending.append(stranger)
    project.meanwhile.append(lambda: telegram.pending.append(owner))
    typed = lines("oops", WRONG_TOKEN, f" {telegram.token} ", "n", "y", "me", "me@example.com")

    result = project.setup(typed=typed)

    assert result.exit_code == 0, result.output
    assert project.answers == {"allowed_chats": [42], "alert_email": ["me@example.com"]}
    assert project.token == telegram.token
    for said in ("found 0", "refused that token", "42) wrote 'It is me'", "not an email address"):
        assert said in result.output
    assert "\x1b" not in result.output
    assert telegram.pending == [stranger, owner]
    written = [path.read_text() for path in project.folder.rglob("*.json")]
    assert telegram.token not in "".join([result.output, *written])


def test_a_second_run_asks_only_about_another_chat_and_changes_nothing(project, cloud, telegram):
    project.setup("--chat", 42, typed=lines(telegram.token, ""))
    saved = project.saved.read_bytes()
    cloud.calls.clear()

    result = project.setup(typed=lines("n"))

    assert result.exit_code == 0, result.output
    assert project.saved.read_bytes() == saved
    assert not cloud.calls_to("CreateSecret", "PutSecretValue")


def test_a_chat_is_added_to_a_running_bot_without_touching_its_webhook(project, telegram):
    project.start_running()
    webhook = dict(telegram.webhook)
    [reply] = project.deployment.say(7, "Hello")
    telegram.block(70)

    result = project.setup(typed=lines("y", "@ada", 70, reply.split()[-1], "y"))

    assert result.exit_code == 0, result.output
    assert project.answers["allowed_chats"] == [7, 42]
    assert "is not a chat id" in result.output
    assert "cannot write to that chat" in result.output
    assert "confirm this chat" in telegram.texts(7)[-1]
    assert telegram.webhook == webhook
    assert not telegram.calls_to("deleteWebhook", "setWebhook", "getUpdates")


@pytest.mark.parametrize("app", [[], ["-c", "unrecorded=1"]])
def test_a_fresh_clone_takes_chats_and_email_from_what_is_deployed(project, app):
    project.start_running(*app)
    project.saved.unlink()

    assert project.setup("--yes", "--chat", -5, *app).exit_code == 0

    expected = {"allowed_chats": [-5, 42], "alert_email": ["me@example.com"]}
    assert project.answers == expected


def test_a_fresh_clone_keeps_every_setting_and_the_stored_token(project, cloud):
    chosen = {"bot_token_secret": "other/token", "model_id": "us.anthropic.claude-sonnet-4-6"}
    project.saved.write_text(json.dumps(chosen | {"monthly_budget": "none", "artifact": "zip"}))
    project.start_running()
    deployed = project.answers
    project.saved.unlink()

    result = project.setup(typed="n\n")

    assert result.exit_code == 0, result.output
    assert project.answers == deployed
    assert not cloud.calls_to("CreateSecret")


def test_a_fresh_clone_keeps_the_settings_of_a_stack_that_recorded_none(project):
    chosen = {"vision_model_id": "us.anthropic.claude-sonnet-4-6", "artifact": "zip"}
    project.saved.write_text(json.dumps(chosen | {"weekly_prompt": "any"}))
    project.start_running("-c", "unrecorded=1")
    project.saved.unlink()
    deployed = Template(project.stack.template)
    [variables] = deployed.workers.values()
    variables["ALLOWANCE_CHAT_USD"] = "0.25"
    deployed.properties("AWS::Budgets::Budget")[0]["Budget"]["BudgetLimit"]["Amount"] = 10

    assert project.setup("--yes").exit_code == 0

    assert project.answers == chosen | {
        "allowed_chats": [42],
        "alert_email": ["me@example.com"],
        "daily_chat_allowance": 0.25,
        "monthly_budget": 10,
        "weekly_prompt": WEEKLY_PROMPT,
        "time_zone": "Asia/Seoul",
    }


@pytest.mark.parametrize(("typed", "saved"), [("y", "10"), ("n", "")])
def test_a_setting_that_only_the_stack_has_is_asked_about(project, typed, saved):
    project.start_running("-c", "monthly_budget=10")

    assert "Keep monthly_budget?" in project.setup("--chat", 42, typed=lines(typed)).output
    assert project.answers["monthly_budget"] == saved


def test_a_list_that_was_emptied_on_purpose_stays_empty(project):
    project.start_running()
    project.saved.write_text('{"allowed_chats": [], "alert_email": []}')

    assert project.setup("--yes").exit_code == 0
    assert project.answers == {"allowed_chats": [], "alert_email": []}


def test_a_lost_webhook_is_registered_again(project, telegram):
    project.start_running()
    webhook, telegram.webhook = telegram.webhook, None

    assert project.setup("--yes").exit_code == 0
    assert telegram.webhook["url"] == webhook["url"]


@pytest.mark.parametrize("backlog", [0, 100])
def test_the_id_can_be_typed_when_no_new_message_shows(project, telegram, backlog):
    project.saved.write_text('{"allowed_chats": [1], "alert_email": []}')
    telegram.pending += [telegram.chat(1).text("Old") for _ in range(backlog)]

    result = project.setup("--token-file", "token.txt", typed=lines("y", 42, "y"))

    assert project.answers["allowed_chats"] == [1, 42], result.output
    assert len(telegram.pending) == backlog


def test_other_keys_survive_in_a_file_saved_on_windows(project):
    others = {"availability-zones:account=1": ["a"], "weekly_prompt": "물 주기"}
    text = json.dumps(others, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    project.saved.write_text(text, encoding="utf-8-sig")

    project.setup(*UNATTENDED, "--chat", " \N{MINUS SIGN}42", "--email", "a@b.co; c@d.co")

    assert project.answers == others | {"allowed_chats": [-42], "alert_email": ["a@b.co", "c@d.co"]}


@pytest.mark.parametrize(
    "pasted",
    [
        "Ada Smith <a@b.co>, <o'c+x@d.co>",
        '"Smith, Ada" <a@b.co>; "o\'c+x@d.co"',
        "mailto:a@b.co\N{NO-BREAK SPACE}MAILTO:o'c+x@d.co",
    ],
)
def test_addresses_are_taken_as_a_mail_program_copies_them(pasted):
    assert addresses(pasted) == ["a@b.co", "o'c+x@d.co"]


def test_an_answer_that_cdk_json_overrides_is_reported(project):
    (project.folder / "cdk.json").write_text('{"context": {"allowed_chats": [1]}}')

    result = project.setup(*UNATTENDED, "--chat", 42)

    assert result.exit_code == 1
    assert "allowed_chats does not reach the stack" in result.output


@pytest.mark.parametrize("ignored", [True, False])
def test_it_warns_when_git_would_take_the_answers(project, ignored):
    subprocess.run(["git", "init", "--quiet"], check=True)
    (project.folder / ".gitignore").write_text("cdk.context.json" * ignored)

    result = project.setup(*UNATTENDED, "--chat", 42)

    assert ("git does not ignore" in result.output) != ignored


def test_the_token_can_come_from_a_variable_that_cdk_never_sees(project, telegram):
    result = project.setup("--yes", env={TOKEN_VARIABLE: telegram.token})

    assert result.exit_code == 0, result.output
    assert project.token == telegram.token
    assert telegram.token not in (project.folder / "cdk.log").read_text()


def test_the_token_can_come_from_a_pipe_with_a_byte_order_mark(project, telegram):
    project.setup("--yes", "--token-file", "-", typed=f"\ufeff{telegram.token}\r\n".encode())

    assert project.token == telegram.token


def test_unattended_with_no_token_it_says_how_to_give_one(project):
    result = project.setup("--yes")

    assert result.exit_code == 1
    assert TOKEN_VARIABLE in result.output


def test_a_refused_token_does_not_replace_the_stored_one(project, cloud, telegram):
    cloud.create_secret(SECRET, telegram.token)

    result = project.setup("--yes", env={TOKEN_VARIABLE: WRONG_TOKEN})

    assert result.exit_code == 1
    assert "refused that token" in result.output
    assert project.token == telegram.token


def test_a_revoked_token_is_asked_for_again(project, cloud, telegram):
    cloud.create_secret(SECRET, WRONG_TOKEN)

    project.setup("--chat", 42, typed=lines(telegram.token, ""))

    assert project.token == telegram.token


def test_a_secret_that_destroy_deleted_is_brought_back(project, cloud, telegram):
    cloud.create_secret(SECRET, WRONG_TOKEN)
    cloud.client("secretsmanager").delete_secret(SecretId=SECRET)

    assert project.setup(*UNATTENDED).exit_code == 0
    assert project.token == telegram.token


def test_a_bot_that_serves_elsewhere_is_taken_only_with_consent(project, cloud, telegram):
    telegram.webhook = {"url": "https://elsewhere.example/hook"}

    assert "--switch-bot" in project.setup(*UNATTENDED).output
    assert project.setup("--token-file", "token.txt", typed="n\n").exit_code == 1
    assert telegram.webhook
    assert not cloud.calls_to("CreateSecret")

    assert project.setup(*UNATTENDED, "--switch-bot").exit_code == 0
    assert telegram.webhook is None


@pytest.fixture
def webhooks(project, telegram, monkeypatch):
    """Of the running bot and of a second one, by token."""
    project.start_running()
    first = telegram.token
    webhooks, respond = {first: telegram.webhook, SECOND_TOKEN: None}, telegram._server.respond

    def as_either_bot(request):
        telegram.token = token = SECOND_TOKEN if "another-bot" in request.path else first
        telegram.webhook = webhooks[token]
        telegram._api_get_me = lambda _: {"id": int(token.split(":")[0]), "username": token[:3]}
        response = respond(request)
        webhooks[token] = telegram.webhook
        return response

    monkeypatch.setattr(telegram._server, "respond", as_either_bot)
    return webhooks


def deploy_with_another_secret(project, token, *arguments):
    """The stand-in for CDK changes nothing, so the worker is pointed at the secret here."""

    def take_effect(_):
        if project.cdk_runs("deploy"):
            project.deployment.worker.configure({"TELEGRAM_TOKEN_SECRET_ID": "other/token"})

    project.cloud.faults.on("DescribeStacks", take_effect)
    arguments = ("--yes", "-c", "bot_token_secret=other/token", *arguments)
    return project.deploy(*arguments, env={TOKEN_VARIABLE: token})


def test_a_bot_in_another_secret_needs_consent_and_ends_the_old_webhook(project, webhooks):
    first, second = webhooks

    assert "--switch-bot" in deploy_with_another_secret(project, second).output
    assert webhooks[first]

    deploy_with_another_secret(project, second, "--switch-bot")
    assert webhooks[first] is None


def test_the_same_bot_in_another_secret_keeps_its_webhook(project, webhooks):
    first, _ = webhooks

    assert deploy_with_another_secret(project, first).exit_code == 0
    assert webhooks[first]


def test_another_bot_replaces_the_running_one_only_with_consent(project, webhooks):
    first, second = webhooks
    registered = webhooks[first]

    assert "--switch-bot" in project.setup("--yes", env={TOKEN_VARIABLE: second}).output
    assert project.token == first

    assert project.setup("--yes", "--switch-bot", env={TOKEN_VARIABLE: second}).exit_code == 0
    assert project.token == second
    assert (webhooks[first], webhooks[second]["url"]) == (None, registered["url"])
    assert webhooks[second]["secret_token"] != registered["secret_token"]


@pytest.mark.parametrize(("version", "state"), [(None, "missing"), (5, "too old")])
def test_bootstrap_is_offered_where_it_is_needed(project, cloud, version, state):
    project.cloudformation.bootstrap_version = version

    declined = project.setup(typed="n\n")
    assert state in declined.output
    assert (declined.exit_code, project.cdk_runs("bootstrap")) == (1, [])

    project.setup(*UNATTENDED, "--profile", "work")
    [run] = project.cdk_runs("bootstrap")
    assert run["command"][1] == f"aws://{cloud.account}/{cloud.region}"
    assert run["command"][-2:] == ["--profile", "work"]


def test_a_bootstrap_with_another_qualifier_is_left_alone(project):
    project.cloudformation.bootstrap_version = None
    outputs = [{"OutputKey": "BootstrapVersion", "OutputValue": "30"}]
    project.cloudformation.stacks.append(Stack("CDKToolkit", {}, outputs=outputs))

    assert "bootstrapQualifier" in project.setup(*UNATTENDED).output
    assert not project.cdk_runs("bootstrap")


@pytest.mark.parametrize("type", ["AWS::BedrockAgentCore::Memory", "AWS::Budgets::Budget"])
def test_a_region_without_a_type_is_refused_before_anything_is_made(project, cloud, type):
    project.cloudformation.bootstrap_version = None
    project.cloudformation.missing_types = {type}

    result = project.setup(*UNATTENDED)

    assert f"us-east-1 has no {type}" in result.output
    assert not project.cdk_runs("bootstrap")
    assert not cloud.calls_to("CreateSecret")


def test_a_stack_that_is_pinned_to_another_region_is_refused(project):
    result = project.setup(*UNATTENDED, "-c", "env=aws://unknown-account/eu-west-1")

    assert result.exit_code == 1
    assert "Sprout is for aws://unknown-account/eu-west-1" in result.output


@pytest.mark.parametrize(
    ("docker", "artifact"), [("true", None), ("false", "zip"), ("no-such-docker", "zip")]
)
def test_the_agent_is_zipped_where_docker_cannot_build(project, docker, artifact):
    project.setup(*UNATTENDED, env={"CDK_DOCKER": docker})

    assert project.answers.get("artifact") == artifact


@pytest.mark.parametrize(
    ("arguments", "typed", "artifact"),
    [(["--yes"], "", None), ([], "\n", None), ([], "y\n", "zip")],
)
def test_a_deployed_image_becomes_a_zip_only_with_consent(project, arguments, typed, artifact):
    project.start_running()
    [(_, tag)] = Template(project.stack.template).images
    project.stack.template = json.loads(json.dumps(project.stack.template).replace(tag, "older"))

    result = project.setup("--chat", 42, *arguments, typed=typed, env={"CDK_DOCKER": "false"})

    assert project.answers.get("artifact") == artifact
    assert result.exit_code == (0 if artifact else 1)


def test_an_image_that_is_already_published_needs_no_docker(project):
    project.start_running()

    assert project.setup("--yes", env={"CDK_DOCKER": "false"}).exit_code == 0
    assert "artifact" not in project.answers


def test_an_image_that_was_asked_for_is_not_replaced(project):
    result = project.setup(*UNATTENDED, "-c", "artifact=image", env={"CDK_DOCKER": "false"})

    assert result.exit_code == 0
    assert "artifact" not in project.answers


def test_answers_that_the_app_refuses_are_not_kept(project):
    project.saved.write_text('{"engine": "openclaw"}')

    result = project.setup(*UNATTENDED, env={"CDK_DOCKER": "false"})

    assert result.exit_code == 1
    assert project.answers == {"engine": "openclaw"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--stack", "Other"], "with --stack: Sprout"),
        (["--cdk", "no-such-cdk"], "no-such-cdk is not installed"),
        (["--chat", "1,234"], "is not a chat id"),
        (["--email", "me@example"], "is not an email address"),
    ],
)
def test_a_mistake_is_named(project, arguments, message):
    result = project.setup(*UNATTENDED, *arguments)

    assert result.exit_code
    assert message in result.output


def test_a_damaged_context_file_is_named_and_left_as_it_is(project):
    project.saved.write_text('{"allowed_chats": [1,]}')

    result = project.setup(*UNATTENDED)

    assert "cdk.context.json is not valid JSON" in result.output
    assert project.saved.read_text() == '{"allowed_chats": [1,]}'
