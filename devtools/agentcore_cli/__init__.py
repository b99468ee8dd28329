"""The `agentcore-assistant` command. Importing this needs none of the extras."""

import atexit
import gc
import sys


def needs_extra(extra: str, error: ModuleNotFoundError) -> str:
    return (
        f"This command needs {error.name}, which is not installed. "
        f"Run: pip install 'cdk-agentcore-assistant[{extra}]'"
    )


def main() -> None:
    # botocore's models make each full collection slow, above all the one at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        from agentcore_cli.group import assistant
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {needs_extra('cli', error)}")
    assistant(prog_name="agentcore-assistant")
