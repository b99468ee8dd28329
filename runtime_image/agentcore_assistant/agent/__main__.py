"""`python -m agentcore_assistant.agent` serves the assistant in the working directory."""

import gc
import os
import sys
from pathlib import Path

from agentcore_assistant.agent.heap import share_one_heap
from agentcore_assistant.agent.lazy_packages import make_packages_lazy

# In the order in which the server comes to them. It compiles pydantic and AgentCore's SDK itself,
# since it would reach those no later than the second process.
_NEEDED_LATER = (
    "boto3",
    "yaml",
    "uvicorn.protocols.http.h11_impl",
    "agentcore_assistant.agent.engines.loop",
)


def main(*, has_bytecode: bool = True) -> None:
    share_one_heap()
    # What start-up allocates lives as long as the process, so collecting it only costs time.
    gc.disable()
    make_packages_lazy()
    if not has_bytecode:
        from agentcore_assistant.agent.compiling import compile_in_parallel

        compile_in_parallel(*_NEEDED_LATER)
    from agentcore_assistant.agent.logs import keep_text_out_of_logs
    from agentcore_assistant.agent.server import create_app
    from agentcore_assistant.aws import utc_session
    from agentcore_assistant.settings.agent import ASSISTANT_FOLDER
    from agentcore_assistant.settings.tools import PACKAGES_FOLDER
    from agentcore_assistant.telemetry import Telemetry

    keep_text_out_of_logs(Telemetry.from_environment(os.environ))
    if (packages := Path(ASSISTANT_FOLDER, PACKAGES_FOLDER).resolve()).is_dir():
        sys.path.insert(0, str(packages))
    # AgentCore sets AWS_REGION, which boto3 does not read by itself.
    session = utc_session(os.environ.get("AWS_REGION"))
    app = create_app(os.environ, session, Path(ASSISTANT_FOLDER))
    gc.freeze()
    gc.enable()
    port, host = int(os.environ.get("PORT", 8080)), os.environ.get("HOST", "0.0.0.0")
    app.run(port, host, log_config=None, ws="none")


if __name__ == "__main__":
    main()
