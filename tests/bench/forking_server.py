"""forking_server.py PORT: an HTTP server on loopback that forks for each request."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import ForkingMixIn


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        prices = {f"item {number}": number * 1.5 for number in range(500)}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{len(json.dumps(prices))} ok".encode())

    def log_message(self, *_: object) -> None:
        pass


class Server(ForkingMixIn, HTTPServer):
    request_queue_size = 128


Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
