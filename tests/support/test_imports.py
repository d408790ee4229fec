"""The import check finds an upward import in each form that Rust allows, and nothing else."""

import pytest

from scripts.check.imports import LAYERS, violations

UPWARD = "memory imports queue, which is above it"


@pytest.fixture
def check(write, tmp_path):
    def check(name, text):
        write("src/lib.rs", "pub use crate::capi::entry;")
        write("src/header.rs", "mod capi;")
        write(f"src/{name}", text)
        return list(violations(tmp_path / "src"))

    return check


@pytest.mark.parametrize(
    "name,text,line",
    [
        ("buffer.rs", "use crate::queue::Queue;", 1),
        ("buffer.rs", "pub(crate) use crate::queue as q;", 1),
        ("buffer.rs", "use crate::{base, queue::Queue};", 1),
        ("buffer.rs", "use crate::{\n  base::{a as b, c::{self, *}},\n  {error, queue::*},\n};", 3),
        ("buffer.rs", "use {std::fmt, crate::queue::Queue};", 1),
        ("buffer.rs", "fn f() {\n  crate::queue::flush();\n}", 2),
        ("buffer.rs", "fn f() { crate::base::make::<crate::queue::Queue>(); }", 1),
        ("buffer.rs", "macro_rules! m { () => { $crate::queue::flush() }; }", 1),
        ("mod.rs", "use super::queue::Queue;", 1),
        ("buffer.rs", "use super::super::queue::Queue;", 1),
        ("buffer.rs", "use self::super::{Sibling, super::queue};", 1),
        ("pool/mod.rs", "fn f() { super::super::queue::flush(); }", 1),
        ("pool/block.rs", "use super::super::super::{base, queue};", 1),
        ("mod.rs", "#[cfg(test)]\nmod tests {\n  use super::super::queue;\n}", 3),
        ("mod.rs", "mod inner { fn f() {} }\nuse super::queue;", 2),
        ("tests.rs", "#[test]\nfn f() { crate::queue::flush(); }", 2),
        ("buffer.rs", "fn f<'a>(x: &'a str) { g('\"', '}', '\\''); crate::queue::h(\"\\\\\"); }", 1),
        ("buffer.rs", 'const A: &str = r"\\"; /* /* */ */ use crate::queue; // "', 1),
    ],
)
def test_an_upward_import_is_found(check, name, text, line):
    assert check(f"memory/{name}", text) == [f"src/memory/{name}:{line}: {UPWARD}"]


@pytest.mark.parametrize(
    "text",
    [
        "use crate::{memory::Buffer, scheduler::queue, base::{capi, queue::Queue}};",
        "use super::queue::Queue; pub(super) fn f() {} pub(crate) fn g(self) { self as u8; }",
        "mod tests { use super::*; use super::super::queue; }",
        "// crate::queue\n/// [`crate::queue`]\n/* /* nested */ crate::queue */",
        'f("crate::queue", "\\" crate::queue", b"\ncrate::queue", r#"" crate::queue"#);',
    ],
)
def test_other_text_passes(check, text):
    assert check("memory/buffer.rs", text) == []


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_may_import_only_itself_and_those_below(check, layer):
    found = check(f"{layer}/mod.rs", f"use crate::{{ensure, error, trace, {', '.join(LAYERS)}}};")
    above = LAYERS[: LAYERS.index(layer)]
    assert found == [f"src/{layer}/mod.rs:1: {layer} imports {name}, which is above it" for name in above]


@pytest.mark.parametrize(
    "name,text,message",
    [
        ("runtime/mod.rs", "", "src/runtime: this folder is not one of the layers"),
        ("clock.rs", "", "src/clock.rs: only lib.rs and header.rs"),
        ("base/mod.rs", "use crate::Queue;", "crate::Queue, which is not a layer"),
        ("base/mod.rs", "use super::*;", "the crate's root"),
        ("base/mod.rs", "use crate as root;", "the crate's root"),
    ],
)
def test_code_outside_the_layers_is_refused(check, name, text, message):
    [found] = check(name, text)
    assert message in found
