"""Stands in for the AWS CLI: `login`, and any operation, through boto3."""

import json
import os
import sys
from pathlib import Path

import boto3
from botocore import xform_name


def log_in():
    """Like the real one, it also saves a default region."""
    Path(os.environ["AWS_CONFIG_FILE"]).write_text(os.environ["STAND_IN_PROFILE"])


def call(service, command, *arguments):
    client, method = boto3.client(service), command.replace("-", "_")
    operation = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[method])
    names = {f"--{xform_name(name, '-')}": name for name in operation.input_shape.members}
    # An operation with a streamed response takes a file for it as its last argument.
    *words, outfile = arguments if operation.has_streaming_output else (*arguments, None)
    options = dict(zip(words[::2], words[1::2], strict=True))
    if "--payload" in options:
        assert options.pop("--cli-binary-format", "") == "raw-in-base64-out", "Invalid base64"
    response = getattr(client, method)(
        **{names[name]: read(text) for name, text in options.items()}
    )
    if outfile:
        body = response.pop(operation.output_shape.serialization["payload"])
        Path(outfile).write_bytes(body.read())
    del response["ResponseMetadata"]
    print(json.dumps(response, indent=4))


def read(text):
    return Path(text.removeprefix("file://")).read_text() if text.startswith("file://") else text


if sys.argv[1:] == ["login"]:
    log_in()
else:
    call(*sys.argv[1:])
