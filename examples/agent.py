"""An agent that books a table, and claims the turn before it does.

    python3 examples/agent.py
    TURNGATE_MODEL_KIND=http TURNGATE_MODEL_URL=http://127.0.0.1:9000 turngate serve
"""

import json
import os
import select
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TURNGATE = os.environ.get("TURNGATE_URL", "http://127.0.0.1:8080")
HEADERS = {"Authorization": "Bearer " + os.environ.get("TURNGATE_TOKEN", "")}
THINK_SECONDS = float(os.environ.get("THINK_SECONDS", "2"))


def claim(turn):
    request = urllib.request.Request(f"{TURNGATE}/v1/drafts/{turn['draft']}/claim", method="POST", headers=HEADERS)
    try:
        urllib.request.urlopen(request).close()
        return True
    except urllib.error.URLError:  # A 409 means stale. Without a yes, do nothing.
        return False


class Agent(BaseHTTPRequestHandler):
    def do_POST(self):
        turn = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print("thinking", flush=True)
        # This stands in for a model. turngate closes the connection when the draft is superseded.
        superseded, _, _ = select.select([self.connection], [], [], THINK_SECONDS)
        if superseded or not claim(turn):
            print("stopped", flush=True)
            return
        print("booked", json.dumps(turn["text"]), flush=True)  # The side effect.
        body = json.dumps({"text": "Booked: " + turn["pending"][-1]["text"]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "9000"))), Agent)
print("listening", flush=True)
server.serve_forever()
