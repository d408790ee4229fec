"""How the native CPU device behaves as a process: its threads, its stacks and fork."""

import os
import re
import signal
from pathlib import Path

import pytest

from scripts.toolkit import ROOT, run


@pytest.fixture(scope="module")
def program(toolkit, tmp_path_factory):
    source = ROOT / "tests/runtime/native_cpu/process.cpp"
    output = tmp_path_factory.mktemp("native") / "process"
    return toolkit.build("g++", [source], output, [f"-I{ROOT / 'tests/support'}"])


def test_threads_follow_the_affinity_mask(toolkit, program):
    core = str(min(os.sched_getaffinity(0)))
    env = {"OXSYCL_NUM_THREADS": ""}
    done = toolkit.run_on("native_cpu", "taskset", "-c", core, program, "threads", env=env)
    assert done.stdout == "1\n"


@pytest.mark.parametrize("setting", ["0", "many", "-1", "99999"])
def test_bad_thread_count_is_reported(toolkit, program, setting):
    done = toolkit.run_on("native_cpu", program, "threads", env={"OXSYCL_NUM_THREADS": setting})
    assert f'OXSYCL_NUM_THREADS is "{setting}", not a number from 1 to' in done.stderr
    assert 1 <= int(done.stdout) <= len(os.sched_getaffinity(0))


@pytest.mark.parametrize("how", ["recurse", "leap"])
def test_overflow_faults_before_it_reaches_a_neighbour(toolkit, program, how):
    done = toolkit.run_on("native_cpu", program, how, check=False)
    assert (done.stdout, done.returncode) == ("neighbours intact\n", -signal.SIGSEGV)


def test_other_faults_are_handled_as_without_the_library(toolkit, program):
    assert toolkit.run_on("native_cpu", program, "handled_fault").stdout == "earlier handler\n"
    for case in ("fault", "sent_fault"):
        assert toolkit.run_on("native_cpu", program, case, check=False).returncode == -signal.SIGSEGV


@pytest.mark.parametrize("case", ["fork", "signal", "small_stack"])
def test_runs(toolkit, program, case):
    assert toolkit.run_on("native_cpu", program, case).stdout == "ok\n"


def test_vector_level_can_be_lowered(toolkit, program):
    """Only the AVX2 version of a loop fuses a multiplication with an addition."""

    def fuses(level):
        env = {"OXSYCL_VECTOR_LEVEL": level}
        return toolkit.run_on("native_cpu", program, "fuses", env=env).stdout == "1\n"

    assert not fuses("2")
    assert fuses("4") == (" avx2 " in Path("/proc/cpuinfo").read_text())


def test_gcc_vectorises_typical_kernels_at_o2(toolkit, tmp_path):
    source = ROOT / "tests/runtime/native_cpu/vectorised.cpp"
    built = toolkit.build("g++", [source], tmp_path / "vectorised.o", ["-c"])
    code = run("objdump", "--disassemble", "--demangle", built).stdout
    loops = re.findall(r"^\w+ <[^\n]*loop_versions<[^\n]*?(\w+_kernel)\([^\n]*::avx2\((.*?)\n\n", code, re.M | re.S)
    vectorised = {name for name, body in loops if re.search(r"v(p?add|fmadd)\w+ .*%ymm", body)}
    assert vectorised == set(re.findall(r"void (\w+_kernel)\(", source.read_text()))


BARRIER_KERNEL = """
#include <sycl/sycl.hpp>
void launch(sycl::queue &q) {
  q.parallel_for(sycl::nd_range<1>(8, 8), [](sycl::nd_item<1> item) { item.barrier(); });
}
"""


@pytest.mark.parametrize(
    "compiler,first_line,jumps",
    [("g++", "", True), ("clang++-22", "", True), ("g++", '#pragma GCC target("avx512f")', False)],
)
def test_barriers_are_inlined_unless_the_registers_are_unknown(toolkit, write, tmp_path, compiler, first_line, jumps):
    source = write("barrier.cpp", first_line + BARRIER_KERNEL)
    built = toolkit.build(compiler, [source], tmp_path / "barrier.o", ["-c", "-DOXSYCL_NO_EXTRA_STD_HEADERS"])
    called = run("nm", "--undefined-only", built).stdout
    assert ("oxsycl_work_items_jump_to_barrier" in called) == jumps
