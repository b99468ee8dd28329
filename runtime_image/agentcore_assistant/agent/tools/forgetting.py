"""The two tools that forget a fact: one shows candidates, and one deletes what was chosen."""

from collections.abc import Iterator, Sequence, Set
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Annotated

from agentcore_assistant import marks
from agentcore_assistant.agent.tools.context import FactSearch, ToolContext
from agentcore_assistant.agent.tools.quoting import quote
from agentcore_assistant.data.forgetting import (
    Candidates,
    Item,
    Passage,
    delete_passages,
    find_candidates,
)
from agentcore_assistant.data.words import best_matches
from agentcore_assistant.ids import digest
from agentcore_assistant.memory.events import held

# For each group of candidates: facts and preferences, messages, summaries, notes, files,
# reminders, and the profile.
GROUP_CHARACTERS = (4_500, 9_000, 16_000, 2_500, 2_500, 1_500, 1_200)
ITEM_CHARACTERS = 1_500
# For the passages that are shown after a deletion, because the listing had no room for them.
MORE_CHARACTERS = 10_000
# A word tells of the fact if the model chose more than this share of the passages that have it.
TELLING_SHARE = 0.25

_NOTED = "[Noted.]"
_CHOOSE = (
    "Most of this is unrelated. Call forget_fact with the id of every passage that states or gives"
    " away the fact, in any wording or language, and of no other. If none does, call it with no"
    " ids, so that the request itself is not kept. To delete a photo that shows the fact, choose"
    " any passage of its message."
)
_MEMBER = " Only what this member said or made is shown. An administrator can delete the rest."
_MORE = (
    "These have the same words, and were not shown before. If any states the fact, call"
    " forget_fact again with their ids before you answer:"
)
_DONE = (
    "Tell the user what went. If copies may remain under other words, search again. Neither their"
    " message nor your answer will be kept."
)


def find_to_forget(
    turn: ToolContext,
    /,
    fact: Annotated[str, "In one sentence"],
    wordings: Annotated[
        list[str] | None, "Up to 3 more. Always one in English and one in the user's language"
    ] = None,
) -> str:
    """When asked to forget something, first find where it may be stored."""
    _check_origin(turn)
    turn.asked_to_forget = True
    search = FactSearch([fact, *(wordings or ())])
    search.candidates = _find(turn, search)
    turn.searches[fact] = search
    listing = "\n".join(_listing(search.candidates, search.shown, turn.profile.zone))
    advice = _CHOOSE if turn.request.may_erase else _CHOOSE + _MEMBER
    return f"{quote(listing) if listing else 'Nothing found.'}\n{advice}"


def forget_fact(
    turn: ToolContext,
    /,
    fact: Annotated[str, "As given to find_to_forget"],
    ids: Annotated[list[str], "Passages to delete for good"],
    rest_of_message: Annotated[
        str, "What else the user's message says, such as a correction, in their words. Or empty"
    ],
    keep: Annotated[dict[str, str] | None, "By id: the rest of a passage that says more"] = None,
) -> str:
    """Delete the chosen passages."""
    _check_origin(turn)
    turn.standing_changed = turn.forgot = turn.reminders_changed = True
    data, now = turn.data, _now(turn)
    edits = {
        id.strip(" []").lower(): text.strip()
        for id, text in (dict.fromkeys(ids, "") | (keep or {})).items()
    }
    search = _search_for(turn, fact, edits.keys())
    try:
        candidates = search.candidates or _find(turn, search)
        for outdated in turn.searches.values():
            outdated.candidates = None
        deleted = delete_passages(data, candidates, edits, now)
    finally:
        # Also after a failure, since the message itself will not be stored.
        pinned = data.pinned()
        turn.profile = pinned.profile
        if rest := marks.escaped(rest_of_message.strip()):
            _remember(turn, rest, hold=pinned.deletions.hold_extraction)
    report = "\n".join(
        f"{'Rewritten' if edits[passage.id] else 'Deleted'}, {item.kind}: {_one_line(passage)}"
        for item, passage in deleted
    )
    more = "\n".join(_more(candidates, edits.keys(), search.shown))
    # The report comes last, since a result that is too long loses its end.
    return "\n".join(
        [
            _DONE,
            *([_MORE, quote(more), "Done so far:"] if more else []),
            quote(report) if report else "Nothing was deleted.",
        ]
    )


def _find(turn: ToolContext, search: FactSearch) -> Candidates:
    return find_candidates(turn.data, search.wordings, _now(turn), turn.request.turn_id)


def _search_for(turn: ToolContext, fact: str, ids: Set[str]) -> FactSearch:
    """The search that showed the ids, even if the model now words the fact differently."""
    searches = [turn.searches.get(fact), *reversed(turn.searches.values())]
    for search in searches:
        if search and ids <= search.shown:
            return search
    # After a restart, or with ids from several searches.
    facts = dict.fromkeys([fact, *turn.searches])
    return turn.searches.setdefault(fact, FactSearch(list(facts)))


def _check_origin(turn: ToolContext) -> None:
    if not (turn.request.may_erase or turn.request.speaker):
        raise ValueError("It must be asked for in a message.")


def _now(turn: ToolContext) -> datetime:
    return max(turn.data.clock.now(), turn.request.sent_at)


def _remember(turn: ToolContext, text: str, *, hold: bool) -> None:
    """Store the rest of the message as a turn of its own, since this one will not be stored."""
    request, data = turn.request, turn.data
    if not request.remember or request.origin != "message":
        return
    if speaker := request.speaker:
        text = f"{marks.from_speaker(speaker.name, speaker.id)}\n{text}"
    turn_id = digest(request.turn_id, text)
    event = data.memory.turn_event(
        request.conversation_id, turn_id, text, _NOTED, at=request.sent_at, zone=turn.profile.zone
    )
    data.unrecorded.add(turn_id, held(event) if hold else event)
    data.unrecorded.flush()


def _listing(candidates: Candidates, shown: set[str], zone: tzinfo) -> Iterator[str]:
    """Adds the ids that it lists to `shown`."""
    for group, room in zip(candidates.groups, GROUP_CHARACTERS, strict=False):
        for item in group:
            passages = _likeliest([p for p in item.passages if p.id not in shown], candidates.terms)
            if not passages:
                continue
            lines = list(_lines(item, passages, zone))
            room -= sum(map(len, lines))
            if room < 0 and item is not group[0]:
                break
            yield from lines
            shown.update(passage.id for passage in passages)


def _more(candidates: Candidates, deleted: Set[str], shown: set[str]) -> Iterator[str]:
    """List the unseen passages that have the fact's telling words, and add them to `shown`.

    A fact that was often repeated has more copies than one listing holds.
    """
    shown.update(deleted)
    passages = {p.id: (item, p) for item in candidates.items for p in item.passages}
    seen = [passage for id, (_, passage) in passages.items() if id in shown]
    unseen = [found for id, found in passages.items() if id not in shown]

    def is_telling(term: str) -> bool:
        having = best_matches([passage.text for passage in seen], [term])
        return sum(seen[at].id in deleted for at in having) > TELLING_SHARE * len(having)

    terms = list(filter(is_telling, candidates.terms)) if deleted else []
    room = MORE_CHARACTERS
    for position in best_matches([passage.text for _, passage in unseen], terms):
        item, passage = unseen[position]
        place = f"{item.kind}, {passage.part}" if passage.part else item.kind
        line = f"  [{passage.id}] ({place}) {_one_line(passage)}"
        room -= len(line)
        if room < 0:
            break
        shown.add(passage.id)
        yield line


def _likeliest(passages: Sequence[Passage], terms: Sequence[str]) -> list[Passage]:
    """As many as fit, in their order: the first, those that match, their neighbours, the rest."""
    matches = best_matches([passage.text for passage in passages], terms)
    beside = (position + step for position in matches for step in (1, -1))
    kept, room = set(), ITEM_CHARACTERS
    for position in dict.fromkeys([0, *matches, *beside, *range(len(passages))]):
        if 0 <= position < len(passages) and room > 0:
            kept.add(position)
            room -= len(passages[position].text)
    return [passages[position] for position in sorted(kept)]


def _lines(item: Item, passages: Sequence[Passage], zone: tzinfo) -> Iterator[str]:
    yield f"- {item.kind}" + (f", {item.at.astimezone(zone):%Y-%m-%d}" if item.at else "")
    for part, its_passages in groupby(passages, lambda passage: passage.part):
        if part:
            yield f" {part}:"
        yield from (f"  [{passage.id}] {_one_line(passage)}" for passage in its_passages)


def _one_line(passage: Passage) -> str:
    return " ".join(passage.text.split())[: 2 * ITEM_CHARACTERS]
