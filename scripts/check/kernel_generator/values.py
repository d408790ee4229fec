"""Random indices, values and conditions, made of what is in scope."""

import enum
import random
from dataclasses import dataclass, replace
from typing import TypeVar

from .expressions import INTEGERS, Expr, arithmetic, bitwise, cast, common, division, either
from .expressions import full, number, shift

# The harness has the same numbers.
INPUT_SIZE, MAX_ITEMS = 4096, 512
INPUTS = ("u8", "i16", "i32", "i32", "u32", "i64")
OUTPUTS = ("u8", "i16", "u32", "i64")
INDEX_TYPES = ("i32", "i32", "i32", "u32", "i64", "u64", "u64", "i16", "u8")
IDS = tuple(Expr(name, "u64", 0, MAX_ITEMS) for name in "x x x lx lx lx g l y".split())
ARGUMENTS = (*(Expr(f"m.p{i}", "i32", -8, 40) for i in range(3)), Expr("m.q", "i32", 1, 64))
POSITIVE = ARGUMENTS[-1]
IDIOMS = """rotated saturated distance compared overflows limited swapped high_half wide_sum real
    real looked_up vectors vectors bytes_moved flags series sycl::add_sat sycl::sub_sat
    sycl::mul_hi sycl::rhadd""".split()
FIELDS = {
    **{"a": "i8", "b": "u16", "c": "i32", "d": "i64"},
    **{"e[0]": "u8", "e[2]": "u8", "f": "i32", "g": "u16"},
}

T = TypeVar("T")


class Together(enum.IntEnum):
    """Which work-items are certain to reach a statement together."""

    ITEM = 0
    SUB_GROUP = 1
    GROUP = 2


@dataclass(frozen=True)
class Scope:
    together: Together
    depth: int
    """How many more statements may be nested here."""
    small: tuple[Expr, ...] = ()
    """Counters and constants, whose ranges are known."""
    agreed: tuple[str, ...] = ()
    """Numbers that are the same for all the work-items that are together."""
    published: tuple[int, ...] = ()
    """The local arrays that nobody writes here."""
    loop: Together | None = None
    """Who must leave the innermost loop together, if it may be left here."""
    exits: tuple[str, ...] = ()
    """Labels that a work-item may jump forward to."""

    def inside(self, together: Together = Together.ITEM) -> "Scope":
        return replace(self, together=min(self.together, together), depth=self.depth - 1)

    def knowing(self, value: Expr) -> "Scope":
        return replace(self, small=(*self.small, value, value))


@dataclass(frozen=True)
class Array:
    name: str
    type: str
    length: int


class Values:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = 0
        self.variables: list[Expr] = []
        self.arrays: list[Array] = []
        self.records: list[str] = []
        self.own_indices = {type: self.own_index() for type in OUTPUTS}
        self.cells_per_item = self.pick(2, 2, 3, 4)

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def own_index(self) -> str:
        """An index that no two work-items share. SLOT stands for any number."""
        k, g = self.pick(2, 3, 4, 5), self.pick("g", "i32(g)", "u32(g)")
        return self.pick(
            g,
            f"{g} * {k} + u32(SLOT) % {k}",
            f"{g} * {k} + {k - 1}",
            f"m.items - 1 - {g}",
            f"{g} ^ m.q",
            f"{g} ^ {k}",
            f"({g} + m.q) % m.items",
            f"{g} * 7 % 521",
            f"{g} + m.q",
            f"({g} + m.p0 + 500) & {MAX_ITEMS - 1}",
            f"u32(SLOT) % {k} * {MAX_ITEMS} + {g}",
        )

    def constant(self, large: bool = False) -> Expr:
        if large and self.chance(0.4):
            edge = 1 << self.pick(7, 8, 15, 16, 31, 32, 63)
            near = edge - self.pick(3, 9, 20)
            return number(self.pick(edge - 1, near, 1 - edge, self.random.randrange(edge)))
        small = (0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 32, 48, 100, 120, 250, -1, -3, -16)
        return number(self.pick(*small))

    def index(self, scope: Scope, depth: int = 2) -> Expr:
        """Mostly a function of the ids, in the forms that the vectoriser looks for."""
        if depth == 0 or self.chance(0.15):
            if scope.small and self.chance(0.4):
                return self.pick(*scope.small)
            return cast(self.pick(*IDS), self.pick(*INDEX_TYPES))
        a = self.index(scope, depth - 1)
        uniform = self.pick(*ARGUMENTS)
        b = self.pick(self.constant(self.chance(0.3)), uniform, uniform, self.index(scope, 0))
        kind = self.pick(*"+ + + - - reversed * ^ & | >> << / % cast cast min ? tiled".split())
        if kind == "reversed":
            return arithmetic(b, "-", a)
        if kind == "*":
            return arithmetic(a, "*", self.pick(number(self.pick(2, 3, 4, -1, -2, 16)), b))
        if kind == "tiled":
            row = arithmetic(division(a, "/", number(16)), "*", number(20))
            return arithmetic(row, "+", division(a, "%", number(16)))
        if kind in ("/", "%"):
            b = self.pick(POSITIVE, number(self.pick(2, 3, 16, 20, 32, 100)), b)
        return self.combine(scope, a, kind, b)

    def combine(self, scope: Scope, a: Expr, kind: str, b: Expr) -> Expr:
        if kind in ("+", "-", "*"):
            return arithmetic(a, kind, b)
        if kind in ("&", "|", "^"):
            return bitwise(a, kind, b)
        if kind in ("/", "%"):
            return division(a, kind, b)
        if kind in ("<<", ">>"):
            if self.chance(0.3):
                return shift(a, kind, bitwise(b, "&", number(self.pick(3, 7, 31))))
            return shift(a, kind, number(self.pick(1, 1, 2, 3, 4, 5, 8, int(common(a)[1:]) - 1)))
        if kind == "cast":
            return cast(a, self.pick(*INTEGERS))
        type = common(a, b)
        if kind == "min":
            return either(f"std::{self.pick('min', 'max')}<{type}>({a}, {b})", a, b)
        return either(f"({self.condition(scope, 0)} ? {cast(a, type)} : {cast(b, type)})", a, b)

    def gather(self, at: Expr) -> Expr:
        """An element of an input, with `at` brought into its bounds."""
        type = self.pick(*INPUTS)
        array = f"m.in_{type}"
        if 0 <= at.low and at.high < INPUT_SIZE:
            return full(self.pick(*[f"{array}[{at}]"] * 3, f"{array}[m.size - 1 - {at}]"), type)
        at = cast(at, common(at))
        text = self.pick(
            f"guarded({array}, {at}, m.{self.pick('size', 'q')})",
            f"guarded({array} + m.size - m.q, {at}, m.q)",
            f"{array}[{at} & {self.pick(31, 255, INPUT_SIZE - 1)}]",
            f"{array}[u32({at}) % m.{self.pick('size', 'q')}]",
            f"{array}[std::clamp<{at.type}>({at}, 0, m.size - 1)]",
        )
        return full(text, type)

    def output(self, scope: Scope, type: str) -> Expr:
        index = self.own_indices[type].replace("SLOT", self.index(scope, 1).text)
        return full(f"m.out_{type}[{index}]", type)

    def cell(self, pointer: str, slot: int | None = None) -> Expr:
        """One of the work-item's own cells. The pointers `cells` and `same_cells` are equal."""
        count = self.cells_per_item
        at = self.pick(*range(count), *range(count), f"m.q % {count}") if slot is None else slot
        return full(f"m.{pointer}[{count} * g + {at}]", "u32")

    def place(self, scope: Scope) -> Expr:
        """Something of the work-item's own, to read or to assign."""
        kind = self.random.random()
        if kind < 0.25 and self.arrays:
            array = self.pick(*self.arrays)
            at = self.pick(self.index(scope, 1), self.pick(*self.variables), POSITIVE, number(1))
            return full(f"{array.name}[u32({at}) % {array.length}]", array.type)
        if kind < 0.4 and self.records:
            field = self.pick(*FIELDS)
            return full(f"{self.pick(*self.records)}.{field}", FIELDS[field])
        if kind > 0.95:
            return self.cell(self.pick("cells", "same_cells"))
        if kind > 0.82:
            return self.output(scope, self.pick(*OUTPUTS))
        return self.pick(*self.variables)

    def published(self, scope: Scope) -> Expr:
        """What some work-item of the group has put in local memory."""
        at = self.pick(*[f"u32({self.index(scope)}) % it.items"] * 3, "0", "l")
        return full(f"it.read({self.pick(*scope.published)}, {at})", "u32")

    def leaf(self, scope: Scope) -> Expr:
        if scope.published and self.chance(0.25):
            return self.published(scope)
        kind = self.random.random()
        if kind < 0.45 and self.variables:
            place = self.place(scope)
            # The plus keeps a reference from binding to a bit field.
            return full(f"{place.type}(+{place})", place.type) if "." in place.text else place
        if kind < 0.65:
            return self.gather(self.index(scope))
        if kind < 0.85:
            return self.index(scope)
        agreed = [full(f"u32({name})", "u32") for name in scope.agreed]
        return self.pick(self.constant(large=True), ARGUMENTS[0], *agreed[-2:])

    def value(self, scope: Scope, depth: int = 2) -> Expr:
        if depth == 0 or self.chance(0.15):
            return self.leaf(scope)
        a = self.value(scope, depth - 1)
        kinds = "+ + - * & | ^ ^ << >> / % cast cast min ? gather bits idiom idiom idiom"
        kind, type = self.pick(*kinds.split()), self.pick(*INTEGERS)
        if kind == "gather":
            return self.gather(a)
        if kind == "bits":
            call = self.pick("popcount", "clz", "ctz")
            return Expr(f"i32(sycl::{call}({type}({a})))", "i32", 0, 64)
        b = self.value(scope, depth - 1)
        if kind != "idiom":
            return self.combine(scope, a, kind, b)
        call = self.pick(*IDIOMS)
        if call.startswith("sycl"):
            return full(f"{call}({cast(a, type)}, {cast(b, type)})", type)
        variant = f", {self.random.randrange(8)}" if call in ("real", "vectors") else ""
        return full(f"{call}<{type}{variant}>({a}, {b})", type)

    def condition(self, scope: Scope, depth: int = 1) -> str:
        if depth and self.chance(0.3):
            a, b = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
            return f"({a} {self.pick('&&', '||')} {b})"
        kind, compare = self.random.random(), self.pick("<", "<", ">", "<=", ">=", "==", "!=")
        if kind < 0.15:
            return f"{self.pick(*ARGUMENTS)} {compare} {self.constant()}"
        if kind < 0.6 or not depth:
            bound = self.pick(self.constant(), *ARGUMENTS[:2])
            return f"{self.index(scope, depth)} {compare} {bound}"
        if kind < 0.85:
            return f"({self.value(scope, 1)} & {self.pick(1, 2, 3, 4)}) {self.pick('==', '!=')} 0"
        return f"{self.value(scope, 1)} {compare} {self.value(scope, 0)}"

    def agreed(self, scope: Scope, together: Together) -> str:
        """A `u32` that is the same for those work-items, where they are together."""
        if together == Together.ITEM:
            return f"u32({self.value(scope, 1)})"
        names = ("m.p0", "m.q", "it.group", *scope.agreed, *scope.agreed)
        a, b = (f"u32({self.pick(*names)})" for _ in range(2))
        text = self.pick(a, a, f"({a} {self.pick('+', '^', '*')} {b})", f"m.in_u32[{a} % 64]")
        return text if together == Together.GROUP else f"(it.sub_group + {text})"

    def test(self, scope: Scope, together: Together) -> str:
        """A condition that those work-items agree on."""
        if together == Together.ITEM:
            return self.condition(scope)
        return f"{self.agreed(scope, together)} % {self.pick(2, 3, 4)} {self.pick('==', '!=')} 0"
