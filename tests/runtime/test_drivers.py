"""The backends that sit on a driver: its absence, the end of the process, and the C examples."""

import re

import pytest

from scripts.toolkit import ROOT, run

EXAMPLES = ROOT / "examples-c"


def need(toolkit, backend):
    if not toolkit.has(backend):
        pytest.skip(f"no {backend} device")


@pytest.fixture(scope="module")
def example(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    return lambda name: toolkit.build("gcc", [EXAMPLES / name], folder / name[:-2], flags)


@pytest.fixture(scope="module")
def saxpy_spirv(tmp_path_factory):
    """Built by the command that the file itself gives."""
    folder = tmp_path_factory.mktemp("spirv")
    source = (EXAMPLES / "spirv/saxpy.cl").read_text()
    (folder / "saxpy.cl").write_text(source)
    run(*source.splitlines()[0].split()[1:], cwd=folder)
    return folder / "saxpy.spv"


@pytest.mark.parametrize(
    "name,backend", [("c_function.c", "native_cpu"), ("opencl_c.c", "opencl"), ("ptx.c", "cuda")]
)
def test_example_runs_its_kernel(toolkit, example, name, backend):
    program = example(name)
    need(toolkit, backend)
    assert toolkit.run_on(backend, program).stdout == "ok\n"


def test_example_reads_an_error(toolkit, example, backend):
    printed = toolkit.run_on(backend, example("devices_and_errors.c")).stdout
    assert "compute units" in printed and "refused: " in printed


@pytest.mark.parametrize("backend", ["opencl", "level_zero"])
def test_spirv_runs_whole_and_is_refused_when_cut(toolkit, example, saxpy_spirv, tmp_path, backend):
    need(toolkit, backend)
    program = example("spirv/spirv.c")
    # The second run loads the driver's binary from the cache.
    for outcome in ("miss", "hit"):
        done = toolkit.run_on(backend, program, saxpy_spirv, env={"OXSYCL_TRACE": "cache"})
        assert done.stdout == "ok\n" and outcome in done.stderr
    cut = tmp_path / "cut.spv"
    cut.write_bytes(saxpy_spirv.read_bytes()[:-8])
    done = toolkit.run_on(backend, program, cut, check=False)
    assert done.returncode == 1 and "error 7: " in done.stderr and "cut short" in done.stderr


def test_level_zero_code_shares_objects(toolkit, saxpy_spirv, tmp_path):
    need(toolkit, "level_zero")
    source = ROOT / "tests/runtime/drivers/level_zero_interop.cpp"
    flags = ["-O0", "-Wall", "-Wextra", "-Werror", "-l:libze_loader.so.1"]
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "interop", flags)
    done = toolkit.run_on("level_zero", program, saxpy_spirv, env={"ZE_TEST_COUNT_LIVE": "1"})
    assert done.stdout == "ok\n"
    assert not re.search(r"live Level Zero objects: [1-9]", done.stderr), done.stderr


def test_exit_does_not_wait_for_ever_for_a_user_event(toolkit, tmp_path):
    need(toolkit, "opencl")
    source = ROOT / "tests/runtime/drivers/unsignalled_event.cpp"
    flags = ["-O0", "-l:libOpenCL.so.1"]
    program = toolkit.build("g++", [source], tmp_path / "unsignalled", flags)
    for mode, printed, dropped in [("alone", "", []), ("needed", "", ["1"]), ("late", "ran\n", [])]:
        done = toolkit.run_on("opencl", program, mode, timeout=60)
        assert (done.stdout, re.findall(r"dropped at exit: (\d+)", done.stderr)) == (printed, dropped)
        assert "failed" not in done.stderr


@pytest.mark.parametrize(
    "backend,cure",
    [("opencl", "install an OpenCL driver"), ("level_zero", "Intel GPU"), ("cuda", "GPU")],
)
def test_missing_driver_is_explained(toolkit, example, tmp_path, backend, cure):
    hidden = {
        "OCL_ICD_VENDORS": str(tmp_path),
        "ZE_ENABLE_ALT_DRIVERS": str(tmp_path / "absent.so"),
        "CUDA_VISIBLE_DEVICES": "",
    }
    done = toolkit.run_on(backend, example("opencl_c.c"), env=hidden, check=False)
    assert done.returncode == 77 and cure in done.stdout


@pytest.fixture(scope="module")
def ends_of_a_process(toolkit, tmp_path_factory):
    source = ROOT / "tests/runtime/drivers/ends_of_a_process.cpp"
    return toolkit.build("oxsycl-c++", [source], tmp_path_factory.mktemp("ends") / "ends")


@pytest.mark.parametrize("arguments", [[], ["on another thread"]])
def test_fork_and_exit_are_clean(toolkit, ends_of_a_process, backend, arguments):
    for cached in "0011":
        done = toolkit.run_on(backend, ends_of_a_process, *arguments, env={"SYCL_CACHE_PERSISTENT": cached})
        assert done.stdout == "ok\n"


@pytest.fixture(scope="module")
def strict_opencl(toolkit, tmp_path_factory):
    """The layer, and the program to run on it. The program's own OpenCL calls pass it by."""
    need(toolkit, "opencl")
    sources, folder = ROOT / "tests/runtime/drivers", tmp_path_factory.mktemp("strict")
    layer, loader = folder / "libstrict.so", ["-Wl,--no-as-needed", "-l:libOpenCL.so.1"]
    mock = ROOT / "tests/mocks/opencl/strict_opencl.c"
    run("gcc", "-shared", "-fPIC", "-Wl,-Bsymbolic", mock, *loader, "-o", layer)
    return layer, toolkit.build("gcc", [sources / "opencl_rules.c"], folder / "rules", [*loader, layer])


@pytest.mark.parametrize("variant", ["usm", "svm", "2.0", "amd", "unordered", "faulty", "priority"])
def test_opencl_rules_are_kept(toolkit, strict_opencl, variant):
    layer, program = strict_opencl
    env = {"OPENCL_DYLIB_PATH": str(layer), "STRICT_OPENCL": variant}
    assert toolkit.run_on("opencl", program, env=env).stdout == "ok\n"


def test_work_group_algorithms_need_no_work_group_collectives(toolkit, strict_opencl, tmp_path, monkeypatch):
    source = ROOT / "tests/runtime/drivers/work_group_folds.cpp"
    flags = ["-fsycl-targets=spir64", f"-I{ROOT / 'tests/support'}"]
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "folds", flags, ["opencl"])
    monkeypatch.chdir(tmp_path)
    env = {"OPENCL_DYLIB_PATH": str(strict_opencl[0]), "XDG_CACHE_HOME": str(tmp_path)}
    # What the first run leaves in the cache was built from the unchanged module, and must not serve.
    for variant in ("usm", "narrow"):
        assert toolkit.run_on("opencl", program, env={**env, "STRICT_OPENCL": variant}).stdout == "ok\n"
    run("spirv-val", tmp_path / "module.spv")


@pytest.fixture(scope="module")
def optional_features(toolkit, tmp_path_factory):
    source = ROOT / "tests/runtime/drivers/optional_features.cpp"
    flags = ["-fsycl-targets=spir64", f"-I{ROOT / 'tests/support'}"]
    output = tmp_path_factory.mktemp("features") / "features"
    return toolkit.build("oxsycl-c++", [source], output, flags, ["opencl"])


def test_kernels_need_no_variables_and_no_generic_pointers(
    toolkit, strict_opencl, optional_features, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    env = {"OPENCL_DYLIB_PATH": str(strict_opencl[0]), "STRICT_OPENCL": "rusticl"}
    env["XDG_CACHE_HOME"] = str(tmp_path)
    assert toolkit.run_on("opencl", optional_features, env=env).stdout == "ok\n"
    run("spirv-val", "module.spv")
    text = run("spirv-dis", "module.spv").stdout
    assert not re.search(r"OpGenericCastToPtrExplicit|OpCopyMemorySized \S+ \S+ %\w+_\d{3,}", text)
    assert "OpConvertUToPtr %_ptr_Workgroup_" in text and "OpConvertUToPtr %_ptr_Function_" in text
    assert re.search(r"OpAtomicExchange \S+ \S+ %uint_1(_\d+)? ", text), "the scope is not the device"
    # The module with variables holds addresses, so it alone is built again.
    assert toolkit.run_on("opencl", optional_features, env=env).stdout == "ok\n"
    run("spirv-val", "module.spv")
    assert "bind_variable" in run("spirv-dis", "module.spv").stdout


def test_only_kernels_with_sub_groups_need_them(toolkit, strict_opencl, optional_features):
    env = {"OPENCL_DYLIB_PATH": str(strict_opencl[0]), "STRICT_OPENCL": "scalar"}
    assert toolkit.run_on("opencl", optional_features, "without sub-groups", env=env).stdout == "ok\n"


def test_a_driver_gets_only_the_float_atomics_that_it_has(toolkit, strict_opencl, tmp_path, monkeypatch):
    source = ROOT / "tests/runtime/drivers/float_atomics.cpp"
    flags = ["-fsycl-targets=spir64", f"-I{ROOT / 'tests/support'}"]
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "atomics", flags, ["opencl"])
    monkeypatch.chdir(tmp_path)
    env = {"OPENCL_DYLIB_PATH": str(strict_opencl[0]), "STRICT_OPENCL": "adding", "SYCL_CACHE_PERSISTENT": "0"}
    assert toolkit.run_on("opencl", program, env=env).stdout == "ok\n"
    run("spirv-val", "module.spv")
    text = run("spirv-dis", "module.spv").stdout
    found = set(re.findall(r"OpAtomicF\w+ %\w+|AtomicFloat\w+|SPV_EXT_shader_atomic\w+", text))
    assert found == {"OpAtomicFAddEXT %float", "AtomicFloat32AddEXT", "SPV_EXT_shader_atomic_float_add"}


@pytest.fixture(scope="module")
def driver_faults(toolkit, tmp_path_factory):
    source = ROOT / "tests/runtime/drivers/driver_faults.cpp"
    flags = ["-fsycl-targets=spir64", f"-I{ROOT / 'tests/support'}"]
    output = tmp_path_factory.mktemp("faults") / "faults"
    return toolkit.build("oxsycl-c++", [source], output, flags, ["opencl"])


def test_pocl_gets_twins_decoys_and_fma(toolkit, strict_opencl, driver_faults, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = {"OPENCL_DYLIB_PATH": str(strict_opencl[0]), "STRICT_OPENCL": "pocl", "SYCL_CACHE_PERSISTENT": "0"}
    done = toolkit.run_on("opencl", driver_faults, env=env)
    twins = ["twin" in name for name in re.findall(r"launch (\w+)", done.stderr)]
    assert done.stdout == "ok\n" and twins == [True, False, True, *[False] * 5, True]
    run("spirv-val", "module.spv")
    text = run("spirv-dis", "module.spv").stdout
    assert " fma " in text and " mad " not in text
    kernels = re.findall(r"(%kernel\w+) = OpFunction (.*?)OpFunctionEnd", text, re.DOTALL)
    with_decoy = [name for name, code in kernels if "OpControlBarrier" in code]
    assert len(kernels) == 7 and len(with_decoy) == 2
    assert all(any(part in name for name in with_decoy) for part in ("barriers_0_1_2_3", "loops"))
    for variant, splits in (("usm", True), ("pocl", False)):
        chosen = {**env, "STRICT_OPENCL": variant, "ONEAPI_DEVICE_SELECTOR": "opencl:*"}
        listing = run(toolkit.prefix / "bin/oxsycl-ls", "--verbose", env=chosen)
        assert ("ext_oneapi_fragment" in listing.stdout) == splits


def test_rusticl_is_denied_fast_math(toolkit, strict_opencl, driver_faults, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = {"OPENCL_DYLIB_PATH": str(strict_opencl[0]), "STRICT_OPENCL": "rusticl", "SYCL_CACHE_PERSISTENT": "0"}
    assert toolkit.run_on("opencl", driver_faults, env=env).stdout == "ok\n"
    run("spirv-val", "module.spv")
    text = run("spirv-dis", "module.spv").stdout
    operations = set(re.findall(r"(%\w+) = OpF(?:Add|Sub|Mul|Div) ", text))
    assert operations and operations == set(re.findall(r"(%\w+) FPFastMathMode None", text))
    assert " mad " in text


def test_large_functors_and_assertions_need_no_host_usm(toolkit, strict_opencl, write, tmp_path):
    source = write(
        "coarse.cpp",
        """
        #include "check.hpp"
        #include <cassert>
        int main() {
          sycl::queue q;
          CHECK(!q.get_device().has(sycl::aspect::usm_host_allocations));
          std::array<int, 1000> table{};
          for (table[999] = 0; table[999] < 100; ++table[999])
            q.single_task([=] { assert(table[999] != 50); });
          CHECK_THROWS([&] { q.wait(); }, sycl::errc::kernel, {"table[999] != 50"});
          q.single_task([=] { assert(table[999] == 100); }).wait();
        }
        """,
    )
    flags = ["-fsycl-targets=spir64", f"-I{ROOT / 'tests/support'}"]
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "coarse", flags, ["opencl"])
    toolkit.run_on("opencl", program, env={"OPENCL_DYLIB_PATH": str(strict_opencl[0]), "STRICT_OPENCL": "coarse"})


def test_only_a_kernel_that_rounds_and_widens_forbids_contraction(toolkit, write, tmp_path):
    """Mesa drops both conversions from a kernel that allows it."""
    source = write(
        "rounds.cpp",
        """
        #include <sycl/sycl.hpp>
        int main() {
          sycl::queue q;
          float *wide = sycl::malloc_device<float>(1, q);
          sycl::half *narrow = sycl::malloc_device<sycl::half>(1, q);
          q.single_task<class round_trip>([=] { *wide = sycl::half(*wide); });
          q.single_task<class one_way>([=] { *narrow = *wide; });
        }
        """,
    )
    flags = ["-fsycl-targets=spir64", f"-fsycl-dump-device-code={tmp_path}"]
    toolkit.build("oxsycl-c++", [source], tmp_path / "rounds", flags, ["opencl"])
    code = "".join(run("spirv-dis", image).stdout for image in tmp_path.glob("*.spv"))
    kernels = re.findall(r"OpExecutionMode (\S+) ContractionOff", code)
    assert "one_way" in code and len(kernels) == 1 and "round_trip" in kernels[0]
