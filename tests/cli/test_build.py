"""`test` and `build` on sources in the language."""
import hashlib
import os
import subprocess

from program import Case

GATE = """cell Gate {
    state door {
        initial: shut
        shut -> open -> gone
    }
    on open(id: String) { transition(id, "open") }
    on leave(id: String) { transition(id, "gone") }
    on greet() -> Int { return think("how many?") }
}
"""

RULES = """
cell test First {
    rules {
        let moved = open("a")
        assert moved.to == "open"
        assert_fails open("a") matching "invalid_transition"
        mock think ["4", "four"]
        assert greet() == 4
        assert_fails greet()
        mock think error "busy"
        assert_fails greet()
    }
}
cell test Second { rules { assert open("a").from == "shut" } }
"""


class Testing(Case):
    def test_rules_run_on_an_empty_store(self):
        text = self.says(0, "6 passed, 0 failed", "test", self.write("gate.lks", GATE + RULES))
        self.assertEqual(text.count("✓"), 6)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["gate.lks"])

    def test_each_failure_has_its_place(self):
        rules = RULES.replace("== 4", "== 5").replace('mock think error "busy"', "")
        text = self.says(1, "4 passed, 2 failed", "test", self.write("gate.lks", GATE + rules))
        self.assertIn("gate.lks:17:", text)
        self.assertIn("`think` has no answer left", text)

    def test_nothing_to_test_is_no_pass(self):
        self.refuses("cell test", "test", self.write("gate.lks", GATE))


class Building(Case):
    def setUp(self):
        super().setUp()
        self.source = self.write("gate.lks", GATE)
        self.out = self.folder / "out"

    def build(self, code, *words, **options):
        return self.expect(code, "build", self.source, "-o", self.out, *words, **options).stdout

    def test_the_files_need_nothing_else(self):
        self.assertIn("VERIFY OK", self.build(0))
        main = self.write("main.c", '#include "gate.h"\nint main(void) { return 0; }\n')
        for part in ("gate.c", "gate.o"):
            subprocess.run(["cc", "-I", self.out, main, self.out / part, "-o", self.out / "main"],
                           check=True)

    def test_the_object_is_the_checked_one_wherever_it_is_built(self):
        self.build(0)
        first = (self.out / "gate.o").read_bytes()
        self.source = self.write("moved/gate.lks", GATE)
        cache = self.folder / "cache"
        self.build(0, env={"LOCKSTEP_CACHE": str(cache)})
        self.assertEqual((self.out / "gate.o").read_bytes(), first)
        self.assertTrue(list(cache.glob(f"*/{hashlib.sha256(first).hexdigest()}.o")))

    def test_a_pass_is_kept_only_for_the_same_question(self):
        """Trap: the manifest and the flags change the verdict, and not the object."""
        self.build(0)
        self.assertIn("Nothing has changed", self.build(0))
        self.out = self.folder / "other"
        self.assertIn("VERIFY INCOMPLETE", self.build(2, "--max-states", 1))
        self.write("soma.toml", '[verify]\nnever = ["gone"]')
        for _ in range(2):
            self.assertIn("VERIFY FAILED", self.build(1))
        self.assertFalse(self.out.exists())

    def test_a_pass_without_the_solver_is_not_kept(self):
        self.source = self.write("sum.lks", "fn sum(a: 0..9, b: 0..9) -> Int\n"
                                            "ensures result * a >= a * b { return a + b }")
        self.write("bin/z3", "#!/bin/sh\nexit 1\n").chmod(0o755)
        for _ in range(2):
            text = self.build(0, env={"PATH": f"{self.folder}/bin:{os.environ['PATH']}"})
            self.assertIn("z3", text)
            self.assertNotIn("Nothing has changed", text)

    def test_the_manifests_options_apply(self):
        self.write("lockstep.toml", 'properties = ["misspelt"]')
        self.refuses("misspelt", "build", self.source, "-o", self.out)

    def test_refusals(self):
        self.refuses("-o DIR", "build", self.source)
        own = self.write("gate.c", "int main(void) { return 0; }\n")
        self.refuses("did not write it", "build", self.source, "-o", self.folder)
        self.assertIn("int main", own.read_text())
        fragment = self.write("link.omg", """machine Link::run(&mut self) {
            transition self.wire.poll() { Poll::Ready -> done()  Poll::Idle -> done() }
            state done(&mut self) { }
        }""")
        self.assertIn("link.omg:2:",
                      self.refuses("needs a declaration", "build", fragment, "-o", self.out))
        self.assertFalse(self.out.exists())
