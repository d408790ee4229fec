"""Compares random kernels with a plain host loop, at each optimisation level and vector level.

A kernel depends on its seed alone, so `--seed N --count 1 --keep DIR` gives its source again.
With `--validate`, nothing is run: spirv-val and ptxas check the code for GPUs.
"""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from scripts.check.kernel_generator import DataKernel, Kernel, program
from scripts.toolkit import CORES, NO_LINK_CACHE, ROOT, Failure, Toolkit, check_backend, describe, run
from scripts.toolkit import validate_spirv

HARNESS = ROOT / "tests/compiler/random_kernels"
# Enough that reading the SYCL headers is a small part of a build.
MAX_KERNELS_PER_PROGRAM = 100
DEFAULT_FLAGS = ("-O1", "-O2", "-O3")
TARGETS = {
    "native_cpu": "native_cpu",
    "opencl": "spir64",
    "level_zero": "spir64",
    "cuda": "nvptx64-nvidia-cuda",
}
# The name of each value of OXSYCL_VECTOR_LEVEL, and what it needs of the processor.
VECTOR_LEVELS = {
    1: ("baseline", ""),
    3: ("AVX2", "avx2 fma bmi1 bmi2 f16c movbe abm"),
    4: ("AVX-512", "avx512f avx512vl avx512bw avx512dq avx512cd"),
}


def vector_levels() -> dict[int, str]:
    """Those that this processor has."""
    features = set(Path("/proc/cpuinfo").read_text().split())
    return {n: name for n, (name, needs) in VECTOR_LEVELS.items() if set(needs.split()) <= features}


@dataclass
class Findings:
    paths: list[str] = field(default_factory=list)
    """The ways in which the kernels ran."""
    wrong: set[str] = field(default_factory=set)
    """The kernels that did not agree, or that were in a program that failed as a whole."""
    messages: list[str] = field(default_factory=list)


def build(toolkit: Toolkit, source: Path, flags: Sequence[str], backends: Sequence[str]) -> Path:
    executable = source.with_suffix("")
    targets = ",".join(dict.fromkeys(TARGETS[backend] for backend in backends))
    options = ["-w", f"-I{HARNESS}", "-Rpass=oxsycl", f"-fsycl-targets={targets}", *flags]
    done = run(toolkit.driver, *options, source, "-o", executable, env=NO_LINK_CACHE, check=False)
    remarks = done.stderr.splitlines()
    if done.returncode != 0:
        done.stderr = "".join(f"{line}\n" for line in remarks if "[-Rpass=oxsycl]" not in line)
        raise Failure(describe(done))
    on_fibers = [line for line in remarks if "runs on fibers" in line]
    if on_fibers and "-O0" not in flags:
        raise Failure("kernels missed the code that is to be tested:\n" + "\n".join(on_fibers))
    return executable


def write(kernels: list[Kernel], flags: str, folder: Path) -> Path:
    tag = "".join(letter for letter in flags if letter.isalnum())
    source = folder / f"kernels{kernels[0].seed}_{tag}.cpp"
    source.write_text(program(kernels))
    return source


def generate(seeds: range, with_data: bool) -> list[Kernel]:
    return [DataKernel(seed) if with_data else Kernel(seed) for seed in seeds]


def validate(toolkit: Toolkit, seeds: range, flags: str, folder: Path, with_data: bool = False) -> Findings:
    """Builds one program for SPIR-V and PTX, and has spirv-val and ptxas check each image."""
    kernels, findings = generate(seeds, with_data), Findings()
    source = write(kernels, flags, folder)
    images = source.with_suffix(".images")
    try:
        build(toolkit, source, [*shlex.split(flags), f"-fsycl-dump-device-code={images}"], ["opencl", "cuda"])
        ptx = list(images.glob("*.ptx"))
        if not (validate_spirv(images) and ptx):
            raise Failure(f"{images} lacks the images of a target")
        for image in ptx:
            run("ptxas", "-O0", "-arch=sm_70", image, "-o", image.with_suffix(".cubin"))
        findings.paths += [f"{flags} spirv-val", f"{flags} ptxas"]
    except Failure as failure:
        findings.wrong |= {kernel.title for kernel in kernels}
        findings.messages.append(f"{flags}: seeds {seeds.start} to {seeds[-1]}: {failure}")
    return findings


def compare(
    toolkit: Toolkit,
    seeds: range,
    flags: str,
    folder: Path,
    backends: Sequence[str] = ("native_cpu",),
    with_data: bool = False,
) -> Findings:
    """Builds one program with these flags, and runs it in each way that has code of its own."""
    kernels, findings, words = generate(seeds, with_data), Findings(), shlex.split(flags)
    titles = {kernel.title for kernel in kernels}
    source = write(kernels, flags, folder)
    levels = vector_levels() if not {"-O0", "-O1"} & set(words) else {1: "one version"}
    ways = [("native_cpu", n, name) for n, name in levels.items() if "native_cpu" in backends]
    ways += [(backend, 1, backend) for backend in backends if backend != "native_cpu"]
    try:
        executable = build(toolkit, source, words, backends)
        for backend, level, name in ways:
            path, env = f"{flags} {name}", {"OXSYCL_VECTOR_LEVEL": str(level)}
            done = toolkit.run_on(backend, executable, env=env, check=False, timeout=600)
            check_backend(done, backend, alone=True)
            lines = [line for line in done.stdout.splitlines() if line.split(" ")[0] in titles]
            if not done.stdout.endswith(f"{len(seeds) - len(lines)} of {len(seeds)} agree\n"):
                raise Failure(f"not every kernel ran: {describe(done)}")
            findings.paths.append(path)
            findings.wrong |= {line.split(" ")[0] for line in lines}
            findings.messages += [f"{path}: {line}" for line in lines]
    except Failure as failure:
        findings.wrong |= titles
        findings.messages.append(f"{flags}: seeds {seeds.start} to {seeds[-1]}: {failure}")
    return findings


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--prefix", type=Path, default=Toolkit.default().prefix, help="the oxSYCL to test")
    add("--seed", type=int, default=0, help="the first kernel's seed (default 0)")
    add("--count", type=positive, default=500, help="how many kernels (default 500)")
    add("-j", "--jobs", type=positive, default=CORES, help="how many programs to build at once")
    add(
        "--flags",
        action="append",
        help="one build's flags, as in --flags='-O3 -march=native' (default -O1, -O2 and -O3)",
    )
    add(
        "-b",
        "--backend",
        action="append",
        choices=TARGETS,
        help="a backend to run on (default native_cpu)",
    )
    add("--data", action="store_true", help="add constant tables, bit fields, unions and large arrays")
    add("--validate", action="store_true", help="only build for GPUs, and check with spirv-val and ptxas")
    add("--keep", type=Path, help="a folder to leave the programs in")
    options = parser.parse_args()
    if options.validate and options.backend:
        parser.error("--validate runs nothing, so it takes no backend")
    if options.seed < 0:
        parser.error("the seed must not be negative")
    if not Toolkit(options.prefix).driver.exists():
        parser.error(f"{Toolkit(options.prefix).driver} is missing: run `make`, or give --prefix")
    return options


def main() -> int:
    options = parse_options()
    toolkit = Toolkit(options.prefix.absolute())
    seeds = range(options.seed, options.seed + options.count)
    size = min(MAX_KERNELS_PER_PROGRAM, -(-options.count // options.jobs))
    batches = [seeds[first : first + size] for first in range(0, options.count, size)]
    jobs = [(batch, flags) for batch in batches for flags in options.flags or DEFAULT_FLAGS]
    verdict = "pass" if options.validate else "agree"

    def attempt(job: tuple[range, str]) -> Findings:
        batch, flags = job
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)).absolute()
            folder.mkdir(parents=True, exist_ok=True)
            if options.validate:
                found = validate(toolkit, batch, flags, folder, options.data)
            else:
                found = compare(toolkit, batch, flags, folder, options.backend or ["native_cpu"], options.data)
        agreed = f"{flags}: seeds {batch.start} to {batch[-1]}: {len(batch) - len(found.wrong)} {verdict}"
        print("".join(f"{line}\n" for line in [*found.messages, agreed]), end="", flush=True)
        return found

    with ThreadPoolExecutor(options.jobs) as pool:
        findings = list(pool.map(attempt, jobs))
    wrong = {title for found in findings for title in found.wrong}
    paths = dict.fromkeys(path for found in findings for path in found.paths)
    print(f"{options.count - len(wrong)} of {options.count} kernels {verdict} on: {', '.join(paths)}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
