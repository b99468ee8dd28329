"""A Telegram bot: where its token is kept, and whom it serves."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from aws_cdk import SecretValue, Token
from aws_cdk import aws_secretsmanager as secretsmanager

from agentcore_assistant.settings.inbox import AllowList, BotSettings, parse_chat_id
from agentcore_constructs.function import HandlerFunction
from agentcore_constructs.ingress.secrets import grant_secret_read, secret_id
from agentcore_constructs.validation import can_carry_secrets, listed
from constructs import Construct


def chat_id_of(value: int | str) -> int:
    """A chat id from a number, or from its digits as they are pasted."""
    if Token.is_unresolved(value):
        raise ValueError("A chat id must be known at synthesis. Take it from CDK context instead.")
    if (chat_id := parse_chat_id(str(value))) is None:
        raise ValueError(
            f"{value!r} is not a Telegram chat id. An id is a whole number, negative for a group, "
            "and not a @username. Message the deployed bot and it tells you yours."
        )
    return chat_id


class TelegramBot(Construct):
    """A bot's token secret and allow-list. It creates no resource.

    Example::

        from aws_cdk.aws_secretsmanager import Secret

        token = Secret.from_secret_name_v2(stack, "Token", "bot-token")
        bot = TelegramBot(stack, "Bot", token=token, allowed_chats=[42])

    :param token: A secret that holds BotFather's token.
    :param allowed_chats: Literal chat ids, negative for groups. About 100 fit in an `Assistant`'s
        Lambda environment.
    :param allow_every_chat: Serve anyone, within the allowance.
    :param names: More names that the bot answers to in a group.
    :param api_url: Your own Bot API server.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        token: secretsmanager.ISecret,
        allowed_chats: Sequence[int | str] = (),
        allow_every_chat: bool = False,
        names: Sequence[str] = (),
        api_url: str | None = None,
    ) -> None:
        super().__init__(scope, id)
        if isinstance(token, str | SecretValue):
            raise TypeError(
                "token must be an ISecret, so that the token stays out of the template. Store it "
                "in Secrets Manager and pass Secret.from_secret_name_v2(...)."
            )
        chats = {chat_id_of(chat) for chat in listed("allowed_chats", allowed_chats)}
        if chats and allow_every_chat:
            raise ValueError("allow_every_chat makes allowed_chats pointless. Give only one.")
        self.token = token
        self.allow_list = AllowList(
            allowed_chats=tuple(sorted(chats)),
            allow_every_chat=allow_every_chat,
        )
        self._names = listed("names", names)
        self._server = {} if api_url is None else {"api_url": _server_url(api_url)}
        self._webhook: Construct | None = None

    def serves(self, chat_id: int) -> bool:
        """Whether the bot answers in a chat.

        :param chat_id: The chat's Telegram id.
        """
        return self.allow_list.allow_every_chat or chat_id in self.allow_list.allowed_chats

    def _connect(self, function: HandlerFunction) -> None:
        """Let a handler call the Bot API: the right to read the token, and where to find it."""
        grant_secret_read(self.token, function)
        function.configure(
            BotSettings(
                token_secret_id=secret_id(self.token, function), names=self._names, **self._server
            )
        )

    def _claim_webhook(self, ingress: Construct) -> None:
        if self._webhook is not None:
            raise ValueError(
                f"{self.node.path} already sends its updates to {self._webhook.node.path}, and a "
                f"bot has one webhook. Give {ingress.node.path} a bot of its own."
            )
        self._webhook = ingress


def _server_url(url: str) -> str:
    if Token.is_unresolved(url):
        return url
    parts = urlsplit(url.strip())
    if not can_carry_secrets(parts):
        raise ValueError(f"api_url is {url!r}. Every request holds the token, so use https://.")
    return parts.geturl().rstrip("/")
