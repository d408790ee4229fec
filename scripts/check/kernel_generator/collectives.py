"""Barriers, local memory, and the algorithms of groups and sub-groups."""

from dataclasses import replace

from .pitfalls import Pitfalls
from .values import Scope, Together

# The harness has room for these in local memory.
LOCAL_ARRAYS = (0, 1)


class Collectives(Pitfalls):
    def algorithm(self, scope: Scope, group: str) -> str:
        """A call that gives a `u32`. `group` is `it.all` or `it.sub`."""
        together = Together.GROUP if group == "it.all" else Together.SUB_GROUP
        value, agreed = self.value(scope, 1), self.agreed(scope, together)
        operation = f"sycl::{self.pick('plus', 'plus', 'maximum', 'bit_xor')}<u32>()"
        call = self.pick(
            f"reduce({value}, {operation})",
            f"{self.pick('inclusive', 'exclusive')}_scan({value}, {operation})",
            f"broadcast({value}, {agreed})",
            f"{self.pick('any', 'all')}_of({self.condition(scope)})",
            f"joint_reduce(m.in_u32, 1 + {agreed} % 50, {operation})",
        )
        return f"{group}.{call}"

    def sub_group_statement(self, scope: Scope) -> str:
        variable, value = self.pick(*self.variables), self.value(scope, 1)
        if self.chance(0.4):
            return f"{variable} ^= it.sub.select({value}, {self.index(scope)});"
        if scope.depth > 0 and self.chance(0.2):
            vote = f"it.sub.any_of({self.condition(scope, 0)})"
            return f"if ({vote}) {self.block(scope.inside(Together.SUB_GROUP))}"
        return f"{variable} ^= {self.algorithm(scope, 'it.sub')};"

    def exchange(self, scope: Scope) -> str:
        """Fills a local array, which all may read until the next barrier."""
        array = self.pick(*(each for each in LOCAL_ARRAYS if each not in scope.published))
        moved = f"(l + {self.agreed(scope, Together.GROUP)} % 64) % it.items"
        at = self.pick("l", "l", "it.items - 1 - l", moved)
        inner = replace(scope.inside(Together.GROUP), published=(*scope.published, array), loop=None)
        lines = [f"it.write({array}, {at}, {self.value(scope, 1)});", "it.barrier();"]
        lines.append(f"{self.pick(*self.variables)} ^= {self.published(inner)};")
        if scope.depth > 0 and self.chance(0.5):
            lines.append(self.block(inner))
        return "\n".join([*lines, "it.barrier();"])

    def bounded(self, scope: Scope) -> str:
        """Work between two barriers that only the first work-items do, as in a tree reduction."""
        bound, type = self.name("c"), self.pick("u32", "i32", "u64")
        agreed = self.agreed(scope, Together.GROUP)
        limit = self.pick(f"{agreed} % 40", f"m.in_u8[l / {self.pick(4, 16, 32)} + y] % 64")
        id = f"{type}({self.pick('l', 'lx', 'x', '2 * lx + 1', 'l / 2')})"
        test = self.pick(f"{id} < {bound}", f"{bound} >= {id}", f"{id} == 0", f"{id} > {bound}")
        work = f"if ({test}) {self.output(scope, 'u32')} += {self.value(scope, 1)};"
        return f"{{\nconst {type} {bound} = {limit};\nit.barrier();\n{work}\nit.barrier();\n}}"

    def group_statement(self, scope: Scope) -> str:
        kind = self.pick(*"barrier barrier exchange exchange bounded algorithm call agree".split())
        variable, value = self.pick(*self.variables), self.value(scope, 1)
        agreed = self.agreed(scope, Together.GROUP)
        if kind == "exchange" and len(scope.published) < len(LOCAL_ARRAYS):
            return self.exchange(scope)
        if kind == "bounded":
            return self.bounded(scope)
        if kind == "algorithm":
            return f"{variable} ^= {self.algorithm(scope, 'it.all')};"
        if kind == "call":
            return f"{variable} ^= it.{self.pick(f'rotate({value}, {agreed})', f'tally({value})')};"
        if kind == "agree":
            return f"u += {self.pick(agreed, f'it.all.reduce({value}, sycl::plus<u32>())')};"
        return "it.barrier();"
