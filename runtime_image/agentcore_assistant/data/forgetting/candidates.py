"""Finds what may state a fact: by meaning, by words, and by what was made from what.

A record carries the time of the message that it came from, and a summary its conversation. Those
links find a copy that shares no word with the fact, such as one in another language.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, TypeVar

from agentcore_assistant.data.deletions import EXTRACTION_TIME, LISTING_LAG
from agentcore_assistant.data.forgetting import items
from agentcore_assistant.data.forgetting.items import STATEMENTS, Candidates, File, Item, PastTurn
from agentcore_assistant.data.forgetting.members import own_record_items, own_turn_items
from agentcore_assistant.data.index import END_OF_TIME, MessageDatabase, PastMessage
from agentcore_assistant.data.profile import Profile
from agentcore_assistant.data.progress import progress_key
from agentcore_assistant.data.rows import Refused
from agentcore_assistant.data.words import best_matches, search_terms
from agentcore_assistant.memory import Record
from agentcore_assistant.memory.base import PAGE_SIZE
from agentcore_assistant.settings.memory import RecordKind

if TYPE_CHECKING:
    from agentcore_assistant.data.actor import ActorData

T = TypeVar("T")

MAX_WORDINGS = 4
MAX_WORDING_CHARACTERS = 1000
# Memory cannot search by words, so this many pages of each kind are searched here.
LISTED_PAGES = 5
MESSAGE_MATCHES = 60
# How many of the best records and turns have their links followed.
LINKS = 4
LINKED_CONVERSATIONS = 12

_KINDS: tuple[list[RecordKind], ...] = (
    ["fact"],
    ["preference"],
    ["summary", "episode", "reflection"],
)
_READERS = 12


def find_candidates(
    data: "ActorData", wordings: Sequence[str], now: datetime, turn_id: str = ""
) -> Candidates:
    """Search everything for a fact. Raises if any store cannot be read, since it may hold it.

    A member of a group is offered what they said or made, and the records made from their turns.
    """
    wordings = [wording for wording in wordings if wording.strip()][:MAX_WORDINGS]
    if not wordings or max(map(len, wordings)) > MAX_WORDING_CHARACTERS:
        raise Refused(f"State the fact in 1 to {MAX_WORDING_CHARACTERS:,} characters")
    terms = search_terms(" ".join(wordings))
    data.unrecorded.flush()
    pinned = data.migrated()

    def visible(records: Iterable[Record]) -> list[Record]:
        return [r for r in pinned.deletions.filter(records) if not data.memory.is_shared(r)]

    with ThreadPoolExecutor(_READERS) as pool:
        search = partial(data.memory.recall, limit=PAGE_SIZE)
        searches = [[pool.submit(search, text, kinds=k) for k in _KINDS] for text in wordings]
        listings = [pool.submit(_first_pages, data, kinds) for kinds in _KINDS]
        others = [pool.submit(read, data) for read in (_notes, _files, _reminders)]
        unstored = pool.submit(_unstored_turns, data, turn_id)
        data.messages.load()
        data.messages.sync(now)

        near = [[r for kind in kinds for r in visible(kind.result())] for kinds in searches]
        listed = [record for listing in listings for record in listing.result()]
        # A neighbour that was merged into a late record would be written again afterwards.
        neighbours = pinned.deletions.late.neighbours if pinned.deletions.late else ()
        records = _unique([*chain.from_iterable(near), *visible([*listed, *neighbours])])
        statements = _by_meaning_and_words(near, records, terms, statements=True)
        summaries = _by_meaning_and_words(near, records, terms, statements=False)

        with data.messages.database() as database:
            since = now - data.messages.retention
            rankings = _rank_messages(database, terms, statements, summaries, since)
            turns = own_turn_items(data, _turns(database, rankings))
        of_conversation = partial(_first_pages, data, ["summary", "episode"])
        linked = visible(chain.from_iterable(pool.map(of_conversation, _conversations(rankings))))

    def record_items(*ranked: Sequence[Record]) -> list[Item]:
        best = _unique(_in_turn(*map(_unique, ranked)))
        if data.editor.is_administrator:
            return list(map(items.record_item, best))
        return own_record_items(data, best, _made_from(turns, best))

    related = search_terms(" ".join(record.text for record in statements[:1]))
    groups = [
        record_items(statements, _made_from(turns[: 2 * LINKS], statements)),
        _in_turn(turns, _by_words(unstored.result(), terms, related)),
        # Twice as many come by their links, since a summary's words are seldom the fact's.
        record_items(linked[::2], linked[1::2], summaries),
        *(_by_words(found.result(), terms, related) for found in others),
        _profile(data, pinned.profile),
    ]
    return Candidates(groups, terms, complete_until(listed, now), turn_id)


def complete_until(listed: Iterable[Record], now: datetime) -> datetime:
    """The time up to which a listing shows what was created."""
    return max([now - LISTING_LAG, *(record.created_at for record in listed if record.created_at)])


def other_items(data: "ActorData", profile: Profile) -> list[Item]:
    """All that is neither a record nor a message."""
    return [*_notes(data), *_files(data), *_reminders(data), *_profile(data, profile)]


def _profile(data: "ActorData", profile: Profile) -> list[Item]:
    fields = profile if data.editor.is_administrator else ()
    return [items.profile_item(name, value) for name, value in fields if value]


def _unstored_turns(data: "ActorData", turn_id: str) -> list[Item]:
    """The turns that Memory has rejected, and the failed ones, which a redrive may run again."""
    found = [
        items.turn_item(
            row.event.conversation_id,
            row.turn.key,
            row.turn.at,
            {message.role: message.text for message in row.turn.messages},
        )
        for row in data.unrecorded.all()
    ]
    failed = ((key, progress.turn) for key, progress in data.progress.all().items())
    found += (
        items.turn_item(turn.conversation_id, key, turn.at, {"user": turn.message})
        for key, turn in failed
        if key != progress_key(turn_id)
    )
    return own_turn_items(data, found)


def _notes(data: "ActorData") -> list[Item]:
    notes = sorted(data.notes.all(), key=lambda note: note.at)
    return [items.note_item(note) for note in notes if data.editor.may_change(note.made_by)]


def _files(data: "ActorData") -> list[Item]:
    versions = data.files.read_versions()
    makers = data.files.makers(version for version, _ in versions)
    by_name = defaultdict(list)
    for version, text in versions:
        if data.editor.may_change(makers.get(version.name)):
            by_name[version.name].append((version, text))
    return [items.file_item(File(*file)) for file in reversed(by_name.items())]


def _reminders(data: "ActorData") -> list[Item]:
    reminders = data.reminders.all()
    return [items.reminder_item(r) for r in reminders if data.editor.may_change(r.made_by)]


def _first_pages(
    data: "ActorData", kinds: Sequence[RecordKind], conversation_id: str | None = None
) -> list[Record]:
    listing = data.memory.list_records(kinds, conversation_id)
    while not listing.complete and listing.pages_read < LISTED_PAGES:
        listing.read_page()
    return listing.items


def _by_meaning_and_words(
    near: Sequence[Sequence[Record]],
    records: Sequence[Record],
    terms: Sequence[str],
    *,
    statements: bool,
) -> list[Record]:
    """`near` has each wording's results. Their scores cannot be compared with one another."""
    records, *near = (
        [record for record in group if (record.kind in STATEMENTS) == statements]
        for group in (records, *near)
    )
    by_meaning = (sorted(found, key=lambda record: -(record.score or 0)) for found in near)
    matches = best_matches([record.content for record in records], terms)
    by_words = [records[position] for position in matches]
    return _unique([*_in_turn(by_words, *by_meaning), *records])


def _rank_messages(
    database: MessageDatabase,
    terms: Sequence[str],
    statements: Sequence[Record],
    summaries: Sequence[Record],
    since: datetime,
) -> Sequence[list[PastMessage]]:
    def matching(words: Sequence[str]) -> list[PastMessage]:
        ids = database.search(words, (since, END_OF_TIME), MESSAGE_MATCHES)
        found = database.get(ids)
        return [found[id] for id in ids]

    def sources_of(records: Sequence[Record]) -> list[PastMessage]:
        periods = ((record.at - EXTRACTION_TIME, record.at) for record in records[:LINKS])
        batches = (database.during(period, 2 * LINKS, newest_first=True) for period in periods)
        return [message for batch in batches for message in batch]

    related = search_terms(" ".join(record.text for record in statements[:2]))
    return (
        matching(terms),
        sources_of(statements),
        matching([term for term in related if term not in terms]),
        sources_of(summaries),
        # These may have no records yet.
        database.during((since, END_OF_TIME), 2 * LINKS, newest_first=True),
    )


def _conversations(rankings: Sequence[list[PastMessage]]) -> list[str]:
    ids = (list(dict.fromkeys(m.conversation_id for m in ranking)) for ranking in rankings)
    return list(dict.fromkeys(_in_turn(*ids)))[:LINKED_CONVERSATIONS]


def _turns(database: MessageDatabase, rankings: Sequence[list[PastMessage]]) -> Iterator[Item]:
    # The user's side of a turn has an even id, and the answer the next one.
    ids = _in_turn(*(list(dict.fromkeys(m.id & ~1 for m in ranking)) for ranking in rankings))
    messages = database.get(id + side for id in ids for side in (0, 1))
    for id in dict.fromkeys(ids):
        sides = [messages[side] for side in (id, id + 1) if side in messages]
        first = sides[0]
        texts: dict[str, str] = {side.role: side.text for side in sides}
        yield items.turn_item(first.conversation_id, first.turn_key, first.at, texts)


def _made_from(found: Sequence[Item], records: Sequence[Record]) -> list[Record]:
    turns = (item.source for item in found if isinstance(item.source, PastTurn))
    return [
        record
        for turn in turns
        for record in records
        if record.conversation_id == turn.conversation_id
        or (not record.conversation_id and turn.at <= record.at <= turn.at + EXTRACTION_TIME)
    ]


def _by_words(found: Sequence[Item], *terms: Sequence[str]) -> list[Item]:
    """Those that match first, and then the others from the last."""
    texts = [item.text for item in found]
    matches = (position for words in terms for position in best_matches(texts, words))
    return [found[position] for position in dict.fromkeys([*matches, *range(len(found))[::-1]])]


def _in_turn(*rankings: Sequence[T]) -> list[T]:
    """The first of each ranking, then the second of each, and so on."""
    return [item for row in zip_longest(*rankings) for item in row if item is not None]


def _unique(records: Iterable[Record]) -> list[Record]:
    unique: dict[str, Record] = {}
    for record in records:
        unique.setdefault(record.id, record)
    return list(unique.values())
