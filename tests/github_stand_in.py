"""A stand-in for GitHub's API for comments, which the real `gh` reaches through a Unix socket."""

import json
import re
import socketserver
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

BOT = "github-actions[bot]"
_HOST = "github.localhost"  # `gh` speaks plain HTTP to this host
_NOT_ALLOWED = (403, {"message": "Resource not accessible by integration"})


class GitHub:
    """Pull request 7 of us/models."""

    def __init__(self):
        self.comments = []
        self.login = BOT  # whose token it is
        self.may_write = True
        self.faults = []  # (method, status, message, whether the request still takes effect)
        self.requests = []
        self.environment = {}

    def add(self, login, body):
        number = 1000 + len(self.comments)
        self.comments.append({"id": number, "user": {"login": login}, "body": body})

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments]

    def answer(self, method, address, sent):
        """The status, the JSON, and perhaps the address of the next page."""
        self.requests.append(method)
        if urlsplit(address).path == "/user":
            return _NOT_ALLOWED if self.login.endswith("[bot]") else (200, {"login": self.login})
        if self.faults and self.faults[0][0] == method:
            _, status, message, takes_effect = self.faults.pop(0)
            if takes_effect:
                self._serve(method, urlsplit(address), sent)
            return status, {"message": message}
        return self._serve(method, urlsplit(address), sent)

    def _serve(self, method, address, sent):
        is_list = address.path == "/repos/us/models/issues/7/comments"
        if method == "GET" and is_list:
            return self._page(address)
        if not self.may_write:
            return _NOT_ALLOWED
        if len(sent["body"]) > 65_536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        if method == "POST" and is_list:
            self.add(self.login, sent["body"])
            return 201, self.comments[-1]
        # As on GitHub, a token that may write can edit anyone's comment.
        edited = re.fullmatch(r"/repos/us/models/issues/comments/(\d+)", address.path)
        for comment in self.comments:
            if method == "PATCH" and edited and comment["id"] == int(edited[1]):
                comment["body"] = sent["body"]
                return 200, comment
        return 404, {"message": "Not Found"}

    def _page(self, address):
        query = {name: int(values[0]) for name, values in parse_qs(address.query).items()}
        size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
        shown = self.comments[size * (page - 1) : size * page]
        if size * page >= len(self.comments):
            return 200, shown
        return 200, shown, f"http://api.{_HOST}{address.path}?per_page={size}&page={page + 1}"


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, content, *next_page = self.server.github.answer(self.command, self.path, sent)
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        for address in next_page:
            self.send_header("Link", f'<{address}>; rel="next"')
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """A GitHub whose `environment` sends every request of `gh` to it."""
    github = GitHub()
    with tempfile.TemporaryDirectory() as folder:  # pytest's paths are too long for a socket
        Path(folder, "config.yml").write_text(f"http_unix_socket: {folder}/api\n")
        github.environment = {
            "GH_CONFIG_DIR": folder,
            "GH_HOST": _HOST,
            "GH_NO_UPDATE_NOTIFIER": "1",
            "DO_NOT_TRACK": "1",
            "NO_PROXY": "*",
            "XDG_STATE_HOME": folder,
        }
        with socketserver.UnixStreamServer(f"{folder}/api", _Handler) as server:
            server.github = github
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield github
            finally:
                server.shutdown()
