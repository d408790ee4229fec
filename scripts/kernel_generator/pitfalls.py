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
        radius = self.pick("(m.q & 1) + 1", "m.q & 3", "1", "2")
        loops = [f"for (i32 {d} = -({radius}); {d} <= ({radius}); ++{d})" for d in (dx, dy)]
        tests = [f"{column} >= 0", f"{column} < it.columns", f"{row} >= 0", f"{row} < it.rows"]
        self.random.shuffle(loops)
        if self.chance(0.5):
            self.random.shuffle(tests)
        wide = self.pick("u64", "u64", "i64", "i32")
        element = f"{image}[{wide}({row}) * it.columns + {column}]"
        use = f"{total} = u64({total}) * {self.pick(1, 3)} + {element};"
        if scope.depth > 0 and self.chance(0.2):
            use = f"{{\n{use}\n{self.loop_body(scope.inside(), Expr(dx, 'i32', -3, 3))}\n}}"
        place = f"const i32 {column} = i32(x) + {dx}, {row} = it.row + {dy};"
        return f"{loops[0]}\n{loops[1]} {{\n{place}\nif ({' && '.join(tests)}) {use}\n}}"

    def entries(self, scope: Scope, together: Together, block: Callable[[Scope], str]) -> str:
        """Blocks with jumps between them, which make nested loops that have several entries."""
        self.has_loop_with_entries = True
        fuel, labels = self.name("n"), [self.name("L") for _ in range(self.pick(2, 3, 4, 4))]
        lines = [f"i32 {fuel} = {self.times(scope, together)} + {self.pick(0, 2)};"]
        for at, label in enumerate(labels):
            if labels[at + 1 :] and (at == 0 or self.chance(0.6)):
                lines.append(f"if ({self.test(scope, together)}) goto {self.pick(*labels[at + 1 :])};")
            lines.append(f"{label}: {block(scope.inside(together))}")
            if at == len(labels) - 1:
                lines.append(f"if ({fuel}-- > 0) goto {labels[0]};")
            elif at > 0 and self.chance(0.7):
                more = self.pick(f"{fuel}-- > 0", f"{self.test(scope, together)} && {fuel}-- > 0")
                lines.append(f"if ({more}) goto {self.pick(*labels[:at])};")
        return "{\n" + "\n".join(lines) + "\n}"

    def stir(self, _: Scope) -> str:
        """A change that shows how often it ran, and has no pitfall of its own."""
        a, b = self.pick(*self.variables), self.pick(*self.variables)
        return f"{a} = u64({a}) * {self.pick(3, 5, 7)} + m.in_u32[u32({b}) % 100];"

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
            use = f"for (i32 {i} = 0; {i} < (m.q & 7); ++{i})\nif ({test} && m.in_u8[{i}] & 1) h = h * 3 + ({wide});"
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
        value = self.index(scope, 1)
        return f"{self.cell()} = {self.pick(self.cell(), self.cell(), number(7))} * 3 + u32({value});"
