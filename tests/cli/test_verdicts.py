"""The exit code, the last line and the JSON of each verdict, and how a trace reads."""
import json

from program import EXAMPLES, MODELS, NO_FAULTS, Case, only, results_of, settings

GRID = MODELS / "grid.c"
BACKUP = MODELS / "backup.c"


class Verdicts(Case):
    def has_the_fixed_keys(self, report):
        self.assertLessEqual({"verdict", "states", "transitions", "depth", "violated", "trace",
                              "properties"}, report.keys())
        self.assertLessEqual({"build", "search"}, report["seconds"].keys())

    def test_pass(self):
        text = self.says(0, "VERIFY OK: 3 properties hold", "verify", GRID)
        self.assertIn("64 states, 144 transitions, depth 10", text)
        report = self.passes(GRID)
        self.has_the_fixed_keys(report)
        self.assertEqual([report[key] for key in ("states", "transitions", "depth", "violated",
                                                  "trace")], [64, 144, 10, None, []])
        self.assertEqual(report["properties"], [
            {"name": "avoids_sum", "kind": "invariant", "result": "holds"},
            {"name": "only_rises", "kind": "action", "result": "holds"},
            {"name": "reaches_nine", "kind": "witness", "result": "holds"}])

    def test_violation(self):
        words = GRID, *settings(forbidden_sum=2)
        self.says(1, "VERIFY FAILED: avoids_sum: the sum is 2", "verify", *words)
        report = self.fails("avoids_sum", "the sum is 2", *words)
        self.has_the_fixed_keys(report)
        self.assertEqual([sum(step["world"]["state"]["at"]) for step in report["trace"]], [0, 1, 2])
        self.assertEqual([step["action"].get("name") for step in report["trace"]],
                         [None, "Advance", "Advance"])
        self.assertEqual(results_of(report), {"avoids_sum": "violated", "only_rises": "undecided",
                                              "reaches_nine": "undecided"})

    def test_incomplete(self):
        """Trap: a limit cut the search, and the tool exits 0."""
        self.says(2, "VERIFY INCOMPLETE: the limit of 63 states", "verify", GRID, "--max-states=63")
        self.has_the_fixed_keys(self.is_cut("63 states", GRID, "--max-states=63"))
        self.assertEqual(self.passes(GRID, "--max-states=64")["states"], 64)

    def test_error(self):
        for words in ([GRID, "--nodes=-1"], [GRID, "--nonsense"], [self.folder / "missing.c"]):
            with self.subTest(words):
                done = self.expect(3, "verify", *words, "--json")
                report = json.loads(done.stdout)
                self.has_the_fixed_keys(report)
                self.assertEqual(report["verdict"], "error")
                self.assertEqual(done.stderr, f"error: {report['reason']}\n")

    def test_a_pass_prints_its_bounds(self):
        """Trap: nothing happened, so everything holds."""
        text = self.says(0, "VERIFY OK", "verify", BACKUP, *only("durable"))
        self.assertIn("2 nodes on a tcp network; up to 1 reset, 1 crash keeping any subset", text)
        self.assertEqual(self.passes(BACKUP, *only("durable"), "--network=bag")["environment"], {
            "nodes": 2, "network": "bag", "drops": 1, "dups": 1, "crashes": 1,
            "crash_keeps": "subset", "retries": 0, "fairness": "weak"})

    def test_a_budget_that_cannot_be_spent_is_not_claimed(self):
        for network, key in (("tcp", "dups"), ("set", "drops")):
            report = self.passes(MODELS / "watchdog.c", "--network", network, f"--{key}=2")
            self.assertEqual((report["environment"][key], report["notes"]),
                             (0, [f"`{key}` has no effect on a {network} network"]))

    def test_a_failure_always_has_a_reason(self):
        self.says(1, "VERIFY FAILED: only_rises: it does not allow the last step",
                  "verify", GRID, *settings(wraps=1))
        self.says(1, "VERIFY FAILED: no_reset: it does not hold in the last world",
                  "verify", MODELS / "mailbox.c", *only("no_reset"))

    def test_a_safety_trace_is_shortest_and_reads_well_beside_liveness(self):
        text = self.says(1, "VERIFY FAILED: durable", "verify", BACKUP, *NO_FAULTS,
                         "--bug=early_answer")
        self.assertIn("Shortest counterexample (3 steps):\n   1. every node starts\n", text)
        self.assertIn("""
   2. node 1 receives {kind: STORE, entry: 42} from node 0
        starts writing 42
        sends {kind: STORED, entry: 42} to node 0
   3. node 0 receives {kind: STORED, entry: 42} from node 1
        done: 0 → 42

""", text)
        self.assertNotIn("Liveness assumes", text)

    def test_workers_change_nothing(self):
        """Trap: depth and trace vary with the number of workers."""
        words = GRID, *settings(size=90, forbidden_sum=130)
        reports = [self.fails("avoids_sum", "130", *words, "--workers", n) for n in (1, 2, 5)]
        self.assertEqual([report["workers"] for report in reports], [1, 2, 5])
        self.assertEqual(len(reports[0]["trace"]), 131)
        for report in reports[1:]:
            for key in ("states", "depth", "trace"):
                self.assertEqual(report[key], reports[0][key])

    def test_paxos_commit_has_its_published_size(self):
        report = self.passes(EXAMPLES / "paxos_commit")
        self.assertEqual((report["states"], report["depth"]), (1_321_761, 28))
