"""The marks in a turn's text that say who wrote it, and which parts are not their own words.

The marks are part of the text, so they stay with it in history, the index and archives.
"""

import json
import re
from collections.abc import Iterator

_QUOTED = re.compile(r"(?:^\[[^\n]*\]\n<quoted>\n.*?(?:\n</quoted>\s*|\Z))+", re.M | re.S)
# The agent may put marks of its own, such as "[photo]", in front.
_SPEAKER = re.compile(r'(?:\[[\w ]+\] )*\[From (".*") #([0-9a-f]+)\]$', re.M)
_QUOTED_TAG = re.compile(r"<(?=/?quoted>)", re.I)
_SPEAKER_LINE = re.compile(r"^(?=\[From )", re.M | re.I)
# A line that only gives the text its structure.
MARK_LINE = re.compile(
    r'(^(?:\[[\w ]+\] )*\[From ".*" #[0-9a-f]+\]$|^\[.*\](?=\n<quoted>$)|^</?quoted>$)', re.M
)


def name(text: str) -> str:
    """A name for use in a mark. It is a JSON string, so it cannot start a line of its own."""
    return json.dumps(text, ensure_ascii=False)


def from_speaker(speaker_name: str, speaker_id: str) -> str:
    """The first line of a group's turn."""
    return f"[From {name(speaker_name)} #{speaker_id}]"


def quoted(label: str, text: str) -> str:
    """Text that the speaker passed on, such as a forward. It is never extracted as their words."""
    return f"[{label}]\n<quoted>\n{escaped(text)}\n</quoted>"


def escaped(text: str) -> str:
    """The text, with anything that could pass for one of these marks made harmless."""
    return _SPEAKER_LINE.sub(r"\\", _QUOTED_TAG.sub("&lt;", text))


def split(text: str) -> Iterator[tuple[str, bool]]:
    """The parts of a turn's text in order, each with whether it is the speaker's own words."""
    start = 0
    for match in _QUOTED.finditer(text):
        if match.start() > start:
            yield text[start : match.start()], True
        yield match[0], False
        start = match.end()
    if start < len(text):
        yield text[start:], True


def speaker_name_of(text: str) -> str:
    match = _SPEAKER.match(text)
    return str(json.loads(match[1])) if match else ""


def speaker_id_of(text: str) -> str | None:
    """Who wrote a turn's text. None outside groups, and for turns stored without an id."""
    match = _SPEAKER.match(text)
    return match[2] if match else None
