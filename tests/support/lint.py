"""The formatters and linters, each attached to the file that it checks or that configures it."""

import functools
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from scripts.check import imports
from scripts.toolkit import ROOT, Failure, Word, run
from tests.support.programs import read_programs

HEADER = ROOT / "include/oxsycl/oxsycl.h"
FOLDERS = ("include", "cmake", "tests", "capi-tests", "bench", "examples-c", "examples-cpp")

Check = tuple[str, Callable[[], object]]


@functools.cache
def files(*suffixes: str) -> list[Path]:
    """Lists the sources, except the generated header and those that must stay as they are."""
    frozen = (ROOT / ".clang-format-ignore").read_text().splitlines()
    left_out = {HEADER, *(p for line in frozen if line and line[0] != "#" for p in ROOT.glob(line))}
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in found if path.suffix in suffixes and path not in left_out)


def command(*words: Word) -> Callable[[], object]:
    return partial(run, *words, cwd=ROOT)


def check_header() -> None:
    fresh = ROOT / "build/oxsycl.h"
    run("cbindgen", "-q", "--config", "cbindgen.toml", "-o", fresh, "src/header.rs", cwd=ROOT)
    if difference := run("diff", "-u", HEADER, fresh, check=False).stdout:
        raise Failure(f"the C header is stale; run `make header`\n{difference}")


def check_imports() -> None:
    if found := list(imports.violations(ROOT / "src")):
        raise Failure("\n".join(found))


def check_fuzzers() -> None:
    """The fuzzers compile some of the library's files, so a new import there can break them."""
    shutil.copy(ROOT / "Cargo.lock", ROOT / "fuzz")
    # Nothing is linked, so libFuzzer need not be compiled.
    env = {"CUSTOM_LIBFUZZER_PATH": "unused/libfuzzer.a"}
    run("cargo", "fmt", "--check", cwd=ROOT / "fuzz")
    run("cargo", "clippy", "-q", "--", "-D", "warnings", cwd=ROOT / "fuzz", env=env)


def tidy(source: Path, *flags: Word) -> None:
    run("clang-tidy-22", "--quiet", source, "--", "-fno-caret-diagnostics", *flags, cwd=ROOT)


def tidy_program(source: Path) -> None:
    """Our headers are system headers here, because the check of sycl.hpp already covers them."""
    standard = "-std=c99" if source.suffix == ".c" else "-std=c++17"
    own = [flag for program in read_programs(source)[:1] for flag in program.flags]
    language = [flag for flag in own if flag.startswith(("-std", "-D", "-I"))]
    if "<mpi.h>" in source.read_text():
        language += run("pkg-config", "--cflags", "ompi-c").stdout.split()
    if "<oneapi/dpl/" in source.read_text():
        language += ["-isystem", f"{sys.prefix}/include", "-DONEDPL_USE_DPCPP_BACKEND=1"]
    tidy(source, standard, "-isystem", "include", "-Wno-unknown-attributes", *language)


def checks(path: Path) -> Iterator[Check]:
    if path == ROOT / "Cargo.toml":
        targets = ("--locked", "--workspace", "--all-targets")
        yield "clippy", command("cargo", "clippy", "-q", *targets, "--", "-D", "warnings")
        yield "rustfmt", command("cargo", "fmt", "--all", "--check")
        yield "fuzzers", check_fuzzers
        yield "imports", check_imports
    elif path == ROOT / ".clang-format":
        formatted = files(".c", ".h", ".cpp", ".hpp", ".cu")
        yield "clang-format", command("clang-format-22", "--dry-run", "--Werror", *formatted)
    elif path == ROOT / "pyproject.toml":
        yield "mypy", command("mypy")
    elif path == HEADER:
        yield "header", check_header
    elif path == ROOT / "include/sycl/sycl.hpp":
        flags = ("-xc++", "-std=c++17", "-Iinclude", "-Wno-pragma-once-outside-header")
        yield "clang-tidy", partial(tidy, path, *flags)
    elif path in files(".c", ".cpp"):
        yield "clang-tidy", partial(tidy_program, path)
