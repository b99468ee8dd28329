"""Turns a module's `create_handler` into the function that Lambda calls."""

import gc
import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import boto3

from agentcore_assistant.aws import utc_session
from agentcore_assistant.handlers import ON_LAMBDA

Handler = Callable[[Any, Any], Any]


def lambda_handler(create: Callable[[Mapping[str, str], boto3.Session], Handler]) -> Handler:
    """Built once. On Lambda that is during start-up, which has a whole core at any memory size."""
    built = cache(lambda: create(os.environ, utc_session(None)))
    if ON_LAMBDA:
        built()
        gc.freeze()
        gc.enable()
    return lambda event, context: built()(event, context)
