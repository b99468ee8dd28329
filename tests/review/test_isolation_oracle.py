"""The verdicts on isolation, held against an outside IAM simulator on seeded random policies."""

import random
from types import SimpleNamespace

from agentcore_review import diff
from agentcore_review.reader.app import load
from agentcore_review.reporting import permissions
from tests.support.iam.simulator import Access

OURS, ACCOUNT = "bedrock-agentcore", "123456789012"
ARN = f"arn:aws:{OURS}:us-east-1:{ACCOUNT}:memory/garden-0123456789"
ROLE_ARN, WORKER_ARN = (f"arn:aws:iam::{ACCOUNT}:role/{name}" for name in ("Data", "Worker"))
TAG, TAG_KEY = "${aws:PrincipalTag/actor}", "aws:RequestTag/actor"
ACTOR, NAMESPACE, PATH = (f"{OURS}:{key}" for key in ("actorId", "namespace", "namespacePath"))
EVENTS, SEARCH, GET = (
    f"{OURS}:{name}" for name in ("ListEvents", "RetrieveMemoryRecords", "GetMemoryRecord")
)
OTHERS = ("bob", "boss", "alice2", "malice", "ALICE")
CASES = 60

OPERATORS = [
    *4 * ["StringEquals", "StringLike", "StringLike"],
    *("StringLikeIfExists", "StringEqualsIgnoreCase", "StringNotEquals", "StringNotLike"),
    *("ForAllValues:StringLike", "ForAnyValue:StringLike"),
]
ACTORS = [*6 * [TAG], f"{TAG}*", f"*{TAG}", "*", "boss", [TAG, "boss"]]
PLACES = [
    *3 * [f"/app/{TAG}/*", f"/app/{TAG}/facts/"],
    *(f"/app/{TAG}", f"/app/{TAG}*", "/app/*", "/app/", "/app/*/facts/", "/app/boss/*", "/faq/*"),
]


def random_statement(rng):
    action, key, values = rng.choice(
        [
            (EVENTS, ACTOR, ACTORS),
            (SEARCH, NAMESPACE, PLACES),
            (SEARCH, PATH, PLACES),
            (GET, NAMESPACE, PLACES),
        ]
    )
    statement = {
        "Effect": rng.choice([*5 * ["Allow"], "Deny"]),
        "Action": rng.choice([action, action, [EVENTS, SEARCH, GET]]),
        "Resource": rng.choice([ARN, ARN, "*", ARN.replace("0123456789", "*")]),
        "Condition": {rng.choice(OPERATORS): {key: rng.choice(values)}},
    }
    if rng.random() < 0.2:
        statement["Condition"]["Null"] = {
            rng.choice([NAMESPACE, PATH]): rng.choice(["true", "false"])
        }
    if rng.random() < 0.07:
        del statement["Condition"]
    return statement


def template(statements, trust=None):
    trust = trust or trusting({"StringLike": {TAG_KEY: "?*"}})
    strategy = {"Name": "facts", "NamespaceTemplates": ["/app/{actorId}/facts/"]}
    memory = {"Name": "garden", "MemoryStrategies": [{"SemanticMemoryStrategy": strategy}]}
    role = {
        "AssumeRolePolicyDocument": {"Statement": trust},
        "Policies": [{"PolicyDocument": {"Statement": statements}}],
    }
    return {
        "Resources": {
            "Memory": {"Type": "AWS::BedrockAgentCore::Memory", "Properties": memory},
            "Data": {"Type": "AWS::IAM::Role", "Properties": role},
        }
    }


def trusting(condition):
    actions = ["sts:AssumeRole", "sts:TagSession"]
    statement = {"Effect": "Allow", "Principal": {"AWS": WORKER_ARN}, "Action": actions}
    return [statement | ({"Condition": condition} if condition else {})]


def requests_for(user):
    """What alice could ask for to see the user's data. A path matches by prefix."""
    namespace = f"/app/{user}/facts/"
    yield EVENTS, {ACTOR: user}
    yield from ((action, {NAMESPACE: namespace}) for action in (SEARCH, GET))
    paths = ["/", "/app", "/app/", "/app/alice", f"/app/{user}", f"/app/{user}/", namespace[:-1]]
    yield from ((SEARCH, {PATH: p}) for p in (*paths, namespace) if namespace.startswith(p))


def reached(simulator, statements, users):
    """(action, user) for each request that the simulator lets alice make. None is no key."""
    asked = [(user, *request) for user in users for request in requests_for(user)]
    asked += [(None, action, {}) for action in (EVENTS, SEARCH, GET)]
    accesses = [
        (user, Access("Data", action, ARN, keys | {"aws:PrincipalTag/actor": "alice"}))
        for user, action, keys in asked
    ]
    policies = SimpleNamespace(identity={"Data": statements}, resource={}, account=ACCOUNT)
    allowed = simulator.allowed(policies, [access for _, access in accesses])
    return {(access.action, user) for user, access in accesses if access in allowed}


def test_the_report_calls_a_role_confined_just_when_the_simulator_does(simulator):
    rng, verdicts = random.Random(15), []
    for _ in range(CASES):
        statements = [random_statement(rng) for _ in range(rng.randint(1, 3))]
        rows = permissions(load(template(statements))).memory_access
        whose = {words for row in rows for words in row.whose}
        users = {user for _, user in reached(simulator, statements, ("alice", *OTHERS))}
        verdicts.append(bool(users - {"alice"}))
        assert bool(whose - {"the user in aws:PrincipalTag/actor"}) == verdicts[-1], statements
        assert bool(whose) == bool(users), statements
    assert CASES / 4 < sum(verdicts) < CASES * 3 / 4


def test_the_guard_fails_just_when_the_simulator_finds_another_user_in_reach(simulator):
    def confined(action, key, value):
        condition = {"StringLike": {key: value}}
        return {"Effect": "Allow", "Action": action, "Resource": ARN, "Condition": condition}

    old = [confined(EVENTS, ACTOR, TAG), confined(SEARCH, PATH, f"/app/{TAG}/*")]
    assert reached(simulator, old, OTHERS) == set()
    rng, verdicts = random.Random(16), []
    for _ in range(CASES):
        new = [s for s in old if rng.random() < 0.7]
        new += [random_statement(rng) for _ in range(rng.randint(1, 2))]
        verdicts.append(bool(reached(simulator, new, OTHERS)))
        assert bool(diff(template(old), template(new)).findings) == verdicts[-1], new
    assert CASES / 4 < sum(verdicts) < CASES * 3 / 4


TRUST_TESTS = [
    ("StringLike", TAG_KEY, "?*"),
    ("StringLikeIfExists", TAG_KEY, "?*"),
    ("StringNotLike", TAG_KEY, "*/*"),
    ("StringEquals", TAG_KEY, TAG),
    ("Null", TAG_KEY, "false"),
    ("ForAllValues:StringEquals", "aws:TagKeys", "actor"),
    ("ForAnyValue:StringEquals", "aws:TagKeys", "actor"),
]


def admitted(simulator, trust):
    """The tags, other than its own, with which the worker can assume the role."""
    policies = SimpleNamespace(identity={}, resource={ROLE_ARN: trust}, account=ACCOUNT)
    accesses = {
        tag: Access(
            "Worker", "sts:AssumeRole", ROLE_ARN, {"aws:PrincipalTag/actor": "alice"}
        ).having({TAG_KEY: tag, "aws:TagKeys": tag and ["actor"]})
        for tag in (None, "bob", "bob/facts")
    }
    allowed = simulator.allowed(policies, accesses.values())
    return {tag for tag, access in accesses.items() if access in allowed}


def test_the_guard_fails_just_when_the_simulator_admits_a_new_session(simulator):
    own = {"StringEquals": {ACTOR: TAG}}
    statements = [{"Effect": "Allow", "Action": EVENTS, "Resource": ARN, "Condition": own}]
    rng, verdicts = random.Random(17), []
    for _ in range(CASES):
        old, new = (
            trusting({op: {key: value} for op, key, value in rng.sample(TRUST_TESTS, count)})
            for count in (rng.randint(1, 3), rng.randint(0, 3))
        )
        verdicts.append(bool(admitted(simulator, new) - admitted(simulator, old)))
        found = diff(template(statements, old), template(statements, new)).findings
        assert bool(found) == verdicts[-1], (old, new)
    assert CASES / 4 < sum(verdicts) < CASES * 3 / 4
