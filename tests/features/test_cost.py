"""The estimate's default sizes, against one conversation of its usual user with Sprout."""

import pytest

from agentcore_assistant.settings.memory import MemorySettings
from agentcore_assistant.settings.models import TOKENIZER_GROWTH
from agentcore_local.bedrock.prompt import block_tokens, blocks
from agentcore_review import Usage, cost
from agentcore_review.estimate.tokens import VISION_PROMPT_TOKENS
from agentcore_review.estimate.usage import DAYS
from benchmarks import workload
from tests.support.sprout import ADA, actor_of

USUAL = Usage()
ONE_CONVERSATION = Usage(messages=6, photos=1, conversations=1, model_calls=1)
RETRIEVALS = ("RetrieveMemoryRecords", "ListMemoryRecords")


def text_tokens(request):
    """The tokens of text before, between and after a request's cache points."""
    sizes = [0]
    for _, block in blocks(request):
        if "cachePoint" in block:
            sizes.append(0)
        elif "image" not in block:
            sizes[-1] += TOKENIZER_GROWTH * block_tokens(block)
    return sizes


def monthly_retrievals(sprout_out, usage):
    return sum(line.quantity for line in cost(sprout_out, usage).lines if "retrievals" in line.item)


def add_usual_records(sprout):
    """All but the summaries, which extraction adds for the conversation itself."""
    settings = MemorySettings.from_environment(sprout.worker.environment)
    for kind, text in workload.records(workload.RECORDS):
        if kind != "summary":
            [namespace] = settings.of_kind(kind)
            sprout.cloud.memory.add_record(settings.id, namespace.fill(actor_of(ADA)), text)


def test_the_estimate_assumes_the_sizes_and_searches_of_a_real_conversation(sprout, sprout_out):
    add_usual_records(sprout)
    sprout.model.model = lambda _: workload.reply(0)
    for number in range(ONE_CONVERSATION.messages):
        sprout.say(ADA, workload.message(number))
    sprout.send(sprout.telegram.chat(ADA).photo(workload.photo(), workload.message(-1)))
    *_, text_turn, description, _ = sprout.model.requests
    instructions, standing, _history, fresh = text_tokens(text_turn)
    [photo] = (block for _, block in blocks(description) if "image" in block)
    idle = monthly_retrievals(sprout_out, Usage(messages=0, photos=0))

    assert {
        "prefix": instructions + standing,
        "recall": fresh - USUAL.message_tokens,
        "photo": block_tokens(photo),
        "vision prompt": sum(text_tokens(description)) - USUAL.message_tokens,
        "retrievals": DAYS * len(sprout.cloud.calls_to(*RETRIEVALS)),
    } == pytest.approx(
        {
            "prefix": USUAL.prefix_tokens,
            "recall": USUAL.recall_tokens,
            "photo": USUAL.photo_tokens,
            "vision prompt": VISION_PROMPT_TOKENS,
            "retrievals": monthly_retrievals(sprout_out, ONE_CONVERSATION) - idle,
        },
        rel=0.08,
    ), "Give the estimate the measured figures, then renew docs/cost.md."


def test_the_estimate_counts_the_canary_s_searches_at_the_slowest_extraction(sprout, sprout_out):
    sprout.cloud.memory.extraction_delay = 180
    sprout.function("canary").invoke({})

    counted = monthly_retrievals(sprout_out, Usage(messages=0, photos=0))
    assert DAYS * len(sprout.cloud.calls_to(*RETRIEVALS)) == counted
