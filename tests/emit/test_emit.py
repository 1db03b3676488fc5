"""Compiles generated C with real compilers, and runs it."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
FIXTURES = HERE / "fixtures"
LOCKSTEP = Path(os.environ.get("LOCKSTEP", ROOT / "build/bin/lockstep")).resolve()
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I.", f"-I{ROOT}/include"]
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def rules_in(source):
    return len(re.findall(r"^\s*assert", source.read_text(), re.MULTILINE))


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *words):
        done = subprocess.run([*map(str, words)], cwd=self.folder, capture_output=True,
                              encoding="utf-8", errors="replace", timeout=300)
        self.assertEqual(done.returncode, 0, done.stdout[-3000:] + done.stderr[-3000:])
        return done.stdout

    def emit(self, source):
        self.call(LOCKSTEP.parent / "emit_tool", source)

    def compile(self, compiler, *words):
        self.call(compiler, "-std=c11", *STRICT, *words)

    def holds(self, source, name, compiler, *flags):
        """Runs the tests of a program whose C has been written."""
        self.compile(compiler, *flags, f"-DCHECKS=lockstep_checks_{name}", f"{name}.c",
                     f"{name}_checks.c", FIXTURES / "run_tests.c", "-o", "tests")
        self.assertEqual(self.call("./tests"), f"{rules_in(source)} held\n")


class Semantics(Case):
    SOURCE = FIXTURES / "semantics.lks"

    def test_every_rule_holds_with_no_undefined_behaviour(self):
        self.emit(self.SOURCE)
        self.holds(self.SOURCE, "semantics", "gcc", *SANITIZE)

    def test_every_rule_holds_when_optimised_and_the_objects_are_pure(self):
        self.emit(self.SOURCE)
        for compiler in ("gcc", "clang"):
            self.compile(compiler, "-O2", "-fPIC", "-c", "semantics.c", "semantics_checks.c")
            objects = ["semantics.o", "semantics_checks.o"]
            self.call(LOCKSTEP, "gate", *objects)
            self.compile(compiler, "-DCHECKS=lockstep_checks_semantics", FIXTURES / "run_tests.c",
                         *objects, "-o", "tests")
            self.assertEqual(self.call("./tests"), f"{rules_in(self.SOURCE)} held\n")

    def test_every_rule_holds_under_the_real_host(self):
        self.assertIn(str(rules_in(self.SOURCE)), self.call(LOCKSTEP, "test", self.SOURCE))

    def test_the_text_does_not_depend_on_where_the_source_is(self):
        def emitted(source):
            self.emit(source)
            return [path.read_text() for path in sorted(self.folder.glob("*.[ch]"))]
        self.assertEqual(emitted(self.SOURCE), emitted(shutil.copy(self.SOURCE, self.folder)))

    def test_long_chains_and_large_lifecycles_compile(self):
        arms = "\n".join(f"n * 2 == {2 * n} -> {n}" for n in range(300))
        edges = "\n".join(f"s{n} -> s{n + 1}" for n in range(10000))
        source = self.folder / "large.lks"
        source.write_text(f"""
            machine pick(n: Int) -> Int {{ transition {{ {arms}\n _ -> -1 }} }}
            cell Chain {{
                state chain {{ initial: s0\n{edges} }}
                on walk() {{
                    for n in 1..=10000 {{ transition("a", "s{{n}}") }}
                    return get_status("a")
                }}
            }}
            cell test Large {{ rules {{
                assert pick(299) == 299 && walk() == "s10000"
                assert len("{"long" * 5000}") == 20000
            }} }}""")
        self.emit(source)
        self.holds(source, "large", "clang")


class Names(Case):
    def test_names_and_text_stay_what_they_are(self):
        source = self.folder / 'int.lks'
        source.write_text('use "a ??= \\"é\\" *.lks"')
        shutil.copy(FIXTURES / "names.lks", self.folder / 'a ??= "é" *.lks')
        self.emit(source)
        for compiler in ("gcc", "clang"):
            self.holds(FIXTURES / "names.lks", "int", compiler)

    def test_two_programs_link_into_one_in_cpp(self):
        self.emit(FIXTURES / "names.lks")
        self.emit(FIXTURES / "semantics.lks")
        self.compile("gcc", "-c", "names.c", "semantics.c")
        self.call("g++", "-std=c++11", *STRICT, FIXTURES / "both.cpp", "names.o", "semantics.o")
        self.assertEqual(self.call("./a.out"), "10 5\n")


class Header(Case):
    def test_calls_acts_machines_and_limits(self):
        self.emit(FIXTURES / "office.lks")
        sources = ["office.c", FIXTURES / "office.c"]
        self.compile("gcc", *SANITIZE, *sources)
        self.assertEqual(self.call("./a.out"), "done\n")
        self.compile("clang", "-O2", *sources)
        self.assertEqual(self.call("sh", "-c", "ulimit -s 1024 && ./a.out hoard"), "done\n")

    @unittest.skipUnless(shutil.which("gdb"), "needs gdb")
    def test_gdb_stops_at_states_and_in_handlers(self):
        source = FIXTURES / "office.lks"
        lines = [line.strip() for line in source.read_text().splitlines()]
        # In the order in which they are first reached, each with a variable and its value there.
        stops = [("on ship(", "count", 12), ("dispatch book(", "id.size", 1),
                 ("state reading(", "left+0", 3), ("let length =", "left+0", 3),
                 ("state done(", "lengths.size", 8)]
        commands = []
        for start, variable, _ in stops:
            number = next(n for n, line in enumerate(lines, 1) if line.startswith(start))
            commands += [f"tbreak office.lks:{number}", "continue" if commands else "run",
                         "info line *$pc", f"print {variable}"]
        self.emit(source)
        self.compile("gcc", "-c", FIXTURES / "office.c", "-o", "main.o")
        for level in ("-O0", "-O2"):
            self.compile("gcc", level, "-g", "office.c", "main.o")
            text = self.call("gdb", "-nx", "-batch", f"--directory={FIXTURES}",
                             *(f"-ex={command}" for command in commands), "a.out")
            shown = re.findall(r"^\d+\t\s*(.*)$", text, re.MULTILINE)
            self.assertEqual([line[:len(stop[0])] for line, stop in zip(shown, stops)],
                             [start for start, _, _ in stops], text)
            self.assertEqual(re.findall(r"^\$\d+ = (.*)$", text, re.MULTILINE),
                             [str(value) for _, _, value in stops], text)


class Handshake(Case):
    def test_the_example_runs_over_a_socket(self):
        example = ROOT / "examples/handshake"
        self.call(LOCKSTEP, "build", example, "-o", "out")
        self.call("cc", "-Wall", "-Wextra", "-Werror", "-Iout", example / "main.c",
                  "out/handshake.o")
        self.assertEqual(self.call("./a.out").splitlines(), [
            "dial", "greet 41", "hang up", "wait 10 ms", "dial", "greet 41", "agreed on 42"])
