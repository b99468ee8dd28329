"""A scripted model that forgets: it reads the candidates, and chooses those with certain words."""

import re

from agentcore_local.bedrock import ToolCall
from agentcore_local.bedrock.prompt import block_text


def ids_with(listing, *words):
    lines = re.findall(r"^  \[(\w+)\] (.*)$", listing, re.MULTILINE)
    return [id for id, text in lines if any(word in text for word in words)]


def forgetting_calls(fact, *words, rest=""):
    """Two steps for `script`. The second is made from the first one's result."""

    def choose(request):
        [block] = (b for b in request["messages"][-1]["content"] if "toolResult" in b)
        listing = "\n".join(map(block_text, block["toolResult"]["content"]))
        ids = ids_with(listing, *words)
        return ToolCall("forget_fact", {"fact": fact, "ids": ids, "rest_of_message": rest})

    return [ToolCall("find_to_forget", {"fact": fact}), choose]


def forget(sprout, chat, message, fact, *words, rest=""):
    sprout.model.script(*forgetting_calls(fact, *words, rest=rest), f"I forgot that: {fact}")
    return sprout.say(chat, message)
