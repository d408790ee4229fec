"""The example plug-in, built outside the workspace, and files that only look like plug-ins."""

import re
import shutil

import pytest

from scripts.toolkit import ROOT, run


@pytest.fixture(scope="module")
def build_plugin(tmp_path_factory):
    """build_plugin(name, file, old, new) builds the example, with that edit to the interface."""
    folder = tmp_path_factory.mktemp("plugin")

    def build(name, file="Cargo.toml", old="", new=""):
        for part in ("crates/plugin", "examples-plugin"):
            skipped = shutil.ignore_patterns("target")
            shutil.copytree(ROOT / part, folder / part, dirs_exist_ok=True, ignore=skipped, copy_function=shutil.copy)
        # The workspace's versions are the ones that have been downloaded.
        shutil.copy(ROOT / "Cargo.lock", folder / "examples-plugin")
        edited = folder / "crates/plugin" / file
        assert old in edited.read_text()
        edited.write_text(edited.read_text().replace(old, new))
        target = ROOT / "build/plugin-target"
        env = {"CARGO_TARGET_DIR": str(target), "CARGO_PROFILE_DEV_DEBUG": "0"}
        run("cargo", "build", "--offline", cwd=folder / "examples-plugin", env=env, timeout=1200)
        return shutil.copy(target / "debug/liboxsycl_serial.so", folder / f"{name}.so")

    return build


@pytest.fixture(scope="module")
def serial(build_plugin):
    return build_plugin("serial")


def listing(toolkit, *plugins):
    env = {"OXSYCL_PLUGINS": ":".join(map(str, plugins)), "ONEAPI_DEVICE_SELECTOR": "*:*"}
    return run(toolkit.prefix / "bin/oxsycl-ls", "--verbose", env=env).stdout


def test_plugin_is_listed(toolkit, serial):
    printed = listing(toolkit, serial)
    assert "serial:0" in printed and "Serial example device" in printed
    assert "skipped" not in printed


def test_plugins_of_this_an_older_and_a_newer_release_run_kernels(toolkit, serial, build_plugin, write, tmp_path):
    source = write(
        "a.cpp",
        """
        #include <sycl/sycl.hpp>
        int main() {
          sycl::queue q(sycl::property::queue::enable_profiling{});
          sycl::buffer<int> numbers(1000);
          int *sum = sycl::malloc_shared<int>(1, q);
          q.prefetch(sum, sizeof *sum);
          q.mem_advise(sum, sizeof *sum, 1);
          const sycl::event cleared = q.fill(sum, 7, 1);
          q.submit([&](sycl::handler &h) {
            sycl::accessor out(numbers, h, sycl::write_only);
            h.parallel_for(1000, [=](size_t i) { out[i] = int(i); });
          });
          const sycl::event last = q.submit([&](sycl::handler &h) {
            sycl::accessor in(numbers, h, sycl::read_only);
            h.depends_on(cleared);
            h.parallel_for(sycl::nd_range<1>(1000, 50), [=](sycl::nd_item<1> item) {
              const auto group = item.get_group();
              const int part = reduce_over_group(group, in[item.get_global_id()], sycl::plus<>());
              if (group.leader()) *sum += part;
            });
          });
          using namespace sycl::info::event_profiling;
          const auto start = last.get_profiling_info<command_start>();
          const bool took_time = last.get_profiling_info<command_end>() > start;
          std::printf("%d %d\\n", *sum, took_time);
        }
        """,
    )
    program = toolkit.build("g++", [source], tmp_path / "a", ["-O0"])
    interface = (ROOT / "crates/plugin/src/lib.rs").read_text()
    last = re.search(r"(    ///[^\n]*\n)+    fn advise.*?\n    }\n", interface, re.S)[0]
    older = build_plugin("older", "src/lib.rs", last, "")
    newer = build_plugin("newer", "src/lib.rs", last, last + "fn later(&self) {}\n")
    for plugin in (serial, older, newer):
        assert toolkit.run_on("serial", program, env={"OXSYCL_PLUGINS": str(plugin)}).stdout == "499507 1\n"


def test_bad_files_are_skipped_with_a_reason(toolkit, serial, build_plugin, write):
    field = "pub compute_units: usize,\n    pub memory_size: u64,"
    swapped = "pub memory_size: u64,\n    pub compute_units: usize,"
    reasons = {
        build_plugin("layout", "src/types.rs", field, swapped): "another layout",
        build_plugin("version", "Cargo.toml", '"1.0.0"', '"2.0.0"'): "version 2.0.0",
        toolkit.library: "no plug-in",
        write("text.so", "not a library"): "did not load",
        ROOT / "absent.so": "did not load",
    }
    lines = listing(toolkit, *reasons, serial, serial).splitlines()
    for path, reason in {**reasons, serial: "is taken"}.items():
        assert any(f"skipped {path}" in line and reason in line for line in lines), lines
    assert any("Serial example device" in line for line in lines)
