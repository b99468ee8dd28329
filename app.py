"""The CDK app. Settings come from context: see docs/sprout.md."""

import gc

# CDK's classes live until the process ends, so looking for garbage among them only costs time.
gc.disable()

from aws_cdk import App  # noqa: E402

from stacks.sprout.stack import SproutStack  # noqa: E402

app = App()
SproutStack(app, "Sprout")
app.synth()
gc.freeze()  # Python would otherwise look once more as it exits.
