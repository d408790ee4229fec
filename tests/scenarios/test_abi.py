"""Today's header and library keep the baseline, and the checks notice each kind of break."""

import pytest

import abi
from toolkit import ROOT, run

FLAGS_FIELD = "  uint64_t flags;\n} oxsycl_queue_desc;"
WAIT = "oxsycl_queue_wait(const struct oxsycl_queue *queue)"
SIZE_THEN_ALIGNMENT = "  size_t object_size;\n  size_t object_alignment;\n"


def changed_header(write, old, new):
    text = (ROOT / "include" / abi.HEADER).read_text()
    assert text.count(old) == 1
    return write(f"changed/{abi.HEADER}", text.replace(old, new)).parent.parent


def test_the_baseline_is_kept(toolkit, tmp_path):
    assert abi.breaks(ROOT / "include", toolkit.library, tmp_path) == []


def test_a_struct_may_grow_at_its_end(toolkit, write, tmp_path):
    include = changed_header(write, FLAGS_FIELD, FLAGS_FIELD.replace("}", "  uint64_t later;\n}"))
    assert abi.breaks(include, toolkit.library, tmp_path) == []


@pytest.mark.parametrize(
    "old,new,complaint",
    [
        ("OXSYCL_ERRC_KERNEL = 2", "OXSYCL_ERRC_KERNEL = 22", "value OXSYCL_ERRC_KERNEL 2"),
        (SIZE_THEN_ALIGNMENT, "size_t object_alignment;\nsize_t object_size;\n", "offset oxsycl_kernel_desc.object_size"),
        ("} oxsycl_owned;", "  int later;\n} oxsycl_owned;", "size oxsycl_owned 16"),
        (WAIT, WAIT.replace(")", ", int timeout)"), "abidiff"),
    ],
    ids=["renumbered enum", "reordered fields", "grown fixed struct", "new parameter"],
)
def test_a_changed_header_is_noticed(toolkit, write, tmp_path, old, new, complaint):
    include = changed_header(write, old, new)
    assert any(complaint in line for line in abi.breaks(include, toolkit.library, tmp_path))


def test_a_removed_and_a_misversioned_symbol_are_noticed(toolkit, write, tmp_path):
    names = [fact.split()[1] for fact in abi.symbol_facts(toolkit.library)]
    source = "".join(f"void {name}(void) {{}}\n" for name in names).replace("queue_wait", "queue_nap")
    script = f"-Wl,--version-script={ROOT / 'src/exports.map'}"
    run("gcc", "-shared", "-fPIC", script, write("fake.c", source), "-o", tmp_path / "fake.so")
    assert abi.breaks(ROOT / "include", tmp_path / "fake.so", tmp_path) == [
        "no longer true: symbol oxsycl_queue_wait OXSYCL_1.0",
        "oxsycl_queue_nap is new, so it needs a later version than OXSYCL_1.0",
    ]


@pytest.mark.parametrize("client,compiler", [("client.c", "gcc"), ("client.cpp", "g++")])
def test_a_client_of_the_frozen_headers_runs(toolkit, tmp_path, client, compiler):
    command = toolkit.command(compiler, [abi.BASELINE / client], tmp_path / "client", ["-O0"])
    run(command[0], f"-I{abi.frozen_headers(tmp_path)}", *command[1:])
    assert toolkit.run_on("native_cpu", tmp_path / "client").stdout == "ok\n"
