"""The halo exchange example, against a plain serial version."""

import os
import shlex

import pytest

from scripts.toolkit import ROOT, run

SERIAL = """
    #include <inttypes.h>
    #include <stdio.h>
    static uint32_t plate[2][512][512];
    #define EACH_CELL for (int y = 1; y < 511; ++y) for (int x = 1; x < 511; ++x)
    int main(void) {
      EACH_CELL plate[0][y][x] = ((y - 1) / 37 + (x - 1) / 41) % 3 ? 0 : 1 << 24;
      for (int step = 0; step < 200; ++step) {
        uint32_t (*p)[512] = plate[step % 2];
        EACH_CELL plate[1 - step % 2][y][x] =
            (4 * p[y][x] + p[y][x - 1] + p[y][x + 1] + p[y - 1][x] + p[y + 1][x]) / 8;
      }
      uint64_t sum = 0;
      EACH_CELL sum += (uint64_t)plate[0][y][x] * ((y - 1) * 512 + x);
      printf("checksum %" PRIu64 "\\n", sum);
    }
"""
# The ranks talk through shared memory, and to their launcher over loopback.
MPIRUN = ["mpirun", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo", *["--allow-run-as-root"] * (os.geteuid() == 0)]


@pytest.fixture(scope="module")
def built(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi")
    (folder / "serial.c").write_text(SERIAL)
    run("gcc", "-O2", "serial.c", "-o", "serial", cwd=folder)
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "ompi-c").stdout)
    example = toolkit.build("oxsycl-c++", [ROOT / "examples-cpp/heat_mpi.cpp"], folder / "heat", flags)
    return example, run(folder / "serial").stdout


@pytest.mark.parametrize("ranks", [1, 2, 4])
@pytest.mark.parametrize("backend", ["native_cpu", "opencl"])
def test_any_number_of_ranks_gives_the_serial_result(toolkit, built, backend, ranks):
    example, expected = built
    done = toolkit.run_on(backend, *MPIRUN, "-n", str(ranks), example)
    assert done.stdout == expected
    assert done.stderr.count("queue: created on") == ranks
