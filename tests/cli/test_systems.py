"""Systems in the language, searched as any core is."""
import json
import re
import subprocess
import sys

from program import Case, ENVIRONMENT, EXAMPLES, LOCKSTEP, NO_FAULTS, ROOT
from program import only, results_of, settings

TURNS = EXAMPLES / "turns"

# `mode` picks what node 0 does when its timer fires.
PROBE = """
system Probe {
    nodes 2: Cell, Echo::run
    setting mode: 0..9 = 0
    message Ping(size: 1..3)
    message Stray
    timer Tick

    cell Cell {
        memory { count: u8  seen: List<Int>  least: 1..3 }
        state phase { initial: fresh  fresh -> used { guard { count < 9 } } }
        on start() { schedule Tick after 1s }
        on Tick() {
            count = 1
            match mode {
                0 -> send(1, Ping(random(1, 4)))
                1 -> { send(1, Stray); require false else refused }
                2 -> { try { _spoil() }; transition("used") }
                3 -> { count += 255 }
                4 -> send(0, Stray)
                5 -> { transition("used"); transition("used") }
                6 -> send(nodes, Stray)
                7 -> { seen.push(half(3)) }
                8 -> { seen.push(sender) }
                _ -> { count = 0; seen.push(1); seen = []; schedule Tick after 1s }
            }
        }
        on Ping(size: 1..3) { seen.push(size * 10 + sender) }
        on _spoil() { count = 7; send(1, Stray); fail("spoilt") }
    }

    data Echo { heard: Int }
    machine Echo::run(&mut self) {
        let event = receive()
        self.heard += 1
        send(sender, event)
    }

    property quiet: always Echo[1].heard == 0
    property untouched: always Cell[0].count == 0 && Cell[0].least == 1
    property used: when idle Cell[0].count == 1 && Cell[0].phase == "used"
    property echoed(size: 1..3): sometimes size == 3 && Cell[0].seen == [31]
    property small(size: 2..3): always !(size * 10 + 1 in Cell[0].seen)
    property delivered(n: Node): len(inbox(n)) > 0 leads to len(inbox(n)) == 0
    property still: every step Echo[1].heard == old(Echo[1].heard)
    property misread: always Cell[1].count == 0
}
fn half(n: Int) -> Int requires n % 2 == 0 { idiv(n, 2) }
"""


class Systems(Case):
    def probe(self, mode, *properties):
        return [self.write("probe.lks", PROBE), *NO_FAULTS, *settings(mode=mode),
                *only(*properties)]

    def test_chain_has_the_counts_of_the_calibration(self):
        lines = (ROOT / "tests/calibration/cases.jsonl").read_text().splitlines()
        cases = [case | {"model": "chain_language"} for case in map(json.loads, lines)
                 if case["model"] == "chain" and case.get("states", 0) < 5000
                 and case["bug"] != "forward_early"]
        self.assertGreater(len(cases), 8)
        done = subprocess.run(
            [sys.executable, ROOT / "tests/calibration/check.py", "--lockstep", LOCKSTEP,
             "--cases", self.write("cases.jsonl", "\n".join(map(json.dumps, cases)))],
            env=ENVIRONMENT, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_turns_passes_and_its_bugs_are_caught(self):
        self.assertEqual(results_of(self.passes(TURNS))["turn_comes_back"], "holds")
        self.expect(0, "bugs", TURNS)

    def test_traces_use_the_names_of_the_source(self):
        trace = self.folder / "trace.json"
        text = self.expect(1, "verify", TURNS, "--bug", "late_return", "--trace-out", trace).stdout
        replayed = self.expect(1, "replay", TURNS, trace, "--bug", "late_return").stdout
        for words in ("timer Overdue fires", "{Return: {turn: 1}}", "is_writing", "waiting"):
            self.assertIn(words, text)
            self.assertIn(words, replayed)

    def test_a_refusal_leaves_no_change_and_no_effect(self):
        self.passes(*self.probe(1, "quiet", "untouched"))
        self.passes(*self.probe(2, "quiet", "used"))

    def test_memory_that_returns_to_zero_is_the_same_state(self):
        self.assertEqual(self.passes(*self.probe(9, "untouched"))["states"], 1)

    def test_other_failures_are_violations(self):
        for mode, words in ((3, "overflow: "), (4, "no handler for Stray"), (6, "not one of the"),
                            (5, "invalid_transition: the node is in `used`"),
                            (7, "precondition: `half` requires"), (8, "only a message has")):
            report = self.report(1, "verify", *self.probe(mode, "quiet"))
            self.assertIn(words, report["reason"])
            self.assertTrue(mode == 4 or re.search(r"probe.lks:\d+:\d+", report["reason"]))

    def test_properties_with_parameters_and_steps(self):
        self.passes(*self.probe(0, "echoed", "delivered"))
        self.fails("small", '{"size": 2}', *self.probe(0, "small"))
        self.fails("still", "is false", *self.probe(0, "still"))
        report = self.report(1, "verify", *self.probe(0, "misread"))
        self.assertIn("is not a `Cell`", report["reason"])

    def test_the_example_of_the_manual_passes(self):
        source = (ROOT / "docs/systems.md").read_text().split("```")[1]
        self.passes(self.write("tally.lks", source), "--crashes", 1)

    def test_build_ships_the_core_alone(self):
        self.expect(0, "build", TURNS, "-o", self.folder)
        self.assertNotIn("one_writer", (self.folder / "turns.c").read_text())
        main = self.write("main.c", '#include "turns.h"\n'
                          "int main(void) { return lockstep_core_turns.roles.count != 2; }\n")
        subprocess.run(["cc", "-Wall", "-Werror", main, "turns.o"], cwd=self.folder, check=True)
        subprocess.run([self.folder / "a.out"], check=True)

    def test_there_is_no_store_to_run_on(self):
        self.refuses("is a system", "run", TURNS / "turns.lks", "start")
