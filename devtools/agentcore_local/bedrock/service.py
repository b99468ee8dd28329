"""Converse, ConverseStream and ApplyGuardrail, answered from a script or by a function."""

import itertools
import json
import re
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from agentcore_local.bedrock.cache import PromptCache
from agentcore_local.bedrock.prompt import block_text, text_tokens
from agentcore_local.bedrock.rules import broken_rules
from agentcore_local.calls import Call, Document, invalid
from agentcore_local.clock import Clock

BLOCKED = "The guardrail blocked this."

_SIGNATURE = "local"
_POLICIES = ("topicPolicy", "contentPolicy", "wordPolicy", "sensitiveInformationPolicy")
_UNITS = (*_POLICIES, "sensitiveInformationPolicyFree", "contextualGroundingPolicy")


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: Document = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"tooluse_{uuid.uuid4().hex[:22]}")


@dataclass(frozen=True)
class Reply:
    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    # With "max_tokens", the last tool call is cut off in the middle of its input.
    stop_reason: str | None = None
    # It arrives as an empty reasoning block, as Sonnet 5.5 sends longer text between tool calls.
    withheld_text: str = ""


Answer = str | ToolCall | Reply | Iterable[str | ToolCall]
Model = Callable[[Document], Answer]


class Bedrock:
    def __init__(self, clock: Clock) -> None:
        self.model: Model = lambda _: "Scripted reply."
        self.blocked_words: set[str] = set()
        self.requests: list[Document] = []
        self.usage: list[Document] = []
        self._script: deque[Answer | Model] = deque()
        self._cache = PromptCache(clock)
        self._reasoned_calls: set[str] = set()
        self._lock = threading.Lock()

    def script(self, *answers: Answer | Model) -> None:
        """Answer the next requests with these, in order, and later ones with `model`."""
        self._script.extend(answers)

    def clear_script(self) -> None:
        self._script.clear()

    def converse_stream(self, call: Call) -> Document:
        request = call.params
        with self._lock:
            if broken := list(broken_rules(request, self._reasoned_calls)):
                raise invalid("; ".join(dict.fromkeys(broken)))
            usage = self._cache.meter(request)
            self.requests.append(request)
            self.usage.append(usage)
            if "guardrailConfig" in request and self._is_blocked(_guarded(request)):
                answer: Answer | Model = Reply(BLOCKED, stop_reason="guardrail_intervened")
            else:
                answer = self._script.popleft() if self._script else self.model
        answer = answer(request) if callable(answer) else answer
        return {"stream": self._events(answer, usage)}

    def converse(self, call: Call) -> Document:
        result: Document = {}
        deltas: dict[int, list[Document]] = {}
        for event in self.converse_stream(call)["stream"]:
            [(kind, body)] = event.items()
            if kind in ("messageStop", "metadata"):
                result |= body
            elif part := body.get("start") or body.get("delta"):
                deltas.setdefault(body["contentBlockIndex"], []).append(part)
        content = [_whole_block(parts) for parts in deltas.values()]
        return result | {"output": {"message": {"role": "assistant", "content": content}}}

    def apply_guardrail(self, call: Call) -> Document:
        content = [{"guardContent": block} for block in call.params["content"]]
        blocked = self._is_blocked(content)
        return {
            "usage": {f"{name}Units": 0 for name in _UNITS},
            "action": "GUARDRAIL_INTERVENED" if blocked else "NONE",
            "outputs": [{"text": BLOCKED}] if blocked else [],
            "assessments": [],
        }

    def _is_blocked(self, content: Iterable[Document]) -> bool:
        text = " ".join(map(block_text, content)).casefold()
        return any(word.casefold() in text for word in self.blocked_words)

    def _events(self, answer: Answer, usage: Document) -> Iterator[Document]:
        if isinstance(answer, str | ToolCall):
            answer = Reply(answer) if isinstance(answer, str) else Reply(tool_calls=[answer])
        reply = answer if isinstance(answer, Reply) else Reply()
        words = re.findall(r"\s*(?:\S+\s*){1,8}|\s+", reply.text)
        pieces = [*words, *reply.tool_calls] if isinstance(answer, Reply) else answer
        if reply.reasoning or reply.withheld_text:
            self._reasoned_calls.update(call.id for call in reply.tool_calls)
        yield {"messageStart": {"role": "assistant"}}
        written, stop_reason = [], "end_turn"
        for index, (start, deltas) in enumerate(_blocks(reply, pieces)):
            at = {"contentBlockIndex": index}
            if start:
                stop_reason = "tool_use"
                yield {"contentBlockStart": {"start": start, **at}}
            for delta in deltas:
                written.append(block_text(delta))
                yield {"contentBlockDelta": {"delta": delta, **at}}
            yield {"contentBlockStop": at}
        yield {"messageStop": {"stopReason": reply.stop_reason or stop_reason}}
        usage["outputTokens"] = text_tokens("".join(written))
        usage["totalTokens"] = sum(n for name, n in usage.items() if name.endswith("Tokens"))
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}


def _guarded(request: Document) -> list[Document]:
    """A guardrail reads the marked blocks or, where there are none, all of the messages."""
    content = [block for message in request["messages"] for block in message["content"]]
    return [block for block in content if "guardContent" in block] or content


def _blocks(
    reply: Reply, pieces: Iterable[str | ToolCall]
) -> Iterator[tuple[Document | None, Iterable[Document]]]:
    """The start and the deltas of each content block."""
    if reply.reasoning or reply.withheld_text:
        parts = {"text": reply.reasoning}, {"signature": _SIGNATURE}
        yield None, [{"reasoningContent": part} for part in parts]
    cut_off = reply.tool_calls[-1:] if reply.stop_reason == "max_tokens" else ()
    for key, run in itertools.groupby(pieces, lambda p: p if isinstance(p, ToolCall) else None):
        if not isinstance(key, ToolCall):
            yield None, ({"text": piece} for piece in run)
        else:
            start = {"toolUse": {"toolUseId": key.id, "name": key.name}}
            input = json.dumps(key.input)
            end = len(input) // 2 if key in cut_off else None
            yield start, [{"toolUse": {"input": input[:end]}}]


def _whole_block(parts: list[Document]) -> Document:
    [kind] = parts[0]
    values = [part[kind] for part in parts]
    if kind == "text":
        return {"text": "".join(values)}
    merged = values[0] | values[1]
    if kind == "toolUse":
        with suppress(ValueError):
            return {"toolUse": merged | {"input": json.loads(merged["input"])}}
        return {"toolUse": merged | {"input": {}}}
    return {"reasoningContent": {"reasoningText": merged}}
