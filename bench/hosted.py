"""The section that times hosted cores. It needs libraft-dev."""
from bench.cases import ROOT, Case
from bench.measure import Bench, best, progress
from bench.safety import THREADS
from bench.tables import mebibytes, paragraph, seconds, table, time_ratio

LINKED_PAXOS = ROOT / "bench/models/linked_paxos"
ELECTION = ROOT / "examples/libraft/election"


def hosted(bench: Bench, paxos: Case, quick: bool) -> None:
    bench.verify(LINKED_PAXOS, ["--max-states", "1"], "incomplete")
    rows = []
    for threads in THREADS:
        flat = bench.lockstep(paxos, threads)
        progress(f"Lockstep, {threads} thread(s): {paxos} on linked lists")
        linked = best(bench.lockstep_once(paxos, ["--workers", str(threads)], LINKED_PAXOS)
                      for _ in range(bench.runs))
        rows.append([paxos, f"{paxos.states:,}", threads, seconds(flat), seconds(linked),
                     time_ratio(linked, flat), mebibytes(flat), mebibytes(linked)])
    paragraph("Paxos with `malloc` and linked lists, against the flat one. Their counts are equal.")
    table(["Case", "States", "Threads", "Flat", "Linked", "Ratio", "Flat", "Linked"], rows)

    flags = ["--drops", "0" if quick else "1"]
    bench.verify(ELECTION, ["--max-states", "1"], "incomplete")
    rows = []
    for threads in THREADS:
        progress(f"Lockstep, {threads} thread(s): libraft")
        runs = [bench.verify(ELECTION, [*flags, "--workers", str(threads)], "pass")
                for _ in range(bench.runs)]
        fastest, states = best(measure for measure, _ in runs), runs[0][1]["states"]
        rows.append([f"libraft/election `{' '.join(flags)}`", f"{states:,}", threads,
                     seconds(fastest), f"{states / fastest.seconds:,.0f}", mebibytes(fastest),
                     f"{fastest.peak_rss_bytes / states:.1f}"])
    paragraph("Debian's libraft. The time includes the test of every merge.")
    table(["Case", "States", "Threads", "Time", "States a second", "Memory", "Bytes a state"], rows)
