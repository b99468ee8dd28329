from contextlib import suppress

import pytest
from botocore.exceptions import ClientError

from agentcore_assistant.data.forgetting import sweep
from agentcore_assistant.memory import PartialFailure
from agentcore_assistant.memory.events import held
from tests.support.actors import Stores


@pytest.fixture
def stores(cloud, clock):
    return Stores(cloud, clock)


@pytest.fixture
def data(stores):
    return stores.of("u1")


@pytest.fixture
def say(data, clock):
    """Record a turn as the agent does."""

    def say(text, conversation="c2"):
        clock.advance(1)
        event = data.memory.turn_event(conversation, text, text, "Noted.", at=clock.now())
        is_held = data.pinned().deletions.hold_extraction
        data.memory.record_event(text, held(event) if is_held else event)

    return say


@pytest.fixture
def wait(data, clock):
    """Let time pass in steps, with a sweep after each. Returns whether the last one finished."""

    def wait(*steps):
        for seconds in steps:
            clock.advance(seconds)
            finished = False
            with suppress(PartialFailure, ClientError):
                finished = sweep(data)
        return finished

    return wait
