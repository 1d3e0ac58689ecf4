"""An API server without pods that gives one scripted answer to each request, and then exits.

    scripted-api-server.py CERTIFICATE KEY LOG ANSWER...

    list:VERSION        an empty list
    expire:VERSION      a watch that reaches this version, and is then told that it is too old
    STATUS[:SECONDS]    a failure, with Retry-After

It prints its URL. The log gets the time, the verb and the version of each request.
"""

import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

certificate, key, log, *answers = sys.argv[1:]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        verb = "watch" if "watch" in query else "list"
        with open(log, "a") as out:
            print(time.monotonic(), verb, *query.get("resourceVersion", ["latest"]), file=out)

        kind, _, value = answers.pop(0).partition(":")
        versioned = {"metadata": {"resourceVersion": value}}
        if kind == "list":
            self.answer(200, [{"kind": "PodList", **versioned}])
        elif kind == "expire":
            self.answer(200, [{"type": "BOOKMARK", "object": versioned},
                              {"type": "ERROR", "object": {"code": 410}}])
        else:
            self.answer(int(kind), [{"message": "scripted"}], retry_after=value)

    def answer(self, status, objects, retry_after=None):
        body = "".join(json.dumps(each) + "\n" for each in objects).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(body)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate, key)
server = HTTPServer(("127.0.0.1", 0), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(f"https://127.0.0.1:{server.server_port}", flush=True)
while answers:
    server.handle_request()
