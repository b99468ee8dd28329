"""The guarantees of docs/delivery.md, judged from what Telegram, the model and the stores saw.

Each function yields what breaks its guarantee.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from agentcore_assistant.inbox import texts
from agentcore_assistant.telegram.ids import telegram_chat_of
from tests.support.faults.plans import KILL, KILL_BOTH, MEMORY
from tests.support.faults.traffic import (
    FAILING,
    SAVED,
    TALLY,
    chats_marked,
    marks_in,
    tally_in,
    tool_rounds,
)
from tests.support.faults.world import TICK, chat_of
from tests.support.sprout import HOUR, actor_of

_COMMAND_REPLIES = {
    "/help": (texts.WELCOME,),
    "/new": (texts.NEW_CONVERSATION,),
    "/usage": ("Today this chat",),
    "/memory": ("Facts", "Notes", "Earlier conversations", texts.NOTHING_KNOWN),
    "/reminders": ("Reminders", texts.NO_REMINDERS),
    "/export": (texts.EXPORTED,),
    "/forget": ("This erases",),
    "/forget confirm": (texts.FORGOTTEN, texts.STILL_ERASING, "This erases"),
}
_CHANGES = {("agent", "dynamodb", f"PutItem {row}") for row in ("note", "reminder")}
# The kinds of message that need Memory for nothing but recall and recording.
_ANSWERED = ("chat", "long", "remind", "weekly", "file", "photo")


@dataclass
class Heard:
    label: str
    text: str
    may_repeat: bool


class Seen:
    def __init__(self, world):
        self.world = world
        self.posted = {posted.label: posted for posted in world.traffic.posted}
        self.invocations = defaultdict(list)
        senders = {}
        for invocation in world.invocations:
            if invocation.receive:
                self.invocations[invocation.label].append(invocation)
                senders |= {id(call.params): (invocation, call) for call in invocation.calls}
        self.heard, self.replies = defaultdict(list), defaultdict(list)
        for chat in world.chats:
            for sent in world.telegram.sent(chat):
                invocation, call = senders[id(sent.params)]
                text = sent.params["filename"] if sent.document else sent.text.strip()
                self.heard[chat].append(
                    Heard(invocation.label, text, _unrecorded(invocation, call))
                )
                if text not in self.replies[invocation.label]:
                    self.replies[invocation.label].append(text)

    @cached_property
    def rows(self):
        scan = self.world.cloud.client("dynamodb").get_paginator("scan")
        return list(scan.paginate(TableName=self.world.sprout.places.table_name).search("Items"))

    @cached_property
    def events(self):
        return self.world.cloud.memory.events(self.world.sprout.memory_id)

    @cached_property
    def records(self):
        return self.world.cloud.memory.records(self.world.sprout.memory_id)

    def marks_of_rows(self, kind):
        rows = (row for row in self.rows if row["sk"]["S"].startswith(f"{kind}#"))
        return Counter(mark for row in rows for mark in set(marks_in(row["body"]["S"])))

    def turns_charged(self):
        charged = Counter()
        for row in self.rows:
            if "turns" in row:
                charged[row["sk"]["S"]] += int(row["turns"]["N"])
        return charged

    @cached_property
    def taken_by(self):
        """By the id of a message's job, the label of the other job whose turn took the message."""
        return {
            call.params["Key"]["sk"]["S"].rpartition("#")[2]: invocation.label
            for invocation in self.world.invocations
            for call in invocation.calls
            if call.took_effect and call.params.get("UpdateExpression") == "SET #taken_by = :job"
        }

    def reply_to(self, posted):
        """Its own reply, or that of the album or burst in which it was answered."""
        taker = self.taken_by.get(f"tg-{posted.update['update_id']}")
        return self.replies.get(posted.label) or self.replies.get(taker, [])

    def reminders_sent(self):
        due = (" ".join(reply) for label, reply in self.replies.items() if label not in self.posted)
        return Counter(mark for text in due for mark in set(marks_in(text)))

    def was_promised(self, posted):
        """Whether the user was told that their change was made, in a chat that still has it."""
        return self.said_saved(posted) and not self.has_forgotten(posted.chat)

    def said_saved(self, posted):
        return any(text.startswith(SAVED) for text in self.reply_to(posted))

    def said_forgotten(self, label):
        return bool({texts.FORGOTTEN, texts.STILL_ERASING} & {*self.replies.get(label, ())})

    def outages(self, label):
        return {call.fault.outage for call in self.faults(label)} - {None}

    def needing_the_owner(self):
        """The dead letters that met an outage of over six hours, or that the user was not told of.

        The second kind counts only if the reply was sent, and its record is what is missing.
        """
        return {
            label
            for label in self.world.dead_lettered
            if any(outage.end - outage.start > 6 * HOUR for outage in self.outages(label))
            or (self.replies[label] and not is_notice(self.replies[label]))
        }

    def faults(self, label):
        return [call for invocation in self.invocations[label] for call in invocation.faults]

    def has_forgotten(self, chat):
        return any(p.chat == chat and p.kind == "/forget confirm" for p in self.posted.values())


def is_notice(reply):
    return bool(reply) and reply[-1].startswith((texts.FAILED, texts.NOT_DELIVERED))


def _unrecorded(invocation, send):
    """Whether a fault fell between this send and the ledger's note of it."""
    later = invocation.calls[[call is send for call in invocation.calls].index(True) + 1 :]
    writes = [call for call in later if call.step.writes_ledger]
    sends = [call for call in later if call.step.name in ("sendMessage", "sendDocument")]
    if send.fault:
        return True
    if any(call.took_effect for call in writes + sends):
        return False
    return invocation.killed or bool(writes)


def every_message_ends_in_an_answer_or_a_notice(seen):
    yield from (f"{label} was never accepted" for label in seen.posted.keys() - seen.world.accepted)
    for label, posted in seen.posted.items():
        reply = [text for text in seen.replies[label] if text != texts.NOT_SCHEDULED]
        if label in seen.world.redriven and reply[1:]:
            reply = [text for text in reply if not is_notice([text])]
        drafts = seen.world.model.answers[label]
        if is_notice(reply):
            asked = str([request["messages"][-3:] for _, request in seen.world.model.calls[label]])
            fine = seen.faults(label) or any(kind in asked for kind in FAILING)
            fine = fine and not (reply[:-1] in drafts or texts.EXPORTED in reply)
        elif posted.kind in _COMMAND_REPLIES:
            fine = any(text.startswith(_COMMAND_REPLIES[posted.kind]) for text in reply)
        elif not reply:
            shared = seen.reply_to(posted)
            fine = is_notice(shared) or posted.mark in " ".join(shared)
        else:
            fine = reply in drafts and posted.mark in reply[0]
        if not fine:
            yield f"{label} ({posted.kind}) ended in {[text[:50] for text in reply]}"


def replies_come_in_the_order_enqueued(seen):
    enqueued = list(dict.fromkeys(label for label, _ in seen.world.enqueued))
    for chat, heard in seen.heard.items():
        answered = [
            label
            for label, _ in groupby(h.label for h in heard if h.label not in seen.world.redriven)
        ]
        if answered != [label for label in enqueued if label in answered]:
            yield f"Chat {chat} was answered in the order {answered}"


def no_finished_answer_is_paid_for_twice(seen):
    """An answer is finished once it has left the agent. It is lost only with all that held it."""
    for label, (first, *_) in seen.world.agents.finished.items():
        for invocation, _ in seen.world.model.calls[label]:
            earlier = [
                i for i in seen.world.agents.finished[label] if i.attempt < invocation.attempt
            ]
            if earlier and not _is_lost(seen, earlier[-1], invocation):
                yield f"{label} was answered on attempt {first.attempt} and {invocation.attempt}"


def _is_lost(seen, answered, asking):
    before = [
        invocation
        for invocation in seen.invocations[asking.label]
        if invocation.attempt < asking.attempt
    ]
    written = {
        call.step.name for invocation in before for call in invocation.calls if call.took_effect
    }
    unreadable = any(call.step.name == "ListEvents" for call in asking.faults)
    in_memory = "CreateEvent" in written and not unreadable
    return not (
        answered.agent is asking.agent or "UpdateItem turn answered" in written or in_memory
    )


def no_model_round_is_paid_for_twice(seen):
    """Once a tool has changed something, no later attempt starts from the beginning."""
    for label, calls in seen.world.model.calls.items():
        acted = [
            invocation.attempt
            for invocation in seen.invocations[label]
            for call in invocation.calls
            if call.step[:3] in _CHANGES and call.took_effect
        ]
        for invocation, request in calls:
            if acted and invocation.attempt > acted[0] and not tool_rounds(request):
                yield f"{label} acted on attempt {acted[0]}, and began again on a later one"


def no_change_is_made_twice_or_lost(seen):
    s3, bucket = seen.world.cloud.client("s3"), seen.world.sprout.places.bucket_name
    adding = [p for p in seen.posted.values() if p.kind == "add" and not seen.has_forgotten(p.chat)]
    for chat in {posted.chat for posted in adding}:
        key = f"{actor_of(chat)}/{TALLY}"
        rows = (row for row in seen.rows if row["pk"]["S"] == actor_of(chat))
        notes = [json.loads(r["body"]["S"])["note"] for r in rows if r["sk"]["S"][:5] == "note#"]
        tallies = {
            "note": "".join(note["text"] for note in notes if note["name"] == TALLY),
            "file": "",
        }
        if s3.list_objects_v2(Bucket=bucket, Prefix=key)["KeyCount"]:
            tallies["file"] = s3.get_object(Bucket=bucket, Key=key)["Body"].read().decode()
        for posted in (posted for posted in adding if posted.chat == chat):
            for where, text in tallies.items():
                count = tally_in(text).count(posted.mark)
                if not seen.was_promised(posted) <= count <= 1:
                    yield f"{posted.mark} is in the {where} {count} times"


def a_notice_says_what_was_done(seen):
    for label, reply in seen.replies.items():
        calls = (call for invocation in seen.invocations[label] for call in invocation.calls)
        acted = any(call.step[:3] in _CHANGES and call.took_effect for call in calls)
        if acted and is_notice(reply) and reply[-1] == texts.FAILED:
            yield f"{label} changed something, and was only told to try again"


def every_due_reminder_arrives(seen):
    """Unless the user was told that it could not be scheduled."""
    sent = seen.reminders_sent()
    for posted in seen.posted.values():
        told = " ".join(seen.reply_to(posted))
        is_set = seen.was_promised(posted) or f'{posted.mark} wording 1"\n' in f"{told}\n"
        excused = texts.NOT_SCHEDULED in told or seen.has_forgotten(posted.chat)
        if posted.kind in ("remind", "halfway") and is_set and not (excused or sent[posted.mark]):
            yield f"The reminder of {posted.label} never came"


def every_answered_turn_is_in_memory_once(seen):
    """Unless its chat or its secret was forgotten. A request to forget is never kept."""
    asked = (str(event["payload"][0]) for event in seen.events)
    recorded = Counter((mark, "[reminder]" in text) for text in asked for mark in marks_in(text))
    yield from (f"{mark} is in Memory {n} times" for (mark, _), n in recorded.items() if n > 1)
    spared = {p.mark for p in seen.posted.values() if p.kind in ("secret", "forget")}
    for label, reply in seen.replies.items():
        marks = (
            set(marks_in(reply[0])) if reply and reply[0].startswith((SAVED, "About")) else set()
        )
        if not (marks & spared or seen.has_forgotten(chat_of(label))):
            for mark in marks:
                if not recorded[mark, label not in seen.posted]:
                    yield f"{label} was answered, and {mark} is not in Memory"


def nothing_forgotten_comes_back(seen):
    world, stored = seen.world, None
    for label, posted in seen.posted.items():
        if posted.kind == "forget" and seen.said_saved(posted):
            forgotten = {world.traffic.secret_of(posted.chat)}
        elif seen.said_forgotten(label):
            first = seen.invocations[label][0].started
            earlier = (p for p in seen.posted.values() if p.chat == posted.chat)
            forgotten = {p.mark for p in earlier if seen.invocations[p.label][0].started < first}
        else:
            continue
        stored = stored or set(marks_in(world.sprout.stored()))
        yield from (f"{mark} is still stored" for mark in forgotten & stored)
        since = seen.invocations[label][-1].started
        for other, calls in world.model.calls.items():
            for invocation, request in calls:
                is_later = chat_of(other) == posted.chat and invocation.started > since
                if is_later and (shown := forgotten & set(marks_in(str(request)))):
                    yield f"{shown} came back in the prompt of {other}"


def a_memory_outage_blocks_no_answer(seen):
    for first, *later in seen.world.receives.values():
        is_message = first.label in seen.posted and seen.posted[first.label].kind in _ANSWERED
        only_memory = first.faults and all(call.step.store == MEMORY for call in first.faults)
        survived = not any(call.fault.kind in (KILL, KILL_BOTH) for call in first.faults)
        model_works = first.label not in seen.world.model.failed
        if is_message and only_memory and survived and model_works and later:
            yield f"{first.label} held its chat because Memory was down"


def no_note_or_reminder_is_created_twice(seen):
    copies = (record for record in seen.records if "/notes/" in record["namespaces"][0])
    pointers = (
        json.loads(s.definition["Target"]["Input"]) for s in seen.world.sprout.schedules.all()
    )
    scheduled = Counter(pointer["reminder_id"] for pointer in pointers if "reminder_id" in pointer)
    counts = {
        "note": seen.marks_of_rows("note"),
        "copy of the note": Counter(m for copy in copies for m in set(marks_in(str(copy)))),
        "reminder": seen.marks_of_rows("reminder"),
        "reminder sent": seen.reminders_sent(),
        "schedule": scheduled,
    }
    for what, count in counts.items():
        yield from (f"{n} of the {what} for {mark}" for mark, n in count.items() if n > 1)

    promises = {
        "note": ("note", "copy of the note"),
        "weekly": ("reminder",),
        "everything": ("note", "copy of the note", "reminder"),
    }
    for label, posted in seen.posted.items():
        if seen.was_promised(posted):
            for what in promises.get(posted.kind, ()):
                if not counts[what][posted.mark]:
                    yield f"{label} was promised a {what}, and has none"


def nothing_crosses_chats(seen):
    world = seen.world
    places = [
        *((int(c.params.get("chat_id", 0)), c.params) for c in world.telegram.calls),
        *((chat_of(i.label), request) for c in world.model.calls.values() for i, request in c),
        *((telegram_chat_of(event["actorId"]), event) for event in seen.events),
        *((telegram_chat_of(r["namespaces"][0].split("/")[2]), r) for r in seen.records),
        *((_chat_of_row(row), row) for row in seen.rows),
        *(
            (telegram_chat_of(actor), call.params)
            for call in world.cloud.calls
            for actor in call.principal.tags.values()
        ),
    ]
    for chat, content in places:
        if others := chats_marked(str(content)) - {chat}:
            yield f"Chat {chat} met the words of {others} in {str(content)[:200]}"
    for chat, heard in seen.heard.items():
        yield from (f"{h.label} was answered in {chat}" for h in heard if chat_of(h.label) != chat)


def _chat_of_row(row):
    kind, _, key = row["pk"]["S"].rpartition("#")
    return None if kind in ("usage", "alias") else telegram_chat_of(f"{key}_1" if kind else key)


def only_an_unrecorded_chunk_repeats(seen):
    for heard in seen.heard.values():
        said = set()
        for previous, current in pairwise([None, *heard]):
            excused = previous and previous.may_repeat and previous.text == current.text
            if (current.label, current.text) in said and not excused:
                yield f"{current.label} heard {current.text[:50]!r} again"
            said.add((current.label, current.text))


def a_failing_message_holds_its_chat_under_a_minute(seen):
    """Less the waits that other faults imposed on it, which the next guarantee bounds."""
    visibility = seen.world.visibility
    for receives in seen.world.receives.values():
        held = sum(
            0
            if _is_hidden_in_full(invocation, visibility)
            else _held(invocation) - invocation.imposed_seconds
            for invocation in receives
        )
        if held >= 60 and not any(map(_waits, receives)):
            yield f"{receives[0].label} held its chat for {held:.0f} s"


def _waits(invocation):
    """Whether it met an outage that a job is meant to wait out."""
    return any(call.fault.outage and call.step.store != MEMORY for call in invocation.faults)


def _held(invocation):
    return invocation.seconds + invocation.ended - invocation.started


def _is_hidden_in_full(invocation, visibility):
    refused = any(call.step.name == "ChangeMessageVisibility" for call in invocation.faults)
    return (invocation.killed or refused) and invocation.ended - invocation.started > visibility


def a_crash_holds_its_chat_for_one_visibility_time_out(seen):
    for receives in seen.world.receives.values():
        for crashed, following in pairwise(receives):
            waited = following.started - crashed.started
            if not following.faults and following.ended - following.started > 60:
                waited = following.ended - crashed.started  # It could not resume.
            # In an outage, it may have died after asking for the longer delay that it is meant to.
            is_waiting = _waits(crashed) or (_waits(following) and _set_its_delay(crashed))
            if crashed.killed and not is_waiting and waited > seen.world.visibility + 2 * TICK:
                yield f"{crashed.label} waited {waited:.0f} s after a crash"


def _set_its_delay(invocation):
    return any(c.step.name == "ChangeMessageVisibility" and c.took_effect for c in invocation.calls)


def no_other_chat_is_held_up(seen):
    """A message starts as soon as it is enqueued, or as soon as its own chat's last one ends."""
    moments = defaultdict(list)
    for label, at in seen.world.enqueued:
        moments[label].append(at)
    free_at = defaultdict(float)
    for first, *later in seen.world.receives.values():
        chat, enqueued = chat_of(first.label), moments[first.label]
        ready = max(free_at[chat], max(at for at in enqueued if at <= first.started))
        if first.started > ready + TICK:
            yield f"{first.label} waited {first.started - ready:.0f} s for no message of its chat"
        free_at[chat] = [first, *later][-1].ended


def the_total_misses_no_charge(seen):
    charged = seen.turns_charged()
    total = charged.pop("total", 0)
    if total < sum(charged.values()):
        yield f"The chats were charged {sum(charged.values())} turns, and the total {total}"


GUARANTEES = (
    every_message_ends_in_an_answer_or_a_notice,
    replies_come_in_the_order_enqueued,
    no_finished_answer_is_paid_for_twice,
    no_model_round_is_paid_for_twice,
    no_change_is_made_twice_or_lost,
    no_note_or_reminder_is_created_twice,
    a_notice_says_what_was_done,
    every_due_reminder_arrives,
    every_answered_turn_is_in_memory_once,
    nothing_forgotten_comes_back,
    a_memory_outage_blocks_no_answer,
    nothing_crosses_chats,
    only_an_unrecorded_chunk_repeats,
    a_failing_message_holds_its_chat_under_a_minute,
    a_crash_holds_its_chat_for_one_visibility_time_out,
    no_other_chat_is_held_up,
    the_total_misses_no_charge,
)


def broken(world):
    seen = Seen(world)
    found = {guarantee.__name__: list(guarantee(seen)) for guarantee in GUARANTEES}
    return {name: breaches for name, breaches in found.items() if breaches}


def kills(world):
    return {
        (call.step.process, call.step.name, call.fault.after)
        for invocation in world.invocations
        for call in invocation.faults
        if call.fault.kind in (KILL, KILL_BOTH)
    }
