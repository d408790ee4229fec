"""Packs what `make` built as a relocatable archive, and as Debian packages."""

import argparse
import json
import platform
import re
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from scripts.toolkit import ROOT, Failure, run

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
RUNTIME_FILES = ("lib/liboxsycl.so.1", "bin/oxsycl-ls")
DOCS = "share/doc/oxsycl"


def notices() -> str:
    """The licences of the crates that the binaries link."""
    tree = ("tree", "--locked", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = set(re.findall(r"^(\S+) v(\S+)", run("cargo", *tree, cwd=ROOT).stdout, re.M))
    host = run("rustc", "--print=host-tuple").stdout.strip()
    query = ("metadata", "--locked", "--format-version=1", f"--filter-platform={host}")
    sections = []
    for crate in json.loads(run("cargo", *query, cwd=ROOT).stdout)["packages"]:
        if crate["source"] and (crate["name"], crate["version"]) in linked:
            files = sorted(Path(crate["manifest_path"]).parent.iterdir())
            texts = [
                file.read_text()
                for file in files
                if re.match("licen[cs]e|copying|copyright|notice", file.name, re.I) and file.is_file()
            ]
            authors = f", by {', '.join(crate['authors'])}" if crate["authors"] else ""
            title = f"{crate['name']} {crate['version']}{authors}: {crate['license']}"
            sections.append("\n\n".join([f"{'=' * 80}\n{title}", *texts]))
    return "oxSYCL links Rust's standard library (see NOTICES-rust.html) and these crates.\n\n" + (
        "\n".join(sections)
    )


def add_notices(docs: Path) -> None:
    (docs / "NOTICES").write_text(notices())
    sysroot = Path(run("rustc", "--print=sysroot").stdout.strip())
    shutil.copy(sysroot / "share/doc/rust/COPYRIGHT-library.html", docs / "NOTICES-rust.html")


def needed_packages(root: Path, scratch: Path) -> str:
    (scratch / "debian").mkdir(exist_ok=True)
    (scratch / "debian/control").touch()
    binaries = [root / "usr" / name for name in RUNTIME_FILES]
    return run("dpkg-shlibdeps", "-O", *binaries, cwd=scratch).stdout.strip().partition("=")[2]


def build_deb(root: Path, output: Path, fields: dict[str, str]) -> None:
    """`root` is named after the package."""
    size = sum(path.lstat().st_size for path in root.rglob("*"))
    control = {
        "Package": root.name,
        "Version": VERSION,
        "Architecture": run("dpkg", "--print-architecture").stdout.strip(),
        "Maintainer": "The oxSYCL project",
        "Installed-Size": str(size // 1024),
        "Priority": "optional",
        **fields,
    }
    (root / "DEBIAN").mkdir(exist_ok=True)
    (root / "DEBIAN/control").write_text("".join(f"{k}: {v}\n" for k, v in control.items()))
    run("chmod", "-R", "u=rwX,go=rX", root)
    run("dpkg-deb", "--root-owner-group", "--build", root, output)


def build_debs(prefix: Path, scratch: Path, output: Path) -> None:
    runtime, development = scratch / "liboxsycl1", scratch / "liboxsycl-dev"
    shutil.copytree(prefix, development / "usr", symlinks=True, ignore=shutil.ignore_patterns("doc"))
    # In /usr/lib it would hide the library of Intel's packages, or clash with it.
    (development / "usr/lib/libsycl.so").unlink()
    for name in RUNTIME_FILES:
        (runtime / "usr" / name).parent.mkdir(parents=True, exist_ok=True)
        (development / "usr" / name).rename(runtime / "usr" / name)
    for root in (runtime, development):
        docs = shutil.copytree(prefix / DOCS, root / "usr/share/doc" / root.name)
        (docs / "LICENSE").rename(docs / "copyright")
    (runtime / "DEBIAN").mkdir()
    (runtime / "DEBIAN/triggers").write_text("activate-noawait ldconfig\n")
    (runtime / "DEBIAN/shlibs").write_text(f"liboxsycl 1 liboxsycl1 (>= {VERSION})\n")
    build_deb(runtime, output, {
        "Section": "libs",
        "Depends": needed_packages(runtime, scratch),
        "Suggests": "ocl-icd-libopencl1, libze1",
        "Description": "SYCL 2020 runtime with a stable C ABI",
    })
    # Plain compilers can do without oxsycl-c++, and so without what it links and runs.
    build_deb(development, output, {
        "Section": "libdevel",
        "Depends": f"liboxsycl1 (= {VERSION})",
        "Recommends": "clang-22, llvm-22",
        "Description": "SYCL 2020 runtime with a stable C ABI: headers and compiler driver",
    })


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder for the packages")
    output = parser.parse_args().output.absolute()
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        prefix = scratch / f"oxsycl-{VERSION}"
        run("make", "-o", "all", "install", f"PREFIX={prefix}", "DESTDIR=", cwd=ROOT)
        add_notices(prefix / DOCS)
        archive = output / f"{prefix.name}-linux-{platform.machine()}.tar.gz"
        run("tar", "--owner=0", "--group=0", "--sort=name", "-czf", archive, prefix.name, cwd=scratch)
        if shutil.which("dpkg-shlibdeps"):
            build_debs(prefix, scratch, output)
        else:
            print("Leaving out the Debian packages: they need dpkg-dev.")
    print(*sorted(output.iterdir()), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
