"""The outside world: a model behind OpenAI's chat completions, a restaurant's bookings, and a webhook's receiver."""

import json
import re
import select
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


class Guest:
    """What the outside world has seen of one conversation."""

    def __init__(self):
        self.prompts = []
        self.bookings = []
        self.posts = []
        self.hold = None  # The model stalls on a prompt that ends in this role, until this is changed.
        self.held = threading.Event()
        self.hung_up = threading.Event()


class World(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Routes)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.guests = defaultdict(Guest)


class Routes(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(raw)
        if self.path == "/replies":
            self.server.guests[body["conversation"]].posts.append((dict(self.headers), raw))
            self.respond(200, "{}")
        elif self.path == "/bookings":
            self.server.guests[body["conversation"]].bookings.append(body["people"])
            self.respond(200, "{}")
        else:
            self.complete(body, self.server.guests[self.headers["Guest"]])

    def complete(self, request, guest):
        messages = request["messages"]
        calls = [call["id"] for message in messages for call in message.get("tool_calls") or []]
        if calls != [message["tool_call_id"] for message in messages if message["role"] == "tool"]:
            return self.respond(400, '{"error": {"message": "each tool call must be followed by its result"}}')

        guest.prompts.append([outline(message) for message in messages])
        while guest.hold == messages[-1]["role"]:
            guest.held.set()
            if select.select([self.connection], [], [], 0.02)[0]:
                return guest.hung_up.set()

        message = decide(messages[-1])
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        usage["prompt_tokens_details"] = {"cached_tokens": 4}
        answer = {"id": uuid4().hex, "created": 1, "model": request["model"], "usage": usage}
        if request.get("stream"):
            chunk = {**answer, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}
            self.respond(200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            whole = {**answer, "object": "chat.completion", "choices": [{**choice, "message": message}]}
            self.respond(200, json.dumps(whole))

    def respond(self, status, body, media_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def decide(last):
    """Books for the last number that the person has named, or reads the menu, and then repeats the tool's result."""
    text = text_of(last)
    if text == "table of 12":
        text = "for 6"  # A party of twelve gets a second table.
    elif last["role"] == "tool":
        return {"role": "assistant", "content": f"Done: {text[:20]}"}
    if numbers := re.findall(r"(for|menu) (\d+)", text):
        word, number = numbers[-1]
        name, parameter = ("book", "people") if word == "for" else ("menu", "size")
        function = {"name": name, "arguments": json.dumps({parameter: int(number)})}
        return {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": uuid4().hex, "type": "function", "function": function}],
        }
    return {"role": "assistant", "content": "Hello."}


def outline(message):
    if calls := message.get("tool_calls"):
        return f"call: {calls[0]['function']['name']} {json.loads(calls[0]['function']['arguments'])}"
    return f"{message['role']}: {text_of(message)}"


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)
