"""An app that can serve 80 requests a second: each needs one of 4 connections for 50 ms."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

connections = threading.Semaphore(4)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with connections:
            time.sleep(0.05)
        self.send_response(200)
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"hello\n")


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if __name__ == "__main__":
    Server(("", 3000), Handler).serve_forever()
