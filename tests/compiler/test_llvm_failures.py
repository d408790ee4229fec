"""When LLVM fails on a kernel, oxsycl-c++ names the kernel, its source and the target."""

import pytest

from scripts.toolkit import run

SOURCE = """
#include <sycl/sycl.hpp>
// Only the code generator for AMD GPUs knows this intrinsic.
extern "C" SYCL_EXTERNAL int foreign() asm("llvm.amdgcn.workitem.id.x");
int main() {
  sycl::queue q;
  int *out = sycl::malloc_shared<int>(1, q);
  q.single_task<class Before>([=] { *out = 1; });
  q.single_task<class Culprit>([=] { *out = foreign(); });
  q.single_task<class After>([=] { *out = 2; });
}
"""


# The code generator runs inside oxsycl-c++ for the first target, and as llc for the second.
@pytest.mark.parametrize("target", ["native_cpu", "nvptx64-nvidia-cuda"])
def test_a_fatal_error_names_the_kernel(toolkit, tmp_path, target):
    (tmp_path / "app.cpp").write_text(SOURCE)
    (scratch := tmp_path / "scratch").mkdir()
    command = (toolkit.driver, f"-fsycl-targets={target}", "app.cpp")
    done = run(*command, cwd=tmp_path, env={"TMPDIR": str(scratch)}, check=False)
    assert done.returncode == 1
    first, *rest = done.stderr.splitlines()
    culprit = "kernel 'main::Culprit' in app.cpp"
    assert first == f"oxsycl-c++: error: LLVM cannot generate {target} code for {culprit}"
    assert any("LLVM ERROR" in line and "llvm.amdgcn.workitem.id.x" in line for line in rest)
    assert "Stack dump" not in done.stderr and "bug report" not in done.stderr
    assert not list(scratch.iterdir())
