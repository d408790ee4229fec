"""Builds and runs programs against one oxSYCL prefix, for tests and benchmarks."""

import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BACKENDS = ("native_cpu", "opencl", "level_zero", "cuda")
SKIPPED = 77
NO_LINK_CACHE = {"SYCL_CACHE_PERSISTENT": "0"}
CORES = len(os.sched_getaffinity(0))

Word = str | Path
Finished = subprocess.CompletedProcess[str]


class Failure(AssertionError):
    """A command or a check went wrong. The message has the whole story."""


def describe(done: Finished) -> str:
    command = shlex.join(map(str, done.args))
    return f"{command}\nexit status {done.returncode}\n{done.stdout[-20000:]}{done.stderr[-20000:]}"


def run(
    *command: Word,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    check: bool = True,
    timeout: float = 600,
) -> Finished:
    """Runs a command with `env` added to the environment, and keeps its output."""
    with subprocess.Popen(
        command,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output = process.communicate(timeout=timeout)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as cause:
            os.killpg(process.pid, signal.SIGKILL)
            if isinstance(cause, KeyboardInterrupt):
                raise
            done = Finished(command, -signal.SIGKILL, *process.communicate())
            raise Failure(f"still running after {timeout} s: {describe(done)}") from None
    done = Finished(command, process.returncode, *output)
    if check and done.returncode != 0:
        raise Failure(describe(done))
    return done


_FIND_DEVICE = """
import ctypes, sys
select = ctypes.CDLL(sys.argv[1]).oxsycl_device_select_default
select.restype = ctypes.c_void_p
print("absent" if select(ctypes.byref(ctypes.c_void_p())) else "present")
"""


@dataclass(frozen=True)
class Toolkit:
    prefix: Path

    @staticmethod
    def default() -> "Toolkit":
        return Toolkit(Path(os.environ.get("OXSYCL_TEST_PREFIX", ROOT / "build/prefix")).absolute())

    @staticmethod
    def exported() -> "Toolkit":
        """What `export` left around this file. Its programs were linked against another place."""
        search = [str(ROOT / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, search))
        return Toolkit(ROOT)

    @staticmethod
    def copy_sources(folder: Path, sources: Iterable[Path]) -> None:
        for source in sources:
            copy = folder / source.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)

    def export(self, folder: Path, sources: Iterable[Path]) -> None:
        """Makes the folder a checkout and a prefix in one, with only what a run needs."""
        self.copy_sources(folder, {*ROOT.glob("scripts/**/*.py"), *sources})
        (folder / "lib").mkdir(exist_ok=True)
        run("strip", "--strip-debug", self.library, "-o", Toolkit(folder).library)

    @property
    def library(self) -> Path:
        return self.prefix / "lib/liboxsycl.so.1"

    @property
    def driver(self) -> Path:
        return self.prefix / "bin/oxsycl-c++"

    @functools.cache
    def has(self, backend: str) -> bool:
        selector = {"ONEAPI_DEVICE_SELECTOR": f"{backend}:*"}
        return "present" in run(sys.executable, "-c", _FIND_DEVICE, self.library, env=selector).stdout

    def backends(self) -> list[str]:
        return [backend for backend in BACKENDS if self.has(backend)]

    def command(
        self,
        compiler: str,
        sources: Iterable[Word],
        output: Path,
        flags: Iterable[Word] = (),
        backends: Iterable[str] | None = None,
    ) -> list[Word]:
        """Compiles, and links unless the flags have -c. `backends` are those present by default."""
        common = ["-O2", *sources, *flags, "-o", output]
        if compiler == "oxsycl-c++":
            cuda = self.has("cuda") if backends is None else "cuda" in backends
            targets = ["-fsycl-targets=native_cpu,spir64,nvptx64-nvidia-cuda"] if cuda else []
            return [self.driver, "-pthread", *targets, *common]
        standard = "-std=c++17" if "++" in compiler else "-std=c99"
        include, lib = self.prefix / "include", self.prefix / "lib"
        link = [] if "-c" in common else [f"-L{lib}", f"-Wl,-rpath,{lib}", "-loxsycl", "-lm"]
        options = [standard, "-pthread", "-fstack-clash-protection", f"-I{include}"]
        return [compiler, *options, *common, *link]

    def build(
        self,
        compiler: str,
        sources: Iterable[Word],
        output: Path,
        flags: Iterable[Word] = (),
        backends: Iterable[str] | None = None,
    ) -> Path:
        output.parent.mkdir(parents=True, exist_ok=True)
        run(*self.command(compiler, sources, output, flags, backends))
        return output

    def run_on(
        self,
        backend: str,
        *command: Word,
        env: Mapping[str, str] | None = None,
        check: bool = True,
        timeout: float = 120,
    ) -> Finished:
        """Runs a program, and with `check` makes sure that it passed on that backend."""
        settings = {"ONEAPI_DEVICE_SELECTOR": f"{backend}:*", **(env or {})}
        settings["OXSYCL_TRACE"] = f"queue,{settings.get('OXSYCL_TRACE', '')}"
        done = run(*command, env=settings, check=check, timeout=timeout)
        if check:
            check_backend(done, backend, alone="ONEAPI_DEVICE_SELECTOR" not in (env or {}))
        return done


def validate_spirv(folder: Path) -> int:
    """Runs spirv-val on the images that -fsycl-dump-device-code wrote, and returns their number.

    It leaves out images with function pointers. Their constants name a function before its
    definition, as SPV_INTEL_function_pointers allows, but Debian 12's spirv-val rejects that.
    """
    images = [file for file in folder.glob("*.spv") if b"SPV_INTEL_function_pointers" not in file.read_bytes()]
    for image in images:
        run("spirv-val", image)
    return len(images)


def check_backend(done: Finished, backend: str, alone: bool) -> None:
    used = set(re.findall(r"oxsycl: queue: created on (\w+):", done.stderr))
    if backend not in used or (alone and len(used) > 1):
        raise Failure(f"expected queues on {backend}, not on {sorted(used)}: {describe(done)}")
