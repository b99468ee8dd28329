import json
import subprocess
import sys

import pytest

from agentcore_review import report
from agentcore_review.cli import main
from tests.support.templates import HARNESS, MEMORY, REMOVE, VALID, changed


@pytest.fixture
def run(capsys, tmp_path):
    def run(*arguments):
        """A dict stands for the valid template with those edits."""
        file = tmp_path / "edited.json"
        for edits in (argument for argument in arguments if isinstance(argument, dict)):
            file.write_text(json.dumps(changed(edits)))
        status = main(
            [str(file if isinstance(argument, dict) else argument) for argument in arguments]
        )
        printed = capsys.readouterr()
        return status, printed.out or printed.err

    return run


def test_a_clean_template_exits_0(run):
    assert run("check", VALID) == (0, "No findings.\n")


def test_findings_exit_1(run):
    status, printed = run("check", {"Memory.DeletionPolicy": REMOVE})
    assert status == 1
    assert "edited.json:1: error: Memory: memory-not-retained\n" in printed
    assert printed.endswith("1 finding.\n")


def test_advice_fails_only_a_strict_check(run):
    edits = {f"{HARNESS}.AllowedTools": REMOVE}
    assert (run("check", edits)[0], run("check", "--strict", edits)[0]) == (0, 1)


@pytest.mark.parametrize("command", ["check", "report", "baseline", "cost"])
def test_unreadable_input_exits_2_with_the_cause(run, command):
    expected = "agentcore-review: nowhere.json: No such file or directory\n"
    assert run(command, "nowhere.json") == (2, expected)


def test_findings_as_json(run):
    _, printed = run("check", "--format", "json", {f"{MEMORY}.Name": "a-b"})
    (finding,) = json.loads(printed)["findings"]
    assert (finding["id"], finding["resource"]) == ("invalid-value[Name]", "Memory")
    assert "'a-b'" in finding["reason"]


def test_the_report_as_markdown_and_as_json(run):
    assert run("report", VALID) == (0, report(VALID))
    identities = json.loads(run("report", VALID, "--format", "json")[1])["identities"]
    (caller,) = (identity for identity in identities if identity["name"] == "Caller")
    assert caller["statements"][0]["actions"] == ["bedrock-agentcore:InvokeAgentRuntime"]


def test_diff_exits_1_only_when_data_is_lost(run, tmp_path):
    (tmp_path / "baseline.json").write_text(run("baseline", VALID)[1])
    assert run("diff", tmp_path / "baseline.json", {"Table": REMOVE})[0] == 1
    status, printed = run("diff", VALID, {"CallerPolicy": REMOVE})
    assert status == 0
    assert "- <Caller> may bedrock-agentcore:InvokeAgentRuntime on <Runtime." in printed


def test_cost_states_its_usage_and_both_totals(run):
    estimate = json.loads(run("cost", VALID, "--messages", "300", "--format", "json")[1])
    _, printed = run("cost", VALID, "--messages", "300")
    (total,) = (line.split() for line in printed.splitlines() if line.startswith("Total"))
    assert total[1:] == [f"${estimate['usd']:.2f}", f"${estimate['usd_with_free_tier']:.2f}"]
    assert "300 text messages a day" in printed


@pytest.mark.parametrize(
    "edits",
    [{"Runtime.Properties.EnvironmentVariables": REMOVE}, {"Runtime": REMOVE, "Harness": REMOVE}],
)
def test_a_total_that_leaves_out_the_model_says_so(run, edits):
    assert "\nTotal, without the model " in run("cost", edits)[1]


@pytest.mark.parametrize("amount", ["-1", "nan", "1,500"])
def test_a_usage_that_is_no_amount_is_refused(run, capsys, amount):
    with pytest.raises(SystemExit):
        run("cost", VALID, f"--messages={amount}")
    assert f"'{amount}' is not a number" in capsys.readouterr().err


def test_control_codes_in_a_template_do_not_reach_the_terminal(run):
    memory = changed({"Memory.DeletionPolicy": REMOVE})["Resources"]["Memory"]
    assert "\\x1b[2J: memory-not-retained" in run("check", {"\x1b[2J": memory})[1]


def test_the_command_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "agentcore_review", "check", VALID]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "agentcore_review.cli" in loaded
    assert not loaded & {"aws_cdk", "boto3", "pydantic"}
