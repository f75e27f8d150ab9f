"""An echo agent on the official SDK, with no security of its own.

It prints its HTTP and gRPC ports, then one JSON line for each piece of a body that it receives.
"""

import argparse
import asyncio
import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import httpx
import uvicorn
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, a2a_pb2_grpc
from a2a.utils.signing import create_agent_card_signer
from starlette.applications import Starlette
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from witness import make_witness

HOLD_SECONDS = 60


class Echo(AgentExecutor):
    """Answers at once, except that the text "hold" keeps its task working."""

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = context.current_task or new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        text = context.get_user_input()
        if text == "hold":
            await asyncio.sleep(HOLD_SECONDS)
        await updater.add_artifact([new_text_part(f"echo: {text}")], name="echo")
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def make_card(url: str, grpc_address: str, signing_key: Path | None) -> AgentCard:
    addresses = {"JSONRPC": f"{url}/echo/rpc", "HTTP+JSON": url, "GRPC": grpc_address}
    card = AgentCard(
        name="Echo",
        description="Echoes text",
        version="1.0.0",
        supported_interfaces=[
            AgentInterface(url=address, protocol_binding=binding, protocol_version=version)
            for version in ("1.0", "0.3")
            for binding, address in addresses.items()
        ],
        capabilities=AgentCapabilities(
            streaming=True, push_notifications=True, extended_agent_card=True
        ),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="echo", name="Echo", description="Echoes", tags=["echo"])],
    )
    if signing_key is None:
        return card
    sign = create_agent_card_signer(
        signing_key.read_bytes(), {"alg": "EdDSA", "kid": "card", "typ": "JOSE", "jku": None}
    )
    return sign(card)


def reporting(app: ASGIApp) -> ASGIApp:
    async def report(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_and_report() -> Message:
            message = await receive()
            if message.get("body"):
                caller = dict(scope["headers"]).get(b"x-a2a-caller", b"").decode()
                print(json.dumps({"path": scope["path"], "caller": caller}), flush=True)
            return message

        await app(scope, receive_and_report, send)

    return report


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--public-url", help="the address in the card; by default the agent's own")
    parser.add_argument("--signing-key", type=Path, help="an Ed25519 key to sign the card with")
    parser.add_argument("--push", action="store_true", help="deliver webhooks, by HTTPS_PROXY")
    parser.add_argument("--witness", action="store_true", help="only say what each call asks")
    args = parser.parse_args()

    listener = socket.create_server(("127.0.0.1", args.port))
    port = listener.getsockname()[1]
    grpc_server = grpc.aio.server()
    grpc_port = grpc_server.add_insecure_port("127.0.0.1:0")
    card = make_card(
        args.public_url or f"http://127.0.0.1:{port}",
        urlsplit(args.public_url).netloc if args.public_url else f"127.0.0.1:{grpc_port}",
        args.signing_key,
    )
    webhooks = InMemoryPushNotificationConfigStore()
    # Without a sender webhooks are only stored, and the agent never opens a connection.
    sender = BasePushNotificationSender(httpx.AsyncClient(), webhooks) if args.push else None
    handler = DefaultRequestHandler(
        Echo(),
        InMemoryTaskStore(),
        card,
        push_config_store=webhooks,
        push_sender=sender,
        extended_agent_card=card,
    )
    if args.witness:
        make_witness(handler)
    routes = [
        *create_agent_card_routes(card),
        *create_jsonrpc_routes(handler, "/echo/rpc", enable_v0_3_compat=True),
        *create_rest_routes(handler, enable_v0_3_compat=True),
    ]
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
    a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(CompatGrpcHandler(handler), grpc_server)
    await grpc_server.start()
    print(port, grpc_port, flush=True)
    config = uvicorn.Config(reporting(Starlette(routes=routes)), log_level="critical")
    await uvicorn.Server(config).serve(sockets=[listener])


if __name__ == "__main__":
    asyncio.run(main())
