"""A quick sample of scripts/check/random_kernels.py."""

import pytest

from scripts.check import random_kernels
from scripts.check.kernel_generator import Kernel


@pytest.mark.parametrize(
    "flags,seeds,backends",
    [
        ("-O2", range(0, 29), ["native_cpu"]),
        ("-O3 -march=native", range(50, 60), ["native_cpu"]),
        ("-O1", range(4, 16), ["native_cpu", "opencl"]),
        ("-O0", range(4, 16), ["native_cpu"]),
    ],
)
def test_random_kernels_agree_with_the_host(toolkit, tmp_path, flags, seeds, backends):
    present = [backend for backend in backends if toolkit.has(backend)]
    found = random_kernels.compare(toolkit, seeds, flags, tmp_path, present)
    assert found.messages == []
    assert len(found.paths) >= len(present) > 0


def test_kernels_with_tables_and_bit_fields_agree_with_the_host(toolkit, tmp_path):
    present = [backend for backend in ("native_cpu", "opencl") if toolkit.has(backend)]
    found = random_kernels.compare(toolkit, range(4, 10), "-O1", tmp_path, present, with_data=True)
    assert found.messages == []
    assert len(found.paths) == len(present) > 0


def test_a_loop_around_one_with_several_entries_ends_on_cuda(toolkit, tmp_path):
    if not toolkit.has("cuda"):
        pytest.skip("there is no CUDA device")
    found = random_kernels.compare(toolkit, range(52040, 52041), "-O2", tmp_path, ["cuda"], with_data=True)
    assert (found.messages, len(found.paths)) == ([], 1)


def test_random_kernels_give_valid_code_for_gpus(toolkit, tmp_path):
    found = random_kernels.validate(toolkit, range(10, 18), "-O2", tmp_path, with_data=True)
    assert (found.messages, found.paths) == ([], ["-O2 spirv-val", "-O2 ptxas"])


def test_wrong_results_and_stray_reads_are_reported(toolkit, tmp_path, monkeypatch):
    on_device = "!std::is_same_v<Item, host_item>"
    bodies = [
        f"h = {on_device};",
        f"h = m.in_u8[{on_device} ? -1 : 0];",
        f"m.cells[g] = {on_device};",
        "h = g;",
    ]

    def spoilt(seed):
        kernel = Kernel(seed)
        kernel.body = bodies[seed]
        return kernel

    monkeypatch.setattr(random_kernels, "Kernel", spoilt)
    found = random_kernels.compare(toolkit, range(4), "-O1", tmp_path)
    assert found.wrong == {"neighbours_0", "entries_1", "widening_2"}
    endings = ["item 0 gives 0x", "crashes", "in what it stores"]
    assert all(ending in message for ending, message in zip(endings, found.messages, strict=True))
