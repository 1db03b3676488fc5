"""`verify` on commands, deadlines, outside cells and the source's own properties."""
import shlex

from program import EXAMPLES, Case, actions_of, results_of

MAIL = """
cell Post {
    memory { acks: Map<String, 0..3> }
    state flow { initial: new  new -> sending -> sent }
    command deliver(id: String) -> bool then delivered
    on send(id: String) in new {
        transition(id, "sending")
        dispatch deliver(id)
    }
    on delivered(id: String, ok: bool) {
        acks.set(id, (acks[id] ?? 0) + 1)
        if is_in(id, "sending") { transition(id, "sent") }
    }
}
cell outside Carrier {
    memory { copies: Map<String, 0..3> }
    on deliver(id: String) { copies.set(id, (copies[id] ?? 0) + 1)  return true }
}
property one_ack(id: String): always (Post.acks[id] ?? 0) <= 1
property one_copy(id: String): always (Carrier.copies[id] ?? 0) <= 1
property arrives(id: String): Post.has_state(id) leads to Post.get_status(id) == "sent"
property settled(id: String): when idle Post.get_status(id) != "sending"
"""

WATCHDOG = """
cell Dog {
    state flow { initial: off  off -> armed -> barked }
    on arm(id: String) in off { transition(id, "armed")  schedule bark(id) after 5s }
    on pat(id: String) in armed { if bug(postpones) { schedule bark(id) after 5s } }
    on bark(id: String) { if !bug(silent) { transition(id, "barked") } }
    property barks(id: String): is_in(id, "armed") leads to is_in(id, "barked")
}
"""

COUNTER = """
cell Meter {
    memory { level: Map<String, 0..3> }
    on raise(id: String) { level.set(id, (level[id] ?? 0) + 1) }
    on lower(id: String) {
        if bug(forgets) { level.set(id, 0) } else { level.compensate(id, 0, "reset") }
    }
"""


def budgets(**given):
    return [f"--{name}={given.get(name, 0)}" for name in ("drops", "dups", "crashes")]


class Controllers(Case):
    def source(self, text):
        return self.write("app.lks", text)

    def test_each_fault_breaks_its_own_properties(self):
        source = self.source(MAIL)
        self.passes(source, *budgets())
        for fault, step, broken in (("dups", "duplicate", {"one_ack"}),
                                    ("crashes", "crash", {"one_copy"}),
                                    ("drops", "lose", {"arrives", "settled", "deadlock_free"})):
            report = self.report(1, "verify", source, *budgets(**{fault: 1}))
            self.assertIn(step, actions_of(report))
            self.assertEqual({name for name, result in results_of(report).items()
                              if result != "holds"}, broken)

    def test_a_deadline_that_is_postponed_is_not_owed(self):
        """Trap: fairness fires a timer that the code keeps arming again."""
        source = self.source(WATCHDOG)
        self.passes(source)
        self.fails("barks", "fair run", source, "--bug=postpones")

    def test_an_event_is_never_dropped_in_silence(self):
        report = self.report(1, "verify", self.source(WATCHDOG), "--bug=silent")
        self.assertEqual(results_of(report)["events_answered"], "violated")

    def test_going_back_needs_a_compensation(self):
        source = self.source(COUNTER + "property rises: monotonic level }")
        self.passes(source)
        self.fails("rises", "lower(", source, "--bug=forgets")

    def test_steps_witnesses_and_fairness(self):
        def results(text):
            report = self.report(1, "verify", self.source(COUNTER + text + "}"))
            return {name: result for name, result in results_of(report).items()
                    if name not in ("termination", "contracts")}

        self.assertEqual(results("""
            property by_one(id: String): every step (level[id] ?? 0) <= old(level[id] ?? 0) + 1
            property no_fall(id: String): every step (level[id] ?? 0) >= old(level[id] ?? 0)
            property full(id: String): sometimes level[id] == 3
            property odd(id: String): sometimes level[id] == 2 && level[id] == 3
            property unforced(id: String): eventually level[id] == 1
            property forced(id: String): eventually level[id] == 1 under raised
            property again(id: String): always eventually level[id] == 3 under raised
            property can(id: String): always can reach level[id] == 3
            property empty(id: String): level[id] == 2 && level[id] == 3 leads to true
            property low(id: String): always level[id] != 3 under capped
            property absurd(id: String): always false under nothing
            assume raised: fair raise
            assume capped(id: String): always level[id] != 2
            assume nothing(id: String): always level.has(id)
            """), {"by_one": "holds", "no_fall": "violated", "full": "holds", "odd": "vacuous",
                   "unforced": "violated", "forced": "holds", "again": "violated", "can": "holds",
                   "empty": "vacuous", "low": "holds", "absurd": "vacuous"})

    def test_a_write_that_the_search_leaves_out_is_still_a_step(self):
        """Trap: a call that changes only what nothing reads is taken for no step at all."""
        self.fails("counts", "", self.source("""
            cell C {
                memory { n: 0..3  notes: Map<String, String> }
                on bump() { n += 1 }
                on jot(id: String) { notes.set(id, "seen") }
                property counts: every step n > old(n)
            }"""))

    def test_a_rule_that_only_a_far_value_breaks(self):
        self.fails("never_set", "", self.source("""
            cell C {
                memory { flag: Map<String, bool> }
                on poke(id: String, n: 0..1000000) { if n * 7 % 1000003 == 5 { flag[id] = true } }
                property never_set(id: String): always !flag.has(id)
            }"""))

    def test_the_calls_of_a_refunds_counterexample_run(self):
        report = self.fails("paid_at_most_once", "", EXAMPLES / "refund",
                            "--bug=retry_after_key_expires", "--property=paid_at_most_once")
        self.assertEqual(report["trace"][-1]["world"]["state"]['Provider.payouts["a"]'], 2)
        for command in report["commands"]:
            self.expect(0, *shlex.split(command)[1:], "--data", self.folder)
