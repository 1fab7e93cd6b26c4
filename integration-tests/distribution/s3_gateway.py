"""Stands between S3A and the S3 server, to count requests, delay them and spoil some."""

import http.client
import io
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REFUSALS = {
    "throttle": (503, b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"),
    "deny": (403, b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"),
}


@dataclass
class Request:
    method: str
    path: str
    key: str
    start: float
    answered: float = float("inf")


def in_a_row(requests):
    """The most requests of which each began after the one before was answered."""
    count, free = 0, 0.0
    for request in sorted(requests, key=lambda request: request.answered):
        if request.start >= free:
            count, free = count + 1, request.answered
    return count


def unsigned(headers, body):
    if headers.get("x-amz-content-sha256", "").startswith("STREAMING"):
        chunks, body = io.BytesIO(body), b""
        while size := int(chunks.readline().partition(b";")[0], 16):
            body += chunks.read(size + 2)[:-2]
    kept = ("range", "content-type", "if-", "x-amz-copy-source")
    return {name: value for name, value in headers.items() if name.lower().startswith(kept)}, body


class Gateway(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, store_port, signed=True):
        """Unless `signed`, the store admits anyone and knows no key, and only `fault` refuses requests."""
        super().__init__(("127.0.0.1", 0), Relay)
        self.store_port = store_port
        self.signed = signed
        self.requests = []
        self.delay = 0
        self.fault = lambda request: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def requests_in(self, work):
        self.requests = []
        work()
        return list(self.requests)

    def handle_error(self, request, address):
        """S3A hangs up on what it no longer needs."""


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        key = re.search(r"Credential=(\w+)|$", self.headers.get("Authorization", ""))[1]
        request = Request(self.command, self.path, key, time.monotonic())
        self.server.requests.append(request)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault(request)
        time.sleep(20 if fault == "stall" else self.server.delay)
        if fault in REFUSALS:
            status, error = REFUSALS[fault]
            self.answer(status, [("Content-Length", len(error))])
            self.wfile.write(b"" if self.command == "HEAD" else error)
            return
        store = http.client.HTTPConnection("127.0.0.1", self.server.store_port)
        try:
            headers, body = (dict(self.headers), body) if self.server.signed else unsigned(self.headers, body)
            store.request(self.command, self.path, body or None, headers)
            response = store.getresponse()
            request.answered = time.monotonic()
            self.pass_back(response, fault == "drop")
        finally:
            store.close()

    def pass_back(self, response, drop):
        headers = [pair for pair in response.getheaders() if pair[0].lower() != "transfer-encoding"]
        if response.chunked:
            whole = response.read()
            self.answer(response.status, headers + [("Content-Length", len(whole))])
            self.wfile.write(whole)
            return
        self.answer(response.status, headers)
        if drop:
            self.close_connection = True
            return
        while chunk := response.read(1 << 16):
            self.wfile.write(chunk)

    def answer(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
