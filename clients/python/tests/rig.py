"""The real turngate binary, with the agents of restaurant.py behind it."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx2
from standin import World

TOKEN = "the-token-of-the-tests"
KEY = "the-key-of-the-agent"
SECRET = "whsec_c2VjcmV0IG9mIHRoZSB3ZWJob29rIGluIHRlc3Rz"
PATIENCE = 90


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


class Process:
    def __init__(self, argv, settings, **options):
        env = {name: value for name, value in os.environ.items() if not name.startswith("TURNGATE_")}
        env |= {f"TURNGATE_{name}": value for name, value in settings.items()}
        self.start = lambda: subprocess.Popen(argv, env=env, **options)
        self.running = self.start()

    def kill(self):
        self.running.kill()
        self.running.wait()

    def crash(self):
        self.kill()
        self.running = self.start()


class Rig:
    def __init__(self, folder, **settings):
        self.world = World()
        threading.Thread(target=self.world.serve_forever, daemon=True).start()
        # The tests hold the agent's socket, so that its port stays the same through a crash.
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.agent_url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"http://{address}"
        self.http = httpx2.Client(base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=PATIENCE)

        shared = {"TOKEN": TOKEN, "MODEL_API_KEY": KEY}
        self.settings = {
            **shared,
            "HTTP_ADDR": address,
            "NATS_ADDR": "",
            "DATA_DIR": str(folder / "data"),
            "QUIET": "50ms",
            "LEASE_TTL": "5s",
            "MODEL_KIND": "http",
            "MODEL_URL": f"{self.agent_url}/agent",
            "WEBHOOK_URL": f"{self.world.url}/replies",
            "WEBHOOK_SECRET": SECRET,
            "FAILURE_TEXT": "Sorry.",
            **settings,
        }
        self.worker = Process([os.environ["TURNGATE_BINARY"], "serve"], self.settings)
        fd = self.listener.fileno()
        script = Path(__file__).with_name("restaurant.py")
        argv = [sys.executable, script, str(fd), self.world.url, folder / "checkpoints.db"]
        self.agent = Process(argv, {**shared, "URL": self.url}, pass_fds=[fd])

    def wait_until_ready(self):
        def ready():
            try:
                return self.http.get("/readyz").is_success
            except httpx2.TransportError:
                return False

        eventually(ready)
        httpx2.get(f"{self.agent_url}/openapi.json", timeout=PATIENCE).raise_for_status()

    def close(self):
        self.worker.kill()
        self.agent.kill()
        self.listener.close()
        self.http.close()
        self.world.shutdown()


class Chat:
    """One conversation, as its person and the outside world see it."""

    def __init__(self, rig, conversation):
        self.rig = rig
        self.id = conversation
        self.guest = rig.world.guests[conversation]
        self.read = 0

    def do(self, operation, **fields):
        self.rig.http.post(f"/v1/turns/{operation}", json={"conversation": self.id, **fields}).raise_for_status()

    def replies(self):
        """Returns the replies so far, without the repeats that a crash can cause."""
        return list({reply["id"]: reply for reply in (json.loads(body) for _, body in self.guest.posts)}.values())

    def reply(self):
        eventually(lambda: len(self.replies()) > self.read)
        self.read += 1
        return self.replies()[self.read - 1]["text"]

    def ask(self, text, **fields):
        self.do("send", text=text, **fields)
        return self.reply()

    def stall(self, text, after):
        """Sends a message, and returns once the model stalls on a prompt that ends in the role `after`."""
        self.guest.hold = after
        self.do("send", text=text)
        eventually(self.guest.held.is_set)

    def release(self):
        self.guest.hold = None

    def memory(self):
        """Returns what the framework tells the model of the past, when it is next asked."""
        assert self.ask("thanks") == "Hello."
        system, *past, question = self.guest.prompts[-1]
        assert (system, question) == ("system: Be brief.", "user: thanks")
        return past
