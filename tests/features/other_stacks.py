"""A CDK app whose stacks have other policies than Sprout's."""

import aws_cdk as cdk
from aws_cdk import aws_bedrock as bedrock
from aws_cdk.aws_secretsmanager import Secret

from agentcore_constructs import (
    AgentArtifact,
    AgentRuntime,
    Assistant,
    CronIngress,
    Inbox,
    TelegramBot,
    TelegramIngress,
)


def bot_in(stack):
    token = Secret.from_secret_name_v2(stack, "Token", "bot-token")
    return TelegramBot(stack, "Bot", token=token, allowed_chats=[42, -42])


app = cdk.App()

guarded = cdk.Stack(app, "Guarded")
guardrail = bedrock.CfnGuardrail(
    guarded, "Rules", name="rules", blocked_input_messaging="No.", blocked_outputs_messaging="No."
)
Assistant(guarded, "Assistant", persona="You help.", bot=bot_in(guarded), guardrail=guardrail)

foreign = cdk.Stack(app, "Foreign")
artifact = AgentArtifact.from_image_uri("111122223333.dkr.ecr.us-east-1.amazonaws.com/agent:1")
runtime = AgentRuntime(foreign, "Runtime", artifact=artifact)
inbox = Inbox(foreign, "Inbox", runtime=runtime, bot=bot_in(foreign))
TelegramIngress(foreign, "Telegram", inbox=inbox)
cron = CronIngress(foreign, "Cron", inbox=inbox)
cron.add_prompt("Daily", prompt="Report", schedule="cron(0 8 * * ? *)", chat_id=-42)

app.synth()
