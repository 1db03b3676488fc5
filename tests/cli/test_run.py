"""`check` and `run`: calls, their arguments, outside calls, commands and deadlines."""
import json
import shlex
import time

from calling import DESK, Calling
from program import command


class Checking(Calling):
    def test_check_needs_no_compiler(self):
        self.expect(0, "check", self.source, env={"CC": "missing"})
        self.write("desk.lks", DESK.replace('"moving")', '"movin")').replace("n * 2", "m * 2"))
        done = self.expect(1, "check", self.source)
        self.assertEqual((done.stdout, done.stderr.count("error: ")), ("", 2))
        self.assertIn("desk.lks:4:", done.stderr)
        self.is_error("movin", "add", "a", 1)
        self.refuses("No such file", "check", self.folder / "absent.lks")
        self.refuses("not in the language", "check", self.write("core.c", ""))


class Calls(Calling):
    def test_data_lasts_and_a_refusal_leaves_none(self):
        self.assertEqual(self.expect(0, "run", self.source, "add", "a", 7).stdout, "adding 7\n7\n")
        errors = self.is_refused("Unlucky: not thirteen", "add", "a", 13)
        self.assertIn("--> desk.lks:33:", errors)
        self.is_refused("overflow: ", "add", "a", 2**63 - 1)
        self.assertEqual(self.call("add", "a", -5), "2")
        self.assertEqual(self.call("add", "a", 1, "--data", self.folder / "else/where"), "1")
        self.assertTrue((self.folder / "else/where/store.db").exists())
        self.assertEqual(self.call("add", "a", 1, "--fresh"), "1")
        self.assertEqual(self.call("add", "a", 1, "--bug", "off_by_one"), "0")
        self.is_error("did you mean `off_by_one`", "add", "a", 1, "--bug", "of_by_one")

    def test_a_forbidden_move_names_the_real_state(self):
        self.call("ship", "o1")
        errors = self.is_refused("invalid transition: ", "ship", "o1")
        self.assertIn("booking", errors.splitlines()[0])
        self.assertIn("--> desk.lks:43:9", errors)

    def test_text_stays_text(self):
        for text in ["", "-x", "++", "%%", "[a, b]", "{}", "test", "null", "é'\"; DROP $(x) \\"]:
            self.assertEqual(self.call("Desk.echo", text), text)
        self.assertEqual(self.call("Desk.echo", "--", "--fresh"), "--fresh")
        self.assertEqual(self.call("weigh", "p", '{"lane":"Slow","weight":30}'),
                         '{"weight": 30, "lane": "Slow", "note": null}')

    def test_bad_calls_make_no_store(self):
        for cause, *words in [
                ("name a handler",), ("did you mean `ship`", "shp", "o1"),
                ("takes 2 arguments, not 1\n  Desk.add(id: String, amount: Int)", "add", "a"),
                ("`amount` must be a whole number", "add", "a", "1.5"),
                ("to 9223372036854775807, not", "add", "a", 2**63),
                ("`weight` in the argument", "weigh", "p", '{"weight": 31, "lane": "Fast"}'),
                ("not valid JSON", "weigh", "p", "{"), ("not UTF-8", "ship", "\udcff"),
                ("Till.echo", "echo", "x"), ("private", "_hidden"),
                ("did you mean `--fresh`", "whoami", "--frsh"),
                ("needs a value", "whoami", "--as")]:
            with self.subTest(cause):
                self.is_error(cause, *words)
        self.assertFalse(self.store.parent.parent.exists())

    def test_fresh_keeps_the_data_unless_the_call_is_made(self):
        self.call("add", "a", 4)
        before = self.contents()
        self.is_error("whole number", "add", "a", "x", "--fresh")
        self.is_error("--ask", "sort", "a", "--fresh")
        self.assertEqual(self.contents(), before)

    def test_functions_and_machines_just_compute(self):
        self.assertEqual(self.call("double", 21), "42")
        self.assertEqual(self.call("countdown", 0), "0")
        self.assertEqual(self.call("countdown", 2, "--answer", 3, "--ask", "echo 4"), "7")
        self.assertFalse(self.store.exists())

    def test_a_cached_call_starts_no_compiler(self):
        log = self.folder / "log"
        compiler = self.write("cc", f'#!/bin/sh\necho >> {log}\nexec cc "$@"\n')
        compiler.chmod(0o755)
        self.call("double", 1, env={"CC": str(compiler)})
        log.unlink()
        self.call("double", 2, env={"CC": str(compiler)})
        self.assertFalse(log.exists())


class OutsideCalls(Calling):
    def test_scripted_answers(self):
        self.assertEqual(self.call("sort", "a", "--answer", "--hi", "--answer", "Slow"),
                         "--hi Slow 1")
        self.is_refused("think failed", "sort", "a", "--answer", "null")
        self.is_error("unknown case `Slo`", "sort", "a", "--answer=", "--answer", "Slo")
        self.assertEqual(self.call("draw", "--answer", 9, "--answer", 7, "--answer",
                                   '{"result": 2}'), "[9, 7, 9, 2]")
        self.is_error("from 5 to 7", "draw", "--answer", 9, "--answer", 8)
        self.assertEqual(self.call("whoami", "--as", "ana", "--role", "clerk"), "ana/clerk")
        self.assertEqual(self.call("add", "a", 0), "1")

    def test_a_command_gets_the_question_on_its_input(self):
        script = 'echo "$LOCKSTEP_OUTSIDE $(cat)" >> asked; echo Fast'
        self.assertEqual(self.call("sort", "$(touch x)", "--ask", script, cwd=self.folder),
                         "Fast Fast 1")
        self.is_error("must be a whole number", "draw", "--ask", script, cwd=self.folder)
        self.assertEqual((self.folder / "asked").read_text().splitlines(), [
            "think greet $(touch x)", "think lane for number 1", 'rate {"zone": "north"}'])
        self.assertFalse((self.folder / "x").exists())
        self.is_refused("think failed", "sort", "a", "--ask", "echo Fast; exit 1")
        self.is_refused("think failed", "sort", "a", "--ask", "echo Sideways")
        self.is_error("status 4", "draw", "--ask", "exit 4")
        first, chance, second, _ = json.loads(self.call("draw", "--ask", "echo 1"))
        self.assertEqual(first, second)
        self.assertAlmostEqual(first / 1000, time.time(), delta=60)
        self.assertIn(chance, range(5, 8))

    def test_others_write_while_an_answer_is_awaited(self):
        """The write makes the second question stale, and only that one is asked again."""
        add = shlex.join(command("run", self.source, "add", "a", 10))
        script = f'q=$(cat); echo "$q" >> asked; case "$q" in *" 1") {add} >&2; esac; echo Slow'
        self.assertEqual(self.call("sort", "a", "--ask", script, cwd=self.folder), "Slow Slow 11")
        self.assertEqual((self.folder / "asked").read_text().splitlines(),
                         ["greet a", "lane for number 1", "lane for number 11"])


class Events(Calling):
    def pending(self):
        return self.query("SELECT id, kind, name FROM pending")

    def test_an_outcome_settles_its_command(self):
        self.is_refused("not pending", "booked", "o1", "true")
        errors = self.expect(0, "run", self.source, "ship", "o1").stderr
        self.assertIn('dispatched book("o1") as command 1\narmed overdue("o1")', errors)
        self.assertEqual(self.pending(),
                         [(1, "command", "Desk.book"), (2, "deadline", "Desk.overdue")])
        self.is_refused("not pending", "booked", "o2", "true")
        self.assertEqual(self.call("booked", "o1", "true"),
                         '{"id": "o1", "from": "booking", "to": "moving"}')
        self.assertEqual(self.pending(), [])
        self.is_refused("not pending", "overdue", "o1")
        self.assertEqual(self.call("booked", "o1", "true", "--again"), "ignored: too late")
        self.call("ship", "o1", "--fresh")
        self.assertEqual(self.pending()[0][0], 3)

    def test_the_history_has_every_call_of_an_instance(self):
        self.call("ship", "o1", "--as", "ana")
        self.call("ship", "o2")
        self.is_refused("invalid", "ship", "o1")
        self.call("overdue", "o1", "--as", "ana")
        self.assertEqual(self.call("booked", "o1", "false"), "ignored: too late")
        rows = self.query("SELECT handler, caller, ending, arguments, moves FROM mentions"
                          " JOIN history USING(number) WHERE instance = 'o1' ORDER BY number")
        self.assertEqual([row[:3] for row in rows], [
            ("Desk.ship", "ana", "done"), ("Desk.ship", "", "refused"),
            ("Desk.overdue", "", "done"), ("Desk.booked", "", "ignored")])
        self.assertEqual(json.loads(rows[3][3]), {"id": "o1", "ok": False})
        self.assertEqual([[move["to"] for move in json.loads(row[4])] for row in rows],
                         [["booking"], [], ["lost"], []])
        self.assertEqual(len(self.pending()), 2)
