"""The store of `run`: other processes, bad disks and files, and changes of source."""
import os
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

from calling import Calling
from program import CACHE, ENVIRONMENT, command


class Trouble(Calling):
    def test_calls_at_once_all_count(self):
        self.call("double", 1)
        for _ in range(5):
            shutil.rmtree(self.store.parent.parent, ignore_errors=True)
            runs = [subprocess.Popen(command("run", self.source, "add", "a", 1), env=ENVIRONMENT,
                                     stdout=subprocess.PIPE, text=True) for _ in range(6)]
            self.assertEqual(sorted(run.communicate()[0] for run in runs),
                             [f"adding 1\n{count}\n" for count in range(1, 7)])

    def test_a_locked_store(self):
        self.call("add", "a", 1)
        with closing(sqlite3.connect(self.store)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            self.is_error("is locked by another process", "add", "a", 1)
        self.assertEqual(self.call("add", "a", 1), "2")

    def test_a_full_disk(self):
        self.call("add", "a", 1)
        before = self.contents()
        for room in (0, 60_000):
            self.is_error("the disk is full", "add", "k" * 100_000, 1, "--fresh", preexec_fn=lambda:
                          resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
            self.assertEqual(self.contents(), before)

    def test_a_read_only_folder(self):
        def bound(*words):
            """Root obeys permissions once it lacks the capability to override them."""
            prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
            return subprocess.run(prefix + command("run", self.source, *words), env=ENVIRONMENT,
                                  capture_output=True, text=True)

        self.call("add", "a", 1)
        before = self.contents()
        for folder in (self.folder, self.store.parent):
            folder.chmod(0o555)
        done = bound("add", "a", 1)
        self.assertEqual(done.returncode, 3)
        self.assertIn("is read-only", done.stderr)
        self.assertIn("Permission denied", bound("add", "a", 1, "--data", self.folder / "d").stderr)
        self.assertEqual(bound("add", "a", 1, "--data", f"{CACHE.name}/data").returncode, 0)
        self.store.parent.chmod(0o755)
        self.assertEqual(self.contents(), before)

    def test_other_files_are_left_alone(self):
        self.call("add", "a", 1)
        sound = self.store.read_bytes()
        for cause, change in [
                ("format version 2", "PRAGMA user_version = 2"),
                ("some other program", "PRAGMA application_id = 0"),
                ("a value of `Desk.counts` cannot be read", "UPDATE entries SET value = x'8800'"),
                ("the description of its types", "DELETE FROM facts"),
                ("damaged", "DROP TABLE history"), ("damaged", sound[:6000]),
                ("damaged", sound[:4096] + b"\xff" * (len(sound) - 4096)),
                ("not a store", b"notes\n" * 100), ("not a store", b"\n")]:
            with self.subTest(cause):
                self.store.write_bytes(change if isinstance(change, bytes) else sound)
                if isinstance(change, str):
                    self.query(change)
                before = self.store.read_bytes()
                self.is_error(cause, "add", "a", 1)
                self.assertEqual(self.store.read_bytes(), before)
                self.assertEqual(list(self.store.parent.iterdir()), [self.store])


SHELF = """
cell type Size { variants { Small  Large  Odd } }
data Box { width: 0..100; size: Size; }
cell Shelf {
    memory { boxes: Map<(Size, Int), Box>  spare: Map<String, Int> }
    state life { initial: fresh  fresh -> used  fresh -> torn }
    command paint(size: Size) -> bool then painted
    on fill(id: String) {
        for n in 0..<300 {
            boxes.set((Small, n), Box { width: 1, size: Large })
            boxes.set((Large, n), Box { width: 50, size: Small })
        }
        transition(id, "used")
        dispatch paint(Large)
        schedule dusty(id) after 1d
    }
    on painted(size: Size, ok: bool) { return size }
    on dusty(id: String) { return get_status(id) }
    on look(size: Size) { return (boxes.len(), boxes.get((size, 299))) }
}
"""


class Changes(Calling):
    def setUp(self):
        super().setUp()
        self.change()
        self.call("fill", "b1")

    def change(self, *changes):
        text = SHELF
        for old, new in changes:
            self.assertIn(old, text)
            text = text.replace(old, new)
        self.write("desk.lks", text)

    def test_what_fits_is_converted_by_name(self):
        self.change(("Small  Large  Odd", "Large  Small  Tiny"), ("-> torn", "-> sold"),
                    ("width: 0..100; size: Size;", "size: Size; tag: String?; width: 1..50;"),
                    ("spare: Map<String, Int>", "total: Int"))
        self.assertEqual(self.call("look", "Small"),
                         '[600, {"size": "Large", "tag": null, "width": 1}]')
        self.is_refused("not pending", "painted", "Small", "true")
        self.assertEqual(self.call("painted", "Large", "true"), "Large")
        self.change()
        self.assertEqual(self.call("look", "Large"), '[600, {"width": 50, "size": "Small"}]')
        self.assertEqual(self.call("dusty", "b1"), "used")

    def test_what_does_not_fit_is_refused(self):
        before = self.contents()
        for cause, *changes in [
                ('`Shelf.boxes`, at key ["Large", 0]: 50 is outside `0..49`', ("0..100", "0..49"),
                 ("width: 50", "width: 5"), ("Small  Large", "Large  Small")),
                ("`0..100` has become `bool`", ("0..100", "bool"), ("width: 1, ", ""),
                 ("width: 50, ", "")),
                ("the field `depth` is new", ("size: Size;", "size: Size; depth: Int;")),
                ("the field `width` is gone", ("width", "breadth")),
                ("the case `Large` is gone", ("Large", "Big")),
                ("it is gone, and still has data", ("boxes", "crates")),
                ('at key "b1": the state `used` is gone', ("used", "worn")),
                ('`Shelf.paint`, with {"size": "Large"}: it is gone', ("paint(", "stain(")),
                ("the deadline `Shelf.dusty`", ("dusty", "stale"))]:
            with self.subTest(cause):
                self.change(*changes)
                self.is_error(cause, "look", "Small")
                self.assertEqual(self.contents(), before)
        self.assertEqual(self.call("look", "Small", "--fresh"), "[0, null]")
