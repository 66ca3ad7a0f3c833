"""What the OpenAI and Gemini mocks share: the script, the request log and the loopback server."""

import argparse
import json
import sys
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Script:
    def __init__(self, steps):
        self.pending = [s for s in steps for _ in range(s.get("times", 1))]
        last = steps[-1] if steps else {}
        repeats = "text" in last or "error" in last
        self.tail = last if repeats else {"text": "Script finished."}
        self.lock = threading.Lock()

    def take(self):
        with self.lock:
            return self.pending.pop(0) if self.pending else self.tail


class ScriptedHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, kind="application/json", headers=None):
        data = body.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def record(self, step, request):
        if self.server.log:
            entry = {"time": time.time(), "path": self.path, "step": step, "request": request}
            with open(self.server.log, "a", encoding="utf-8") as log:
                log.write(json.dumps(entry) + "\n")


def report_unless_hung_up(_request, _address):
    """Tests end agents in mid-request."""
    if not isinstance(sys.exc_info()[1], ConnectionError):
        traceback.print_exc()


def serve(handler, description, path=""):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("script")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--log", help="append each request here as a JSON line")
    options = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", options.port), handler)
    with open(options.script, encoding="utf-8") as source:
        server.script = Script(json.load(source))
    server.log = options.log
    server.handle_error = report_unless_hung_up
    print(f"http://127.0.0.1:{server.server_port}{path}", flush=True)
    server.serve_forever()
