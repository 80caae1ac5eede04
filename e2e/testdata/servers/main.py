"""An ASGI app that waits as many milliseconds as its query says, then gives its process id."""

import asyncio
import os


async def app(scope, receive, send):
    if scope["type"] != "http":
        return
    await asyncio.sleep(int(scope["query_string"] or 0) / 1000)
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": str(os.getpid()).encode()})
