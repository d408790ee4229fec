"""Source builds across processes: the persistent cache, releases, and a missing compiler."""

import json
import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scripts.toolkit import describe

SOURCES = Path(__file__).parent / "program"

# Far quicker to compile than with <sycl/sycl.hpp>.
SOURCE = """
#include <sycl/detail/launch/kernel_entry.hpp>
#include <sycl/ext/oneapi/kernel_properties.hpp>
#include "given.h"
#ifndef EXTRA
#define EXTRA 0
#endif
extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(sycl::ext::oneapi::experimental::single_task_kernel)
void answer(int *cell) { *cell = GIVEN + EXTRA; }
"""
GIVEN = "#define GIVEN 42"


@pytest.fixture(scope="module")
def program(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build_source")
    # So that LD_LIBRARY_PATH can choose another copy of the library.
    flags = ["-Wl,--enable-new-dtags"]
    return toolkit.build("gcc", [SOURCES / "build_source.c"], folder / "build_source", flags)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "a cache, très près"


@pytest.fixture
def build(toolkit, program, cache):
    def build(given=GIVEN, *option, on="native_cpu", rounds=1, check=True, file_size=None, **env):
        env = {"SYCL_CACHE_DIR": str(cache), "OXSYCL_TRACE": "cache,program", **env}
        limit = ["prlimit", f"--fsize={file_size}"] if file_size else []
        return toolkit.run_on(on, *limit, program, str(rounds), SOURCE, given, *option, env=env, check=check)

    return build


def outcome(done):
    """The kernel's result, and whether the compiler had to run."""
    compiled = "program: running" in done.stderr
    assert compiled != ("cache: hit for SYCL source" in done.stderr), describe(done)
    return int(done.stdout), "compiled" if compiled else "cached"


def entries(cache):
    return list(cache.glob("oxsycl/*.entry"))


def test_damaged_entries_are_replaced(build, cache, backend):
    assert outcome(build(on=backend)) == (42, "compiled")
    second = build(on=backend)
    assert outcome(second) == (42, "cached")
    assert second.stderr.count("cache: hit") == len(entries(cache))
    for damage in (lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes([b[-9] ^ 4]) + b[-8:]):
        for entry in entries(cache):
            entry.write_bytes(damage(entry.read_bytes()))
        again = build(on=backend)
        assert outcome(again) == (42, "compiled") and "the entry is damaged" in again.stderr
    assert outcome(build(on=backend)) == (42, "cached")


def test_a_changed_include_or_option_misses(build, write):
    assert outcome(build()) == (42, "compiled")
    assert outcome(build("#define GIVEN 43")) == (43, "compiled")
    assert outcome(build(GIVEN, "-DEXTRA=2")) == (44, "compiled")
    assert outcome(build()) == (42, "cached")

    on_disk = ('#include "disk.h"', f"-I{write('some folder/disk.h', '#define GIVEN 7').parent}")
    assert outcome(build(*on_disk)) == (7, "compiled")
    assert outcome(build(*on_disk)) == (7, "cached")
    write("some folder/disk.h", "#define GIVEN 8")
    assert outcome(build(*on_disk)) == (8, "compiled")


def test_a_file_of_another_current_folder_misses(build, write, monkeypatch):
    for value in (1, 2):
        monkeypatch.chdir(write(f"{value}/near.h", f"#define GIVEN {value}").parent)
        assert outcome(build('#include "near.h"')) == (value, "compiled")


@pytest.mark.parametrize(
    "given,newcomer",
    [
        ("#include <sub/value.h>", "first/sub/value.h"),
        ("#include <sub/value.h>", "not yet there/sub/value.h"),
        ("#include <sub/value.h>", "from CPATH/sub/value.h"),
        ('#define NAME "sub/value.h"\n#include NAME', "sub/value.h"),
        ("#include <nested/quotes.h>", "first/nested/sub/value.h"),
        ("#include <next.h>", "from CPATH/next.h"),
        ("#include <sub/value.h>\n#if __has_include(<new.h>)\n#define EXTRA 1\n#endif", "last/new.h"),
    ],
)
def test_a_header_that_appears_in_the_search_misses(build, write, tmp_path, monkeypatch, given, newcomer):
    for name in ["sub/value.h", "next.h"]:
        write(f"work/last/{name}", "#define GIVEN 1")
    write("work/first/nested/quotes.h", '#include "sub/value.h"')
    write("work/first/next.h", "#include_next <next.h>")
    write("work/from CPATH/other.h", "")
    monkeypatch.chdir(tmp_path / "work")
    search = (given, "-I'not yet there' -Ifirst -isystem last")
    assert outcome(build(*search, CPATH="from CPATH")) == (1, "compiled")
    for name in ["unrelated.h", "first/unrelated.h"]:
        write(f"work/{name}", "")
    assert outcome(build(*search, CPATH="from CPATH")) == (1, "cached")
    write(f"work/{newcomer}", "#define GIVEN 2")
    assert outcome(build(*search, CPATH="from CPATH")) == (2, "compiled")


def test_other_files_that_decide_the_result_are_noticed(build, write):
    optional, data = write("optional.h", ""), write("data", "1")
    tested = f'#if __has_include("{optional}")\n#define EXTRA 1\n#endif\n{GIVEN}'
    by_macro = f'#define NAME "{optional}"\n#if __has_include(NAME)\n#define EXTRA 1\n#endif\n{GIVEN}'
    embedded = f'constexpr char data[] = {{\n#embed "{data}"\n}};\n#define GIVEN (data[0] - \'0\')'
    header = write("kept time.h", "#define GIVEN 5")
    sources = [tested, by_macro, embedded, f'#include "{header}"']
    assert [outcome(build(source))[0] for source in sources] == [43, 43, 1, 5]
    optional.unlink()
    data.write_text("2")
    before = header.stat()
    header.write_text("#define GIVEN 6")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [outcome(build(source))[0] for source in sources] == [42, 42, 2, 6]


def test_settings_are_read_as_people_type_them(build, cache, tmp_path):
    typed = {"SYCL_CACHE_DIR": f'"~/{cache.name}"\r', "HOME": str(tmp_path), "OXSYCL_LLVM": " "}
    typed |= {"OXSYCL_CACHE_MAX_BYTES": "1.5 MiB", "ONEAPI_DEVICE_SELECTOR": "'NATIVE_CPU:*'\r"}
    first = build(SYCL_CACHE_PERSISTENT="True", OXSYCL_NUM_THREADS='"2"', **typed)
    assert outcome(first) == (42, "compiled") and "ignoring" not in first.stderr
    assert len(entries(cache)) == 1
    for off in ["false", '"OFF"\r']:
        assert outcome(build(SYCL_CACHE_PERSISTENT=off)) == (42, "compiled")
    unclear = build(rounds=2, SYCL_CACHE_PERSISTENT="maybe", OXSYCL_CACHE_MAX_BYTES="1.000")
    assert unclear.stderr.count('SYCL_CACHE_PERSISTENT is "maybe", not') == 1
    assert unclear.stderr.count('OXSYCL_CACHE_MAX_BYTES is "1.000", not a size') == 1


def test_a_limit_on_file_sizes_never_kills(build, cache, tmp_path):
    refused = build(check=False, file_size=200)
    assert refused.returncode == 1 and "ulimit -f limits this process's files to 200" in refused.stdout
    build()
    refused = build(check=False, file_size=200)
    assert refused.returncode == 1 and "File too large" in refused.stdout

    timeline = tmp_path / "timeline.json"
    done = build(rounds=300, file_size=50_000, OXSYCL_TRACE=f"timeline={timeline}")
    assert done.stdout == "42\n" * 300 and "the timeline is incomplete" in done.stderr
    assert len(json.loads(timeline.read_text())) > 100


def test_it_can_be_turned_off_or_have_no_folder(build, cache):
    assert outcome(build(SYCL_CACHE_PERSISTENT="0")) == (42, "compiled")
    assert not cache.exists()
    cache.write_text("a file where the folder should be")
    assert outcome(build()) == (42, "compiled")


def test_a_failing_disk_or_writer_loses_nothing(toolkit, build, cache, tmp_path):
    shim = toolkit.build("gcc", [SOURCES / "bad_disk.c"], tmp_path / "bad.so", ["-shared", "-fPIC"])
    for disk, reason in [("read-only", "Read-only"), ("full", "No space")]:
        done = build(LD_PRELOAD=str(shim), BAD_DISK=disk)
        assert outcome(done) == (42, "compiled") and reason in done.stderr
        assert not list(cache.glob("oxsycl/*"))

    killed = build(LD_PRELOAD=str(shim), BAD_DISK="fatal", check=False)
    assert killed.returncode == -signal.SIGKILL
    assert [file.suffix for file in cache.glob("oxsycl/*")] == [".partial"]
    assert outcome(build()) == (42, "compiled")
    assert outcome(build(LD_PRELOAD=str(shim), BAD_DISK="read-only")) == (42, "cached")


def test_eight_processes_race(build, cache):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: build().stdout, range(8))) == ["42\n"] * 8
    assert [file.suffix for file in cache.glob("oxsycl/*")] == [".entry"]
    assert outcome(build()) == (42, "cached")


def test_the_last_owner_releases_a_program_once(build, backend):
    done = build(on=backend, rounds=4)
    assert done.stdout == "42\n" * 4
    events = re.findall(r"built #\d+|released #\d+|\w+ owner", done.stderr)
    rounds = [(f"built #{n}", "one owner", f"released #{n}", "no owner") for n in range(1, 5)]
    assert events == [event for round in rounds for event in round]
    assert done.stderr.count('created kernel "answer"') == 4


def test_without_the_compiler_it_says_what_to_install(toolkit, build, tmp_path):
    (tmp_path / "runtime/lib").mkdir(parents=True)
    shutil.copy(toolkit.library, tmp_path / "runtime/lib")
    alone = {"LD_LIBRARY_PATH": str(tmp_path / "runtime/lib"), "PATH": str(tmp_path)}
    assert build(rounds=0).stdout == "can build\n"
    assert build(rounds=0, **alone).stdout == "cannot build\n"
    refusal = build(check=False, **alone).stdout
    assert refusal.startswith("error 8:") and "oxsycl-c++" in refusal and "install" in refusal

    on_path = {**alone, "PATH": f"{toolkit.driver.parent}:/usr/bin:/bin"}
    assert outcome(build(**on_path)) == (42, "compiled")


def test_without_clang_it_says_what_to_install(build, tmp_path):
    assert build(rounds=0, OXSYCL_LLVM=str(tmp_path)).stdout == "cannot build\n"
    refusal = build(check=False, OXSYCL_LLVM=str(tmp_path)).stdout
    assert refusal.startswith("error 8:") and "install Clang 22" in refusal
