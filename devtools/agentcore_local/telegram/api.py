"""The Bot API's methods, for one bot."""

import itertools
import re
from collections import defaultdict
from typing import Unpack
from urllib.parse import unquote, urlsplit

from botocore import xform_name

from agentcore_local.calls import Call, Document, Principal
from agentcore_local.clock import Clock
from agentcore_local.endpoint import Endpoint
from agentcore_local.faults import Trigger
from agentcore_local.server import Request, Response
from agentcore_local.telegram.chats import BOT, Chat, Sent, user
from agentcore_local.telegram.markup import BadMarkup, utf16_length, visible_text
from agentcore_local.telegram.transport import (
    error_response,
    read_params,
    refusal,
    result_response,
)

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024
MAX_UPLOAD_BYTES = 50 * 1024 * 1024
MAX_BUTTON_DATA_BYTES = 64
WEBHOOK_PORTS = (None, 443, 80, 88, 8443)

_PATH = re.compile(r"(?P<download>/file)?/bot(?P<token>[^/]*)/(?P<rest>.+)")


class Telegram(Endpoint):
    """Each method of the API is a method here, with `_api_` before its name."""

    username: str = BOT["username"]

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock)
        self.token = f"{BOT['id']}:{'local-stand-in-token-':x<35}"
        self.webhook: Document | None = None
        self.last_error: str | None = None
        # The command menus, by chat id or by language. The default one is under "".
        self.menus: dict[int | str, list[Document]] = {}
        self.pending: list[Document] = []
        self.admins: dict[int, set[int]] = defaultdict(set)
        self._chats: dict[int, Chat] = {}
        self._files: dict[str, bytes] = {}
        self._blocked: set[int] = set()
        self._migrated: dict[int, int] = {}
        # Counting from the time keeps the ids of one run apart from those of the last.
        self._update_ids = itertools.count(int(self.clock.time() * 1000))

    @property
    def commands(self) -> list[Document]:
        return self.menus.get("", [])

    def is_subscribed_to(self, update: Document) -> bool:
        """Telegram drops an update whose kind the webhook has not asked for."""
        kinds = (self.webhook or {}).get("allowed_updates")
        return not kinds or any(kind in update for kind in kinds)

    def chat(self, chat_id: int) -> Chat:
        new = Chat(chat_id, self.clock, self._update_ids, self._files)
        return self._chats.setdefault(chat_id, new)

    def sent(self, chat_id: int) -> list[Sent]:
        return list(self.chat(chat_id).sent)

    def texts(self, chat_id: int) -> list[str]:
        return [message.text for message in self.sent(chat_id)]

    def rate_limit(self, method: str, retry_after: int, **trigger: Unpack[Trigger]) -> None:
        description = f"Too Many Requests: retry after {retry_after}"
        self.faults.throw(method, refusal(description, 429, retry_after=retry_after), **trigger)

    def block(self, chat_id: int) -> None:
        self._blocked.add(chat_id)

    def unblock(self, chat_id: int) -> None:
        self._blocked.discard(chat_id)

    def migrate(self, old_id: int, new_id: int) -> None:
        self._migrated[old_id] = new_id

    def execute(self, answer: Document) -> None:
        """Call the method that a webhook gave as its answer. Nobody learns the result."""
        params = dict(answer)
        call = Call(Principal("webhook"), "telegram", params.pop("method"), params)
        self._perform(call, lambda: self._dispatch(call), error_response)

    def respond(self, request: Request) -> Response:
        path = _PATH.fullmatch(unquote(request.path))
        if path is None:
            return error_response(refusal("Not Found", 404))
        if path["token"] != self.token:
            return error_response(refusal("Unauthorized", 401))
        bot = Principal(self.username)
        if path["download"]:
            call = Call(bot, "telegram", "download", {"file_path": path["rest"]})
            return self._perform(call, lambda: self._download(path["rest"]), error_response)
        call = Call(bot, "telegram", path["rest"], read_params(request))
        return self._perform(call, lambda: self._dispatch(call), error_response)

    def _dispatch(self, call: Call) -> Response:
        method = getattr(self, f"_api_{xform_name(call.operation)}", None)
        if method is None:
            raise refusal("Not Found", 404)
        try:
            return result_response(method(call.params))
        except KeyError as missing:
            raise refusal(f"{missing.args[0]} is missing or unknown") from missing

    def _download(self, file_path: str) -> Response:
        data = self._files.get(file_path.removeprefix("files/"))
        if data is None:
            raise refusal("Not Found", 404)
        return Response(body=data)

    def _reachable(self, params: Document) -> Chat:
        chat_id = int(params["chat_id"])
        if chat_id in self._blocked:
            raise refusal("Forbidden: bot was blocked by the user", 403)
        if new_id := self._migrated.get(chat_id):
            reason = "group chat was upgraded to a supergroup chat"
            raise refusal(reason, migrate_to_chat_id=new_id)
        return self.chat(chat_id)

    def _api_get_me(self, params: Document) -> Document:
        return BOT | {"can_join_groups": True, "can_read_all_group_messages": False}

    def _api_send_message(self, params: Document) -> Document:
        chat, text = self._reachable(params), _message_text(params)
        chat.sent.append(Sent(text, params, chat.message(BOT, {"text": text, **_keyboard(params)})))
        return chat.sent[-1].message

    def _api_edit_message_reply_markup(self, params: Document) -> Document:
        messages = {sent.message_id: sent.message for sent in self._reachable(params).sent}
        message, keyboard = messages.get(params["message_id"]), _keyboard(params)
        if message is None:
            raise refusal("message to edit not found")
        if message.get("reply_markup") == keyboard.get("reply_markup"):
            raise refusal("message is not modified")
        message.pop("reply_markup", None)
        message |= keyboard
        return message

    def _api_answer_callback_query(self, params: Document) -> bool:
        return bool(params["callback_query_id"])

    def _api_send_message_draft(self, params: Document) -> bool:
        if self._reachable(params).id < 0 or not params["draft_id"]:
            raise refusal("a draft needs a private chat and a non-zero draft_id")
        _shown(params, "text", MAX_TEXT)
        return True

    def _api_send_chat_action(self, params: Document) -> bool:
        self._reachable(params)
        if params["action"] not in ("typing", "upload_document", "upload_photo"):
            raise refusal("wrong parameter action in request")
        return True

    def _api_send_document(self, params: Document) -> Document:
        chat, caption = self._reachable(params), _shown(params, "caption", MAX_CAPTION)
        document = {"file_name": params["filename"], "file_size": len(params["document"])}
        if not document["file_size"]:
            raise refusal("file must be non-empty")
        if document["file_size"] > MAX_UPLOAD_BYTES:
            raise refusal("Request Entity Too Large", 413)
        message = chat.message(BOT, {"document": document, "caption": caption})
        chat.sent.append(Sent(caption, params, message, params["document"]))
        return message

    def _api_get_file(self, params: Document) -> Document:
        file_id = params["file_id"]
        size = len(self._files[file_id])
        if size > MAX_DOWNLOAD_BYTES:
            raise refusal("file is too big")
        names = {"file_id": file_id, "file_unique_id": file_id[:16]}
        return names | {"file_size": size, "file_path": f"files/{file_id}"}

    def _api_get_chat_member(self, params: Document) -> Document:
        is_admin = params["user_id"] in self.admins[self._reachable(params).id]
        return {
            "status": "administrator" if is_admin else "member",
            "user": user(params["user_id"]),
        }

    def _api_set_webhook(self, params: Document) -> bool:
        url = urlsplit(params["url"])
        if url.scheme != "https" or url.port not in WEBHOOK_PORTS:
            raise refusal("bad webhook: an HTTPS URL on port 443, 80, 88 or 8443 must be provided")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", params.get("secret_token", "none")):
            raise refusal("secret token contains unallowed characters")
        kept = {k: v for k, v in (self.webhook or {}).items() if k == "allowed_updates"}
        self.webhook = kept | params
        return True

    def _api_delete_webhook(self, params: Document) -> bool:
        self.webhook = None
        if params.get("drop_pending_updates"):
            self.pending.clear()
        return True

    def _api_get_webhook_info(self, params: Document) -> Document:
        info = {
            "url": "",
            "has_custom_certificate": False,
            "pending_update_count": len(self.pending),
        }
        public = ("url", "max_connections", "allowed_updates")
        info |= {name: value for name, value in (self.webhook or {}).items() if name in public}
        if self.last_error:
            info |= {
                "last_error_date": int(self.clock.time()),
                "last_error_message": self.last_error,
            }
        return info

    def _api_get_updates(self, params: Document) -> list[Document]:
        if self.webhook:
            raise refusal("Conflict: can't use getUpdates method while webhook is active", 409)
        offset = params.get("offset", 0)
        if offset < 0:
            del self.pending[:offset]
        self.pending[:] = [update for update in self.pending if update["update_id"] >= offset]
        return self.pending[: int(params.get("limit", 100))]

    def _api_set_my_commands(self, params: Document) -> bool:
        for command in params["commands"]:
            if not re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]):
                raise refusal("BOT_COMMAND_INVALID")
            if not 0 < len(command["description"]) <= 256:
                raise refusal("BOT_COMMAND_DESCRIPTION_INVALID")
        self.menus[_menu_key(params)] = params["commands"]
        return True

    def _api_get_my_commands(self, params: Document) -> list[Document]:
        return self.menus.get(_menu_key(params), [])

    def _api_delete_my_commands(self, params: Document) -> bool:
        self.menus.pop(_menu_key(params), None)
        return True


def _menu_key(params: Document) -> int | str:
    language: str = params.get("language_code", "")
    if not re.fullmatch("([a-z]{2})?", language):
        raise refusal("invalid language code specified")
    return int(params["scope"]["chat_id"]) if "scope" in params else language


def _keyboard(params: Document) -> Document:
    rows = params.get("reply_markup", {}).get("inline_keyboard", [])
    for button in itertools.chain.from_iterable(rows):
        if (
            not button["text"]
            or not 0 < len(button["callback_data"].encode()) <= MAX_BUTTON_DATA_BYTES
        ):
            raise refusal("BUTTON_DATA_INVALID")
    return {"reply_markup": {"inline_keyboard": rows}} if rows else {}


def _message_text(params: Document) -> str:
    text = _shown(params, "text", MAX_TEXT)
    if not text.strip():
        raise refusal("message text is empty")
    return text


def _shown(params: Document, name: str, limit: int) -> str:
    text: str = params.get(name, "")
    if mode := params.get("parse_mode"):
        if mode != "HTML":
            raise refusal("unsupported parse_mode")
        try:
            text = visible_text(text)
        except BadMarkup as error:
            raise refusal(f"can't parse entities: {error}") from error
    if re.search("[\ud800-\udfff]", text):
        raise refusal("strings must be encoded in UTF-8")
    if utf16_length(text) > limit:
        raise refusal("message is too long")
    return text
