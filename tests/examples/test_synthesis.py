import json
import runpy
from functools import cache
from unittest.mock import patch

import aws_cdk as cdk
import pytest
from cdk_nag import AwsSolutionsChecks
from cdk_preflight import Preflight

from agentcore_assistant.memory import Filter, MemoryClient
from agentcore_assistant.settings.memory import MemorySettings
from agentcore_review import check
from examples.self_managed_extractor import extractor
from tests.support import ROOT
from tests.support.synth import VALIDATED, flatten, lint, new_app, only, resources

EXAMPLES = ROOT / "examples"
NAMES = sorted(path.parent.name for path in EXAMPLES.glob("*/app.py"))


@cache
def assembly_of(name):
    """Synthesis fails on any finding of CDK's validator, cdk-preflight or cdk-nag."""
    app = new_app(**VALIDATED)
    Preflight.apply(app)
    if name != "official_runtime":  # The official Runtime gives its own role wildcards.
        cdk.Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    with patch("aws_cdk.App", lambda: app):
        runpy.run_path(str(EXAMPLES / name / "app.py"), run_name="__main__")
    return app.synth()


@pytest.mark.parametrize("name", NAMES)
def test_an_example_synthesizes_and_every_checker_finds_it_clean(name):
    assembly = assembly_of(name)
    assert assembly.stacks
    assert [problem for stack in assembly.stacks for problem in lint(stack.template)] == []
    assert not check(assembly.directory).findings


@pytest.mark.parametrize("name", NAMES)
def test_no_role_of_an_example_trusts_the_whole_account(name):
    for stack in assembly_of(name).stacks:
        for role in resources(stack.template, "AWS::IAM::Role").values():
            assert ":root" not in str(role["Properties"]["AssumeRolePolicyDocument"])


def test_the_extractor_writes_each_job_back_once_as_filterable_records(cloud):
    template = assembly_of("self_managed_extractor").stacks[0].template
    memory = only(template, "AWS::BedrockAgentCore::Memory")["Properties"]
    function = only(template, "AWS::Lambda::Function")["Properties"]
    (topic,) = resources(template, "AWS::SNS::Topic")
    assert only(template, "AWS::SNS::Subscription")["Properties"]["TopicArn"] == {"Ref": topic}
    environ = flatten(function["Environment"]["Variables"])
    environ[MemorySettings.variable("id")] = cloud.memory.create_from({**memory, "Name": "Orders"})

    def said(role, text):
        return {"role": role, "content": {"text": text}}

    payload = {
        "actorId": "ann",
        "sessionId": "s1",
        "historicalContext": [said("USER", "ORD-1000 came on time.")],
        "currentContext": [
            said("USER", "ord-2001 arrived broken."),
            said("ASSISTANT", "Sorry about ORD-2001."),
            said("USER", "Send ORD-2002 to my office."),
            {"blob": "not a message"},
        ],
    }
    cloud.create_bucket("payloads")
    cloud.client("s3").put_object(Bucket="payloads", Key="jobs/1.json", Body=json.dumps(payload))
    job = {"jobId": "job-1", "s3PayloadLocation": "s3://payloads/jobs/1.json"}
    handle = extractor.create_handler(environ, cloud.session())
    for _ in range(2):
        handle({"Records": [{"Sns": {"Message": json.dumps(job)}}]})

    settings = MemorySettings.from_environment(environ)
    client = MemoryClient(settings, cloud.client("bedrock-agentcore"), "ann")
    assert len(client.records()) == 2
    (found,) = client.recall("what went wrong?", [Filter.equals("order", "ORD-2001")])
    assert (found.text, found.namespace) == ("ord-2001 arrived broken.", "/shop/ann/orders/")
