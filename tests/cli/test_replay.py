"""Saved traces: replay, regression tests, and ITF."""
import json

from program import FAULTY, MODELS, NO_FAULTS, Case, only, settings

BACKUP = MODELS / "backup.c"
STAIRS = MODELS / "stairs.c"
EARLY = "--bug=early_answer"


class Traces(Case):
    def save(self, *words, code=1):
        path = self.folder / "trace.json"
        self.found = self.report(code, "verify", *words, "--trace-out", path)
        return path


class Replay(Traces):
    def test_traces_are_real_executions(self):
        """Trap: the printed trace is not a real execution, or the lasso is not."""
        stuck = settings(last_stair=2)
        for build, flags in [
            ([BACKUP, EARLY], []), ([BACKUP, "--bug=crashes"], []), ([BACKUP], only("finishes")),
            ([BACKUP], [*only("finishes"), "--network=bag"]),
            ([MODELS / "grid.c"], settings(wraps=1)),
            ([MODELS / "journal.c"], settings(most_ones=2)), ([MODELS / "journal.c"], []),
            ([MODELS / "mailbox.c"], only("all_arrive")),
            ([MODELS / "mailbox.c"], [*only("none_extra"), "--network=set"]),
            ([MODELS / "tally.c"], [*NO_FAULTS, "--retries=1", *settings(forgets_ids=1)]),
            ([MODELS / "watchdog.c"], settings(postpones=1)),
            ([FAULTY["nodes"]], settings(in_step=1, padding=1)),
            ([FAULTY["actions"]], settings(in_step=1, uninitialised=1)),
            ([STAIRS], only("reaches_too_soon")),
            *(([STAIRS], only(kind) + stuck) for kind in (
                "eventually", "always_eventually", "leads_to", "can_reach", "reaches_within")),
        ]:
            with self.subTest(build=build, flags=flags):
                again = self.report(1, "replay", *build, self.save(*build, *flags))
                for key in ("violated", "reason", "loop_start"):
                    self.assertEqual(again[key], self.found[key])
                self.assertEqual([step["action"] for step in again["trace"]],
                                 [step["action"] for step in self.found["trace"]])

    def test_reproduced_and_no_longer_applies(self):
        trace = self.save(BACKUP, EARLY)
        self.says(1, "REPLAY REPRODUCED: durable", "replay", BACKUP, trace, EARLY)
        text = self.says(2, "REPLAY NO LONGER APPLIES: step 3", "replay", BACKUP, trace)
        self.assertIn("found with --bug early_answer", text)
        self.assertEqual(self.report(2, "replay", BACKUP, trace)["verdict"], "no_longer_applies")

    def test_gone(self):
        for flags in (["--bug=crashes"], ["--bug=ignores_answer", *only("finishes"), *NO_FAULTS]):
            with self.subTest(flags):
                trace = self.save(BACKUP, *flags)
                self.says(0, "REPLAY: the bug is gone", "replay", BACKUP, trace)
                self.assertEqual(self.report(0, "replay", BACKUP, trace)["verdict"],
                                 "not_reproduced")

    def test_a_loop_that_no_longer_closes(self):
        trace = self.save(MODELS / "watchdog.c", *settings(forgets=1))
        model = self.edited("watchdog.c", ("self->beat = !self->beat", "self->beat = !starts"))
        self.says(2, "REPLAY NO LONGER APPLIES: the loop", "replay", model, trace)

    def test_another_failure_is_told_apart(self):
        text = self.says(1, "REPLAY REPRODUCED: no_crash", "replay", BACKUP,
                         self.save(BACKUP, EARLY), "--bug=crashes")
        self.assertIn("another failure than the trace's own, `durable`", text)

    def test_a_trace_holds_contents_and_not_bytes(self):
        trace = self.save(BACKUP, EARLY)
        self.assertEqual(json.loads(trace.read_text())["steps"][1]["action"], {
            "kind": "deliver", "node": 1, "from": 0, "message": {"kind": "STORE", "entry": 42}})
        model = self.edited("backup.c", ("STORE = 1", "STORE = 5"),
                            ("  Kind kind;\n  uint32_t entry;", "  uint32_t entry;\n  Kind kind;"))
        self.says(1, "REPLAY REPRODUCED: durable", "replay", model, trace, EARLY)

    def test_a_byte_order_mark_and_crlf(self):
        trace = self.save(BACKUP, EARLY)
        trace.write_bytes(b"\xef\xbb\xbf" + trace.read_bytes().replace(b"\n", b"\r\n"))
        self.says(1, "REPLAY REPRODUCED: durable", "replay", BACKUP, trace, EARLY)

    def test_damaged_traces(self):
        text = self.save(BACKUP, EARLY).read_text()
        whole = json.loads(text)
        cases = [("damaged", ""), ("damaged", text[:len(text) // 2]), ("damaged", "\0\1\2"),
                 ("nests", "[" * 100_000), ("not a trace", "[]"),
                 ("not a trace", json.dumps(self.found))]
        cases += [(cause, json.dumps(whole | change)) for cause, change in [
            ("format version 2", {"version": 2}), ("`length` is 3", {"steps": whole["steps"][:2]}),
            ("`steps` has the wrong type", {"steps": 3}), ("`action`", {"steps": [1, 2, 3]}),
            ("`loop_start`", {"loop_start": 3}), ("`other`", {"violated": "other"}),
            ("drops must be", {"environment": {"drops": -1}}),
            ("setting `size`", {"settings": {"size": 1}}),
            ("property `other`", {"violated": "other", "properties": ["other"]})]]
        cases += [(f"`{key}` is missing", json.dumps({k: whole[k] for k in whole if k != key}))
                  for key in ("model", "violated", "environment", "properties", "loop_start")]
        for cause, damaged in cases:
            with self.subTest(cause=cause, text=damaged[:20]):
                self.refuses(cause, "replay", BACKUP, self.write("damaged.json", damaged), EARLY)

    def test_mismatched_inputs(self):
        trace = self.save(BACKUP, EARLY)
        self.refuses("of model `backup`, but this is `stairs`", "replay", STAIRS, trace)
        self.refuses("missing.json", "replay", BACKUP, self.folder / "missing.json")
        self.refuses("and then the trace", "replay", BACKUP)
        impure = self.edited("backup.c", ("const Message message = {", """static volatile int sent;
            ++sent; const Message message = {"""))
        self.refuses("fails the purity gate", "replay", impure, trace)

    def test_a_pass_saves_no_trace(self):
        self.assertFalse(self.save(BACKUP, *NO_FAULTS, code=0).exists())
        self.assertIn("there is no trace", " ".join(self.found["notes"]))


class Regressions(Traces):
    def test_keep_and_test(self):
        model = self.edited("backup.c")
        self.refuses("holds no trace", "test", model)
        trace = self.save(model, EARLY)
        self.assertIn("passes now", self.expect(0, "keep", model, trace, "--name=early").stdout)
        self.assertEqual((self.folder / "regressions/early.json").read_text(), trace.read_text())
        self.refuses("exists", "keep", model, trace, "--name=early")
        self.refuses("of model `stairs`", "keep", model, self.save(STAIRS))
        self.expect(0, "keep", model, self.save(model, "--bug=crashes"))
        self.says(0, "2 passed, 0 failed", "test", model)
        self.assertIn("✗ early fails: durable",
                      self.says(1, "1 passed, 1 failed", "test", model, EARLY))
        self.write("regressions/cut.json", "{")
        self.refuses("cut.json is damaged", "test", model)

    def test_a_renamed_field_is_no_fix(self):
        model = self.edited("backup.c")
        self.expect(0, "keep", model, self.save(model, EARLY))
        self.edited("backup.c", ("entry", "item"))
        self.assertIn("a search under its bounds fails: durable",
                      self.says(1, "0 passed, 1 failed", "test", model, EARLY))
        self.says(0, "1 passed, 0 failed", "test", model)

    def test_a_limit_is_no_fix(self):
        model = self.edited("journal.c")
        trace = self.save(model, *NO_FAULTS, *settings(most_ones=2))
        self.assertIn("fails now", self.expect(0, "keep", model, trace).stdout)
        self.edited("journal.c", ("if (length ==", "if (length + 1 =="))
        self.says(2, "REPLAY INCOMPLETE: node 0 is out of room", "replay", model, trace)
        self.assertIn("is undecided", self.says(1, "0 passed, 1 failed", "test", model))


class Itf(Case):
    def test_a_lasso(self):
        path = self.folder / "trace.itf.json"
        self.expect(1, "verify", STAIRS, *only("eventually"), *settings(last_stair=0),
                    "--itf-out", path)
        itf = json.loads(path.read_text())
        self.assertEqual((itf["#meta"]["format"], itf["vars"], itf["loop"]), ("ITF", ["state"], 0))
        self.assertEqual([state["#meta"]["index"] for state in itf["states"]], [0, 1, 2])
        self.assertEqual(itf["states"][1]["state"],
                         {"stair": {"#bigint": "0"}, "light": True, "fallen": False})
