import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

from server import AWKWARD, HOUR, ROOT, Case, segment, until

REFUND = ROOT / "examples/refund"


class Calls(Case):
    def test_both_forms_give_what_run_prints(self):
        server = self.serve("--ask", "echo 0")
        self.gives(server.post("/add", id="a", amount=2), "2")
        self.gives(server.post("/Depot.add/a/3"), "5")
        label = server.post("/label/x/2")
        self.assertEqual(label.text + "\n", self.lockstep(0, "run", "label", "x", 2))
        self.assertEqual(label.headers["Content-Type"], "application/json")
        note = server.post("/note/a/%3Cb%3E")
        self.gives(note, "<b>")
        self.assertEqual((note.headers["Content-Type"], note.headers["X-Content-Type-Options"]),
                         ("text/plain; charset=utf-8", "nosniff"))
        ignored = server.post("/arrive/a")
        self.gives(ignored, "ignored: not on its way")
        self.assertEqual(ignored.headers["Lockstep-Ending"], "ignored")
        self.fails(server.post("/add/a/999"), 409, "too_many")
        self.assertEqual(server.post("/weight/a").status, 500)

    def test_bad_input_names_its_field_and_makes_no_step(self):
        server = self.serve()
        for body, cause in [('{"id": "a"}', "`amount` is missing"),
                            ('{"id": 1, "amount": 1}', "`id` must be a string"),
                            ('{"id": "a", "amount": 1001}', "`amount` must be"),
                            ('{"id": "a", "amount": 1.5}', "`amount` must be"),
                            ('{"id": "a", "amount": 1, "amont": 1}', "`amont`"),
                            ('{"id": "a", ', "not valid"), (b'{"id": "\xff"}', "not valid"),
                            ("[" * 5000, "nests"), ("[]", "an object")]:
            self.fails(server.request("POST", "/add", body), 400, "bad_input", cause)
        for path, cause in [("/add/a/x", "`amount`"), ("/add/a", "takes 2 arguments"),
                            ("/add/%ff/1", "`id` is not UTF-8"), ("/add/%zz/1", "hexadecimal"),
                            ("/note/a/why?", "%3F")]:
            self.fails(server.post(path), 400, "bad_input", cause)
        self.fails(server.post("/add/a/1", amount=1), 400, "bad_input", "not both")
        self.fails(server.post("/shipp"), 404, "not_found", "`ship`")
        for path in "/", "/%ff", "/_secret", "/Depot._secret", "/weigh/a":
            self.fails(server.post(path), 404, "not_found")
        self.fails(server.post("/booked/a/Booked"), 404, "host_only")
        self.fails(server.post("/Depot.overdue/a"), 404, "host_only")
        self.fails(server.get("/add/a/1"), 405, "wrong_method")
        self.assertEqual(server.history(), [])

    def test_any_text_is_kept_exactly(self):
        server = self.serve()
        for text in AWKWARD:
            self.gives(server.post(f"/note/{segment(text)}/{segment(text)}"), text)
            self.gives(server.post("/ship", id=text, wait=HOUR), "")
        for text in AWKWARD:
            instance = server.instance(text)
            self.assertEqual((instance["id"], instance["entries"]), (text, {"Depot.notes": text}))
            self.assertEqual([row["arguments"]["id"] for row in instance["history"]], [text] * 2)
            self.assertEqual([each["arguments"] for each in instance["commands"]], [{"id": text}])
            self.assertEqual(server.history("instance=" + segment(text)), instance["history"])
        commands = server.pull("book", most=99)
        self.assertEqual([each["arguments"]["id"] for each in commands], AWKWARD)

    def test_a_key_gives_the_first_answer_again(self):
        server = self.serve()
        one, two = {"Idempotency-Key": "one"}, {"Idempotency-Key": "two"}
        answers = list(self.threads.map(lambda _: server.post("/add/a/600", one), range(16)))
        self.assertEqual({answer.text for answer in answers}, {"600"})
        self.assertEqual(sum("Idempotent-Replayed" in answer.headers for answer in answers), 15)
        self.fails(server.post("/add/a/600", two), 409, "too_many")
        server.stop()
        server = self.serve()
        self.gives(server.post("/add", one, amount=600, id="a"), "600")
        self.fails(server.post("/add/a/600", two), 409, "too_many")
        self.fails(server.post("/add/a/1", one), 422, "key_reused")
        self.fails(server.post("/add/a/1", {"Idempotency-Key": "k" * 256}), 400, "bad_input")
        self.assertEqual(len(server.history()), 2)

    def test_keys_and_history_are_bounded(self):
        server = self.serve("--keep-history", 5, "--keep-keys", "1ms")
        server.post(f"/ship/old/{HOUR}")
        server.post("/add/once/1", {"Idempotency-Key": "k"})
        for _ in range(10):
            server.post("/add/a/1")
        until(lambda: [row["number"] for row in server.history()] == [8, 9, 10, 11, 12])
        self.assertEqual(len(server.history("instance=a")), 5)
        self.assertIsNotNone(server.instance("old")["changed_ms"])
        until(lambda: server.post("/add/a/0")
              and server.post("/add/once/1", {"Idempotency-Key": "k"}).text == "2")

    def test_concurrent_calls_share_syncs_and_survive_a_kill(self):
        server = self.serve()
        before = server.metrics()["syncs_total"]
        clients = [self.enterContext(server.connect()) for _ in range(50)]
        server.get("/_/health")
        server.process.send_signal(signal.SIGSTOP)
        for client in clients:
            client.sendall(b"POST /add/a/1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        server.process.send_signal(signal.SIGCONT)
        self.assertEqual(sorted(int(client.recv(999).split()[-1]) for client in clients),
                         list(range(1, 51)))
        self.assertLess(server.metrics()["syncs_total"] - before, 10)
        server.stop()
        self.gives(self.serve().post("/add/a/0"), "50")

    def test_a_commit_that_fails_leaves_nothing_and_the_server_goes_on(self):
        server = self.serve()
        key = {"Idempotency-Key": "k"}
        unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
        self.fails(server.post(f"/ship/a/{HOUR}", key), 503, "store_failed", "disk is full")
        self.assertEqual(server.get("/_/health").status, 503)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
        self.assertEqual((server.history(), server.pull("book")), ([], []))
        self.assertNotIn("Idempotent-Replayed", server.post(f"/ship/a/{HOUR}", key).headers)
        self.assertEqual((server.state("a"), server.get("/_/health").status), ("booking", 200))

    def test_the_log_is_used_again(self):
        server = self.serve()
        for number in range(40):
            self.assertEqual(server.post("/note", id="a", text=f"{number:9}" * 10**5).status, 200)
        self.assertGreater(server.metrics()["checkpoints_total"], 1)
        self.assertLess(os.path.getsize(self.folder / "data/store.db-wal"), 80 << 20)
        server.stop()
        with closing(sqlite3.connect(self.folder / "data/store.db")) as store:
            self.assertEqual(store.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            self.assertEqual(store.execute("SELECT count(*) FROM history").fetchone(), (40,))

    def test_run_shares_the_store_and_a_second_server_does_not(self):
        server = self.serve()
        waiting = self.threads.submit(server.pull, "book", wait_ms=9000)
        self.lockstep(0, "run", "ship", "a", HOUR)
        [command] = waiting.result()
        self.lockstep(0, "run", "booked", "a", "Booked")
        self.fails(server.tell(command, "outcome", outcome="Full"), 409, "lease_lost")
        self.assertEqual(server.state("a"), "moving")
        self.assertIn("another server", self.lockstep(3, "serve"))

    def test_a_signal_answers_those_who_wait(self):
        for number in signal.SIGINT, signal.SIGTERM:
            server = self.serve()
            pull = self.threads.submit(server.pull, "ping", wait_ms=9000)
            call = self.threads.submit(server.post, "/consult/a")
            server.pull("think", wait_ms=9000)
            until(lambda: pull.running() and server.metrics()["pending_questions"])
            self.assertEqual(server.stop(number), 0)
            self.assertEqual(pull.result(), [])
            self.fails(call.result(), 503, "stopping")
            self.assertFalse((self.folder / "data/store.db-wal").exists())

    def test_a_violation_is_not_served_and_a_cut_search_is_announced(self):
        source = self.folder / "counter.lks"
        source.write_text("""cell Counter {
            memory { n: 0..9 }
            on up() { n = n + 1 }
            property small: always n < 2
        }""")
        self.assertIn("VERIFY FAILED", self.lockstep(1, "serve", "--time", 60, source=source))
        self.assertFalse((self.folder / "data").exists())
        # A pass of the example itself may be in the cache.
        source.write_text((REFUND / "refund.lks").read_text())
        for _ in range(2):
            self.serve("--time", 0.001, source=source).stop()
        self.assertEqual((self.folder / "errors").read_text().count("is incomplete"), 2)

    def test_the_refund_example_with_its_worker(self):
        server = self.serve("--as", "ana", "--role", "manager", "--time", 0.001, source=REFUND)
        worker = subprocess.Popen([sys.executable, REFUND / "worker.py", server.url],
                                  stdout=subprocess.DEVNULL)
        self.addCleanup(worker.wait)
        self.addCleanup(worker.kill)
        self.assertEqual(server.post("/admit/o1").status, 200)
        until(lambda: server.state("o1") == "drafting")
        self.assertEqual(server.post("/write_draft/o1").json["to"], "reviewing")
        self.fails(server.post("/approve/o1/draft-0"), 409, "stale_draft")
        self.assertEqual(server.post("/approve", id="o1", read="draft-1").status, 200)
        until(lambda: server.state("o1") == "refunded")
        instance = server.instance("o1")
        self.assertEqual(instance["endings"],
                         {"Refund.run": {"reason": "Refunded", "money": "Sent"}})
        self.assertEqual(instance["commands"] + instance["deadlines"], [])
        self.assertIn("paid_at_most_once",
                      self.replay(0, server.history(), source=REFUND)["unchecked"])
