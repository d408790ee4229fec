"""Host code does not disturb device passes, and no launch runs the code of another kernel."""

import json

import pytest

from scripts.toolkit import run

ALL_TARGETS = "-fsycl-targets=native_cpu,spir64,nvptx64-nvidia-cuda"

# Far quicker to compile than with <sycl/sycl.hpp>. The program prints the names that it asks for.
START = """
    #include <sycl/detail/launch/kernel_entry.hpp>
    #ifdef __SYCL_DEVICE_ONLY__
    #define PICK(host, device) device
    #else
    #define PICK(host, device) host
    #endif
    extern "C" int puts(const char *);
    template <class F> struct Body {
      static constexpr oxsycl_shape shape = OXSYCL_SHAPE_SINGLE_TASK;
      static constexpr int dimensions = 1;
      using functor = F;
      F f;
      void operator()() const { f(); }
    };
    template <class F> void launch(F) { puts(sycl::detail::image_name<sycl::detail::unnamed, Body<F>>()); }
    """


@pytest.fixture
def build(toolkit, write, tmp_path):
    def build(text, *flags, check=True):
        write("app.cpp", START + text)
        dump = "-fsycl-dump-device-code=code"
        return run(toolkit.driver, "app.cpp", dump, *flags, cwd=tmp_path, check=check)

    return build


def launched(folder):
    """For each name that the program asks for, its row in the table, or None."""
    [table] = [json.loads(file.read_text()) for file in folder.glob("code/*.json")]
    rows = {kernel["name"]: kernel for kernel in table["kernels"]}
    assert len(rows) == len(table["kernels"])
    return [rows.get(name) for name in run(folder / "a.out").stdout.split()]


@pytest.mark.parametrize("flag", ["-O2", "-g", "-flto"])
def test_a_lambda_of_one_pass_shifts_no_kernel(build, tmp_path, flag):
    text = """
    template <class F> void free_kernel(F f) { f(); }
    int main() {
      char one[1] = {}, two[2] = {}, three[3] = {}, four[4] = {};
      PICK(launch([=] { (void)one[0]; }), );
      launch([=] { (void)two[0]; });
      auto third = [=] { (void)three[0]; };
      auto fourth = [=] { (void)four[0]; };
      puts(sycl::detail::free_image_name<free_kernel<decltype(third)>>());
      puts(sycl::detail::free_image_name<free_kernel<decltype(fourth)>>());
    }
    """
    assert build(text, flag, "-fsycl-targets=native_cpu").stderr == ""
    absent, *rows = launched(tmp_path)
    assert absent is None and not any(row["layout_mismatch"] for row in rows)
    assert [row["entry"]["signature"] for row in rows] == [
        {"object": {"size": 2, "alignment": 1}},
        {"list": [{"value": {"size": 3}}]},
        {"list": [{"value": {"size": 4}}]},
    ]


@pytest.mark.parametrize(
    "statements, reason",
    [
        ("#ifdef __SYCL_DEVICE_ONLY__\n launch([] {});\n #else\n launch([] {});\n #endif", "give it a name"),
        ("PICK(launch([] {}), ); launch([] {}); launch([] {});", "cannot be told from"),
        ("PICK(hidden([] {}), );\n hidden([] {});", "cannot be told from"),
        (
            "PICK({ struct F { void operator()() const {} }; launch(F()); }, )\n"
            "{ struct F { void operator()() const {} }; launch(F()); }",
            "cannot be told from",
        ),
    ],
)
def test_kernels_in_doubt_cannot_be_launched(build, tmp_path, statements, reason):
    text = "template <class F> void hidden(F) { launch([] {}); }\n" f"int main() {{\n{statements}\n}}"
    warnings = build(text, "-fsycl-targets=native_cpu").stderr
    assert "cannot be launched on native_cpu" in warnings and reason in warnings
    rows = launched(tmp_path)
    assert any(rows) and all(reason in row["layout_mismatch"] for row in rows if row)


@pytest.mark.parametrize("flags", ["-O2", "-g -mavx2"])
def test_virtual_functions_may_use_what_only_the_host_has(build, tmp_path, flags):
    text = """
    #include <xmmintrin.h>
    #include <cpuid.h>
    thread_local int calls = puts("first");
    struct Host { virtual int f(float); };
    int Host::f(float x) {
      asm volatile("pause" : "+a"(calls));
      return _mm_movemask_ps(_mm_set1_ps(x)) + __builtin_cpu_supports("avx2") + __get_cpuid_max(0, 0);
    }
    void start(int *p) { launch([=] { *p = 1; }); }
    int main() {}
    """
    assert build(text, ALL_TARGETS, *flags.split()).stderr == ""
    tables = [json.loads(file.read_text()) for file in tmp_path.glob("code/*.json")]
    assert [len(table["kernels"]) for table in tables] == [1, 1, 1]


def test_a_function_whose_table_a_kernel_reads_may_use_what_only_the_host_has(build, tmp_path):
    text = """
    #include <xmmintrin.h>
    #include <cpuid.h>
    struct Shape { virtual int f(float x) { return _mm_movemask_ps(_mm_set1_ps(x)); } int size = 1; };
    int main(int count, char **) {
      static constexpr int primes[] = {1009, 1013, 1019, 1021};
      __builtin_cpu_init();
      if (!__builtin_cpu_supports("sse2") || __builtin_cpu_is("atom") || !__get_cpuid_max(0, 0)) _mm_pause();
      asm volatile("pause" : "+a"(count));
      _mm_prefetch(primes, _MM_HINT_T0), _mm_clflush(primes), _mm_sfence(), _mm_setcsr(_mm_getcsr());
      int value = Shape().f(count) + __builtin_ia32_rdtsc(), *p = &value;
      launch([=] { *p = primes[*p & 3] + Shape().size; });
    }
    """
    assert build(text, ALL_TARGETS).stderr == ""
    [spirv], [ptx] = tmp_path.glob("code/*.spv"), tmp_path.glob("code/*.ptx")
    assert " 1021" in run("spirv-dis", spirv).stdout and "253, 3" in ptx.read_text()


def test_a_kernel_may_not_use_an_x86_intrinsic(build):
    text = "void start(long *p) { launch([=] { *p = __builtin_ia32_rdtsc(); }); }"
    done = build(text, "-c", "-fsycl-targets=spir64", check=False)
    assert done.returncode == 1 and "app.cpp:" in done.stderr and "cannot compile this builtin" in done.stderr


@pytest.mark.parametrize("target", ["native_cpu", "spir64", "nvptx64-nvidia-cuda"])
def test_a_kernel_may_not_use_a_thread_local_variable(build, target):
    text = "thread_local int own; int main() { int *p = &own; launch([=] { *p = own; }); }"
    done = build(text, f"-fsycl-targets={target}", check=False)
    assert done.returncode == 1 and "the variable 'own' is not a constant" in done.stderr


def test_an_external_function_may_have_operators_in_its_type(build, write):
    declaration = "template <int N> struct Row { int v[N]; };\nSYCL_EXTERNAL Row<1 << 2> four(int x)"
    write("other.cpp", f"#include <sycl/detail/config.hpp>\n{declaration} {{ return {{x}}; }}")
    text = f"{declaration};\nvoid start(int *p) {{ launch([=] {{ *p = four(*p).v[0]; }}); }} int main() {{}}"
    assert build(text, "other.cpp", ALL_TARGETS).stderr == ""


def test_openmp_threads_launch_kernels(toolkit, write, tmp_path):
    source = write("openmp.cpp", """
        #include <omp.h>
        #include <sycl/sycl.hpp>
        int main() {
          sycl::queue q;
          int *sums = sycl::malloc_shared<int>(40, q), threads = 0;
          #pragma omp parallel for num_threads(2) reduction(max : threads)
          for (int i = 0; i < 40; ++i) {
            threads = omp_get_num_threads();
            q.single_task([=] {
              int sum = 0;
              #pragma omp simd reduction(+ : sum)
              for (int k = 0; k <= i; ++k) sum += k * k;
              sums[i] = sum;
            }).wait();
          }
          std::printf("%d %d %d\\n", sums[39], threads, omp_is_initial_device());
        }
    """)
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "openmp", ["-fopenmp", "-Wall", "-Werror"], ["cuda"])
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, program).stdout == "20540 2 1\n"
