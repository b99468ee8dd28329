"""A small stack on the stand-ins, whose callers' requests the IAM simulator judges."""

from pathlib import Path

import aws_cdk as cdk

from agentcore_local.deployment import Assembly, LocalDeployment
from tests.support.iam.policies import Policies
from tests.support.iam.requests import accesses_of
from tests.support.synth import logical_id


class Judged(LocalDeployment):
    def __init__(self, scope, cloud, simulator, agent=None):
        assembly = Assembly.read(Path(cdk.Stage.of(scope).synth().directory))
        super().__init__(assembly, cloud, telegram=None, agent=agent)
        self._simulator = simulator

    def name_of(self, construct):
        return self._resource_of(construct).name

    def arn_of(self, construct):
        return self._resource_of(construct).arn

    def resolve(self, scope, value):
        return self.template.resolve(cdk.Stack.of(scope).resolve(value))

    def denied(self):
        """Judge the calls made since this was last asked, and return those that IAM would deny."""
        return self._judge(self._simulator.denied)

    def allowed(self):
        return self._judge(self._simulator.allowed)

    def _judge(self, select):
        accesses = accesses_of(self)
        assert accesses, "No call was made"
        self.cloud.calls.clear()
        return select(Policies.of(self.template), accesses)

    def _resource_of(self, construct):
        wanted = logical_id(construct)
        [found] = (
            resource for resource in self.template.resources() if resource.logical_id == wanted
        )
        return found
