"""Run each tool on a case, and keep its best run. Any unexpected verdict or count ends it all."""
import json
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.cases import Case
from bench.peers import peers


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_rss_bytes: int
    finished: bool = True  # otherwise both figures are lower bounds
    parts: dict[str, float] = field(default_factory=dict)  # Lockstep's own account of its seconds


def best(measures: Iterable[Measure]) -> Measure:
    return min(measures, key=lambda measure: measure.seconds)


def progress(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)


def check_count(tool: str, case: Case, states: int) -> None:
    if states != case.states:
        sys.exit(f"{tool} finds {states:,} states in {case}, not {case.states:,}")


def peer_settings(case: Case) -> dict[str, int]:
    return peers.parse_settings(case.model, case.settings.split())


class Bench:
    """Remembers Lockstep's measures, since several sections show the same run."""

    def __init__(self, program: Path, cache: Path, runs: int) -> None:
        self.program = program
        self.cache = cache
        self.runs = runs
        self.known: dict[tuple[Case, int], Measure] = {}

    def verify(self, folder: Path, flags: list[str], verdict: str,
               cache: Path | None = None) -> tuple[Measure, dict[str, Any]]:
        command = [str(self.program), "verify", str(folder), *flags, "--json"]
        run = peers.timed(command, None, {"LOCKSTEP_CACHE": str(cache or self.cache)})
        report = json.loads(run.output or "{}")
        if report.get("verdict") != verdict:
            sys.exit(f"{shlex.join(command)}\nexited with {run.exit_code}, and its verdict is not "
                     f"{verdict}:\n{(run.output + run.errors)[-2000:]}")
        return Measure(run.seconds, run.peak_rss_bytes, parts=report["seconds"]), report

    def lockstep_once(self, case: Case, flags: list[str], folder: Path | None = None,
                      cache: Path | None = None) -> Measure:
        measure, report = self.verify(folder or case.folder, case.flags() + flags, "pass", cache)
        check_count("Lockstep", case, report["states"])
        return measure

    def lockstep(self, case: Case, threads: int) -> Measure:
        """The whole process, from start to exit, with the model already in the build cache."""
        if (case, threads) not in self.known:
            progress(f"Lockstep, {threads} thread(s): {case} {' '.join(case.properties)}")
            self.verify(case.folder, [*case.flags(), "--max-states", "1"], "incomplete")
            self.known[case, threads] = best(
                self.lockstep_once(case, ["--workers", str(threads)]) for _ in range(self.runs))
        return self.known[case, threads]

    def peer(self, tool: str, case: Case, plan: peers.Plan, runs: int | None = None) -> Measure:
        """The verifier alone, without generating or compiling it."""
        progress(f"{tool}: {case}")
        with peers.built(plan) as verifier:
            done = [verifier.search() for _ in range(runs or self.runs)]
        for run in done:
            check_count(tool, case, verifier.counts(run)[0])
        return best(Measure(run.seconds, run.peak_rss_bytes) for run in done)

    def spin(self, case: Case) -> Measure:
        return self.peer("Spin", case,
                         peers.spin_plan(case.model, peer_settings(case), case.states))

    def rumur(self, case: Case, threads: int) -> Measure:
        return self.peer(f"Rumur, {threads} thread(s)", case,
                         peers.rumur_plan(case.model, peer_settings(case), case.states, threads))
