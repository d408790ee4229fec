"""printf and assert in kernels."""

PRINTF = r"""
#include <sycl/sycl.hpp>
int main() {
  sycl::queue q;
  q.parallel_for(2, [](sycl::id<1> i) {
     sycl::ext::oneapi::experimental::printf("%s %lu %.2f %c %lu %.1f\n", "item", i,
                                             0.25F + float(i[0]), 'x', i[0] << 40,
                                             sycl::ext::oneapi::bfloat16(1.5F));
   }).wait();
  q.single_task([] { sycl::ext::oneapi::experimental::printf("100%% done\n"); }).wait();
}
"""

ASSERT = r"""
#include <sycl/sycl.hpp>
#include <cassert>
int main(int count, char **) {
  sycl::queue q;
  q.parallel_for(4, [=](sycl::id<1> i) { assert(i[0] + count < 5); }).wait_and_throw();
}
"""


def test_printf_formats_its_arguments(toolkit, write, tmp_path, compiler, backend):
    program = toolkit.build(compiler, [write("a.cpp", PRINTF)], tmp_path / "a", backends=[backend])
    lines = toolkit.run_on(backend, program).stdout.splitlines()
    assert sorted(lines) == ["100% done", "item 0 0.25 x 0 1.5", f"item 1 1.25 x {1 << 40} 1.5"]


def test_failed_assertion_is_reported(toolkit, write, tmp_path, compiler, backend):
    program = toolkit.build(compiler, [write("a.cpp", ASSERT)], tmp_path / "a", backends=[backend])
    passed = toolkit.run_on(backend, program)
    assert "Assertion" not in passed.stdout + passed.stderr

    failed = toolkit.run_on(backend, program, "one more argument", check=False)
    assert "a.cpp:6" in failed.stdout + failed.stderr
    assert "Assertion `i[0] + count < 5" in failed.stdout + failed.stderr
    assert failed.returncode != 0


STANDARD_LIBRARY = r"""
#include <sycl/sycl.hpp>
#include <array>
#include <cstdio>
#include <optional>
int main(int count, char **) {
  sycl::queue q;
  int *out = sycl::malloc_shared<int>(1, q);
  *out = -1;
  const std::optional<int> index = count == 2 ? std::nullopt : std::optional(count);
  q.single_task([=] { *out = std::array{10, 20}.at(index.value()); }).wait_and_throw();
  std::printf("result %d\n", *out);
}
"""


def test_an_error_of_the_standard_library_is_reported(toolkit, write, tmp_path):
    program = toolkit.build("oxsycl-c++", [write("a.cpp", STANDARD_LIBRARY)], tmp_path / "a")
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, program).stdout == "result 20\n"
        for arguments, cause in [("a", "bad_optional_access"), ("ab", "out_of_range")]:
            failed = toolkit.run_on(backend, program, *arguments, check=False)
            assert cause in failed.stdout + failed.stderr
            assert failed.returncode != 0 and "result" not in failed.stdout
