"""A turn that is attempted twice, and services that fall silent."""

import threading

from agentcore_assistant.agent import assistant
from agentcore_assistant.protocol import Failed, Recorded
from tests.support.processes import eventually


def test_a_silent_model_is_not_waited_for_a_second_time(cloud, monkeypatch, request):
    monkeypatch.setattr(assistant, "MODEL_READ_TIMEOUT_SECONDS", 0.1)
    agent = request.getfixturevalue("agent")
    cloud.faults.hold("ConverseStream")
    assert agent.turn("Hello") == [Failed(reason="model_failed", retryable=True)]
    assert len(eventually(lambda: cloud.calls_to("ConverseStream"))) == 1


def test_a_model_that_falls_silent_in_mid_answer_may_be_tried_again(cloud, monkeypatch, request):
    monkeypatch.setattr(assistant, "MODEL_READ_TIMEOUT_SECONDS", 0.5)
    agent = request.getfixturevalue("agent")
    over = threading.Event()

    def stalls(_):
        yield "Half"
        over.wait(30)

    cloud.bedrock.script(stalls)
    last = agent.turn("Hello")[-1]
    over.set()
    assert last == Failed(reason="model_failed", retryable=True)


def test_a_silent_memory_does_not_hold_up_the_next_turn(agent, cloud, sent):
    def held(count):
        return lambda: len(cloud.calls_to("CreateEvent")) == count

    cloud.faults.hold("CreateEvent")
    assert agent.stuck_turn("First", threads=1, when=held(1))[-1] == Recorded(stored=False)
    agent.stuck_turn("Second", threads=1, when=held(2))
    assert "First" in sent()
    # Both turns were answered while their writes were still held.
    assert [call.ended for call in cloud.calls_to("CreateEvent")] == [None, None]
