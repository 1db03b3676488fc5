"""The configurations that are timed. Each has a large size, and a medium one for --quick."""
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Every budget is given, so that neither a default nor a manifest can change what is searched.
NO_FAULTS = {"nodes": "3", "network": "fifo", "drops": "0", "dups": "0", "crashes": "0",
             "crash_keeps": "prefix"}

# Exactly those that the peers' ports assert.
INVARIANTS = {
    "paxos": ("agreement",),
    "election": ("one_leader_per_term",),
    "chain": ("logs_are_prefixes", "acked_everywhere"),
    "twophase": ("consistent",),
    "lock": ("one_holder",),
    "pipeline": ("no_job_is_lost",),
}


@dataclass(frozen=True)
class Case:
    model: str
    settings: str  # KEY=VALUE words, as peers.py takes them
    states: int  # presizes the peers' tables, and is the count that every tool must report
    properties: tuple[str, ...] = ()  # empty means the invariants

    def __str__(self) -> str:
        return f"{self.model} `{self.settings}`"

    @property
    def folder(self) -> Path:
        own = ROOT / "bench/models" / self.model
        return own if own.exists() else ROOT / "examples" / self.model

    def checking(self, name: str) -> "Case":
        return replace(self, properties=(name,))

    def flags(self) -> list[str]:
        """For `lockstep verify`."""
        given = dict(word.split("=") for word in self.settings.split())
        words = []
        if self.model == "pipeline":
            given |= {"nodes": "1"}
        if self.model != "twophase":  # an actions model has no environment
            words += ["--retries", "0"]
            for key, default in NO_FAULTS.items():
                words += ["--" + key.replace("_", "-"), given.pop(key, default)]
        for key, value in given.items():
            words += ["--set", f"{key}={value}"]
        for name in self.properties or INVARIANTS[self.model]:
            words += ["--property", name]
        return words


@dataclass(frozen=True)
class Cases:
    paxos: Case
    election: Case
    chain: Case
    twophase: Case
    pipeline: Case
    seven_nodes: Case
    lock: Case

    @property
    def headline(self) -> list[Case]:
        return [self.paxos, self.election, self.chain, self.twophase]


LARGE = Cases(
    paxos=Case("paxos", "network=bag proposers=2 rounds=1 drops=1 dups=1", 17_945_902),
    election=Case("election", "terms=3 crashes=2", 23_234_988),
    chain=Case("chain", "writes=4 drops=2 crashes=1", 18_738_432),
    twophase=Case("twophase", "managers=9", 10_340_352),
    pipeline=Case("pipeline", "stages=8 jobs=26", 4_272_048),
    seven_nodes=Case("chain", "nodes=7 writes=5", 6_259_781),
    lock=Case("lock", "nodes=10", 21_446_656),
)

MEDIUM = Cases(
    paxos=Case("paxos", "network=bag proposers=2 rounds=1 crashes=1", 2_277_611),
    election=Case("election", "terms=2 drops=1 crashes=1", 1_337_771),
    chain=Case("chain", "writes=3 drops=1 crashes=2", 1_265_780),
    twophase=Case("twophase", "managers=8", 1_745_408),
    pipeline=Case("pipeline", "stages=8 jobs=16", 245_157),
    seven_nodes=Case("chain", "nodes=7 writes=2 crashes=1", 734_889),
    lock=Case("lock", "nodes=8", 296_832),
)

SMALL_PAXOS = Case("paxos", "network=bag proposers=1 rounds=1", 647)
SMALL_CHAIN = Case("chain", "writes=2", 89)
FAULTY_CHAIN = Case("chain", "writes=2 drops=1 crashes=1", 19_856)
