"""C++ integer expressions that know their type and their range of values."""

import operator
from dataclasses import dataclass

LIMITS = {
    **{f"i{bits}": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
}
INTEGERS = tuple(LIMITS)
RANKS = ("i32", "u32", "i64", "u64")


@dataclass(frozen=True)
class Expr:
    text: str
    type: str
    low: int
    high: int

    def __str__(self) -> str:
        return self.text


def full(text: str, type: str) -> Expr:
    """An expression that may have any value of its type."""
    return Expr(text, type, *LIMITS[type])


def fits(type: str, low: int, high: int) -> bool:
    return LIMITS[type][0] <= low and high <= LIMITS[type][1]


def wrapped(text: str, type: str, low: int, high: int) -> Expr:
    """An expression with that range, unless its type makes it wrap."""
    return Expr(text, type, low, high) if fits(type, low, high) else full(text, type)


def cast(e: Expr, type: str) -> Expr:
    return e if e.type == type else wrapped(f"{type}({e})", type, e.low, e.high)


def number(n: int) -> Expr:
    type = "i32" if abs(n) < 1 << 31 else "i64" if n < 1 << 63 else "u64"
    if n == LIMITS["i64"][0]:
        return Expr("INT64_MIN", type, n, n)
    text = str(n) + {"i32": "", "i64": "L", "u64": "UL"}[type]
    return Expr(f"({text})" if n < 0 else text, type, n, n)


def common(*operands: Expr) -> str:
    """The type that C++ computes in."""
    return max((e.type for e in operands if e.type in RANKS), key=RANKS.index, default="i32")


def unsigned(type: str) -> str:
    return f"u{type[1:]}"


def arithmetic(a: Expr, op: str, b: Expr) -> Expr:
    """A sum, difference or product. It is computed as unsigned if it might overflow."""
    type = common(a, b)
    x, y = cast(a, type), cast(b, type)
    apply = {"+": operator.add, "-": operator.sub, "*": operator.mul}[op]
    ends = [apply(p, q) for p in (x.low, x.high) for q in (y.low, y.high)]
    if type != unsigned(type) and not fits(type, min(ends), max(ends)):
        return full(f"{type}({unsigned(type)}({a}) {op} {unsigned(type)}({b}))", type)
    return wrapped(f"({a} {op} {b})", type, min(ends), max(ends))


def bitwise(a: Expr, op: str, b: Expr) -> Expr:
    type, text = common(a, b), f"({a} {op} {b})"
    x, y = cast(a, type), cast(b, type)
    if op == "&" and y.low >= 0:
        return Expr(text, type, 0, y.high)
    limit = 1 << max(abs(n) for n in (x.low, x.high, y.low, y.high)).bit_length()
    return wrapped(text, type, -limit if min(x.low, y.low) < 0 else 0, limit - 1)


def shift(a: Expr, op: str, count: Expr) -> Expr:
    """`count` must be below the width of the type that `a` is promoted to."""
    a = cast(a, common(a))
    if op == ">>":
        return Expr(f"({a} >> {count})", a.type, min(a.low, 0), max(a.high, 0))
    if a.low >= 0 and fits(a.type, 0, a.high << count.high):
        return Expr(f"({a} << {count})", a.type, 0, a.high << count.high)
    return full(f"{a.type}({unsigned(a.type)}({a}) << {count})", a.type)


def division(a: Expr, op: str, b: Expr) -> Expr:
    """A quotient or remainder. A divisor that might trap is tested first."""
    type = common(a, b)
    x, y = cast(a, type), cast(b, type)
    text, most = f"({a} {op} {b})", max(-x.low, x.high)
    if y.low <= 0:
        text = f"{'quotient' if op == '/' else 'modulo'}<{type}>({a}, {b})"
    return wrapped(text, type, -most if min(x.low, y.low) < 0 else 0, most)


def either(text: str, a: Expr, b: Expr) -> Expr:
    """An expression that gives `a` or `b`, in their common type."""
    x, y = cast(a, common(a, b)), cast(b, common(a, b))
    return Expr(text, x.type, min(x.low, y.low), max(x.high, y.high))
