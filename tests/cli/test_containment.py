"""Trap: checked code crashes, asserts, loops for ever, overflows its stack or calls exit(0)."""
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from program import FAULTY, Case, only, settings

FAULTS = {"segfault": "segmentation fault", "asserts": "the assertion `!settings->asserts`",
          "throws": "throws an exception: surprise", "recurses": "overflows its stack",
          "exits": "calls exit(0)", "exits_now": "calls _exit(0)", "divides": "divides by zero"}
# The property to select, the one that is blamed, and the length of the trace.
PLACES = {"in_start": ("invariant", "no_crash", 1),
          "in_step": ("invariant", "no_crash", 4),
          "in_apply": ("invariant", "no_crash", 4),
          "in_invariant": ("invariant", "invariant", 3),
          "in_edge": ("edge", "edge", 4),
          "in_observer": ("observer", "observer", 4),
          "in_goal": ("liveness", "liveness", 3),
          "in_premise": ("liveness", "liveness", 3)}
SITES = [site for site in product(FAULTY, PLACES) if site != ("actions", "in_apply")]
# Levels this wide are shared among the workers, and are past an actions model's gated levels.
WIDE = *settings(lanes=3000), "--workers=3"


def going_wrong(shape, place, fault):
    return FAULTY[shape], *only(PLACES[place][0]), *settings(**{place: 1, fault: 1})


class Containment(Case):
    def test_each_fault_in_each_place(self):
        for (shape, place), fault, flags in product(SITES, FAULTS, (["--workers=1"], WIDE)):
            with self.subTest(shape=shape, place=place, fault=fault, flags=flags):
                _, blamed, length = PLACES[place]
                report = self.fails(blamed, FAULTS[fault], *going_wrong(shape, place, fault),
                                    *flags)
                self.assertEqual(len(report["trace"]), length)
                if fault != "throws":
                    self.assertIn(" at misbehave.cpp:", report["reason"])

    def test_each_place_replays(self):
        trace = self.folder / "trace.json"
        for shape, place in SITES:
            with self.subTest(shape=shape, place=place):
                found = self.fails(PLACES[place][1], "", *going_wrong(shape, place, "segfault"),
                                   *settings(lanes=2), "--trace-out", trace)
                again = self.report(1, "replay", FAULTY[shape], trace)
                for key in ("violated", "reason", "trace"):
                    self.assertEqual(again[key], found[key])

    def test_a_simulation_survives_too(self):
        for shape, fault in product(FAULTY, FAULTS):
            with self.subTest(shape=shape, fault=fault):
                report = self.report(1, "simulate", *going_wrong(shape, "in_step", fault))
                self.assertEqual((report["violated"], len(report["trace"])), ("no_crash", 4))
                self.assertIn(FAULTS[fault], report["reason"])

    def test_endless_loops(self):
        """Each costs seconds of processor time, so there are few and they run together."""
        def check(shape, place, blamed, *flags):
            report = self.fails(blamed, "does not return", *going_wrong(shape, place, "loops"),
                                *flags)
            self.assertEqual(len(report["trace"]), PLACES[place][2])

        with ThreadPoolExecutor() as pool:
            for job in [pool.submit(check, "nodes", "in_step", "termination", *WIDE),
                        pool.submit(check, "nodes", "in_observer", "observer"),
                        pool.submit(check, "actions", "in_step", "termination", *WIDE),
                        pool.submit(check, "actions", "in_goal", "liveness", *WIDE),
                        pool.submit(check, "actions", "in_start", "termination"),
                        pool.submit(check, "actions", "in_invariant", "invariant", "--workers=1")]:
                job.result()
