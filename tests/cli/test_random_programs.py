"""Random cells, judged by `verify` and by a naive twin, and run for real.

$LOCKSTEP_SEEDS is how many, or a range such as `100-200`.
"""
import json
import os
import random

from naive_twin import IDS, Twin, perform
from program import Case, results_of, run
from random_cells import Bug, Cell, Refusal

WALK = 25


def seeds():
    first, _, end = os.environ.get("LOCKSTEP_SEEDS", "3").rpartition("-")
    return range(int(first or 0), int(end))


def words_of(handler, variables):
    def word(value):
        return value if isinstance(value, str) else json.dumps(value)
    answer = ["--answer", word(variables["answer"])] if handler.thinks else []
    return [handler.name, *(word(variables[name]) for name in handler.parameters), *answer]


def variables_of(handler, action):
    variables = {name: word if name in ("id", "other", "to") else json.loads(word)
                 for name, word in zip(handler.parameters, action["arguments"])}
    if handler.thinks:
        variables["answer"] = None if action["answers"] == ["null"] else action["answers"][0]
    return variables


def shown(store, instance):
    return [store.get(("flow", instance), "s0"), store.get(("count", instance)),
            store.get(("mark", instance)), store.get(("total", None), 0)]


def store_of(world):
    """From a world of a trace, whose keys are like `count["a"]`."""
    state = (world.get("instances") or {}) | (world.get("state") or {})
    parts = {name.rstrip('"]').partition('["'): value for name, value in state.items()}
    return {(slot, key or None): value for (slot, _, key), value in parts.items()}


class RandomPrograms(Case):
    def verify(self, *flags):
        done = run("verify", self.source, "--json", *flags)
        self.assertIn(done.returncode, (0, 1), done.stdout[-3000:] + done.stderr)
        return json.loads(done.stdout)

    def call(self, handler, variables, words):
        """Makes one call on the real store and on the twin's. Gives (result, failure)."""
        try:
            self.store, result, _ = perform(handler, variables, self.store)
            expected = (str(result), None)
        except Refusal as refusal:
            expected = (None, refusal.args[0])
        except Bug:
            expected = (None, "assertion")
        done = self.expect(1 if expected[1] else 0, "run", self.source, "--data", self.data, *words)
        self.assertEqual((None, done.stderr.split(": ")[1].replace(" ", "_")) if done.returncode
                         else (done.stdout.strip(), None), expected, words)
        return expected

    def start(self, name):
        self.store, self.data = {}, self.source.parent / name

    def check_store(self):
        for instance in IDS:
            done = self.expect(0, "run", self.source, "--data", self.data, "show", instance)
            self.assertEqual(json.loads(done.stdout), shown(self.store, instance))

    def replay(self, cell, name):
        """Returns how many calls the counterexample has."""
        steps = self.verify("--property", name)["trace"][1:]
        if steps and steps[0]["action"]["kind"] == "edge":  # Only the graph goes this way.
            path = ["s0", *(step["action"]["to"] for step in steps)]
            self.assertLessEqual({*zip(path, path[1:])}, {edge[:2] for edge in cell.edges})
            return 0
        self.start(name)
        for step in steps:
            action = step["action"]
            handler = next(each for each in cell.handlers if each.name == action["name"])
            self.assertEqual((action.get("result"), action.get("failure")),
                             self.call(handler, variables_of(handler, action), action["call"]))
            for instance in IDS:
                self.assertEqual(shown(store_of(step["world"]), instance),
                                 shown(self.store, instance))
        if steps:
            self.check_store()
        return len(steps)

    def walk(self, twin, seed):
        """A counterexample has hardly any refusals, and this has many."""
        self.start("walk")
        for handler, variables in random.Random(seed).choices(twin.calls, k=WALK):
            self.call(handler, variables, words_of(handler, variables))
        self.check_store()

    def test_verify_run_and_a_naive_twin_agree(self):
        """Trap: leaving out a slot, an argument or a second id that does matter."""
        self.maxDiff = None
        replayed, verdicts = 0, set()
        for seed in seeds():
            cell = Cell(seed)
            with self.subTest(seed=seed):
                self.source = self.write(f"{seed}/random.lks", cell.source())
                self.write(f"{seed}/lockstep.toml", cell.manifest())
                report = self.verify()
                twin, results = Twin(cell, report), results_of(report)
                self.assertEqual(results, twin.results(), cell.manifest() + cell.source())
                verdicts.update(results.values())
                replayed += sum(self.replay(cell, name)
                                for name, result in results.items() if result == "violated")
                self.walk(twin, seed)
        self.assertGreater(replayed, 0)
        self.assertLessEqual({"holds", "violated"}, verdicts)
