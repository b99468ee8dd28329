"""The real npx and CDK CLI, except that `bootstrap` and `deploy` go to a `StandInAccount`.

Arguments: the real npx, and then its own.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

start = sys.argv.index("aws-cdk") + 1
cdk, (command, *arguments) = sys.argv[1:start], sys.argv[start:]
assembly = Path("cdk.out").resolve()


def synthesize():
    """The bot's address is no setting of a stack, so it is changed in the template."""
    subprocess.run([*cdk, "synth", *arguments], check=True)
    for path in assembly.glob("*.template.json"):
        template = json.loads(path.read_text())
        for resource in template["Resources"].values():
            variables = resource.get("Properties", {}).get("Environment", {}).get("Variables", {})
            if "TELEGRAM_TOKEN_SECRET_ID" in variables:
                variables["TELEGRAM_API_URL"] = os.environ["STAND_IN_TELEGRAM"]
        path.write_text(json.dumps(template))


def ask_account():
    assert Path("cdk.json").exists(), "CDK needs an app"
    with urlopen(f"{os.environ['STAND_IN_CDK']}/{command}", bytes(assembly)) as response:
        print(response.read().decode())


if command == "deploy" and "cdk.out" not in arguments:
    arguments.append("--quiet")
    synthesize()
if command == "synth":
    synthesize()
else:
    ask_account()
