"""The headers are clean under every supported compiler, and each stands alone."""

from concurrent.futures import ThreadPoolExecutor
from string import ascii_uppercase

import pytest

from scripts.toolkit import CORES, ROOT, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
TOOLCHAINS = [["g++"], ["clang++-22"], ["clang++-22", "-stdlib=libc++"]]
# Between them, these instantiate accessors, reductions, collectives and math.
PROGRAMS = ["tests/programs/api/accessors_of_every_kind.cpp", "bench/probe.cpp"]


def parse(toolkit, toolchain, standard, *arguments):
    include = f"-I{toolkit.prefix / 'include'}"
    options = [f"-std=c++{standard}", *STRICT, include, "-fsyntax-only"]
    return run(*toolchain, *options, *arguments, check=False)


@pytest.mark.parametrize("standard", [17, 20])
@pytest.mark.parametrize("toolchain", TOOLCHAINS, ids=" ".join)
def test_programs_compile_without_warnings(toolkit, toolchain, standard):
    done = parse(toolkit, toolchain, standard, *(ROOT / program for program in PROGRAMS))
    assert (done.returncode, done.stderr) == (0, "")


def test_each_header_compiles_alone(toolkit):
    headers = sorted((toolkit.prefix / "include").resolve().rglob("*.hpp"))
    assert any(header.name == "sycl.hpp" for header in headers)

    def alone(header):
        return parse(toolkit, ["g++"], 17, "-include", header, "-xc++", "/dev/null")

    with ThreadPoolExecutor(CORES) as pool:
        results = dict(zip(headers, pool.map(alone, headers)))
    assert {h.name: done.stderr[:600] for h, done in results.items() if done.returncode} == {}


@pytest.mark.parametrize("compiler", ["g++", "oxsycl-c++"])
def test_a_program_s_short_macros_do_no_harm_and_survive(toolkit, write, tmp_path, compiler):
    names = [*ascii_uppercase, "ONE", "TWO", "TARGET", "SIZE"]
    source = write("a.cpp", f"""
        #include <sycl/sycl.hpp>
        int main() {{
          sycl::queue q;
          float *sum = sycl::malloc_shared<float>(1, q);
          q.single_task([=] {{ *sum = std::sqrt(4.f) * ({" + ".join(names)}); }}).wait();
          return *sum != {2 * len(names)};
        }}
    """)
    flags = ["-O0", *STRICT, *(f"-D{name}=1" for name in names)]
    # C libraries define these to take arguments.
    flags += [f"-D{name}(a,b,c,d,e,f)=" for name in ["error", "warning"]]
    run(toolkit.build(compiler, [source], tmp_path / "a", flags))


def test_the_library_serves_libcxx(toolkit, tmp_path):
    """Exceptions and strings are what differ between standard libraries."""
    source = ROOT / "tests/programs/api/events_errors_and_queries.cpp"
    program = toolkit.build("clang++-22", [source], tmp_path / "a", ["-stdlib=libc++", "-O0"])
    assert toolkit.run_on("native_cpu", program).stdout == "ok\n"


def test_functors_are_owned_cleanly(toolkit, tmp_path):
    source = ROOT / "tests/programs/api/functor_is_owned_by_the_runtime.cpp"
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O0"]
    program = toolkit.build("g++", [source], tmp_path / "a", flags)
    assert toolkit.run_on("native_cpu", program).stdout == "ok\n"


def test_kernels_of_a_plain_compiler_do_not_check_their_accessors(toolkit, write):
    source = write(
        "checks.cpp",
        """
        #include <sycl/sycl.hpp>
        void launch(sycl::handler &h, sycl::accessor<int> a, sycl::local_accessor<int> local) {
          h.single_task([=] { for (int &each : a) each *= a[0]; });
          h.parallel_for(9, [=](sycl::id<1> i) { if (i % 2) a[i] += 1; });
          h.parallel_for(sycl::nd_range<1>(9, 3), [=](sycl::nd_item<1>) { local[0] = a[0]; });
        }
        int on_the_host(const sycl::accessor<int, 2> &a) { return a[0][0]; }
        """,
    )
    built = toolkit.build("g++", [source], source.with_suffix(".o"), ["-c"])
    functions = run("objdump", "-dr", built).stdout.split("\n\n")
    callers = [text.split("\n")[0] for text in functions if "address_in_host_task" in text.partition("\n")[2]]
    assert [name for name in callers if "address_in_host_task" not in name] == callers[:1]
    assert "on_the_host" in callers[0]
    assert b"outside a kernel" not in built.read_bytes()
