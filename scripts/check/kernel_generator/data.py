"""Kernels that also have constant tables, runs of bit fields, unions and large private arrays."""

from collections.abc import Iterator

from .expressions import INTEGERS, Expr, full
from .kernel import Kernel, braces
from .values import Array, Scope

# The members of a union, which all have 16 bytes.
VIEWS = {"u8": 16, "i16": 8, "u32": 4, "i64": 2, "__uint128_t": 1}


class DataKernel(Kernel):
    """A seed gives another kernel here than it does for `Kernel`."""

    def __init__(self, seed: int) -> None:
        self.prelude: list[str] = []
        """The types and tables that are defined before the kernel."""
        self.constants: list[str] = []
        self.members: list[str] = []
        """Like `constants`, these are numbers in memory. In both, AT stands for any index."""
        super().__init__(seed)

    def global_name(self, prefix: str) -> str:
        return self.name(f"{prefix}{self.seed}_")

    def struct(self) -> tuple[str, list[int]]:
        """Defines a struct with fields f0, f1 and so on. Returns its name and their widths."""
        name, widths, fields = self.global_name("S"), [], []
        for index in range(self.pick(1, 2, 3, 5, 8)):
            type = self.pick(*INTEGERS, "u64", "i64")
            is_bit_field = self.chance(0.7)
            widths.append(self.random.randint(2, int(type[1:])) if is_bit_field else int(type[1:]))
            fields.append(f"{type} f{index}{f' : {widths[-1]}' * is_bit_field};")
        self.prelude.append(f"struct {self.pick('', '[[gnu::packed]] ')}{name} {{ {' '.join(fields)} }};")
        return name, widths

    def numbers(self, widths: list[int]) -> str:
        """Values that fit these widths, signed or not."""
        return braces(self.random.getrandbits(width - 1) for width in widths)

    def table(self, type: str, rows: list[str]) -> str:
        """Defines a table, and returns its name. OWN in a row stands for that name."""
        name = self.global_name("T")
        self.prelude.append(f"constexpr {type} {name}[{len(rows)}] = {braces(rows).replace('OWN', name)};")
        return name

    def add_tables(self) -> None:
        type, length = self.pick(*INTEGERS), self.pick(2, 5, 33, 300)
        plain = self.table(type, [str(self.random.getrandbits(int(type[1:]) - 1)) for _ in range(length)])
        self.constants.append(f"{plain}[AT % {length}]")
        (struct, widths), count = self.struct(), self.pick(2, 3, 9)
        padded = self.table(struct, [self.numbers(widths) for _ in range(count)])
        self.constants += [f"{padded}[AT % {count}].f{index}" for index in range(len(widths))][:3]
        if self.chance(0.5):
            return
        node, nodes = self.global_name("S"), self.pick(2, 3, 6)
        is_ring = self.chance(0.3)
        self.prelude.append(
            f"struct {node} {{ u8 tag; const {type} *end; const {struct} *row; const {node} *next; }};"
        )
        rows = []
        for tag in range(nodes):
            end, row = self.random.randint(1, length), self.pick(0, 0, count - 1)
            next = f"OWN + {self.random.randrange(nodes)}" if is_ring else "nullptr"
            rows.append(braces([tag, f"{plain} + {end}", f"{padded} + {row}", next]))
        linked = f"{self.table(node, rows)}[AT % {nodes}]"
        self.constants += [f"{linked}.end[-1]", f"{linked}.row->f0", *[f"{linked}.next->tag"] * is_ring]

    def declarations(self) -> Iterator[str]:
        if self.theme != "mixed":
            yield from super().declarations()
            return
        self.add_tables()
        yield from super().declarations()
        if self.chance(0.7):
            (struct, widths), name, count = self.struct(), self.name("b"), self.pick(1, 1, 2, 5)
            yield f"{struct} {name}[{count}] = {{{self.numbers(widths)}}};"
            self.members += [f"{name}[AT % {count}].f{index}" for index in range(len(widths))]
        if self.chance(0.5):
            name, types = self.name("w"), self.random.sample(list(VIEWS), 3)
            views = " ".join(f"{type} as_{type}[{VIEWS[type]}];" for type in types)
            yield f"union {{ {views} }} {name} = {{}};"
            self.members += [f"{name}.as_{type}[AT % {VIEWS[type]}]" for type in types]
        if self.chance(0.3):
            type, length = self.pick((self.pick(*INTEGERS), self.pick(65, 300)), ("u8", 4500))
            array = Array(self.name("a"), type, length)
            yield f"{type} {array.name}[{length}];"
            yield f"std::memset({array.name}, {self.pick(0, 1, 'm.q')}, sizeof {array.name});"
            self.arrays.append(array)

    def element(self, scope: Scope, places: list[str]) -> str:
        return self.pick(*places).replace("AT", f"u32({self.index(scope, 1)})")

    def leaf(self, scope: Scope) -> Expr:
        if self.constants and self.chance(0.3):
            places = self.members if self.members and self.chance(0.5) else self.constants
            return full(f"u64({self.element(scope, places)})", "u64")
        return super().leaf(scope)

    def statement(self, scope: Scope) -> str:
        if self.members and self.chance(0.25):
            return f"{self.element(scope, self.members)} = {self.value(scope)};"
        return super().statement(scope)

    def digest(self) -> Iterator[str]:
        yield from super().digest()
        for place in self.members + self.constants:
            yield f"h = h * 31 + u64({place.replace('AT', 'h')});"

    def definition(self) -> str:
        return "\n".join([*self.prelude, super().definition()])
