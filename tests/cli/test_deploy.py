import json

from tests.support.account import Stack


def test_one_command_goes_from_a_clone_to_a_bot_that_answers(project, telegram):
    hello = telegram.chat(42).text("Hello")
    telegram.pending.append(hello)

    result = project.deploy(typed=f"{telegram.token}\ny\nme@example.com\n")

    assert result.exit_code == 0, result.output
    assert "A real turn was answered" in result.output
    [run] = project.cdk_runs("deploy")
    assert run["command"] == ["deploy", "Sprout", "--app", "cdk.out"]
    assert run["env"]["AWS_REGION"] == project.cloud.region
    assert project.deployment.send(*telegram.pending) == ["Scripted reply."]


def test_an_upgrade_is_guarded_and_a_failed_check_has_its_own_status(project):
    project.start_running()
    project.monitoring.subscriptions = [("me@example.com", False)]

    result = project.deploy("--yes", "--chat", 7)

    assert result.exit_code == 3, result.output
    assert "Comparing Sprout with what is deployed" in result.output
    assert "Sprout is deployed. After the fixes" in result.output
    [run] = project.cdk_runs("deploy")
    assert run["command"][-2:] == ["--require-approval", "never"]


def test_a_change_that_loses_data_is_deployed_only_when_that_is_accepted(project):
    project.start_running()
    renamed = ("--yes", "-c", "memory_name=Renamed")

    refused = project.deploy(*renamed)

    assert refused.exit_code == 1
    assert "Renamed" in refused.output
    assert "Nothing was deployed" in refused.output
    assert not project.cdk_runs("deploy")

    accepted = project.deploy(*renamed, "--accept-data-loss", env={"CDK_FAILS": "deploy"})

    assert len(project.cdk_runs("deploy")) == 1
    assert (accepted.exit_code, "`cdk deploy` failed" in accepted.output) == (1, True)
    assert "Checking Sprout" not in accepted.output


def test_a_loss_of_isolation_has_a_flag_of_its_own(project):
    project.start_running()
    file = project.folder / "cdk.out" / "Sprout.template.json"
    template = json.loads(file.read_text())
    reader = {"Type": "AWS::IAM::Role", "Properties": {"ManagedPolicyArns": ["ReadOnlyAccess"]}}
    template["Resources"]["Reader"] = reader
    file.write_text(json.dumps(template))
    project.cdk = "true"

    refused = project.deploy("--yes", "--accept-data-loss")
    accepted = project.deploy("--yes", "--accept-isolation-loss")

    assert "To go ahead anyway, pass --accept-isolation-loss." in refused.output
    assert "Sprout is deployed" in accepted.output


def test_a_nested_stack_is_guarded_too(project):
    def table(name):
        properties = {"TableName": name, "KeySchema": []}
        return {"Resources": {"Data": {"Type": "AWS::DynamoDB::Table", "Properties": properties}}}

    project.start_running()
    out = project.folder / "cdk.out"
    nested = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "Inner.json"}}
    template = json.loads((out / "Sprout.template.json").read_text())
    template["Resources"]["Inner"] = nested
    (out / "Sprout.template.json").write_text(json.dumps(template))
    (out / "Inner.json").write_text(json.dumps(table("after")))
    (deployed,) = (stack for stack in project.cloudformation.stacks if stack.name == "Sprout")
    deployed.template = template
    project.cloudformation.stacks.append(Stack("Inner", table("before")))
    project.cdk = "true"

    result = project.deploy("--yes")

    assert "Inner/Data: table-replaced" in result.output
    assert "Nothing was deployed" in result.output


def test_a_stack_that_the_assistant_depends_on_is_guarded_too(project):
    def table(name):
        properties = {"TableName": name, "KeySchema": []}
        return {"Resources": {"Data": {"Type": "AWS::DynamoDB::Table", "Properties": properties}}}

    project.start_running()
    project.cloudformation.stacks.append(Stack("Shared", table("before")))
    out = project.folder / "cdk.out"
    manifest = json.loads((out / "manifest.json").read_text())
    sprout = manifest["artifacts"]["Sprout"]
    manifest["artifacts"]["Shared"] = sprout | {"properties": {"templateFile": "Shared.json"}}
    sprout["dependencies"] = ["Shared"]
    (out / "manifest.json").write_text(json.dumps(manifest))
    (out / "Shared.json").write_text(json.dumps(table("after")))
    project.cdk = "true"

    result = project.deploy("--yes")

    assert "Comparing Shared" in result.output
    assert "Nothing was deployed" in result.output
