"""Hot CUDA kernels are compiled again, and kernels start early. The mock driver says how long they take."""

from collections.abc import Callable
from pathlib import Path

import pytest

from scripts.toolkit import ROOT, Toolkit, run

Outcome = Callable[..., str]


@pytest.fixture(scope="module")
def program(toolkit: Toolkit, tmp_path_factory: pytest.TempPathFactory) -> Path:
    output, source = tmp_path_factory.mktemp("hot") / "program", ROOT / "tests/runtime/drivers/specialization.cpp"
    run(toolkit.driver, "-fsycl-targets=nvidia_gpu_sm_90", "-gline-tables-only", source, "-o", output)
    return output


@pytest.fixture
def outcome(toolkit: Toolkit, program: Path, cuda: dict[str, str], tmp_path: Path) -> Outcome:
    """Runs share the test's cache."""

    def outcome(arguments: str, times: str = "1000 500", **env: str) -> str:
        env |= {"SYCL_CACHE_DIR": str(tmp_path), "MOCK_CUDA_SAVE": str(tmp_path / "saved.ptx")}
        done = toolkit.run_on("cuda", program, *arguments.split(), env=cuda | env | {"MOCK_CUDA_MICROSECONDS": times})
        return done.stdout.strip()

    return outcome


def test_a_hot_kernel_is_compiled_once_for_all_runs(outcome: Outcome, tmp_path: Path) -> None:
    assert outcome("12345 patient") == "0 then 20, 1 compiled"
    ptx = (tmp_path / "saved.ptx").read_text()
    assert all(text in ptx for text in (hex(12345), ".reqntid 64, 1, 1", "%hidden", "$turn:"))
    run("ptxas", "-arch=sm_90", tmp_path / "saved.ptx", "-o", tmp_path / "saved.cubin")
    assert outcome("12345") == "20 then 20, 0 compiled"
    assert outcome("7 patient") == "0 then 20, 1 compiled"
    assert outcome("12345") == "20 then 20, 0 compiled"


def test_slower_code_is_given_up(outcome: Outcome) -> None:
    assert outcome("1 patient", "1000 2000") == "0 then 20, 1 compiled"
    assert outcome("1", "1000 2000").endswith(" then 0, 0 compiled")


def test_a_damaged_entry_is_compiled_again(outcome: Outcome, tmp_path: Path) -> None:
    outcome("1 patient")
    (entry,) = tmp_path.glob("oxsycl/*.entry")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert outcome("1 patient") == "0 then 20, 1 compiled"


def test_it_needs_no_cache(outcome: Outcome, tmp_path: Path) -> None:
    assert outcome("1 patient", SYCL_CACHE_PERSISTENT="0") == "0 then 20, 1 compiled"
    assert not (tmp_path / "oxsycl").exists()


def test_nothing_is_compiled_for_a_cold_kernel_or_when_it_is_turned_off(outcome: Outcome) -> None:
    assert outcome("1", "100 100") == "0 then 0, 0 compiled"
    outcome("1 patient")
    assert outcome("1", OXSYCL_SPECIALIZE=" Off") == "0 then 0, 0 compiled"
