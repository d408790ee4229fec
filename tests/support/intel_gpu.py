"""Has Intel's GPU driver build a program's kernels. It simulates a Tiger Lake GPU, which runs none.

`make tools` unpacks the driver, and names its folder in OXSYCL_TEST_INTEL_GPU.
"""

import functools
import os
import tempfile
from pathlib import Path

from scripts.toolkit import ROOT, Failure, Toolkit, describe

BACKENDS = ("opencl", "level_zero")
SIMULATION = {
    "NEOReadDebugKeys": "1",
    "SetCommandStreamReceiver": "1",
    "UseAubStream": "0",
    "ProductFamilyOverride": "tgllp",
    "AUBDumpCaptureFileName": os.devnull,
}


def folder() -> Path | None:
    name = os.environ.get("OXSYCL_TEST_INTEL_GPU")
    return Path(name) if name else None


@functools.cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


@functools.cache
def replacement_main(toolkit: Toolkit) -> Path:
    source = ROOT / "tests/support/build_every_kernel.c"
    return toolkit.build("gcc", [source], Path(scratch().name, "main.so"), ["-shared", "-fPIC"])


def build_kernels(toolkit: Toolkit, driver: Path, executable: Path, backend: str, own_env: dict[str, str]) -> None:
    libraries = driver / "usr/lib/x86_64-linux-gnu"
    env = own_env | SIMULATION | {
        "OCL_ICD_VENDORS": str(libraries / "intel-opencl/libigdrcl.so"),
        "ZE_ENABLE_ALT_DRIVERS": str(libraries / "libze_intel_gpu.so.1"),
        "LD_LIBRARY_PATH": str(libraries),
        "LD_PRELOAD": str(replacement_main(toolkit)),
        "SYCL_CACHE_PERSISTENT": "0",
    }
    done = toolkit.run_on(backend, executable, env=env)
    if "Intel(R) Graphics" not in done.stderr or "ok" not in done.stdout.splitlines():
        raise Failure(f"the kernels were not built for the simulated GPU: {describe(done)}")
