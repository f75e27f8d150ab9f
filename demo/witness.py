"""A request handler that does nothing, and answers with what the SDK made of the request.

The answer is an error whose message is "saw:" and then JSON in hex, which every binding carries.
"""

import json
from collections.abc import AsyncGenerator
from typing import Any, NoReturn

from a2a.server.request_handlers import DefaultRequestHandler
from a2a.utils.errors import InternalError

UNARY = {
    "on_message_send": "send",
    "on_get_task": "get",
    "on_list_tasks": "list",
    "on_cancel_task": "cancel",
    "on_create_task_push_notification_config": "push.set",
    "on_get_task_push_notification_config": "push.get",
    "on_list_task_push_notification_configs": "push.list",
    "on_delete_task_push_notification_config": "push.delete",
    "on_get_extended_agent_card": "extended_card",
}
STREAMING = {"on_message_send_stream": "stream", "on_subscribe_to_task": "subscribe"}


def testify(operation: str, request: Any) -> NoReturn:  # noqa: ANN401
    if operation in ("send", "stream"):
        task = request.message.task_id
        urls = [part.url for part in request.message.parts]
        urls.append(request.configuration.task_push_notification_config.url)
    else:
        task = getattr(request, "task_id", getattr(request, "id", ""))
        urls = [getattr(request, "url", "")]
    seen = {"operation": operation, "task": task, "urls": [url for url in urls if url]}
    raise InternalError(message=f"saw:{json.dumps(seen).encode().hex()}.")


def make_witness(handler: DefaultRequestHandler) -> None:
    for name, operation in UNARY.items():

        async def unary(request: object, _context: object, operation: str = operation) -> None:
            testify(operation, request)

        setattr(handler, name, unary)
    for name, operation in STREAMING.items():

        async def streaming(
            request: object, _context: object, operation: str = operation
        ) -> AsyncGenerator[None, None]:
            testify(operation, request)
            yield

        setattr(handler, name, streaming)
