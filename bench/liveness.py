"""The section that times searches for fair cycles."""
import sys

from bench.cases import FAULTY_CHAIN, Case
from bench.measure import Bench, Measure, peer_settings, progress
from bench.peers import peers
from bench.safety import THREADS
from bench.tables import mebibytes, memory_ratio, paragraph, seconds, table, time_ratio


def spin_fair_search(case: Case, limit_seconds: float) -> Measure:
    progress(f"Spin, fair cycles, for at most {limit_seconds:g} s: {case}")
    with peers.built(peers.spin_liveness_plan(peer_settings(case), case.states)) as verifier:
        run = verifier.search(limit_seconds)
    if not run.timed_out:
        verifier.counts(run)
    return Measure(run.seconds, run.peak_rss_bytes, finished=not run.timed_out)


def check_port(bench: Bench, chain: Case) -> None:
    """Spin's time means something only if its model is the same, passes, and is able to fail."""
    bench.peer("Spin, without the claim", chain,
               peers.spin_liveness_count_plan(peer_settings(chain), chain.states), runs=1)
    small = FAULTY_CHAIN.checking("always_answers")
    if not spin_fair_search(small, 60).finished:
        sys.exit(f"Spin does not finish even {small}")
    bench.verify(small.folder, [*small.flags(), "--bug", "no_resend"], "violation")
    planted = peers.spin_liveness_plan(peer_settings(small) | {"no_resend": 1}, small.states)
    with peers.built(planted) as verifier:
        if "pan:1: acceptance cycle" not in verifier.search().output:
            sys.exit("Spin does not find the hang of no_resend")


def liveness(bench: Bench, chain: Case, lock: Case, limit_seconds: float) -> None:
    answers = chain.checking("always_answers")
    rows = []
    for safe, live in ((chain, answers), (lock, lock.checking("nobody_starves"))):
        for threads in THREADS:
            plain, fair = bench.lockstep(safe, threads), bench.lockstep(live, threads)
            rows.append([f"{live}, `{live.properties[0]}`", f"{live.states:,}", threads,
                         seconds(plain), seconds(fair), time_ratio(fair, plain),
                         mebibytes(plain), mebibytes(fair), memory_ratio(fair, plain)])
    paragraph("Lockstep's liveness check against its safety search of the same worlds.")
    table(["Case", "States", "Threads", "Safety", "Liveness", "Ratio", "Safety", "Liveness",
           "Ratio"], rows)

    check_port(bench, chain)
    spin = spin_fair_search(answers, limit_seconds)
    paragraph("`always_answers` beside one run of `pan -a -f`, which has one process for each "
              "obligation; `bench/peers/README.md` lists the differences. Both tools find the hang "
              "of `no_resend`." + ("" if spin.finished else
                                   f" Spin was stopped after {limit_seconds:g} s."))
    ours = {threads: bench.lockstep(answers, threads) for threads in THREADS}
    table(["Case", "Threads", "Lockstep", "Spin", "Spin / Lockstep", "Lockstep", "Spin"],
          [[chain, threads, seconds(fair), seconds(spin), time_ratio(spin, fair), mebibytes(fair),
            mebibytes(spin)] for threads, fair in ours.items()])
