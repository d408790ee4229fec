#!/usr/bin/env python3
"""Builds the test programs in tests/ and capi-tests/, and runs each on every backend present.

A program prints `ok` and exits 0, or exits 77 if the device lacks a feature. It may begin with:
  // compilers: g++ oxsycl-c++     what builds it; only oxsycl-c++ and C reach beyond native_cpu
  // backends: native_cpu opencl   where it runs; `none` runs once, for a program with no queue
  // flags: -O0 -std=c++20         added to the compiler's
  // env: NAME=value               added to the environment
"""

import argparse
import re
import shlex
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from toolkit import BACKENDS, CORES, ROOT, SKIPPED, Failure, Tally, Toolkit
from toolkit import check_backend, describe, run

# These hold the files of tests that pytest drives.
NOT_PROGRAMS = {"scenarios", "baseline"}


@dataclass
class Program:
    source: Path
    compiler: str
    backends: list[str]
    flags: list[str]
    env: dict[str, str]

    @property
    def name(self) -> str:
        return str(self.source.relative_to(ROOT))


@dataclass
class Options:
    filters: list[str] = field(default_factory=list)
    prefix: Path = Toolkit.default().prefix
    backends: list[str] | None = None
    compilers: list[str] | None = None
    flags: str = ""
    jobs: int = CORES
    timeout: float = 120
    export: Path | None = None
    prebuilt: bool = False


def read_programs(source: Path) -> list[Program]:
    found = re.findall(r"^// (compilers|backends|flags|env): (.*)$", source.read_text(), re.M)

    def words(key: str) -> list[str]:
        return [word for name, line in found if name == key for word in shlex.split(line)]

    is_c = source.suffix == ".c"
    backends = words("backends") or list(BACKENDS)
    if unknown := set(backends) - {*BACKENDS, "none"}:
        raise Failure(f"{source} names unknown backends: {sorted(unknown)}")
    flags = ["-Wall", "-Wextra", f"-I{ROOT / 'tests'}", *words("flags")]
    env = dict(word.split("=", 1) for word in words("env"))
    programs = []
    for compiler in words("compilers") or (["gcc"] if is_c else ["g++", "oxsycl-c++"]):
        reach = BACKENDS if is_c or compiler == "oxsycl-c++" else ("native_cpu",)
        reached = [backend for backend in backends if backend in (*reach, "none")]
        programs.append(Program(source, compiler, reached, flags, env))
    return programs


def select(options: Options, backends: list[str]) -> list[Program]:
    sources = [*ROOT.glob("tests/*/*.cpp"), *ROOT.glob("capi-tests/*.c")]
    chosen = []
    for source in sorted(s for s in sources if s.parent.name not in NOT_PROGRAMS):
        for program in read_programs(source):
            program.backends = [b for b in program.backends if b in (*backends, "none")]
            if (
                program.backends
                and any(part in program.name for part in options.filters or [""])
                and program.compiler in (options.compilers or [program.compiler])
            ):
                chosen.append(program)
    return chosen


def run_once(options: Options, program: Program, executable: Path, backend: str) -> str | None:
    """Returns why it was skipped, if it was."""
    toolkit = Toolkit(options.prefix)
    with tempfile.TemporaryDirectory() as cache:
        env = {"XDG_CACHE_HOME": cache, **program.env}
        if backend == "none":
            done = run(executable, env=env, check=False, timeout=options.timeout)
        else:
            done = toolkit.run_on(backend, executable, env=env, check=False, timeout=options.timeout)
    if done.returncode == SKIPPED:
        return done.stdout.strip().removeprefix("skipped: ")
    if done.returncode != 0 or "ok" not in done.stdout.splitlines():
        raise Failure(describe(done))
    if backend != "none":
        check_backend(done, backend, alone="ONEAPI_DEVICE_SELECTOR" not in program.env)
    return None


def test(options: Options, program: Program) -> Tally:
    def report(verdict: str, backend: str, detail: object = "") -> None:
        where = f"{program.compiler}, {backend}, {time.monotonic() - start:.1f} s"
        print(f"{verdict:5}{program.name} [{where}] {detail}".rstrip() + "\n", end="", flush=True)

    folder = options.export or (options.prefix if options.prebuilt else ROOT / "build")
    executable = folder / "programs" / program.compiler / Path(program.name).with_suffix("")
    start = time.monotonic()
    try:
        if not options.prebuilt:
            flags = [*program.flags, *shlex.split(options.flags), *["-s"] * bool(options.export)]
            toolkit = Toolkit(options.prefix)
            toolkit.build(program.compiler, [program.source], executable, flags, program.backends)
    except (Failure, OSError) as failure:
        report("FAIL", "build", f"\n{failure}")
        return Tally(failed=1)
    if options.export:
        report("ok", "build")
        return Tally(passed=1)
    tally = Tally()
    for backend in program.backends:
        try:
            reason = run_once(options, program, executable, backend)
            report("ok" if reason is None else "skip", backend, reason or "")
            tally += Tally(passed=1) if reason is None else Tally(skipped=1)
        except (Failure, OSError) as failure:
            report("FAIL", backend, f"\n{failure}")
            tally.failed += 1
        start = time.monotonic()
    return tally


def run_all(options: Options) -> Tally:
    toolkit = Toolkit(options.prefix)
    backends = options.backends or toolkit.backends()
    programs = select(options, backends)
    if options.export:
        toolkit.export(options.export, (program.source for program in programs))
    elif absent := [backend for backend in backends if not toolkit.has(backend)]:
        print(f"FAIL no device for {absent}; oxsycl-ls --verbose says why")
        return Tally(failed=1)
    with ThreadPoolExecutor(options.jobs) as pool:
        return sum(pool.map(lambda program: test(options, program), programs), Tally())


def main() -> int:
    def names(text: str) -> list[str]:
        return text.split(",")

    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("filters", nargs="*", help="run the programs whose paths contain one of these")
    add("--prefix", type=path, help="default: $OXSYCL_TEST_PREFIX, or build/prefix")
    add("-b", "--backends", type=names, help="these, which must be present; default: all present")
    add("-c", "--compilers", type=names, help="only these")
    add("--flags", help="more compiler flags, as in --flags=-O0")
    add("-j", "--jobs", type=int)
    add("--timeout", type=float, help="seconds for each run")
    add("--export", type=path, metavar="DIR", help="only build, into DIR, for another machine")
    add("--prebuilt", action="store_true", help="in an exported DIR's copy of this script: only run")
    options = parser.parse_args(namespace=Options())
    if options.prebuilt:
        options.prefix = Toolkit.exported().prefix
    return run_all(options).finish()


if __name__ == "__main__":
    sys.exit(main())
