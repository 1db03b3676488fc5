"""The section that times the language's commands, as a user calls them."""
import json
import shlex
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.cases import ROOT
from bench.measure import Bench, Measure, best, progress
from bench.peers import peers
from bench.tables import mebibytes, paragraph, seconds, table

STORED_INSTANCES = 1_000_000

CELL = """
cell Desk{n} {{
    memory {{
        amounts: Map<String, Int>
        invariant amounts >= 0
    }}
    state flow {{
        initial: draft
        draft -> open -> paid {{ guard {{ amount < {n} + 1000 }} }}
        * -> dropped except [paid]
    }}
    on open(id: String, amount: Int) {{
        require amount > 0 else bad_amount
        amounts.set(id, amount)
        transition(id, "draft", "open")
        return map("id", id, "note", "opened {{id}} for {{amount}}")
    }}
    on pay(id: String) {{
        let amount = amounts.get(id) ?? 0
        for step in range(0, 3) {{ amount += step }}
        transition(id, "open", "paid")
    }}
    on drop(id: String) {{ transition(id, "dropped") }}
}}
"""

FUNCTION = """
fn share{n}(total: 0..{most}, parts: u8) -> Int
requires parts > 0
ensures result <= total
ensures result >= 0
{{
    return idiv(total, parts)
}}
"""

FILLER = """
cell Filler {
    state flow { initial: a  a -> b -> a }
    on fill(first: Int, end: Int) { for n in range(first, end) { transition("i{n}", "b") } }
    on flip(id: String) { transition(id, if get_status(id) == "a" { "b" } else { "a" }) }
}
"""


def chain_of(states: int, handlers: str) -> str:
    edges = "\n".join(f"s{n} -> s{n + 1}" for n in range(states - 1))
    return f"cell Long {{ state flow {{ initial: s0\n{edges} }}\n{handlers} }}"


class Commands:
    def __init__(self, bench: Bench, folder: Path) -> None:
        self.bench = bench
        self.folder = folder
        self.rows: list[list[str]] = []

    def source(self, name: str, text: str, manifest: str = "") -> Path:
        (self.folder / name).mkdir()
        (self.folder / name / "lockstep.toml").write_text(manifest)
        path = self.folder / name / f"{name}.lks"
        path.write_text(text)
        return path

    def once(self, *words: object, fresh: bool = False) -> tuple[Measure, str]:
        command = [str(self.bench.program), *map(str, words)]
        cache = tempfile.mkdtemp(dir=self.folder) if fresh else str(self.bench.cache)
        run = peers.timed(command, None, {"LOCKSTEP_CACHE": cache})
        if run.exit_code != 0:
            sys.exit(f"{shlex.join(command)} failed:\n{(run.output + run.errors)[-2000:]}")
        return Measure(run.seconds, run.peak_rss_bytes), run.output

    def time(self, title: str, *words: object, runs: int = 1,
             note: Callable[[Measure], str] = lambda _: "") -> None:
        progress(title)
        self.once(*words)
        measure = best(self.once(*words)[0] for _ in range(runs * self.bench.runs))
        self.rows.append([title, seconds(measure), mebibytes(measure), note(measure)])

    def verify(self, title: str, source: Path, note: Callable[[dict[str, Any]], str],
               fresh: bool = False) -> None:
        progress(title)
        self.once("verify", source)
        measure, output = min((self.once("verify", source, "--json", fresh=fresh)
                               for _ in range(self.bench.runs)), key=lambda run: run[0].seconds)
        report = json.loads(output) | {"whole": measure.seconds}
        self.rows.append([title, seconds(measure), mebibytes(measure), note(report)])


def states(report: dict[str, Any]) -> str:
    return f"{report['states']:,} states explored"


def proofs(report: dict[str, Any]) -> str:
    proved = sum(each["result"] == "proved" for each in report["obligations"])
    return (f"{proved} proved in {report['seconds']['proofs']:.3f} s, "
            f"{report['proofs_reused']} of them from the cache")


def time_store(commands: Commands) -> None:
    filler = commands.source("filler", FILLER)
    commands.time("`run`, empty store", "run", filler, "flip", "i7", runs=10)
    for first in range(0, STORED_INSTANCES, 100_000):
        commands.once("run", filler, "fill", first + 100, first + 100_100)
    with sqlite3.connect(filler.parent / ".lockstep/filler/store.db") as store:
        pages, size = (store.execute(f"pragma {name}").fetchone()[0]
                       for name in ("page_count", "page_size"))
    store.close()
    commands.time(f"`run`, {STORED_INSTANCES:,} stored instances", "run", filler, "flip", "i500000",
                  runs=10, note=lambda _: f"a store of {pages * size / 2**20:,.0f} MiB")


def time_chain(commands: Commands) -> None:
    flags = ["--set=writes=3", "--nodes=4", "--json"]
    flags += [f"--property={name}" for name in ("logs_are_prefixes", "acked_everywhere",
                                                "disks_only_grow", "answered_when_idle")]
    searches = []
    for folder, words in (("chain", "C++"), ("chain_language", "the language")):
        title = f"`verify` of `chain` in {words}, cached"
        progress(title)
        runs = [commands.once("verify", ROOT / "examples" / folder, *flags)
                for _ in range(commands.bench.runs + 1)]
        measure, output = min(runs[1:], key=lambda run: run[0].seconds)
        report = json.loads(output)
        searches.append((report["states"], report["seconds"]["search"]))
        if searches[0][0] != report["states"]:
            sys.exit("the two versions of `chain` have different numbers of states")
        commands.rows.append([title, seconds(measure), mebibytes(measure),
                              f"{states(report)}, in {searches[-1][1] / searches[0][1]:.2f} "
                              "times the search time of C++"])


def language(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(prefix="bench-", dir=ROOT / "build") as folder:
        commands = Commands(bench, Path(folder))
        for cells in (500, 5000):
            text = "".join(CELL.format(n=n) for n in range(cells))
            lines = text.count("\n")
            commands.time(f"`check`, {lines:,} lines", "check", commands.source(f"c{cells}", text),
                          note=lambda measure: f"{lines / measure.seconds:,.0f} lines a second")
        approval = ROOT / "examples/approval"
        commands.verify("`verify` of `approval`, empty cache", approval, fresh=True,
                        note=lambda report: f"{report['whole'] - report['seconds']['build']:.3f} s "
                                            "of it is not compiling")
        for name in ("approval", "quota", "refund"):
            commands.verify(f"`verify` of `{name}`, cached", ROOT / "examples" / name, states)
        for count in (10_000, 100_000):
            demands = (f'[verify]\neventually = ["s{count - 1}"]\n'
                       f'before.s{count - 1}.requires = ["s1"]')
            commands.time(f"`verify`, a graph of {count:,} states", "verify",
                          commands.source(f"g{count}", chain_of(count, ""), demands))
        mover = "on go(id: String, to: String) { transition(id, to) }"
        commands.verify("`verify`, 10,000 states and a handler that takes any edge, cached",
                        commands.source("moved", chain_of(10_000, mover),
                                        '[verify]\neventually = ["s9999"]'), states)
        functions = commands.source(
            "proved", "".join(FUNCTION.format(n=n, most=1000 + n) for n in range(34)))
        commands.verify("`verify`, 34 functions with contracts, empty cache", functions, proofs,
                        fresh=True)
        commands.verify("The same, unchanged", functions, proofs)
        time_chain(commands)
        time_store(commands)
    paragraph("Whole processes. `run` syncs its commit to disk.")
    table(["Command", "Time", "Memory", ""], commands.rows)
