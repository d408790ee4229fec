"""Random assignments, branches, loops and jumps."""

import abc
from dataclasses import replace

from .expressions import Expr
from .values import INPUTS, Scope, Together, Values


class Statements(Values, abc.ABC):
    may_return = False
    """Whether a work-item may leave early, which it must not do before a barrier."""

    @abc.abstractmethod
    def statement(self, scope: Scope) -> str:
        """A statement of any kind."""

    def statements(self, scope: Scope, count: int) -> str:
        lines = []
        for _ in range(count):
            if self.chance(0.1):
                known, name = self.index(scope), self.name("c")
                lines.append(f"const {known.type} {name} = {known};")
                scope = scope.knowing(replace(known, text=name))
            lines.append(self.statement(scope))
        return "\n".join(lines)

    def block(self, scope: Scope, count: int | None = None) -> str:
        return f"{{\n{self.statements(scope, count or self.pick(1, 1, 2, 3))}\n}}"

    def loop_body(self, scope: Scope, counter: Expr | None = None) -> str:
        """`scope` is that of the body."""
        scope = replace(scope, loop=scope.together)
        return self.block(scope.knowing(counter) if counter else scope)

    def assignment(self, scope: Scope) -> str:
        place = self.place(scope)
        if self.chance(0.25):
            return f"{place} = {self.pick(self.index(scope), self.value(scope))};"
        return f"{place} = {self.combine(scope, place, self.pick('+', '^', '-'), self.value(scope))};"

    def jump(self, scope: Scope) -> str:
        """A conditional jump, or an assignment where there is nowhere to go."""
        variable = self.pick(*self.variables)
        jumps = ["break", "continue"] * 2 * (scope.loop == scope.together)
        if scope.together == Together.ITEM:
            jumps += [f"goto {label}" for label in scope.exits]
            jumps += [f"return {variable}"] * self.may_return
        if not jumps:
            return self.assignment(scope)
        # A value that is set on the way out tells the exits apart.
        last = self.pick("", "", f"{variable} = {self.agreed(scope, Together.GROUP)} / m.q;\n")
        test = self.test(scope, self.pick(scope.together, scope.together, Together.GROUP))
        return f"if ({test}) {{\n{last}{self.pick(*jumps)};\n}}"

    def atomic(self, scope: Scope) -> str:
        first, call = self.pick((0, "add"), (8, "max"), (16, "xor"))
        at = self.pick("0", f"({self.index(scope, 1)} & 7)")
        return f"it.atomic(m.counters[{first} + {at}]).fetch_{call}({self.value(scope, 1)});"

    def record_change(self, scope: Scope) -> str:
        a, b = self.pick(*self.records), self.pick(*self.records)
        return self.pick(
            f"{a} = stirred({b}, {self.value(scope, 1)});",
            f"std::swap({a}, {b});",
            f"({self.condition(scope)} ? {a} : {b}).c ^= {self.value(scope, 1)};",
        )

    def array_change(self, scope: Scope) -> str:
        array = self.pick(*self.arrays)
        start, end = array.name, f"{array.name} + {array.length}"
        middle = f"{start} + u32({self.value(scope, 0)}) % {array.length}"
        filling = self.pick("0", "7", f"p[0] ^ *{start}")
        return self.pick(
            f"for (auto *p = {middle}; p != {end}; ++p) *p = {filling};",
            f"for (auto *p = {middle}; p != {start}; --p) *p = p[-1];",
            f"std::reverse({middle}, {end});",
        )

    def pointer_change(self, scope: Scope) -> str:
        """Changes a variable whose address is taken."""
        variable, value = self.pick(*self.variables), self.value(scope, 1)
        if self.chance(0.6):
            return f"bump(&{variable}, {value});"
        target = f"{self.condition(scope, 0)} ? &t : &{self.output(scope, 'u32')}"
        change = f"*p {self.pick('+=', '^=')} u32({value});"
        return f"{{\nu32 t = {variable}, *p = {target};\n{change}\n{variable} ^= t;\n}}"

    def simple(self, scope: Scope) -> str:
        """A statement with no block in it."""
        makers = [self.assignment] * 10 + [self.jump] * 4 + [self.atomic, self.pointer_change]
        makers += [self.record_change] * 2 * bool(self.records)
        makers += [self.array_change] * bool(self.arrays)
        return self.pick(*makers)(scope)

    def branch(self, scope: Scope, together: Together) -> str:
        """Here and below, `together` are the work-items that take the same way."""
        inner = scope.inside(together)
        otherwise = f" else {self.block(inner)}" if self.chance(0.4) else ""
        return f"if ({self.test(scope, together)}) {self.block(inner)}{otherwise}"

    def switch(self, scope: Scope, together: Together) -> str:
        inner = replace(scope.inside(together), loop=None)
        labels = [f"case {n}" for n in self.random.sample(range(7), self.pick(2, 3, 4))]
        cases = [
            f"{label}: {self.block(inner, 1)}{self.pick(' break;', ' break;', '')}\n"
            for label in [*labels, "default"]
        ]
        return f"switch ({self.agreed(scope, together)} % 7) {{\n{''.join(cases)}}}"

    def times(self, scope: Scope, together: Together) -> str:
        """An `i32` from 0 to 7, and only to 3 where the loop may hold barriers."""
        options = [str(self.pick(2, 3)), f"i32({self.agreed(scope, together)} & 3)"]
        if together == Together.ITEM:
            options += ["(m.q & 7)", f"i32({self.index(scope, 1)} & 7)"]
        return self.pick(*options)

    def counted_loop(self, scope: Scope, together: Together) -> str:
        i, end, type = self.name("n"), self.name("e"), self.pick("i32", "i32", "i64", "i8")
        head = self.pick(
            f"{i} = 0; {i} < {end}; ++{i}",
            f"{i} = {end}; {i} > 0; --{i}",
            f"{i} = -{end}; {i} <= 1; {i} += 2",
        )
        inner = scope.inside(together)
        if together == Together.GROUP:
            inner = replace(inner, agreed=(*inner.agreed, i))
        body = self.loop_body(inner, Expr(i, type, -7, 7))
        return f"for ({type} {end} = {self.times(scope, together)}, {head}) {body}"

    def strided_loop(self, scope: Scope, together: Together) -> str:
        """A loop that starts at the work-item's id."""
        i, type = self.name("n"), self.pick("i32", "u32", "u64", "i64")
        if together == Together.ITEM:
            start, end = self.pick("lx", "l", "x"), "m.q + 30"
            step, counter = self.pick("16", "23", "it.width"), Expr(i, type, 0, 94)
        else:
            # All work-items go round twice, though a compiler cannot see that.
            start, end, step, counter = "l", "2 * it.items", "it.items", Expr(i, type, 0, 1024)
        body = self.loop_body(scope.inside(together), counter)
        return f"for ({type} {i} = {start}; {i} < {type}({end}); {i} += {step}) {body}"

    def shrinking_loop(self, scope: Scope, together: Together) -> str:
        i = self.name("n")
        start = f"{self.agreed(scope, together)} & {63 if together == Together.ITEM else 7}"
        step = self.pick(">>= 1", f"&= {i} - 1", "/= 3")
        body = self.loop_body(scope.inside(together), Expr(i, "u32", 0, 63))
        return f"for (u32 {i} = {start}; {i}; {i} {step}) {body}"

    def do_loop(self, scope: Scope, together: Together) -> str:
        i = self.name("n")
        body = self.loop_body(scope.inside(together), Expr(i, "i32", 0, 3))
        return f"{{\ni32 {i} = 0;\ndo {body} while (++{i} < 4 && {self.test(scope, together)});\n}}"

    def pointer_loop(self, scope: Scope, together: Together) -> str:
        p, end, type = self.name("p"), self.name("e"), self.pick(*INPUTS)
        at, variable = self.index(scope), self.pick(*self.variables)
        start = f"m.in_{type} + ({at}{'' if 0 <= at.low and at.high < 2048 else ' & 511'})"
        head = f"const {type} *{p} = {start}, *{end} = {p} + {self.times(scope, together)}"
        use = f"{variable} = u64({variable}) * 3 + *{p};"
        body = self.loop_body(scope.inside(together))
        return f"for ({head}; {p} != {end}; ++{p}) {{\n{use}\n{body}\n}}"

    def goto_loop(self, scope: Scope, together: Together) -> str:
        i, label = self.name("n"), self.name("L")
        start, body = f"i32 {i} = {self.times(scope, together)};", self.block(scope.inside(together))
        return f"{{\n{start}\n{label}: {body}\nif ({i}-- > 0) goto {label};\n}}"

    def skippable(self, scope: Scope) -> str:
        """A block that work-items may leave from any depth."""
        label = self.name("L")
        return f"{self.block(replace(scope.inside(), exits=(*scope.exits, label)), 2)}\n{label}:;"

    def compound(self, scope: Scope, together: Together) -> str:
        if together == Together.ITEM and self.chance(0.07):
            return self.skippable(scope)
        makers = [self.branch] * 5 + [self.counted_loop] * 3 + [self.switch, self.strided_loop]
        makers += [self.shrinking_loop, self.do_loop, self.pointer_loop, self.goto_loop]
        return self.pick(*makers)(scope, together)
