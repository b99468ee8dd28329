import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agentcore_review import Changes, UnreadableInput, baseline, check, cost, diff, report
from agentcore_review.reader.app import load
from agentcore_review.reader.limits import MAX_BYTES, MAX_VALUES
from tests.support.templates import VALID, cases, changed

YAML, JSON = VALID.read_text(), json.dumps(changed(), indent=2)
COMMENTED = YAML.replace("\n", "  # é\n")
SAVED_AS = {
    "JSON": JSON.encode(),
    "JSON with BOM and CRLF": JSON.replace("\n", "\r\n").encode("utf-8-sig"),
    "JSON from PowerShell": JSON.encode("utf-16"),
    "JSON with tabs": json.dumps(changed(), indent="\t").encode(),
    "answer of get-template": json.dumps({"TemplateBody": changed()}).encode(),
    "answer of get-template for YAML": json.dumps({"TemplateBody": YAML}).encode(),
    "YAML with BOM and CRLF": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "YAML in UTF-16": YAML.encode("utf-16"),
    "YAML with comments and markers": f"---\n{COMMENTED}...".encode(),
}


def doubling(first, line, times):
    lines = (line.format(this=f"n{n + 1}", last=f"n{n}") for n in range(times))
    return "\n".join([first, *lines]).encode()


def with_property(value):
    return json.dumps({"Resources": {"A": {"Type": "T", "Properties": {"P": value}}}}).encode()


def nested_substitutions(depth):
    value = "x" * 100
    for _ in range(depth):
        value = {"Fn::Sub": ["${a}" * 10, {"a": value}]}
    return value


def nested_loops(depth):
    resources = {}
    for level in range(depth):
        resources = {"Fn::ForEach::L": [f"V{level}", list("abcdefghij"), resources]}
    return {"Transform": "AWS::LanguageExtensions", "Resources": resources}


UNREADABLE = {
    "empty": (lambda: b"", "no Resources mapping"),
    "a list": (lambda: b"[]", "no Resources mapping"),
    "cut short": (lambda: JSON[:900].encode(), "not valid JSON: .* line"),
    "not text": (lambda: b"\x89PNG\r\n\x1a\n\xff", "not text"),
    "untyped resource": (lambda: b'{"Resources": {"A": {}}}', "'A' has no Type"),
    "a value of the wrong type": (lambda: b"a: 1\nb: !!bool x", "not valid JSON"),
    "too large": (lambda: b" " * (MAX_BYTES + 1), "larger than 16 MB"),
    "too many values": (lambda: with_property([0] * MAX_VALUES), "1,000,000 values"),
    "deep JSON": (lambda: b"[" * 100_000, "64 levels"),
    "deep YAML": (lambda: b"a: " + b"[" * 500 + b"]" * 500, "64 levels"),
    "alias to itself": (lambda: b"a: &a [*a]", "64 levels"),
    "aliases that double": (
        lambda: doubling("n0: &n0 [x]", "{this}: &{this} [*{last}, *{last}]", 40),
        "1,000,000 values",
    ),
    "merges that double": (
        lambda: doubling("n0: &n0 {a: b}", "{this}: &{this} {{<<: [*{last}, *{last}]}}", 40),
        "1,000,000 values",
    ),
    "substitutions that multiply": (lambda: with_property(nested_substitutions(12)), "expands"),
    "loops that multiply": (lambda: json.dumps(nested_loops(8)).encode(), "loops make more"),
    "an export that imports itself": (
        lambda: (
            b"Resources: {A: {Type: T, Properties: {P: !ImportValue a}}}\n"
            b"Outputs: {O: {Export: {Name: a}, Value: !ImportValue a}}"
        ),
        "cycle",
    ),
}


@pytest.mark.parametrize("content", **cases(SAVED_AS))
def test_a_template_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "template").write_bytes(content)
    assert report(tmp_path / "template") == report(VALID)
    assert diff(VALID, tmp_path / "template") == Changes([], [], [])


@pytest.mark.parametrize(("content", "cause"), **cases(UNREADABLE))
def test_unreadable_input_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "template.json").write_bytes(content())
    with pytest.raises(UnreadableInput, match=cause):
        check(tmp_path / "template.json")


def test_a_policy_multiplied_by_its_roles_is_refused_past_the_limit():
    names = [f"n{n}" for n in range(1001)]
    properties = {"Roles": names, "PolicyDocument": {"Statement": {"Action": names}}}
    with pytest.raises(UnreadableInput, match="as attached"):
        report({"Resources": {"P": {"Type": "AWS::IAM::Policy", "Properties": properties}}})


def test_bad_yaml_is_refused_by_line(tmp_path):
    (tmp_path / "a.yaml").write_text("Resources:\n  A: [\n  B: }")
    with pytest.raises(UnreadableInput, match=r"a\.yaml: not valid YAML: .*line 3"):
        check(tmp_path / "a.yaml")


def test_a_folder_must_be_a_cloud_assembly_that_stays_within_itself(tmp_path):
    with pytest.raises(UnreadableInput, match=r"no manifest\.json"):
        check(tmp_path)
    artifact = {"type": "cdk:cloud-assembly", "properties": {"directoryName": "."}}
    (tmp_path / "manifest.json").write_text(json.dumps({"artifacts": {"Stage": artifact}}))
    with pytest.raises(UnreadableInput, match="not inside it"):
        check(tmp_path)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("012345678901", "012345678901"),
        ("2012-10-17", "2012-10-17"),
        ("0x1E", "30"),
        ("!Sub '${!Literal}-${A}-${A.B.C}'", "${Literal}-<A>-<A.B.C>"),
        ("!Sub ['${x}/${P}', {x: !Ref AWS::Region}]", "<AWS::Region>/<parameter P>"),
        ("!Select [1, !Split [',', 'a,b']]", "b"),
        ("!Select [1, !Split [',', !Ref P]]", "<Select(1, <Split(,, <parameter P>)>)>"),
        ("!FindInMap [M, a, b]", "found"),
        ("!Join ['-', [a, !Ref AWS::NoValue, 1]]", "a-1"),
        ("!Join ['', [a, !If [C, b, c]]]", "a<If(C, b, c)>"),
        ("{<<: {a: 1, b: 1}, b: 2}", "{a: 1, b: 2}"),
        ("!!python/object/apply:os.getcwd []", ""),
    ],
)
def test_a_value_resolves_as_far_as_the_template_alone_allows(tmp_path, written, shown):
    (tmp_path / "t.yaml").write_text(
        "Parameters: {P: {Type: String, Default: 'x,y'}}\nMappings: {M: {a: {b: found}}}\n"
        f"Resources:\n  A:\n    Type: T\n    Properties:\n      Value: {written}"
    )
    app = load(tmp_path / "t.yaml")
    assert app.show(app.of_type("T")[0].at("Value")) == shown


FUNCTIONS = ["If", "Sub", "Join", "GetAtt", "Select", "Split", "FindInMap", "ImportValue"]
WORDS = st.sampled_from(
    ["Memory", "Key.Arn", "*", "", "${", "${Token[", "AWS::NoValue", "arn:aws:*", "{", "\ud800"]
)
KEYS = st.sampled_from(
    ["Ref", "Statement", "Effect", "Key", "Name", "Type", *(f"Fn::{name}" for name in FUNCTIONS)]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.just(10**400) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def review_or_refuse(source):
    try:
        review = check(source)
    except UnreadableInput:
        return
    assert all(finding.reason and finding.fix for finding in review.findings)
    assert report(source).startswith("# Permissions")
    assert cost(source).usd >= 0
    assert diff(baseline(source), source).findings == []
    forth, back = diff(VALID, source), diff(source, VALID)
    assert len(forth.gained) == len(back.lost)


@example([(37, {"Ref": None})])
@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 2000), ANY_JSON), min_size=1, max_size=8))
def test_any_values_in_a_template_are_reviewed_or_refused(replacements):
    template = changed()
    places = list(slots(template))
    for index, value in replacements:
        holder, key = places[index % len(places)]
        holder[key] = value
    review_or_refuse(template)


@settings(max_examples=60)
@given(
    st.integers(0, len(YAML)), st.integers(0, 40), st.text("!&*[]{}:-?|>'\"#%\n\t \0a", max_size=4)
)
def test_any_damage_to_a_file_is_reviewed_or_refused(tmp_path_factory, start, cut, inserted):
    file = tmp_path_factory.getbasetemp() / "damaged.yaml"
    file.write_text(YAML[:start] + inserted + YAML[start + cut :])
    review_or_refuse(file)
