"""The determinism gate, and --sanitize."""
from itertools import product

from program import COMPILERS, FAULTY, NO_FAULTS, Case, only, settings

MISTAKES = {
    "padding": ("determinism", "the padding after `count`"),
    "uninitialised": ("determinism", "field `vote`"),
    "pointer": ("determinism", "pointer in field `cursor`"),
    "overrun": ("no_crash", "reaches outside its"),
    "underrun": ("no_crash", "reaches outside its"),
}
# Enough that an actions model is past the levels that the gate sees whole.
DEEP = settings(lanes=3000, in_step=1)


class Determinism(Case):
    def test_the_sound_counter_passes(self):
        for (shape, model), (name, env) in product(FAULTY.items(), COMPILERS.items()):
            with self.subTest(shape=shape, compiler=name):
                self.assertEqual(self.passes(model, *settings(in_step=1), env=env)["states"], 4)

    def test_each_mistake_is_named(self):
        """Traps: the cache hides impurity; padding differs between equal states; a step writes
        past its state."""
        places = [("nodes", "in_step", 4), ("nodes", "in_apply", 4), ("nodes", "in_start", 1),
                  ("actions", "in_step", 4), ("actions", "in_start", 1)]
        for (shape, place, length), mistake, compiler in product(places, MISTAKES, COMPILERS):
            with self.subTest(shape=shape, place=place, mistake=mistake, compiler=compiler):
                report = self.fails(*MISTAKES[mistake], FAULTY[shape],
                                    *settings(**{place: 1, mistake: 1}), env=COMPILERS[compiler])
                self.assertEqual(len(report["trace"]), length)

    def test_a_call_to_the_host_leaves_junk_behind(self):
        # The nearest words hold the registers that the host saved.
        for depth in range(13, 257, 4):
            with self.subTest(depth):
                self.fails("determinism", "`vote`", FAULTY["nodes"], *settings(reads_word=depth))

    def test_a_history_is_gated_like_a_state(self):
        for shape, mistake in product(FAULTY, MISTAKES):
            with self.subTest(shape=shape, mistake=mistake):
                self.fails("observer", MISTAKES[mistake][1], FAULTY[shape], *only("observer"),
                           *settings(in_observer=1, **{mistake: 1}))

    def test_a_sequential_object_is_gated_like_a_state(self):
        model = self.edited("tally.c", ("(void)settings;", """volatile Answer junk[32];
            *(Answer*)object += junk[16];"""))
        self.fails("linearizable", "its object differs between two runs", model, *NO_FAULTS)

    def test_junk_in_a_message(self):
        for compiler, env in COMPILERS.items():
            with self.subTest(compiler):
                self.fails("determinism", "field `ballot` of a message", FAULTY["nodes"],
                           *settings(junk_message=1), env=env)

    def test_inputs_are_read_only(self):
        """Trap: a step writes into its event."""
        self.fails("no_crash", "writes into its event", FAULTY["nodes"], *settings(writes_input=1))
        self.fails("no_crash", "writes to the current state", FAULTY["actions"],
                   *settings(writes_input=1))

    def test_a_write_to_the_current_state_is_seen_outside_the_sample(self):
        self.fails("no_crash", "writes to the current state", FAULTY["actions"], *DEEP,
                   *settings(writes_input=1))

    def test_a_send_to_no_node(self):
        self.fails("follows_abi", "addresses node 1", FAULTY["nodes"], *settings(wrong_peer=1))

    def test_the_sample_finds_a_common_mistake_deep_in_an_actions_model(self):
        for mistake, (violated, reason) in MISTAKES.items():
            with self.subTest(mistake):
                self.fails(violated, reason, FAULTY["actions"],
                           *settings(lanes=30_000, every_lane=1, in_step=1, **{mistake: 1}))

    def test_junk_in_one_deep_world_is_found(self):
        for mistake in ("padding", "pointer"):
            with self.subTest(mistake):
                self.fails(*MISTAKES[mistake], FAULTY["actions"], *DEEP, *settings(**{mistake: 1}))

    def test_gate_all_sees_every_world_and_the_sample_is_admitted(self):
        self.assertIn("--gate-all", " ".join(self.passes(FAULTY["actions"], *DEEP)["notes"]))
        self.assertEqual(self.passes(FAULTY["actions"], *DEEP, "--gate-all")["notes"], [])
        for mistake, (violated, reason) in MISTAKES.items():
            with self.subTest(mistake):
                report = self.fails(violated, reason, FAULTY["actions"], *DEEP, "--gate-all",
                                    *settings(**{mistake: 1}))
                self.assertEqual(report["trace"][0]["world"]["state"]["lane"], 2999)


class Sanitize(Case):
    def test_it_finds_what_a_plain_build_does_not(self):
        for shape, model in FAULTY.items():
            words = model, *settings(in_step=1)
            with self.subTest(shape):
                self.assertEqual(self.passes(*words, "--sanitize")["states"], 4)
                self.passes(*words, *settings(stack_overrun=1, signed_overflow=1))
                report = self.fails("memory_safety", "reads 1 byte that it does not own", *words,
                                    *settings(stack_overrun=1), "--sanitize")
                self.assertIn("`read_past_array` at misbehave.cpp:", report["reason"])
                self.assertEqual(len(report["trace"]), 4)
                self.fails("no_crash", "undefined behaviour", *words, *settings(signed_overflow=1),
                           "--sanitize")

    def test_its_trace_is_not_judged_without_it(self):
        trace = self.folder / "trace.json"
        self.fails("memory_safety", "", FAULTY["nodes"], *settings(in_step=1, stack_overrun=1),
                   "--sanitize", "--trace-out", trace)
        self.refuses("--sanitize", "replay", FAULTY["nodes"], trace)
        self.says(1, "REPLAY REPRODUCED: memory_safety", "replay", FAULTY["nodes"], trace,
                  "--sanitize")
