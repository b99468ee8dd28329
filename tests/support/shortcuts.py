"""Spares botocore and moto the work that they repeat for each client and each request.

A test makes about ten clients, which took a quarter of its time. Each still gets new sessions
and clients, and every request is checked and parsed as before. Only what follows from a service's
model is shared. This patches private names of the pinned versions.
"""

import copy
import time
from functools import cache
from types import SimpleNamespace

import botocore.endpoint
import botocore.httpsession
import botocore.regions
import botocore.session
from botocore.auth import AUTH_TYPE_MAPS, BaseSigner
from botocore.client import ClientCreator
from botocore.errorfactory import ClientExceptionsFactory
from botocore.exceptions import NoCredentialsError
from botocore.hooks import BaseEventHooks, EventAliaser, HierarchicalEmitter, _PrefixTrie


def speed_up_botocore():
    _share_what_models_define()
    _share_event_handlers()
    AUTH_TYPE_MAPS.update(v4=_NameOnly, s3v4=_NameOnly)
    # No test uses TLS.
    botocore.httpsession.create_urllib3_context = cache(botocore.httpsession.create_urllib3_context)
    # Retries are made, but without the pause between them.
    botocore.endpoint.time = SimpleNamespace(sleep=lambda _: None, time=time.time)


def speed_up_moto():
    # Imported here, since the agent's processes need no moto.
    from moto.core import responses
    from moto.core.base_backend import AccountSpecificBackend, BaseBackend
    from moto.dynamodb.parsing import validators
    from moto.dynamodb.parsing.ast_nodes import DepthFirstTraverser as Traverser
    from moto.dynamodb.parsing.ast_nodes import Node
    from moto.dynamodb.parsing.expressions import UpdateExpressionParser

    responses.method_names_from_class = cache(responses.method_names_from_class)
    BaseBackend.urls = property(_once_per(type, BaseBackend.urls.fget))
    AccountSpecificBackend._generate_regions = _once_per(
        lambda _, service: service, AccountSpecificBackend._generate_regions
    )
    # A parsed expression is never changed: each update works on a copy.
    UpdateExpressionParser.make = cache(UpdateExpressionParser.make)

    @cache
    def is_node(kind):
        return issubclass(kind, Node)

    def copy_tree(node, parent=None):
        if not is_node(type(node)):
            return copy.deepcopy(node)
        twin = object.__new__(type(node))
        children = node.children and [copy_tree(child, twin) for child in node.children]
        vars(twin).update(vars(node), parent=parent, children=copy.copy(children))
        return twin

    validators.deepcopy = copy_tree
    Traverser.nodes_to_be_processed = _once_per(type, Traverser.nodes_to_be_processed)


def share_tool_definitions():
    """Each agent would make the same schemas, which is a sixth of an agent's test."""
    from agentcore_assistant.agent import tools
    from agentcore_assistant.agent.tools.definition import define

    shared = cache(define)
    tools.define = lambda function, **types: (define if types else shared)(function, **types)


class _NameOnly(BaseSigner):
    """Says who is calling, but computes no signature: the stand-ins check none."""

    REQUIRES_REGION = True

    def __init__(self, credentials, service_name, region_name):
        self._credentials = credentials
        self._scope = f"20250101/{region_name}/{service_name}/aws4_request"

    def add_auth(self, request):
        if self._credentials is None:
            raise NoCredentialsError
        access_key, token = self._credentials.access_key, self._credentials.token
        request.headers["Authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={access_key}/{self._scope}, "
            f"SignedHeaders=host, Signature={'0' * 64}"
        )
        if token:
            request.headers["X-Amz-Security-Token"] = token


def _once_per(key_of, function):
    """Call `function` once for each key of its arguments."""
    results = {}

    def remembering(*arguments, **options):
        key = key_of(*arguments, **options)
        if key not in results:
            # With the arguments, so that an id in the key is never that of another object.
            results[key] = function(*arguments, **options), arguments, options
        return results[key][0]

    return remembering


def _share_what_models_define():
    def of_model(_, model):
        return model

    ClientCreator._load_service_model = _once_per(
        lambda creator, *service: (creator._loader, *service), ClientCreator._load_service_model
    )
    methods = _once_per(of_model, ClientCreator._create_methods)
    ClientCreator._create_methods = lambda creator, model: dict(methods(creator, model))
    ClientExceptionsFactory._create_client_exceptions = _once_per(
        of_model, ClientExceptionsFactory._create_client_exceptions
    )
    botocore.regions.EndpointProvider = _once_per(
        lambda ruleset_data, **_: id(ruleset_data), botocore.regions.EndpointProvider
    )


def _share_event_handlers():
    """Each session registers 130 handlers in a tree, and each client copies that tree."""
    EventAliaser._alias_event_name = _once_per(lambda _, name: name, EventAliaser._alias_event_name)
    BaseEventHooks._verify_accept_kwargs = _once_per(
        lambda _, handler: getattr(handler, "__code__", None) or id(handler),
        BaseEventHooks._verify_accept_kwargs,
    )
    _PrefixTrie.__copy__ = _sharing_nodes
    _PrefixTrie.append_item = _on_copied_path(_PrefixTrie.append_item)
    _PrefixTrie.remove_item = _on_copied_path(_PrefixTrie.remove_item)
    built_in = HierarchicalEmitter()
    botocore.session.Session(event_hooks=built_in)

    def register_built_in(session, _):
        vars(session._original_handler).update(vars(copy.copy(built_in)))

    botocore.session.Session._register_builtin_handlers = register_built_in


def _sharing_nodes(tree):
    twin = _PrefixTrie()
    twin._root = tree._root
    return twin


def _on_copied_path(change):
    """Copy the nodes that a change touches first, since other trees may share them."""

    def copied(node):
        return node | {"children": dict(node["children"]), "values": copy.copy(node["values"])}

    def change_own(tree, key, *arguments, **options):
        node = tree._root = copied(tree._root)
        for part in key.split("."):
            children = node["children"]
            if part not in children:
                break
            node = children[part] = copied(children[part])
        change(tree, key, *arguments, **options)

    return change_own
