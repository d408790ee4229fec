"""Whole kernels, the sizes that they are launched with, and the program around them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .collectives import Collectives
from .expressions import INTEGERS, cast, full
from .values import MAX_ITEMS, Array, Scope, Together

# Seeds take these in turn. A kernel that is not mixed holds one pitfall and little else, so that
# its name tells what went wrong.
THEMES = ("neighbours", "entries", "widening", "aliases", *["mixed"] * 21)


@dataclass(frozen=True)
class Launch:
    """Sizes in three dimensions, the fastest last."""

    size: tuple[int, ...]
    group: tuple[int, ...]

    def __str__(self) -> str:
        return braces([braces(self.size), braces(self.group)])


def braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


class Kernel(Collectives):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.seed, self.theme = seed, THEMES[seed % len(THEMES)]
        self.title = f"{self.theme}_{seed}"
        self.dimensions = self.pick(1, 1, 2, 2, 3)
        self.has_groups = self.theme != "aliases" and self.chance(0.7)
        self.has_barriers = self.theme == "mixed" and self.has_groups and self.chance(0.5)
        self.may_return = not self.has_barriers
        self.sub_group_size = self.pick(0, 0, 0, 0, 4, 8, 16, 16, 32) if self.has_barriers else 0
        self.is_tiny = self.chance(0.5)
        self.requires_group_size = self.has_groups and self.chance(0.15)
        self.launches = self.choose_launches()
        self.budget = 20
        """How many more statements there may be before blocks stop nesting."""
        self.body = "\n".join([*self.declarations(), self.work(), *self.digest()])

    def choose_launches(self) -> list[Launch]:
        """Rows that are whole vectors of each width, and rows that are not."""
        rows = [self.pick(32, 32, 96), self.pick(16, 48), self.pick(8, 24), self.pick(11, 13, 27)]
        launches = []
        for row in [self.pick(*rows)] if self.requires_group_size else rows:
            others = [self.pick(1, 2, 3 if row < 96 else 2) for _ in range(self.dimensions - 1)]
            group = (1, 1, *others, row)[-3:]
            counts = (1, 1, *[self.pick(1, 2) for _ in others], self.pick(1, 2, 3))[-3:]
            size = tuple(count * length for count, length in zip(counts, group))
            if math.prod(size) > MAX_ITEMS:
                size = group
            launches.append(Launch(size, group if self.has_groups else size))
        return launches

    def declarations(self) -> Iterator[str]:
        scope, is_mixed = Scope(Together.ITEM, 0), self.theme == "mixed"
        for _ in range(self.pick(1, 2) if self.is_tiny else self.pick(2, 3, 4)):
            variable = full(self.name("v"), self.pick(*INTEGERS, "i32", "u32", "u64"))
            first = self.pick(self.index(scope), self.value(scope, 1), self.constant())
            yield f"{variable.type} {variable} = {first if is_mixed else 'm.in_u32[g]'};"
            self.variables.append(variable)
        if not is_mixed:
            return
        if self.chance(0.1 if self.is_tiny else 0.4):
            array = Array(self.name("a"), self.pick(*INTEGERS), self.pick(2, 3, 4, 7, 16))
            first = cast(self.value(scope, 1), array.type)
            yield f"{array.type} {array.name}[{array.length}] = {{{first}}};"
            self.arrays.append(array)
        for _ in range(0 if self.is_tiny else self.pick(0, 0, 0, 1, 2)):
            name = self.name("r")
            yield f"record {name} = stirred({{}}, {self.value(scope, 1)});"
            self.records.append(name)

    def work(self) -> str:
        flat = Scope(Together.ITEM, 0)
        if self.theme == "neighbours":
            return self.neighbours(flat)
        if self.theme == "entries":
            return self.entries(flat, Together.ITEM, self.stir)
        if self.theme == "widening":
            return self.widening(flat)
        if self.theme == "aliases":
            return self.aliases(flat)
        depth, count = 1 if self.is_tiny else self.pick(2, 2, 3), self.pick(2, 3, 4)
        if self.has_barriers:
            return self.statements(Scope(Together.GROUP, depth + 1, agreed=("u",)), count + 1)
        return self.statements(Scope(Together.ITEM, depth), count)

    def digest(self) -> Iterator[str]:
        """Makes the result depend on every variable."""
        yield from (f"h = h * 31 + {variable};" for variable in self.variables)
        yield from (f"for (auto each : {array.name}) h = h * 31 + each;" for array in self.arrays)
        yield from (f"h = h * 31 + digest({name});" for name in self.records)

    def statement(self, scope: Scope) -> str:
        self.budget -= 1
        if scope.together == Together.GROUP and self.chance(0.35):
            return self.group_statement(scope)
        if scope.together >= Together.SUB_GROUP and self.sub_group_size and self.chance(0.3):
            return self.sub_group_statement(scope)
        if scope.depth <= 0 or self.budget <= 0 or self.chance(0.35):
            return self.simple(scope)
        options = [Together.ITEM, Together.ITEM, Together.GROUP, scope.together, scope.together]
        together = self.pick(*options, *[Together.SUB_GROUP] * 2 * bool(self.sub_group_size))
        kind = self.random.random()
        if kind < 0.04:
            return self.neighbours(scope)
        if kind < 0.08:
            return self.widening(scope)
        if kind < 0.15:
            return self.entries(scope, together, lambda inner: self.block(inner, 1))
        if kind < (0.5 if self.is_tiny and not self.has_barriers else 0.25):
            return self.guard(scope)
        return self.compound(scope, together)

    def definition(self) -> str:
        attributes = ""
        if self.sub_group_size:
            attributes += f"[[sycl::reqd_sub_group_size({self.sub_group_size})]] "
        if self.requires_group_size:
            sizes = ", ".join(map(str, self.launches[0].group[-self.dimensions :]))
            attributes += f"[[sycl::reqd_work_group_size({sizes})]] "
        point = f"sycl::{'nd_item' if self.has_groups else 'item'}<{self.dimensions}>"
        base = "group_kernel" if self.has_groups else "range_kernel"
        return f"""struct {self.title} : {base}<{self.dimensions}> {{
template <class Item> static u64 run(Item it, const memory &m) {{
const u64 x = it.x, y = it.y, g = it.g, lx = it.lx, l = it.l;
u64 h = 0;
u32 u = m.p1;
{self.body}
return h + u;
}}
{attributes}void operator()({point} item) const {{ start<{self.title}>(item); }}
}};
"""

    def description(self) -> str:
        """The C++ that tells the harness about it."""
        entries = str(self.has_loop_with_entries).lower()
        arguments = f"{self.seed}, {self.sub_group_size}, {entries}, {braces(self.launches)}"
        return f'describe<{self.title}>("{self.title}", {arguments}),'


def indented(text: str) -> Iterator[str]:
    depth = 0
    for line in text.splitlines():
        yield "  " * (depth - line.startswith("}")) + line
        depth += line.count("{") - line.count("}")


def program(kernels: list[Kernel]) -> str:
    definitions = "\n".join(kernel.definition() for kernel in kernels)
    cases = "\n".join(kernel.description() for kernel in kernels)
    main = f"int main() {{\nreturn check_all({{\n{cases}\n}});\n}}"
    return "\n".join(indented(f'#include "harness.hpp"\n\n{definitions}\n{main}')) + "\n"
