"""Reads cdk.json and cdk.context.json."""

import json
from pathlib import Path
from typing import Any


def read_cdk_settings(path: Path) -> dict[str, Any]:
    """A missing or empty file has no settings."""
    if not path.exists() or not (text := path.read_bytes().strip()):
        return {}
    try:
        content = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold a JSON object.")
    return content
