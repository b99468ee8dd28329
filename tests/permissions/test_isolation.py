"""Each access that was made for one chat is denied once it is pointed at anything else."""

import copy
import json
import re
from dataclasses import asdict, replace

import pytest

from agentcore_assistant.settings.data import ACTOR_TAG
from tests.support.iam.simulator import Access
from tests.support.sprout import ADA, BEN, actor_of

TAG, REQUEST_TAG = f"aws:PrincipalTag/{ACTOR_TAG}", f"aws:RequestTag/{ACTOR_TAG}"
ACTOR, NAMESPACE, PATH, SOURCE = (
    f"bedrock-agentcore:{key}"
    for key in ("actorId", "namespace", "namespacePath", "sourceNamespace")
)
READS = ("bedrock-agentcore:ListMemoryRecords", "bedrock-agentcore:RetrieveMemoryRecords")
OWN, OTHER = actor_of(ADA), actor_of(BEN)
SIBLING = f"{OWN}2"


def aimed(access, pattern, replacement):
    """The same caller and session tag, with the target rewritten."""
    target = json.dumps(asdict(access.having({TAG: None})))
    rewritten = Access(**json.loads(re.sub(pattern, replacement, target)))
    return rewritten.having({TAG: access.context.get(TAG)})


def in_both_forms(accesses):
    for access in accesses:
        yield access
        if access.action in READS:
            context = access.context
            yield access.having({NAMESPACE: context.get(PATH), PATH: context.get(NAMESPACE)})


def data_accesses(tour, own):
    """Key use is left out: it goes through a service that has judged the data access first."""
    mine = (a for a in tour.by_code if a.context.get(TAG, own) == own and a != aimed(a, own, OTHER))
    return list(in_both_forms(a for a in mine if not a.action.startswith("sts:")))


def of_chat(tour):
    return [access for access in data_accesses(tour, OWN) if TAG in access.context]


def of_canary(tour):
    role = tour.template.at("Canary/Role").name
    [actor] = {a.context[ACTOR] for a in tour.by_code if a.caller == role and ACTOR in a.context}
    return actor, data_accesses(tour, actor)


def another_chat(tour):
    return [aimed(access, OWN, other) for access in of_chat(tour) for other in (OTHER, SIBLING)]


def the_parent_path(tour):
    for access in of_chat(tour):
        if access != aimed(access, f"{OWN}/", ""):
            yield aimed(access, f'{OWN}/[^"]*', "file" if OWN in access.resource else "")
            yield aimed(access, f'{OWN}/[^"]*', OWN)


def no_tag(tour):
    return [access.having({TAG: None}) for access in of_chat(tour)]


def a_tag_with_a_slash(tour):
    memory = [access for access in of_chat(tour) if "agentcore" in access.action]
    return [aimed(access, OWN, f"{OWN}/x").having({TAG: f"{OWN}/x"}) for access in memory]


def two_namespaces_at_once(tour):
    """One's own in one parameter, and another's in the other."""
    for own, accesses in [(OWN, of_chat(tour)), of_canary(tour)]:
        for access in accesses:
            mine = access.context.get(NAMESPACE) or access.context.get(PATH)
            second = (
                PATH if access.action in READS else SOURCE if SOURCE in access.context else None
            )
            if second:
                theirs = mine.replace(own, OTHER)
                yield access.having({NAMESPACE: mine, second: theirs})
                yield access.having({NAMESPACE: theirs, second: mine})


def the_ledger_from_a_chat(tour):
    rows = [access for access in of_chat(tour) if access.action.startswith("dynamodb:")]
    partitions = ("chat#tg_42", "usage#2027-01-01", "album#tg_42", "alias#42", "webhook#any")
    yield from (aimed(access, OWN, partition) for access in rows for partition in partitions)
    yield replace(rows[0], action="dynamodb:Scan").having({"dynamodb:LeadingKeys": None})


def a_chat_from_any_other_role(tour):
    roles = tour.policies.identity.keys() - {tour.template.at("DataRole").name}
    return [replace(a, caller=role).having({TAG: None}) for a in of_chat(tour) for role in roles]


def a_chat_from_the_canary(tour):
    actor, accesses = of_canary(tour)
    return [aimed(access, actor, OWN) for access in accesses]


def a_chats_partition_from_a_handler(tour):
    rows = (a for a in tour.by_code if a.action.startswith("dynamodb:") and TAG not in a.context)
    return [access.having({"dynamodb:LeadingKeys": [OWN]}) for access in rows]


def a_session_for_no_single_actor(tour):
    worker = tour.template.at("Worker/Role").name
    for access in tour.by_code:
        if access.action.startswith("sts:"):
            yield access.having({REQUEST_TAG: None, "aws:TagKeys": None})
            yield access.having({REQUEST_TAG: ""})
            yield access.having({REQUEST_TAG: f"{OWN}/x"})
            yield access.having({"aws:TagKeys": [ACTOR_TAG, "admin"]})
            yield from (replace(access, caller=r) for r in tour.policies.identity if r != worker)


def around_the_intended_service(tour):
    """The key without a service, a model without its profile, a role for another's resource."""
    routes = ("kms:ViaService", "bedrock:InferenceProfileArn", "iam:PassedToService")
    for access in tour.by_code + tour.by_platform:
        for key in access.context.keys() & {*routes, "aws:SourceAccount", "aws:SourceArn"}:
            yield access.having({key: None})


def another_runtime(tour):
    calls = (access for access in tour.by_code if ":runtime/" in access.resource)
    return [aimed(access, r":runtime/\w+", ":runtime/Other") for access in calls]


def a_transcript_in_another_bucket(tour):
    bucket = "transcribe:OutputBucketName"
    jobs = (access for access in of_chat(tour) if bucket in access.context)
    return [access.having({bucket: other}) for access in jobs for other in ("elsewhere", None)]


FORBIDDEN = [
    another_chat,
    the_parent_path,
    no_tag,
    a_tag_with_a_slash,
    two_namespaces_at_once,
    the_ledger_from_a_chat,
    a_chat_from_any_other_role,
    a_chat_from_the_canary,
    a_chats_partition_from_a_handler,
    a_session_for_no_single_actor,
    around_the_intended_service,
    another_runtime,
    a_transcript_in_another_bucket,
]


def test_the_accesses_that_are_rewritten_cover_every_data_action_and_are_allowed(tour, simulator):
    statements = tour.policies.identity[tour.template.at("DataRole").name]
    granted = {
        a for statement in statements for a in statement["Action"] if not a.startswith("kms:")
    }
    assert {access.action for access in of_chat(tour)} == granted
    assert simulator.denied(tour.policies, of_chat(tour)) == []


@pytest.mark.parametrize("forbidden", FORBIDDEN)
def test_it_is_denied(tour, simulator, forbidden):
    accesses = list(forbidden(tour))
    assert accesses
    assert simulator.allowed(tour.policies, accesses) == []


def loosened(statement):
    """The statement without one of its conditions, or without the tag in its resource."""
    for operator, keys in statement.get("Condition", {}).items():
        for key in keys:
            weaker = copy.deepcopy(statement)
            del weaker["Condition"][operator][key]
            weaker["Condition"] = {
                name: operands for name, operands in weaker["Condition"].items() if operands
            }
            yield f"{operator} {key}", weaker
    if TAG in str(statement.get("Resource")):
        yield "the tag", statement | {"Resource": statement["Resource"].replace(f"${{{TAG}}}", "*")}


def test_removing_any_one_condition_lets_something_forbidden_through(tour, simulator):
    policies = tour.policies
    forbidden = list(dict.fromkeys(access for attempts in FORBIDDEN for access in attempts(tour)))
    trust = {arn: policy for arn, policy in policies.resource.items() if ":role/" in arn}
    idle, tried = [], 0
    for owner, statements in (policies.identity | trust).items():
        for statement in statements:
            its_own = (a for a in forbidden if owner in (a.caller, a.resource))
            relevant = [access for access in its_own if access.action in statement["Action"]]
            for change, weaker in loosened(statement):
                side = "resource" if owner in trust else "identity"
                changed = replace(policies, **{side: getattr(policies, side) | {owner: [weaker]}})
                tried += 1
                if not simulator.allowed(changed, relevant):
                    idle.append(f"{owner} {statement['Action']}: {change}")
    assert tried
    assert not idle, "\n".join(["No forbidden access depends on these:", *idle])
