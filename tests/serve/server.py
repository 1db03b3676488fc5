"""Starts the program in $LOCKSTEP as a server on loopback, and talks to it as a client would."""
import http.client
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DEPOT = HERE / "fixtures/depot.lks"
LOCKSTEP = os.path.abspath(os.environ.get("LOCKSTEP", ROOT / "build/bin/lockstep"))
CACHE = tempfile.TemporaryDirectory()
ENVIRONMENT = {"LOCKSTEP_CACHE": CACHE.name} | os.environ
HOUR = 3_600_000
AWKWARD = ["a/b", "'; DROP TABLE entries; --", 'say "hi"\\', "nul\0byte", "nul", "%2F?#&=+ ", "..",
           "é😀\u2028", "line\r\nbreak", "_"]


def segment(text):
    return quote(text, safe="")


def until(find):
    """The first true result, within ten seconds."""
    end = time.monotonic() + 10
    while not (found := find()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)
    return found


class Answer:
    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, words, errors, environment=None, **options):
        self.errors = errors
        with errors.open("a") as file:
            self.process = subprocess.Popen(words, env=ENVIRONMENT | (environment or {}), text=True,
                                            stdout=subprocess.PIPE, stderr=file, **options)
        line = self.process.stdout.readline()
        assert line.startswith("listening on http://127.0.0.1:"), line + errors.read_text()
        self.url = line.split()[-1]
        self.port = int(line.split(":")[-1])

    def stop(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        self.process.stdout.close()
        return self.process.wait(10)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=10)

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        try:
            connection.request(method, path, body, headers or {})
            return Answer(connection.getresponse())
        finally:
            connection.close()

    def post(self, path, headers=None, /, **body):
        return self.request("POST", path, json.dumps(body) if body else None, headers)

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def pull(self, *names, headers=None, **more):
        return self.post("/_/commands/pull", headers, names=names, **more).json["commands"]

    def tell(self, command, action, headers=None, **more):
        return self.post(f"/_/commands/{command['id']}/{action}", headers, lease=command["lease"],
                         **more)

    def instance(self, name):
        return self.get("/_/instances/" + segment(name)).json

    def state(self, name):
        return next(iter(self.instance(name)["states"].values()))

    def history(self, query=""):
        return self.get("/_/history?" + query).json["history"]

    def whole_history(self):
        rows = []
        while page := self.history(f"limit=1000&after={len(rows)}"):
            rows += page
        return rows

    def metrics(self):
        lines = self.get("/_/metrics").text.splitlines()
        return {line.split()[0].removeprefix("lockstep_"): float(line.split()[1])
                for line in lines if not line.startswith("#")}


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.threads = self.enterContext(ThreadPoolExecutor(16))

    def words(self, command, *more, source=DEPOT):
        quick = ["--port", 0] if command == "serve" else []
        return [str(word) for word in
                (LOCKSTEP, command, source, "--data", self.folder / "data", *quick, *more)]

    def serve(self, *flags, source=DEPOT, **options):
        server = Server(self.words("serve", *flags, source=source), self.folder / "errors",
                        **options)
        self.addCleanup(server.stop)
        return server

    def lockstep(self, code, *words, **source):
        done = subprocess.run(self.words(*words, **source), env=ENVIRONMENT, capture_output=True,
                              text=True, timeout=120)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done.stderr if code else done.stdout

    def replay(self, code, rows, *flags, source=DEPOT):
        file = self.folder / "history.json"
        file.write_text(json.dumps({"history": rows}))
        done = subprocess.run([LOCKSTEP, "replay", source, file, "--json", *flags], env=ENVIRONMENT,
                              capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def gives(self, answer, text):
        self.assertEqual((answer.status, answer.text), (200, text))

    def fails(self, answer, status, kind, cause=""):
        self.assertEqual(answer.status, status, answer.text)
        self.assertEqual(answer.json["kind"], kind)
        self.assertIn(cause, answer.json["error"])
