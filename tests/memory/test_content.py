import re
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agentcore_assistant.memory.content import readable
from agentcore_assistant.memory.metadata import pack, unpack


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("preference", '{"context": "c", "preference": "Organic", "categories": []}', "Organic"),
        ("preference", '[{"preference": "Tea"}, {"preference": "Shade"}]', "Tea; Shade"),
        ("fact", '{"fact": "Lives in 서울"}', "Lives in 서울"),
        ("fact", " Soil pH is <7 and >5 ", "Soil pH is <7 and >5"),
        ("fact", '{"fact": "cut off', '{"fact": "cut off'),
        (
            "summary",
            '<topic name="A">\n x &amp; y</topic><topic name="B">R&D</topic>',
            "A: x & y\nB: R&D",
        ),
        ("summary", '<topic name="pH">keep 5<x and y>6</topic>', "pH: keep 5<x and y>6"),
        ("summary", "## Session\n- beans", "## Session\n- beans"),
        ("episode", "<episode><intent>Sow</intent><result>Done</result></episode>", "Sow\nDone"),
        ("episode", '{"intent": "Sow", "steps": ["a", "b"]}', "intent: Sow\nsteps: a; b"),
        ("note", '{"fact": "as typed"}', '{"fact": "as typed"}'),
    ],
)
def test_each_strategys_format_becomes_plain_text(kind, content, expected):
    assert readable(kind, content) == expected


@given(
    st.sampled_from(["fact", "preference", "summary", "episode"]),
    st.text('<>/{}[]":, topicname=&;\n1', min_size=1).filter(str.strip),
)
@example("fact", "[" * 16_000)
@example("fact", "[" * 900 + "]" * 900)
def test_no_content_fails_or_vanishes(kind, content):
    assert readable(kind, content)


values = st.text(min_size=1, max_size=300)


@given(st.text(), values, st.lists(values, min_size=1, max_size=5).map(tuple))
@example('x\n\nValues: ["é"]', "plain", ("plain",))
@example('x\n\nValues: ["é"]', "é", ("plain",))
def test_packing_is_reversible_and_within_the_services_alphabet(text, single, items):
    metadata = {"one": single, "many": items}

    stored, packed = pack(text, metadata)

    assert unpack(stored, packed) == (text, metadata)
    assert re.fullmatch(r"[a-zA-Z0-9 ._:/=+@-]{1,256}", packed["one"]["stringValue"])
    for item in packed["many"]["stringListValue"]:
        assert re.fullmatch(r"[a-zA-Z0-9 ._:/=+@-]{1,64}", item)


def test_the_client_needs_neither_the_agents_nor_the_handlers_dependencies():
    code = "import sys, agentcore_assistant.memory; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"strands", "aws_cdk", "mypy_boto3_s3"} & set(loaded)
