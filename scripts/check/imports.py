"""Checks that imports between the folders of src/ point down the list of layers."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.toolkit import ROOT

# A folder may import itself and the folders after it.
LAYERS = "capi queue memory scheduler command program platform backend process base".split()
TOP_FILES = ("lib.rs", "header.rs")
# `#[macro_export]` puts these at the root of the crate, but they are defined in base.
BASE_MACROS = ("ensure", "error", "trace")

TOKEN = re.compile(
    r"""
      (?P<ignored>
          //[^\n]*
        | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes)
        | [bc]?"(?:\\.|[^"\\])*"
        | b?'(?:\\.[^']*|[^'\\])'
      )
    | /\* | :: | (?:r\#)?\w+ | \S
    """,
    re.X | re.S,
)
COMMENT_MARK = re.compile(r"/\*|\*/")

Module = tuple[str, ...]


@dataclass
class Token:
    text: str
    offset: int


def end_of_comment(source: str, start: int) -> int:
    """Finds the end of the block comment at `start`. Rust's block comments nest."""
    depth = 0
    for mark in COMMENT_MARK.finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(source)


def tokens(source: str) -> Iterator[Token]:
    """Splits Rust source into tokens, leaving out comments, strings and characters."""
    position = 0
    while found := TOKEN.search(source, position):
        position = found.end()
        if found[0] == "/*":
            position = end_of_comment(source, found.start())
        elif not found["ignored"]:
            yield Token(found[0].removeprefix("r#"), found.start())


class Reader:
    """Resolves the paths in one file that start with `crate`, `super` or `self`."""

    def __init__(self, source: str):
        self.tokens = list(tokens(source))
        self.index = 0

    def peek(self, ahead: int = 0) -> str:
        index = self.index + ahead
        return self.tokens[index].text if index < len(self.tokens) else ""

    def paths(self, module: Module) -> Iterator[tuple[Module, int]]:
        """Yields each absolute path, with its offset, up to the brace that ends `module`."""
        while (word := self.peek()) not in ("}", ""):
            if word in ("crate", "super", "self") and self.peek(1) in ("::", "as"):
                yield from self.tree(module)
            elif word == "mod" and self.peek(2) == "{":
                inner = (*module, self.peek(1))
                self.index += 3
                yield from self.paths(inner)
            else:
                self.index += 1
                if word == "{":
                    yield from self.paths(module)
        self.index += 1

    def tree(self, path: Module) -> Iterator[tuple[Module, int]]:
        """Reads the rest of a path. A `use` may branch into several at a brace."""
        offset = self.tokens[self.index].offset
        while (word := self.peek()).isidentifier():
            path = {"crate": (), "super": path[:-1], "self": path}.get(word, (*path, word))
            self.index += 1
            if self.peek() != "::":
                break
            self.index += 1
        if word != "{":
            yield path, offset
            return
        self.index += 1
        while self.peek() not in ("}", ""):
            yield from self.tree(path)
            while self.peek() not in (",", "}", ""):
                self.index += 1
            if self.peek() == ",":
                self.index += 1
        self.index += 1


def fault(layer: str, path: Module) -> str | None:
    """Says what is wrong with using `path` from the folder `layer`, if anything is."""
    if not path:
        return f"{layer} imports the crate's root, which reaches every layer"
    target = "base" if path[0] in BASE_MACROS else path[0]
    if target not in LAYERS:
        return f"{layer} imports crate::{target}, which is not a layer"
    if LAYERS.index(target) < LAYERS.index(layer):
        return f"{layer} imports {target}, which is above it"
    return None


def violations(src: Path) -> Iterator[str]:
    for entry in sorted(src.iterdir()):
        name = entry.relative_to(src.parent)
        if entry.is_dir() and entry.name not in LAYERS:
            yield f"{name}: this folder is not one of the layers, {', '.join(LAYERS)}"
        elif entry.suffix == ".rs" and entry.name not in TOP_FILES:
            yield f"{name}: only {' and '.join(TOP_FILES)} may be outside a layer's folder"
    for layer in LAYERS:
        for file in sorted((src / layer).rglob("*.rs")):
            parts = file.relative_to(src).with_suffix("").parts
            source = file.read_text()
            for path, offset in Reader(source).paths(parts[:-1] if file.stem == "mod" else parts):
                if message := fault(layer, path):
                    line = source.count("\n", 0, offset) + 1
                    yield f"{file.relative_to(src.parent)}:{line}: {message}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT / "src")) or 0)
