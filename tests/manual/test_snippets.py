"""The manual's Python runs, and its data is read by the code that it is meant for."""

import io
import json
import re
from unittest import mock

import yaml

from agentcore_assistant import protocol
from agentcore_assistant.agent.tools.skills import load_skills
from agentcore_assistant.catalogue import Catalogue, translate
from agentcore_assistant.inbox.answers import read_events
from agentcore_assistant.settings.skills import read_skill
from agentcore_assistant.telemetry import Telemetry
from agentcore_constructs.ingress.translations import read_translations
from agentcore_local.evaluation.questions import read_questions
from agentcore_review import check
from tests.manual.pages import PAGES, follows, snippets_of
from tests.support.actors import create_memory
from tests.support.snippets import Given
from tests.support.synth import new_app, new_stack

CONSTRUCTS = [page for page in PAGES if page.startswith("docs/constructs/") and snippets_of(page)]


def synthesize(code):
    app = new_app()
    with mock.patch("aws_cdk.App", return_value=app):
        exec(code, Given(stack=new_stack(app)))
    app.synth()


@follows(["README.md", "docs/review.md", *CONSTRUCTS], "python")
def test_a_pages_constructs_synthesize(page):
    while page.left:
        synthesize(page.take("python"))


@follows("docs/skills.md", "markdown", "python")
def test_the_skill_loads_with_its_tool(page, tmp_path):
    folder = tmp_path / "strength"
    folder.mkdir()
    (folder / "SKILL.md").write_text(page.take("markdown"))
    (folder / "tools.py").write_text(page.take("python"))

    _, tools = load_skills([read_skill(folder)], None, Telemetry("test"))

    assert [tool.name for tool in tools] == ["load_skill", "log_weight"]
    synthesize(page.take("python"))


@follows("docs/review.md", "yaml")
def test_the_acknowledgement_in_a_template_accepts_its_finding(page):
    faq = {"SemanticMemoryStrategy": {"Name": "Faq", "NamespaceTemplates": ["/faq/"]}}
    memory = {
        "Type": "AWS::BedrockAgentCore::Memory",
        "DeletionPolicy": "Retain",
        "UpdateReplacePolicy": "Retain",
        "Properties": {"Name": "Support", "EventExpiryDuration": 90, "MemoryStrategies": [faq]},
    }
    template = {"Resources": {"Memory": memory}}
    assert len(check(template).findings) == 1

    memory.update(yaml.safe_load(page.take("yaml")))

    assert check(template).findings == []


@follows("docs/protocol.md", "json")
def test_the_agent_reads_every_field_of_the_request(page):
    example = page.take("json")

    request = protocol.TurnRequest.model_validate_json(example)

    assert request.model_fields_set == json.loads(example).keys()


@follows("docs/protocol.md", "text")
def test_the_worker_reads_every_field_of_the_stream(page):
    stream = page.take("text")

    events = read_events("text/event-stream", io.StringIO(stream))

    shown = [json.loads(line) for line in re.findall(r"(?m)^data: (.*)", stream)]
    assert [event.model_dump(mode="json", exclude_unset=True) for event in events] == shown
    assert shown


@follows("docs/measuring-recall.md", "json")
def test_eval_reads_the_question(page, tmp_path):
    (tmp_path / "questions.jsonl").write_text(page.take("json"))

    [question] = read_questions(tmp_path / "questions.jsonl").values()

    assert question.missing_from("He is allergic to walnuts.") == []


@follows("docs/languages.md", "po")
def test_the_translation_replaces_the_greeting(page, tmp_path):
    (tmp_path / "en.po").write_text(page.take("po"))
    [greeting] = re.findall(r'msgid "(.*)"', read_translations(tmp_path)["en.po"].split("\n\n")[1])
    with Catalogue(tmp_path).speaking("en"):
        assert "Sprout" in translate(greeting)


@follows("docs/memory-client.md", "python")
def test_the_client_reads_what_it_wrote(page, cloud, monkeypatch, capsys):
    for name, value in create_memory(cloud).to_environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("boto3.client", cloud.client)

    exec(page.take("python"), {})

    assert re.fullmatch(r"I only use organic fertilizer \w+ 북쪽 화단\n", capsys.readouterr().out)


@follows("docs/telegram.md", "python")
def test_the_rendering_snippet_passes_its_own_assertion(page):
    exec(page.take("python"), {})


@follows("docs/testing.md", "python")
def test_the_example_test_passes(page, sprout, cloud, telegram):
    names = {}
    exec(page.take("python"), names)
    (example,) = (value for name, value in names.items() if name.startswith("test_"))
    example(sprout, cloud, telegram)
