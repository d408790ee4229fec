"""oxsycl-c++ links device code across objects, static libraries and partial links."""

import textwrap

import pytest

from scripts.toolkit import run

SOURCES = {
    "shared.hpp": """
        #include <sycl/sycl.hpp>
        namespace syclexp = sycl::ext::oneapi::experimental;
        #define CALLABLE SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(syclexp::indirectly_callable)
        SYCL_EXTERNAL int from_object(int x);
        SYCL_EXTERNAL int from_archive(int x);
        struct Named { CALLABLE virtual int name() const { return 1; } };
        struct Shape {
          CALLABLE virtual int area() const;
          virtual void print() const;
          virtual ~Shape() = default;
        };
        struct Square : Named, Shape {
          int side = 7;
          void print() const override;
          CALLABLE int area() const override;
        };
        template <int N> void common(sycl::queue &q, int *out) {
          q.single_task([=] { *out += N; }).wait();
        }
        void other_unit(sycl::queue &q, int *out);
        void make_square(sycl::queue &q, Square *where);
        """,
    "main.cpp": """
        #include "shared.hpp"
        #include <cstdio>
        #include <cstring>
        namespace {
        struct Same { int *out; void operator()() const { *out = 10; } };
        }
        struct Measure {
          Shape *shape;
          int *out;
          void operator()() const { *out = shape->area(); }
          auto get(syclexp::properties_tag) const {
            return syclexp::properties{syclexp::assume_indirect_calls};
          }
        };
        int main(int, char **argv) {
          sycl::queue q;
          int *out = sycl::malloc_shared<int>(2, q);
          if (!std::strcmp(argv[1], "external")) {
            q.single_task([=] { out[0] = from_object(1), out[1] = from_archive(2); }).wait();
          } else if (!std::strcmp(argv[1], "names")) {
            q.single_task(Same{out}).wait();
            common<1>(q, out);
            other_unit(q, out + 1);
          } else {
            if (!q.get_device().has(sycl::aspect::ext_oneapi_virtual_functions)) return 77;
            Square *square = sycl::malloc_shared<Square>(1, q);
            make_square(q, square);
            q.single_task(Measure{square, out}).wait();
            out[1] = square->side;
          }
          std::printf("%d %d\\n", out[0], out[1]);
        }
        """,
    "other.cpp": """
        #include "shared.hpp"
        #include <cstdio>
        #include <stdexcept>
        namespace {
        struct Same { int *out; void operator()() const { *out = 20; } };
        }
        void other_unit(sycl::queue &q, int *out) {
          q.single_task(Same{out}).wait();
          common<1>(q, out);
        }
        void make_square(sycl::queue &q, Square *where) {
          q.single_task([=] { new (where) Square; }).wait();
        }
        int from_object(int x) { return x + 100; }
        int Shape::area() const { return 0; }
        void Shape::print() const { throw std::runtime_error("only the host throws"); }
        void Square::print() const { std::puts("only the host prints"); }
        """,
    # Neither holds a vtable or anything else that host code needs.
    "area.cpp": """
        #include "shared.hpp"
        int Square::area() const { return side * side; }
        SYCL_EXTERNAL int from_second_member(int x);
        int from_archive(int x) { return 3 * from_second_member(x); }
        """,
    "second.cpp": """
        #include <sycl/detail/config.hpp>
        SYCL_EXTERNAL int from_second_member(int x) { return x + 1000; }
        """,
    "unused.cpp": """
        #include <sycl/detail/config.hpp>
        SYCL_EXTERNAL int from_object(int) { return -1; }
        """,
}


@pytest.fixture(scope="module")
def folder(toolkit, tmp_path_factory):
    """Holds each source's object, and libparts.a."""
    folder = tmp_path_factory.mktemp("linking") / "with späces"
    folder.mkdir()
    for name, text in SOURCES.items():
        (folder / name).write_text(textwrap.dedent(text))
    for source in folder.glob("*.cpp"):
        toolkit.build("oxsycl-c++", [source], source.with_suffix(".o"), ["-c", "-fPIC"])
    run("ar", "rcs", "libparts.a", "unused.o", "second.o", "area.o", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def program(toolkit, folder):
    flags = [f"-L{folder}", "-lparts", "-Wl,--gc-sections", f"-fsycl-dump-device-code={folder}/code"]
    return toolkit.build("oxsycl-c++", [folder / "main.o", folder / "other.o"], folder / "app", flags)


def test_external_functions_come_from_objects_and_archives(toolkit, program, backend):
    assert toolkit.run_on(backend, program, "external").stdout == "101 3006\n"


def test_equal_internal_names_stay_apart(toolkit, program, backend):
    assert toolkit.run_on(backend, program, "names").stdout == "11 21\n"


def test_virtual_calls_cross_units(toolkit, program, backend):
    if toolkit.run_on(backend, program, "virtual", check=False).returncode == 77:
        pytest.skip("the device makes no indirect calls")
    assert toolkit.run_on(backend, program, "virtual").stdout == "49 7\n"


def test_only_kernels_that_share_a_vtable_need_function_pointers(folder, program):
    uses = [b"SPV_INTEL_function_pointers" in f.read_bytes() for f in folder.glob("code/*.spv")]
    assert sorted(uses) == [False, False, True]


def test_programs_carry_no_bitcode(folder, program):
    assert ".oxsycl.device" in run("readelf", "-SW", folder / "main.o").stdout
    assert ".oxsycl.device" not in run("readelf", "-SW", program).stdout


def test_partial_links_keep_device_code(toolkit, folder):
    run("ld", "-r", "main.o", "other.o", "-o", "both.o", cwd=folder)
    program = toolkit.build("oxsycl-c++", [folder / "both.o", folder / "libparts.a"], folder / "partial")
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, program, "names").stdout == "11 21\n"


def test_a_shared_library_registers_its_own_kernels(toolkit, folder):
    objects = [folder / "main.o", folder / "other.o", folder / "libparts.a"]
    library = toolkit.build("oxsycl-c++", objects, folder / "libwhole.so", ["-shared"])
    run("g++", library, "-o", folder / "dynamic")
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, folder / "dynamic", "external").stdout == "101 3006\n"


@pytest.mark.parametrize("target", ["native_cpu", "spir64"])
def test_an_undefined_device_symbol_is_named_with_its_kernel(toolkit, folder, target):
    objects = ["main.o", "other.o", "area.o"]
    done = run(toolkit.driver, f"-fsycl-targets={target}", *objects, "-o", "no", cwd=folder, check=False)
    assert done.returncode == 1 and not (folder / "no").exists()
    assert f"undefined device symbol 'from_second_member(int)' for {target}" in done.stderr
    assert "used by kernel 'main::{lambda()#1}'" in done.stderr


def test_a_host_variable_in_a_kernel_is_refused(toolkit, write):
    source = write(
        "global.cpp",
        """
        #include <sycl/sycl.hpp>
        int limit = 1;
        int main() {
          sycl::queue q;
          int *out = sycl::malloc_shared<int>(1, q);
          limit = 2;
          q.single_task<class Reads>([=] { *out = limit; }).wait();
        }
        """,
    )
    done = run(toolkit.driver, source, "-o", source.with_suffix(""), check=False)
    assert done.returncode == 1
    assert "the variable 'limit' is not a constant" in done.stderr and "main::Reads" in done.stderr


@pytest.fixture(scope="module")
def layouts(toolkit, tmp_path_factory):
    source = tmp_path_factory.mktemp("layouts") / "layouts.cpp"
    source.write_text(
        """
        #include <sycl/sycl.hpp>
        #include <cstdio>
        #ifdef __SYCL_DEVICE_ONLY__
        #define PICK(host, device) device
        #else
        #define PICK(host, device) host
        #endif
        template <class Name, class F> void attempt(sycl::queue &q, F f) try {
          q.single_task<Name>(f).wait();
          std::puts("ran");
        } catch (const sycl::exception &e) {
          std::puts(e.what());
        }
        int main() {
          sycl::queue q;
          long *out = sycl::malloc_shared<long>(1, q), first = 1, second = 2;
          attempt<class Larger>(q, [=] { *out = PICK(first, first + second); });
          attempt<class Swapped>(q, [=] { *out = PICK(first, second); });
          attempt<class Agrees>(q, [=] { *out = first + PICK(1, 2); });
          std::printf("%ld\\n", *out);
        #ifdef __SYCL_DEVICE_ONLY__
          attempt<class Twice>(q, [=] { *out = 4; });
          attempt<class Twice>(q, [=] { *out = 5; });
        #else
          attempt<class Twice>(q, [=] { *out = 6; });
          attempt<class Twice>(q, [=] { *out = 7; });
        #endif
        }
        """
    )
    program = source.with_suffix("")
    return program, run(*toolkit.command("oxsycl-c++", [source], program, backends=["cuda"])).stderr


def test_differing_layouts_are_errors_that_name_the_kernel(toolkit, layouts, backend):
    program, warnings = layouts
    for target in ["native_cpu", "spir64", "nvptx64-nvidia-cuda"]:
        assert f"kernel 'main::Swapped' cannot be launched on {target}" in warnings
    assert "Agrees" not in warnings
    larger, swapped, *rest = toolkit.run_on(backend, program).stdout.splitlines()
    assert "Larger" in larger
    assert "Swapped" in swapped and "'first'" in swapped and "'second'" in swapped
    assert rest[:2] == ["ran", "3"]
    assert ["the lambda of line" in line and "Twice" in line for line in rest[2:]] == [True, True]
