"""AddressSanitizer reaches kernels on the native device, and optimised kernels keep their source lines."""

import re
import shutil
from pathlib import Path

import pytest

from scripts.toolkit import ROOT, run, validate_spirv

FOLDER = ROOT / "tests/compiler/debugging"
PTX = "nvptx64-nvidia-cuda"
FAULTS = ["usm", "buffer", "array", "constant", "first", "before", "last", "object", "kept"]


def line_of(source: Path, comment: str) -> int:
    lines = source.read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}")]
    return number


@pytest.mark.parametrize("compiler", ["g++", "oxsycl-c++"])
def test_address_sanitizer_reports_each_fault_at_its_line(toolkit, tmp_path, compiler):
    source = FOLDER / "faults.cpp"
    flags = ["-g", "-fsanitize=address"] + ["-fsycl-targets=native_cpu"] * (compiler != "g++")
    program = toolkit.build(compiler, [source], tmp_path / "a", flags, backends=[])
    options = {"ASAN_OPTIONS": "detect_stack_use_after_return=1"}
    correct = toolkit.run_on("native_cpu", program, "none", env=options)
    assert correct.stdout == "ok\n" and "==" not in correct.stderr
    for fault in FAULTS:
        done = toolkit.run_on("native_cpu", program, fault, check=False)
        assert done.returncode == 1
        assert re.search(rf"SUMMARY: AddressSanitizer: .*faults.cpp:{line_of(source, fault)}\b", done.stderr)
        if fault in ("array", "kept"):
            # It can name a variable only if it knows which stack the thread is on.
            assert re.search(r"'own'.* overflows this variable", done.stderr)


@pytest.fixture(scope="module")
def build_lines(toolkit, tmp_path_factory):
    """Builds lines.cpp under a name that is not ASCII, and returns the folder with its images."""

    def build(*flags: str) -> Path:
        folder = tmp_path_factory.mktemp("lines")
        shutil.copy(FOLDER / "lines.cpp", folder / "línes.cpp")
        options = ("-O2", "-shared", "-fPIC", "-fsycl-dump-device-code=.")
        run(toolkit.driver, *options, *flags, "línes.cpp", cwd=folder)
        return folder

    return build


def test_vectorised_loops_keep_their_lines(build_lines):
    folder = build_lines("-gline-tables-only", "-fsycl-targets=native_cpu")
    [image] = folder.glob("*.o")
    found: dict[str, set[int]] = {"vdivps": set(), "vmulps": set(), "vaddps": set()}
    place = 0
    for line in run("objdump", "-dl", "--no-show-raw-insn", image).stdout.splitlines():
        if location := re.match(r"/.*:(\d+)", line):
            place = int(location[1]) if "nes.cpp" in line else 0
        elif "%zmm" in line:
            found.get(line.split()[1], set()).add(place)
    lines = [{line_of(FOLDER / "lines.cpp", comment)} for comment in ("divides", "multiplies", "adds")]
    assert list(found.values()) == lines


def test_gpu_code_gains_only_line_directives(build_lines):
    def instructions(ptx: str) -> list[str]:
        # A kernel's name ends in a hash of its source's path.
        lines = (re.sub(r"//.*|_[0-9a-f]{16}", "", line).strip() for line in ptx.splitlines())
        added = re.compile(r"\.(loc|file|section)\s|\$L__(tmp|func)")
        return [line for line in lines if line and not added.match(line)]

    folder = build_lines("-g", "-fsanitize=address", f"-fsycl-targets=spir64,{PTX}")
    assert validate_spirv(folder) == 1
    assert not any(b"asan" in image.read_bytes() for image in folder.glob("*.spv"))
    [image], [plain] = folder.glob("*.ptx"), build_lines(f"-fsycl-targets={PTX}").glob("*.ptx")
    run("ptxas", "-arch=sm_70", image, "-o", folder / "kernels.cubin")
    ptx = image.read_text()
    assert instructions(ptx) == instructions(plain.read_text()) and ".loc\t" not in plain.read_text()
    [file] = re.findall(r'\.file\s+(\d+) ".*nes.cpp"', ptx)
    # The second kernel has a specialization, which is a copy of it.
    for kernel, comment in zip(ptx.split(".entry")[1:], ("divides", "adds", "adds"), strict=True):
        assert re.search(rf"\.loc\s+{file} {line_of(FOLDER / 'lines.cpp', comment)} ", kernel)
