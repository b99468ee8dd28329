from zipfile import ZipFile

import aws_cdk as cdk
import pytest
from aws_cdk import aws_ecr as ecr
from aws_cdk import aws_iam as iam

from agentcore_assistant.settings.agent import Blueprint
from agentcore_constructs import AgentArtifact, AgentRuntime, Inbox
from agentcore_constructs.bundling.bundle import Bundle
from agentcore_constructs.bundling.files import files_in, write
from agentcore_constructs.runtime.assistant_artifact import assistant_artifact
from tests.support.assets import image_of, zips_of
from tests.support.synth import (
    actions_of,
    flatten,
    lint,
    new_app,
    new_stack,
    only,
    resources,
    statements_allowing,
    template_of,
)

SKILL = b"---\nname: tides\ndescription: Tide tables\n---\nLook it up."


def deploy(artifact, stack=None):
    stack = stack or new_stack()
    runtime = AgentRuntime(stack, "Agent", artifact=artifact)
    template = template_of(stack)
    properties = only(template, "AWS::BedrockAgentCore::Runtime")["Properties"]
    return template, runtime, flatten(properties["AgentRuntimeArtifact"])


def readable(template, runtime, action="ecr:BatchGetImage"):
    (statement,) = statements_allowing(template, runtime.role, action)
    (resource,) = statement["Resource"]
    return resource


def own_agent(persona="Be brief.", skills=(), engine="strands", **options):
    blueprint = Blueprint(engine=engine)
    return assistant_artifact(persona=persona, skills=skills, blueprint=blueprint, **options)


def staged(artifact, **context):
    stack = new_stack(new_app(**context))
    deploy(artifact, stack)
    return image_of(cdk.Stage.of(stack).outdir)


def test_a_folder_is_built_for_arm_and_synthesis_needs_no_docker(tmp_path):
    write({"Dockerfile": b"FROM scratch AS slim"}, tmp_path)
    image = staged(AgentArtifact.from_folder(tmp_path, target="slim", build_args={"A": "1"}))

    assert (image.platform, image.target, image.build_args) == ("linux/arm64", "slim", {"A": "1"})


@pytest.mark.parametrize(("tag", "ending"), [("v1", ":v1"), ("sha256:abc", "@sha256:abc")])
def test_a_repository_gives_the_uri_and_the_grant(tag, ending):
    stack = new_stack()
    repository = ecr.Repository(stack, "Repository")
    template, runtime, artifact = deploy(AgentArtifact.from_repository(repository, tag), stack)

    assert artifact["ContainerConfiguration"]["ContainerUri"].endswith(ending)
    assert readable(template, runtime) == flatten(stack.resolve(repository.repository_arn))


@pytest.mark.parametrize(
    ("uri", "repository"),
    [
        (
            " 111122223333.dkr.ecr.eu-west-1.amazonaws.com/team/agent:1.0\n",
            "eu-west-1:111122223333:repository/team/agent",
        ),
        (
            "111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn/agent@sha256:abc",
            "cn-north-1:111122223333:repository/agent",
        ),
        (
            f"{cdk.Aws.ACCOUNT_ID}.dkr.ecr.{cdk.Aws.REGION}.{cdk.Aws.URL_SUFFIX}/agent",
            "${AWS::Region}:${AWS::AccountId}:repository/agent",
        ),
    ],
    ids=["tag", "digest", "tokens"],
)
def test_a_uri_grants_its_own_repository(uri, repository):
    template, runtime, _ = deploy(AgentArtifact.from_image_uri(uri))

    assert readable(template, runtime) == f"arn:${{AWS::Partition}}:ecr:{repository}"


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("python:3.13", "Amazon ECR"),
        ("public.ecr.aws/a/agent:amd64", "ARM64"),
        (cdk.Fn.import_value("Image"), "from_repository"),
    ],
    ids=["elsewhere", "x86", "token"],
)
def test_an_unusable_uri_is_refused(uri, message):
    with pytest.raises(ValueError, match=message):
        deploy(AgentArtifact.from_image_uri(uri))


def test_a_zip_may_be_read_and_no_other_object(tmp_path):
    write({"serve.py": b""}, tmp_path)
    template, runtime, artifact = deploy(
        AgentArtifact.from_source(tmp_path, entry_point="serve.py")
    )

    code = artifact["CodeConfiguration"]
    assert code["EntryPoint"] == ["serve.py"]
    assert code["Runtime"] == "PYTHON_3_13"
    assert readable(template, runtime, "s3:GetObject").endswith(f"/{code['Code']['S3']['Prefix']}")
    assert {action for action in actions_of(template, runtime.role) if "logs:" not in action} == {
        "s3:GetObject"
    }
    assert lint(template) == []


def test_a_repeat_synthesis_builds_nothing_and_a_change_builds_again(tmp_path, monkeypatch):
    def synthesize():
        cdk.AssetStaging.clear_asset_hash_cache()
        stack = new_stack(new_app(tmp_path / "out", bundled=True))
        AgentArtifact.from_source(tmp_path / "agent")._bind(stack, iam.Policy(stack, "Policy"))
        template_of(stack)
        (archive,) = zips_of(tmp_path / "out").values()
        with ZipFile(archive) as zipped:
            return zipped.read("main.py")

    write({"agent/main.py": b"first = 1"}, tmp_path)
    assert synthesize() == b"first = 1"
    with monkeypatch.context() as patch:
        patch.setattr(Bundle, "write", lambda *_: pytest.fail("bundled again"))
        assert synthesize() == b"first = 1"
    write({"agent/main.py": b"second = 2"}, tmp_path)
    assert synthesize() == b"second = 2"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"app.py": b""}, "has no main.py"),
        ({"main.py": b"", ".gitignore": b"*.py"}, "main.py is left out by"),
        ({"main.py": b"", "requirements.txt": b"six\r\n-r base.txt\r\n"}, r"\(-r base\.txt\)"),
        ({"main.py": b"", "requirements.txt": b"\xef\xbb\xbf./lib"}, "refers to other files"),
    ],
)
def test_source_that_cannot_be_zipped_faithfully_is_refused(files, message, tmp_path):
    write(files, tmp_path)

    with pytest.raises(ValueError, match=message):
        AgentArtifact.from_source(tmp_path)


@pytest.mark.parametrize(
    ("rules", "exclude", "left_out"),
    [
        ({"agent/.gitignore": b"\xef\xbb\xbflocal.json\r\n"}, [], "local.json lib/local.json"),
        ({"agent/.gitignore": b"*.json", "agent/lib/.gitignore": b"!local.json"}, [], "local.json"),
        ({".git/HEAD": b"", ".gitignore": b"agent/lib/"}, [], "lib/a.py lib/local.json"),
        ({".git/HEAD": b"", ".gitignore": b"agent/"}, [], ""),
        ({"agent/.dockerignore": b"# Top level only\r\nlocal.json\r\n"}, [], "local.json"),
        ({"agent/.dockerignore": b"*\n!main.py\n!lib/a.py"}, [], "local.json lib/local.json"),
        ({}, ["lib/"], "lib/a.py lib/local.json"),
    ],
    ids=["git", "nested", "repository", "build output", "docker", "allow-list", "exclude"],
)
def test_ignored_files_stay_out_of_the_zip(rules, exclude, left_out, tmp_path):
    names = {"main.py", "local.json", "lib/a.py", "lib/local.json"}
    write({f"agent/{name}": b"" for name in names} | rules, tmp_path)
    stack = new_stack(new_app(tmp_path / "out", bundled=True))
    artifact = AgentArtifact.from_source(tmp_path / "agent", exclude=exclude)
    AgentRuntime(stack, "Agent", artifact=artifact, log_retention=None)

    (archive,) = (tmp_path / "out").glob("asset.*.zip")
    with ZipFile(archive) as zipped:
        assert set(zipped.namelist()) == names - set(left_out.split())


def elf(machine):
    return b"\x7fELF\x02\x01\x01".ljust(18, b"\0") + machine.to_bytes(2, "little")


@pytest.mark.parametrize(
    ("name", "header", "platform"),
    [
        ("fast.so", elf(62), "x86"),
        ("bin/tool", b"\xcf\xfa\xed\xfe", "macOS"),
        ("fast.pyd", b"MZ\x90", "Windows"),
    ],
)
def test_a_binary_for_another_machine_is_refused(name, header, platform, tmp_path):
    write({"main.py": b"", "arm.so": elf(183), "a.csv": b"MZ,Mozambique", name: header}, tmp_path)

    with pytest.raises(RuntimeError, match=f"^{name} is compiled for {platform}"):
        deploy(AgentArtifact.from_source(tmp_path))


def test_the_context_holds_the_agent_and_its_assistant(tmp_path):
    write({"tides/SKILL.md": SKILL, "tides/data/a.txt": b"", "tides/.env": b""}, tmp_path)
    image = staged(own_agent("Réponds brièvement.", [tmp_path / "tides"]))

    assert (image.platform, image.target) == ("linux/arm64", "strands")
    assert set(files_in(image.context / "assistant")) == {
        *("persona.md", "blueprint.json", "skills/tides/SKILL.md", "skills/tides/data/a.txt")
    }
    assert not (image.context / "assistant/skills/tides/.env").exists()
    assert (image.context / "assistant/persona.md").read_text("utf-8") == "Réponds brièvement."
    assert not (image.context / "agentcore_assistant/agent/engines/openclaw").exists()


def test_only_a_change_of_content_engine_or_base_makes_a_new_image():
    base = {"agentcore-assistant:python-image": "python@sha256:abc"}
    first, again = staged(own_agent()), staged(own_agent())
    pinned = staged(own_agent(), **base)
    others = [staged(own_agent("Other.")), staged(own_agent(engine="openclaw")), pinned]

    assert first.context.name == again.context.name
    assert len({image.context.name for image in [first, *others]}) == 4
    assert pinned.build_args == {"PYTHON_IMAGE": "python@sha256:abc"}


def test_the_image_is_published_through_the_stacks_own_synthesizer():
    stack = new_stack(synthesizer=cdk.DefaultStackSynthesizer(qualifier="ours"))
    runtime = AgentRuntime(stack, "Agent", artifact=own_agent())

    repository = readable(template_of(stack), runtime, "ecr:BatchGetImage")
    assert "cdk-ours-container-assets" in repository


def test_a_change_between_image_and_zip_replaces_the_runtime():
    names = {deploy(own_agent(packaging=kind))[1].agent_runtime_name for kind in ("image", "zip")}

    assert len(names) == 2


def test_a_change_between_image_and_zip_leaves_the_old_runtime_its_access_until_cleanup():
    def with_inbox(packaging):
        stack = new_stack()
        runtime = AgentRuntime(stack, "Agent", artifact=own_agent(packaging=packaging))
        Inbox(stack, "Inbox", runtime=runtime)
        return template_of(stack)

    def invokers(template):
        policies = resources(template, "AWS::IAM::Policy")
        return {id for id, policy in policies.items() if "InvokeAgentRuntime" in str(policy)}

    image, zipped = with_inbox("image"), with_inbox("zip")

    def changed_in_place(type):
        before, after = resources(image, type), resources(zipped, type)
        shared = (id for id in before.keys() & after.keys() if "LogKeeper" not in id)
        return [id for id in shared if before[id]["Properties"] != after[id]["Properties"]]

    assert changed_in_place("AWS::BedrockAgentCore::Runtime")
    assert invokers(image) - invokers(zipped) == invokers(image) != set()
    assert changed_in_place("AWS::IAM::Role") == changed_in_place("AWS::IAM::Policy") == []


def test_a_broken_skill_or_an_impossible_zip_fails_at_synthesis(tmp_path):
    with pytest.raises(ValueError, match=r"SKILL\.md"):
        own_agent(skills=[tmp_path])
    with pytest.raises(ValueError, match="needs Node"):
        own_agent(engine="openclaw", packaging="zip")
