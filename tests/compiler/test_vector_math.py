"""Math functions in vectorised kernels on the native CPU."""

import re
from collections import Counter
from pathlib import Path

import pytest

from scripts.toolkit import ROOT, Toolkit, run

SOURCES = ROOT / "tests/compiler/vector_math"
FLAGS = ["-O2", "-fsycl-targets=native_cpu", "-Rpass=oxsycl", f"-I{ROOT / 'tests/support'}"]
ITEMS = 4096
# For each level, libmvec's letter, the bytes in a register, and the flag in /proc/cpuinfo.
LEVELS = {"1": ("b", 16, "sse2"), "3": ("d", 32, "avx2"), "4": ("e", 64, "avx512vl")}
# A work-item of functions.cpp calls each of these once for each type.
ONCE = "acosh asinh atanh cosh erf erfc expm1 hypot sinh tan tanh".split()
OTHERS = "acos asin atan atan2 cbrt cos exp2 log2 sin".split()


def symbols(level: str, names: list[str]) -> dict[str, int]:
    """libmvec's symbols for these functions, and the number of lanes of each."""
    letter, size, _ = LEVELS[level]
    return {
        f"_ZGV{letter}N{lanes}{'vv' if name in ('atan2', 'hypot') else 'v'}_{name}{suffix}": lanes
        for name in names
        for lanes, suffix in ((size // 4, "f"), (size // 8, ""))
    }


@pytest.fixture(scope="module")
def functions(toolkit: Toolkit, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The program, with wrappers that write a line for each call of libmvec."""
    folder = tmp_path_factory.mktemp("functions")
    names = [name for level in LEVELS for name in symbols(level, ONCE + OTHERS)]
    # This is assembly because the wrappers must leave the vector registers alone.
    wrapper = """
        .globl __wrap_{0}
        __wrap_{0}:
          mov $1, %eax
          mov $2, %edi
          lea 1f(%rip), %rsi
          mov $2f - 1f, %edx
          syscall
          jmp __real_{0}@PLT
        1: .ascii "{0}\\n"
        2:
    """
    text = "".join(map(wrapper.format, names)) + '.section .note.GNU-stack,"",@progbits\n'
    (folder / "wrappers.s").write_text(text)
    run("gcc", "-c", folder / "wrappers.s", "-o", folder / "wrappers.o")
    wraps = [f"-Wl,--wrap={name}" for name in names]
    sources = [SOURCES / "functions.cpp", folder / "wrappers.o"]
    run(toolkit.driver, *FLAGS, *sources, *wraps, "-o", folder / "functions")
    return folder / "functions"


def calls_at(level: str, toolkit: Toolkit, *command: str | Path) -> Counter[str]:
    """Runs a program at a vector level, and counts the lines of its standard error."""
    if LEVELS[level][2] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("the processor lacks this level")
    done = toolkit.run_on("native_cpu", *command, env={"OXSYCL_VECTOR_LEVEL": level})
    assert done.stdout == "ok\n"
    return Counter(done.stderr.splitlines())


# LLVM vectorises the loop. At the baseline it is the only vectoriser.
CASES = [(kind, level) for kind in ("range", "nd_range") for level in "34"]
CASES += [("loop", level) for level in LEVELS]


@pytest.mark.parametrize("kind,level", CASES)
def test_whole_vectors_meet_the_bounds(
    toolkit: Toolkit, functions: Path, kind: str, level: str
) -> None:
    calls = calls_at(level, toolkit, functions, kind, "bounds")
    letter, called = LEVELS[level][0], [name for name in calls if name.startswith("_ZGV")]
    assert {name[4] for name in called} == {letter}
    assert set(called) == set(symbols(level, ONCE + OTHERS))
    for name, lanes in symbols(level, ONCE).items():
        # On a machine with very many cores, chunks are too short to be whole vectors.
        assert ITEMS // lanes <= calls[name] < 1.5 * ITEMS // lanes, name


@pytest.mark.parametrize("kind,level", CASES)
def test_results_do_not_depend_on_the_lane(
    toolkit: Toolkit, functions: Path, kind: str, level: str
) -> None:
    calls = calls_at(level, toolkit, functions, kind, "lanes")
    assert any(name.startswith("_ZGV") for name in calls)


def test_complex_numbers_are_vectorised(toolkit: Toolkit, tmp_path: Path) -> None:
    program = tmp_path / "complex"
    remarks = run(toolkit.driver, *FLAGS, SOURCES / "complex.cpp", "-o", program).stderr
    assert len(re.findall("vectorised with .* AVX-512, AVX2", remarks)) == 2
    for level in LEVELS:
        done = toolkit.run_on("native_cpu", program, env={"OXSYCL_VECTOR_LEVEL": level})
        assert done.stdout == "ok\n"
