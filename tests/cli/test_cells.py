"""`verify` on cells: the declared graph, the compiled handlers, and the manifest's demands."""
import shlex

from program import EXAMPLES, Case, results_of, run, settings

JOB = """
cell Job {
    memory {
        tries: Map<String, Int>
        runs: Map<String, Int>
    }
    state flow {
        initial: queued
        queued -> running -> done
        running -> queued { guard { count < LIMIT } }
        running -> failed
    }
    on start(id: String) {
        runs.set("all", (runs.get("all") ?? 0) + 1)
        transition(id, "queued", "running")
    }
    on finish(id: String) { transition(id, "running", "done") }
    on give_up(id: String) { transition(id, "running", "failed") }
    on retry(id: String) {
        let count = tries.get(id) ?? 0
        if !bug(uncounted) { tries.set(id, count + 1) }
        transition(id, "running", "queued")
    }
}
const LIMIT = 50
"""
ENDS = '[verify]\neventually = ["done", "failed"]\n'


def marked(report, mark):
    return "\n".join(each["text"] + "\n" + "\n".join(each["details"])
                     for each in report["findings"] if each["mark"] == mark)


class Program(Case):
    def program(self, source, manifest=None):
        if manifest is not None:
            self.write("lockstep.toml", manifest)
        return self.write("app.lks", source)

    def graph(self, edges, manifest=""):
        return self.program(f"cell G {{ state flow {{ initial: a\n{edges} }} }}", manifest)


class Graph(Program):
    def test_counts_follow_wildcards_and_keep_duplicates(self):
        report = self.passes(self.graph("a -> b -> c\n a -> x\n * -> x except [c]"))
        self.assertEqual(report["lifecycles"],
                         {"G": {"states": 4, "transitions": 5, "terminal": ["c", "x"]}})

    def test_unreachable_and_trapped_states(self):
        self.fails("reachable", "`x` is unreachable", self.graph("a -> b\n x -> b"))
        report = self.fails("liveness", "`c`, `d`", self.graph("a -> b\n a -> c -> d -> c"))
        self.assertIn("a → c", marked(report, "fails"))

    def test_with_no_terminal_state_each_must_get_back(self):
        self.passes(self.graph("a -> b -> a"))
        self.fails("liveness", "`a` again", self.graph("a -> b -> c -> b"))

    def test_each_kind_of_demand_holds_and_fails(self):
        edges = "a -> b -> c -> e\n a -> d -> e"
        for name, good, bad, path in (
                ("never", None, 'never = ["c"]', "a → b → c"),
                ("always", 'always = ["a", "b", "c", "d", "e"]', 'always = ["a", "b", "c", "e"]',
                 "a → d"),
                ("eventually", 'eventually = ["c", "d"]', 'eventually = ["c"]', "a → d → e"),
                ("before.e", 'before.e.requires = ["c", "d"]',
                 'before.e.requires_all = ["a", "b"]', "a → d → e"),
                ("after.b.never", 'after.b.never = ["d"]', 'after.b.never = ["e"]',
                 "a → b → c → e"),
                ("after.d.eventually", 'after.d.eventually = ["e"]', 'after.d.eventually = ["c"]',
                 "a → d → e")):
            with self.subTest(name):
                if good:
                    report = self.passes(self.graph(edges, f"[verify]\n{good}"))
                    self.assertEqual(results_of(report)[name], "holds")
                report = self.fails(name, "", self.graph(edges, f"[verify]\n{bad}"))
                self.assertIn(f"counterexample: {path}\n", marked(report, "fails") + "\n")

    def test_eventually_means_must(self):
        report = self.fails("eventually", "judged on the graph",
                            self.graph("a -> b -> a\n b -> c", '[verify]\neventually = ["c"]'))
        self.assertEqual(report["loop_start"], 0)

    def test_a_misspelt_name_is_an_error(self):
        """Trap: a property of a state that does not exist holds."""
        self.refuses("did you mean `shipped`", "verify",
                     self.graph("a -> shipped", '[verify]\nnever = ["shiped"]'))
        self.refuses("did you mean `G`", "verify", self.graph("a -> b", '[verify]\ncells = ["g"]'))
        self.refuses("did you mean `liveness`", "verify", self.graph("a -> b"),
                     "--property=livenes")

    def test_a_program_that_claims_nothing_fails(self):
        self.fails("has_properties", "", self.program("const A = 1"))


class Code(Program):
    def test_a_counted_retry_passes_and_an_uncounted_one_fails(self):
        source = self.program(JOB, ENDS)
        report = self.passes(source)
        self.assertIn("`Job.runs`", report["bounds"][-1])
        report = self.fails("eventually", "round for ever", source, "--bug=uncounted")
        self.assertIn("running → queued", marked(report, "fails"))

    def test_a_guard_that_never_holds_is_a_deadlock(self):
        report = self.fails("deadlock_free", "stuck in `b`", self.program("""
            cell C {
                state flow { initial: a  a -> b  b -> c { guard { n > 10 && n < 5 } } }
                on open(id: String) { transition(id, "b") }
                on close(id: String, n: Int) { transition(id, "c") }
            }""", '[verify]\neventually = ["c"]'))
        self.assertEqual(results_of(report)["eventually"], "violated")
        self.assertIn("guard_failed", marked(report, "fails"))

    def test_one_stored_value_can_strand_an_instance(self):
        report = self.fails("deadlock_free", "stuck in `held`", self.program("""
            cell C {
                memory { amounts: Map<String, Int> }
                state flow { initial: new  new -> held  held -> paid { guard { n != 7000 } } }
                on hold(id: String, n: Int) { amounts.set(id, n)  transition(id, "held") }
                on pay(id: String) { let n = amounts[id] ?? 0  transition(id, "paid") }
            }"""))
        self.assertEqual(report["trace"][1]["action"]["call"], ["hold", "a", "7000"])

    def test_no_id_ever_leaves_the_initial_state(self):
        self.fails("deadlock_free", "stuck in `a`", self.program("""
            cell C {
                state flow { initial: a  a -> b }
                on go(id: String) { require len(id) < 0 else never  transition(id, "b") }
            }"""))

    def test_an_edge_with_no_handler_warns_and_strands_eventually(self):
        source = self.program("""cell C { state flow { initial: a  a -> b -> c }
                                          on go(id: String) { transition(id, "b") } }""")
        self.assertEqual(self.passes(source)["warnings"], ["no handler names b → c"])
        self.fails("strict", "no handler names", source, "--strict")
        self.write("lockstep.toml", '[verify]\neventually = ["c"]')
        self.fails("eventually", "reaches `b`", source)

    def test_states_inside_one_call_count(self):
        source = """cell C { state flow { initial: a  a -> b -> c }
                             on go(id: String) { transition(id, "b")  transition(id, "c") } }"""
        self.passes(self.program(source, '[verify]\neventually = ["b"]'))
        self.fails("never", "", self.program(source, '[verify]\nnever = ["b"]'))

    def test_ids_that_the_program_makes_are_followed(self):
        self.passes(self.program("""
            cell C {
                memory { owners: Map<String, String> }
                state flow { initial: none  none -> open -> closed }
                on create(who: String) {
                    let id = "T-{next_id()}"
                    owners.set(id, who)
                    transition(id, "open")
                }
                on close(id: String, who: String) {
                    require owners.get(id) == who else not_yours
                    transition(id, "closed")
                }
            }""", '[verify]\neventually = ["closed"]'))

    def test_a_spent_budget_proves_no_progress(self):
        """Trap: the bound on growing data ends a run, and that counts as finishing."""
        source = self.program("""
            cell C {
                memory { paid: Map<String, Int> }
                state flow { initial: a  a -> b -> a  a -> c }
                on go(id: String) { paid.set(id, (paid[id] ?? 0) + 1)  transition(id, "b") }
                on back(id: String) { transition(id, "a") }
                on end(id: String) { require (paid[id] ?? 0) % 2 == 0 else odd
                                     transition(id, "c") }
            }""", '[verify]\neventually = ["c"]')
        report = self.report(2, "verify", source)
        self.assertEqual(results_of(report)["eventually"], "undecided")
        self.assertEqual(results_of(report)["deadlock_free"], "holds")

    def test_a_models_answer_as_a_target_is_not_isolated(self):
        report = self.passes(self.program("""
            cell agent C { state flow { initial: a  a -> b  a -> c }
                           on go(id: String) { transition(id, think("where?")) } }"""))
        self.assertIn("not think-isolated", report["warnings"][0])
        self.assertNotIn("think_isolated", results_of(report))

    def test_a_handler_that_can_ask_for_ever(self):
        self.fails("termination", "go(", self.program("""
            cell C { on go(id: String) { while think("done?") != "yes" { } } }"""))

    def test_limits_never_pass(self):
        self.is_cut("limit of 3 states", self.program(JOB), "--max-states=3",
                    "--property=deadlock_free")

    def test_bounds_that_make_no_sense_are_refused(self):
        source = self.graph("a -> b")
        self.refuses("from 1 to 26", "verify", source, *settings(ids=0))
        self.refuses("unknown setting", "verify", source, *settings(idz=1))
        self.refuses("system of nodes", "verify", source, "--nodes=3")


class Examples(Program):
    def test_the_shortcuts_calls_reproduce_it(self):
        source = self.program((EXAMPLES / "approval/shortcut.lks").read_text(),
                              '[verify.before.deployed]\nrequires = ["approved"]')
        report = self.fails("before.deployed", "", source)
        self.assertIn("draft → proposed → deployed", marked(report, "fails"))
        for command, step in zip(report["commands"], report["trace"][1:], strict=True):
            printed = self.expect(0, *shlex.split(command)[1:]).stdout
            self.assertEqual(printed.strip(), step["action"]["result"])

    def test_workers_change_nothing(self):
        reports = [self.fails("none_lost", "", EXAMPLES / "quota", "--bug=self_transfer",
                              f"--workers={count}") for count in (1, 3)]
        self.assertEqual(*[(each["states"], each["trace"]) for each in reports])

    def test_a_trace_is_replayed_and_kept(self):
        trace = self.folder / "trace.json"
        quota = EXAMPLES / "quota"
        self.fails("none_lost", "", quota, "--bug=self_transfer", "--trace-out", trace)
        self.says(1, "REPLAY REPRODUCED", "replay", quota, trace, "--bug=self_transfer")
        self.says(2, "REPLAY NO LONGER APPLIES", "replay", quota, trace)

    def test_random_walks_find_a_bug_and_prove_nothing(self):
        quota = EXAMPLES / "quota"
        self.says(0, "SIMULATE: no violation", "simulate", quota, "--walks=20")
        self.says(1, "SIMULATE FAILED", "simulate", quota, "--bug=self_transfer")

    def test_each_example_passes_its_own_tests(self):
        for name in ("approval", "quota", "router"):
            self.assertEqual(run("test", EXAMPLES / name).returncode, 0, name)
