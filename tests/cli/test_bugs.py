"""Trap: a planted bug is "caught" because the build broke, or by another property."""
import re
import subprocess
import tomllib

from program import EXAMPLES, MODELS, ROOT, Case

BACKUP = MODELS / "backup.c"


class Bugs(Case):
    def setUp(self):
        super().setUp()
        self.manifest = f'sources = ["{BACKUP}"]\nenvironment = {{ drops = 0, crashes = 0 }}\n'

    def plant(self, more="", **bugs):
        tables = [f'[bugs.{bug}]\ncaught_by = "{name}"\n' for bug, name in bugs.items()]
        self.write("lockstep.toml", self.manifest + "".join(tables) + more)
        return "bugs", self.folder

    def test_caught(self):
        text = self.says(0, "BUGS OK: 3 of 3 caught", *self.plant(
            early_answer="durable", ignores_answer="finishes", crashes="no_crash"))
        self.assertIn("✓ early_answer is caught by `durable` in 3 steps", text)

    def test_a_survivor(self):
        text = self.says(1, "BUGS FAILED: 1 of 2 caught",
                         *self.plant(early_answer="durable", harmless="durable"))
        self.assertIn("✗ harmless survives", text)

    def test_another_property_does_not_count(self):
        text = self.says(1, "BUGS FAILED: 0 of 2",
                         *self.plant(early_answer="finishes", crashes="durable"))
        self.assertIn("early_answer survives: `finishes` holds", text)
        self.assertIn("crashes is not caught by `durable`; what fails is no_crash", text)

    def test_vacuity_does_not_count(self):
        text = self.says(1, "BUGS FAILED: 0 of 1", *self.plant(ignores_answer="done_means_stored"))
        self.assertIn("its premise never holds", text)

    def test_a_broken_build_does_not_count(self):
        errors = self.refuses("breaks the build", *self.plant(does_not_build="durable"))
        self.assertIn("with the planted bug `does_not_build`", errors)

    def test_failing_without_the_bug_does_not_count(self):
        text = self.says(1, "BUGS FAILED: 0 of 1",
                         *self.plant("environment = { drops = 1 }", harmless="finishes"))
        self.assertIn("`finishes` fails without it too", text)

    def test_a_limit_does_not_count(self):
        self.says(2, "BUGS INCOMPLETE: 0 of 1", *self.plant(early_answer="durable"), "--memory=1M")

    def test_bad_lists(self):
        self.refuses("no planted bug", *self.plant())
        self.refuses("did you mean `harmless`", *self.plant(harmles="durable"))
        self.refuses("did you mean `durable`", *self.plant(harmless="durible"))

    def test_only_the_flag_switches_a_bug_on(self):
        self.manifest += 'flags = ["-DLOCKSTEP_BUG_harmless=1"]\n'
        self.plant()
        self.refuses("only --bug", "verify", self.folder)

    def test_the_shipped_code_holds_no_planted_bug(self):
        def machine_code(text):
            return subprocess.run(
                ["cc", "-O2", "-S", "-xc", f"-I{ROOT}/include", f"-I{example}", "-o-", "-"],
                input=text, capture_output=True, text=True, check=True).stdout

        for example in (EXAMPLES / "register", EXAMPLES / "paxos"):
            source = (example / f"{example.name}.c").read_text()
            shipped = machine_code(source)
            self.assertEqual(shipped, machine_code(re.sub(r"LOCKSTEP_BUG\(\w+\)", "0", source)))
            for bug in tomllib.loads((example / "lockstep.toml").read_text())["bugs"]:
                with self.subTest(bug):
                    self.assertNotEqual(shipped,
                                        machine_code(f"#define LOCKSTEP_BUG_{bug} 1\n{source}"))
