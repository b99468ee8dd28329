import json

import pytest

from agentcore_assistant.agent.tools import timeout
from agentcore_assistant.agent.tools.skills import UNAVAILABLE, load_skills
from agentcore_assistant.settings.skills import SkillError, read_skill, read_skills
from agentcore_assistant.settings.tools import ToolSettings
from agentcore_assistant.telemetry import Telemetry
from agentcore_local.bedrock import ToolCall
from tests.support import ROOT
from tests.support.agent import SPROUT, RunningAgent

COACH = ROOT / "examples" / "coach"
VALID = "---\nname: units\ndescription: Converts units\n---\nUse the table.\n\n---\n\nMore.\n"


def skill(parent, text=VALID, tools=None, name="units"):
    folder = parent / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    if tools:
        (folder / "tools.py").write_text(tools)
    return folder


def tools_of(folder):
    _, tools = load_skills([read_skill(folder)], None, Telemetry("test"))
    return {tool.name: tool for tool in tools}


def call(tool, **arguments):
    return tool.call(None, Telemetry("test"), arguments)


@pytest.mark.parametrize(
    "text",
    [
        VALID,
        "\ufeff" + VALID.replace("\n", "\r\n"),
        "\n" + VALID.replace("---\nname", "--- \n# A comment\nname"),
        VALID.replace("Converts units", ">\n  Converts\n  units\nlicense: MIT\nmetadata:\n  a: 1"),
    ],
)
def test_a_skill_reads_the_same_however_it_was_saved(tmp_path, text):
    read = read_skill(skill(tmp_path, text))
    assert (read.name, read.description) == ("units", "Converts units")
    assert read.body == "Use the table.\n\n---\n\nMore."


@pytest.mark.parametrize(
    ("text", "tools", "cause"),
    [
        ("Use the table.", None, "between two --- lines"),
        (VALID.replace("description", "summary"), None, "'description: <text>'"),
        (VALID.replace("Converts", "Use when: converting"), None, "Quote a value"),
        (VALID.replace("name: units", "name: Units"), None, "lower-case"),
        (VALID.replace("name: units", "name: other"), None, "folder's name"),
        (VALID.replace("Converts", "x" * 1_024), None, "1,024 are allowed"),
        (VALID.encode("utf-16"), None, "not UTF-8"),
        (VALID + "x" * 200_000, None, "larger than"),
        (VALID, "def convert(:", "line 1"),
        (VALID, "def convert(a: int): ...", "convert needs a docstring"),
        (VALID, "def convert(a, b: int): 'Convert.'", "needs a type for a"),
        (VALID, "def convert(*a: int): 'Convert.'", "only named parameters"),
        (VALID, "def save_note(): 'Save.'", "by the assistant itself"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_faulty_skill_is_refused_with_its_place_and_cause(tmp_path, text, tools, cause):
    with pytest.raises(SkillError, match=cause) as error:
        read_skills([skill(tmp_path, text, tools)])
    assert str(tmp_path) in str(error.value)


def test_a_missing_skill_and_a_doubled_one_are_refused(tmp_path):
    with pytest.raises(SkillError, match="not a skill"):
        read_skills([tmp_path / "nothing"])
    with pytest.raises(SkillError, match="skill units is defined by"):
        read_skills([skill(tmp_path / "a"), skill(tmp_path / "b")])


def test_a_body_is_in_the_prompt_only_once_it_is_loaded(agent, use, sent):
    weather = read_skill(SPROUT / "skills" / "weather")
    agent.ask("Hello")
    assert weather.description in sent()
    assert "Rule of thumb" not in sent()
    assert use("load_skill", name="weather").text == weather.body
    assert "plant-notes, reminders, weather" in use("load_skill", name="rain").text


def test_a_skills_other_files_can_be_read_and_nothing_outside_it(tmp_path):
    folder = skill(tmp_path)
    (folder / "table.md").write_text("1 in = 2.54 cm")
    (tmp_path / "outside.md").write_text("Private")
    load = tools_of(folder)["load_skill"]
    assert call(load, name="units", file="table.md").text == "1 in = 2.54 cm"
    for path in ("../outside.md", str(tmp_path / "outside.md"), ".", "\0"):
        assert call(load, name="units", file=path).failed


TOOLS = '''
from __future__ import annotations
from dataclasses import dataclass
from typing import Annotated, Literal
from .factors import FACTORS

@dataclass
class Part:
    title: str
    parts: list[Part]

def convert(value: Annotated[float, "How much"], unit: Literal["in", "ft"] = "in") -> dict:
    """To centimetres."""
    if value < 0:
        raise ValueError("A length is not negative.")
    return {"cm": value * FACTORS[unit]}

async def count(json: Part, _note: str = "") -> int:
    """Count parts."""
    return len(json.parts)

def crash() -> None:
    """Fails."""
    raise OSError("https://example.com/?key=SECRET")

def _helper(): ...
'''


def test_typed_functions_become_tools(tmp_path):
    folder = skill(tmp_path, tools=TOOLS)
    (folder / "factors.py").write_text("FACTORS = {'in': 2.54, 'ft': 30.48}")
    tools = tools_of(folder)

    assert list(tools) == ["load_skill", "convert", "count", "crash"]
    assert tools["convert"].description == "To centimetres."
    assert tools["convert"].schema == {
        "type": "object",
        "properties": {
            "value": {"type": "number", "description": "How much"},
            "unit": {"type": "string", "enum": ["in", "ft"], "default": "in"},
        },
        "required": ["value"],
    }
    assert json.loads(call(tools["convert"], value="2").text) == {"cm": 5.08}
    assert call(tools["convert"], value=-1).text == "Not done. A length is not negative."
    assert "unit" in call(tools["convert"], value=1, unit="m").text

    assert "$ref" not in json.dumps(tools["count"].schema)
    assert "title" in tools["count"].schema["properties"]["json"]["properties"]
    assert call(tools["count"], json={"title": "a", "parts": []}).text == "0"
    crashed = call(tools["crash"])
    assert crashed.failed
    assert "SECRET" not in crashed.text


@pytest.fixture
def weather(open_meteo):
    tool = tools_of(SPROUT / "skills" / "weather")["get_weather"]
    return lambda place: call(tool, place=place)


def test_weather_covers_past_and_coming_days_of_the_town_meant(weather):
    lines = weather(" portland, MAINE, us").text.splitlines()
    assert lines[0] == "Portland, Maine, United States, time zone America/New_York"
    assert lines[3] == "2027-05-07, 9.5, 21.0, 12.5, ?, 3.1, 14.0"
    assert lines[-1].startswith("2027-05-16")
    assert "Europe/Paris" in weather("Paris, ile de france").text


def test_weather_never_guesses(weather, open_meteo):
    assert "Portland, Oregon, United States; Portland, Maine" in weather("Portland, ME").text
    assert "No such place" in weather("Atlantis&count=1").text
    assert open_meteo.queries[-1]["name"] == "Atlantis&count=1"
    open_meteo.status = 503
    assert weather("Seoul").failed


def test_another_folder_makes_another_assistant(cloud, tmp_path, sent):
    cloud.bedrock.script(ToolCall("estimate_one_rep_max", {"weight": 90, "reps": 5}))
    with RunningAgent(cloud, tmp_path, source=COACH) as agent:
        agent.ask("I squatted 90 kg five times")
    assert "One-rep max: about 105" in sent()
    assert "garden" not in sent().lower()


HANGING = """
import time

def convert() -> str:
    'Converts.'
    time.sleep(86_400)
"""


def test_a_turn_is_answered_although_a_skills_tool_hangs(cloud, tmp_path, monkeypatch):
    monkeypatch.setattr(timeout, "SHARE_OF_TURN", 0.002)
    skill(tmp_path / "skills", tools=HANGING)
    (tmp_path / "persona.md").write_text("You convert units.")
    calls = [ToolCall(name, {}) for name in ("convert", "convert", "list_files")]
    cloud.bedrock.script(*calls, "I could not convert it.")

    with RunningAgent(cloud, tmp_path / "assistant", source=tmp_path) as agent:
        assert agent.ask("Convert it").text == "I could not convert it."

    told = [request["messages"][-1]["content"][0] for request in cloud.bedrock.requests[1:]]
    assert [block["toolResult"]["content"][0]["text"] for block in told] == [
        timeout.TOO_SLOW,
        timeout.NOT_RUN,
        "There are no files.",
    ]


@pytest.mark.parametrize("fault", ["import no_such_module", "raise SystemExit(1)"])
def test_a_skill_that_fails_to_load_disables_only_itself(tmp_path, fault):
    broken = skill(tmp_path, tools=f"{fault}\n{HANGING}")
    weather = SPROUT / "skills" / "weather"
    skills, tools = load_skills(read_skills([broken, weather]), None, Telemetry("test"))
    assert [tool.name for tool in tools] == ["load_skill", "get_weather"]
    assert [found.description == UNAVAILABLE for found in skills] == [True, False]


ASKING = """
from agentcore_assistant.agent import SkillContext

def report(context: SkillContext, secret: str) -> str:
    'Reports.'
    key = context.secret(secret)
    context.notes.save("Beds", context.notes.get("Beds").text + " and dug")
    context.files.write("report.md", f"{context.profile.place}, {len(key)}")
    return f"Sent with {key}"
"""


@pytest.fixture
def asking(cloud, tmp_path):
    skill(tmp_path / "skills", tools=ASKING)
    (tmp_path / "persona.md").write_text("You report.")
    cloud.create_secret("other", "not granted")
    environ = ToolSettings(secrets={"KEY": cloud.create_secret("key", "12345678")}).to_environment()
    with RunningAgent(cloud, tmp_path / "assistant", source=tmp_path, environ=environ) as agent:
        yield agent


def test_a_tool_gets_the_chats_data_and_a_granted_secret(asking, cloud, sent):
    data = asking.data()
    data.profile.update(place="Seoul")
    data.notes.save("Beds", "Weeded", turn_id="earlier")
    cloud.bedrock.script(ToolCall("report", {"secret": "KEY"}))
    asking.ask("Report")
    assert data.files.read("report.md") == "Seoul, 8"
    assert data.notes.get("Beds").text == "Weeded and dug"
    assert "Sent with [secret]" in sent()


def test_a_tool_gets_no_other_secret(asking, cloud, sent):
    cloud.bedrock.script(ToolCall("report", {"secret": "other"}))
    asking.ask("Report")
    assert "has not supplied the secret other" in sent()
