"""What release 1.0 leaves on users' disks, kept in capi-tests/baseline/stored; see docs/abi.md."""

import json
import lzma
import shutil
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from scripts.toolkit import ROOT, Toolkit, run

STORED = ROOT / "capi-tests/baseline/stored"
IMAGE = struct.Struct("<8sIIQQ")
SOURCE = """
#include <sycl/sycl.hpp>
extern "C" SYCL_EXTERNAL int twice(int x) { return 2 * x; }
extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(sycl::ext::oneapi::experimental::single_task_kernel)
void answer(int *out) { *out = twice(21); }
"""


def images(data: bytes) -> Iterator[tuple[bytes, str, bytes]]:
    """Each image in a file: all of it, its target and its code."""
    while (start := data.find(b"OXSYCLIM")) >= 0:
        *_, table, code = IMAGE.unpack_from(data, start)
        end = IMAGE.size + table + code
        whole, data = data[start : start + end], data[start + end :]
        yield whole, json.loads(whole[IMAGE.size : end - code])["target"], whole[end - code :]


def built_from_source(toolkit: Toolkit) -> bytes:
    """The compiler's reply and a host_library image, as the library would get them."""
    request = json.dumps({"version": 1, "target": "host_library", "source": SOURCE}).encode()
    return subprocess.check_output([toolkit.driver, "--source-build"], input=request)


def linked_program(toolkit: Toolkit, scratch: Path) -> bytes:
    """It looks for the library beside itself, and not in the prefix that built it."""
    sources, flags = [STORED / "program.cpp"], ["-s", f"-ffile-prefix-map={ROOT}/="]
    built = toolkit.build("oxsycl-c++", sources, scratch / "program", flags, backends=["cuda"])
    folder = bytes(toolkit.library.parent.resolve())
    return built.read_bytes().replace(folder, b"$ORIGIN".ljust(len(folder), b"\0"))


def pack(archive: Path, *paths: str) -> None:
    """The files that git has under these paths, in the same bytes whenever they are the same."""
    files = run("git", "ls-files", *paths, cwd=ROOT).stdout.splitlines()
    repeatable = ("--mtime=@0", "--owner=0", "--group=0", "--numeric-owner", "--mode=go=rX")
    run("tar", *repeatable, "-cJf", archive, *files, cwd=ROOT)


def freeze(toolkit: Toolkit, scratch: Path) -> None:
    program = linked_program(toolkit, scratch)
    (STORED / "program.xz").write_bytes(lzma.compress(program))
    found = images(program + built_from_source(toolkit))
    (STORED / "images.bin").write_bytes(b"".join(whole for whole, _, _ in found))
    pack(STORED / "plugin.tar.xz", "crates/plugin", "examples-plugin")
    shutil.rmtree(STORED / "cache", ignore_errors=True)
    tests = ("-p", "oxsycl", "-p", "oxsycl-image", "--", "the_entry_of_release", "every_field")
    run("cargo", "test", "-q", *tests, cwd=ROOT, env={"FREEZE_CACHE_ENTRY": "1"}, timeout=3600)
