"""A buffer's order holds when a driver refuses to move it."""

import pytest

from scripts.toolkit import ROOT, run


def test_writer_waits_for_an_earlier_reader(toolkit, tmp_path):
    if not toolkit.has("opencl"):
        pytest.skip("no opencl device")
    source = ROOT / "tests/runtime/drivers/refused_transfer.cpp"
    flags = ["-O0", f"-I{ROOT / 'tests/support'}", "-rdynamic", "-Wl,--no-as-needed", "-l:libOpenCL.so.1"]
    program = toolkit.build("g++", [source], tmp_path / "refused", flags)
    assert run(program, env={"ONEAPI_DEVICE_SELECTOR": "native_cpu:*;opencl:*"}).stdout == "ok\n"
