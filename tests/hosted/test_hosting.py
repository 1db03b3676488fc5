"""Hosted cores: what is captured, what is refused, and what merges."""
import json
import re
from pathlib import Path

from program import (COMPILERS, EXAMPLES, NO_FAULTS, ROOT, Case, actions_of, only, results_of,
                     settings)

FIXTURES = Path(__file__).resolve().parent / "fixtures"
MISTAKES = FIXTURES / "mistakes.c"
NAMES = re.findall(r"\w+", MISTAKES.read_text().split("all[])(void) = {")[1].split("}")[0])


def mistake(name, **values):
    return [MISTAKES, *NO_FAULTS, *settings(mistake=NAMES.index(name), **values)]


class Hosted(Case):
    def project(self, source, *flags):
        return self.write("lockstep.toml", f"sources = [{json.dumps(str(FIXTURES / source))}]\n"
                                           f"flags = {json.dumps(flags)}\n")


class Capture(Hosted):
    def test_the_c_library_works_and_each_start_runs_the_constructors(self):
        for compiler, env in COMPILERS.items():
            with self.subTest(compiler):
                done = self.expect(0, "verify", MISTAKES, "--nodes", 2, env=env)
                self.assertNotIn("noise", done.stdout + done.stderr)
                self.assertRegex(done.stdout, "imports that a step fails by reaching: .*`socket`")
                self.assertNotIn("`malloc`", done.stdout)

    def test_the_cpp_library_works(self):
        project = self.project("standard.cpp", "-std=gnu++17")
        self.assertNotIn("noise", self.says(0, "VERIFY OK", "verify", project))
        self.fails("no_crash", "bad_alloc", project, *settings(allocation_failures=1))

    def test_the_sanitizers_can_be_added(self):
        self.passes(*mistake("none"), "--sanitize")

    def test_what_is_not_controlled_is_named_when_it_is_reached(self):
        for name, words in {"thread": "`pthread_create`, which is for threads",
                            "real_socket": "`socket`, which is for real sockets",
                            "file": "`fopen`, which is for real files",
                            "descriptor": "`write`, which is for real files",
                            "variable": "`environ`",
                            "missing": "`from_another_library`"}.items():
            with self.subTest(name):
                report = self.fails("purity", words, *mistake(name))
                self.assertIn(f"in `{name}` at ", report["reason"])
                self.assertEqual(actions_of(report), ["start", "request"])

    def test_the_gate_still_judges_instructions_and_thread_storage(self):
        text = (FIXTURES / "torn.c").read_text()
        for code, words in (("__builtin_ia32_rdtsc()", "rdtsc"),
                            ("({ static _Thread_local int n; ++n; })", "thread")):
            model = self.write("torn.c", text.replace("one = 1", f"one = {code}"))
            self.fails("purity", words, model)

    def test_a_property_cannot_see_the_memory_of_whichever_node_ran_last(self):
        """Trap: a property reads a global, and its answer is cached under something else."""
        self.fails("fine", "uses a global variable", *mistake("nosy"))
        self.fails("fine", "uses the heap", *mistake("greedy"))

    def test_rand_is_a_choice(self):
        self.passes(*mistake("dice", random_outcomes=1))
        report = self.fails("fine", "", *mistake("dice", random_outcomes=3))
        self.assertEqual([step["action"]["choices"] for step in report["trace"][1:]], [[1], [2]])

    def test_a_missing_library_is_named(self):
        self.refuses("finds no `libno_such.a`", "verify",
                     self.write("lockstep.toml", 'libraries = ["no_such"]'))


class Heap(Hosted):
    def test_misuse_is_a_violation_with_a_trace(self):
        for name, steps, words in (("use_at_once", 1, "after it was freed, in `use_at_once`"),
                                   ("use_later", 2, "after it was freed, in `use_later`"),
                                   ("free_at_once", 1, "already freed"),
                                   ("free_later", 2, "already freed"),
                                   ("free_middle", 1, "no block of the heap"),
                                   ("leak_new", 1, "just allocated, in `leak_new`"),
                                   ("leak_old", 2, "leaks a block of 8 bytes"),
                                   ("overflow", 1, "writes outside a block of 8 bytes"),
                                   ("keep_event", 2, "the event of an earlier step")):
            with self.subTest(name):
                report = self.fails("memory_safety", words, *mistake(name))
                self.assertEqual(actions_of(report), ["start"] + ["request"] * steps)

    def test_junk_stays_junk_from_step_to_step(self):
        """Trap: bytes that were never written are saved as zeros, and then look initialised."""
        self.fails("determinism", "field `seen`", *mistake("read_junk"))

    def test_exhaustion_names_the_call(self):
        self.is_cut("calls `malloc` for 8,589,934,592 bytes", *mistake("exhaust_bytes"))
        self.is_cut("blocks: it calls `calloc`", *mistake("exhaust_blocks"))

    def test_allocation_fails_within_its_budget(self):
        self.passes(*mistake("unchecked"))
        self.fails("no_crash", "null", *mistake("unchecked", allocation_failures=1))
        counts = [self.passes(*mistake("checked", allocation_failures=budget))["states"]
                  for budget in range(5)]
        self.assertEqual(counts[:4], sorted(set(counts)))
        self.assertEqual(counts[3], counts[4], "a node allocates three times")


class Merges(Hosted):
    def merges(self, hosting, **values):
        return [self.project("merges.c", f"-DHOSTING={hosting}"), *NO_FAULTS, *settings(**values)]

    def test_allocation_order_and_forgotten_fields_do_not_count(self):
        self.is_cut("states", *self.merges(""), "--max-states", 100)
        self.assertEqual(self.passes(*self.merges(".forget=forget"))["states"], 4)
        self.assertEqual(self.passes(*self.merges(".key=key"))["states"], 4)
        unmoved = self.merges(".forget=forget,.keeps_addresses=1")
        self.assertEqual(self.passes(*unmoved)["states"], 5)

    def test_dropping_what_matters_is_found(self):
        """Trap: a merge hides the only worlds that fail."""
        for hosting, advice in ((".forget=forget", "`forget`"), (".key=key", "`key`")):
            for ticks in (2, 20):
                report = self.fails("sound_merges", "on timer 0 they leave different states",
                                    *self.merges(hosting, alarm_at=ticks))
                self.assertIn(advice, report["reason"])
                self.assertEqual(results_of(report), {"calm": "undecided"})
        report = self.report(1, "simulate", *self.merges(".key=key", alarm_at=3), "--walks", 9)
        self.assertEqual(report["violated"], "sound_merges")

    def test_locksteps_own_merges_are_tested_too(self):
        """Trap: the code compares addresses, which the checker has put in order."""
        self.fails("sound_merges", ".keeps_addresses", *self.merges(".forget=forget", compares=1))
        self.fails("calm", "", *self.merges(".forget=forget,.keeps_addresses=1", compares=1))

    def test_a_failure_that_only_merging_causes_is_not_blamed_on_the_code(self):
        self.fails("sound_merges", "when no memories are merged",
                   *self.merges(".forget=forget", compares=2))
        self.passes(*self.merges(".forget=forget,.keeps_addresses=1", compares=2))

    def test_linked_lists_give_the_counts_of_the_calibration(self):
        lines = (ROOT / "tests/calibration/cases.jsonl").read_text().splitlines()
        cases = [case for case in map(json.loads, lines)
                 if case["model"] == "paxos" and case.get("states", 10**9) < 70_000]
        self.assertGreater(len(cases), 4)
        for number, case in enumerate(cases):
            flags = [f"--set={key}={value}" if key in ("proposers", "rounds")
                     else f"--{key.replace('_', '-')}={value}"
                     for key, value in case["set"].items()]
            report = self.passes(ROOT / "bench/models/linked_paxos", *flags, *only("agreement"),
                                 "--workers", 1 + number % 3)
            self.assertEqual((report["states"], report["depth"]), (case["states"], case["depth"]))


class Interruptions(Hosted):
    TORN = FIXTURES / "torn.c"

    def test_a_node_crashes_between_a_send_and_the_write_after_it(self):
        """Trap: a step is atomic in the checker, and not on a real disk."""
        safe = [self.TORN, *only("told_only_if_stored")]
        for cause, kind in ((2, "deliver"), (3, "timer"), (5, "request"), (6, "reset")):
            with self.subTest(kind):
                self.passes(*safe, *settings(cause=cause))
                self.passes(*safe, *settings(cause=cause, sends_first=1), "--crashes", 0)
                report = self.fails("told_only_if_stored", "", *safe, "--crashes", 1,
                                    *settings(cause=cause, sends_first=1))
                inside = [step["action"]["inside"]["kind"] for step in report["trace"]
                          if step["action"]["kind"] == "crash"]
                self.assertEqual(inside, [kind])

    def test_properties_see_the_part_that_happened_and_the_trace_replays(self):
        trace = self.folder / "trace.json"
        self.fails("sends_with_each_write", "", self.TORN, *only("sends_with_each_write"),
                   "--trace-out", trace)
        text = self.expect(1, "replay", self.TORN, trace).stdout
        self.assertIn("and crashes after 1 effect", text)

    def test_liveness(self):
        words = [self.TORN, *only("is_told"), *settings(cause=3)]
        self.passes(*words, *NO_FAULTS)
        self.fails("is_told", "", *words, "--drops", 1, "--crashes", 0)


class Prefix(Hosted):
    PAXOS = [EXAMPLES / "paxos", "--crashes", 0, *settings(proposers=1), *only("agreement")]

    def test_the_search_starts_where_the_prefix_ends_and_says_so(self):
        """Trap: a pass from the middle of one run is taken for a pass of all."""
        report = self.passes(*self.PAXOS, "--prefix", "a client asks node 0 *")
        self.assertEqual(report["states"], self.passes(*self.PAXOS)["states"] - 1)
        self.assertIn("only what follows the prefix of 1 move was searched", report["notes"])

    def test_a_move_that_is_not_possible_is_refused_with_those_that_are(self):
        text = self.refuses("move 1 of the prefix", "verify", *self.PAXOS, "--prefix", "timer *")
        self.assertIn("a client asks node 0 for 1", text)

    def test_the_trace_includes_the_prefix(self):
        for command in ("verify", "simulate"):
            for length in (1, 2):
                report = self.report(1, command, *mistake("free_later"),
                                     *["--prefix", "a client *"] * length)
                self.assertEqual(actions_of(report), ["start", "request", "request"])


class Libraries(Hosted):
    RAFT = EXAMPLES / "libraft"

    def test_libraft_elects_one_leader_with_any_number_of_workers(self):
        reports = [self.passes(self.RAFT / "election", *settings(terms=2), "--workers", workers)
                   for workers in (1, 3)]
        self.assertGreater(reports[0]["states"], 10_000)
        self.assertEqual(*[(report["states"], report["transitions"]) for report in reports])

    def test_libraft_commits_an_entry_of_an_earlier_term(self):
        trace = self.folder / "trace.json"
        self.fails("commits_only_own_term", "leading term 3, commits index 2, of term 2",
                   self.RAFT / "commit", "--trace-out", trace)
        self.expect(1, "replay", self.RAFT / "commit", trace)

    def test_libraft_loses_a_committed_entry(self):
        self.fails("committed_entries_stay", "commits 2 at index 2, where 1 was committed",
                   self.RAFT / "commit/loss.toml")

    def test_the_guide(self):
        guide = (ROOT / "docs/libraries.md").read_text()
        for language, name in (("c", "adapter.c"), ("toml", "lockstep.toml")):
            self.write(name, guide.split(f"```{language}\n")[1].split("```")[0])
        self.passes(self.folder)
        self.fails("text_arrives", "", self.folder, "--network", "bag", "--dups", 0)

    def test_nghttp2(self):
        self.passes(EXAMPLES / "nghttp2")
