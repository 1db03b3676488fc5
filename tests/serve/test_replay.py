"""`replay` on a store's history."""
import copy
import json

from server import AWKWARD, HERE, HOUR, Case, until

TALLY = HERE / "fixtures/tally.lks"


def renumbered(rows):
    return [row | {"number": number} for number, row in enumerate(rows, 1)]


class Replay(Case):
    def rejects(self, rows, number, cause, code=2, *flags, **source):
        verdict = self.replay(code, rows, *flags, **source)
        self.assertEqual(verdict["rows"], number)
        self.assertIn(cause, verdict["reason"])

    def test_a_doctored_history_is_rejected(self):
        server = self.serve("--role", "driver")
        server.post("/ship", id="a", wait=HOUR)
        server.tell(server.pull("book")[0], "outcome", outcome="Booked")
        server.post("/arrive/a")
        server.post("/add/a/600")
        server.post("/add/a/600")
        asking = self.threads.submit(server.post, "/weight/a")
        server.tell(server.pull("weigh", wait_ms=5000)[0], "outcome", outcome=7)
        self.gives(asking.result(), "7")
        server.post("/ship", id="b", wait=1)
        until(lambda: server.state("b") == "lost")
        server.post("/whoami")
        for text in AWKWARD:
            server.post("/note", id=text, text=text)
        rows = json.loads(self.lockstep(0, "history", "--json"))["history"]
        self.assertEqual(self.replay(0, rows)["rows"], 9 + len(AWKWARD))

        def changed(number, **fields):
            doctored = copy.deepcopy(rows)
            doctored[number - 1] |= fields
            return doctored

        self.rejects(rows[:3] + rows[4:], 4, "missing")
        self.rejects(renumbered(rows[:3] + rows[4:]), 4, "ending `refused`")
        self.rejects(renumbered(rows[1:]), 1, "awaits `Depot.booked`")
        self.rejects(renumbered(rows[:2] + rows[1:]), 3, "awaits `Depot.booked`")
        self.rejects(renumbered(rows[:8] + rows[7:]), 9, "awaits `Depot.overdue`")
        self.rejects(changed(3, handler="Depot.overdue"), 3, "awaits `Depot.overdue`")
        self.rejects(changed(3, caller={"id": "", "role": ""}), 3, "gives `refused`")
        self.rejects(changed(3, moves=[]), 3, "moves")
        self.rejects(changed(4, result=601), 4, "gives `600`")
        self.rejects(changed(4, handler="Depot._secret"), 4, "nobody can call")
        self.rejects(changed(6, answers=[]), 6, "no answer")

    def test_properties_are_checked_along_it(self):
        server = self.serve("--time", 0.001, source=TALLY)
        server.post("/open/a/1")
        until(lambda: len(server.history()) == 2)
        server.tell(server.pull("work")[0], "outcome", outcome=0)
        rows = server.history()
        self.replay(0, rows, source=TALLY)
        self.rejects(rows, 2, '`rings_once` fails for {"id": "a"}', 1, "--bug", "echo",
                     source=TALLY)
        self.rejects(rows, 3, "`rings_stay`", 1, "--bug", "forgets", source=TALLY)
