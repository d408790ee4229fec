"""Compares the header and the library with the baselines in capi-tests/baseline; see docs/abi.md."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from scripts.release import stored
from scripts.toolkit import ROOT, Toolkit, run

BASELINE = ROOT / "capi-tests/baseline"
# The folder of each release. That of the first also holds the clients that all of them share.
RELEASES = {"1.0": BASELINE, "1.1": BASELINE / "1.1"}
HEADER = "oxsycl/oxsycl.h"
# Its ABI tag, if it has one, its name and its fields.
STRUCT = re.compile(r"^typedef struct (\S+ )?(\w+) \{(.*?)\}", re.M | re.S)
# Layouts and values are compared fact by fact, which allows exactly the growth that the ABI does.
GROWTH = """
[suppress_type]
  type_kind = struct
  has_data_member_inserted_at = end
"""


def declarations(include: Path) -> str:
    return re.sub(r"//.*", "", (include / HEADER).read_text())


def layout_facts(include: Path, scratch: Path) -> list[str]:
    text = declarations(include)
    values = re.findall(r"^(?:#define (OXSYCL_\w+) \d|  (OXSYCL_\w+) =)", text, re.M)
    names = (name for name in map("".join, values) if not name.startswith("OXSYCL_VERSION"))
    facts = {f"value {name}": name for name in names}
    for _, struct, body in re.findall(STRUCT, text):
        fields = re.findall(r"(\w+)(?:\[\d+\])?;", body)
        for field in fields:
            facts[f"offset {struct}.{field}"] = f"offsetof({struct}, {field})"
            facts[f"size {struct}.{field}"] = f"sizeof((({struct} *)0)->{field})"
        if fields[0] != "struct_size":
            facts[f"size {struct}"] = f"sizeof({struct})"
    lines = "".join(f'printf("{fact} %zu\\n", (size_t)({value}));\n' for fact, value in facts.items())
    source = scratch / "facts.c"
    source.write_text(f"#include <{HEADER}>\n#include <stdio.h>\nint main(void) {{\n{lines}}}\n")
    run("gcc", f"-I{include}", source, "-o", scratch / "facts")
    return run(scratch / "facts").stdout.splitlines()


def symbol_facts(library: Path) -> list[str]:
    table = run("nm", "-D", "--defined-only", library).stdout
    return [f"symbol {name} {version}" for name, version in re.findall(r" T (\w+)@+(\S+)", table)]


def facts(include: Path, library: Path, scratch: Path) -> list[str]:
    return symbol_facts(library) + layout_facts(include, scratch)


def stub_library(include: Path, path: Path) -> Path:
    """The library has no C types for abidiff to read, so this defines each function as empty."""
    before, functions = declarations(include).split('extern "C" {', 1)
    source = path.with_suffix(".c")
    source.write_text(before + functions.replace(");", ") {}"))
    run("gcc", "-g", "-w", "-shared", "-fPIC", source, "-o", path)
    return path


def frozen_headers(folder: Path, release: str = "1.0") -> Path:
    run("tar", "-xf", RELEASES[release] / "include.tar.xz", "-C", folder)
    return folder / "include"


def untagged_growth(old: Path, new: Path) -> list[str]:
    """A linker would take one release's inline function for the other's, with a shorter struct."""
    before = {name: body.count(";") for _, name, body in re.findall(STRUCT, declarations(old))}
    return [
        f"{name} has grown, so it needs an ABI tag"
        for tag, name, body in re.findall(STRUCT, declarations(new))
        if not tag and name in before and body.count(";") > before[name]
    ]


def padded_ends(today: set[str]) -> list[str]:
    """A later field could lie in such padding, where an older caller leaves any bytes."""
    values = {(kind, name): value for kind, name, value in map(str.split, today)}
    ends: dict[str, int] = {}
    for (kind, name), offset in values.items():
        struct = name.partition(".")[0]
        if kind == "offset" and (kind, f"{struct}.struct_size") in values:
            ends[struct] = max(ends.get(struct, 0), int(offset) + int(values["size", name]))
    return [f"{struct} ends in padding" for struct, end in sorted(ends.items()) if end % 8]


def breaks(include: Path, library: Path, scratch: Path, release: str) -> list[str]:
    frozen = set((RELEASES[release] / "abi.txt").read_text().splitlines())
    today = set(facts(include, library, scratch))
    found = [f"no longer true: {fact}" for fact in sorted(frozen - today)]
    released = {fact.split()[2] for fact in frozen if fact.startswith("symbol ")}
    for kind, name, version in map(str.split, sorted(today - frozen)):
        if kind == "symbol" and version in released:
            found.append(f"{name} is new, so it needs a later version than {version}")
    found += padded_ends(today)
    (scratch / "growth").write_text(GROWTH)
    headers = frozen_headers(scratch, release)
    found += untagged_growth(headers, include)
    old = stub_library(headers, scratch / "old.so")
    new = stub_library(include, scratch / "new.so")
    options = ("--no-added-syms", "--suppressions", str(scratch / "growth"))
    report = run("abidiff", *options, old, new, check=False)
    return found + [f"abidiff: {report.stdout}{report.stderr}"] * (report.returncode != 0)


def freeze(library: Path, scratch: Path, folder: Path) -> None:
    stored.freeze(Toolkit.default(), scratch, folder)
    (folder / "abi.txt").write_text("\n".join(facts(ROOT / "include", library, scratch)) + "\n")
    stored.pack(folder / "include.tar.xz", "include")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--freeze", choices=RELEASES, help="make today's ABI the baseline of this new release")
    options = parser.parse_args()
    if options.freeze and (RELEASES[options.freeze] / "abi.txt").exists():
        parser.error(f"release {options.freeze} has its baseline, which must stay as it is")
    library, found = Toolkit.default().library, []
    for release, folder in RELEASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            if release == options.freeze:
                freeze(library, Path(scratch), folder)
            found += [f"{release}: {line}" for line in breaks(ROOT / "include", library, Path(scratch), release)]
    print("\n".join(found) or "The ABI keeps every baseline.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
