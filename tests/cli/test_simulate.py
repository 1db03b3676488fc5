"""Random walks. Trap: a mode silently skips a kind of property."""
from program import MODELS, NO_FAULTS, Case, actions_of, only, results_of, settings

GRID = MODELS / "grid.c"
STAIRS = MODELS / "stairs.c"
MAILBOX = MODELS / "mailbox.c"


class Simulate(Case):
    def test_finding_nothing_is_not_a_pass(self):
        text = self.says(0, "SIMULATE: no violation found", "simulate", GRID, "--walks=500")
        self.assertNotIn("OK", text)
        report = self.report(0, "simulate", GRID, "--walks=500")
        self.assertEqual((report["verdict"], report["walks"], report["transitions"]),
                         ("no_violation_found", 500, 500 * 9))
        self.assertEqual(results_of(report), {"avoids_sum": "undecided", "only_rises": "undecided",
                                              "reaches_nine": "holds"})

    def test_walks_stop_at_their_length(self):
        words = "simulate", GRID, *settings(size=1000, forbidden_sum=50), "--walks=10"
        self.assertEqual(self.report(0, *words, "--length=49")["transitions"], 490)
        self.assertEqual(len(self.report(1, *words, "--length=50")["trace"]), 51)

    def test_the_seed_decides_everything(self):
        def walk(seed, workers):
            report = self.report(1, "simulate", GRID, *settings(size=12, wraps=1), "--length=12",
                                 "--seed", seed, "--workers", workers)
            return report["walks"], report["transitions"], report["trace"]

        first = walk(7, 1)
        self.assertGreater(first[0], 1000)
        self.assertEqual(walk(7, 2), first)
        self.assertEqual(walk(7, 5), first)
        self.assertNotEqual(walk(8, 1)[0], first[0])

    def test_a_failing_walk_is_shrunk_and_replays(self):
        trace = self.folder / "trace.json"
        report = self.report(1, "simulate", GRID, *settings(size=10, wraps=1), "--trace-out", trace)
        self.assertEqual([step["text"] for step in report["trace"][1:]],
                         ["Advance(axis = 0)"] * 9 + ["Wrap"])
        self.assertRegex(report["notes"][0], r"shrunk from \d\d steps")
        self.says(1, "REPLAY REPRODUCED: only_rises", "replay", GRID, trace)

    def test_a_walk_among_nodes_is_shrunk(self):
        report = self.report(1, "simulate", MAILBOX, *only("no_reset"), "--nodes=4", "--crashes=0",
                             *settings(copies=5, ticks=20))
        self.assertEqual(actions_of(report), ["start", "cut", "reset"])

    def test_each_kind_of_safety_is_judged(self):
        for name, *words in [("below_top", STAIRS), ("moves_up", STAIRS, *settings(slides=1)),
                             ("all_arrive", MAILBOX), ("few_steps", MODELS / "journal.c"),
                             ("linearizable", MODELS / "tally.c")]:
            with self.subTest(name):
                self.says(1, f"SIMULATE FAILED: {name}", "simulate", *words, *only(name))

    def test_each_kind_of_liveness_is_refused_or_shown_as_skipped(self):
        for kind in ("eventually", "always_eventually", "leads_to", "can_reach", "reaches_within"):
            with self.subTest(kind):
                self.refuses(f"cannot judge `{kind}`", "simulate", STAIRS, *only(kind, "moves_up"))
        self.refuses("liveness needs `verify`", "simulate", MODELS / "watchdog.c")
        report = self.report(0, "simulate", MODELS / "backup.c", "--walks=100")
        self.assertEqual(results_of(report)["finishes"], "skipped")

    def test_limits(self):
        self.says(2, "SIMULATE INCOMPLETE: node 0 is out of room", "simulate", MODELS / "journal.c",
                  *NO_FAULTS, *settings(room=1))
        self.says(2, "SIMULATE INCOMPLETE: the memory limit", "simulate", GRID, "--memory=1M")
        self.refuses("walks must be", "simulate", GRID, "--walks=0")
