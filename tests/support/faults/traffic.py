"""What the users write, and a model that answers it.

Every message carries a mark that names its chat, by which it can be followed into any store.
"""

import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from agentcore_local.bedrock import Reply, ToolCall
from agentcore_local.calls import ServiceError
from tests.support.photos import picture
from tests.support.sprout import MINUTE

MARK = re.compile(r"([pg])(\d+)m\d+z")
COMMANDS = ("/help", "/new", "/usage", "/memory", "/reminders", "/export")
# The first word of a message tells the model what to do.
MIX = {
    "chat": 42,
    "long": 8,
    "note": 8,
    "remind": 6,
    "weekly": 3,
    "file": 2,
    "add": 5,
    "poison": 1,
    "halfway": 1,
    "command": 12,
    "photo": 2,
    "album": 4,
}
SAVED = "Saved"
# "add" puts its mark at the end of a note and of a file, which it reads first.
TALLY = "tally"
# The model fails on these, the second only after it has set a reminder.
FAILING = ("poison", "halfway")


def chats_marked(text):
    return {int(number) * (-1 if kind == "g" else 1) for kind, number in MARK.findall(text)}


def marks_in(text):
    return [found[0] for found in MARK.finditer(text)]


@dataclass
class Posted:
    """An update, and the seconds from the start at which Telegram delivers it."""

    chat: int
    kind: str
    mark: str
    update: dict
    times: list

    @property
    def label(self):
        return f"{self.chat}/{self.update['message']['message_id']}"

    @property
    def date(self):
        return self.update["message"]["date"]

    @property
    def album(self):
        return self.update["message"].get("media_group_id")


class Traffic:
    def __init__(self, telegram):
        self._telegram = telegram
        self.posted = []

    def add(self, chat, kind, at=0, parts=1):
        """One message or album. `kind` is a command, or the first word of a text or caption."""
        writer, bot = self._telegram.chat(chat), f"@{self._telegram.username}"
        numbers = range(len(self.posted), len(self.posted) + parts)
        marks = [f"{'g' if chat < 0 else 'p'}{abs(chat)}m{number}z" for number in numbers]
        texts = [f"{kind} I grow {mark} {bot if chat < 0 else ''}".strip() for mark in marks]
        if kind.startswith("/"):
            updates = [writer.text(kind)]
        elif kind in ("photo", "album", "everything"):
            updates = [writer.photo(picture(), text) for text in texts]
        else:
            updates = [writer.text(*texts)]
        for number, mark, update in zip(numbers, marks, updates, strict=True):
            update["update_id"] = number + 1
            update["message"]["date"] += int(at)
            if kind == "album":
                update["message"]["media_group_id"] = str(numbers[0])
            self.posted.append(Posted(chat, kind, mark, update, [at]))
        return self.posted[-parts:]

    def secret_of(self, chat):
        """The mark that the chat's "forget" asks to forget."""
        return next(p.mark for p in self.posted if (p.chat, p.kind) == (chat, "secret"))

    def fill(self, seed, updates, chats):
        """Bursts of messages, some overtaking others and some delivered again, soon or late."""
        draw, seconds = random.Random(seed), 300 * updates / len(chats)
        kinds = []
        while len(self.posted) < updates:
            chat, at = draw.choice(chats), draw.uniform(0, seconds)
            for offset in range(draw.choice((1, 1, 2, 4))):
                # Each kind once before any comes at random, so that a short run has them all.
                [kind] = [*MIX][len(kinds) :][:1] or draw.choices([*MIX], [*MIX.values()])
                kinds.append(kind)
                parts = draw.randint(2, 4) if kind == "album" else 1
                kind = draw.choice(COMMANDS) if kind == "command" else kind
                for posted in self.add(chat, kind, at + offset, parts):
                    first = posted.times[0] + draw.choice((0, 0, 0, 0, 0, 2.5, 8))
                    repeats = draw.choice([()] * 12 + [(0,), (20,), (10 * MINUTE,)])
                    posted.times = [first, *(first + delay for delay in repeats)]
        for chat in chats[2::3]:
            at = draw.uniform(0, seconds)
            self.add(chat, "secret", at)
            self.add(chat, "forget", at + draw.choice((30, 10 * MINUTE)))
        for chat in chats[1::10]:
            self.add(chat, "/forget", seconds + MINUTE)
            self.add(chat, "/forget confirm", seconds + 2 * MINUTE)


class Model:
    """Words its answers and its tool calls differently each time that it is asked."""

    def __init__(self, world):
        self._world = world
        self._drafts = Counter()
        # By label: the invocation of each call, and the paragraphs of each answer.
        self.calls, self.answers = defaultdict(list), defaultdict(list)
        # The labels of the turns that it fails, also for another message of their burst.
        self.failed = set()

    def __call__(self, request):
        if "toolConfig" not in request:
            return "A green square."
        invocation = self._world.invocation
        self.calls[invocation.label].append((invocation, request))
        asked, rounds = _turn_in(request)
        said = re.findall(r"(\w+) I grow (\w+)", asked)
        kinds = {kind for kind, _ in said}
        self._drafts[invocation.label] += not rounds
        wording = f"wording {self._drafts[invocation.label]}"
        if "poison" in kinds or ("halfway" in kinds and rounds):
            self.failed.add(invocation.label)
            raise ServiceError("ModelErrorException")

        calls, worked = [], bool(rounds)
        if not rounds:
            calls = [call for kind, mark in said for call in _writes(kind, f"{mark} {wording}")]
        if "add" in kinds:
            calls += _adding([mark for kind, mark in said if kind == "add"], rounds)
        if "forget" in kinds:
            [chat] = chats_marked(asked)
            calls += _forgetting(self._world.traffic.secret_of(chat), rounds)
        if calls:
            return Reply(tool_calls=calls)

        for results in rounds:
            worked &= all(text is not None for text in results.values())
        paragraphs = [f"{SAVED if worked else 'About'} {' '.join(marks_in(asked))} {wording}"]
        if kinds & {"long", "everything"}:
            paragraphs = [f"{paragraphs[0]} part {part} {'leaf' * 600}" for part in (1, 2, 3)]
        self.answers[invocation.label].append(paragraphs)
        return "\n\n".join(paragraphs)


def tool_rounds(request):
    return _turn_in(request)[1]


def _turn_in(request):
    """The user's message, and for each round the tools' results by name. None is a failure."""
    messages, rounds = list(request["messages"]), []
    while any("toolResult" in block for block in messages[-1]["content"]):
        results = [b["toolResult"] for b in messages.pop()["content"] if "toolResult" in b]
        names = [b["toolUse"]["name"] for b in messages.pop()["content"] if "toolUse" in b]
        texts = {}
        for name, result in zip(names, results, strict=True):
            text = result["content"][0]["text"]
            failed = result.get("status") == "error" and "There is no" not in text
            texts[name] = None if failed or texts.get(name, "") is None else text
        rounds.insert(0, texts)
    return messages[-1]["content"][-1]["text"], rounds


def _writes(kind, name):
    due = f"due I grow {name}"
    weekly = {"text": due, "repeat": {"times": ["20:00"], "weekdays": ["mon"]}, "time_zone": "UTC"}
    soon = [ToolCall("set_reminder", {"text": due, "in_minutes": 3})]
    calls = {
        "note": [ToolCall("save_note", {"name": name, "text": "Sown"})],
        "remind": soon,
        "halfway": soon,
        "weekly": [ToolCall("set_reminder", weekly)],
        "file": [ToolCall("write_file", {"name": "log.md", "text": name})],
    }
    return calls["note"] + calls["weekly"] if kind == "everything" else calls.get(kind, [])


def tally_in(text):
    """The marks of the first tally in a text, which in a note is the present one."""
    found = re.search(r"Tally:([^.]*)\.", text)
    return marks_in(found[1]) if found else []


def _adding(marks, rounds):
    if not rounds:
        return [ToolCall(tool, {"name": TALLY}) for tool in ("read_note", "read_file")]
    return [
        ToolCall(write, {"name": TALLY, "text": f"Tally: {' '.join(tally_in(old) + marks)}."})
        for read, write in (("read_note", "save_note"), ("read_file", "write_file"))
        if len(rounds) == 1 and (old := rounds[0][read]) is not None
    ]


def _forgetting(secret, rounds):
    fact = f"I grow {secret}"
    if not rounds:
        return [ToolCall("find_to_forget", {"fact": fact})]
    if len(rounds) > 1 or (found := rounds[0]["find_to_forget"]) is None:
        return []
    ids = re.findall(rf"^ *\[(\w+)\] .*{secret}", found, re.MULTILINE)
    return [ToolCall("forget_fact", {"fact": fact, "ids": ids, "rest_of_message": ""})]
