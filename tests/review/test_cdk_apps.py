"""Real CDK apps made of the official constructs, through the folder reader and the nag pack."""

import json
from pathlib import Path

import aws_cdk as cdk
import pytest
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk.aws_ecr_assets import Platform

from agentcore_constructs import AgentCoreChecks, AgentMemory
from agentcore_review import Changes, UnreadableInput, baseline, check, diff, report
from tests.support.synth import new_app, new_role, new_stack

NOT_RETAINED = "AgentCoreChecks-memory-not-retained"


def official_runtime(scope, folder, first_line="FROM scratch", **options):
    (folder / "Dockerfile").write_text(first_line)
    artifact = agentcore.AgentRuntimeArtifact.from_asset(str(folder), **options)
    return agentcore.Runtime(scope, "Runtime", agent_runtime_artifact=artifact)


def official_app(folder, *, grant_key):
    """A stage whose memory, runtime and caller are in two stacks and a nested one."""
    app = new_app()
    stage = cdk.Stage(app, "Prod")
    data, agent = cdk.Stack(stage, "Data"), cdk.Stack(stage, "Agent")
    key, built_in = kms.Key(data, "Key"), agentcore.MemoryStrategy
    strategies = [
        built_in.using_built_in_semantic(),
        built_in.using_built_in_summarization(),
        built_in.using_built_in_user_preference(),
        built_in.using_built_in_episodic(),
    ]
    memory = agentcore.Memory(data, "Memory", kms_key=key, memory_strategies=strategies)
    memory.node.find_child("Memory").apply_removal_policy(cdk.RemovalPolicy.RETAIN)
    runtime = official_runtime(agent, folder, platform=Platform.LINUX_ARM64)
    agentcore.Gateway(agent, "Gateway")
    memory.grant_read(runtime)
    memory.grant_write(runtime)
    if grant_key:
        key.grant(runtime, "kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKey")
    runtime.grant_invoke(new_role(cdk.NestedStack(agent, "Api")))
    return app


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    app = official_app(tmp_path_factory.mktemp("image"), grant_key=True)
    cdk.Validations.of(app).add_plugins(AgentCoreChecks(app))
    return Path(app.synth().directory)


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    return official_app(tmp_path_factory.mktemp("image"), grant_key=False).synth().directory


def test_the_official_constructs_raise_no_false_alarm(sound):
    assert check(sound) == ([], [], [], [])


def test_a_key_that_a_role_in_another_stack_cannot_use_is_found(keyless):
    (finding,) = check(keyless).findings
    assert finding.rule == "memory-key-unusable"
    assert finding.resource == "Prod/Agent/Runtime/ExecutionRole/DefaultPolicy"
    assert check(keyless, stack=finding.stack).findings == [finding]


@pytest.mark.parametrize("granted", [True, False])
def test_a_key_known_only_by_its_alias_may_be_any_that_the_caller_can_use(tmp_path, granted):
    app = new_app(tmp_path)
    stack = cdk.Stack(app, "Stack")
    key = kms.Alias.from_alias_name(stack, "Key", "alias/mine")
    memory = AgentMemory(stack, "Memory", encryption_key=key)
    role = new_role(stack)
    if granted:
        memory.grant_record(role)
    else:
        iam.Grant.add_to_principal(
            grantee=role,
            actions=["bedrock-agentcore:CreateEvent"],
            resource_arns=[memory.memory_arn],
        )
    rules = [finding.rule for finding in check(app.synth().directory).findings]
    assert rules == ([] if granted else ["memory-key-unusable"])


def test_the_report_follows_exports_and_nested_stacks_to_construct_paths(sound):
    markdown = report(sound)
    assert "`<Prod/Data/Memory/Memory.MemoryArn>`" in markdown
    assert "### `Prod/Agent/Api/Caller`" in markdown
    assert "`<Prod/Agent/Runtime.AgentRuntimeArn>/*`" in markdown


def test_two_folders_are_compared_stack_by_stack(sound, keyless):
    changes = diff(keyless, sound)
    assert (changes.findings, changes.lost) == ([], [])
    assert {grant.resource for grant in changes.gained} == {"<Prod/Data/Key.Arn>"}


def test_a_chosen_stack_comes_with_its_nested_stacks(sound, keyless):
    (finding,) = check(keyless).findings
    assert "### `Prod/Agent/Api/Caller`" in report(sound, stack=finding.stack)


def test_a_lone_template_or_baseline_is_compared_with_its_own_stack(sound):
    for template in sound.glob("*/*.template.json"):
        assert diff(template, sound) == Changes([], [], [])
    assert diff(baseline(sound), sound).findings == []
    with pytest.raises(UnreadableInput, match="pass --stack"):
        diff({"Resources": {}}, sound)
    with pytest.raises(UnreadableInput, match="no stack 'Typo'"):
        report(sound, stack="Typo")


@pytest.mark.parametrize(
    ("first_line", "options", "reasons"),
    [
        ("FROM scratch", {"platform": Platform.LINUX_AMD64}, ["built for linux/amd64"]),
        ("FROM scratch", {}, ["whatever machine deploys it"]),
        ("FROM --platform=linux/arm64 scratch", {}, []),
    ],
)
def test_an_image_asset_must_be_built_for_arm(tmp_path, first_line, options, reasons):
    stack = new_stack()
    official_runtime(stack, tmp_path, first_line, **options)
    found = check(stack.node.root.synth().directory).findings
    assert len(found) == len(reasons)
    assert all(reason in finding.reason for finding, reason in zip(found, reasons, strict=True))


def checked_memory():
    app = new_app()
    cdk.Validations.of(app).add_plugins(AgentCoreChecks(app))
    return app, agentcore.Memory(new_stack(app), "Memory")


def test_the_pack_fails_synthesis_and_sees_overrides():
    app, memory = checked_memory()
    memory.node.find_child("Memory").add_property_override("EventExpiryDuration", 1)
    with pytest.raises(RuntimeError, match="ValidationFailed"):
        app.synth()
    reports = json.loads(Path(app.outdir, "validation-report.json").read_text())["pluginReports"]
    (ours,) = (json.dumps(report) for report in reports if "AgentCoreChecks" in json.dumps(report))
    assert NOT_RETAINED in ours
    assert "AgentCoreChecks-invalid-value[EventExpiryDuration]" in ours
    assert "Test/Memory/Memory" in ours
    assert "UpdateReplacePolicy: Retain" in ours


def test_one_acknowledgement_serves_the_pack_and_the_command():
    app, memory = checked_memory()
    cdk.Validations.of(memory).acknowledge(cdk.Acknowledgment(id=NOT_RETAINED, reason="A demo"))
    folder = Path(app.synth().directory)
    for source in (folder, folder / "Test.template.json"):
        review = check(source)
        assert (review.findings, review.acknowledged[0].acknowledged) == ([], "A demo")


def test_the_pack_can_be_run_on_one_scope():
    stack = new_stack()
    first, _ = (agentcore.Memory(stack, name) for name in ("A", "AB"))
    result = AgentCoreChecks().validate_scope(first)
    assert not result.success
    assert [violation.rule_name for violation in result.violations] == [NOT_RETAINED]


def test_a_stack_deployed_under_another_name_leaves_its_data_behind():
    def synthesize(name):
        app = new_app()
        kms.Key(cdk.Stack(app, "Data", stack_name=name), "Key")
        return app.synth().directory

    (finding,) = diff(synthesize("garden"), synthesize("orchard")).findings
    assert finding.id == "key-replaced[StackName]"
