"""What a release leaves on users' disks, kept in capi-tests/baseline; see docs/abi.md."""

import json
import lzma
import struct
from collections.abc import Iterator
from pathlib import Path

from scripts.toolkit import ROOT, Toolkit, run

STORED = ROOT / "capi-tests/baseline/stored"
IMAGE = struct.Struct("<8sIIQQ")


def images(data: bytes) -> Iterator[tuple[bytes, str, bytes]]:
    """Each image in a file: all of it, its target and its code."""
    while (start := data.find(b"OXSYCLIM")) >= 0:
        *_, table, code = IMAGE.unpack_from(data, start)
        end = IMAGE.size + table + code
        fields = json.loads(data[start + IMAGE.size : start + end - code])
        size = end + sum(piece["length"] for piece in fields.get("machine_code", []))
        whole, data = data[start : start + size], data[start + size :]
        yield whole, fields["target"], whole[end - code : end]


def pack(archive: Path, *paths: str) -> None:
    """The files that git has under these paths, in the same bytes whenever they are the same."""
    files = run("git", "ls-files", *paths, cwd=ROOT).stdout.splitlines()
    repeatable = ("--mtime=@0", "--owner=0", "--group=0", "--numeric-owner", "--mode=go=rX")
    run("tar", *repeatable, "-cJf", archive, *files, cwd=ROOT)


def freeze(toolkit: Toolkit, scratch: Path, folder: Path) -> None:
    """Compiles and links the folder's program.cpp. The program looks for the library beside itself."""
    targets = ["-fsycl-targets=native_cpu,spir64,nvptx64-nvidia-cuda", "--offload-arch=sm_90"]
    unit, linked = scratch / "program.o", scratch / "program"
    run(toolkit.driver, "-O2", *targets, f"-ffile-prefix-map={ROOT}/=", "-c", "program.cpp", "-o", unit, cwd=folder)
    run(toolkit.driver, "-s", unit, "-o", linked)
    prefix = bytes(toolkit.library.parent.resolve())
    program = linked.read_bytes().replace(prefix, b"$ORIGIN".ljust(len(prefix), b"\0"))
    (folder / "program.o.xz").write_bytes(lzma.compress(unit.read_bytes()))
    (folder / "program.xz").write_bytes(lzma.compress(program))
    (folder / "images.bin").write_bytes(b"".join(whole for whole, _, _ in images(program)))
