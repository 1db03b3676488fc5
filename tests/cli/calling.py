"""What the tests of `run` share."""
import sqlite3
from contextlib import closing

from program import HERE, Case

DESK = (HERE / "fixtures/desk.lks").read_text()


class Calling(Case):
    def setUp(self):
        super().setUp()
        self.write("lockstep.toml", 'flags = ["-O0"]')
        self.source = self.write("desk.lks", DESK)
        self.store = self.folder / ".lockstep/desk/store.db"

    def call(self, *words, **options):
        """The last line that a call prints."""
        output = self.expect(0, "run", self.source, *words, **options).stdout
        return output.removesuffix("\n").split("\n")[-1]

    def is_refused(self, start, *words):
        errors = self.expect(1, "run", self.source, *words).stderr
        self.assertIn("error: " + start, errors)
        return errors

    def is_error(self, cause, *words, **options):
        return self.refuses(cause, "run", self.source, *words, **options)

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.store)) as database, database:
            return database.execute(sql, values).fetchall()

    def contents(self):
        with closing(sqlite3.connect(self.store)) as database:
            return list(database.iterdump())
