import time
from pathlib import Path

from server import HOUR, Case, until


class Commands(Case):
    def test_an_outcome_counts_once_and_only_from_the_holder(self):
        server = self.serve()
        server.post(f"/ship/a/{HOUR}")
        [first] = server.pull("book", lease_ms=30)
        [second] = server.pull("Depot.book", wait_ms=5000)
        self.assertGreaterEqual(time.time() * 1000, first["expires_ms"])
        self.assertEqual([(each["id"], each["attempt"]) for each in (first, second)],
                         [("1", 1), ("1", 2)])
        self.assertEqual(server.pull("book"), [])
        for action in "outcome", "extend", "fail", "release":
            self.fails(server.tell(first, action), 409, "lease_lost")
        self.fails(server.tell(second, "outcome", outcome="Boked"), 400, "bad_input", "`outcome`")
        server.stop()
        server = self.serve()
        once, again = (server.tell(second, "outcome", outcome="Booked").json for _ in range(2))
        self.assertEqual((once["result"]["to"], once), ("moving", again))
        self.fails(server.tell(second, "outcome", outcome="Full"), 422, "key_reused")
        self.assertEqual([row["handler"] for row in server.history()],
                         ["Depot.ship", "Depot.booked"])
        self.assertEqual(server.instance("a")["deadlines"], [])

    def test_a_refused_outcome_and_one_with_no_handler_settle_their_commands(self):
        server = self.serve()
        server.post(f"/ship/a/{HOUR}")
        server.post("/poke/a")
        book, ping = server.post("/_/commands/pull", most=5).json["commands"]
        refusal = server.tell(book, "outcome", outcome="Full").json
        self.assertEqual((refusal["ending"], refusal["result"]["kind"]), ("refused", "no_truck"))
        self.assertEqual(server.tell(ping, "outcome").json, {"ending": "done", "result": None})
        self.assertEqual(server.instance("a")["commands"], [])

    def test_failures_back_off_and_leases_can_be_extended_or_released(self):
        server = self.serve("--backoff", "20ms")
        server.post("/poke/a")
        for wait in 20, 40, 80:
            [command] = server.pull("ping", wait_ms=5000)
            before = int(time.time() * 1000)
            due = server.tell(command, "fail", error="no route").json["due_ms"]
            self.assertTrue(before <= due - wait <= time.time() * 1000)
        [command] = server.pull("ping", wait_ms=5000, lease_ms=1)
        self.assertGreaterEqual(time.time() * 1000, due)
        server.tell(command, "extend", lease_ms=HOUR)
        self.assertEqual(server.pull("ping", wait_ms=20), [])
        server.tell(command, "release")
        self.assertEqual(server.pull("ping")[0]["attempt"], 5)
        self.assertEqual(server.instance("a")["commands"][0]["error"], "no route")

    def test_a_worker_that_has_gone_gets_no_lease(self):
        server = self.serve()
        with server.connect() as gone:
            gone.sendall(b"POST /_/commands/pull HTTP/1.1\r\nContent-Length: 17\r\n\r\n"
                         b'{"wait_ms": 9000}')
        waiting = self.threads.submit(server.pull, "ping", wait_ms=9000)
        server.get("/_/health")
        server.post("/poke/a")
        self.assertEqual(waiting.result()[0]["attempt"], 1)

    def test_bad_requests_of_workers(self):
        server = self.serve()
        for body, cause in [({"names": ["bok"]}, "`book`"), ({"names": "book"}, "`names`"),
                            ({"most": 0}, "`most`"), ({"wait_ms": "1"}, "`wait_ms`"),
                            ({"lease": 1}, "`lease`")]:
            self.fails(server.post("/_/commands/pull", **body), 400, "bad_input", cause)
        self.fails(server.post("/_/commands/1/outcome"), 400, "bad_input", "`lease`")
        self.fails(server.post("/_/commands/x/outcome", lease=""), 404, "not_found")
        self.fails(server.post("/_/commands/1/outcome", lease=""), 409, "lease_lost")


class Deadlines(Case):
    def test_each_fires_once_after_a_restart(self):
        server = self.serve()
        list(self.threads.map(lambda number: server.post(f"/ship/p{number}/300"), range(150)))
        server.stop()
        server = self.serve()
        until(lambda: server.metrics()["pending_deadlines"] == 0)
        fired = [row for row in server.history("limit=1000") if row["handler"] == "Depot.overdue"]
        self.assertEqual(sorted(row["arguments"]["id"] for row in fired),
                         sorted(f"p{number}" for number in range(150)))
        shipped, lost = server.history("instance=p0")
        self.assertGreaterEqual(lost["time_ms"], shipped["time_ms"] + 300)
        self.assertEqual(server.instance("p0")["endings"], {"Depot.parcel": "no truck came"})

    def test_one_that_meets_a_bug_stays(self):
        server = self.serve("--backoff", "5ms", "--ask", "echo 0")
        server.post("/plant/a")
        until(lambda: server.instance("a")["deadlines"][0]["attempts"] >= 3)
        self.assertEqual(server.history()[-1]["ending"], "failed")

    def test_one_that_asks_fires_once(self):
        server = self.serve()
        server.post("/ponder/a")
        [question] = server.pull("think", wait_ms=5000)
        self.assertEqual(server.pull("think", wait_ms=250), [])
        server.tell(question, "outcome", outcome="rest")
        instance = until(lambda: (found := server.instance("a"))["entries"] and found)
        self.assertEqual((instance["entries"], instance["deadlines"]),
                         ({"Oracle.advice": "rest"}, []))


class Questions(Case):
    def test_a_caller_waits_alone_and_its_repeat_asks_nothing(self):
        server = self.serve()
        calls = [self.threads.submit(server.post, "/consult/a", {"Idempotency-Key": "k"})
                 for _ in range(3)]
        [question] = server.pull("think", wait_ms=5000, most=9)
        self.assertEqual((question["arguments"], question["outcome_type"]),
                         ({"prompt": "Is there room for a?"}, "Booking"))
        self.gives(server.post("/add/b/1"), "1")
        self.lockstep(0, "run", "add", "b", 1)
        self.assertEqual(server.pull("think"), [])
        self.fails(server.tell(question, "outcome", outcome=5), 400, "bad_input", "`outcome`")
        self.fails(server.tell(question | {"lease": "x"}, "outcome"), 409, "lease_lost")
        for _ in range(2):
            self.gives(server.tell(question, "outcome", outcome="Full"), "{}")
        self.assertEqual([call.result().text for call in calls], ["Full"] * 3)
        [row] = server.history("instance=a")
        self.assertEqual(row["answers"], [{"outside": "think", "answer": "Full"}])

    def test_a_boundary_is_answered_or_fails(self):
        server = self.serve()
        call = self.threads.submit(server.post, "/weight/a")
        [question] = server.pull("weigh", wait_ms=5000)
        self.assertEqual(question["arguments"], {"id": "a"})
        server.tell(question, "outcome", outcome=42)
        self.gives(call.result(), "42")
        call = self.threads.submit(server.post, "/weight/a")
        server.tell(server.pull("weigh", wait_ms=5000)[0], "fail", error="no scales")
        self.fails(call.result(), 502, "no_answer", "no scales")

    def test_no_answer_in_time_is_a_failed_think(self):
        self.fails(self.serve("--ask-timeout", "30ms").post("/consult/a"), 409, "think_failed")

    def test_a_command_answers_and_is_killed_if_it_is_late(self):
        late = self.folder / "late"
        server = self.serve("--ask-timeout", "700ms", "--ask",
                            f"grep -q quick && echo Booked || {{ echo $$ > {late}; sleep 60; }}")
        slow = self.threads.submit(server.post, "/consult/slow")
        self.gives(server.post("/consult/quick"), "Booked")
        self.fails(slow.result(), 409, "think_failed")
        until(lambda: not Path("/proc", late.read_text().strip()).exists())
