"""Markdown output."""
import os
import platform
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bench.measure import Measure


def paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [heads, ["---"] + ["--:"] * (len(heads) - 1), *rows]
    paragraph("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines))


def at_least(measure: Measure) -> str:
    return "" if measure.finished else "> "


def seconds(measure: Measure) -> str:
    return f"{at_least(measure)}{measure.seconds:.{3 if measure.seconds < 1 else 2}f} s"


def mebibytes(measure: Measure) -> str:
    return f"{at_least(measure)}{measure.peak_rss_bytes / 2**20:,.0f} MiB"


def time_ratio(above: Measure, below: Measure) -> str:
    return f"{at_least(above)}{above.seconds / below.seconds:.2f}x"


def memory_ratio(above: Measure, below: Measure) -> str:
    return f"{above.peak_rss_bytes / below.peak_rss_bytes:.2f}x"


def version_of(*command: str) -> str:
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"\d+(\.\d+)+", output)
    return found[0] if found else "of unknown version"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"{memory_gib:.0f} GiB, Linux {platform.release()}; "
            f"Spin {version_of('spin', '-V')}, Rumur {version_of('rumur', '--version')}, "
            f"gcc {version_of('gcc', '-dumpfullversion')}, "
            f"clang {version_of('clang', '-dumpversion')}")
