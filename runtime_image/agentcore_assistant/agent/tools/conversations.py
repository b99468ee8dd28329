"""The tool that searches and reads earlier conversations."""

from dataclasses import replace
from datetime import date, datetime, time, tzinfo
from typing import Annotated

from pydantic import NonNegativeInt

from agentcore_assistant.agent.tools import quoting
from agentcore_assistant.agent.tools.context import ToolContext
from agentcore_assistant.data.index import END_OF_TIME, Period, rank_messages
from agentcore_assistant.data.words import search_terms

MAX_MESSAGES = 40
MAX_CHARACTERS = 24_000


def search_conversations(
    turn: ToolContext,
    /,
    words: Annotated[str, "In the language used then. Omit them to read in full, in order"] = "",
    since: Annotated[date | None, "First day"] = None,
    until: Annotated[date | None, "Last day"] = None,
    skip: Annotated[NonNegativeInt, "Messages to skip, to continue"] = 0,
) -> str:
    """Find or read the exact words of earlier conversations, yours and the user's."""
    zone, index, terms = turn.profile.zone, turn.data.messages, search_terms(words)
    if words.strip() and not terms:
        raise ValueError("Those words are too common to search for. Give others, or only days.")
    start, end = period_of(since, until, zone)
    deletions = turn.data.migrated().deletions
    start = max(start, turn.request.sent_at - index.retention, deletions.messages_since)
    period = start, end
    with index.database() as database:
        if terms:
            ranked = rank_messages(database, terms, period, skip + MAX_MESSAGES + 1)
            found = ranked[skip:]
        else:
            found = database.during(period, MAX_MESSAGES + 1, skip=skip, newest_first=not since)
        filled = database.synced_at is not None

    limit = quoting.MAX_MESSAGE_CHARACTERS if terms else MAX_CHARACTERS
    shown, count, size = [], 0, 0
    for message in found[:MAX_MESSAGES]:
        if start <= message.at <= end:
            size += min(len(message.text), limit)
            if size > MAX_CHARACTERS:
                break
            shown.append(replace(message, text=quoting.excerpt(message.text, terms, limit)))
        count += 1
    lines = [quoting.quote("\n".join(quoting.timeline(shown, zone))) if shown else "Nothing found."]
    if count < len(found):
        lines.append(f"There is more. Continue with skip={skip + count}.")
    if not filled:
        lines.append("Some conversations can't be searched yet.")
    return "\n".join(lines)


def period_of(since: date | None, until: date | None, zone: tzinfo) -> Period:
    """From the start of one of the user's days to the end of another."""
    if since and until and since > until:
        raise ValueError("`since` is after `until`.")
    first, last = date(1970, 1, 2), END_OF_TIME.date()
    return (
        datetime.combine(min(max(since or first, first), last), time.min, zone),
        datetime.combine(min(max(until or last, first), last), time.max, zone),
    )
