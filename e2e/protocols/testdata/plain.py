"""Python's own server: HTTP/1.0, and a head with the bare line feeds of a CGI script."""
import os
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        length = len(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\n\n%d" % length)

    do_HEAD = do_POST = do_GET  # any other method gets 501, with its body unread


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
