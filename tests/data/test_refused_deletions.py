"""While Memory refuses a deletion, new turns are remembered and the forgotten fact is not."""

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.data.forgetting import sweep
from agentcore_assistant.memory import PartialFailure
from agentcore_local.calls import invalid
from agentcore_local.memory.extractors import Extracted, Statement
from tests.support.actors import forget, texts

DAY = 24 * 3600


def facts(data):
    return sorted(record.text for record in data.known() if record.kind == "fact")


@pytest.fixture
def refused(cloud, clock, stores, data, say):
    """The user has asked to forget a fact whose record Memory will not delete."""
    say("I take insulin.", "c1")
    [record] = stores.records("/app/u1/facts/")
    cloud.memory.reject_record = lambda r: r.get("memoryRecordId") == record["memoryRecordId"]
    cloud.memory.extraction_delay = 120
    say("My soil is clay.", "c1")
    with pytest.raises(PartialFailure):
        forget(data, "Takes insulin", "insulin")


@pytest.mark.usefixtures("refused")
class TestOneRecord:
    def test_new_turns_are_remembered(self, data, say, wait):
        say("I grow kale.")
        wait(*[300] * 5)
        assert facts(data) == ["I grow kale.", "My soil is clay."]

    def test_all_else_that_states_the_fact_is_deleted(self, stores, wait):
        wait(300)
        assert "insulin" not in str([stores.events(), stores.records("/app/u1/summaries/")])

    def test_the_row_that_hides_it_does_not_expire(self, clock, stores, wait):
        wait(300, 13 * DAY)
        [row] = (row for row in stores.rows() if '"done":false' in row["body"]["S"])
        assert int(row["expires_at"]["N"]) > clock.now().timestamp() + 13 * DAY

    def test_a_record_that_it_is_merged_into_is_never_shown(self, cloud, clock, data, say, wait):
        def extract(batch):
            if "I take insulin." in batch.known["fact"]:
                merged = Statement("fact", "Takes insulin and aspirin.", ["I take insulin."])
                return Extracted([merged], {"Health": "Aspirin."})
            return Extracted([Statement("fact", "Takes aspirin.")], {"Health": "Aspirin."})

        wait(*[300] * 5)
        cloud.memory.extractor = extract
        say("I take aspirin.")
        clock.advance(130)
        for _ in range(3):
            assert "insulin" not in str(texts(data.known()))
            wait(300)

        assert wait(300)
        assert facts(data) == ["My soil is clay.", "Takes aspirin."]

    def test_a_new_record_that_is_still_hidden_can_be_forgotten(self, data, say, wait):
        wait(*[300] * 5)
        say("My pin is 4821.")
        wait(300, 300)
        say("I have a dog.")
        wait(130)
        forget(data, "Has a dog", "dog")
        wait(*[300] * 5)
        assert facts(data) == ["My pin is 4821.", "My soil is clay."]


def test_a_refusal_that_reads_like_a_second_deletion_is_not_believed(
    clock, stores, data, monkeypatch
):
    def refuse(*_):
        raise invalid("The request is not valid")

    monkeypatch.setattr("agentcore_local.memory.records._delete", refuse)
    stores.extracted("/app/u1/facts/", "Takes insulin.")
    forget(data, "Takes insulin", "insulin")
    clock.advance(300)
    assert not sweep(data)
    clock.advance(DAY)
    with pytest.raises(OSError, match="still has 1 records"):
        sweep(data)


def test_nothing_else_is_lost_when_no_record_can_be_deleted(cloud, stores, data, say, wait):
    cloud.memory.extraction_delay = 120
    cloud.faults.fail("BatchDeleteMemoryRecords", "AccessDeniedException", times=None)
    say("I take insulin. My soil is clay.", "c1")
    forget(data, "Takes insulin", "insulin")
    say("I grow kale.", "c1")
    wait(*[300] * 8)
    writes = len(cloud.calls_to("CreateEvent"))
    wait(*[300] * 4)
    assert (facts(data), len(cloud.calls_to("CreateEvent"))) == (["I grow kale."], writes)

    cloud.faults.clear()
    assert wait(*[300] * 4)
    assert facts(data) == ["I grow kale.", "My soil is clay."]
    assert "insulin" not in str(stores.records())


def test_a_message_that_cannot_be_deleted_holds_turns_for_an_hour(cloud, stores, data, say, wait):
    cloud.memory.extraction_delay = 120
    cloud.faults.fail("DeleteEvent", "AccessDeniedException", times=None)
    say("I take insulin. My soil is clay.", "c1")
    with pytest.raises(ClientError):
        forget(data, "Takes insulin", "insulin")
    say("I grow kale.")
    wait(300, 300, 3600)
    say("I have a dog.")
    wait(300)
    assert (facts(data), len(stores.events())) == (["I have a dog."], 4)

    cloud.faults.clear()
    assert wait(300, 300)
    assert facts(data) == ["I grow kale.", "I have a dog.", "My soil is clay."]
