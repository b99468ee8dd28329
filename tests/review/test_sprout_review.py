"""Sprout, as a reviewer sees it. `make snapshots` refreshes the files that these tests compare."""

import json
import re
from pathlib import Path

import pytest

from agentcore_review import Changes, Usage, baseline, check, cost, diff, report
from stacks.sprout.stack import SproutStack
from tests.support import ROOT
from tests.support.synth import new_app, only

BASELINE = ROOT / "stacks" / "sprout" / "stateful.json"
REFRESH = "If the change is meant, run `make snapshots`."


def synthesize(**context):
    app = new_app(**json.loads((ROOT / "cdk.json").read_text())["context"], **context)
    SproutStack(app, "Sprout")
    return Path(app.synth().directory)


@pytest.fixture(scope="module")
def cdk_out():
    return synthesize()


@pytest.fixture
def template_text(cdk_out):
    return (cdk_out / "Sprout.template.json").read_text()


def test_sprout_is_clean_even_of_advice(cdk_out):
    assert check(cdk_out) == ([], [], [], [])


def test_every_role_s_policy_is_as_reviewed(cdk_out, snapshot):
    assert report(cdk_out) == snapshot


def test_the_permissions_page_is_current(cdk_out):
    assert (ROOT / "docs" / "permissions.md").read_text() == report(cdk_out), REFRESH


def test_the_report_has_no_intrinsic_function_or_logical_id(cdk_out):
    assert not re.search(r"Fn::|Token\[|[0-9A-F]{8}|[0-9a-f]{32}", report(cdk_out))


@pytest.mark.parametrize("artifact", ["image", "zip"])
def test_new_code_changes_neither_the_report_nor_the_diff(cdk_out, artifact):
    folder = cdk_out if artifact == "image" else synthesize(artifact=artifact)
    before = (folder / "Sprout.template.json").read_text()
    after = re.sub(r"[0-9a-f]{64}", lambda digest: digest[0][::-1], before)
    assert after != before
    assert report(json.loads(after)) == report(json.loads(before))
    assert diff(json.loads(before), json.loads(after)) == Changes([], [], [])


def test_no_change_since_the_baseline_loses_data(cdk_out):
    assert list(map(str, diff(BASELINE, cdk_out).findings)) == []


def test_the_baseline_covers_everything_added_since(cdk_out):
    assert json.loads(BASELINE.read_text()) == baseline(cdk_out), REFRESH


def test_the_baseline_would_catch_a_moved_construct_or_namespace(template_text):
    moved = json.loads(template_text.replace("/sprout/", "/seedling/").replace("Files", "Docs"))
    found = [finding.rule for finding in diff(BASELINE, moved).findings]
    assert sorted(found) == ["bucket-removed"] + 4 * ["namespace-moved"]


def test_the_deployed_template_compares_equal_to_the_folder_it_came_from(cdk_out, template_text):
    deployed = json.loads(template_text)
    assert diff(deployed, cdk_out) == Changes([], [], [])
    only(deployed, "AWS::BedrockAgentCore::Memory")["Properties"]["Name"] = "older"
    (finding,) = diff(deployed, cdk_out).findings
    assert (finding.resource, finding.rule) == ("Assistant/Memory", "memory-replaced")


def test_every_resource_is_priced_and_the_cost_page_gives_the_totals(cdk_out):
    estimate = cost(cdk_out)
    cheaper = cost(cdk_out, vision_model_id="global.anthropic.claude-haiku-5-5")
    text_only = cost(cdk_out, Usage(photos=0))
    older = cost(
        cdk_out,
        model_id="global.anthropic.claude-haiku-4-5-20251001-v1:0",
        vision_model_id="global.anthropic.claude-sonnet-4-6",
    )
    page = (ROOT / "docs" / "cost.md").read_text()
    assert estimate.not_priced == []
    stated = re.findall(r"(?m)^\| Sprout.* \| \$([\d.]+) \| \$([\d.]+) \|$", page)
    estimates = (estimate, cheaper, text_only, older)
    totals = [usd for estimate in estimates for usd in (estimate.usd_with_free_tier, estimate.usd)]
    assert [float(usd) for row in stated for usd in row] == pytest.approx(totals, abs=0.1)


def test_a_month_costs_five_dollars_at_most(cdk_out):
    assert cost(cdk_out).usd_with_free_tier <= 5
