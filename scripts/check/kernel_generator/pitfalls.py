"""Statements of the shapes that tempt a vectoriser to assume too much."""

from collections.abc import Callable

from .expressions import LIMITS, Expr, arithmetic, cast, number
from .statements import Statements
from .values import ARGUMENTS, IDS, INPUTS, Scope, Together


class Pitfalls(Statements):
    has_loop_with_entries = False

    def neighbours(self, scope: Scope) -> str:
        """Sums the neighbours that lie inside an image, which starts or ends at a guard page."""
        dx, dy, column, row = (self.name(prefix) for prefix in ("dx", "dy", "cx", "cy"))
        type, total = self.pick(*INPUTS), self.pick(*self.variables)
        image = self.pick(f"m.in_{type}", f"(m.in_{type} + m.size - m.items)")
        radius = self.pick("m.radius", "m.radius", "m.radius", "1", "2")
        loops = [f"for (i32 {d} = -{radius}; {d} <= {radius}; ++{d})" for d in (dx, dy)]
        tests = [f"{column} >= 0", f"{column} < it.columns", f"{row} >= 0", f"{row} < it.rows"]
        if self.chance(0.25):
            loops.reverse()
        if self.chance(0.3):
            self.random.shuffle(tests)
        wide = self.pick("u64", "u64", "u64", "i64", "i64", "i32")
        element = f"{image}[{wide}({row}) * it.columns + {column}]"
        use = f"{total} = u64({total}) * {self.pick(1, 3)} + {element};"
        if scope.depth > 0 and self.chance(0.2):
            use = f"{{\n{use}\n{self.loop_body(scope.inside(), Expr(dx, 'i32', -3, 3))}\n}}"
        place = f"const i32 {column} = i32(x) + {dx}, {row} = it.row + {dy};"
        return f"{loops[0]}\n{loops[1]} {{\n{place}\nif ({' && '.join(tests)}) {use}\n}}"

    def entries(self, scope: Scope, together: Together, block: Callable[[Scope], str]) -> str:
        """A loop, perhaps with another in it, and jumps that enter each at several places."""
        self.has_loop_with_entries = True
        fuel, head, tail = self.name("n"), self.name("L"), self.name("L")
        inner = [self.name("L") for _ in range(self.pick(0, 2, 2, 2, 3))]

        def jump(*targets: str) -> str:
            id, variable = cast(self.pick(*IDS), "i32"), self.pick(*self.variables)
            test = self.pick(f"{id} < 8", f"{id} == 0", f"{id} > m.p0", f"({variable} & 4) != 0")
            if together != Together.ITEM or self.chance(0.25):
                test = self.test(scope, together)
            return f"if ({test}) goto {self.pick(*targets)};"

        def labelled(label: str) -> str:
            return f"{label}: {block(scope.inside(together))}"

        lines = [f"i32 {fuel} = {self.times(scope, together)} + {self.pick(0, 2)};", jump(tail)]
        if inner:
            lines += [jump(*inner) for _ in range(self.pick(0, 1, 1, 2))]
            lines += [labelled(head), jump(*inner[1:], inner[-1], tail)]
            for label in inner:
                lines.append(labelled(label))
                if self.chance(0.15):
                    lines.append(f"if ({fuel}-- > 2) goto {self.pick(head, *inner)};")
            lines.append(f"if ({fuel}-- > 0) goto {inner[0]};")
        else:
            lines.append(labelled(head))
        lines += [labelled(tail), f"if ({fuel}-- > 0) goto {head};"]
        return "{\n" + "\n".join(lines) + "\n}"

    def stir(self, _: Scope) -> str:
        """A change that shows how often it ran, and has no pitfall of its own."""
        a, b = self.pick(*self.variables), self.pick(*self.variables)
        added = self.pick("1", f"m.in_u32[u32({b}) % 100]")
        return f"{a} = u64({a}) * {self.pick(3, 5, 7)} + {added};"

    def widening(self, scope: Scope) -> str:
        """Widens a signed value only where it is not negative, or where a sum cannot overflow."""
        id, name = cast(self.pick(*IDS), "i32"), self.name("c")
        uniform, other = self.pick(*ARGUMENTS), self.pick(*ARGUMENTS)
        value = self.pick(f"{id} - {uniform}", f"{uniform} - {id}", f"2 * {id} - {uniform}")
        largest = LIMITS["i32"][1]
        test, narrow = self.pick(
            (f"{name} >= 0", name),
            (f"{name} > {self.pick(0, 3)}", name),
            (f"{name} < m.q", f"{name} + ({largest} - m.q)"),
        )
        wide = f"i64({narrow}) * {self.pick(1, 3, 5, -2)} + {other}"
        use = f"h += {test} ? {wide} : 77;"
        if self.chance(0.4):
            i = self.name("n")
            use = f"for (i32 {i} = 0; {i} < (m.q & 7); ++{i})\n"
            use += f"if ({test} && m.in_u8[{i}] & 1) h = h * 3 + ({wide});"
        return f"{{\nconst i32 {name} = {value};\n{use}\n}}"

    def guard(self, scope: Scope) -> str:
        """Arithmetic that is defined, or simpler, only because of a test of its operand."""
        e, name = self.index(scope), self.name("c")
        if self.chance(0.5):
            id = cast(self.pick(*IDS), self.pick("i32", "u32"))
            e = arithmetic(id, self.pick("+", "-"), self.pick(*ARGUMENTS))
        lowest, highest = LIMITS[e.type]
        edge = self.pick(0, 0, 0, 0, lowest, highest)
        if edge:
            near = edge - self.pick(3, 9, 20) if edge > 0 else edge + 9
            e = cast(arithmetic(e, "+", number(near)), e.type)
        bound = min(max(edge + self.pick(0, 0, 0, 1, 5, 16, 21, -5, -16), lowest + 1), highest)
        above = self.chance(0.5)
        if lowest < 0 and self.chance(0.3):
            bound, above = 0, True
        if above:
            tested = Expr(name, e.type, max(e.low, bound), max(e.high, bound))
        else:
            tested = Expr(name, e.type, min(e.low, bound - 1), min(e.high, bound - 1))

        known = tested
        steps = self.pick("", "wide", "- wide").split()
        steps += self.random.sample("+ - * * << >> | % cast".split(), self.pick(1, 2))
        for step in steps:
            if step == "wide":
                known = cast(known, self.pick("i64", "u64"))
            else:
                other = self.pick(self.constant(), number(bound), ARGUMENTS[0])
                known = self.combine(scope, known, step, other)
        use = self.gather(known) if self.chance(0.3) else known
        body = self.pick(f"{self.pick(*self.variables)} = {use};", f"h += {use};", f"h ^= {use};")
        if self.chance(0.3):
            body += f"\n{self.block(scope.inside().knowing(tested), 1)}"
        test = f"{name} {'>=' if above else '<'} {cast(number(bound), e.type)}"
        return f"{{\nconst {e.type} {name} = {e};\nif ({test}) {{\n{body}\n}}\n}}"

    def aliases(self, scope: Scope) -> str:
        """Strided accesses whose order matters, since two pointers are equal."""
        lines: list[str] = []
        for slot in self.random.sample(range(self.cells_per_item), self.cells_per_item):
            source = self.cell("same_cells") if lines or self.chance(0.3) else self.pick(*IDS)
            lines.append(f"{self.cell('cells', slot)} = {source} * 3 + u32({self.index(scope, 0)});")
        return "\n".join(lines)
