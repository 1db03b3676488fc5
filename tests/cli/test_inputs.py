"""Each kind of input, and each way for one to be bad."""
import hashlib
import shutil
import subprocess

from program import EXAMPLES, MODELS, ROOT, Case, only, settings

GRID = MODELS / "grid.c"
MAILBOX = MODELS / "mailbox.c"
GLOBAL = ("static void advance(", "static uint32_t calls;\nstatic void advance(")
COUNTS_CALLS = ("axis < 3;", "axis < 3 && ++calls;")


class Inputs(Case):
    def compile(self, source, output, *flags):
        subprocess.run(["cc", "-g", "-O1", "-fPIC", f"-I{ROOT}/include", *flags, source, "-o",
                        self.folder / output], check=True)
        return self.folder / output

    def test_one_cpp_file(self):
        self.assertEqual(self.passes(MODELS / "cell.cpp", "--crashes=0")["states"], 3)

    def test_objects_built_with_the_users_own_flags(self):
        plain = self.compile(GRID, "grid.o", "-c")
        subprocess.run(["ar", "rcs", self.folder / "grid.a", plain], check=True)
        shared = self.compile(GRID, "grid.so", "-shared")
        for path in (plain, self.folder / "grid.a", shared):
            with self.subTest(path.name):
                self.assertEqual(self.passes(path)["states"], 64)
                report = self.fails("avoids_sum", "is 0", path, *settings(forbidden_sum=0))
                self.assertEqual(report["trace"][0]["world"], {"state": {"at": [0, 0, 0]}})
                self.refuses("prebuilt", "verify", path, "--bug=any")
        self.assertEqual(self.passes("grid.so", cwd=self.folder)["object_sha256"],
                         hashlib.sha256(shared.read_bytes()).hexdigest())

    def test_an_object_without_debug_information_says_what_it_lacks(self):
        report = self.passes(self.compile(GRID, "grid.o", "-c", "-g0"))
        self.assertEqual(report["states"], 64)
        self.assertIn("source lines were not measured", " ".join(report["notes"]))

    def test_flags_override_the_manifest_of_a_copied_example(self):
        copy = shutil.copytree(EXAMPLES / "register", self.folder / "my register")
        before = sorted(copy.iterdir())
        report = self.passes(copy, "--crashes=0")
        self.assertEqual((report["environment"]["crashes"], report["settings"]), (0, {"writes": 3}))
        report = self.passes(copy, *settings(writes=1))
        self.assertEqual((report["environment"]["crashes"], report["settings"]), (2, {"writes": 1}))
        self.assertEqual(sorted(copy.iterdir()), before)

    def test_a_changed_header_is_noticed(self):
        """Trap: a stale cached object is checked after a header changed."""
        model = self.edited("grid.c", ("X(size, 4)", "X(size, SIZE)"),
                            ('"settings.h"', '"settings.h"\n#include "size.h"'))
        reports = []
        for size in (4, 5):
            self.write("size.h", f"#define SIZE {size}\n")
            reports.append(self.passes(model))
        self.assertEqual([report["states"] for report in reports], [64, 125])
        self.assertNotEqual(reports[0]["object_sha256"], reports[1]["object_sha256"])
        self.assertIn(reports[1]["object_sha256"], self.says(0, "VERIFY OK", "verify", model))

    def test_impure_code_is_a_violation_with_its_findings(self):
        model = self.edited("grid.c", GLOBAL, COUNTS_CALLS)
        finding = self.fails("purity", "calls", model)["impurities"][0]
        self.assertEqual(finding["function"], "advance")
        self.assertRegex(finding["place"], r"^grid\.c:\d+$")
        self.assertIn("`calls`", finding["problem"])
        self.assertIn(finding["fix"], self.says(1, "VERIFY FAILED: purity", "verify", model))
        self.says(1, "SIMULATE FAILED: purity", "simulate", model)
        gated = self.expect(1, "gate", self.compile(model, "impure.o", "-c"))
        self.assertIn(finding["problem"], gated.stdout)

    def test_objects_that_cannot_be_inspected(self):
        whole = self.compile(GRID, "grid.o", "-c")
        self.says(0, "no impurity found", "gate", whole)
        (self.folder / "cut.o").write_bytes(whole.read_bytes()[:900])
        for path in (self.folder / "cut.o", self.write("foreign.o", "MZ, and not ELF\n" * 20),
                     self.write("foreign.so", "MZ\n"), self.compile(GRID, "lto.o", "-c", "-flto")):
            with self.subTest(path.name):
                self.refuses(path.name, "verify", path)
                self.assertIn("cannot inspect", self.expect(2, "gate", path).stdout)
        self.refuses("missing.o", "gate", self.folder / "missing.o")

    def test_bad_sources(self):
        self.refuses("broken.c:1", "verify", self.write("broken.c", "int x = ;\n"))
        self.refuses("LOCKSTEP_MODEL", "verify", self.write("none.c", "const int x = 1;\n"))
        self.refuses("lockstep.toml", "verify", self.folder)
        self.refuses("notes.txt", "verify", self.write("notes.txt", ""))
        self.refuses("mailbox", "verify", GRID, MAILBOX)
        self.refuses("ABI mismatch: the core has version 2", "verify",
                     self.edited("grid.c", ("LOCKSTEP_CORE_ABI", "{2, sizeof(lockstep_core)}")))

    def test_a_property_cannot_take_the_name_of_a_built_in_failure(self):
        for name in ("no_crash", "purity"):
            with self.subTest(name):
                self.refuses("built-in", "verify", self.edited("grid.c", ("avoids_sum", name)))

    def test_bad_flags(self):
        """Trap: budget -1 becomes 255; a misspelt key is ignored."""
        for cause, *words in [
            ("drops must be", "--drops", -1), ("crashes must be", "--crashes", 2**32),
            ("nodes must be", "--nodes", 0), ("nodes must be", "--nodes", "3x"),
            ("workers must be", "--workers", 0), ("time must be", "--time", "nan"),
            ("`lots`", "--memory", "lots"), ("max_states must be", "--max-states", 0),
            ("did you mean `--crashes`", "--crashs", 1), ("did you mean `bag`", "--network=bog"),
            ("did you mean `no_reset`", *only("no_rest")), ("twice", *only("no_reset") * 2),
            ("did you mean `copies`", *settings(copys=1)), ("twice", *settings(copies=1) * 2),
            ("`copies` must be from 0", *settings(copies=-1)), ("KEY=VALUE", "--set", "copies"),
            ("twice", "--drops", 0, "--drops", 1), ("`--nodes` needs a value", "--nodes"),
            ("LOCKSTEP_BUG(absent)", "--bug=absent"),
            ("cannot write a trace", "--trace-out", self.folder / "no/such.json"),
        ]:
            with self.subTest(words):
                self.refuses(cause, "verify", MAILBOX, *words)
        self.refuses("is an actions model", "verify", GRID, "--crashes=1")
        self.refuses("did you mean `verify`", "verfy", GRID)
        self.refuses("name an input", "verify")
        self.refuses("name a command")

    def test_bad_manifests(self):
        for cause, text in [("did you mean `crashes`", "[environment]\ncrashs = 1"),
                            ("drops must be", "[environment]\ndrops = -1"),
                            ("did you mean `copies`", "[settings]\ncopys = 1"),
                            ("did you mean `no_reset`", 'properties = ["no_rest"]'),
                            ("lockstep.toml:2", "flags = [")]:
            with self.subTest(text):
                self.write("lockstep.toml", f'sources = ["{MAILBOX}"]\n{text}')
                self.refuses(cause, "verify", self.folder)
