"""A stack is destroyed, and a new one attaches what it kept."""

import json
import re
import shutil
from functools import cache

import pytest

from agentcore_assistant.settings.agent import LOCAL_CONTEXT
from agentcore_assistant.settings.deployment import NO_KEPT_DATA_CONTEXT
from agentcore_cli.project import Project as CdkProject
from agentcore_cli.template import Template
from agentcore_review import check
from stacks.sprout.stack import SproutStack
from tests.support.account import Leftovers, Stack
from tests.support.iam.policies import Policies
from tests.support.iam.requests import accesses_of
from tests.support.sprout import ADA, DAY
from tests.support.synth import lint, new_app

DATA_TYPES = {
    "AWS::BedrockAgentCore::Memory",
    "AWS::DynamoDB::Table",
    "AWS::S3::Bucket",
    "AWS::KMS::Key",
}

ATTENDED = ("--chat", ADA, "--email", "me@example.com")


def synthesize(**context):
    return synthesize_json(json.dumps(context, sort_keys=True))


@cache
def synthesize_json(context):
    local = {LOCAL_CONTEXT: True, "aws:cdk:enable-path-metadata": True}
    app = new_app(**local, **json.loads(context))
    SproutStack(app, "Sprout")
    return app.synth()


def destroy(project):
    """Returns the setting that the command prints."""
    project.rest = getattr(project, "rest", None) or Leftovers(project.cloud)
    report = project.run("destroy", "--stack", "Sprout", "--yes").output
    project.forget_deployment()
    return json.loads("{" + re.search(r'"kept_data": .*', report)[0] + "}")


@pytest.fixture
def project(project, monkeypatch):
    """Running. From here on its app is really synthesized, and only the Bot API is changed."""
    project.start_running()

    def real_synthesis(_):
        out = project.folder / "cdk.out"
        shutil.rmtree(out)
        shutil.copytree(synthesize(**project.answers).directory, out)
        template = json.loads((out / "Sprout.template.json").read_text())
        for variables in Template(template).workers.values():
            variables["TELEGRAM_API_URL"] = project.telegram.url
        (out / "Sprout.template.json").write_text(json.dumps(template))

    monkeypatch.setattr(CdkProject, "synthesize", real_synthesis)
    return project


def attach(project, setting):
    project.saved.write_text(json.dumps(project.answers | setting))


def test_a_new_stack_knows_all_that_the_old_one_did(project, cloud, simulator):
    old = project.deployment
    old.say(ADA, "/forget")
    old.say(ADA, "/forget confirm")
    old.say(ADA, "I only use organic fertilizer")
    old.use(ADA, "save_note", name="north bed", text="Basil by the fence")
    old.use(ADA, "write_file", name="plan.md", text="Sow leeks")
    old.use(ADA, "set_reminder", text="Close the greenhouse", in_minutes=600)
    setting = destroy(project)

    result = project.deploy(*ATTENDED, typed="y\n")

    assert result.exit_code == 0, result.output
    assert project.answers.items() >= setting.items()
    assert not Template(project.stack.template).types & DATA_TYPES
    new = project.deployment
    cloud.calls.clear()
    new.advance(DAY)
    assert "Close the greenhouse" in new.prompt
    prompt = new.ask_afresh(ADA, "What grows in the north bed, and which fertilizer is best?")
    assert "Basil by the fence" in prompt
    assert "organic fertilizer" in prompt
    assert "Sow leeks" in new.use(ADA, "read_file", name="plan.md")
    # The simulator also needs the kept resources' ARNs, keys and policies.
    every = [*new.template.resources(), *old.template.resources(*DATA_TYPES)]
    new.template.resources = lambda *types: [r for r in every if r.type in types or not types]
    assert not simulator.denied(Policies.of(new.template), accesses_of(new))


def test_attached_data_is_guarded_and_is_kept_again_by_the_next_destroy(project):
    setting = destroy(project)
    first = project.stack
    attach(project, setting)
    assert project.deploy("--yes").exit_code == 0

    attach(project, {"kept_data": ""})
    assert "no longer use its attached data" in project.deploy("--yes").output

    project.cloudformation.stacks.remove(first)  # As after 90 days.
    assert destroy(project) == setting


@pytest.mark.parametrize(("description", "state"), [(None, "PendingDeletion"), ("Mine", "Enabled")])
def test_an_attached_key_is_deleted_only_if_an_assistant_made_it(project, description, state):
    attach(project, destroy(project))
    project.cloudformation.stacks.clear()
    project.deploy("--yes")
    project.rest.key_description = description or project.rest.key_description

    project.run("destroy", "--stack", "Sprout", "--yes", "--delete-kept")

    assert (project.rest.memory_is_gone, project.rest.key_state) == (True, state)


def test_a_bucket_from_the_first_release_gets_the_rule_that_expires_the_index(project):
    s3, setting = project.cloud.client("s3"), destroy(project)
    bucket = {"Bucket": setting["kept_data"]["bucket_name"]}
    released = {"ID": "a", "Status": "Enabled", "Filter": {"Prefix": ""}}
    released["NoncurrentVersionExpiration"] = {"NoncurrentDays": 30}
    s3.put_bucket_lifecycle_configuration(**bucket, LifecycleConfiguration={"Rules": [released]})
    attach(project, setting)

    project.deploy("--yes")

    kept, added = s3.get_bucket_lifecycle_configuration(**bucket)["Rules"]
    assert kept == released
    assert (added["Filter"], added["Expiration"]) == ({"Prefix": "_index/"}, {"Days": 30})


def test_nothing_is_attached_unattended(project):
    destroy(project)

    assert "This stack starts empty" in project.setup("--yes").output
    assert "kept_data" not in project.answers


def test_data_that_is_gone_stops_setup(project):
    setting = destroy(project)
    setting["kept_data"]["bucket_name"] = "mistyped"
    attach(project, setting)

    assert "not in us-east-1: bucket mistyped" in project.setup("--yes").output


def test_data_that_another_stack_has_attached_stops_setup(project):
    setting = destroy(project)
    attach(project, setting)
    outputs = [{"OutputKey": "Kept", "OutputValue": json.dumps(setting["kept_data"])}]
    project.cloudformation.stacks.append(Stack("Other", {}, outputs=outputs))

    assert "The stack Other already has this kept_data" in project.setup("--yes").output


def with_another_memory(project, change):
    properties = project.deployment.template.resources("AWS::BedrockAgentCore::Memory")[
        0
    ].properties
    setting = destroy(project)
    other = json.loads(change(json.dumps(properties | {"Name": "Other"})))
    setting["kept_data"]["memory_id"] = project.cloud.memory.create_from(other)
    attach(project, setting)
    return project.setup("--yes")


def test_the_memory_of_an_assistant_with_another_name_stops_setup(project):
    result = with_another_memory(project, lambda text: text.replace("/sprout/", "/coach/"))

    assert "has its records in /coach/" in result.output


def test_messages_are_kept_as_long_as_the_kept_memory_keeps_them(project):
    with_another_memory(project, lambda text: text.replace('Duration": 365', 'Duration": 30'))

    assert project.answers["message_days"] == 30


KEPT = {
    "memory_id": "Sprout-0123456789",
    "table_name": "Sprout-Table",
    "bucket_name": "sprout-files",
    "key_arn": "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab",
}


def test_a_stack_with_kept_data_is_valid_and_warns_of_nothing():
    assembly = synthesize(kept_data=json.dumps(KEPT))

    [stack] = assembly.stacks
    assert (lint(stack.template), check(assembly.directory).findings) == ([], [])
    assert [message.entry.data for message in stack.messages] == []
    [policy] = Template(stack.template).properties("AWS::S3::BucketPolicy")
    assert (policy["Bucket"], "aws:SecureTransport" in str(policy)) == ("sprout-files", True)


def test_local_chat_has_data_of_its_own():
    [stack] = synthesize(kept_data=KEPT, **{NO_KEPT_DATA_CONTEXT: True}).stacks

    assert Template(stack.template).types >= DATA_TYPES
