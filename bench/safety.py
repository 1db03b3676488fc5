"""The sections that time safety searches."""
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from bench.cases import SMALL_CHAIN, SMALL_PAXOS, Case
from bench.measure import Bench, Measure, best, check_count, peer_settings, progress
from bench.peers import peers
from bench.tables import mebibytes, memory_ratio, paragraph, seconds, table, time_ratio

THREADS = (1, 2)


def beside_peers(bench: Bench, cases: list[Case]) -> None:
    times, memory = [], []
    for case in cases:
        spin = bench.spin(case)
        for threads in THREADS:
            ours, rumur = bench.lockstep(case, threads), bench.rumur(case, threads)
            leaner = min(spin, rumur, key=lambda measure: measure.peak_rss_bytes)
            times.append([case, f"{case.states:,}", threads, *map(seconds, (ours, spin, rumur)),
                          time_ratio(best((spin, rumur)), ours)])
            memory.append([case, threads,
                           *(f"{mebibytes(tool)} ({tool.peak_rss_bytes / case.states:.1f})"
                             for tool in (ours, spin, rumur)),
                           memory_ratio(ours, leaner)])
    paragraph("Lockstep's time is that of its whole process, with the model in the build cache. A "
              "peer's is that of its verifier alone, with a presized table. Spin uses one thread.")
    table(["Case", "States", "Threads", "Lockstep", "Spin", "Rumur", "Faster peer / Lockstep"],
          times)
    paragraph("Peak resident memory, and in brackets its bytes a state.")
    table(["Case", "Threads", "Lockstep", "Spin", "Rumur", "Lockstep / leaner peer"], memory)


def gates(bench: Bench, cases: list[Case]) -> None:
    rows = []
    for case in cases:
        for threads in THREADS:
            ours = bench.lockstep(case, threads)
            spent = ours.parts["gates"]
            rows.append([case, threads, seconds(ours), f"{spent * 1000:.1f} ms",
                         f"{spent / ours.seconds:.2%}"])
    paragraph("The purity gate, and the second runs and comparisons of the determinism gate, as "
              "`--json` reports them.")
    table(["Case", "Threads", "Whole run", "Gates", "Share"], rows)


def unoptimised(plan: peers.Plan) -> peers.Plan:
    """Spin's fastest way through a small model, where compiling takes longer than the search."""
    return replace(plan, build=[["-O0" if word == "-O3" else word for word in command]
                                for command in plan.build])


def spin_in_all(case: Case, plan: peers.Plan) -> Measure:
    with peers.built(plan) as verifier:
        run = verifier.search()
    check_count("Spin", case, verifier.counts(run)[0])
    return Measure(verifier.build_seconds + run.seconds, run.peak_rss_bytes)


def edit_cycle(bench: Bench, case: Case, core: str) -> tuple[Measure, Measure, Measure]:
    """A copy of the model: with an empty cache, after an edit to its core, and unchanged."""
    with tempfile.TemporaryDirectory(prefix="bench-") as work:
        folder, cache = Path(work, case.model), Path(work, "cache")
        shutil.copytree(case.folder, folder)
        cold = bench.lockstep_once(case, [], folder, cache)
        # Moving every line changes the object, so the link and the gate must run again too.
        (folder / core).write_text("\n" + (folder / core).read_text())
        edited = bench.lockstep_once(case, [], folder, cache)
        return cold, edited, bench.lockstep_once(case, [], folder, cache)


def edit_to_verdict(bench: Bench) -> None:
    rows = []
    for case, core in ((SMALL_PAXOS, "paxos.c"), (SMALL_CHAIN, "chain.cpp")):
        progress(f"Edit to verdict: {case}")
        cycles = [edit_cycle(bench, case, core) for _ in range(bench.runs)]
        cold, edited, cached = (best(column) for column in zip(*cycles))
        plan = peers.spin_plan(case.model, peer_settings(case), case.states)
        spin, hasty = (best(spin_in_all(case, each) for _ in range(bench.runs))
                       for each in (plan, unoptimised(plan)))
        rows.append([f"{case}, `{core}`", f"{case.states:,}",
                     *map(seconds, (cold, edited, cached, spin, hasty)),
                     time_ratio(edited, spin), time_ratio(edited, hasty)])
    paragraph("From source to verdict. Spin's time covers generating, compiling and running `pan`.")
    table(["Case", "States", "Empty cache", "Core edited", "Cached", "Spin, -O3", "Spin, -O0",
           "Edited / Spin -O3", "Edited / Spin -O0"], rows)
