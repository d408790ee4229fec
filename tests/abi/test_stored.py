"""What each release linked runs on today's library, and the first one's also on a plug-in of its own."""

import lzma
import shutil

import pytest

from scripts.release.abi import RELEASES
from scripts.release.stored import STORED
from scripts.toolkit import ROOT, run

RESULT = "115 110 110 109 refused\n"
LATER, LATER_RESULT = RELEASES["1.1"], "1501 1001 501 1\n"


@pytest.fixture
def install(toolkit, tmp_path):
    """install(change) unpacks the program beside today's library, with its bytes so changed."""

    def install(change=bytes, folder=STORED):
        (tmp_path / toolkit.library.name).symlink_to(toolkit.library)
        program = tmp_path / "program"
        program.write_bytes(change(lzma.decompress((folder / "program.xz").read_bytes())))
        program.chmod(0o700)
        return program

    return install


def test_the_program_runs(toolkit, install, backend):
    assert toolkit.run_on(backend, install()).stdout == RESULT


def test_the_later_program_runs(toolkit, install, backend):
    assert toolkit.run_on(backend, install(folder=LATER)).stdout == LATER_RESULT


def test_the_later_object_links(toolkit, tmp_path):
    unit = tmp_path / "program.o"
    unit.write_bytes(lzma.decompress((LATER / "program.o.xz").read_bytes()))
    run(toolkit.driver, unit, "-fsycl-dump-device-code=.", "-o", "program", cwd=tmp_path)
    assert list(tmp_path.glob("*.sm_90.cubin"))
    assert toolkit.run_on("native_cpu", tmp_path / "program").stdout == LATER_RESULT


def test_an_image_of_a_newer_format_is_refused(toolkit, install):
    program = install(lambda data: data.replace(b"OXSYCLIM\x01", b"OXSYCLIM\x63"))
    complaint = toolkit.run_on("native_cpu", program, check=False).stderr
    assert "format version 99" in complaint and "install a newer liboxsycl" in complaint


def test_the_plugin_runs_the_program(toolkit, install, tmp_path):
    run("tar", "-xmf", STORED / "plugin.tar.xz", "-C", tmp_path)
    crate, target = tmp_path / "examples-plugin", ROOT / "build/plugin-target"
    shutil.copy(ROOT / "Cargo.lock", crate)
    # Today's example is built into the same folder, perhaps at the same time.
    manifest = crate / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('"oxsycl-serial"', '"stored"'))
    env = {"CARGO_TARGET_DIR": str(target), "CARGO_PROFILE_DEV_DEBUG": "0"}
    run("cargo", "build", "--offline", cwd=crate, env=env, timeout=1200)
    plugins = {"OXSYCL_PLUGINS": str(target / "debug/libstored.so")}
    assert toolkit.run_on("serial", install(), env=plugins).stdout == RESULT
