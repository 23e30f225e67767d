"""Serves the mirror's files badly, or only to those who know a password. It is its own proxy, and asks nobody else."""

import ssl
import threading
from base64 import b64encode
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

PAGE = b"<!DOCTYPE html><html><body>Please sign in</body></html>"


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_arguments):
        self.server.watch()

    def _is_let_in(self):
        for header, (login, status, challenge) in self.server.logins.items():
            if self.headers[header] != f"Basic {b64encode(login.encode()).decode()}":
                self.send_response(status)
                self.send_header(challenge, 'Basic realm="lab"')
                self.send_header("Content-Length", "0")
                self.end_headers()
                return False
        self.path = urlsplit(self.path).path
        return True

    def do_HEAD(self):
        if self._is_let_in():
            super().do_HEAD()

    def do_GET(self):
        if not self._is_let_in():
            return
        moods = next((moods for part, moods in self.server.moods.items() if part in self.path), [])
        mood = moods.pop(0) if moods else None
        if not mood:
            super().do_GET()
            return
        content = PAGE if mood == "page" else Path(self.translate_path(self.path)).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content if mood == "page" else content[: len(content) // 2])
        if mood == "stall":
            self.server.closing.wait(120)


@contextmanager
def serving(root, moods=None, login=None, proxy_login=None, watch=lambda: None, certificate=None):
    """For each part of a path, moods lists what its next requests meet: break, stall, page or None."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        logins = {
            "Proxy-Authorization": (proxy_login, 407, "Proxy-Authenticate"),
            "Authorization": (login, 401, "WWW-Authenticate"),
        }
        server.logins = {header: demand for header, demand in logins.items() if demand[0]}
        server.moods, server.watch, server.closing = moods or {}, watch, threading.Event()
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.closing.set()
            server.shutdown()
