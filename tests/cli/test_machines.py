"""`verify` on machines and on functions with contracts."""
from program import Case, results_of

POLL = """
data Wire { fd: i32; }
data Status { case Ready; case Pending; }
data Link { wire: Wire; }
boundary machine Wire::poll(&self) -> Status

machine Link::wait(&mut self) {
    transition { _ -> polling() }
    state polling(&mut self) {
        transition self.wire.poll() {
            Ready -> up()
            Pending -> polling()
        }
    }
    state up(&mut self) { }
}
"""


class Machines(Case):
    def source(self, text):
        return self.write("app.lks", text)

    def test_a_fragment_is_verified_on_guesses_and_not_built(self):
        source = self.source("""
            machine Door::cycle(&mut self) {
                transition self.sensor.read() {
                    Seen::Person -> opening()
                    Seen::Nothing -> shut()
                }
                state opening(&mut self) { self.motor.start(); transition { _ -> shut() } }
                state shut(&mut self) { }
            }""")
        report = self.passes(source)
        self.assertIn("self.sensor.read", " ".join(report["assumptions"]))
        self.refuses("needs a declaration", "build", source, "-o", self.folder / "out")
        self.assertFalse((self.folder / "out").exists())

    def test_an_undeclared_fact_must_be_established(self):
        head = ("machine Door::lock(&mut self) requires self.leaf in Leaf::Shut "
                "ensures self.bolt in Bolt::Home ")
        self.fails("contracts", "Bolt::Home", self.source(head + "{ }"))
        self.passes(self.source(head + "{ self.bolt = Bolt::Home }"))

    def test_can_finish_is_the_default_and_must_finish_is_asked_for(self):
        self.assertEqual(results_of(self.passes(self.source(POLL)))["can_finish"], "holds")
        self.fails("can_finish", "never completes",
                   self.source(POLL.replace("Ready -> up()", "Ready -> polling()")))
        report = self.fails("ends", "for ever",
                            self.source(POLL + "property ends: Link::wait finishes"))
        self.assertIsNotNone(report["loop_start"])
        report = self.passes(self.source(POLL + """
            property ends: Link::wait finishes under answers
            assume answers: fair Wire::poll"""))
        self.assertIn("fair Wire::poll", " ".join(report["assumptions"]))

    def test_a_counter_overflows_after_many_turns(self):
        report = self.fails("contracts", "overflow", self.source("""
            boundary fn again() -> bool
            machine count() {
                transition { _ -> turn(0) }
                state turn(n: u8) {
                    transition again() { true -> turn(n + 1)  false -> end() }
                }
                state end() { }
            }"""))
        self.assertGreater(len(report["trace"]), 256)

    def test_one_value_in_2_to_the_64_is_found(self):
        source = self.source("""
            fn scramble(x: u64) -> u64 ensures result != 0 {
                if x / 3 == 4115226300411522630 && x % 3 == 2 { return 0 }
                return 1
            }""")
        trace = self.folder / "trace.json"
        report = self.fails("contracts", "scramble(12345678901234567892)", source,
                            "--trace-out", trace)
        self.assertIn("refuted", [each["result"] for each in report["obligations"]])
        self.says(1, "REPLAY REPRODUCED", "replay", source, trace)
        self.write("app.lks", source.read_text().replace("return 0", "return 2"))
        self.says(0, "REPLAY: the bug is gone", "replay", source, trace)

    def test_contradictory_requires_is_vacuous(self):
        """Trap: nothing meets the precondition, so every postcondition holds."""
        report = self.fails("contracts", "vacuous", self.source(
            "fn f(x: i32) -> i32 requires x > 5 && x < 3 ensures result == 1 { return 2 }"))
        self.assertEqual(results_of(report)["contracts"], "vacuous")

    def test_without_z3_nothing_is_proved(self):
        source = self.source("fn f(x: 0..99) -> Int ensures result > x { return x * 17 + 1 }")
        tools = self.folder / "bin"
        tools.mkdir()
        for name in ("cc", "as", "ld"):
            (tools / name).symlink_to(f"/usr/bin/{name}")
        text = self.says(0, "VERIFY OK", "verify", source, env={"PATH": str(tools)})
        self.assertIn("z3", text)
        self.assertNotIn("proved for all", text)
        self.assertNotIn("; 0 of", text)
        self.assertIn("; 0 of", self.says(0, "VERIFY OK", "verify", source, "--strict"))
