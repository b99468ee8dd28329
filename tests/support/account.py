"""The parts of an account that only the operator's commands ask about."""

import json
from dataclasses import dataclass, field

from agentcore_assistant.settings.deployment import KEY_DESCRIPTION
from agentcore_assistant.settings.metrics import DIMENSION, NAMESPACE
from agentcore_local.calls import ServiceError, invalid, not_found

KEPT = "DELETE_SKIPPED"


@dataclass
class Stack:
    name: str
    template: dict
    physical_ids: dict = field(default_factory=dict)
    outputs: list = field(default_factory=list)
    status: str = "CREATE_COMPLETE"
    on_delete: object = field(default=lambda: None)
    # Newest first: a resource type, its status and the reason.
    events: list = field(default_factory=list)


class CloudFormation:
    """Several stacks, deleted ones included, and the bootstrap stack's parameter."""

    def __init__(self, cloud):
        self.cloud = cloud
        self.stacks = []
        self.bootstrap_version = 30
        self.missing_types = set()
        self.delete_ends_in = "DELETE_COMPLETE"
        self._created = cloud.clock.now()
        cloud.serve("ssm", self)
        cloud.serve("cloudformation", self)

    def add(self, deployment, source):
        template = deployment.template
        outputs = [
            {"OutputKey": key, "OutputValue": output["Value"], "Description": output["Description"]}
            for key, output in template.outputs().items()
        ]
        ids = {resource.logical_id: resource.ref for resource in template.resources()}
        stack = Stack(template.stack_name, source, ids, outputs, on_delete=deployment.delete)
        self.stacks.append(stack)
        self.cloud.serve("cloudformation", self)
        return stack

    def describe_stacks(self, call):
        named = [self._named(call)] if "StackName" in call.params else self._live()
        return {"Stacks": [self._summary(stack) | {"Outputs": stack.outputs} for stack in named]}

    def list_stacks(self, call):
        wanted = (
            stack for stack in self.stacks if stack.status in call.params["StackStatusFilter"]
        )
        return {"StackSummaries": list(map(self._summary, wanted))}

    def describe_stack_events(self, call):
        stack = self._named(call)
        common = {"StackId": "id", "StackName": stack.name, "Timestamp": self._created}
        names = ("ResourceType", "ResourceStatus", "ResourceStatusReason")
        events = [
            common | {"EventId": str(number)} | dict(zip(names, event, strict=True))
            for number, event in enumerate(stack.events)
        ]
        return {"StackEvents": events}

    def get_template(self, call):
        return {"TemplateBody": json.dumps(self._named(call).template)}

    def list_stack_resources(self, call):
        stack = self._named(call)
        summaries = [
            {
                "LogicalResourceId": logical_id,
                "PhysicalResourceId": stack.physical_ids.get(logical_id, logical_id),
                "ResourceType": resource["Type"],
                "ResourceStatus": KEPT if gone and retained else stack.status,
                "LastUpdatedTimestamp": self._created,
            }
            for logical_id, resource in stack.template["Resources"].items()
            for gone, retained in [
                (stack.status == "DELETE_COMPLETE", "Retain" in resource.get("DeletionPolicy", ""))
            ]
        ]
        return {"StackResourceSummaries": summaries}

    def delete_stack(self, call):
        stack = self._named(call)
        is_blocked = self.cloud.memory.status == "CREATING"
        stack.status = "DELETE_FAILED" if is_blocked else self.delete_ends_in
        if stack.status == "DELETE_COMPLETE":
            stack.on_delete()
        return {}

    def describe_type(self, call):
        if call.params["TypeName"] in self.missing_types:
            raise ServiceError("TypeNotFoundException")
        return {}

    def get_parameters(self, call):
        found = [{"Value": str(self.bootstrap_version)}] if self.bootstrap_version else []
        return {"Parameters": found}

    def _live(self):
        return [stack for stack in self.stacks if stack.status != "DELETE_COMPLETE"]

    def _named(self, call):
        name = call.params["StackName"]
        known = {stack.name: stack for stack in self._live()}
        known |= {self._summary(stack)["StackId"]: stack for stack in self.stacks}
        if name not in known:
            raise ServiceError("ValidationError", f"Stack with id {name} does not exist")
        return known[name]

    def _summary(self, stack):
        return {
            "StackId": f"arn:aws:cloudformation:::stack/{stack.name}/{id(stack)}",
            "StackName": stack.name,
            "StackStatus": stack.status,
            "CreationTime": self._created,
        }


class Monitoring:
    """A deployment's alarms and subscriptions, and the metrics that a test says have arrived."""

    def __init__(self, deployment):
        template = deployment.template
        self.alarms = {e.ref: e.properties for e in template.resources("AWS::CloudWatch::Alarm")}
        subscriptions = template.resources("AWS::SNS::Subscription")
        self.subscriptions = [
            (subscription.properties["Endpoint"], True) for subscription in subscriptions
        ]
        self.history = {}
        self.metrics = []
        for service in ("cloudwatch", "sns"):
            deployment.cloud.serve(service, self)

    def watched(self):
        metrics = (
            alarm["Metrics"][0]["MetricStat"]["Metric"] if "Metrics" in alarm else alarm
            for alarm in self.alarms.values()
        )
        return [
            {k: metric[k] for k in ("Namespace", "MetricName", "Dimensions")} for metric in metrics
        ]

    def extract(self, log):
        """What CloudWatch makes of the embedded metrics in a log."""
        for line in (json.loads(line) for line in log.splitlines() if '"_aws"' in line):
            dimensions = [{"Name": DIMENSION, "Value": line[DIMENSION]}]
            self.metrics += [
                {"Namespace": NAMESPACE, "MetricName": metric["Name"], "Dimensions": dimensions}
                for metric in line["_aws"]["CloudWatchMetrics"][0]["Metrics"]
            ]

    def describe_alarms(self, call):
        fields = ("Namespace", "MetricName", "Dimensions", "Metrics")
        alarms = [
            {"AlarmName": name} | {key: alarm[key] for key in fields if key in alarm}
            for name, alarm in self.alarms.items()
            if name in call.params["AlarmNames"]
        ]
        return {"MetricAlarms": alarms}

    def describe_alarm_history(self, call):
        summary = self.history.get(call.params["AlarmName"])
        return {"AlarmHistoryItems": [{"HistorySummary": summary}] if summary else []}

    def list_metrics(self, call):
        wanted = call.params["Dimensions"]
        return {"Metrics": [m for m in self.metrics if all(d in m["Dimensions"] for d in wanted)]}

    def list_subscriptions_by_topic(self, call):
        arns = {True: f"{call.params['TopicArn']}:1", False: "PendingConfirmation"}
        found = [
            {"Protocol": "email", "Endpoint": address, "SubscriptionArn": arns[confirmed]}
            for address, confirmed in self.subscriptions
        ]
        return {"Subscriptions": found}


class Leftovers:
    """Keys, images, and the deletion of a memory, which takes a while."""

    def __init__(self, cloud):
        self.cloud = cloud
        self.key_state = "Enabled"
        self.key_description = KEY_DESCRIPTION
        self.images = {}
        self.memory_gone_at = None
        for service in ("kms", "ecr", "bedrock-agentcore-control"):
            cloud.serve(service, self)

    @property
    def memory_is_gone(self):
        return bool(self.memory_gone_at and self.cloud.clock.time() > self.memory_gone_at)

    def describe_key(self, call):
        state = {"KeyState": self.key_state, "Description": self.key_description}
        return {"KeyMetadata": {"KeyId": call.params["KeyId"], **state}}

    def schedule_key_deletion(self, call):
        self.key_state = "PendingDeletion"
        return {}

    def describe_images(self, call):
        if self._image(call) not in self.images:
            raise ServiceError("ImageNotFoundException")
        return {"imageDetails": [{"imageSizeInBytes": self.images[self._image(call)]}]}

    def batch_delete_image(self, call):
        del self.images[self._image(call)]
        return {"failures": []}

    def delete_memory(self, call):
        if self.cloud.memory.status == "CREATING":
            raise invalid("Memory is in transitional state CREATING. Cannot delete memory.")
        self.cloud.memory.status = "DELETING"
        self.memory_gone_at = self.cloud.clock.time() + 60
        return {"memoryId": call.params["memoryId"]}

    def get_memory(self, call):
        if self.memory_is_gone:
            raise not_found("Memory not found")
        return self.cloud.memory.get_memory(call)

    def _image(self, call):
        return f"{call.params['repositoryName']}:{call.params['imageIds'][0]['imageTag']}"
