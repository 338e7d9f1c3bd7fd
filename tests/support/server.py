"""Starts `tritium serve` on loopback, and talks to it with the standard library alone."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass

from support.program import DATA, PROGRAM, run

COMPLETIONS = "/v1/completions"
CHAT = "/v1/chat/completions"
PATIENCE = 120  # seconds; only a failing test waits this long

# Of the tiny model.
BOS, END_OF_TURN, VOCABULARY, CONTEXT = 2043, 2047, 2048, 512

# With the model of `make_roomy_model`, requests that take longer than any test.
ENDLESS_REPLY = {"prompt": "ROMEO:", "max_tokens": 500_000, "ignore_eos": True}
ENDLESS_PROMPT = {"prompt": [5] * 500_000}


def make_roomy_model(folder):
    """The tiny model with a context of a million tokens."""
    source = shutil.copytree(DATA / "tiny/packed", folder / "source")
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 1 << 20}))
    run("convert", source, "-o", folder / "roomy.trit")
    return folder / "roomy.trit"


def user(content):
    return {"role": "user", "content": content}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.01)


def encode_request(path, body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def parse_events(body):
    """The objects of an event stream, which must be strict UTF-8 and end properly."""
    *events, done, rest = body.decode().split("\n\n")
    assert (done, rest) == ("data: [DONE]", "")
    assert all(event.startswith("data: ") for event in events)
    return [json.loads(event.removeprefix("data: ")) for event in events]


def streamed_text(chunks, index=0):
    choices = [c for chunk in chunks for c in chunk["choices"] if c["index"] == index]
    return "".join(c["text"] if "text" in c else c["delta"].get("content") or "" for c in choices)


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, connection):
        """The next response on a socket."""
        with contextlib.closing(http.client.HTTPResponse(connection)) as response:
            response.begin()
            return cls(response.status, response.headers, response.read())

    def json(self):
        assert self.status == 200, self.body
        return json.loads(self.body.decode())

    def error(self, status=400):
        """The error object, which must have OpenAI's shape."""
        assert self.status == status, self.body
        assert self.headers["Content-Type"] == "application/json"
        error = json.loads(self.body.decode())["error"]
        assert set(error) == {"message", "type", "param", "code"}
        return error


class Client:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {}
            )
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, **fields):
        return self.request("POST", path, fields)

    def complete(self, prompt, **fields):
        """Greedy, unless the fields say otherwise."""
        return self.post(COMPLETIONS, **{"prompt": prompt, "temperature": 0} | fields).json()

    def text(self, prompt, **fields):
        return self.complete(prompt, **fields)["choices"][0]["text"]

    def chat(self, *messages, **fields):
        defaults = {"messages": messages, "temperature": 0, "max_tokens": 12}
        return self.post(CHAT, **defaults | fields).json()

    def stream(self, path, **fields):
        response = self.post(path, **{"stream": True, "temperature": 0} | fields)
        assert response.status == 200, response.body
        assert response.headers["Content-Type"] == "text/event-stream"
        return parse_events(response.body)

    def tokenize(self, text, **fields):
        return self.post("/tokenize", content=text, **fields).json()["tokens"]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def begin(self, body, path=COMPLETIONS):
        """Sends a request, and returns the socket without reading from it."""
        connection = self.connect()
        connection.sendall(encode_request(path, body))
        return connection

    def metrics(self):
        lines = self.get("/metrics").body.decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("tritium_"): float(value) for name, value in samples}

    def await_metrics(self, **wanted):
        wait_until(lambda: wanted.items() <= self.metrics().items())


class Server(Client):
    """A context manager. On leaving it, a server that still runs must stop cleanly."""

    def __init__(self, model, *flags, port=0, environment=None):
        command = [PROGRAM, "serve", model, "--port", port, *flags]
        if "-t" not in flags:
            command += ["-t", 1]
        inherited = {k: v for k, v in os.environ.items() if k != "TRITIUM_API_KEY"}
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed by __exit__
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=inherited | (environment or {}),
        )
        self.announcement = self.process.stdout.readline().decode()
        assert self.announcement, self.log()
        super().__init__(int(self.announcement.rsplit(":", 1)[1]))

    def log(self):
        return os.pread(self._errors.fileno(), 1 << 20, 0).decode(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._errors, self.process:
            try:
                if self.process.returncode is None:
                    self.process.terminate()
                    assert self.process.wait(PATIENCE) == 0, self.log()
            finally:
                self.process.kill()
