"""What only a driver under the test's control can show: two GPUs, old GPUs, and what it keeps."""

import os
import re

import pytest

from scripts.release import abi
from scripts.toolkit import ROOT, run

SOURCES = ROOT / "tests/runtime/drivers"


@pytest.fixture(scope="module")
def program(toolkit, tmp_path_factory):
    output = tmp_path_factory.mktemp("mocks") / "program"
    return toolkit.build("oxsycl-c++", [SOURCES / "on_mock_drivers.cpp"], output, ["-O0"], ["cuda"])


@pytest.fixture
def level_zero(toolkit):
    if "libze_test" not in os.environ.get("ZE_ENABLE_ALT_DRIVERS", "") or not toolkit.has("level_zero"):
        pytest.skip("the Level Zero test driver is not in use")


@pytest.mark.parametrize(
    "case",
    ["contexts", "modules", "downloads", "host-fills", "shared-atomics", "cuda-rectangles"]
    + ["cuda-priorities", "loading", "native-memory", "native-commands", "large-functors", "assertion"],
)
def test_cuda(toolkit, program, cuda, case):
    assert toolkit.run_on("cuda", program, case, env=cuda).stdout == "ok\n"


def test_large_copies_to_and_from_cuda_arrive_whole(toolkit, cuda, tmp_path):
    source, flags = ROOT / "tests/programs/devices/large_copies_arrive_whole.cpp", [f"-I{ROOT / 'tests/support'}"]
    assert toolkit.run_on("cuda", toolkit.build("g++", [source], tmp_path / "copies", flags), env=cuda).stdout == "ok\n"


def test_cuda_gpus_describe_their_hardware(toolkit, program, cuda):
    assert toolkit.run_on("cuda", program, "hardware", env=cuda | {"MOCK_CUDA_GPUS": "86 250"}).stdout == "ok\n"


NEIGHBOURS = """
#include "check.hpp"

constexpr const char *names[] = {"even", "odd"};
[[gnu::noinline]] int initial(int x) { return names[x & 1][0]; }

int main() {
  sycl::queue q;
  int *at = sycl::malloc_device<int>(1, q);
  const auto invalid = [=] {
#ifdef __NVPTX__
    asm volatile("no_such_instruction;");
#endif
  };
  q.single_task([=] { *at = initial(*at); }).wait();
  CHECK_THROWS([&] { q.single_task<class refused>(invalid); }, sycl::errc::build, {"refused"});
}
"""


def test_a_kernel_that_cuda_refuses_spares_its_neighbour(toolkit, cuda, write, tmp_path):
    source, flags = write("neighbours.cpp", NEIGHBOURS), [f"-I{ROOT / 'tests/support'}"]
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "neighbours", flags, ["cuda"])
    loaded = tmp_path / "loaded.ptx"
    toolkit.run_on("cuda", program, env=cuda | {"MOCK_CUDA_SAVE": str(loaded)})
    assert loaded.read_text().count(".entry") == 1 and ".func" in loaded.read_text()
    run("ptxas", "-arch=sm_75", loaded, "-o", tmp_path / "loaded.cubin")


BEYOND_THE_CODE = """
#include "check.hpp"

sycl::ext::oneapi::experimental::device_global<size_t> last;

int main() {
  sycl::queue q;
  size_t *at = sycl::malloc_device<size_t>(1, q);
  const auto plain = [=](sycl::nd_item<2> it) { *at = it.get_group(0) * 3 + it.get_group(0) / 7; };
  const auto with_state = [=](sycl::nd_item<2> it) { last = it.get_group(0); };
  const sycl::nd_range<2> large({1, 1024}, {1, 1024}), tall({70000, 1024}, {1, 1024});
  CHECK_THROWS([&] { q.parallel_for(large, with_state); }, sycl::errc::nd_range, {"above the 640"});
  for (const auto &range : {large, tall, large}) q.parallel_for(range, plain).wait_and_throw();
}
"""


def test_cuda_refits_a_kernel_once_for_each_kind_of_launch(toolkit, cuda, write, tmp_path):
    source, flags = write("beyond.cpp", BEYOND_THE_CODE), [f"-I{ROOT / 'tests/support'}"]
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "beyond", flags, ["cuda"])
    loaded = tmp_path / "loaded.ptx"
    env = {"MOCK_CUDA_SAVE": str(loaded), "MOCK_CUDA_REGISTERS": "96", "OXSYCL_TRACE": "queue,program"}
    assert toolkit.run_on("cuda", program, env=cuda | env).stderr.count("refitting") == 2
    assert set(re.findall(r"%(?:ctaid|envreg)[.\w]+", loaded.read_text())) == {"%ctaid.x"}
    run("ptxas", "-arch=sm_75", loaded, "-o", tmp_path / "loaded.cubin")


MIRRORED = """
#include <sycl/sycl.hpp>
SYCL_EXTERNAL unsigned mirrored(unsigned x) {
  const sycl::sub_group g = sycl::ext::oneapi::this_work_item::get_sub_group();
  return sycl::select_from_group(g, x, g.get_local_linear_range() - 1 - g.get_local_linear_id());
}
"""
FIRST_RELEASE = """
#include <sycl/sycl.hpp>
SYCL_EXTERNAL unsigned size_in_first_release() {
  return sycl::ext::oneapi::this_work_item::get_sub_group().get_max_local_range()[0];
}
"""


def test_sub_groups_are_parts_of_a_warp_in_every_unit(toolkit, cuda, write, tmp_path):
    old = tmp_path / "old.o"
    command = toolkit.command("oxsycl-c++", [write("old.cpp", FIRST_RELEASE)], old, ["-c"], ["cuda"])
    run(command[0], f"-I{abi.frozen_headers(tmp_path)}", *command[1:])
    sources = [SOURCES / "parts_of_a_warp.cpp", write("mirrored.cpp", MIRRORED), old]
    flags = [f"-fsycl-dump-device-code={tmp_path}"]
    program = toolkit.build("oxsycl-c++", sources, tmp_path / "parts", flags, ["cuda"])
    assert toolkit.run_on("cuda", program, env=cuda).stdout == "ok\n"
    segments = {}
    for ptx in tmp_path.glob("*.ptx"):
        run("ptxas", "-arch=sm_70", ptx, "-o", tmp_path / "image.cubin")
        text = ptx.read_text()
        (size,) = set(re.findall(r"\.entry kernel_calls_\D*(\d+)", text))
        segments[int(size)] = [int(c) for c in re.findall(r"shfl\.sync\.idx\.b32\s+(?:\S+, ){3}(\d+),", text)]
    assert segments == {4: [0x1F], 8: [0x181F], 16: [0x101F], 32: [0x1F]}


@pytest.mark.parametrize("link", ["0", "1", "2"])
@pytest.mark.parametrize("case", ["peer-access", "peer-copies"])
def test_two_cuda_gpus(toolkit, program, cuda, case, link):
    assert toolkit.run_on("cuda", program, case, env=cuda | {"MOCK_CUDA_LINK": link}).stdout == "ok\n"


@pytest.mark.usefixtures("level_zero")
@pytest.mark.parametrize(
    "case,env",
    [("text", {}), ("text", {"ZE_TEST_HOLD": "1"}), ("patterns", {}), ("level-zero-rectangles", {})]
    + [("level-zero-priorities", {"ZE_TEST_HOLD": "1"})],
)
def test_level_zero(toolkit, program, case, env):
    assert toolkit.run_on("level_zero", program, case, env=env).stdout == "ok\n"


def assert_selection(program, backend, env, verdicts):
    """`verdicts` has words from the line of each GPU. If none was chosen, the CPU was."""
    selector = {"ONEAPI_DEVICE_SELECTOR": f"{backend}:*;native_cpu:*", "SYCL_CACHE_PERSISTENT": "0"}
    *lines, last = run(program, "selection", env=env | selector).stdout.splitlines()
    assert (len(lines), last) == (len(verdicts), "ok")
    assert all(verdict in line for verdict, line in zip(verdicts, lines)), lines


@pytest.mark.parametrize(
    "gpus,driver,verdicts",
    [
        ("70 90", "11080", ["chosen", "runs"]),
        ("61 90", "13000", ["is for sm_70, and the GPU is sm_61", "chosen"]),
        ("61 52", "13000", ["the GPU is sm_61", "the GPU is sm_52"]),
        ("90 90", "11040", ["is PTX 7.8, and the driver of CUDA 11.4 takes up to 7.4"] * 2),
    ],
)
def test_default_device_can_run_the_ptx(program, cuda, gpus, driver, verdicts):
    assert_selection(program, "cuda", cuda | {"MOCK_CUDA_GPUS": gpus, "MOCK_CUDA_VERSION": driver}, verdicts)


@pytest.mark.usefixtures("level_zero")
@pytest.mark.parametrize(
    "driver,verdict", [("strict", "is SPIR-V 1.2, and the driver takes up to 1.1"), ("lenient", "chosen")]
)
def test_default_device_can_run_the_spirv(program, driver, verdict):
    assert_selection(program, "level_zero", {"ZE_TEST_GPU": "1", "ZE_TEST_OLD_SPIRV": driver}, [verdict])
