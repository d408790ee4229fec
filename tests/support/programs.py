"""The test programs: tests/programs/*/*.cpp and capi-tests/*.c.

A program prints `ok` and exits 0, or exits 77 if the device lacks a feature. docs/building.md lists
the comments with which it chooses its compilers, backends, flags and environment.
"""

import re
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scripts.toolkit import BACKENDS, ROOT, SKIPPED, Failure, Toolkit, check_backend, describe, run


@dataclass
class Program:
    """One source file, as one compiler builds it."""

    source: Path
    compiler: str
    backends: list[str]
    flags: list[str]
    env: dict[str, str]

    def executable(self, folder: Path) -> Path:
        return folder / "programs" / self.compiler / self.source.relative_to(ROOT).with_suffix("")

    def run(self, toolkit: Toolkit, executable: Path, backend: str, timeout: float) -> str | None:
        """Raises Failure if the program fails, and returns the reason if it skips."""
        with tempfile.TemporaryDirectory() as cache:
            env = {"XDG_CACHE_HOME": cache, **self.env}
            if backend == "none":
                done = run(executable, env=env, check=False, timeout=timeout)
            else:
                done = toolkit.run_on(backend, executable, env=env, check=False, timeout=timeout)
        if done.returncode == SKIPPED:
            return done.stdout.strip().removeprefix("skipped: ")
        if done.returncode != 0 or "ok" not in done.stdout.splitlines():
            raise Failure(describe(done))
        if backend != "none":
            check_backend(done, backend, alone="ONEAPI_DEVICE_SELECTOR" not in self.env)
        return None


def is_program(path: Path) -> bool:
    return path.match("tests/programs/*/*.cpp") or path.match("capi-tests/*.c")


def read_programs(source: Path) -> list[Program]:
    found = re.findall(r"^// (compilers|backends|flags|env): (.*)$", source.read_text(), re.M)

    def words(key: str) -> list[str]:
        return [word for name, line in found if name == key for word in shlex.split(line)]

    is_c = source.suffix == ".c"
    backends = words("backends") or list(BACKENDS)
    if unknown := set(backends) - {*BACKENDS, "none"}:
        raise Failure(f"{source} names unknown backends: {sorted(unknown)}")
    flags = ["-Wall", "-Wextra", f"-I{ROOT / 'tests/support'}", *words("flags")]
    env = dict(word.split("=", 1) for word in words("env"))
    programs = []
    for compiler in words("compilers") or (["gcc"] if is_c else ["g++", "oxsycl-c++"]):
        reach = BACKENDS if is_c or compiler == "oxsycl-c++" else ("native_cpu",)
        reached = [backend for backend in backends if backend in (*reach, "none")]
        programs.append(Program(source, compiler, reached, flags, env))
    return programs
