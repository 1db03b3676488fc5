"""What tells worlds apart, and what a core may ask of its host. Counts follow from the rules."""
from math import perm

from program import MODELS, NO_FAULTS, Case, actions_of, only, settings

MAILBOX = MODELS / "mailbox.c"
JOURNAL = MODELS / "journal.c"


class Identity(Case):
    def test_a_remembered_answer_depends_on_all_that_was_read(self):
        """Trap: a property's answer is reused for a world that it could tell apart."""
        for name, length in (("stays_low", 2), ("never_falls", 3)):
            with self.subTest(name):
                report = self.fails(name, "", MODELS / "latecomer.c", *NO_FAULTS, *only(name))
                self.assertEqual(len(report["trace"]), length)

    def test_budgets_and_pending_resets_are_part_of_a_world(self):
        """Trap: the state key omits a field, such as a budget or a pending reset."""
        quiet = MAILBOX, *settings(copies=0)
        # A crash of a lone node changes nothing but the budget.
        report = self.passes(*quiet, *only("none_extra"), "--nodes=1", "--crashes=5")
        self.assertEqual(report["states"], 6)
        report = self.fails("no_reset", "", *quiet, *only("no_reset"), "--crashes=0")
        self.assertEqual(actions_of(report), ["start", "cut", "reset"])

    def test_steps_are_cached_by_node_and_by_sender(self):
        """Trap: the step cache ignores the node id or the sender."""
        self.assertEqual(self.passes(MAILBOX, *NO_FAULTS, "--nodes=6")["states"], 2**5)

    def test_a_bag_is_a_multiset(self):
        """Trap: two equal messages in flight become one."""
        words = MAILBOX, *NO_FAULTS, "--network=bag", *settings(copies=3)
        self.assertEqual(self.passes(*words, "--dups=0")["states"], 4)
        report = self.fails("none_extra", "", *words, *only("none_extra"))
        self.assertEqual(sorted(actions_of(report)), ["deliver"] * 3 + ["duplicate", "start"])

    def test_more_states_of_one_node_than_16_bits_can_number(self):
        """Trap: the 65,537th node state gets a 16-bit id."""
        report = self.passes(MAILBOX, *NO_FAULTS, *settings(ticks=70_000), "--workers=1")
        self.assertEqual(report["states"], 2 * 70_001)

    def test_a_million_worlds_are_all_told_apart(self):
        """Trap: a hash stands in for equality. tests/reference also makes the hash constant."""
        self.assertEqual(self.passes(MODELS / "grid.c", *settings(size=100))["states"], 100**3)

    def test_an_edge_into_a_known_world_is_checked(self):
        """Trap: an edge into a known world skips action properties."""
        report = self.fails("only_rises", "", MODELS / "grid.c", *settings(wraps=1))
        self.assertEqual(len(report["trace"]), 5)
        self.assertEqual(report["trace"][-1]["world"], report["trace"][0]["world"])

    def test_many_nodes_with_large_states_and_messages(self):
        for nodes in (32, 64):
            with self.subTest(nodes):
                report = self.passes(MODELS / "relay.c", *NO_FAULTS, "--nodes", nodes)
                self.assertEqual((report["states"], report["depth"]), (nodes, nodes))


class Host(Case):
    def test_choose_scratch_resize_and_the_map(self):
        """Trap: the step cache ignores a choice."""
        report = self.passes(JOURNAL, *NO_FAULTS)
        self.assertEqual(report["states"], sum(perm(3, keys) * 2**keys for keys in range(4)))
        trace = self.fails("few_ones", "", JOURNAL, *NO_FAULTS, *settings(most_ones=2))["trace"]
        self.assertEqual([step["action"]["choices"] for step in trace[1:]], [[1]] * 3)
        self.assertEqual(list(trace[-1]["world"]["nodes"][0]["map"].values()), ["1"] * 3)

    def test_a_history_outlives_a_crash(self):
        report = self.fails("few_steps", "this is step 5", JOURNAL)
        self.assertIn("crash", actions_of(report))
        self.assertEqual([step["world"]["history"]["few_steps"]["steps"]
                          for step in report["trace"]], [1, 2, 3, 4, 5])

    def test_a_step_property_sees_each_step(self):
        model = self.edited("journal.c", ("length + 1))", "length + 1 + (length == 1)))"))
        report = self.fails("appends_one", "", model, *NO_FAULTS, *only("appends_one"))
        self.assertEqual(actions_of(report), ["start", "request", "request"])

    def test_a_history_counts_only_while_it_is_selected(self):
        model = self.edited("journal.c", ("Seen* seen = history;", """Seen* seen = history;
            if (step->after.size == 1) seen->steps += *(const char*)step->after.data;"""))
        words = model, *settings(most_steps=1000)
        plain = self.passes(JOURNAL, *only("few_ones"))["states"]
        self.assertEqual(self.passes(*words, *only("few_ones"))["states"], plain)
        self.assertGreater(self.passes(*words)["states"], plain)
