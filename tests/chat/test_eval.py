"""`agentcore-assistant eval`, searching by shared words so that nothing is downloaded."""

import json

import pytest
from click.testing import CliRunner

from agentcore_cli.account import Host
from agentcore_cli.group import assistant
from agentcore_local.evaluation.questions import Question, read_questions
from tests.support import ROOT
from tests.support.sprout import Sprout

EXAMPLE = ROOT / "examples" / "recall"
GOOD = '{"messages": ["Hi"], "expect": [["a"]]}'


@pytest.fixture
def run(cloud, sprout_out, tmp_path):
    """`cloud` plays the user's real account."""
    host = Host(cloud.clock, lambda **_: cloud.session("owner"))

    def run(questions, *options, archive=EXAMPLE / "archive.jsonl"):
        path = tmp_path / "questions.jsonl"
        lines = ({"messages": messages, "expect": expect} for messages, expect in questions)
        path.write_text("\n".join(map(json.dumps, lines)))
        arguments = ["eval", path, "--archive", archive, "--app", sprout_out, *options]
        return CliRunner().invoke(
            assistant, list(map(str, arguments)), catch_exceptions=False, obj=host
        )

    return run


def test_each_question_is_judged_on_the_archive_and_its_own_messages_alone(run):
    questions = [
        (["What can my son eat?"], [["no such words", "allergic to walnuts"]]),
        (["My parrot is called Zorblax.", "What is it called?"], [["Zorblax"]]),
        (["What is my parrot called?"], [["Zorblax"]]),
        (["What can my son eat?"], [["allergic to walnuts"], ["no such words"]]),
    ]
    result = run(questions, "--json", "--embeddings", "none")
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert [line.get("found", line) for line in lines] == [True, True, False, False]
    assert "allergic to walnuts" in lines[0]["prompt"]
    assert "Found   2 of 4" in result.stderr


def test_a_stack_is_searched_as_a_throwaway_actor(run, cloud, telegram, sprout_out):
    sprout = Sprout(sprout_out, cloud, telegram)
    cloud.memory.use_real_delays()
    questions = [(["What can my son eat?"], [["The user's son Theo"]]), (["Hi"], [["a pony"]])]
    result = run(questions, "--stack", "Sprout")
    assert "Missed, line 2: Hi\n  needs: a pony\nFound   1 of 2" in result.stdout
    assert cloud.calls_to("RetrieveMemoryRecords")
    assert not cloud.calls_to("Converse", "ConverseStream")
    assert cloud.memory.records(sprout.memory_id) == cloud.memory.events(sprout.memory_id) == []


def test_events_past_the_retention_are_pointed_out(run, tmp_path):
    old = tmp_path / "old.jsonl"
    old.write_text((EXAMPLE / "archive.jsonl").read_text().replace('"2026-', '"2020-'))
    result = run([(["Hi"], [])], "--embeddings", "none", archive=old)
    assert "Events older than 365 days are not recalled" in result.stderr


def test_a_file_that_is_no_archive_is_named(run):
    result = run([(["Hi"], [])], archive=EXAMPLE / "questions.jsonl")
    assert "questions.jsonl cannot be read as an archive. Line 1" in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"messages": ["Hi"]', "Invalid JSON"),
        (b'{"messages": ["Hi"]}', "expect: Field required"),
        (b'{"messages": [], "expect": []}', "messages: List should have at least 1"),
        (b'{"messages": ["Hi"], "expect": ["a"]}', r"expect\[0\]: Input should be a valid array"),
        (b'{"messages": ["Hi"], "expect": [[" "]]}', r"expect\[0\]\[0\]: The text is blank"),
        (b'{"messages": ["caf\xe9"], "expect": []}', "not UTF-8"),
    ],
)
def test_a_bad_line_is_refused_by_its_number(tmp_path, line, cause):
    path = tmp_path / "questions.jsonl"
    path.write_bytes(f"\ufeff{GOOD}\r\n\r\n".encode() + line)
    with pytest.raises(ValueError, match=f"line 3: {cause}"):
        read_questions(path)


def test_case_spacing_and_escaping_do_not_hide_a_wording():
    question = Question(messages=["Hi"], expect=[["I <3\n Kale"]])
    assert question.missing_from("- fact: i &lt;3 kale") == []


def test_the_example_questions_are_valid():
    assert len(read_questions(EXAMPLE / "questions.jsonl")) == 6
