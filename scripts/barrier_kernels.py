#!/usr/bin/env python3
"""Generates kernels with barriers in nested loops and branches, and compares the ways to run them.

The kernels are free of data races and undefined behaviour by construction, so the compiled CPU
path, the fiber path and OpenCL must all print the same checksums.
"""

import argparse
import enum
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from toolkit import ROOT, Failure, Toolkit, Word, run

HARNESS = ROOT / "tests/scenarios/barrier_kernels.hpp"
KERNELS_PER_FILE = 25
# Files take these in turn.
FLAGS = [["-O2"], ["-O3"], ["-O2"], ["-O3", "-march=native"], ["-O1"]]


class Together(enum.IntEnum):
    """Which work-items are certain to reach a statement together."""

    ITEM = 0
    SUB_GROUP = 1
    GROUP = 2


@dataclass(frozen=True)
class Scope:
    together: Together
    depth: int = 0
    uniform: tuple[str, ...] = ("u0", "u1", "grp")
    varying: tuple[str, ...] = ("v0", "v1", "v2", "lid", "gid", "x")
    readable: tuple[str, ...] = ()
    """Local arrays that nobody writes here."""
    free: tuple[str, ...] = ("s.a", "s.b")
    loop: Together | None = None
    """Who must leave the innermost loop together, if it may be left here."""

    def inside(self, together: Together) -> "Scope":
        return replace(self, together=min(self.together, together), depth=self.depth + 1)


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.dimensions = self.random.choice([1, 1, 2, 3])
        self.sub_group = self.random.choice([0, 0, 0, 0, 0, 4, 8, 16, 32])
        self.is_range = self.random.random() < 0.1
        self.names = 0
        self.budget = 16

    def pick(self, *options: str) -> str:
        return self.random.choice(options)

    def number(self, low: int, high: int) -> str:
        return f"{self.random.randint(low, high)}u"

    def fresh(self) -> str:
        self.names += 1
        return f"i{self.names}"

    def uniform(self, scope: Scope, depth: int = 1) -> str:
        if depth == 0 or self.random.random() < 0.4:
            return self.pick(*scope.uniform, self.number(0, 40))
        a, b = self.uniform(scope, depth - 1), self.uniform(scope, depth - 1)
        return self.pick(f"({a} + {b})", f"({a} ^ {b})", f"({a} * {b})", f"in[{a} % 4096]")

    def index(self, scope: Scope) -> str:
        """Below 4096, in the forms that a vectoriser treats specially."""
        u, i = self.uniform(scope), self.pick("lid", "gid", "x", "int(lid)", "wide")
        return self.pick(
            f"{i} + {u} % 64",
            f"{self.number(2, 5)} * {i} + 1",
            f"4095 - {i}",
            f"({i} + {u}) % 4096",
            f"(unsigned({i}) - {u} % 20) % 4093",
            f"({i} + {u} % 64) % (n + {self.number(0, 20)})",
            f"{i} ^ ({u} % 64)",
            f"{i} & ({u} | {self.pick('0', '15')})",
            f"{i} / 16 * 20 + {i} % 16",
            f"{i} / ({u} % 40 + 1)",
            f"{i} >> {u} % 6",
            f"({i} * {self.pick('2', '4')} + {self.pick('0', '3', '64')}) & {self.number(12, 255)}",
            f"({i} + {self.pick('0', '8', '32')}) * 4 >> {self.number(1, 7)}",
            f"sycl::min(unsigned({i}), {u} % 64)",
            f"sycl::max(int({i}) - int({u} % 9), 0)",
            f"static_cast<unsigned char>({i} + {u})",
            f"{self.pick(*scope.varying)} % 4096",
        )

    def value(self, scope: Scope, depth: int = 2) -> str:
        if depth == 0 or self.random.random() < 0.2:
            return self.pick(*scope.varying, self.uniform(scope, 0))
        a, b = self.value(scope, depth - 1), self.value(scope, depth - 1)
        local = [f"{array}[({self.index(scope)}) % n]" for array in scope.readable]
        return self.pick(
            f"({a} {self.pick('+', '-', '*', '^')} {b})",
            f"({a} * 31u + {b})",
            f"({a} {self.pick('/', '%')} ({b} % 1000 + 1))",
            f"unsigned(int({a}) {self.pick('/', '%')} (int({b} % 100) + 2))",
            f"({self.condition(scope)} ? {a} : {b})",
            f"unsigned(float({a} % 1000) * float({b} % 1000))",
            f"unsigned((std::uint64_t({a} - 3u) * 40503u) >> 20)",
            f"unsigned(short({a}))",
            f"in[{self.index(scope)}]",
            f"in[{self.index(scope)}]",
            f"own[{a} % 4]",
            *local,
            *local,
        )

    def condition(self, scope: Scope) -> str:
        v, u = self.pick(*scope.varying), self.uniform(scope)
        return self.pick(
            f"lid < {u} % 40",
            f"x >= {u} % 20",
            f"lid {self.pick('<', '>=')} {self.pick('8', '16', '32')}",
            "lid == 0",
            f"{v} % {self.number(2, 5)} == 0",
            f"({v} & 4) != 0 && {u} % 3 != 0",
            f"{u} % 2 == 0 || {v} % 3 == 1",
        )

    def agreed(self, scope: Scope, together: Together) -> str:
        """A number that is the same for those work-items."""
        if together == Together.GROUP:
            return self.uniform(scope)
        if together == Together.SUB_GROUP:
            return f"(sg.get_group_linear_id() + {self.uniform(scope)})"
        return self.value(scope, 1)

    def choose_together(self, scope: Scope) -> Together:
        options = [Together.GROUP, Together.GROUP, Together.ITEM]
        return self.random.choice(options + [Together.SUB_GROUP] * 2 * self.uses_sub_groups)

    @property
    def uses_sub_groups(self) -> bool:
        return self.sub_group != 0 and not self.is_range

    def test(self, scope: Scope, together: Together) -> str:
        if together == Together.ITEM:
            return self.condition(scope)
        return f"{self.agreed(scope, together)} % {self.number(2, 4)} {self.pick('==', '!=')} 0"

    def assign(self, scope: Scope) -> str:
        v, value = self.pick("v0", "v1", "v2"), self.value(scope)
        options = [
            f"{v} = {v} * 5u + {value};",
            f"{v} ^= {value};",
            f"own[{self.value(scope, 1)} % 4] += {value};",
            f"out[{self.pick('gid', 'total + 2 * gid', '4 * total - 1 - gid')}] += {value};",
        ]
        if scope.together == Together.GROUP:
            options.append(f"{self.pick('u0', 'u1')} += {self.uniform(scope)};")
        return self.pick(*options)

    def branch(self, scope: Scope) -> str:
        together = self.choose_together(scope)
        inner = scope.inside(together)
        if self.random.random() < 0.15:
            blocks = [self.block(replace(inner, loop=None)) for _ in range(2)]
            cases = f"case 0: {blocks[0]} break;\ncase 2: {blocks[1]} break;\ndefault: ++v1;"
            return f"switch ({self.agreed(scope, together)} % 4) {{\n{cases}\n}}"
        otherwise = f" else {self.block(inner)}" if self.random.random() < 0.5 else ""
        return f"if ({self.test(scope, together)}) {self.block(inner)}{otherwise}"

    def loop(self, scope: Scope) -> str:
        together, i = self.choose_together(scope), self.fresh()
        inner = scope.inside(together)
        inner = replace(inner, loop=inner.together)
        if together == Together.GROUP and self.random.random() < 0.25:
            # The count is the same for all, though a compiler cannot see that.
            head = f"unsigned {i} = lid; {i} < 2 * n; {i} += n"
            inner = replace(inner, varying=(*inner.varying, i))
        else:
            count = f"{self.agreed(scope, together)} % 4 + {self.number(0, 1)}"
            head = f"unsigned {i} = 0, {i}n = {count}; {i} < {i}n; ++{i}"
            inner = replace(inner, uniform=(*inner.uniform, i, i))
        return f"for ({head}) {self.block(inner)}"

    def jump(self, scope: Scope) -> str:
        assert scope.loop is not None
        return f"if ({self.test(scope, scope.loop)}) {self.pick('break', 'continue')};"

    def exchange(self, scope: Scope) -> str:
        array = self.pick(*scope.free)
        place = self.pick("lid", "n - 1 - lid", f"(lid + {self.uniform(scope)} % 64) % n")
        free = tuple(other for other in scope.free if other != array)
        inner = replace(scope, readable=(*scope.readable, array), free=free, loop=None)
        read = f"v{self.random.randrange(3)} += {array}[({self.index(scope)}) % n];"
        body = self.block(inner.inside(Together.GROUP)) if self.random.random() < 0.6 else ""
        return f"{array}[{place}] = {self.value(scope)};\nsync(g);\n{read}\n{body}\nsync(g);"

    def collective(self, scope: Scope, group: str) -> str:
        v, value, u = self.pick("v0", "v1", "v2"), self.value(scope, 1), self.uniform(scope)
        size = f"unsigned({group}.get_local_linear_range())"
        operation = f"sycl::{self.pick('plus', 'maximum', 'bit_xor')}<unsigned>()"
        fold = self.pick("reduce", "inclusive_scan", "exclusive_scan")
        options = [
            f"{v} += sycl::{fold}_over_group({group}, {value}, {operation});",
            f"{v} += sycl::group_broadcast({group}, {value}, {u} % {size});",
            f"{v} += sycl::{self.pick('any', 'all')}_of_group({group}, {self.condition(scope)});",
            f"{v} += sycl::joint_reduce({group}, in, in + 1 + {u} % 50, {operation});",
        ]
        if group == "sg":
            lane = self.pick(f"sg.get_local_linear_id() + {u}", self.value(scope, 1))
            options += [f"{v} += sycl::select_from_group(sg, {value}, ({lane}) % {size});"] * 2
        else:
            options.append(f"u1 += sycl::reduce_over_group(g, {value}, {operation});")
            options.append(f"{v} += rotate(g, s.c, {value}, {u});")
            options.append(f"{v} += tally(g, s.c, {value});")
            options += ["sync(g);"] * 2
        return self.pick(*options)

    def statement(self, scope: Scope) -> str:
        self.budget -= 1
        makers: list[Callable[[Scope], str]] = [self.assign] * 2
        if self.budget > 0 and scope.depth < 4:
            makers += [self.branch, self.loop] * 2
        if scope.loop is not None and scope.together == scope.loop:
            makers.append(self.jump)
        if scope.together == Together.GROUP:
            makers.append(lambda scope: self.collective(scope, "g"))
            makers += [self.exchange] * (3 if scope.free else 0)
        if scope.together >= Together.SUB_GROUP and self.uses_sub_groups:
            makers += [lambda scope: self.collective(scope, "sg")] * 2
        return self.random.choice(makers)(scope)

    def block(self, scope: Scope) -> str:
        count = self.random.randint(1, 3) if self.budget > 0 else 1
        return "{\n" + "\n".join(self.statement(scope) for _ in range(count)) + "\n}"

    def kernel(self) -> str:
        scope = Scope(Together.ITEM if self.is_range else Together.GROUP)
        statements = []
        while self.budget > 0:
            statements.append(self.statement(scope))
        if self.random.random() < 0.3:
            statements.append(f"out[gid] += v0 + v1;\nif ({self.condition(scope)}) return;")
        size = self.sub_group if self.uses_sub_groups else 0
        attribute = f"[[sycl::reqd_sub_group_size({size})]]" if size else ""
        row = 0 if self.is_range or self.random.random() < 0.85 else int(self.pick("16", "24", "11"))
        if row:
            sizes = [[row], [3, row], [2, 2, row]][self.dimensions - 1]
            attribute += f" [[sycl::reqd_work_group_size({', '.join(map(str, sizes))})]]"
        kind, point = ("RANGE", "item") if self.is_range else ("GROUP", "nd_item")
        body = "\n".join(statements)
        return f"""
struct kernel{self.seed} : arguments {{
static constexpr int dimensions = {self.dimensions}, sub_group_size = {size}, row = {row};
static constexpr bool is_range = {str(self.is_range).lower()};
{attribute} void operator()(sycl::{point}<{self.dimensions}> it) const {{
BEGIN_{kind}_KERNEL
{body}
END_KERNEL
}}
}};
"""


def program(seeds: range) -> str:
    kernels = "".join(Generator(seed).kernel() for seed in seeds)
    calls = "".join(f"  check<kernel{seed}>(q, {seed});\n" for seed in seeds)
    return f'#include "{HARNESS.name}"\n{kernels}\nint main() {{\n  sycl::queue q;\n{calls}}}\n'


def compare(toolkit: Toolkit, seeds: range, folder: Path) -> list[str]:
    """Fails unless all paths agree on these kernels. Returns the paths that were compared."""
    source = folder / f"kernels{seeds.start}.cpp"
    source.write_text(program(seeds))
    split, fibers = source.with_suffix(".split"), source.with_suffix(".fibers")
    has_opencl = toolkit.has("opencl")
    common: list[Word] = [toolkit.driver, "-w", f"-I{HARNESS.parent}", source]
    targets = "-fsycl-targets=native_cpu" + ",spir64" * has_opencl
    flags = FLAGS[seeds.start // KERNELS_PER_FILE % len(FLAGS)]
    remarks = run(*common, *flags, "-Rpass=oxsycl", targets, "-o", split).stderr
    if "runs on fibers" in remarks or remarks.count("remark:") < len(seeds):
        others = "\n".join(line for line in remarks.splitlines() if "loop(s)" not in line)
        raise Failure(f"not every kernel of {source} took the compiled path:\n{others}")
    run(*common, "-O0", "-fsycl-targets=native_cpu", "-o", fibers)

    def output(backend: str, executable: Path, vector_level: int = 4) -> list[str]:
        env = {"OXSYCL_VECTOR_LEVEL": str(vector_level)}
        return toolkit.run_on(backend, executable, env=env).stdout.splitlines()

    lines = {"fibers": output("native_cpu", fibers), "compiled": output("native_cpu", split)}
    lines["compiled up to AVX2"] = output("native_cpu", split, 3)
    lines["compiled baseline"] = output("native_cpu", split, 1)
    if has_opencl:
        lines["opencl"] = output("opencl", split)
    if {int(line.split()[1]) for line in lines["fibers"]} != set(seeds):
        raise Failure(f"{fibers} did not run every kernel")
    wrong = [
        f"{name}: {line}\nfibers: {expected}"
        for name, found in lines.items()
        for expected, line in zip(lines["fibers"], found, strict=True)
        # OpenCL may cut a group into sub-groups differently when its rows are not whole ones.
        if line != expected and not (name == "opencl" and "ragged" in line)
    ]
    if wrong:
        raise Failure(f"the paths disagree on {source}:\n" + "\n".join(wrong))
    return list(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=500, help="how many kernels")
    parser.add_argument("--keep", type=Path, help="a folder to leave the programs in")
    options = parser.parse_args()
    end, failed = options.first + options.count, False
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for first in range(options.first, end, KERNELS_PER_FILE):
            seeds = range(first, min(first + KERNELS_PER_FILE, end))
            try:
                paths = compare(Toolkit.default(), seeds, folder)
                print(f"seeds {first} to {seeds[-1]} agree on: {', '.join(paths)}", flush=True)
            except Failure as failure:
                print(failure, flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
