"""The types of settings, each read from the ways in which people write it."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from agentcore_assistant.settings.deployment import KeptData
from agentcore_constructs.ingress.bot import chat_id_of
from agentcore_review.problems import enforce
from agentcore_review.rules.alerts import check_email
from agentcore_review.rules.schedule import check_time_zone

_LIST_PUNCTUATION = re.compile(r"""[\s,;\[\]"]+""")
_GROUPED_DIGITS = re.compile(r"-?[1-9][0-9]{0,2}([, ][0-9]{3})+")
_AMOUNT = re.compile(r"\$?\s*([0-9]+(?:\.[0-9]{1,2})?)\s*(?:\$|usd)?", re.IGNORECASE)
_BOT_TOKEN = re.compile(r"[0-9]+:[\w-]{20,}")


def _items(value: object) -> object:
    """A JSON list, or its text, or values with commas, semicolons or spaces between them."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    if _GROUPED_DIGITS.fullmatch(value.strip()):
        raise ValueError(f"{value!r} could be one id or several. Write each as plain digits.")
    return [item.strip("'") for item in _LIST_PUNCTUATION.split(value) if item]


def _dollars(value: object) -> object:
    if type(value) in (int, float):
        return value
    if amount := _AMOUNT.fullmatch(str(value).strip()):
        return amount[1]
    raise ValueError(f"{value!r} is not an amount of US dollars. Write it like 25 or 1200.50.")


def _choice(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _or_none(value: object) -> object:
    return None if _choice(value) == "none" else value


def _email(address: str) -> str:
    enforce("The address", check_email(address))
    return address


def _secret_name(name: str) -> str:
    if _BOT_TOKEN.search(name):
        raise ValueError("That is the token itself. Store it in Secrets Manager and give the name.")
    if not re.fullmatch(r"[A-Za-z0-9/_+=.@-]{1,512}", name):
        raise ValueError("Give the secret's name, not its ARN: letters, digits and /_+=.@-")
    return name


def _kept_data(value: Any) -> object:
    """A JSON object, or its text."""
    if isinstance(value, KeptData) or _or_none(value) is None:
        return _or_none(value)
    try:
        fields = json.loads(value) if isinstance(value, str) else value
        return KeptData(**{name: text.strip() for name, text in fields.items()})
    except (AttributeError, TypeError, json.JSONDecodeError):
        raise ValueError(
            "Give the JSON object that `agentcore-assistant destroy` prints, with memory_id, "
            "table_name, bucket_name and key_arn."
        ) from None


def _zone(zone: str) -> str:
    enforce("The zone", check_time_zone(zone))
    return zone


Dollars = Annotated[float, BeforeValidator(_dollars), Field(gt=0, allow_inf_nan=False)]
Email = Annotated[str, AfterValidator(_email)]
DollarsOrNone = Annotated[Dollars | None, BeforeValidator(_or_none)]
ChatId = Annotated[int, BeforeValidator(chat_id_of)]
ChatIds = Annotated[list[ChatId], BeforeValidator(_items)]
Emails = Annotated[list[Email], BeforeValidator(_items)]
Words = Annotated[list[str], BeforeValidator(_items)]
SecretName = Annotated[str, AfterValidator(_secret_name)]
KeptDataOrNone = Annotated[KeptData | None, BeforeValidator(_kept_data)]
TimeZone = Annotated[str, AfterValidator(_zone)]

ANY_CASE = BeforeValidator(_choice)
