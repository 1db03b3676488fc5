"""The section that times `serve` beside DBOS, and its start on a large store."""
import http.client
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from bench.cases import ROOT
from bench.measure import Bench, progress
from bench.tables import paragraph, table, version_of

SECONDS = 3
TARGETS = {1: 3, 64: 10}  # times DBOS's rate, by the number of clients
INSTANCES = 1_000_000
DEADLINES = 100_000

ORDERS = """
cell Orders {
    state order { initial: new  new -> reserved -> charged -> shipped }
    on reserve(id: String) { transition(id, "new", "reserved") }
    on charge(id: String) { transition(id, "reserved", "charged") }
    on ship(id: String) { transition(id, "charged", "shipped") }
}
"""

WAITING = """
cell Waiting {
    state flow { initial: new  new -> open -> closed }
    on fill(first: Int, end: Int) { for n in range(first, end) { transition("i{n}", "open") } }
    on arm(first: Int, end: Int) { for n in range(first, end) { schedule due("i{n}") after 48h } }
    on due(id: String) in open else ignore "closed already" { transition(id, "closed") }
}
"""


def output_of(*words: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    if done.returncode != 0:
        sys.exit(f"{words[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return str(done.stdout)


def require(what: str, found: float, expected: float) -> None:
    if found != expected:
        sys.exit(f"found {found:,} {what}, not {expected:,}")


class Run:
    """What a load generator printed."""

    def __init__(self, output: str) -> None:
        report = json.loads(output)
        self.latencies: list[float] = sorted(report["latencies"])
        self.rate: float = len(self.latencies) / report["seconds"]
        self.workflows: int = len(self.latencies) + report["untimed"]
        self.syncs = 0.0

    def cells(self) -> list[str]:
        count = len(self.latencies)
        return [f"{self.rate:,.0f}",
                *(f"{1000 * self.latencies[int(count * share)]:.2f} ms" for share in (0.5, 0.99)),
                f"{self.syncs / (3 * self.workflows):.3f}"]


class Server:
    def __init__(self, bench: Bench, source: Path) -> None:
        began = time.monotonic()
        self.process = subprocess.Popen(
            [bench.program, "serve", source, "--port", "0", "--time", "1"], text=True,
            stdout=subprocess.PIPE, env=os.environ | {"LOCKSTEP_CACHE": str(bench.cache)})
        assert self.process.stdout
        self.port = int(self.process.stdout.readline().split(":")[-1] or sys.exit("serve failed"))
        self.request("GET", "/_/health")
        self.start_seconds = time.monotonic() - began

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()

    def request(self, method: str, path: str) -> str:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path)
            answer = connection.getresponse()
            if answer.status != 200:
                sys.exit(f"{path} gave {answer.status}: {answer.read().decode()}")
            return answer.read().decode()

    def metric(self, pattern: str) -> float:
        found = re.findall(rf"^lockstep_{pattern} (\S+)$", self.request("GET", "/_/metrics"), re.M)
        return sum(map(float, found))

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def source_in(folder: Path, name: str, text: str) -> Path:
    (folder / name).mkdir()
    (folder / name / f"{name}.lks").write_text(text)
    return folder / name / f"{name}.lks"


def run_lockstep(bench: Bench, source: Path, load: Path, clients: int, number: int) -> Run:
    with closing(Server(bench, source)) as server:
        run = Run(output_of(load, server.port, clients, SECONDS, f"{clients}-{number}-"))
        require("shipped orders", server.metric(r'calls_total\S*\.ship",\s*ending="done"}'),
                run.workflows)
        # A copy of the log syncs up to three times.
        run.syncs = server.metric("syncs_total") + 3 * server.metric("checkpoints_total")
        return run


@contextmanager
def postgres(folder: Path) -> Iterator[tuple[str, Callable[[str], int]]]:
    """A private cluster with the default settings. Gives its URL, and a way to ask for a number."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    folder.mkdir(0o700)
    user = "postgres" if os.geteuid() == 0 else None
    if user:
        folder.parent.chmod(0o711)
        shutil.chown(folder, user)
    password = secrets.token_hex()
    (folder / "pass").write_text(password)
    output_of(programs / "initdb", "data", "--no-sync", "-U", "bench", "-A", "scram-sha-256",
              "--pwfile", "pass", user=user, cwd=folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"postgresql://bench:{password}@127.0.0.1:{port}/postgres"
    control = (programs / "pg_ctl", "-D", "data", "-l", "log")
    output_of(*control, "start", "-o", f"-h 127.0.0.1 -p {port} -k ''", user=user, cwd=folder)
    try:
        yield url, lambda query: int(output_of(programs / "psql", "-XAtqc", query, url))
    finally:
        output_of(*control, "stop", user=user, cwd=folder)


def run_dbos(folder: Path, url: str, ask: Callable[[str], int], clients: int) -> Run:
    def drive(count: int) -> str:
        return output_of("node", "workflows.js", count, SECONDS, cwd=folder,
                         env=os.environ | {"DATABASE": url})

    def counts() -> list[int]:
        return [ask("select count(*) from dbos.workflow_status where status = 'SUCCESS'"),
                ask("select count(*) from dbos.operation_outputs"),
                ask("select wal_sync from pg_stat_wal")]

    if not ask("select count(*) from pg_namespace where nspname = 'dbos'"):
        drive(0)  # Making its tables takes syncs too.
    before = counts()
    run = Run(drive(clients))
    finished, steps, run.syncs = (now - then for now, then in zip(counts(), before))
    require("finished DBOS workflows", finished, run.workflows)
    require("stored DBOS steps", steps, 3 * run.workflows)
    return run


def beside_dbos(bench: Bench, folder: Path) -> None:
    progress("installing DBOS")
    dbos = shutil.copytree(ROOT / "bench/dbos", folder / "dbos")
    output_of("npm", "ci", "--omit=dev", "--ignore-scripts", "--engine-strict", cwd=dbos)
    output_of("cc", "-O2", ROOT / "bench/load.c", "-o", folder / "load")
    source = source_in(folder, "orders", ORDERS)
    rows = []
    with postgres(folder / "postgres") as (url, ask):
        for clients, target in TARGETS.items():
            progress(f"workflows, {clients} at a time")
            pairs = [(run_lockstep(bench, source, folder / "load", clients, number),
                      run_dbos(dbos, url, ask, clients)) for number in range(bench.runs)]
            ours, theirs = (max((pair[side] for pair in pairs), key=lambda run: run.rate)
                            for side in (0, 1))
            rows += [["Lockstep", clients, *ours.cells(),
                      f"{ours.rate / theirs.rate:.1f}x (target {target}x)"],
                     ["DBOS", clients, *theirs.cells(), ""]]
        major = ask("show server_version_num") // 10_000
    version = json.loads((dbos / "package.json").read_text())["dependencies"]["@dbos-inc/dbos-sdk"]
    paragraph(f"Three durable steps a workflow, in a closed loop for {SECONDS} s. Both sync every "
              f"commit to the same disk. DBOS {version} runs on Node {version_of('node', '-v')} "
              f"and PostgreSQL {major}. Its workflows start in its own process, which favours it: "
              "each of Lockstep's steps is a call over HTTP. Latencies are of whole workflows.")
    table(["", "Clients", "Workflows a second", "p50", "p99", "Syncs a step", "Ratio"], rows)


def large_store(bench: Bench, folder: Path) -> None:
    progress(f"storing {INSTANCES:,} instances")
    source = source_in(folder, "waiting", WAITING)
    with closing(Server(bench, source)) as server:
        for handler, count in (("fill", INSTANCES), ("arm", DEADLINES)):
            for first in range(0, count, 50_000):
                server.request("POST", f"/{handler}/{first}/{first + 50_000}")
    starts = []
    for _ in range(bench.runs):
        with closing(Server(bench, source)) as server:
            require("deadlines", server.metric("pending_deadlines"), DEADLINES)
            server.request("GET", f"/_/instances/i{INSTANCES - 1}")
            starts.append((server.start_seconds, server.peak_mebibytes()))
    seconds, mebibytes = min(starts)
    paragraph(f"With {INSTANCES:,} stored instances and {DEADLINES:,} pending deadlines, `serve` "
              f"first answers {seconds:.3f} s after it is started (target 1 s), and its peak "
              f"resident memory is {mebibytes:,.0f} MiB (target 200 MB).")


def serving(bench: Bench) -> None:
    # Unlike /tmp it is on a disk, and unlike a home folder PostgreSQL's own user can reach it.
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/var/tmp") as folder:
        beside_dbos(bench, Path(folder))
        large_store(bench, Path(folder))
