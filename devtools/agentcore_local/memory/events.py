"""Short-term memory: the operations on events, sessions and actors."""

import secrets
from datetime import timedelta

from agentcore_local.calls import Document, not_found
from agentcore_local.memory.contents import Contents
from agentcore_local.memory.search import passes

EMPTY_SESSION_LIFETIME = timedelta(days=1)

_EVENT_FIELDS = ("actorId", "sessionId", "payload", "branch", "metadata")


def path_of(actor: str, session: str = "") -> str:
    """Where a session's documents are stored. An actor id may hold a slash, but no space."""
    return f"{actor} {session}"


def create_event(memory: Contents, params: Document) -> Document:
    token = f"event {params.get('clientToken')}"
    if "clientToken" in params and (earlier := memory.tokens.get(token)):
        known = memory.events.get(earlier["eventId"])
        return {"event": known or _event(memory, params) | earlier}
    event = _event(memory, params)
    now = memory.behaviour.clock.now()
    path = path_of(event["actorId"], event["sessionId"])
    memory.events.put(event["eventId"], event, path)
    memory.tokens.put(token, {"eventId": event["eventId"]})
    if memory.sessions.get(path) is None:
        session = {"actorId": event["actorId"], "sessionId": event["sessionId"], "createdAt": now}
        memory.sessions.put(path, session, path)
    if params.get("extractionMode") != "SKIP":
        due = now + timedelta(seconds=memory.behaviour.extraction_delay)
        variables = params.get("extractionConfig", {}).get("namespaceVariables", {})
        memory.pending.put(event["eventId"], {"event": event, "due": due, "variables": variables})
    return {"event": event}


def _event(memory: Contents, params: Document) -> Document:
    at = params["eventTimestamp"]
    at -= timedelta(microseconds=at.microsecond % 1000)  # The service keeps only milliseconds.
    return {
        "memoryId": memory.definition.id,
        "eventId": f"{round(at.timestamp() * 1000):019}#{secrets.token_hex(4)}",
        "eventTimestamp": at,
        "sessionId": secrets.token_hex(16),
        **{name: params[name] for name in _EVENT_FIELDS if name in params},
    }


def get_event(memory: Contents, params: Document) -> Document:
    event = memory.events.get(params["eventId"])
    if event is None or any(event[name] != params[name] for name in ("actorId", "sessionId")):
        raise not_found(f"Event {params['eventId']} not found")
    return {"event": event}


def delete_event(memory: Contents, params: Document) -> Document:
    get_event(memory, params)
    memory.events.delete(params["eventId"])
    return {"eventId": params["eventId"]}


def list_events(memory: Contents, params: Document) -> Document:
    """List events, newest first. Filters apply after paging, so any page can be empty."""
    path = path_of(params["actorId"], params["sessionId"])
    if memory.sessions.get(path) is None:
        raise not_found(f"Session {params['sessionId']} not found")
    ranked = [(f"{s.id[:19]}{s.position:012}", s.body) for s in memory.events.at(path)]
    page = memory.page("events", ranked, params)
    filters = params.get("filter", {}).get("eventMetadata", ())
    hidden: Document = {} if params.get("includePayloads", True) else {"payload": []}
    events = [e | hidden for e in page["events"] if passes(filters, e.get("metadata", {}))]
    return page | {"events": events}


def list_sessions(memory: Contents, params: Document) -> Document:
    sessions = memory.sessions.under(path_of(params["actorId"]))
    if not sessions:
        raise not_found(f"Actor {params['actorId']} not found")
    oldest_empty = memory.behaviour.clock.now() - EMPTY_SESSION_LIFETIME
    ranked = [
        (f"{session.position:012}", session.body)
        for session in sessions
        if ("filter" not in params and session.body["createdAt"] > oldest_empty)
        or memory.events.at(session.id)
    ]
    return memory.page("sessionSummaries", ranked, params)


def list_actors(memory: Contents, params: Document) -> Document:
    actors = {session.body["actorId"] for session in memory.sessions.under()}
    return memory.page("actorSummaries", [(a, {"actorId": a}) for a in actors], params)


OPERATIONS = (create_event, get_event, delete_event, list_events, list_sessions, list_actors)
