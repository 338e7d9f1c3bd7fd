"""The Hugging Face hub and its file server, on two loopback ports."""

import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote


@dataclass
class Request:
    server: str  # "hub" or "files"
    method: str
    path: str
    headers: dict


@dataclass
class Answer:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut_at: int | None = None  # the connection breaks after this many bytes of the body
    before_cut: object = None  # called just before that


def is_large(name):
    return name.endswith((".safetensors", ".gguf"))


def etag(name, content):
    if is_large(name):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def folder_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def error(status, code):
    return Answer(status, {"X-Error-Code": code}, code.encode())


class Hub:
    """`meddle(request, answer)`, if set, may change an answer or return another."""

    def __init__(self, tls=None):
        self.repos = {}  # name: {revision or commit: commit}
        self.commits = {}  # commit: {file name: content}
        self.gated = {}  # name: the token that opens it
        self.requests = []
        self.meddle = None
        self._servers = [self._listen("hub", tls), self._listen("files", tls)]
        scheme = "https" if tls else "http"
        self.url, self.files_url = (f"{scheme}://127.0.0.1:{s.server_port}" for s in self._servers)

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def publish(self, repo, files, revision="main"):
        commit = hashlib.sha1(f"{repo} {len(self.commits)}".encode()).hexdigest()
        self.commits[commit] = dict(files)
        self.repos.setdefault(repo, {}).update({revision: commit, commit: commit})
        return commit

    def downloads(self):
        """The requests for large files' content."""
        return [r for r in self.requests if r.server == "files" and r.method == "GET"]

    def _answer(self, request):
        parts = [unquote(part) for part in request.path.split("?")[0].split("/")[1:]]
        if request.server == "files":
            return self._content(request, parts[0], "/".join(parts[1:]))
        if parts[:3] == ["api", "resolve-cache", "models"]:
            return self._content(request, parts[5], "/".join(parts[6:]))
        listing = parts[:2] == ["api", "models"]
        owner, name, _, revision, *path = parts[2:] if listing else parts
        repo = f"{owner}/{name}"
        if repo not in self.repos:
            return error(401, "RepoNotFound")
        sent = request.headers.get("authorization")
        if repo in self.gated and sent != f"Bearer {self.gated[repo]}":
            return error(403 if sent else 401, "GatedRepo")
        if revision not in self.repos[repo]:
            return error(404, "RevisionNotFound")
        commit = self.repos[repo][revision]
        if listing:
            siblings = [{"rfilename": file} for file in self.commits[commit]]
            return Answer(200, body=json.dumps({"sha": commit, "siblings": siblings}).encode())
        answer = self._redirect(repo, commit, "/".join(path))
        answer.headers["X-Repo-Commit"] = commit
        return answer

    def _redirect(self, repo, commit, name):
        if name not in self.commits[commit]:
            return error(404, "EntryNotFound")
        content = self.commits[commit][name]
        if not is_large(name):
            return Answer(307, {"Location": f"/api/resolve-cache/models/{repo}/{commit}/{name}"})
        headers = {
            "Location": f"{self.files_url}/{commit}/{quote(name)}?signature=1",
            "X-Linked-Etag": f'"{etag(name, content)}"',
            "X-Linked-Size": len(content),
        }
        return Answer(302, headers, b"Found. Redirecting")

    def _content(self, request, commit, name):
        content = self.commits[commit][name]
        headers = {"ETag": '"of-the-file-server"'}
        if request.server == "hub":
            headers = {"ETag": f'W/"{etag(name, content)}"', "X-Repo-Commit": commit}
        if "range" not in request.headers:
            return Answer(200, headers, content)
        start = int(request.headers["range"].removeprefix("bytes=").removesuffix("-"))
        if start >= len(content):
            return Answer(416)
        headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        return Answer(206, headers, content[start:])

    def _serve(self, server, handler):
        headers = {name.lower(): value for name, value in handler.headers.items()}
        request = Request(server, handler.command, handler.path, headers)
        self.requests.append(request)
        answer = self._answer(request)
        if self.meddle:
            answer = self.meddle(request, answer) or answer
        handler.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        if request.method == "GET":
            handler.wfile.write(answer.body[: answer.cut_at])
        if answer.before_cut:
            answer.before_cut()
        handler.close_connection = answer.cut_at is not None

    def _listen(self, name, tls):
        hub = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                with contextlib.suppress(ConnectionError):  # tests kill the client
                    super().handle()

            def do_GET(self):
                hub._serve(name, self)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        return server
