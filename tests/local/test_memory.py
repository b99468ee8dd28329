"""The stand-in for AgentCore Memory keeps the real service's awkward habits."""

import json
import re
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.settings.memory import MemorySettings, MetadataKeySettings
from agentcore_local.cloud import Cloud

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
KEYS = (
    MetadataKeySettings(key="plants", type="STRINGLIST"),
    MetadataKeySettings(key="note", type="STRING", indexed=False),
)


class Api:
    """The data plane, bound to one memory."""

    def __init__(self, cloud, memory_id):
        self.id = memory_id
        self._client = cloud.client("bedrock-agentcore")

    def __getattr__(self, operation):
        return partial(getattr(self._client, operation), memoryId=self.id)

    def say(self, text, **options):
        payload = [{"conversational": {"role": "USER", "content": {"text": text}}}]
        defaults = {"actorId": "u1", "sessionId": "s1", "eventTimestamp": NOON}
        return self.create_event(**defaults | options, payload=payload)["event"]

    def texts(self, **scope):
        records = self.list_memory_records(**scope)["memoryRecordSummaries"]
        return [record["content"]["text"] for record in records]

    def write(self, *texts, **fields):
        common = {"namespaces": ["/n/"], "timestamp": NOON, **fields}
        records = [{"requestIdentifier": t, "content": {"text": t}, **common} for t in texts]
        return self.batch_create_memory_records(records=records)


@pytest.fixture
def api(cloud):
    return Api(cloud, cloud.memory.create().id)


@pytest.fixture
def indexed(cloud):
    return Api(cloud, cloud.memory.create(MemorySettings(id="", keys=KEYS)).id)


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"actorId": "-100123"}, "pattern"),
        ({"sessionId": "s" * 101}, "less than or equal to 100"),
        ({"extractionMode": "LATER"}, "enum"),
        ({"metadata": {"bed": {"stringValue": "텃밭"}}}, "pattern"),
        ({"metadata": {"bed": {"stringValue": "a\N{NO-BREAK SPACE}b"}}}, "pattern"),
    ],
)
def test_constraints_that_botocore_skips_are_enforced(api, options, rule):
    with pytest.raises(ClientError, match=f"ValidationException.*{rule}"):
        api.say("hello", **options)


def test_events_come_newest_first_in_pages_of_twenty(api):
    ids = [api.say("a", eventTimestamp=NOON + timedelta(seconds=n))["eventId"] for n in range(25)]
    first = api.list_events(actorId="u1", sessionId="s1")
    second = api.list_events(actorId="u1", sessionId="s1", nextToken=first["nextToken"])
    assert (len(first["events"]), "nextToken" in second) == (20, False)
    assert [event["eventId"] for event in first["events"] + second["events"]] == ids[::-1]


def test_an_event_keeps_its_time_to_the_millisecond(api):
    for microseconds in (1_900, 1_000):
        api.say("a", eventTimestamp=NOON + timedelta(microseconds=microseconds))
    events = api.list_events(actorId="u1", sessionId="s1")["events"]
    assert {event["eventTimestamp"] for event in events} == {NOON + timedelta(milliseconds=1)}


def test_a_new_actor_is_not_found(api):
    with pytest.raises(ClientError, match="ResourceNotFoundException"):
        api.list_sessions(actorId="u1")
    with pytest.raises(ClientError, match="ResourceNotFoundException"):
        api.list_events(actorId="u1", sessionId="s1")


def test_a_repeated_client_token_writes_nothing(api, cloud):
    assert api.say("a", clientToken="t") == api.say("b", clientToken="t")
    assert len(cloud.memory.events(api.id)) == 1


def test_a_namespace_is_exact_and_a_path_is_a_plain_prefix(api, cloud):
    cloud.memory.add_record(api.id, "/a/u1/sum/s1/", "mine")
    cloud.memory.add_record(api.id, "/a/u12/sum/s1/", "theirs")
    assert api.texts(namespace="/a/u1/") == []
    assert api.texts(namespacePath="/a/u1/") == ["mine"]
    assert api.texts(namespacePath="/a/u1") == ["theirs", "mine"]


def test_each_strategy_extracts_its_own_kind_of_record(api):
    api.say("I only use compost. My plot faces south. Should I water?")
    [preference] = api.texts(namespace="/app/u1/preferences/")
    assert json.loads(preference)["preference"] == "I only use compost."
    assert api.texts(namespace="/app/u1/facts/") == ["My plot faces south."]


def test_each_batch_adds_a_summary_chunk_and_replaces_the_full_session_record(api):
    api.say("Should I water?")
    api.say("Thanks & bye")
    listed = api.list_memory_records(namespace="/app/u1/summaries/s1/")["memoryRecordSummaries"]
    types = [r["metadata"]["x-amz-agentcore-memory-recordType"]["stringValue"] for r in listed]
    whole, second, _ = (record["content"]["text"] for record in listed)
    assert types == ["FULL_SESSION", "BASE", "BASE"]
    assert "At timestamp 1798804800000 (2027-01-01T12:00:00),\nThanks &amp; bye\n</topic>" in second
    assert re.fullmatch(r"## .*Should I water\?.*Thanks & bye", whole, re.DOTALL)


def test_consolidation_gives_a_new_id(api, cloud):
    api.say("I use Go.")
    [before] = cloud.memory.records(api.id, "/app/u1/facts/")
    api.say("I use Go and Rust.")
    [after] = cloud.memory.records(api.id, "/app/u1/facts/")
    assert after["content"]["text"] == "I use Go and Rust."
    assert after["memoryRecordId"] != before["memoryRecordId"]


def test_scores_are_close_with_summaries_on_top(api):
    api.say("My plot faces south. My bicycle is red.")
    found = api.retrieve_memory_records(
        namespacePath="/app/u1/", searchCriteria={"searchQuery": "Where is the plot?"}
    )["memoryRecordSummaries"]
    assert [record["namespaces"][0].split("/")[3] for record in found[1:3]] == [
        "summaries",
        "facts",
    ]
    assert found[0]["score"] - found[-1]["score"] < 0.1


def test_a_batch_raises_for_a_new_record(api, cloud, clock):
    cloud.memory.use_real_delays()
    [written] = api.write("new")["successfulRecords"]
    entries = [{"memoryRecordId": written["memoryRecordId"]}]
    with pytest.raises(ClientError, match="ResourceNotFoundException"):
        api.batch_delete_memory_records(records=entries)
    clock.advance(10)
    assert api.batch_delete_memory_records(records=entries)["successfulRecords"]


def test_a_deleted_record_stays_listed_for_a_while(api, cloud, clock):
    cloud.memory.deletion_lag = 120
    [written] = api.write("old")["successfulRecords"]
    api.batch_delete_memory_records(records=[{"memoryRecordId": written["memoryRecordId"]}])
    assert api.texts(namespace="/n/") == ["old"]
    clock.advance(120)
    assert api.texts(namespace="/n/") == []


def test_pending_extraction_outlives_its_event(api, cloud, clock):
    cloud.memory.extraction_delay = 60
    event = api.say("My plot faces south.")
    api.delete_event(actorId="u1", sessionId="s1", eventId=event["eventId"])
    assert api.texts(namespacePath="/app/") == []
    clock.advance(60)
    assert api.texts(namespace="/app/u1/facts/") == ["My plot faces south."]


def test_listing_can_lag_behind_writing(api, cloud, clock):
    cloud.memory.listing_lag = 120
    api.write("new")
    assert api.texts(namespace="/n/") == []
    clock.advance(120)
    assert api.texts(namespace="/n/") == ["new"]


def test_filters_work_on_indexed_keys_only(indexed):
    def containing(key, value):
        right = {"metadataValue": {"stringValue": value}}
        rule = {"left": {"metadataKey": key}, "operator": "CONTAINS", "right": right}
        return indexed.texts(namespace="/n/", metadataFilters=[rule])

    indexed.write("north", metadata={"plants": {"stringListValue": ["basil", "kale"]}})
    indexed.write("south", metadata={"plants": {"stringListValue": ["thai basil"]}})
    assert containing("plants", "basil") == ["north"]
    with pytest.raises(ClientError, match="not an indexed key"):
        containing("note", "basil")


def test_search_ranks_by_shared_words(api):
    api.write("tomatoes", "bicycle")
    criteria = {"searchQuery": "tomato care", "topK": 1}
    found = api.retrieve_memory_records(namespace="/n/", searchCriteria=criteria)
    assert [r["content"]["text"] for r in found["memoryRecordSummaries"]] == ["tomatoes"]


def test_a_batch_succeeds_while_some_of_its_entries_fail(api, cloud):
    cloud.memory.reject_record = lambda record: record["requestIdentifier"] == "bad"
    result = api.write("good", "bad")
    assert [record["requestIdentifier"] for record in result["failedRecords"]] == ["bad"]
    assert api.texts(namespace="/n/") == ["good"]


def test_a_record_is_not_deleted_through_another_namespace(api):
    [written] = api.write("kept")["successfulRecords"]
    entry = {"memoryRecordId": written["memoryRecordId"], "namespace": "/other/"}
    assert api.batch_delete_memory_records(records=[entry])["failedRecords"][0]["errorCode"] == 404
    assert api.texts(namespace="/n/") == ["kept"]


def test_memory_is_described_by_the_control_plane(indexed, cloud):
    described = cloud.client("bedrock-agentcore-control").get_memory(memoryId=indexed.id)
    assert described["memory"]["indexedKeys"] == [{"key": "plants", "type": "STRINGLIST"}]


def test_a_database_file_keeps_memory_between_runs(tmp_path):
    with Cloud(database=tmp_path / "memory.db") as cloud:
        Api(cloud, cloud.memory.create().id).say("My plot faces south.")
    with Cloud(database=tmp_path / "memory.db") as cloud:
        api = Api(cloud, cloud.memory.create().id)
        assert api.texts(namespace="/app/u1/facts/") == ["My plot faces south."]
