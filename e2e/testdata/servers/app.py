"""A WSGI app that waits as many milliseconds as its query says, then gives its process id."""

import os
import time


def app(environ, start_response):
    time.sleep(int(environ["QUERY_STRING"] or 0) / 1000)
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [str(os.getpid()).encode()]
