"""Kills a server under load, again and again, and then audits its store.

$LOCKSTEP_KILLS is the number of kills in each test, and $LOCKSTEP_SEED picks the moments."""
import contextlib
import http.client
import itertools
import json
import os
import random
import re
import subprocess
import threading
import time
from collections import Counter

from server import HERE, Case, until

KILLS = int(os.environ.get("LOCKSTEP_KILLS", 15))
SEED = int(os.environ.get("LOCKSTEP_SEED", 1))
TALLY = HERE / "fixtures/tally.lks"
PAGE, DROPPED = 4096, 2


class Load:
    """Clients and workers, who repeat whatever was not answered."""

    def __init__(self, threads):
        self.gate = threading.Condition()
        self.port = None
        self.calling = self.working = True
        self.numbers = itertools.count()
        self.calls, self.outcomes, self.commands = {}, [], set()
        self.seen = Counter()
        self.clients = [threads.submit(self.run, self.call) for _ in range(4)]
        self.workers = [threads.submit(self.run, self.work) for _ in range(4)]

    def aim(self, port):
        with self.gate:
            self.port = port
            self.gate.notify_all()

    def stop(self):
        self.calling = self.working = False
        self.aim(None)

    def run(self, role):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", timeout=20)) as connection:
            with contextlib.suppress(InterruptedError):
                role(connection)

    def post(self, connection, path, headers, **body):
        while True:
            with self.gate:
                self.gate.wait_for(lambda: connection.sock or self.port or not self.working)
                if not self.working:
                    raise InterruptedError
                if not connection.sock:
                    connection.port = self.port
                    connection.connect()
            try:
                connection.request("POST", path, json.dumps(body).encode(), headers)
                answer = connection.getresponse()
                text = answer.read()
            except (ConnectionError, http.client.HTTPException):
                connection.close()
                self.seen["unanswered"] += 1
                continue
            if answer.status != 503:
                self.seen["replayed"] += "Idempotent-Replayed" in answer.headers
                return answer.status, json.loads(text)
            self.seen["unavailable"] += 1
            time.sleep(0.002)

    def call(self, connection):
        while self.calling:
            number = next(self.numbers)
            name = f"i{number}"
            status, self.calls[name] = self.post(connection, "/open", {"Idempotency-Key": name},
                                                 id=name, wait=1 + number % 50)
            assert status == 200, self.calls[name]

    def work(self, connection):
        while True:
            _, pulled = self.post(connection, "/_/commands/pull", {}, most=8, wait_ms=50,
                                  lease_ms=200)
            for command in pulled["commands"]:
                name, outcome = command["arguments"]["id"], next(self.numbers)
                self.commands.add((command["id"], name))
                status, answer = self.post(connection, f"/_/commands/{command['id']}/outcome", {},
                                           lease=command["lease"], outcome=outcome)
                assert status == 200 or answer["kind"] == "lease_lost", answer
                if status == 200:
                    self.outcomes.append((name, outcome))


class Crashes(Case):
    def setUp(self):
        super().setUp()
        self.chance = random.Random(SEED)
        self.environment = {}
        self.start().stop()
        self.load = Load(self.threads)
        self.addCleanup(self.load.stop)

    def start(self):
        return self.serve("--time", 0.001, "--keep-history", 0, "--backoff", "1ms", source=TALLY,
                          environment=self.environment)

    def use_faulty_disk(self):
        library = self.folder / "faulty_disk.so"
        subprocess.run(["cc", "-O1", "-shared", "-fPIC", HERE / "faulty_disk.c", "-o", library,
                        "-lsqlite3"], check=True)
        self.environment = {"LD_PRELOAD": str(library), "DISK_FAULT": str(self.folder / "fault"),
                            "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def set_fault(self, letter):
        with open(self.folder / "fault", "r+b") as file:
            file.write(letter)

    def cut_power(self, luck):
        """Each page that was not synced has reached the disk with the chance `luck`."""
        for marks in (self.folder / "data").glob("*.marks"):
            with open(marks.with_suffix(""), "r+b") as file, \
                    open(marks.with_suffix(".undo"), "rb") as undo:
                for mark in re.finditer(b"[^\0]", marks.read_bytes()):
                    if mark[0][0] == DROPPED or self.chance.random() >= luck:
                        offset = mark.start() * PAGE
                        os.pwrite(file.fileno(), os.pread(undo.fileno(), PAGE, offset), offset)
                        self.load.seen["lost pages"] += 1
            marks.unlink()

    def await_calls(self, count):
        enough = len(self.load.calls) + count
        until(lambda: len(self.load.calls) >= enough)

    def live(self, number, trouble=lambda server: None):
        server = self.start()
        self.load.aim(server.port)
        # The rest may die while they are still answering repeats.
        if number % 4:
            self.await_calls(self.chance.randrange(1, 20))
        # A few die about when the log is being copied into the store.
        while number % 47 == 46 and not server.metrics()["checkpoints_total"]:
            self.await_calls(5)
        time.sleep(self.chance.uniform(0, 0.02))
        trouble(server)
        self.load.aim(None)
        server.stop()

    def fill_disk(self, server):
        self.set_fault(b"f")
        self.fails(server.post("/audit", ids=[]), 503, "store_failed", "full")
        self.set_fault(b"\0")
        time.sleep(self.chance.uniform(0, 0.03))

    def fail_sync(self, server):
        self.load.aim(None)
        with contextlib.closing(server.connect()) as connection:
            self.set_fault(b"s")
            with contextlib.suppress(ConnectionError):
                connection.sendall(b"POST /audit/[] HTTP/1.1\r\nHost: localhost\r\n\r\n")
            self.assertEqual(server.process.wait(10), 3)

    def finish(self):
        """Lets all work end. Returns the server, and the rows of each handler."""
        load, server = self.load, self.start()
        load.calling = False
        load.aim(server.port)
        for client in load.clients:
            client.result(60)
        until(lambda: not any(count for name, count in server.metrics().items()
                              if name.startswith("pending_")))
        load.stop()
        for worker in load.workers:
            worker.result(60)
        return server, server.whole_history()

    def audit(self, title):
        server, rows = self.finish()
        load = self.load
        opens, reports, rings = ([row for row in rows if row["handler"] == "Tally." + name]
                                 for name in ("open", "worked", "ring"))
        self.assertEqual(self.lost_calls(rows), set())
        for each in (opens, reports, rings):
            self.assertCountEqual([row["arguments"]["id"] for row in each], list(load.calls))
        self.assertLessEqual(set(load.outcomes), {tuple(row["arguments"].values())
                                                  for row in reports})
        # Each command kept its one id, and none left for a call that was then undone.
        self.assertCountEqual([name for _, name in load.commands], list(load.calls))
        self.assertEqual(len(dict(load.commands)), len(load.calls))
        due = {row["arguments"]["id"]: row["time_ms"] + row["arguments"]["wait"] for row in opens}
        self.assertEqual([row for row in rings if row["time_ms"] < due[row["arguments"]["id"]]], [])
        names = list(load.calls)
        for some in (names[first:first + 5000] for first in range(0, len(names), 5000)):
            self.gives(server.post("/audit", ids=some), str(len(some)))
        self.assertEqual(self.replay(0, rows, source=TALLY)["checked"],
                         ["rings_once", "rings_stay"])
        self.assertGreater(min(len(names), load.seen["unanswered"]), 0)
        print(f"{KILLS:,} {title}: {len(names):,} calls, commands and deadlines each happened "
              f"once; {len(rows):,} rows replay; "
              + ", ".join(f"{count:,} {name}" for name, count in sorted(load.seen.items())))

    def lost_calls(self, rows):
        return self.load.calls.items() - {(row["arguments"]["id"], row["result"])
                                          for row in rows if row["handler"] == "Tally.open"}

    def test_kills(self):
        for number in range(KILLS):
            self.live(number)
        self.audit("kills")

    def test_a_faulty_disk(self):
        self.use_faulty_disk()
        for number in range(KILLS):
            self.live(number, (lambda server: None, self.fill_disk, self.fail_sync)[number % 3])
            # Otherwise the next server reads from the cache what the disk may never get.
            if number % 2 or number == KILLS - 1:
                self.cut_power(self.chance.choice([0, 0.5, 0.9]))
        self.audit("kills on a faulty disk")

    def test_a_disk_that_ignores_syncs_is_found_out(self):
        self.use_faulty_disk()

        def ignore_syncs(server):
            self.set_fault(b"i")
            self.await_calls(20)

        self.live(0, ignore_syncs)
        self.cut_power(0)
        self.set_fault(b"\0")
        self.assertGreater(len(self.lost_calls(self.finish()[1])), 10)
