"""Time Lockstep beside Spin and Rumur, and print Markdown tables. Progress goes to stderr.

sections (all of them, unless some are named):
  large     paxos, election, chain and twophase, at one thread and two
  shapes    a model whose steps never repeat, and one with seven nodes
  edit      from an edited source to the verdict, on small models
  liveness  fair cycles, against the safety search and against Spin
  gates     the share of a run that the purity and determinism gates take
  hosted    paxos on linked lists against the flat one, and libraft
  language  check, verify and run on programs in the language, small and large
  serve     durable workflows beside DBOS, and starting on a large store
"""
import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.cases import LARGE, MEDIUM, ROOT
from bench.hosted import hosted
from bench.language import language
from bench.liveness import liveness
from bench.measure import Bench
from bench.peers.peers import positive
from bench.safety import beside_peers, edit_to_verdict, gates
from bench.serving import serving
from bench.tables import machine, paragraph


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter,
                                     epilog="Set $LOCKSTEP to time another build.")
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--quick", action="store_true", help="use the medium cases")
    parser.add_argument("--runs", type=positive, metavar="N",
                        help="keep the best of N runs (default: 3, or 1 with --quick)")
    parser.add_argument("--spin-limit", type=positive, metavar="SECONDS",
                        help="for Spin's fair-cycle search (default: 600, or 10 with --quick)")
    options = parser.parse_intermixed_args()
    cases = MEDIUM if options.quick else LARGE
    runs = options.runs or (1 if options.quick else 3)
    limit_seconds = options.spin_limit or (10 if options.quick else 600)

    sections: dict[str, tuple[str, Callable[[Bench], None]]] = {
        "large": ("Safety", lambda bench: beside_peers(bench, cases.headline)),
        "shapes": ("Steps that never repeat, and seven nodes",
                   lambda bench: beside_peers(bench, [cases.pipeline, cases.seven_nodes])),
        "edit": ("Edit to verdict", edit_to_verdict),
        "liveness": ("Liveness",
                     lambda bench: liveness(bench, cases.chain, cases.lock, limit_seconds)),
        "gates": ("The cost of the gates", lambda bench: gates(bench, cases.headline)),
        "hosted": ("Hosted cores", lambda bench: hosted(bench, cases.paxos, options.quick)),
        "language": ("The language", language),
        "serve": ("Serving", serving),
    }
    for name in options.sections:
        if name not in sections:
            parser.error(f"unknown section `{name}`; choose from {', '.join(sections)}")

    paragraph(f"{machine()}. Best of {runs}. Every tool's state count is checked.")
    program = Path(os.environ.get("LOCKSTEP") or ROOT / "build/bin/lockstep")
    with tempfile.TemporaryDirectory(prefix="bench-") as cache:
        bench = Bench(program, Path(cache), runs)
        for name in options.sections or sections:
            title, run = sections[name]
            paragraph(f"## {title}")
            run(bench)


if __name__ == "__main__":
    main()
