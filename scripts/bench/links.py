"""Measures the link of a library of eight kernel sources, on two cores."""

import os
import resource
import tempfile
import time
from pathlib import Path

from scripts.toolkit import ROOT, Toolkit, Word, run

SOURCES = 8


def object_of(folder: Path, source: int, edits: int = 0) -> Path:
    return folder / f"links-{source}-{edits}.o"


def build_commands(toolkit: Toolkit, folder: Path) -> dict[Path, list[Word]]:
    """Compiles each source, and the first again after an edit."""
    commands = {}
    for source, edits in [*((source, 0) for source in range(SOURCES)), (0, 1)]:
        output, flags = object_of(folder, source, edits), [f"-DSOURCE={source}", f"-DEDITS={edits}"]
        commands[output] = toolkit.command("oxsycl-c++", [ROOT / "bench/links.cpp"], output, ["-c", "-fPIC", *flags], [])
    return commands


def link(toolkit: Toolkit, folder: Path, cache: str, edits: int) -> tuple[float, float]:
    """Returns the seconds of wall time and of CPU time."""

    def cpu_time() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    objects = [object_of(folder, source, edits if source == 0 else 0) for source in range(SOURCES)]
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    env = {"SYCL_CACHE_DIR": cache, "SYCL_CACHE_PERSISTENT": "1", "OXSYCL_CACHE_MAX_BYTES": "", "MAKEFLAGS": ""}
    wall, cpu = time.perf_counter(), cpu_time()
    run("taskset", "-c", cores, toolkit.driver, "-shared", *objects, "-o", folder / "liblinks.so", env=env)
    return time.perf_counter() - wall, cpu_time() - cpu


def measure(case: str, toolkit: Toolkit, folder: Path) -> str:
    with tempfile.TemporaryDirectory() as cache:
        wall, cpu = link(toolkit, folder, cache, edits=0)
        if case == "link_first":
            return f"{case} {wall / cpu:f} x\n"
        again, _ = link(toolkit, folder, cache, edits=1)
        return f"{case} {again / wall:f} x\n"
