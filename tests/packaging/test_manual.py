"""The manual's samples and the C examples build and run, and its links lead somewhere."""

import re

import pytest

from scripts.toolkit import ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLES = [
    (f"{page.name}-{index}", language, code)
    for page in PAGES
    for index, (language, code) in enumerate(re.findall(r"^```(c|cpp)\n(.*?)^```", page.read_text(), re.M | re.S))
]
PROGRAMS = [pytest.param(language, code, id=name) for name, language, code in SAMPLES if "int main(" in code]
# What the samples that are not whole programs take for granted.
SURROUNDINGS = """
    #include <sycl/sycl.hpp>
    #include <sycl/ext/oneapi/backend/level_zero.hpp>
    namespace syclexp = sycl::ext::oneapi::experimental;
    int cuMemsetD32Async(unsigned long long, unsigned, size_t, CUstream_st *);
    struct surroundings {
      sycl::queue q;
      sycl::device device;
      sycl::context context;
      sycl::buffer<int> buffer;
      std::string source, address;
      sycl::kernel kernel;
      sycl::nd_range<2> space;
      syclexp::command_graph<> graph;
      sycl::id<1> i;
      size_t n, bytes;
      float x, *a, *b, *total;
      ze_context_handle_t native_context;
      ze_command_list_handle_t immediate_list;
      ze_module_handle_t module;
      ze_kernel_handle_t native_kernel;
      void *pointer;
      void step(sycl::queue &);
    };
"""


@pytest.mark.parametrize("language,code", PROGRAMS)
def test_program_runs(toolkit, write, tmp_path, language, code):
    source = write(f"main.{language}", code)
    compiler = {"c": "gcc", "cpp": "oxsycl-c++"}[language]
    run(toolkit.build(compiler, [source], tmp_path / "main", ["-Wall", "-Werror"]))


def test_fragments_compile(toolkit, write):
    fragments = [
        f'struct fragment_{index} : surroundings {{ void run() {{\n#line 1 "{name}"\n{code}}} }};\n'
        for index, (name, _, code) in enumerate(SAMPLES)
        if "int main(" not in code
    ]
    assert fragments
    source = write("fragments.cpp", SURROUNDINGS + "".join(fragments))
    run("g++", "-std=c++17", "-fsyntax-only", f"-I{toolkit.prefix / 'include'}", source)


def test_the_c_examples_build_as_a_project(toolkit, tmp_path):
    run("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={toolkit.prefix}", "-S", ROOT / "examples-c", "-B", tmp_path)
    run("cmake", "--build", tmp_path)
    for example in ("bundles", "sycl_source"):
        assert toolkit.run_on("native_cpu", tmp_path / example).stdout.endswith("ok\n")


def test_the_reference_lists_every_function():
    rows = re.findall(r"^\| (`.*?) \|.*\| (.*) \|$", (ROOT / "docs/c-api.md").read_text().split("\n## ")[1], re.M)
    words = re.compile(r"`(\w+)`").findall
    listed = {f"oxsycl_{thing}_{verb}" for things, verbs in rows for thing in words(things) for verb in words(verbs)}
    assert listed == set(re.findall(r"oxsycl_\w+", (ROOT / "src/exports.map").read_text()))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-").lower() for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists() and (not anchor or anchor in anchors(file)), f"{target}#{anchor}"
