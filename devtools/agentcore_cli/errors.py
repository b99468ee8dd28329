"""Turns failures of AWS, Telegram or the user's files into messages without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click
from botocore import exceptions as boto

from agentcore_assistant.aws import error_code
from agentcore_assistant.telegram.client import TelegramError
from agentcore_cli.remote_inbox import JobFailed

EXPECTED = (boto.BotoCoreError, boto.ClientError, TelegramError, JobFailed, OSError, ValueError)

_SIGN_IN = "Sign in with `aws login`, `aws sso login` or `aws configure`, or pass --profile."
_BAD_CREDENTIALS = ("ExpiredToken", "InvalidClientTokenId", "UnrecognizedClient", "SignatureDoes")
# Part of the spelling of Persian words and of many emoji.
_JOINERS = "\u200c\u200d"


def explain(error: Exception) -> str:
    match error:
        case boto.NoCredentialsError():
            return f"No AWS credentials were found. {_SIGN_IN}"
        case boto.NoRegionError():
            return "No AWS region is set. Pass --region, or set AWS_REGION."
        case boto.SSOError() | boto.TokenRetrievalError() | boto.LoginError():
            return f"{str(error).rstrip('.')}. {_SIGN_IN}"
        case boto.ClientError() if error_code(error).startswith(_BAD_CREDENTIALS):
            return f"AWS refused the credentials ({error_code(error)}). {_SIGN_IN}"
        case boto.ClientError():
            message = error.response.get("Error", {}).get("Message", "")
            return f"AWS refused {error.operation_name} ({error_code(error)}): {message}"
        case JobFailed():
            return f"The worker gave up ({error}). `agentcore-assistant doctor` can say why."
    return str(error)


def choice_needed(among: str, options: Iterable[str]) -> click.ClickException:
    """An error that lists the options which would settle a choice."""
    return click.ClickException("\n  ".join([f"Choose one of {among}:", *options]))


def printable(text: str) -> str:
    """Replace control characters, so that someone else's text cannot control the terminal."""
    return "".join(char if char.isprintable() or char in _JOINERS else " " for char in text)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # click ends quietly on this one.
        raise
    except EXPECTED as error:
        raise click.ClickException(explain(error)) from None
