"""Stands in for the CDK CLI. It applies context to a copy of Sprout's real assembly.

Arguments: that assembly, the Bot API's address, and then CDK's own. With the context
`unrecorded`, the template does not record its settings, like one of an app without the class.
"""

import json
import os
import sys
from pathlib import Path

source, api_url, command, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:]
NOT_SETTINGS = ("env", "memory_name", "unrecorded")


def read(path):
    return json.loads(Path(path).read_bytes() or b"{}") if Path(path).exists() else {}


def synthesize():
    given = dict(argument.split("=") for argument in arguments if "=" in argument)
    context = read("cdk.context.json") | read("cdk.json").get("context", {}) | given
    context = {key: value for key, value in context.items() if value != ""}
    if (context.get("engine"), context.get("artifact")) == ("openclaw", "zip"):
        sys.exit("OpenClaw needs an image")
    template = read(source / "Sprout.template.json")
    chosen = {key: value for key, value in context.items() if key not in NOT_SETTINGS}
    template["Metadata"] = (
        {} if "unrecorded" in given else {"AssistantSettings": json.dumps(chosen)}
    )
    for name, resource in list(template["Resources"].items()):
        if resource["Type"] == "AWS::Scheduler::Schedule" and "weekly_prompt" not in context:
            del template["Resources"][name]
    for name, resource in list(template["Resources"].items()):
        if resource["Type"] == "AWS::SNS::Subscription":
            del template["Resources"][name]
            for index, email in enumerate(context.get("alert_email", [])):
                properties = resource["Properties"] | {"Endpoint": email}
                template["Resources"][f"{name}{index}"] = resource | {"Properties": properties}
        else:
            configure(resource["Type"], resource.get("Properties", {}), context)
    assets = read(source / "Sprout.assets.json")
    for image in assets["dockerImages"].values():
        image["source"]["directory"] = str(source / image["source"]["directory"])
    manifest = read(source / "manifest.json")
    stack = manifest["artifacts"]["Sprout"]
    stack["environment"] = context.get("env", stack["environment"])
    stack.pop("additionalMetadataFile", None)
    out = Path(arguments[arguments.index("--output") + 1])
    out.mkdir(exist_ok=True)
    files = {"Sprout.template": template, "Sprout.assets": assets, "manifest": manifest}
    for name, content in files.items():
        (out / f"{name}.json").write_text(json.dumps(content))


def configure(type, properties, context):
    variables = properties.get("Environment", {}).get("Variables", {})
    if "ALLOWED_CHATS" in variables:
        variables["ALLOWED_CHATS"] = json.dumps(context.get("allowed_chats", []))
    if "TELEGRAM_TOKEN_SECRET_ID" in variables:
        variables["TELEGRAM_API_URL"] = api_url
        if "bot_token_secret" in context:
            variables["TELEGRAM_TOKEN_SECRET_ID"] = context["bot_token_secret"]
    if type == "AWS::BedrockAgentCore::Runtime":
        models = context.keys() & {"model_id", "vision_model_id"}
        properties["EnvironmentVariables"] |= {key.upper(): context[key] for key in models}
    if type == "AWS::BedrockAgentCore::Runtime" and context.get("artifact") == "zip":
        properties["AgentRuntimeArtifact"] = {"CodeConfiguration": {}}
    if type == "AWS::BedrockAgentCore::Memory" and "memory_name" in context:
        properties["Name"] = context["memory_name"]


with Path("cdk.log").open("a") as log:
    print(json.dumps({"command": [command, *arguments], "env": dict(os.environ)}), file=log)
if command == os.environ.get("CDK_FAILS"):
    Path("failed").touch()
    sys.exit(1)
if command == "synth":
    synthesize()
if command == "deploy":
    Path("deployed").touch()
