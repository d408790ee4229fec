"""Machine code for NVIDIA GPUs: what the link embeds, and what the mock driver is then given."""

import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import pytest

from scripts.toolkit import ROOT, Finished, Toolkit, run

SOURCES = ROOT / "tests/runtime/drivers"
TARGET = "-fsycl-targets=nvptx64-nvidia-cuda"
READY, COMPILED = "ready, 0 compiled\n", "late, 3 compiled\n"

Link = Callable[..., Finished]


@pytest.fixture(scope="module")
def plain_object(toolkit: Toolkit, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """It was compiled with no architecture named."""
    output = tmp_path_factory.mktemp("plain") / "program.o"
    run(toolkit.driver, TARGET, "-c", SOURCES / "machine_code.cpp", "-o", output)
    return output


@pytest.fixture(scope="module")
def for_two_gpus(toolkit: Toolkit, plain_object: Path) -> Path:
    program = plain_object.with_name("for_two_gpus")
    assert run(toolkit.driver, "--offload-arch=sm_80,sm_90", plain_object, "-o", program).stderr == ""
    return program


@pytest.fixture
def link(toolkit: Toolkit, plain_object: Path, cuda: dict[str, str], tmp_path: Path) -> Link:
    """Links `program` in the test's folder, on a machine with these GPUs, and dumps its images there."""

    def link(*flags: str, gpus: str = "61 61", check: bool = True, source: Path = plain_object) -> Finished:
        command = [toolkit.driver, *flags, source, "-fsycl-dump-device-code=.", "-o", "program"]
        return run(*command, cwd=tmp_path, env=cuda | {"MOCK_CUDA_GPUS": gpus}, check=check)

    return link


def architectures(folder: Path) -> set[str]:
    return {file.suffixes[0][1:] for file in folder.glob("*.cubin")}


def outcome(toolkit: Toolkit, program: Path, env: Mapping[str, str]) -> str:
    return toolkit.run_on("cuda", program, env=env).stdout


@pytest.mark.parametrize("gpu,expected", [(80, READY), (86, READY), (90, READY), (75, COMPILED), (120, COMPILED)])
def test_a_gpu_gets_its_machine_code_or_else_the_ptx(
    toolkit: Toolkit, for_two_gpus: Path, cuda: dict[str, str], gpu: int, expected: str
) -> None:
    assert outcome(toolkit, for_two_gpus, cuda | {"MOCK_CUDA_GPUS": f"{gpu} {gpu}"}) == expected


@pytest.mark.parametrize("moment", ["1", "2"])
def test_a_driver_that_refuses_machine_code_gets_the_ptx(
    toolkit: Toolkit, for_two_gpus: Path, cuda: dict[str, str], moment: str
) -> None:
    assert outcome(toolkit, for_two_gpus, cuda | {"MOCK_CUDA_REFUSE": moment}) == COMPILED


def test_damaged_machine_code_never_reaches_the_driver(
    toolkit: Toolkit, for_two_gpus: Path, cuda: dict[str, str], tmp_path: Path
) -> None:
    damaged = tmp_path / "damaged"
    damaged.write_bytes(for_two_gpus.read_bytes().replace(b".nv.info", b".nv.INFO"))
    damaged.chmod(0o700)
    done = toolkit.run_on("cuda", damaged, env=cuda | {"OXSYCL_TRACE": "program"})
    assert done.stdout == COMPILED and "machine code for sm_90: its checksum" in done.stderr


def test_source_is_built_for_its_gpu(
    toolkit: Toolkit, for_two_gpus: Path, cuda: dict[str, str], tmp_path: Path
) -> None:
    saved = tmp_path / "saved.ptx"
    settings = {"MOCK_CUDA_GPUS": "86 86", "MOCK_CUDA_SAVE": str(saved), "SYCL_CACHE_PERSISTENT": "0"}
    toolkit.run_on("cuda", for_two_gpus, "source", env=cuda | settings)
    assert all(text in saved.read_text() for text in (".target sm_86", "860", ".maxnreg 48"))


def test_the_default_is_this_machines_gpus_and_ptx_for_all(link: Link, tmp_path: Path) -> None:
    assert link().stderr == "" and architectures(tmp_path) == set()
    assert link(gpus="86 90").stderr == "" and architectures(tmp_path) == {"sm_86", "sm_90"}
    assert ".target sm_70" in (tmp_path / "image-0.ptx").read_text()


def test_native_needs_a_gpu(link: Link, tmp_path: Path) -> None:
    assert "finds no NVIDIA GPU" in link("--offload-arch=native", check=False).stderr
    link("--offload-arch=native", gpus="61 89")
    assert architectures(tmp_path) == {"sm_89"}


@pytest.mark.parametrize(
    "flags,warning",
    [("--offload-arch=sm_90 --cuda-path=.", "there is no ptxas"), ("--offload-arch=sm_99", "cannot build for sm_99")],
)
def test_ptx_alone_still_runs(
    toolkit: Toolkit, link: Link, cuda: dict[str, str], tmp_path: Path, flags: str, warning: str
) -> None:
    assert warning in link(*flags.split()).stderr
    assert outcome(toolkit, tmp_path / "program", cuda) == COMPILED


def test_an_option_that_ptxas_lacks_is_an_error(link: Link) -> None:
    done = link("--offload-arch=sm_90", "-Xcuda-ptxas", "--no-such-option", check=False)
    assert done.returncode == 1 and "no-such-option" in done.stderr


def test_an_object_carries_its_gpus_and_options_to_the_link(toolkit: Toolkit, link: Link, tmp_path: Path) -> None:
    flags = ["-fsycl-targets=nvidia_gpu_sm_90", "-Xcuda-ptxas", "-v", "--maxrregcount=40", "-DNEW_INSTRUCTION"]
    run(toolkit.driver, *flags, "-c", SOURCES / "machine_code.cpp", "-o", tmp_path / "program.o")
    remarks = link(source=tmp_path / "program.o").stderr
    assert "Used" in remarks and "refuses" not in remarks
    assert len(list(tmp_path.glob("*.sm_90.cubin"))) == 2
    texts = [file.read_text() for file in tmp_path.glob("*.ptx")]
    assert all(text.count(".entry") == text.count(".maxnreg 40") for text in texts)
    # Only the image with the inline assembly asks for a newer driver.
    assert sorted(re.findall(r"\.version (\S+)", "".join(texts))) == ["7.8", "8.0"]


def test_a_large_library_is_loaded_as_it_is_used(toolkit: Toolkit, cuda: dict[str, str], tmp_path: Path) -> None:
    library, flags = tmp_path / "libmany.so", [TARGET, "--offload-arch=sm_90", "-shared", "-fPIC"]
    run(toolkit.driver, *flags, SOURCES / "many_kernels.cpp", "-o", library)
    script = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).use_kernels())"
    toolkit.run_on("cuda", sys.executable, "-c", script, library, env=cuda)
