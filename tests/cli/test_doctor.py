import json
import threading

import pytest

from agentcore_assistant.inbox import texts
from agentcore_assistant.settings.inbox import AllowanceSettings, AllowList
from agentcore_assistant.settings.languages import TranslationSettings
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_local.bedrock import ToolCall
from agentcore_local.calls import ServiceError
from agentcore_local.deployment.functions import run_custom_resource
from tests.support.commands import Doctor
from tests.support.iam.policies import Policies
from tests.support.iam.requests import Translator
from tests.support.iam.simulator import Access
from tests.support.project import SECRET, deny_the_stranger
from tests.support.sprout import MINUTE, Sprout


def enforce(policies, sprout, simulator):
    """Have the IAM simulator decide each call that is made with an actor's credentials."""
    translate, lock = Translator(sprout), threading.Lock()

    def judge(call):
        tags = {f"aws:PrincipalTag/{key}": value for key, value in call.principal.tags.items()}
        accesses = [
            Access(call.principal.name, a, r, tags | keys) for a, r, keys in translate(call)
        ]
        with lock:
            if simulator.denied(policies, accesses):
                raise ServiceError("AccessDenied", status=403)

    sprout.cloud.faults.on("*", judge, when=lambda call: call.principal.tags)


@pytest.fixture
def with_agent(sprout_out, cloud, telegram):
    return Doctor(Sprout(sprout_out, cloud, telegram))


def test_a_healthy_stack_passes_under_its_own_policies_and_keeps_nothing(with_agent, simulator):
    sprout = with_agent.deployment
    sprout.cloud.memory.new_record_delay, sprout.cloud.memory.deletion_lag = 10, 120
    enforce(Policies.of(sprout.template), sprout, simulator)
    save = ToolCall("write_file", {"name": "colour.txt", "text": "green"})
    sprout.model.script("OK", "OK", "OK", "Green", save)

    report = with_agent.passes()

    assert "A real turn was answered" in report
    assert "the tool saved its file" in report
    assert "Amazon Transcribe took a voice note" in report
    assert "A second actor is denied all 17 ways" in report
    assert "The throwaway actor is erased" in report
    assert "0 failed" in report
    assert sprout.cloud.memory.events(sprout.memory_id) == []
    assert sprout.cloud.memory.records(sprout.memory_id) == []
    assert "probe'" not in sprout.stored()
    assert not sprout.telegram.calls_to("sendMessage")
    assert "doctor" not in with_agent.run("memory", "list", "--all").output


def test_a_policy_without_its_partition_condition_is_caught(doctor, simulator):
    doctor.cloud.faults.clear()
    policies = Policies.of(doctor.deployment.template)
    for statement in policies.identity[doctor.deployment.template.at("DataRole").name]:
        if "dynamodb:Query" in statement["Action"]:
            del statement["Condition"]
    enforce(policies, doctor.deployment, simulator)

    report = doctor.fails("turn")

    assert "not denied: write rows (allowed), read rows (allowed), delete rows (allowed)." in report


def test_an_error_that_is_no_denial_does_not_pass_for_one(doctor, cloud):
    cloud.faults.clear()
    cloud.faults.fail("GetObject", "InvalidObjectState", status=400)
    deny_the_stranger(cloud)

    assert "not denied: read files (InvalidObjectState)." in doctor.fails("turn")


def test_a_key_that_the_data_role_cannot_use_is_caught(doctor, cloud):
    cloud.faults.fail("PutObject", "AccessDenied", status=403, times=None)

    report = doctor.fails("turn")

    assert "could not: write files (denied)" in report
    assert "key is enabled" in report


def test_a_turn_that_is_not_stored_fails(doctor):
    assert "answered, but not stored" in doctor.fails("turn")


def test_a_failed_turn_gives_its_reason_and_leaves_no_dead_letter(with_agent, cloud):
    deny_the_stranger(cloud)
    cloud.faults.fail("ConverseStream", "AccessDeniedException", times=None)

    report = with_agent.fails("turn")

    assert "A real turn failed (model_denied)" in report
    assert "models check" in report
    assert with_agent.deployment.dead_letters() == 0


def test_a_vision_model_that_refuses_a_tool_round_is_caught(with_agent, cloud):
    def is_after_tool(call):
        return "toolResult" in str(call.params["messages"])

    deny_the_stranger(cloud)
    cloud.bedrock.script("OK", "Green", ToolCall("list_files"))
    cloud.faults.fail("ConverseStream", "ValidationException", times=None, when=is_after_tool)

    assert "FAIL  turn     A turn with a photo and a tool call failed" in with_agent.fails("turn")


def test_a_refused_batch_delete_across_namespaces_is_caught(doctor, cloud):
    def spans_namespaces(call):
        return len({record["namespace"] for record in call.params["records"]}) > 1

    cloud.faults.fail(
        "BatchDeleteMemoryRecords", "AccessDeniedException", times=2, when=spans_namespaces
    )

    assert "may not delete records of two namespaces" in doctor.fails("turn")


def test_a_worker_that_may_not_assume_the_data_role_is_caught(doctor, cloud):
    cloud.faults.fail("AssumeRole", "AccessDenied", status=403, times=None)

    report = doctor.fails("turn")

    assert "The test of isolation failed (AccessDenied)" in report
    assert "sts:TagSession" in report


def test_data_that_forgetting_leaves_is_reported_and_erased(doctor, cloud):
    cloud.faults.fail(
        "DeleteObjects", "AccessDenied", 403, times=None, when=lambda call: call.principal.tags
    )

    assert "left some of the throwaway actor's data" in doctor.fails("turn")
    assert "probe'" not in doctor.deployment.stored()


def test_a_worker_that_does_not_run_is_caught_and_erases_the_trial_later(doctor, cloud):
    sprout, doctor.deployment = doctor.deployment, None

    assert "did not take up a job" in doctor.fails("turn")

    sprout.drain()
    assert cloud.calls_to("StopRuntimeSession")


def test_the_notice_of_a_used_up_allowance_is_not_taken_for_a_turn(doctor):
    sprout = doctor.deployment
    caps = AllowanceSettings.from_environment(sprout.worker.environment)
    sprout.worker.configure(caps.model_copy(update={"total_turns": 1}).to_environment())
    sprout.say(42, "Hello")

    assert f"No turn was run. {texts.USED_UP}" in doctor.passes("turn")


@pytest.mark.parametrize("webhook", [None, {"url": "https://elsewhere.example/"}])
def test_a_lost_webhook_is_found_and_registered_again(onlooker, webhook):
    telegram = onlooker.deployment.telegram
    registered, telegram.webhook = telegram.webhook, webhook

    assert "--register" in onlooker.fails("webhook")
    onlooker.passes("webhook", "--register")
    assert telegram.webhook["url"] == registered["url"]
    assert onlooker.deployment.post({"update_id": 1}) == 200


def test_a_stacks_own_menu_is_registered_again(doctor, telegram, tmp_path, monkeypatch):
    (tmp_path / "own_texts").mkdir()
    (tmp_path / "own_texts/fr.po").write_text(
        'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8"\n\n'
        f'msgid "{texts.commands(with_data=True)["help"]}"\nmsgstr "Aide"\n'
    )
    monkeypatch.syspath_prepend(tmp_path)
    sprout = doctor.deployment
    registrar = sprout.function("registration")
    registrar.configure(TranslationSettings(package="own_texts").to_environment())
    registration = sprout.template.at("Telegram/Registration/Default")
    run_custom_resource(registrar, registration, {"RequestType": "Create", "StackId": "id"})
    deployed = dict(telegram.menus)
    del telegram.menus["fr"]

    assert "is not the stack's, in: fr." in doctor.fails("webhook")
    doctor.passes("webhook", "--register")
    assert telegram.menus == deployed
    assert "Aide" in str(deployed["fr"])


@pytest.mark.parametrize(
    ("error", "fix"), [("403 Forbidden", "--register"), ("429", "rate_limit"), ("503", "log")]
)
def test_telegrams_last_error_is_shown_with_its_fix(onlooker, error, fix):
    telegram = onlooker.deployment.telegram
    telegram.last_error = f"Wrong response from the webhook: {error}"

    report = onlooker.fails("webhook")

    assert error in report
    assert fix in report.partition("Fix:")[2]


def test_an_old_error_counts_only_while_updates_wait(doctor, telegram):
    telegram.last_error, then = "Connection timed out", telegram._api_get_webhook_info
    info = then({})
    telegram._api_get_webhook_info = lambda _: (
        then({}) | {"last_error_date": info["last_error_date"]}
    )
    telegram.clock.advance(20 * MINUTE)

    assert "Nothing has failed since 'Connection timed out'" in doctor.passes("webhook")
    telegram.pending.append(telegram.chat(42).text("Hello"))
    assert "holds 1 updates" in doctor.fails("webhook")


@pytest.mark.parametrize("stored", ["123456:revoked-token", "nothing"])
def test_a_bad_token_is_caught_and_not_shown(doctor, cloud, stored):
    cloud.client("secretsmanager").put_secret_value(SecretId=SECRET, SecretString=stored)

    report = doctor.fails("webhook")

    assert "--new-token" in report
    assert stored not in report


def test_a_bot_that_serves_nobody_fails(doctor):
    doctor.deployment.worker.configure({AllowList.variable("allowed_chats"): "[]"})

    assert "No chat is on the allow-list" in doctor.fails("webhook")


@pytest.mark.parametrize(
    ("code", "message", "fix"),
    [
        ("ResourceNotFoundException", "This Model is marked as Legacy", "Choose another"),
        ("AccessDeniedException", "explicit deny", "service control policy"),
        ("ValidationException", "The provided model identifier is invalid", "inference-profiles"),
    ],
)
def test_each_cause_of_a_closed_model_has_its_fix(onlooker, code, message, fix):
    onlooker.cloud.faults.throw("ConverseStream", ServiceError(code, message), skip=1)

    text_model, vision_model, given = onlooker.fails("models").splitlines()[1:4]

    assert text_model.startswith("ok")
    assert vision_model.startswith("FAIL")
    assert fix in given


@pytest.mark.parametrize(("status", "fix"), [("FAILED", "memory import"), ("UPDATING", "Wait")])
def test_a_memory_that_is_not_active_fails(onlooker, status, fix):
    onlooker.cloud.memory.status = status

    report = onlooker.fails("memory")

    assert f"is {status}" in report
    assert fix in report


def test_a_deleted_memory_fails(onlooker):
    onlooker.cloud.faults.fail("GetMemory", "ResourceNotFoundException")

    assert "does not exist" in onlooker.fails("memory")


def test_a_key_that_the_memory_does_not_index_fails(doctor):
    keys = json.dumps([{"key": "season", "type": "STRING"}])
    doctor.deployment.worker.configure({MemorySettings.variable("keys"): keys})

    assert "does not index season" in doctor.fails("memory")


@pytest.mark.parametrize(
    ("status", "fix"),
    [("UPDATE_ROLLBACK_COMPLETE", "deploy again"), ("UPDATE_IN_PROGRESS", "Wait")],
)
def test_a_stack_that_has_not_settled_fails(onlooker, status, fix):
    onlooker.deployment.stack.status = status

    assert fix in onlooker.fails("stack")


def test_a_runtime_log_group_under_another_name_is_caught(doctor, cloud):
    [retention] = doctor.deployment.template.resources("Custom::RuntimeLogRetention")
    real = retention.ref.replace("DEFAULT", "default")
    cloud.client("logs").create_log_group(logGroupName=real)

    assert f"--log-group-name {real} --retention-in-days" in doctor.fails("logs")


def test_a_subscription_passes_only_once_it_is_confirmed(onlooker):
    onlooker.monitoring.subscriptions = []
    assert "Nobody is subscribed" in onlooker.fails("alerts")

    onlooker.monitoring.subscriptions = [("me@example.com", False)]
    assert "me@example.com has not confirmed" in onlooker.fails("alerts")

    onlooker.monitoring.subscriptions.insert(0, ("me@example.com", True))
    onlooker.passes("alerts")


def test_an_alarm_that_could_not_publish_is_caught(onlooker):
    alarm = next(iter(onlooker.monitoring.alarms))
    onlooker.monitoring.history[alarm] = "Successfully executed action arn:aws:sns"
    onlooker.passes("alerts")

    onlooker.monitoring.history[alarm] = "Failed to execute action arn:aws:sns"
    assert "kms:GenerateDataKey*" in onlooker.fails("alerts")


def test_a_check_that_cannot_run_fails_and_the_next_still_runs(onlooker):
    onlooker.cloud.faults.fail("GetMemory", "AccessDeniedException")

    report = onlooker.fails("memory", "--only", "logs")

    assert "could not run. AWS refused GetMemory" in report
    assert "1 passed, 1 failed" in report
