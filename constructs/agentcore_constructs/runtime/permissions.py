"""The grants of a runtime's execution role."""

from collections.abc import Sequence

from aws_cdk import ArnFormat, Stack
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrockagentcore import IMemory

from agentcore_constructs.iam import AGENTCORE, allow, allow_wildcard, grant_key_use
from agentcore_constructs.nag import acknowledge_wildcard

LOG_GROUP_PREFIX = "/aws/bedrock-agentcore/runtimes/"

# What `grant_recall` and `grant_record` allow, for a memory whose namespaces are unknown.
_RECALL_AND_RECORD = (
    "BatchCreateMemoryRecords",
    "BatchUpdateMemoryRecords",
    "CreateEvent",
    "ListEvents",
    "ListMemoryRecords",
    "ListSessions",
    "RetrieveMemoryRecords",
)


def grant_logging(holder: iam.Role | iam.Policy, runtime_name: str) -> None:
    actions = ["CreateLogGroup", "CreateLogStream", "DescribeLogStreams", "PutLogEvents"]
    allow_on_log_groups(holder, [f"logs:{action}" for action in actions], runtime_name)
    _allow_without_resource(holder, "logs:DescribeLogGroups")


def allow_on_log_groups(
    holder: iam.Role | iam.Policy, actions: Sequence[str], runtime_name: str
) -> None:
    """A name holds no hyphen, so the pattern matches no other runtime's groups."""
    groups = Stack.of(holder).format_arn(
        service="logs",
        resource="log-group",
        resource_name=f"{LOG_GROUP_PREFIX}{runtime_name}-*",
        arn_format=ArnFormat.COLON_RESOURCE_NAME,
    )
    reason = "The runtime's log groups end in an id that does not exist before the runtime does."
    allow_wildcard(holder, actions, groups, reason)


def grant_pull(holder: iam.Role | iam.Policy, repository_arn: str) -> None:
    allow(holder, ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"], [repository_arn])
    _allow_without_resource(holder, "ecr:GetAuthorizationToken")


def grant_public_pull(holder: iam.Role | iam.Policy) -> None:
    _allow_without_resource(holder, "ecr-public:GetAuthorizationToken", "sts:GetServiceBearerToken")


def grant_tracing(holder: iam.Policy) -> None:
    """Let the agent's own code send spans. The service's spans need nothing of the role."""
    actions = ["GetSamplingRules", "GetSamplingTargets", "PutTelemetryRecords", "PutTraceSegments"]
    _allow_without_resource(holder, *(f"xray:{action}" for action in actions))


def grant_workload_identity(holder: iam.Policy, runtime_name: str, *, for_user_id: bool) -> None:
    """Allow tokens of the runtime's own identity, and of no other."""
    directory = Stack.of(holder).format_arn(
        service=AGENTCORE, resource="workload-identity-directory/default"
    )
    identity = f"{directory}/workload-identity/{runtime_name}-*"
    kinds = ["", "ForJWT", "ForUserId"] if for_user_id else ["", "ForJWT"]
    actions = [f"{AGENTCORE}:GetWorkloadAccessToken{kind}" for kind in kinds]
    allow(holder, actions, [directory, identity])
    acknowledge_wildcard(holder, identity, "The service ends the identity's name with an id.")


def grant_whole_memory(holder: iam.Policy, memory: IMemory) -> None:
    actions = [f"{AGENTCORE}:{operation}" for operation in _RECALL_AND_RECORD]
    allow(holder, actions, [memory.memory_arn])
    grant_key_use(memory.kms_key, holder, via=AGENTCORE)


def _allow_without_resource(holder: iam.Role | iam.Policy, *actions: str) -> None:
    reason = "Listing log groups, signing in to ECR and sending traces take no resource."
    allow_wildcard(holder, actions, "*", reason)
