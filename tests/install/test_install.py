"""The package as a user installs it, far from this checkout. Run by `make test-install`."""

import json
import shutil
from zipfile import ZipFile

import pytest

from agentcore_constructs.bundling.package import DOCKERFILE
from tests.support import ROOT
from tests.support.assets import image_of, zips_of
from tests.support.processes import run
from tests.support.synth import resources

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def python(source, install, tmp_path_factory):
    return install(tmp_path_factory.mktemp("library"), f"cdk-agentcore-assistant @ {source}")


@pytest.fixture
def synthesize(python, environment, tmp_path):
    def synthesize(example):
        app, assembly = (
            shutil.copytree(ROOT / "examples" / example, tmp_path / "app"),
            tmp_path / "out",
        )
        run(python, "app.py", cwd=app, env=environment | {"CDK_OUTDIR": str(assembly)})
        (template,) = assembly.glob("*.template.json")
        return json.loads(template.read_text()), assembly

    return synthesize


def test_a_stack_with_only_a_memory_synthesizes_and_bundles_nothing(synthesize):
    template, assembly = synthesize("memory_only")

    assert len(resources(template, "AWS::BedrockAgentCore::Memory")) == 1
    assert zips_of(assembly) == {}


def test_a_whole_assistant_synthesizes_with_its_bundle_and_build_context(synthesize):
    template, assembly = synthesize("assistant")

    context = image_of(assembly).context
    assert (context / "Dockerfile").read_text() == DOCKERFILE.read_text()
    for name in ("agentcore_assistant/agent/__main__.py", "agentcore_assistant/pins/agent.txt"):
        assert (context / name).is_file()
    functions = resources(template, "AWS::Lambda::Function").values()
    assert len(functions) >= 4
    for function in (resource["Properties"] for resource in functions):
        module = function["Handler"].removesuffix(".handler").replace(".", "/")
        with ZipFile(zips_of(assembly)[function["Code"]["S3Key"]]) as bundle:
            assert {f"{module}.py", "boto3/__init__.py"} <= set(bundle.namelist())


def test_the_constructs_bring_the_review_command_and_none_of_the_agents_dependencies(python):
    (packages,) = python.parents[1].glob("lib/*/site-packages")
    installed = {path.name for path in packages.iterdir()}

    assert not installed & {"boto3", "strands", "PIL", "stacks", "tests"}
    assert "check" in run(python.with_name("agentcore-review"), "--help")
