"""Each kind of liveness, the fairness that it assumes, and linearizability."""
from program import MODELS, NO_FAULTS, Case, actions_of, only, run, settings

STAIRS = MODELS / "stairs.c"
WATCHDOG = MODELS / "watchdog.c", *NO_FAULTS
TALLY = MODELS / "tally.c", *NO_FAULTS
KINDS = "eventually", "always_eventually", "leads_to", "can_reach", "reaches_within"


class Liveness(Case):
    def failing_kinds(self, *words):
        codes = {kind: run("verify", STAIRS, *only(kind), *words).returncode for kind in KINDS}
        self.assertLessEqual(set(codes.values()), {0, 1})
        return {kind for kind, code in codes.items() if code == 1}

    def loop_of(self, report):
        trace, start = report["trace"], report["loop_start"]
        self.assertEqual(trace[start]["world"], trace[-1]["world"])
        return [step["text"] for step in trace[start + 1:]]

    def test_a_cycle_that_is_unfair_refutes_nothing(self):
        """Traps: cycles and joins are ignored; fairness is tied to a whole node."""
        self.assertEqual(self.failing_kinds(), set())
        self.passes(*WATCHDOG)

    def test_a_heartbeat_hides_no_hang(self):
        """Trap: a heartbeat hides a hang, since no world is quiescent."""
        self.assertEqual(self.failing_kinds(*settings(last_stair=2)), set(KINDS))
        report = self.fails("rings", "a fair run never reaches", *WATCHDOG, *settings(forgets=1))
        self.assertEqual(self.loop_of(report), ["timer HEARTBEAT fires at node 0"] * 2)

    def test_a_cycle_that_changes_no_node(self):
        echo = MODELS / "echo.c", *NO_FAULTS
        self.passes(*echo)
        report = self.fails("finishes", "never reaches", *echo, *settings(echoes=1))
        self.assertEqual(len(self.loop_of(report)), 2)
        self.passes(*echo, *settings(postpones=1))
        report = self.fails("finishes", "never reaches", *echo, *settings(postpones=1),
                            "--network=set")
        self.assertIn("keeps arming it again", " ".join(report["notes"]))

    def test_a_run_that_stops(self):
        """Trap: a run that stops escapes the check."""
        stops = settings(last_stair=2, blinks=0)
        self.assertEqual(self.failing_kinds(*stops), set(KINDS))
        text = self.says(1, "VERIFY FAILED", "verify", STAIRS, *only("eventually"), *stops)
        self.assertIn("\nCounterexample (3 steps):", text)
        self.assertIn("The run stays here for ever.", text)

    def test_once_is_not_again_and_again(self):
        self.assertEqual(self.failing_kinds(*settings(slides=1)), set(KINDS) - {"eventually"})

    def test_can_and_round_robin_and_every_fair_run_are_three_results(self):
        """Trap: one fixed schedule is presented as fairness."""
        flickers = settings(needs_light=1)
        self.passes(STAIRS, *only("can_reach"), *flickers)
        report = self.fails("eventually", "", STAIRS, *only("eventually"), *flickers)
        self.assertEqual(self.loop_of(report), ["Blink", "Blink"])
        self.assertIn("Climb is never owed, because it does not stay possible", report["notes"])
        self.assertEqual(self.failing_kinds(*flickers, "--fairness=strong"), {"reaches_within"})

    def test_the_bound_is_exact(self):
        self.passes(STAIRS, *only("reaches_within"))
        self.fails("reaches_too_soon", "within 5 steps", STAIRS, *only("reaches_too_soon"))

    def test_strong_fairness_for_one_action(self):
        model = self.edited("stairs.c", ("climb, .fairness = LOCKSTEP_WEAKLY_FAIR",
                                         "climb, .fairness = LOCKSTEP_STRONGLY_FAIR"))
        report = self.passes(model, *only("eventually"), *settings(needs_light=1))
        self.assertEqual(report["assumptions"], [
            "no fairness for Push, Bother", "weak fairness for Blink", "strong fairness for Climb"])

    def test_faults_and_optional_actions_are_never_owed(self):
        stuck = set(KINDS) - {"leads_to"}
        self.assertEqual(self.failing_kinds(*settings(needs_push=1)), stuck)
        self.assertEqual(self.failing_kinds(*settings(lazy=1)), stuck - {"can_reach"})

    def test_a_postponed_timer_is_not_owed(self):
        """Trap: fairness forces a timer to fire that the code postpones for ever."""
        for fairness in ("weak", "strong"):
            with self.subTest(fairness):
                report = self.fails("rings", "", *WATCHDOG, *settings(postpones=1),
                                    "--fairness", fairness)
                self.assertIn("timer ALARM of node 0 is never owed, because the loop keeps arming "
                              "it again", report["notes"])

    def test_a_pass_prints_its_assumptions(self):
        """Trap: a liveness pass hides that faults stop and crashed nodes return."""
        text = self.says(0, "VERIFY OK", "verify", WATCHDOG[0])
        self.assertIn("weak fairness for each node's writes, each timer", text)
        self.assertIn("faults stop when their budgets are spent, and a crashed node restarts", text)

    def test_a_fault_may_lead_to_the_loop(self):
        words = MODELS / "backup.c", *only("finishes"), "--crashes=0"
        self.passes(*words, "--drops=0")
        self.assertIn("cut", actions_of(self.fails("finishes", "", *words)))


class Linearizability(Case):
    def test_a_replicated_counter(self):
        for flags in (["--retries=1"], ["--network=bag"], settings(answers_early=1),
                      settings(refuses=1), settings(forgets_ids=1)):
            with self.subTest(flags):
                self.passes(*TALLY, *flags)

    def test_a_stale_read(self):
        self.passes(*TALLY, *settings(reads_copy=1))
        report = self.fails("linearizable", "the reply 0 to READ", *TALLY,
                            *settings(reads_copy=1, answers_early=1))
        self.assertEqual(actions_of(report), ["start", "request", "request"])

    def test_a_retry_that_is_applied_twice(self):
        report = self.fails("linearizable", "the reply 2 to ADD", *TALLY, "--retries=1",
                            *settings(forgets_ids=1, answers_early=1))
        self.assertEqual(actions_of(report), ["start", "request", "retry"])

    def test_a_refusal_must_have_done_nothing(self):
        self.fails("linearizable", "no order", *TALLY, *settings(refuses=1, adds_refused=1))

    def test_answers_that_a_crash_takes_back(self):
        report = self.fails("linearizable", "no order", TALLY[0], "--drops=0")
        self.assertIn("crash", actions_of(report))

    def test_silence_and_refusals_are_no_pass(self):
        """Trap: nothing happened, so everything holds."""
        for flags in (settings(silent=1), settings(refuses=2)):
            with self.subTest(flags):
                self.fails("linearizable", "no request is ever answered", *TALLY, *flags)
