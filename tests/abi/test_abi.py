"""Today's header and library keep the baseline, and the checks notice each kind of break."""

import lzma
import re

import pytest

from scripts.release import abi
from scripts.toolkit import ROOT, run

TAG = """#include <stdint.h>
#ifdef __cplusplus
#define OXSYCL_GROWN __attribute__((abi_tag("later")))
#else
#define OXSYCL_GROWN
#endif
"""
WAIT = "oxsycl_queue_wait(const struct oxsycl_queue *queue)"
SIZE_THEN_ALIGNMENT = "  size_t object_size;\n  size_t object_alignment;\n"


def changed_header(write, old, new):
    text = (ROOT / "include" / abi.HEADER).read_text()
    assert text.count(old) == 1
    return write(f"changed/{abi.HEADER}", text.replace(old, new)).parent.parent


@pytest.mark.parametrize("release", abi.RELEASES)
def test_the_baseline_is_kept(toolkit, tmp_path, release):
    assert abi.breaks(ROOT / "include", toolkit.library, tmp_path, release) == []


@pytest.fixture
def grown(write):
    """The C header of a later release, in which every struct that callers fill in has grown."""
    text = (ROOT / "include" / abi.HEADER).read_text().replace("#include <stdint.h>\n", TAG)
    sized = r"typedef struct (?:OXSYCL_GROWN\w+ )?(?!oxsycl_chunk|oxsycl_work_items)(\w+ \{\n  size_t struct_size;.*?)\n\}"
    text, count = re.subn(sized, r"typedef struct OXSYCL_GROWN \1\n  uint64_t later[32];\n}", text, flags=re.S)
    assert count >= 10
    return write(f"grown/{abi.HEADER}", text).parent.parent


def test_a_struct_may_grow_at_its_end(toolkit, grown, tmp_path):
    assert abi.breaks(grown, toolkit.library, tmp_path, "1.1") == []


@pytest.mark.parametrize(
    "old,new,complaint",
    [
        ("OXSYCL_ERRC_KERNEL = 2", "OXSYCL_ERRC_KERNEL = 22", "value OXSYCL_ERRC_KERNEL 2"),
        (SIZE_THEN_ALIGNMENT, "size_t object_alignment;\nsize_t object_size;\n", "offset oxsycl_kernel_desc.object_size"),
        ("} oxsycl_owned;", "  int later;\n} oxsycl_owned;", "size oxsycl_owned 16"),
        ("} oxsycl_region;", "  size_t later;\n} oxsycl_region;", "oxsycl_region has grown, so it needs an ABI tag"),
        ("} oxsycl_region;", "  int later;\n} oxsycl_region;", "oxsycl_region ends in padding"),
        (WAIT, WAIT.replace(")", ", int timeout)"), "abidiff"),
        ("oxsycl_graph_get_leaves(const", "oxsycl_graph_get_leaves(int first, const", "abidiff"),
    ],
    ids=["renumbered enum", "reordered fields", "grown fixed struct", "untagged growth", "padding", "new parameter",
         "new parameter of a later function"],
)
def test_a_changed_header_is_noticed(toolkit, write, tmp_path, old, new, complaint):
    include = changed_header(write, old, new)
    assert any(complaint in line for line in abi.breaks(include, toolkit.library, tmp_path, "1.1"))


def test_a_removed_and_a_misversioned_symbol_are_noticed(toolkit, write, tmp_path):
    facts = abi.symbol_facts(toolkit.library)
    names = [fact.split()[1] for fact in facts if fact.endswith("OXSYCL_1.0")]
    source = "".join(f"void {name}(void) {{}}\n" for name in names).replace("queue_wait", "queue_nap")
    script = f"-Wl,--version-script={write('fake.map', 'OXSYCL_1.0 { oxsycl_*; };')}"
    run("gcc", "-shared", "-fPIC", script, write("fake.c", source), "-o", tmp_path / "fake.so")
    assert abi.breaks(ROOT / "include", tmp_path / "fake.so", tmp_path, "1.0") == [
        "no longer true: symbol oxsycl_queue_wait OXSYCL_1.0",
        "oxsycl_queue_nap is new, so it needs a later version than OXSYCL_1.0",
    ]


@pytest.mark.parametrize("client,compiler", [("client.c", "gcc"), ("client.cpp", "g++")])
@pytest.mark.parametrize("release", abi.RELEASES)
def test_a_client_of_the_frozen_headers_runs(toolkit, tmp_path, client, compiler, release):
    command = toolkit.command(compiler, [abi.BASELINE / client], tmp_path / "client", ["-O0"])
    run(command[0], f"-I{abi.frozen_headers(tmp_path, release)}", *command[1:])
    assert toolkit.run_on("native_cpu", tmp_path / "client").stdout == "ok\n"


def compile_with(toolkit, include, source, folder):
    # Without optimisation nothing is inlined, so the linker has the most to merge.
    output = folder / f"{source.stem}.o"
    command = toolkit.command("g++", [source], output, ["-O0", "-c"])
    run(command[0], f"-I{include}", *command[1:])
    return output


def test_units_of_this_and_a_later_release_link_together(toolkit, grown, tmp_path):
    objects = [compile_with(toolkit, ROOT / "include", abi.BASELINE / "library.cpp", tmp_path),
               compile_with(toolkit, grown, abi.BASELINE / "caller.cpp", tmp_path)]
    for order in (objects, objects[::-1]):
        assert toolkit.run_on("native_cpu", toolkit.build("g++", order, tmp_path / "mixed")).stdout == "ok\n"


def test_every_header_uses_the_inline_namespace():
    """Clang names a symbol after the namespace as it is spelled, even one that it finds inline."""
    opening = re.compile(r"^namespace sycl\b(?! \{\ninline namespace ox_v2 )", re.M)
    assert [path.name for path in (ROOT / "include/sycl").rglob("*.hpp") if opening.search(path.read_text())] == []


def test_objects_do_not_pass_between_the_two_layouts(toolkit, write, tmp_path):
    old = write("old.cpp", """
        #include <sycl/sycl.hpp>
        sycl::queue variable;
        sycl::queue result() { return variable; }
        void parameter(sycl::queue &) {}
    """)
    new = write("new.cpp", """
        #include <sycl/sycl.hpp>
        extern sycl::queue variable;
        sycl::queue result();
        void parameter(sycl::queue &);
        int main() { parameter(variable), result(); }
    """)
    library = compile_with(toolkit, abi.frozen_headers(tmp_path), old, tmp_path)
    for compiler in ("g++", "oxsycl-c++"):
        done = run(*toolkit.command(compiler, [new, library], tmp_path / "mixed", ["-O0"]), check=False)
        assert done.returncode != 0
        for symbol in ("variable[abi:ox_v2]", "result[abi:ox_v2]()", "parameter(sycl::ox_v2::queue&)"):
            assert symbol in done.stderr


def test_an_object_file_of_the_first_release_links(toolkit, write, tmp_path):
    """A new unit runs a kernel beside the old ones, and catches the exception of an old one."""
    library = tmp_path / "library.o"
    library.write_bytes(lzma.decompress((abi.BASELINE / "library.o.xz").read_bytes()))
    caller = compile_with(toolkit, abi.frozen_headers(tmp_path), abi.BASELINE / "caller.cpp", tmp_path)
    new = write("new.cpp", """
        #include "check.hpp"
        void complain();
        static const bool ran = [] {
          CHECK_THROWS(complain, sycl::errc::profiling, {"complaint"});
          int sum = 0;
          {
            sycl::buffer<int> total(&sum, 1);
            sycl::queue().submit([&](sycl::handler &h) {
              h.parallel_for(sycl::range(100), sycl::reduction(total, h, sycl::plus<>()),
                             [](sycl::id<1> i, auto &part) { part += int(i); });
            });
          }
          return std::printf("%d\\n", sum) > 0;
        }();
    """)
    toolkit.build("oxsycl-c++", [new, caller, library], tmp_path / "linked", [f"-I{ROOT / 'tests/support'}"])
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, tmp_path / "linked").stdout == "4950\nok\n"
