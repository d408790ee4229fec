"""The cores and the memory that the native device takes to be its own."""

import json
import os

import pytest

from scripts.toolkit import ROOT, run

SOURCES = ROOT / "tests/runtime/native_cpu"
CORES = sorted(os.sched_getaffinity(0))
MIB = 1 << 20
NATIVE = {"ONEAPI_DEVICE_SELECTOR": "native_cpu:*", "OXSYCL_NUM_THREADS": ""}

# Polling, unlike waiting, leaves the kernel to a worker.
CORES_OF_OUR_THREADS = r"""
    #include <sycl/sycl.hpp>
    #include <cstdio>
    #include <sched.h>
    int cores() {
      cpu_set_t set;
      return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : -1;
    }
    int main() {
      sycl::queue q;
      int worker = 0, host_task = 0;
      const sycl::event done = q.single_task([p = &worker] { *p = cores(); });
      while (done.get_info<sycl::info::event::command_execution_status>() !=
             sycl::info::event_command_status::complete) {}
      q.submit([&](sycl::handler &h) { h.host_task([&] { host_task = cores(); }); }).wait();
      std::printf("%d %d %d", cores(), worker, host_task);
    }
"""


@pytest.fixture(scope="module", params=["linked", "opened"])
def resources(request, toolkit, tmp_path_factory):
    """Either way, OpenMP's runtime starts before the library does."""
    program = tmp_path_factory.mktemp("resources") / "resources"
    linked = request.param == "linked"
    library = [toolkit.library, f"-Wl,-rpath,{toolkit.library.parent}"] if linked else []
    libraries = ["-Wl,--no-as-needed", *library, "-lgomp"]
    run("gcc", f"-I{toolkit.prefix}/include", SOURCES / "resources.c", *libraries, "-o", program)
    command = [program] if linked else [program, toolkit.library]
    return lambda *launcher, **env: json.loads(run(*launcher, *command, env=NATIVE | env).stdout)


def test_openmp_pinning_takes_no_compute_unit(resources):
    pinned = resources(OMP_PROC_BIND="true")
    assert (pinned["units"], pinned["own_cores"]) == (resources()["units"], 1)


def test_the_launchers_mask_holds_under_openmp(resources):
    assert resources("taskset", "-c", str(CORES[-1]), OMP_PROC_BIND="true")["units"] == 1


def test_our_threads_do_not_inherit_the_pinning(toolkit, write, tmp_path):
    flags = ["-O0", f"-L{toolkit.library.parent}", "-Wl,--no-as-needed", "-loxsycl", "-lgomp"]
    program = toolkit.build("g++", [write("main.cpp", CORES_OF_OUR_THREADS)], tmp_path / "main", flags)
    env = NATIVE | {"OMP_PROC_BIND": "true", "OMP_PLACES": f"{{{CORES[0]}}}"}
    assert run(program, env=env).stdout == f"1 {len(CORES)} {len(CORES)}"
    assert run("taskset", "-c", str(CORES[0]), program, env=env).stdout == "1 1 1"


# Each has the process's group, the root and type of the mount, and the files under the mount. All
# leave the process 256 MiB, of which 100 are used and 30 of those hold the disk's cache.
HIERARCHIES = {
    "version 2, on an ancestor": (
        "0::/job/step",
        "/",
        "cgroup2 cgroup2 rw",
        {
            "job/memory.max": 256 * MIB,
            "job/memory.current": 100 * MIB,
            "job/memory.stat": f"anon 1\ninactive_file {20 * MIB}\nactive_file {10 * MIB}",
            "job/step/memory.max": "max",
            "job/step/memory.current": MIB,
        },
    ),
    "version 1, on the group itself": (
        "5:cpu:/other\n4:memory:/job/step\n0::/",
        "/",
        "cgroup cgroup rw,memory",
        {
            "other/memory.limit_in_bytes": MIB,
            "job/memory.limit_in_bytes": 9223372036854771712,
            "job/step/memory.limit_in_bytes": 256 * MIB,
            "job/step/memory.usage_in_bytes": 100 * MIB,
            "job/step/memory.stat": f"inactive_file 1\ntotal_inactive_file {30 * MIB}",
        },
    ),
    "version 1, above a container's mount": (
        r"4:memory:/pod\x2d1/container",
        r"/pod\134x2d1/container",
        "cgroup cgroup rw,memory",
        {
            "memory.limit_in_bytes": 512 * MIB,
            "memory.usage_in_bytes": 100 * MIB,
            "memory.stat": f"hierarchical_memory_limit {256 * MIB}\ntotal_active_file {30 * MIB}",
        },
    ),
}


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_memory_follows_the_cgroups_limit(resources, write, tmp_path, hierarchy):
    memberships, root, kind, files = HIERARCHIES[hierarchy]
    write("cgroup", memberships)
    write("mountinfo", f"40 36 0:36 {root} {tmp_path}/mount rw,relatime shared:9 - {kind}\n")
    for name, contents in files.items():
        write(f"mount/{name}", f"{contents}\n")
    run("gcc", "-shared", "-fPIC", SOURCES / "other_proc.c", "-o", tmp_path / "other_proc.so")
    found = resources(LD_PRELOAD=str(tmp_path / "other_proc.so"), OTHER_PROC=str(tmp_path))
    assert (found["size"], found["largest"], found["free"]) == (256 * MIB, 256 * MIB, 186 * MIB)
    assert found["refuses_more"]
