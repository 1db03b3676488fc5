"""Runs the program in $LOCKSTEP as a user would, with a cache of its own.

A docstring that begins "Trap:" names a way in which checkers print a false pass.
"""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
MODELS = HERE / "models"
EXAMPLES = ROOT / "examples"
LOCKSTEP = os.path.abspath(os.environ.get("LOCKSTEP", ROOT / "build/bin/lockstep"))

# One counter in both shapes of core. Its settings make it go wrong; see fixtures/faulty.h.
FAULTY = {shape: HERE / f"fixtures/{shape}.toml" for shape in ("nodes", "actions")}
COMPILERS = {"gcc": {"CC": "gcc", "CXX": "g++"}, "clang": {"CC": "clang", "CXX": "clang++"}}
NO_FAULTS = ("--drops", 0, "--crashes", 0)

CACHE = tempfile.TemporaryDirectory()
ENVIRONMENT = os.environ | {"LOCKSTEP_CACHE": CACHE.name}


def settings(**values):
    return [f"--set={name}={value}" for name, value in values.items()]


def only(*properties):
    return [f"--property={name}" for name in properties]


def command(*words):
    return [LOCKSTEP, *map(str, words)]


def run(*words, env=None, **options):
    return subprocess.run(command(*words), env=ENVIRONMENT | (env or {}), capture_output=True,
                          encoding="utf-8", timeout=120, **options)


def actions_of(report):
    return [step["action"]["kind"] for step in report["trace"]]


def results_of(report):
    return {entry["name"]: entry["result"] for entry in report["properties"]}


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def edited(self, model, *changes):
        """A copy of a model, with each (old, new) pair replaced."""
        text = (MODELS / model).read_text()
        for old, new in changes:
            self.assertIn(old, text)
            text = text.replace(old, new)
        shutil.copy(MODELS / "settings.h", self.folder)
        return self.write(model, text)

    def expect(self, code, *words, **options):
        done = run(*words, **options)
        self.assertEqual(done.returncode, code, done.stdout[-3000:] + done.stderr)
        return done

    def says(self, code, last_line, *words, **options):
        """Returns the text, whose last line must begin with `last_line`."""
        text = self.expect(code, *words, **options).stdout
        self.assertEqual(text.splitlines()[-1][:len(last_line)], last_line, text)
        return text

    def report(self, code, *words, **options):
        return json.loads(self.expect(code, *words, "--json", **options).stdout)

    def passes(self, *words, **options):
        report = self.report(0, "verify", *words, **options)
        self.assertEqual(report["verdict"], "pass")
        return report

    def fails(self, violated, reason, *words, **options):
        report = self.report(1, "verify", *words, **options)
        self.assertEqual((report["verdict"], report["violated"]), ("violation", violated),
                         report["reason"])
        self.assertIn(reason, report["reason"])
        return report

    def is_cut(self, reason, *words, **options):
        report = self.report(2, "verify", *words, **options)
        self.assertEqual(report["verdict"], "incomplete")
        self.assertIn(reason, report["reason"])
        self.assertNotIn("holds", results_of(report).values())
        return report

    def refuses(self, cause, *words, **options):
        done = self.expect(3, *words, **options)
        self.assertIn("error: ", done.stderr)
        self.assertIn(cause, done.stderr)
        self.assertEqual(done.stdout, "")
        return done.stderr
