"""What `make install`, `make package` and FetchContent give, used as an outside project would use it."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from scripts.toolkit import ROOT, run

SQUARES = """
    #include <sycl/sycl.hpp>
    int sum_of_squares(int n) {
      sycl::queue q;
      int *v = sycl::malloc_shared<int>(n, q), sum = 0;
      q.parallel_for(n, [=](sycl::id<1> i) { v[i] = int(i[0] * i[0]); }).wait();
      for (int i = 0; i < n; ++i) sum += v[i];
      sycl::free(v, q);
      return sum;
    }
"""
MAIN = """
    int sum_of_squares(int);
    int main() { return sum_of_squares(10) == 285 ? 0 : 1; }
"""


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A prefix that was installed in one place and now lies in another."""
    folder = tmp_path_factory.mktemp("install")
    # `-o all` installs what is built, which other tests are using.
    run("make", "-o", "all", "install", f"PREFIX={folder / 'first place'}", cwd=ROOT)
    return (folder / "first place").rename(folder / "zweiter Ort ü")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run(sys.executable, "-m", "scripts.release.package", folder, cwd=ROOT)
    return folder


def cmake_build(source, prefix, *options, env=None):
    build = source / "build"
    run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", *options, env=env)
    run("cmake", "--build", build, env=env)
    return build


def assert_uses(program, prefix):
    path = re.search(r"liboxsycl\.so\.1 => (.*) \(", run("ldd", program).stdout)[1]
    assert (prefix / "lib/liboxsycl.so.1").samefile(path)


def test_nothing_installed_points_back(moved):
    for path in moved.rglob("*"):
        assert path.resolve().is_relative_to(moved)
    for path in [*moved.rglob("*.cmake"), *moved.rglob("*.pc")]:
        assert str(ROOT) not in path.read_text() and "first place" not in path.read_text()
    assert "native_cpu" in run(moved / "bin/oxsycl-ls").stdout


def test_a_library_named_sycl_links_ours(moved, tmp_path, write):
    source = write("a.c", "#include <oxsycl/oxsycl.h>\nint main(void) { return !oxsycl_library_get_version(); }")
    for folder in ["lib", "lib/oxsycl"]:
        run("gcc", source, f"-I{moved / 'include'}", f"-L{moved / folder}", "-lsycl", "-o", tmp_path / "a")
        assert re.findall(r"\[(\S*sycl\S*)\]", run("readelf", "-d", tmp_path / "a").stdout) == ["liboxsycl.so.1"]
    assert not list(moved.rglob("libsycl.so.*"))


def test_intel_s_library_is_neither_replaced_nor_hidden(tmp_path, write):
    theirs = write("shared/lib/libsycl.so", "Intel's")
    run("make", "-o", "all", "install", f"PREFIX={tmp_path / 'shared'}", cwd=ROOT)
    assert not theirs.is_symlink() and theirs.read_text() == "Intel's"
    run("make", "-o", "all", "install", "PREFIX=/usr/local/", f"DESTDIR={tmp_path / 'root'}", cwd=ROOT)
    assert list(tmp_path.glob("root/**/libsycl*")) == [tmp_path / "root/usr/local/lib/oxsycl/libsycl.so"]


def test_c_project(toolkit, moved, tmp_path, write):
    write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.21)
        project(outside C)
        find_package(OxSYCL 1.0 REQUIRED)
        add_executable(app app.c)
        target_link_libraries(app PRIVATE OxSYCL::runtime)
    """)
    write("app.c", """
        #include <oxsycl/oxsycl.h>
        int main(void) {
          oxsycl_queue *queue;
          oxsycl_handler *handler;
          int from = 42, to = 0;
          return oxsycl_queue_create(NULL, &queue) || oxsycl_handler_create(queue, &handler) ||
                 oxsycl_handler_memcpy(handler, &to, &from, sizeof to) ||
                 oxsycl_handler_submit(handler, NULL) || oxsycl_queue_wait(queue) || to != 42;
        }
    """)
    app = cmake_build(tmp_path, moved) / "app"
    assert_uses(app, moved)
    toolkit.run_on("native_cpu", app)


def test_example_project_with_its_own_compiler(toolkit, moved, tmp_path):
    source = shutil.copytree(ROOT / "examples-cpp", tmp_path / "examples")
    build = cmake_build(source, moved, "-DOXSYCL_TARGETS=", "-DCMAKE_BUILD_TYPE=Release")
    assert_uses(build / "nbody", moved)
    assert toolkit.run_on("native_cpu", build / "nbody").stdout.endswith(": ok\n")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_device_code_in_a_static_library(toolkit, moved, tmp_path, write, generator):
    write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.21)
        project(outside CXX)
        find_package(OxSYCL REQUIRED)
        add_subdirectory(squares)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE squares)
    """)
    sources = "SOURCES squares.cpp" if generator == "Ninja" else ""
    write("squares/CMakeLists.txt", f"""
        add_library(squares STATIC squares.cpp)
        add_sycl_to_target(TARGET squares {sources})
    """)
    write("squares/squares.cpp", SQUARES)
    write("main.cpp", MAIN)
    targets = ["-DOXSYCL_TARGETS=native_cpu;spir64;nvptx64-nvidia-cuda"] * toolkit.has("cuda")
    app = cmake_build(tmp_path, moved, "-G", generator, *targets) / "app"
    assert_uses(app, moved)
    for backend in toolkit.backends():
        toolkit.run_on(backend, app)


def test_pkg_config(toolkit, moved, tmp_path, write):
    # pkg-config escapes a non-ASCII path byte by byte, which only a shell puts together again.
    prefix = shutil.copytree(moved / "lib", tmp_path / "a copy/lib", symlinks=True).parent
    (prefix / "include").symlink_to(moved / "include")
    search = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "oxsycl", env=search).stdout)
    app = tmp_path / "app"
    run("g++", "-std=c++17", "-O2", write("app.cpp", SQUARES + MAIN), *flags, "-o", app)
    assert_uses(app, prefix)
    toolkit.run_on("native_cpu", app)


def write_project(write, find):
    write("app.cpp", SQUARES + MAIN)
    write("CMakeLists.txt", f"""
        cmake_minimum_required(VERSION 3.21)
        project(outside CXX)
        {find}
        add_executable(app app.cpp)
        add_sycl_to_target(TARGET app)
    """)


def check_without_rust(toolkit, prefix, source, *options):
    folders = os.environ["PATH"].split(":")
    path = ":".join(f for f in folders if not any(Path(f, n).exists() for n in ("cargo", "rustc")))
    app = cmake_build(source, prefix, *options, env={"PATH": path}) / "app"
    assert_uses(app, prefix)
    toolkit.run_on("native_cpu", app)
    return app


def test_archive(toolkit, packages, tmp_path, write):
    run("tar", "-xf", *packages.glob("*.tar.gz"), cwd=tmp_path)
    (prefix,) = tmp_path.glob("oxsycl-*")
    assert "LLVM Exceptions" in (prefix / "share/doc/oxsycl/LICENSE").read_text()
    assert re.search(r"^parking_lot .*MIT", (prefix / "share/doc/oxsycl/NOTICES").read_text(), re.M)
    write_project(write, "find_package(OxSYCL REQUIRED)")
    toolkit.run_on("opencl", check_without_rust(toolkit, prefix, tmp_path))


def test_debian_packages(toolkit, packages, tmp_path, write):
    """They go into a root of their own, which starts with this machine's list of packages."""
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    status = run("dpkg-query", "--status", "libc6", "libgcc-s1").stdout
    (root / "var/lib/dpkg/status").write_text(re.sub(r"Conffiles:\n( .*\n)*", "", status))
    dpkg = ("dpkg", f"--root={root}", "--force-not-root", "--force-bad-path", "--log=/dev/null")
    run(*dpkg, "--install", *packages.glob("liboxsycl1_*.deb"))
    assert "native_cpu" in run(root / "usr/bin/oxsycl-ls").stdout
    run(*dpkg, "--install", *packages.glob("liboxsycl-dev_*.deb"))
    assert list(root.rglob("libsycl*")) == [root / "usr/lib/oxsycl/libsycl.so"]
    write_project(write, "find_package(OxSYCL REQUIRED)")
    check_without_rust(toolkit, root / "usr", tmp_path, "-DOXSYCL_TARGETS=")


def test_fetch_content(toolkit, tmp_path, write):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    write_project(write, f"""
        include(FetchContent)
        FetchContent_Declare(OxSYCL GIT_REPOSITORY "{ROOT.as_uri()}" GIT_TAG {commit})
        FetchContent_MakeAvailable(OxSYCL)
    """)
    # What is built already saves compiling the dependencies again.
    built = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "release")
    (tmp_path / "target").mkdir()
    run("cp", "-a", built, tmp_path / "target")
    env = {"CARGO_TARGET_DIR": str(tmp_path / "target")}
    build = cmake_build(tmp_path, "", "-DOXSYCL_TARGETS=", env=env)
    assert_uses(build / "app", build / "_deps/oxsycl-src/build/prefix")
    toolkit.run_on("native_cpu", build / "app")
