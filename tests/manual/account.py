"""A new AWS account and Telegram bot on the stand-ins, for commands in other processes."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from agentcore_assistant.settings.memory import MemorySettings
from agentcore_local.bedrock import prompt_text
from agentcore_local.deployment import Assembly, LocalDeployment
from agentcore_local.deployment.template import Template
from agentcore_local.server import LoopbackServer, Response
from tests.support.account import CloudFormation, Leftovers, Monitoring
from tests.support.processes import eventually, run
from tests.support.project import deny_the_stranger

OWNER = 42
ANSWER = "Scripted reply."


class StandInAccount(ExitStack):
    """It holds one stack, whose worker runs in the background."""

    def __init__(self, cloud, telegram):
        super().__init__()
        self.cloud = cloud
        self.telegram = telegram
        self.cloudformation = CloudFormation(cloud)
        self.cloudformation.bootstrap_version = None
        self.deployment = None
        self._cdk = LoopbackServer(self._run_cdk)
        self.callback(self._cdk.close)
        Leftovers(cloud)
        deny_the_stranger(cloud)

    @property
    def variables(self):
        """For the programs in `programs/`."""
        given = self.cloud.environment()
        keys = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
        profile = [f"region={self.cloud.region}", *(f"{key.lower()}={given[key]}" for key in keys)]
        return {
            "AWS_ENDPOINT_URL": self.cloud.url,
            "STAND_IN_PROFILE": "\n".join(["[default]", *profile]),
            "STAND_IN_CDK": self._cdk.url,
            "STAND_IN_TELEGRAM": self.telegram.url,
        }

    @property
    def is_bootstrapped(self):
        return bool(self.cloudformation.bootstrap_version)

    @property
    def prompt(self):
        return prompt_text(self.cloud.bedrock.requests[-1])

    @property
    def records(self):
        memory = MemorySettings.from_environment(self.deployment.function("worker").environment)
        return [record["content"]["text"] for record in self.cloud.memory.records(memory.id)]

    def say(self, chat, text):
        """Message the bot, and return its last reply."""
        before = len(self.telegram.sent(chat))
        assert self.deployment.post(self.telegram.chat(chat).text(text)) == 200
        eventually(lambda: self.deployment.is_idle() and len(self.telegram.sent(chat)) > before)
        return self.telegram.texts(chat)[-1]

    def deploy(self, out):
        self._assembly = Assembly.read(out)
        if self.deployment:
            self._update()
            return
        self.deployment = LocalDeployment(self._assembly, self.cloud, self.telegram)
        self.cloud.serve("lambda", self)
        self.enter_context(self.deployment.running())
        if self.deployment.agents:
            self.stack = self.cloudformation.add(self.deployment, self._assembly.template)
            self.monitoring = Monitoring(self.deployment)
        while self.telegram.pending:
            assert self.deployment.post(self.telegram.pending.pop(0)) == 200

    def invoke(self, call):
        """Lambda's Invoke. The zip's wheels are for ARM64, so only its handler's file is used."""
        functions = self.deployment.template.resources("AWS::Lambda::Function")
        [function] = (f.properties for f in functions if f.ref == call.params["FunctionName"])
        module, _, handler = function["Handler"].rpartition(".")
        program = (
            f"import json, sys, types, uuid, {module}\n"
            "context = types.SimpleNamespace(aws_request_id=str(uuid.uuid4()))\n"
            f"print(json.dumps({module}.{handler}(json.load(sys.stdin), context)))"
        )
        role = self.cloud.environment(function["Role"].rpartition("/")[2])
        bundle = self._assembly.files[function["Code"]["S3Key"].removesuffix(".zip")]
        with ZipFile(bundle) as code, TemporaryDirectory() as folder:
            code.extract(f"{module}.py", folder)
            options = {"cwd": folder, "env": function["Environment"]["Variables"] | role}
            event = call.params["Payload"].decode()
            return {"Payload": run(sys.executable, "-c", program, input=event, **options).encode()}

    def _update(self):
        """Give the functions their new variables. Every other resource stays as it is."""
        existing = {r.logical_id: r.attributes for r in self.deployment.template.resources()}
        cloud = self.cloud
        new = Template(
            self._assembly, cloud.account, cloud.region, lambda r: existing[r.logical_id]
        )
        for resource in new.resources("AWS::Lambda::Function"):
            variables = resource.properties.get("Environment", {}).get("Variables", {})
            self.deployment.functions[resource.name].configure(variables)
        self.stack.template = self._assembly.template

    def _run_cdk(self, request):
        if request.path == "/bootstrap":
            self.cloudformation.bootstrap_version = 30
            return Response(body=b"Bootstrapped.")
        assert (request.path, self.is_bootstrapped) == ("/deploy", True)
        self.deploy(Path(request.body.decode()))
        outputs = self.deployment.template.outputs()
        return Response(body=json.dumps({k: v["Value"] for k, v in outputs.items()}).encode())
