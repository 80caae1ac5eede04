"""Apps for gunicorn and uvicorn. Each answers with the length of the request's body."""
import asyncio


def wsgi(environ, start_response):
    answer = str(len(environ["wsgi.input"].read())).encode()
    start_response("200 OK", [("Content-Length", str(len(answer)))])
    return [answer]  # after a HEAD too


async def asgi(scope, receive, send):
    length, more = 0, True
    while more:
        message = await receive()
        length, more = length + len(message.get("body", b"")), message.get("more_body")
    await asyncio.sleep(0.05)  # time to notice a half-close
    await send({"type": "http.response.start", "status": 299})  # which has no reason phrase
    await send({"type": "http.response.body", "body": str(length).encode()})
