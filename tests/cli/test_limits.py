"""Trap: a depth, time or memory limit cut the search, and the tool exits 0."""
import json
import os
import pty
import resource
import signal
import subprocess

from program import ENVIRONMENT, MODELS, NO_FAULTS, Case, command, only, settings

ENDLESS = MODELS / "grid.c", *settings(size=1_000_000)
MAILBOX = MODELS / "mailbox.c", *NO_FAULTS


class Limits(Case):
    def test_time(self):
        self.is_cut("time limit of 0.3 s", *ENDLESS, "--time=0.3")

    def test_memory(self):
        self.assertGreater(self.is_cut("memory limit of 64", *ENDLESS, "--memory=64M")["states"], 0)

    def test_a_limit_on_address_space(self):
        self.passes(ENDLESS[0])  # The compiler needs more room than the search gets.
        for workers in (1, 2):
            with self.subTest(workers):
                report = self.is_cut(
                    "memory", *ENDLESS, "--workers", workers,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2))
                self.assertGreater(report["states"], 0)

    def test_progress_on_a_terminal_and_then_an_interrupt(self):
        for stop in (signal.SIGINT, signal.SIGTERM):
            screen, terminal = pty.openpty()
            self.addCleanup(os.close, screen)
            with self.subTest(stop), subprocess.Popen(
                    command("verify", *ENDLESS, "--json", "--time=60"), stdout=subprocess.PIPE,
                    stderr=terminal, env=ENVIRONMENT | {"TERM": "xterm"}) as child:
                os.close(terminal)
                shown = b""
                while b"\x1b[K" not in shown:
                    shown += os.read(screen, 4096)
                child.send_signal(stop)
                report = json.load(child.stdout)
                self.assertRegex(shown.decode(), r"^\rdepth \d+: [\d,]+ states?, [\d,]+ a second")
                self.assertEqual((child.wait(), report["verdict"], report["reason"]),
                                 (2, "incomplete", "interrupted"))
                self.assertGreater(report["states"], 0)

    def test_no_progress_and_no_colour_in_a_pipe(self):
        done = self.expect(2, "verify", *ENDLESS, "--time=0.3")
        self.assertEqual(done.stderr, "")
        self.assertNotIn("\x1b", done.stdout)

    def test_a_growing_field_is_named(self):
        words = *MAILBOX, *settings(ticks=2**31 - 1), "--max-states=2000"
        self.assertIn("nodes[1].state.ticks", self.is_cut("2,000 states", *words)["growth"][0])
        self.assertIn("Still growing:\n  - nodes[1].state.ticks",
                      self.says(2, "VERIFY INCOMPLETE", "verify", *words))

    def test_a_growing_queue_is_named(self):
        report = self.is_cut("500 states", *MAILBOX, *settings(floods=1), "--max-states=500")
        self.assertIn("nodes[0].inbox: length", report["growth"][0])

    def test_no_cap_is_silent(self):
        """Trap: the 17th effect is dropped; a send is disabled because the network is full."""
        self.assertEqual(self.passes(*MAILBOX, *settings(copies=300))["states"], 301)
        for copies, reason in ((5000, "the inbox of node 0 holds more than 4,096"),
                               (70_000, "emits more than 65,536 effects")):
            with self.subTest(copies):
                report = self.is_cut(reason, *MAILBOX, *settings(copies=copies))
                self.assertEqual(len(report["trace"]), 1)

    def test_a_trace_cuts_a_long_queue_short(self):
        report = self.is_cut("more than 4,096", *MAILBOX, *settings(copies=4096, floods=1))
        inbox = report["trace"][0]["world"]["nodes"][0]["inbox"]
        self.assertEqual((len(inbox), inbox[-1]), (65, "and 4032 more"))

    def test_a_core_that_is_out_of_room(self):
        report = self.is_cut("node 0 is out of room: the journal", MODELS / "journal.c", *NO_FAULTS,
                             *settings(room=2))
        self.assertEqual(len(report["trace"]), 4)

    def test_a_cut_search_decides_no_liveness(self):
        self.is_cut("3 states", MODELS / "stairs.c", *only("eventually"), "--max-states=3")
