"""Runs the unit tests and the threaded programs under ThreadSanitizer, on the native device.

It needs a nightly Rust with rust-src, since the standard library must be instrumented too, and
clang-22 with its sanitizer runtimes. Kernels are instrumented, so a dependency that the scheduler
misses shows as a race between two of them.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from scripts.toolkit import ROOT, Failure, Toolkit, run
from tests.support.programs import read_programs

TRIPLE = "x86_64-unknown-linux-gnu"
TOOLKIT = Toolkit(ROOT / "build/races")
MODEL = "tests/programs/stress/random_programs_match_a_model.cpp"
PROGRAMS = [
    MODEL,
    "tests/programs/runtime/commands_outlive_their_queue.cpp",
    "tests/programs/runtime/empty_range_keeps_dependencies.cpp",
    "tests/programs/runtime/host_accessor_holds_back_kernel.cpp",
    "tests/programs/runtime/host_task_exception_reported_once.cpp",
    "tests/programs/runtime/host_task_shares_lock_with_submitters.cpp",
    "tests/programs/runtime/independent_commands_overlap.cpp",
    "tests/programs/runtime/kernel_functor_outlives_caller_copy.cpp",
    "tests/programs/runtime/queue_wait_from_many_threads.cpp",
    "tests/programs/runtime/submit_returns_while_host_task_runs.cpp",
    "tests/programs/parallel/group_memory.cpp",
    "tests/programs/api/graphs_replay.cpp",
]
UNIT_TESTS = ["queue::", "command::", "platform::", "program::", "native_cpu::"]
ENV = {
    "CARGO_TARGET_DIR": str(TOOLKIT.prefix / "target"),
    "RUSTFLAGS": "-Zsanitizer=thread",
    "TSAN_OPTIONS": "halt_on_error=1",
}


def cargo(command: str, *words: str) -> str:
    options = ("-q", "--locked", "-Zbuild-std", "--target", TRIPLE, "-p", "oxsycl", "--lib")
    return run("cargo", "+nightly", command, *options, *words, cwd=ROOT, env=ENV, timeout=3600).stdout


def build_library() -> None:
    cargo("build")
    archive = TOOLKIT.prefix / f"target/{TRIPLE}/debug/liboxsycl.a"
    folder = TOOLKIT.library.parent
    folder.mkdir(exist_ok=True)
    exports = f"-Wl,-soname,{TOOLKIT.library.name},--version-script={ROOT}/src/exports.map"
    whole = ("-Wl,--gc-sections,--whole-archive", archive, "-Wl,--no-whole-archive")
    run("cc", "-shared", exports, *whole, "-o", TOOLKIT.library)
    run("ln", "-sfn", TOOLKIT.library.name, folder / "liboxsycl.so")
    run("ln", "-sfn", ROOT / "include", TOOLKIT.prefix / "include")


def run_program(source: str, *arguments: str) -> str:
    flags = ["-O0", "-gline-tables-only", "-fsanitize=thread", f"-I{ROOT}/tests/support"]
    program = TOOLKIT.build("clang++-22", [ROOT / source], TOOLKIT.prefix / Path(source).stem, flags)
    env = {**read_programs(ROOT / source)[0].env, **ENV, "ONEAPI_DEVICE_SELECTOR": "native_cpu:*"}
    env.setdefault("OXSYCL_NUM_THREADS", "4")
    return TOOLKIT.run_on("native_cpu", program, *arguments, env=env, timeout=3600).stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the checks whose names contain one of these")
    parser.add_argument("--count", default="1000", help="of the model's random programs")
    options = parser.parse_args()
    build_library()
    checks: dict[str, Callable[[], str]] = {name: partial(run_program, name) for name in PROGRAMS}
    checks[MODEL] = partial(run_program, MODEL, options.count)
    checks["unit tests"] = partial(cargo, "test", "--", *UNIT_TESTS)
    passed = failed = 0
    for name, check in checks.items():
        if any(part in name for part in options.filters or [""]):
            try:
                print(f"ok   {name}: {' '.join(check().split())}", flush=True)
                passed += 1
            except Failure as failure:
                print(f"FAIL {name}\n{failure}", flush=True)
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
