"""A webhook receiver that reads the SDK's notifications, on https.

GET /seen, by plain http on port 8000, lists the path and task of each POST so far.
"""

import asyncio

import uvicorn
from a2a.types import StreamResponse
from google.protobuf.json_format import Parse
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

seen: list[dict[str, str]] = []


async def notify(request: Request) -> Response:
    event = Parse(await request.body() or b"{}", StreamResponse())
    seen.append({"path": request.url.path, "task": event.task.id or event.status_update.task_id})
    if request.url.path == "/redirect":
        return RedirectResponse("https://rebound.example.com/admin")
    return Response()


async def report(_: Request) -> Response:
    return JSONResponse(seen)


async def main() -> None:
    app = Starlette(routes=[Route("/seen", report), Route("/{_}", notify, methods=["POST"])])
    plain = uvicorn.Config(app, "0.0.0.0", 8000, log_level="warning")
    secure = uvicorn.Config(
        app,
        "0.0.0.0",
        443,
        log_level="warning",
        ssl_certfile="/run/receiver/tls.crt",
        ssl_keyfile="/run/receiver/tls.key",
    )
    await asyncio.gather(uvicorn.Server(secure).serve(), uvicorn.Server(plain).serve())


if __name__ == "__main__":
    asyncio.run(main())
