"""A link builds its kernels in partitions: side by side, and only those that the cache lacks."""

import contextlib
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from scripts.toolkit import ROOT, run

PTX = "nvptx64-nvidia-cuda"
NO_CACHE = {"SYCL_CACHE_PERSISTENT": "0"}
# It needs only the smallest of the headers, so it compiles in a moment.
KERNEL = """
#include <sycl/detail/launch/kernel_entry.hpp>
SYCL_EXTERNAL float helper(float);
extern "C" SYCL_EXTERNAL float erff(float);
namespace {
struct Body {
  static constexpr oxsycl_shape shape = OXSYCL_SHAPE_SINGLE_TASK;
  static constexpr int dimensions = 1;
  using functor = float *;
  float *f;
  void operator()() const { *f = VALUE; }
};
}
const void *NAME() { return sycl::detail::image_name<Body, Body>(); }
"""
HELPER = "#include <sycl/detail/config.hpp>\nSYCL_EXTERNAL float helper(float x) { return VALUE; }"
SOURCES = {
    "plain": (KERNEL, "*f + 1"),
    "caller": (KERNEL, "helper(*f)"),
    "math": (KERNEL, "erff(*f)"),
    "helper": (HELPER, "x * 2"),
    "plain2": (KERNEL, "*f + 2"),
    "caller2": (KERNEL, "helper(1)"),
    "helper2": (HELPER, "x * 3"),
}
PROGRAM = ["plain.o", "caller.o", "math.o", "helper.o"]


@pytest.fixture(scope="module")
def objects(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("partitions")
    for name, (text, value) in SOURCES.items():
        (folder / f"{name}.cpp").write_text(text.replace("VALUE", value).replace("NAME", name))
    flags = ["-O2", "-fPIC", f"-fsycl-targets=native_cpu,spir64,{PTX}", "-c"]
    run(toolkit.driver, *flags, *(f"{name}.cpp" for name in SOURCES), cwd=folder)
    return folder


class Link:
    """Links a shared library with a cache of the test's own."""

    def __init__(self, driver, objects, folder):
        self.driver, self.objects, self.folder = driver, objects, folder
        self.cache, self.output = folder / "cache/oxsycl", folder / "out.so"
        self.env = {"SYCL_CACHE_DIR": str(self.cache.parent), "MAKEFLAGS": ""}

    def command(self, *words, inputs=PROGRAM):
        return [self.driver, "-shared", *(self.objects / name for name in inputs), *words, "-o", self.output]

    def __call__(self, *words, inputs=PROGRAM, **env):
        """Gives the library, and keeps the messages apart from what was built anew."""
        done = run(*self.command(*words, inputs=inputs), env=self.env | {"OXSYCL_TRACE": "cache"} | env)
        self.misses = re.findall(r"cache: miss for (.*) \w{64}", done.stderr)
        self.built = self.misses.count("partition")
        self.messages = re.sub(r"oxsycl-c\+\+: cache: .*\n", "", done.stderr)
        return self.output.read_bytes()

    @contextlib.contextmanager
    def started(self, *words, env=(), **options):
        # A test runner in the background may ignore signals, and its children would inherit that.
        command = ["env", "--default-signal", *self.command(*words)]
        with subprocess.Popen(command, env=os.environ | self.env | dict(env), process_group=0, **options) as driver:
            try:
                yield driver
            finally:
                if driver.poll() is None:
                    os.killpg(driver.pid, signal.SIGKILL)


@pytest.fixture
def link(toolkit, objects, tmp_path):
    return Link(toolkit.driver, objects, tmp_path)


class Gate:
    """An LLVM whose llc prints a warning, and waits until the gate is opened."""

    def __init__(self, folder):
        self.folder, self.env = folder, {"OXSYCL_LLVM": str(folder), "GATE": str(folder)}
        real = Path(shutil.which("clang-22")).resolve().parent
        (folder / "bin").mkdir(parents=True)
        for tool in ("clang++", "llvm-objcopy"):
            (folder / "bin" / tool).symlink_to(real / tool)
        self.llc = folder / "bin/llc"
        self.llc.write_text(f"""#!/bin/sh
            : > "$GATE/$$.waiting"
            while [ ! -e "$GATE/open" ]; do sleep 0.05; done
            echo "a warning from llc" >&2
            exec {real}/llc "$@"
            """)
        self.llc.chmod(0o755)

    def open(self):
        (self.folder / "open").touch()

    def holds(self, count):
        """Whether that many runs arrive, and no more."""
        deadline = time.monotonic() + 60
        while len(list(self.folder.glob("*.waiting"))) < count and time.monotonic() < deadline:
            time.sleep(0.02)
        time.sleep(0.5)
        return len(list(self.folder.glob("*.waiting"))) == count


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "llvm")


def test_output_is_the_same_with_any_cache_and_any_number_of_jobs(link, gate, tmp_path):
    def outcome(jobs, **env):
        code = tmp_path / "code"
        shutil.rmtree(code, ignore_errors=True)
        flags = [f"-fsycl-max-parallel-link-jobs={jobs}", f"-fsycl-dump-device-code={code}"]
        library = link(*flags, "-Rpass=oxsycl", "--offload-arch=sm_80", "-Xptxas", "-v", **gate.env, **env)
        messages = re.sub(r"Compile time = .*", "", link.messages)
        return library, messages, {file.name: file.read_bytes() for file in code.iterdir()}

    gate.open()
    _, messages, files = plain = outcome(1, **NO_CACHE)
    assert not link.cache.exists()
    assert re.findall(r"(\w+).cpp: remark", messages) == ["plain", "caller", "math"]
    assert messages.count("a warning from llc") == 6 and "ptxas info" in messages
    assert {Path(name).suffix for name in files} == {".o", ".spv", ".ptx", ".cubin", ".bc", ".json"}
    assert outcome(5) == plain and link.built == 9 and "machine code" in link.misses
    assert outcome(2) == plain and link.misses == []


def test_only_what_a_change_reaches_is_built_again(link):
    cpu = "-fsycl-targets=native_cpu"
    seen = {link(cpu)}
    for inputs, built in [
        (["plain2.o", "caller.o", "math.o", "helper.o"], 1),
        (["plain.o", "caller.o", "math.o", "helper2.o"], 1),
        (["helper.o", "math.o", "plain.o"], 0),
    ]:
        library = link(cpu, inputs=inputs)
        assert link.built == built and library not in seen
        assert library == link(cpu, inputs=inputs, **NO_CACHE)
        seen.add(library)
    link(cpu, "-Rpass=oxsycl")
    assert link.built == 0 and link.messages.count("remark") == 3


def test_other_options_libraries_and_tools_are_misses(link, toolkit, gate, tmp_path):
    def built(*flags):
        link(f"-fsycl-targets={PTX}", *flags, inputs=["plain.o", "math.o"], **gate.env)
        return link.built

    def append(file, text):
        with file.open("ab") as stream:
            stream.write(text)

    gate.open()
    prefix = tmp_path / "prefix"
    shutil.copytree(toolkit.prefix / "include", prefix / "include")
    (prefix / "bin").mkdir()
    (prefix / "lib").symlink_to(toolkit.prefix / "lib")
    link.driver = Path(shutil.copy(toolkit.driver, prefix / "bin"))
    libdevice = Path(shutil.copy(os.environ["OXSYCL_LIBDEVICE"], tmp_path))
    link.env["OXSYCL_LIBDEVICE"] = str(libdevice)

    assert built("--offload-arch=sm_80") == 2
    for flags in (["--offload-arch=sm_90"], ["--offload-arch=sm_80", "-Xptxas", "-O1"]):
        assert built(*flags) == 0 and link.misses.count("machine code") >= 2
    assert built("-fsycl-device-code-split=per_kernel") == 2
    append(libdevice, bytes(4))
    assert built() == 1
    append(prefix / "include/sycl/detail/device_library.hpp", b'extern "C" [[clang::sycl_external]] void added() {}')
    assert built() == 1
    append(gate.llc, b"\n")
    assert built() == 2
    append(link.driver, bytes(1))
    assert built() == 2


def test_a_cache_in_a_bad_state_is_harmless(link):
    cpu = "-fsycl-targets=native_cpu"
    library = link(cpu)
    for number, entry in enumerate(link.cache.iterdir()):
        whole = entry.read_bytes()
        entry.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]) if number % 2 else whole[:-1])
    assert link(cpu) == library and link.built == 3
    shutil.rmtree(link.cache)
    assert link(cpu, OXSYCL_CACHE_MAX_BYTES="4000") == library
    assert 0 < sum(entry.stat().st_size for entry in link.cache.iterdir()) <= 4000
    # Nobody can make a folder below a file, not even root.
    assert link(cpu, SYCL_CACHE_DIR=str(link.objects / "plain.o")) == library and link.messages == ""


def test_links_at_the_same_time_share_a_cache(link, toolkit, objects, tmp_path):
    links = [Link(toolkit.driver, objects, tmp_path) for _ in range(3)]
    with contextlib.ExitStack() as stack:
        drivers = []
        for number, each in enumerate(links):
            each.output = tmp_path / f"{number}.so"
            drivers.append(stack.enter_context(each.started("-fsycl-targets=native_cpu")))
        assert [driver.wait(60) for driver in drivers] == [0, 0, 0]
    assert {each.output.read_bytes() for each in links} == {link("-fsycl-targets=native_cpu")}
    assert link.misses == []


def test_an_undefined_symbol_is_reported_once_with_its_users_in_every_partition(link):
    done = run(*link.command(inputs=["caller.o", "plain.o", "caller2.o"]), env=link.env, check=False)
    assert done.returncode == 1 and done.stderr.count("undefined device symbol 'helper(float)'") == 1
    assert re.findall(r"used by .* in (\w+).cpp", done.stderr) == ["caller", "caller2"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_option_limits_the_jobs(link, gate, jobs):
    # Make names its descriptors even to a command that does not get them.
    env = gate.env | {"MAKEFLAGS": "-j8 --jobserver-auth=3,4"}
    with link.started("-fsycl-targets=spir64", f"-fsycl-max-parallel-link-jobs={jobs}", env=env) as driver:
        assert gate.holds(jobs)
        gate.open()
        assert driver.wait(60) == 0


@pytest.mark.parametrize("count", ["0", "many", ""])
def test_a_wrong_number_of_jobs_is_an_error(link, count):
    done = run(*link.command(f"-fsycl-max-parallel-link-jobs={count}"), check=False)
    assert done.returncode == 1 and "give a number of jobs from 1 up" in done.stderr


@pytest.mark.parametrize("is_stopped", [False, True])
def test_each_further_job_takes_a_token_from_make_and_returns_it(link, gate, tmp_path, is_stopped):
    read, write = os.pipe()
    (temporary := tmp_path / "temporary").mkdir()
    env = gate.env | {"MAKEFLAGS": f"-j2 --jobserver-auth={read},{write}", "TMPDIR": str(temporary)}
    flags = ["-fsycl-targets=spir64", "-fsycl-max-parallel-link-jobs=8"]
    with open(read, "rb", 0) as tokens, open(write, "wb", 0) as make:
        with link.started(*flags, env=env, pass_fds=(read, write)) as driver:
            assert gate.holds(1)
            make.write(b"t")
            assert gate.holds(2)
            driver.terminate() if is_stopped else gate.open()
            assert driver.wait(60) == (-signal.SIGTERM if is_stopped else 0)
        make.write(b".")
        assert tokens.read(9) == b"t."
    assert not [*temporary.iterdir(), *link.cache.glob("*.partial")]


def test_only_a_slow_link_on_a_terminal_shows_progress(link, gate):
    def read_until(pattern):
        shown = b""
        while not re.search(pattern, shown):
            assert select.select([screen], [], [], 60)[0], shown
            shown += os.read(screen, 4096)
        return shown

    screen, terminal = pty.openpty()
    flag, env = "-fsycl-targets=spir64", gate.env | {"TERM": "xterm"}
    with link.started(flag, env=env, stderr=subprocess.PIPE) as piped:
        # The two links run at once, so each needs its own output.
        started, link.output = time.monotonic(), link.folder / "other.so"
        with link.started(flag, env=env, stderr=terminal) as driver:
            first = read_until(rb"generating device code: 0 of 3 done, \d+ s")
            assert time.monotonic() - started > 2 and first.startswith(b"\r\x1b[Koxsycl-c++: ")
            gate.open()
            # The line is erased before anything else is printed.
            read_until(rb"\r\x1b\[Ka warning from llc")
            assert driver.wait(60) == 0
        assert piped.communicate(timeout=60)[1] == b"a warning from llc\n" * 3
    os.close(screen)
    os.close(terminal)


def test_kernels_in_different_partitions_share_their_state(toolkit, tmp_path):
    source = ROOT / "tests/compiler/partitions/shared_state.cpp"
    program = toolkit.build("oxsycl-c++", [source], tmp_path / "app", [f"-fsycl-dump-device-code={tmp_path}"])
    assert len(list(tmp_path.glob("*.o"))) >= 3 and len(list(tmp_path.glob("*.spv"))) >= 3
    for backend in toolkit.backends():
        assert toolkit.run_on(backend, program).stdout == "ok\n"
