"""Runs every A2A operation with the official SDK's client, in each binding and version.

It finds the endpoints through the agent's card, prints a line for each combination, and fails on
the first wrong answer. The token comes from the environment variable A2A_TOKEN. With another
caller's in A2A_STRANGER_TOKEN, it also checks that this caller's tasks are closed to that one.
"""

import argparse
import asyncio
import os
import uuid
from pathlib import Path
from typing import Any

import grpc
import httpx
from a2a import types as a2a
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.utils.errors import InvalidParamsError, TaskNotFoundError
from a2a.utils.signing import create_signature_verifier

# Never delivered to: the agent has no sender, or its proxy's DNS does not know the name.
WEBHOOK = "https://unknown.example.com/a2a"


def send_request(text: str, tenant: str, wait: bool = True) -> a2a.SendMessageRequest:
    message = a2a.Message(
        message_id=str(uuid.uuid4()), role=a2a.Role.ROLE_USER, parts=[a2a.Part(text=text)]
    )
    configuration = a2a.SendMessageConfiguration(return_immediately=not wait)
    return a2a.SendMessageRequest(tenant=tenant, message=message, configuration=configuration)


async def send(client: Client, request: a2a.SendMessageRequest) -> list[a2a.StreamResponse]:
    return [event async for event in client.send_message(request)]


async def use_webhooks(client: Client, task_id: str, tenant: str) -> None:
    config = a2a.TaskPushNotificationConfig(tenant=tenant, task_id=task_id, id="w1", url=WEBHOOK)
    assert (await client.create_task_push_notification_config(config)).url == WEBHOOK
    get = a2a.GetTaskPushNotificationConfigRequest(tenant=tenant, task_id=task_id, id="w1")
    assert (await client.get_task_push_notification_config(get)).url == WEBHOOK


async def list_and_delete(client: Client, task_id: str, tenant: str) -> None:
    listing = a2a.ListTaskPushNotificationConfigsRequest(tenant=tenant, task_id=task_id)
    assert len((await client.list_task_push_notification_configs(listing)).configs) == 1
    await client.delete_task_push_notification_config(
        a2a.DeleteTaskPushNotificationConfigRequest(tenant=tenant, task_id=task_id, id="w1")
    )
    assert not (await client.list_task_push_notification_configs(listing)).configs


async def expect_typed_refusal(client: Client, task_id: str, tenant: str) -> None:
    config = a2a.TaskPushNotificationConfig(
        tenant=tenant, task_id=task_id, id="w2", url="gopher://hooks.example.com/"
    )
    try:
        await client.create_task_push_notification_config(config)
    except InvalidParamsError as error:
        assert "webhook.forbidden_scheme" in str(error), error
    else:
        raise AssertionError("a gopher webhook was accepted")


async def expect_no_access(plain: Client, streaming: Client, task_id: str, tenant: str) -> None:
    page = await plain.list_tasks(a2a.ListTasksRequest(tenant=tenant))
    assert not page.tasks and page.total_size == 0, page
    for call in (
        plain.get_task(a2a.GetTaskRequest(tenant=tenant, id=task_id)),
        plain.cancel_task(a2a.CancelTaskRequest(tenant=tenant, id=task_id)),
        anext(streaming.subscribe(a2a.SubscribeToTaskRequest(tenant=tenant, id=task_id))),
    ):
        try:
            await call
        except TaskNotFoundError:
            continue
        raise AssertionError("a stranger reached the task")


class Bearer:
    """Adds the token to each gRPC call, as httpx's default headers do for the other bindings."""

    def __init__(self, token: str) -> None:
        self.token = token

    async def intercept(self, proceed: Any, details: Any, request: Any) -> Any:  # noqa: ANN401
        metadata = [*(details.metadata or ()), ("authorization", f"Bearer {self.token}")]
        return await proceed(details._replace(metadata=grpc.aio.Metadata(*metadata)), request)


class UnaryBearer(Bearer, grpc.aio.UnaryUnaryClientInterceptor):  # type: ignore[misc]
    intercept_unary_unary = Bearer.intercept


class StreamBearer(Bearer, grpc.aio.UnaryStreamClientInterceptor):  # type: ignore[misc]
    intercept_unary_stream = Bearer.intercept


def http_client(token: str) -> httpx.AsyncClient:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.AsyncClient(headers=headers, timeout=20, trust_env=False)


def connect(card: a2a.AgentCard, interface: a2a.AgentInterface, token: str) -> list[Client]:
    """A plain and a streaming client for one interface."""
    only = a2a.AgentCard()
    only.CopyFrom(card)
    del only.supported_interfaces[:]
    only.supported_interfaces.append(interface)
    http = http_client(token)
    return [
        ClientFactory(
            ClientConfig(
                httpx_client=http,
                grpc_channel_factory=lambda address: grpc.aio.insecure_channel(
                    address,
                    options=[("grpc.enable_http_proxy", 0)],
                    interceptors=[UnaryBearer(token), StreamBearer(token)],
                ),
                streaming=streams,
                supported_protocol_bindings=[interface.protocol_binding],
            )
        ).create(only)
        for streams in (False, True)
    ]


async def exercise(card: a2a.AgentCard, interface: a2a.AgentInterface, tenant: str) -> list[str]:
    plain, streaming = connect(card, interface, os.environ["A2A_TOKEN"])
    is_current = interface.protocol_version == "1.0"

    (answer,) = await send(plain, send_request("héllo 👩‍💻", tenant))
    assert answer.task.artifacts[0].parts[0].text == "echo: héllo 👩‍💻"
    events = await send(streaming, send_request("stream", tenant))
    assert events[-1].status_update.status.state == a2a.TaskState.TASK_STATE_COMPLETED
    task_id = (await send(plain, send_request("hold", tenant, wait=False)))[0].task.id
    assert (await plain.get_task(a2a.GetTaskRequest(tenant=tenant, id=task_id))).id == task_id
    await use_webhooks(plain, task_id, tenant)
    done = ["send", "stream", "get", "push.set", "push.get"]

    # The SDK's 0.3 clients lack these.
    if is_current or interface.protocol_binding == "JSONRPC":
        await list_and_delete(plain, task_id, tenant)
        done += ["push.list", "push.delete"]
    if is_current:
        tasks = (await plain.list_tasks(a2a.ListTasksRequest(tenant=tenant))).tasks
        assert task_id in [task.id for task in tasks]
        await expect_typed_refusal(plain, task_id, tenant)
        done.append("list")
        if stranger := os.environ.get("A2A_STRANGER_TOKEN"):
            other_plain, other_streaming = connect(card, interface, stranger)
            await expect_no_access(other_plain, other_streaming, task_id, tenant)
            done.append("stranger")

    updates = streaming.subscribe(a2a.SubscribeToTaskRequest(tenant=tenant, id=task_id))
    assert (await anext(updates)).task.id == task_id
    cancelled = await plain.cancel_task(a2a.CancelTaskRequest(tenant=tenant, id=task_id))
    assert cancelled.status.state == a2a.TaskState.TASK_STATE_CANCELED
    assert [update async for update in updates]
    done += ["subscribe", "cancel"]

    # For 0.3 the agent converts its card, after which no signature can verify.
    if is_current or not card.signatures:
        request = a2a.GetExtendedAgentCardRequest(tenant=tenant)
        extended = await plain.get_extended_agent_card(request)
        assert extended.supported_interfaces[0].url == card.supported_interfaces[0].url
        done.append("extended_card")
    return done


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--card-key", type=Path, help="verify the card with this Ed25519 key")
    args = parser.parse_args()

    verifier = None
    if args.card_key:
        verifier = create_signature_verifier(lambda *_: args.card_key.read_bytes(), ["EdDSA"])
    async with http_client(os.environ["A2A_TOKEN"]) as http:
        card = await A2ACardResolver(http, args.url).get_agent_card(signature_verifier=verifier)
    for interface in card.supported_interfaces:
        assert args.url.split("://")[1] in interface.url, f"the card leads to {interface.url}"
        for tenant in ("", "acme") if interface.protocol_version == "1.0" else ("",):
            done = await exercise(card, interface, tenant)
            name = f"{interface.protocol_binding} {interface.protocol_version} {tenant}"
            print(f"{name.strip()}: {' '.join(done)}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
