"""Measures oxSYCL beside the peers that are present, in interleaved rounds.

The peers are OpenMP, nvcc, and DPC++ (icpx on the PATH, or in $DPCPP/bin). The results, their table
and their chart go to build/bench.
"""

import argparse
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from scripts.bench import links, report
from scripts.bench.report import BASELINE, BASELINE_TARGETS, GROUP_CASES, PRESSURE_CASES, SCALING_CASES
from scripts.bench.report import DEVICE_CODE_CASES, LINK_CASES, MATH_CASES, STREAM_CASES, TARGETS, Results
from scripts.toolkit import CORES, NO_LINK_CACHE, ROOT, Failure, Toolkit, Word, run

BENCH = ROOT / "bench"
FAST = ["-O3", "-ffast-math"]
NATIVE = [*FAST, "-march=native"]
NO_CACHES = {"CUDA_CACHE_DISABLE": "1"}


@dataclass
class Options:
    cases: list[str] = field(default_factory=list)
    prefix: Path = Toolkit.default().prefix
    output: Path = ROOT / "build/bench"
    contestants: list[str] | None = None
    rounds: int = 5
    export: Path | None = None
    prebuilt: bool = False
    publish: Path | None = None
    baseline: Path | None = None


@dataclass
class Contestant:
    name: str
    compiler: str
    flags: list[str]
    # Ours, and then asserted. Peers have none.
    backend: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    # What it runs in place of the SYCL programs.
    twin: str | None = None
    # Another release of oxSYCL, which it uses in place of the one being measured.
    baseline: Toolkit | None = None

    def source(self, case: str) -> Path:
        if case in STREAM_CASES:
            return BENCH / ("streams.cu" if self.twin else "streams.cpp")
        if case in DEVICE_CODE_CASES:
            return BENCH / ("device_code.cu" if self.twin else "device_code.cpp")
        if case == "matmul_tensor":
            return BENCH / ("tensor.cu" if self.twin else "tensor.cpp")
        if self.twin:
            return BENCH / self.twin
        if case.startswith("hello"):
            return BENCH / "hello.cpp"
        if case == "graph_replay":
            return BENCH / "graph.cpp"
        if case in MATH_CASES:
            return BENCH / "math.cpp"
        if case in PRESSURE_CASES:
            return BENCH / "pressure.cpp"
        if case in SCALING_CASES:
            return BENCH / "scaling.cpp"
        return BENCH / ("groups.cpp" if case in GROUP_CASES else "probe.cpp")

    def executable(self, case: str, folder: Path) -> Path:
        flavour = ("gpu" if self.backend == "cuda" else "cpu") + "-baseline" * bool(self.baseline)
        return folder / f"{self.source(case).stem}-{Path(self.compiler).name}-{flavour}"

    def build_command(self, case: str, toolkit: Toolkit, output: Path) -> list[Word]:
        source = self.source(case)
        flags = ["-O2"] if source.stem == "hello" else self.flags
        if case in DEVICE_CODE_CASES + MATH_CASES:
            # These measure the math functions at their default accuracy.
            flags = [flag for flag in flags if flag not in ("-ffast-math", "--use_fast_math")]
            flags += ["-ffp-model=precise"] * (self.name == "DPC++")
        if self.backend:
            toolkit = self.baseline or toolkit
            return toolkit.command(self.compiler, [source], output, flags, [self.backend])
        return [self.compiler, *["-fsycl"] * (self.name == "DPC++"), source, *flags, "-o", output]


def contestants(toolkit: Toolkit, options: Options) -> Iterator[Contestant]:
    """On another machine only the GPU is measured, since -march=native does not travel."""
    if options.export or toolkit.has("cuda"):
        yield Contestant("CUDA", "oxsycl-c++", FAST, "cuda")
        if shutil.which("nvcc") and not options.export:
            flags = ["-O3", "-std=c++17", "--use_fast_math", "-arch=native"]
            yield Contestant("nvcc", "nvcc", flags, twin="probe.cu")
    if options.export or options.prebuilt:
        return
    threads = {"OXSYCL_NUM_THREADS": str(CORES), "OMP_NUM_THREADS": str(CORES)}
    yield Contestant("g++", "g++", NATIVE, "native_cpu", threads)
    # Unbound, OpenMP's threads often share one core, which would flatter us.
    bound = {**threads, "OMP_PROC_BIND": "spread"}
    yield Contestant("OpenMP", "g++", [*NATIVE, "-fopenmp"], None, bound, "limit_omp.cpp")
    if toolkit.driver.exists():
        yield Contestant("oxsycl-c++", "oxsycl-c++", NATIVE, "native_cpu", threads)
        if toolkit.has("opencl"):
            yield Contestant("OpenCL", "oxsycl-c++", NATIVE, "opencl")
    home = os.environ.get("DPCPP")
    if icpx := shutil.which("icpx", path=f"{home}/bin" if home else None):
        prefix = Path(icpx).parent.parent
        search = [str(prefix / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
        libraries = ":".join(filter(None, search))
        env = {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu", "LD_LIBRARY_PATH": libraries}
        if (vendors := prefix / "etc/OpenCL/vendors").is_dir():
            env["OCL_ICD_VENDORS"] = str(vendors)
        yield Contestant("DPC++", icpx, ["-O3"], None, env)


def entries(present: list[Contestant], options: Options) -> list[tuple[str, Contestant]]:
    """Each case with each contestant that some target compares on it, case by case."""
    targets = TARGETS + BASELINE_TARGETS
    wanted = [target for target in targets if target.case in (options.cases or [target.case])]
    pairs = dict.fromkeys(
        (case.removesuffix("_memory"), name)
        for target in wanted
        for case in target.parts
        for name in (target.ours, target.peer)
    )
    by_name = {contestant.name: contestant for contestant in present}
    chosen = [(case, by_name[name]) for case, name in pairs if name in by_name]
    order = [case for case, _ in chosen]
    return sorted(chosen, key=lambda entry: order.index(entry[0]))


def build(chosen: list[tuple[str, Contestant]], toolkit: Toolkit, options: Options) -> None:
    commands: dict[Path, tuple[list[Word], dict[str, str]]] = {}
    for case, contestant in chosen:
        output = contestant.executable(case, options.output)
        if case in LINK_CASES:
            commands |= {file: (words, {}) for file, words in links.build_commands(toolkit, options.output).items()}
        elif not (options.prebuilt and output.exists()):
            commands[output] = contestant.build_command(case, toolkit, output), contestant.env
    measure = options.output / "measure"
    commands[measure] = ["gcc", "-O2", BENCH / "measure.c", "-o", measure], {}
    print(f"Building {len(commands)} programs", flush=True)
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda job: run(*job[0], env=job[1] | NO_LINK_CACHE), commands.values()))


def measure(case: str, contestant: Contestant, toolkit: Toolkit, options: Options) -> str:
    """Returns lines of `name value unit`."""
    if case in LINK_CASES:
        return links.measure(case, toolkit, options.output)
    executable = contestant.executable(case, options.output)
    timer: list[Word] = [options.output / "measure", case]
    if case == "hello_compile":
        compile = contestant.build_command(case, toolkit, options.output / "compiled")
        return run(*timer, *compile, env=contestant.env | NO_LINK_CACHE).stdout
    command: list[Word] = [*timer, executable] if case == "hello_start" else [executable, case]
    env = contestant.env | (NO_CACHES if case == "first_launch" else {})
    if not contestant.backend:
        return run(*command, env=env).stdout
    return toolkit.run_on(contestant.backend, *command, env=env).stdout


def hardware(chosen: list[tuple[str, Contestant]]) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [f"{model[1] if model else 'CPU'}, {CORES} cores"]
    if any(contestant.backend == "cuda" for _, contestant in chosen) and shutil.which("nvidia-smi"):
        parts += run("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").stdout.splitlines()
    for compiler in dict.fromkeys(c.compiler for _, c in chosen if c.compiler != "oxsycl-c++"):
        lines = run(compiler, "--version").stdout.splitlines()
        parts.append(next(line for line in lines if re.search(r"\d+\.\d+", line)))
    return "; ".join(parts)


def run_rounds(chosen: list[tuple[str, Contestant]], toolkit: Toolkit, options: Options) -> Results:
    results = Results(hardware=hardware(chosen), rounds=options.rounds, units={}, values={})
    for number in range(options.rounds):
        print(f"Round {number + 1} of {options.rounds}", flush=True)
        for case, contestant in chosen:
            output = measure(case, contestant, toolkit, options)
            for name, value, unit in re.findall(r"^(\w+) (-?[\d.]+) (\S+)$", output, re.M):
                results["units"][name] = unit
                samples = results["values"].setdefault(name, {}).setdefault(contestant.name, [])
                samples.append(float(value))
    return results


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(
        prog="python3 -m scripts.bench",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", help="only these rows of the table")
    add("--contestants", type=lambda text: text.split(","), help="only these, as the table has them")
    add("--prefix", type=path, help="default: $OXSYCL_TEST_PREFIX, or build/prefix")
    add("--baseline", type=path, metavar="PREFIX", help="also compare with the oxSYCL there")
    add("--output", type=path, metavar="DIR")
    add("--rounds", type=int)
    add("--export", type=path, metavar="DIR", help="only build, into DIR, for a GPU machine")
    add("--prebuilt", action="store_true", help="when run from an exported DIR")
    add("--publish", type=path, metavar="RESULTS", help="only put a results.json into the manual")
    options = parser.parse_args(namespace=Options())
    if unknown := set(options.cases) - {target.case for target in TARGETS}:
        parser.error(f"no such case: {', '.join(unknown)}")
    if options.baseline and (options.export or options.prebuilt):
        parser.error("--baseline needs both prefixes on the machine that measures")
    if options.publish:
        report.publish(json.loads(options.publish.read_text()))
        return 0

    toolkit = Toolkit.exported() if options.prebuilt else Toolkit(options.prefix)
    if options.export:
        toolkit.export(options.export, BENCH.iterdir())
        options.output = options.export / "build/bench"
    options.output.mkdir(parents=True, exist_ok=True)
    present = [c for c in contestants(toolkit, options) if c.name in (options.contestants or [c.name])]
    if options.baseline:
        other = Toolkit(options.baseline)
        present += [replace(c, name=c.name + BASELINE, baseline=other) for c in present if c.backend]
    chosen = entries(present, options)
    build(chosen, toolkit, options)
    if not options.export:
        results = run_rounds(chosen, toolkit, options)
        (options.output / "results.json").write_text(json.dumps(results))
        (options.output / "table.md").write_text(report.table(results))
        (options.output / "chart.svg").write_text(report.chart(results))
        print(report.table(results))
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))
