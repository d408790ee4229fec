#!/usr/bin/env python3
"""Runs the formatters and linters, and checks that the generated C header is current."""

import argparse
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from run_tests import read_programs
from toolkit import CORES, ROOT, Failure, Tally, Word, run

HEADER = ROOT / "include/oxsycl/oxsycl.h"
FOLDERS = ("include", "tests", "capi-tests", "bench", "examples-c", "examples-cpp")

Check = tuple[str, Callable[[], object]]


def files(*suffixes: str) -> list[Path]:
    """All but the generated header, and the programs that must stay as they are."""
    frozen = (ROOT / ".clang-format-ignore").read_text().splitlines()
    left_out = {HEADER, *(p for line in frozen if line and line[0] != "#" for p in ROOT.glob(line))}
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in found if path.suffix in suffixes and path not in left_out)


def write_header(output: Path) -> None:
    run("cbindgen", "-q", "--config", "cbindgen.toml", "-o", output, "src/header.rs", cwd=ROOT)


def check_header() -> None:
    fresh = ROOT / "build/oxsycl.h"
    write_header(fresh)
    if difference := run("diff", "-u", HEADER, fresh, check=False).stdout:
        raise Failure(f"the C header is stale; run `make header`\n{difference}")


def check_fuzzers() -> None:
    """They compile the library's own files, so a new import in one of those can break them."""
    shutil.copy(ROOT / "Cargo.lock", ROOT / "fuzz")
    # Nothing is linked, so libFuzzer need not be compiled.
    env = {"CUSTOM_LIBFUZZER_PATH": "unused/libfuzzer.a"}
    run("cargo", "fmt", "--check", cwd=ROOT / "fuzz")
    run("cargo", "clippy", "-q", "--", "-D", "warnings", cwd=ROOT / "fuzz", env=env)


def tidy(source: Path, *flags: Word) -> Check:
    command: list[Word] = ["clang-tidy-22", "--quiet", source, "--", "-fno-caret-diagnostics", *flags]
    return f"clang-tidy {source.relative_to(ROOT)}", partial(run, *command, cwd=ROOT)


def tidy_program(source: Path) -> Check:
    """Our headers count as the system's here: looking through them once is enough."""
    standard = "-std=c99" if source.suffix == ".c" else "-std=c++17"
    own = [flag for program in read_programs(source)[:1] for flag in program.flags]
    language = [flag for flag in own if flag.startswith(("-std", "-D", "-I"))]
    if "<mpi.h>" in source.read_text():
        language += run("pkg-config", "--cflags", "ompi-c").stdout.split()
    return tidy(source, standard, "-isystem", "include", "-Wno-unknown-attributes", *language)


def checks() -> list[Check]:
    def command(*words: Word) -> Callable[[], object]:
        return partial(run, *words, cwd=ROOT)

    clippy = ("clippy", "-q", "--locked", "--workspace", "--all-targets", "--", "-D", "warnings")
    formatted = files(".c", ".h", ".cpp", ".hpp", ".cu")
    headers = ("-xc++", "-std=c++17", "-Iinclude", "-Wno-pragma-once-outside-header")
    return [
        ("clippy", command("cargo", *clippy)),
        ("rustfmt", command("cargo", "fmt", "--all", "--check")),
        ("fuzzers", check_fuzzers),
        ("clang-format", command("clang-format-22", "--dry-run", "--Werror", *formatted)),
        ("mypy", command("mypy")),
        ("header", check_header),
        tidy(ROOT / "include/sycl/sycl.hpp", *headers),
        *map(tidy_program, files(".c", ".cpp")),
    ]


def run_all(filters: list[str], jobs: int = CORES) -> Tally:
    def attempt(check: Check) -> Tally:
        name, action = check
        try:
            action()
        except (Failure, OSError) as failure:
            print(f"FAIL {name}\n{failure}\n", end="", flush=True)
            return Tally(failed=1)
        return Tally(passed=1)

    chosen = [check for check in checks() if any(part in check[0] for part in filters or [""])]
    with ThreadPoolExecutor(jobs) as pool:
        return sum(pool.map(attempt, chosen), Tally())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the checks whose names contain one of these")
    parser.add_argument("-j", "--jobs", type=int, default=CORES)
    parser.add_argument("--write-header", action="store_true", help="only regenerate the C header")
    options = parser.parse_args()
    if options.write_header:
        write_header(HEADER)
        return 0
    return run_all(options.filters, options.jobs).finish()


if __name__ == "__main__":
    sys.exit(main())
