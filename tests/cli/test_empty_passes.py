"""Trap: nothing happened, so everything holds."""
import re

from program import COMPILERS, EXAMPLES, MODELS, NO_FAULTS, Case, only, results_of, settings

STAIRS = MODELS / "stairs.c"
DIAL = MODELS / "dial.c"


def missed_lines(report):
    return {entry["line"] for entry in report["coverage"]["missed_lines"]}


class Vacuity(Case):
    def is_vacuous(self, name, reason, model, *words):
        report = self.fails(name, reason, model, *only(name), *words)
        self.assertEqual(results_of(report), {name: "vacuous"})

    def test_no_properties(self):
        entry = re.search(r"LOCKSTEP_MODEL\(.*", DIAL.read_text())[0]
        model = self.edited("dial.c", (entry, "const lockstep_model lockstep_model_dial = "
                                              "{LOCKSTEP_MODEL_ABI, &core};"))
        self.fails("has_properties", "states no property", model)
        self.refuses("no selected property", "simulate", model)

    def test_an_unreached_witness(self):
        self.is_vacuous("reaches_nine", "no world reaches", MODELS / "grid.c", *settings(size=3))

    def test_a_premise_that_never_holds(self):
        self.is_vacuous("leads_to", "premise never holds", STAIRS, *settings(last_stair=0))

    def test_no_subjects(self):
        self.is_vacuous("leads_to", "no subjects", STAIRS, *settings(climbers=0))

    def test_quiescence_that_never_comes(self):
        self.is_vacuous("on_top", "no world is quiescent", STAIRS)
        self.passes(STAIRS, *only("on_top"), *settings(blinks=0))

    def test_an_action_property_with_no_moves(self):
        self.is_vacuous("moves_up", "no move changes", STAIRS, *settings(blinks=0, last_stair=0))


class Coverage(Case):
    def test_events_never_delivered(self):
        text = self.says(0, "VERIFY OK", "verify", DIAL)
        self.assertIn("note: events never delivered: message, written, request, reset\n", text)
        model = self.edited("mailbox.c", ("LOCKSTEP_ROLES(", """LOCKSTEP_ROLES(
            {.name = "owner", .step = step, .state = LOCKSTEP_TYPE(Mailbox)},"""))
        report = self.passes(model, *NO_FAULTS, *settings(ticks=1))
        self.assertEqual(report["coverage"]["never_seen"],
                         ["message (to node)", "timer (to owner)", "written", "request", "reset"])

    def test_actions_never_possible(self):
        words = MODELS / "grid.c", *only("avoids_sum")
        self.assertIn("actions that are never possible: Wrap", self.passes(*words)["warnings"])
        self.fails("strict", "Wrap", *words, "--strict")
        # The line on which the invariant would fail is in the same file, but is not the core's.
        self.assertEqual(self.passes(*words, *settings(wraps=1), "--strict")["warnings"], [])

    def test_only_unreached_lines_are_reported(self):
        lines = dict(enumerate(DIAL.read_text().splitlines(), start=1))
        unreached = {number for number, line in lines.items() if "/* unreached */" in line}
        statements = {line for line in unreached if re.search(r"1000|  overheat", lines[line])}
        for compiler, env in COMPILERS.items():
            with self.subTest(compiler):
                missed = missed_lines(self.passes(DIAL, env=env))
                self.assertLessEqual(missed, unreached)
                self.assertLessEqual(statements, missed)
                self.fails("strict", "no world reached", DIAL, "--strict", env=env)
                report = self.passes(DIAL, "--strict", *settings(last=6), env=env)
                self.assertEqual(missed_lines(report), set())

    def test_inlined_handlers_count_as_reached(self):
        source = (EXAMPLES / "lock/lock.cpp").read_text().splitlines()
        for compiler, env in COMPILERS.items():
            with self.subTest(compiler):
                report = self.passes(EXAMPLES / "lock", "--nodes=4", env=env)
                self.assertEqual([source[line - 1] for line in missed_lines(report)
                                  if "case Timer::lease" not in source[line - 1]], [])

    def test_handlers_that_are_folded_away_count_as_reached(self):
        for example in ("chain", "election"):
            with self.subTest(example):
                report = self.passes(EXAMPLES / example, "--nodes=3", env=COMPILERS["clang"])
                self.assertEqual(missed_lines(report), set())
                self.assertGreater(report["coverage"]["lines"], 20)

    def test_code_that_runs_before_the_search_counts_as_reached(self):
        model = self.edited(
            "journal.c", (".nodes = 1,", ".nodes = 1, .role_of = role_of,"),
            ("static void requests(", """static uint32_t role_of(const lockstep_context* context) {
               return context->node / context->nodes;
             }
             static void requests("""), ("lockstep_out_of_room(context,", "(void)("))
        self.assertEqual(missed_lines(self.passes(model, *NO_FAULTS, "--strict")), set())
