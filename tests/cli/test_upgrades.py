"""`migrate` rules on a real store, and `verify --from`."""
import shlex

from calling import Calling
from program import actions_of, results_of

OLD = """
cell Claims {
    memory { euros: Map<String, 1..3> }
    state claim { initial: draft  draft -> reviewing -> paid }
    command post(id: String)
    on file(id: String, amount: 1..3) {
        transition(id, "reviewing")
        euros.set(id, amount)
        schedule remind(id) after 1h
    }
    on remind(id: String) { ignore "noted" }
    on pay(id: String) {
        transition(id, "paid")
        dispatch post(id)
    }
}
"""
NEW = """
cell Claims {
    memory { cents: Map<String, Int>  invariant cents <= 300 }
    state claim { initial: draft  draft -> in_review -> paid }
    command post(id: String)
    on file(id: String, amount: 1..3) {
        transition(id, "in_review")
        cents.set(id, amount * 100)
    }
    on chase(id: String) { ignore "noted" }
    on pay(id: String) {
        require cents.has(id) else Unpriced
        transition(id, "paid")
        dispatch post(id)
        return cents.get(id)
    }
    property priced(id: String): always get_status(id) == "draft" || cents.has(id)
    migrate reviewing -> in_review
    migrate euros(id: String, amount: Int) { cents.set(id, amount * 100) }
    migrate remind(id: String) { schedule chase(id) after 2h }
}
"""
FORGETFUL = ("Int) { cents.set(id, amount * 100) }", "Int) { }")
NO_RENAME = ("migrate reviewing -> in_review", "")


class Upgrades(Calling):
    def setUp(self):
        super().setUp()
        self.old = self.write("old.lks", OLD)
        self.write("desk.lks", OLD)

    def upgrade(self, *changes, text=NEW):
        for old, new in changes:
            self.assertIn(old, text)
            text = text.replace(old, new)
        self.write("desk.lks", text)

    def test_rules_apply_once(self):
        self.call("file", "c1", 2)
        before = self.contents()
        self.upgrade()
        dry = self.expect(0, "migrate", self.source, "--dry-run").stdout
        self.assertIn("moved from `reviewing` to `in_review`: 1", dry)
        self.assertEqual(self.contents(), before)
        real = self.expect(0, "migrate", self.source).stdout
        self.assertEqual(real.splitlines()[:-1], dry.splitlines()[:-1])
        self.assertIn("as it is", self.expect(0, "migrate", self.source).stdout)
        self.assertEqual(self.query("SELECT name FROM pending"), [("Claims.chase",)])
        self.assertEqual(self.query("SELECT key FROM entries WHERE instr(key, ?)", b"euros"), [])
        self.assertEqual(self.call("pay", "c1"), "200")
        self.is_error("migrate euros", "migrate euros", "c1", 1)

    def test_refusals_change_nothing(self):
        self.call("file", "c1", 3)
        before = self.contents()
        for cause, text, *changes in [
                ("there is no `migrate reviewing` rule", NEW, NO_RENAME),
                ("stranded in `reviewing`", OLD, ("reviewing -> paid", "reviewing  draft -> paid")),
                ("3 breaks the slot's invariant", OLD, ("3> }", "3>  invariant euros < 3 }"))]:
            with self.subTest(cause):
                self.upgrade(*changes, text=text)
                self.assertIn(cause, self.expect(1, "migrate", self.source).stderr)
                self.is_error(cause, "pay", "c1")
                self.assertEqual(self.contents(), before)

    def test_ids_with_data_keep_the_old_initial_state(self):
        text = """cell Notes {
            memory { notes: Map<String, String> }
            state note { initial: open  open -> closed }
            on jot(id: String) { notes.set(id, "x") }
            on look(id: String) { return get_status(id) }
        }"""
        self.upgrade(text=text)
        self.call("jot", "n1")
        self.upgrade(("initial: open", "initial: held  held -> open"), text=text)
        self.assertEqual([self.call("look", "n1"), self.call("look", "n2")], ["open", "held"])

    def test_rules_that_cannot_work(self):
        for cause, change in [("`cents` is still a slot", ("migrate euros", "migrate cents")),
                              ("no state `nowhere`", ("reviewing -> in_review", "old -> nowhere")),
                              ("cannot make an outside call", ("after 2h", "after now()"))]:
            self.upgrade(change)
            self.assertIn(cause, self.expect(1, "check", self.source).stderr)

    def test_a_good_upgrade(self):
        self.upgrade()
        report = self.passes(self.source, "--from", self.old)
        self.assertEqual(results_of(report)["upgrade"], "holds")
        self.report(2, "verify", self.source, "--from", self.old, "--max-states", 3)

    def test_a_missing_rule(self):
        self.upgrade(NO_RENAME)
        report = self.fails("upgrade", "`reviewing` is gone", self.source, "--from", self.old)
        self.assertEqual(actions_of(report), ["start", "call", "upgrade"])

    def test_a_demand_follows_an_instance(self):
        self.upgrade(("draft -> in_review", "draft -> checked -> in_review"),
                     ('transition(id, "in_', 'transition(id, "checked")  transition(id, "in_'))
        self.write("soma.toml", '[verify.before.paid]\nrequires = ["checked"]')
        self.old = self.write("old/old.lks", OLD)
        self.passes(self.source)
        report = self.fails("before.paid", "across the upgrade", self.source, "--from", self.old)
        self.assertEqual(actions_of(report), ["start", "call", "upgrade", "call"])

    def test_old_instances_lack_what_new_ones_have(self):
        self.upgrade(FORGETFUL)
        self.passes(self.source)
        report = self.fails("deadlock_free", "in `in_review`", self.source, "--from", self.old)
        self.assertEqual(results_of(report)["priced"], "violated")
        for line in report["commands"]:
            words = [self.folder / word if word == "upgrade-data" else word
                     for word in shlex.split(line)[1:]]
            self.expect(0, *words)
        self.expect(1, "run", self.source, "--data", self.folder / "upgrade-data", "pay", "a")
