"""Real programs for the slow suites: the CDK CLI, and servers that leave no child behind."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support import ROOT

BUILD = ROOT / "build"


def run(*command, **options):
    """The output of a command that must succeed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


def cdk(*arguments, **environment):
    offline = (sys.executable, "-m", "agentcore_local.offline")
    # Set after going offline, which drops every AWS variable.
    variables = (f"{name}={value}" for name, value in environment.items())
    cli = ROOT / "node_modules/.bin/cdk"
    return run(*offline, "env", *variables, cli, *arguments, cwd=ROOT)


def eventually(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Nothing within {seconds} s"
        time.sleep(0.1)
    return value


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def stand_in_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@contextmanager
def serving(command, port, log, **options):
    """Run a server, from when it listens on loopback. Its output is shown if the test fails."""

    def listens():
        assert process.poll() is None, "The server exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with log.open("w") as output:
        process = psutil.Popen(
            list(map(os.fspath, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **options,
        )
    try:
        eventually(listens)
        yield process
    finally:
        _stop(process)
        print(log.read_text()[-10_000:])


def _stop(process):
    family = [process]
    with suppress(psutil.NoSuchProcess):
        family += process.children(recursive=True)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for member in family:
            with suppress(psutil.NoSuchProcess):
                stop(member)
        _, family = psutil.wait_procs(family, timeout=5)
