"""The package that answers find_package(MKL), over a small stand-in for oneMath."""

import pytest

from scripts.toolkit import ROOT, run

PROJECT = """
    cmake_minimum_required(VERSION 3.21)
    project(app CXX)
    find_package(MKL REQUIRED)
    find_package(MKL REQUIRED)
    if(TARGET MKL::MKL_SYCL::LAPACK OR NOT TARGET MKL::MKL_SYCL::SPARSE)
      message(FATAL_ERROR "the parts are not those of this oneMath")
    endif()
    add_executable(app app.cpp)
    target_link_libraries(app PRIVATE MKL::MKL_SYCL::BLAS)
"""
ONEMATH = """
    foreach(name onemath onemath_blas onemath_sparse_blas)
      add_library(ONEMATH::${name} INTERFACE IMPORTED)
    endforeach()
    set_target_properties(ONEMATH::onemath PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/../../../include" SYSTEM FALSE)
"""
CONFIG = "onemath/lib/cmake/oneMath/oneMathConfig.cmake"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("make", "-o", "all", "install", f"PREFIX={folder}", cwd=ROOT)
    return folder


@pytest.fixture
def configure(prefix, write, tmp_path):
    write("app/CMakeLists.txt", PROJECT)
    write("app/app.cpp", "#include <oneapi/mkl.hpp>\nint main() { return oneapi::mkl::blas::layout() != 'c'; }")

    def configure(opted_in=True):
        options = [f"-DCMAKE_PREFIX_PATH={prefix};{tmp_path / 'onemath'}"]
        options += [f"-DMKL_DIR={prefix / 'lib/oxsycl/mkl'}"] * opted_in
        done = run("cmake", "-S", tmp_path / "app", "-B", tmp_path / "build", *options, check=False)
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return configure


def test_onemkl_names_reach_onemath(configure, write, tmp_path):
    write(CONFIG, ONEMATH)
    write("onemath/include/oneapi/mkl.hpp", "#error the deprecated header came first")
    for part in ("lapack", "dft", "rng", "sparse_blas"):
        write(f"onemath/include/oneapi/math/{part}.hpp", "")
    write("onemath/include/oneapi/math/types.hpp", "namespace oneapi::math {}")
    write("onemath/include/oneapi/math/blas.hpp", """
        namespace oneapi::math::blas::column_major { inline char layout() { return 'c'; } }
        namespace oneapi::math::blas::row_major { inline char layout() { return 'r'; } }
    """)
    status, text = configure()
    assert status == 0 and "not Intel's oneMKL. It has: BLAS, SPARSE" in text
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build/app")


def test_it_is_found_only_when_named(configure):
    assert "oxSYCL" not in configure(opted_in=False)[1]


def test_without_onemath_it_says_what_to_do(configure):
    status, text = configure()
    assert status != 0 and "Build oneMath with oxsycl-c++" in text


def test_a_onemath_that_needs_onemkl_is_refused(configure, write):
    write(CONFIG, "find_package(MKL REQUIRED)\n" + ONEMATH)
    status, text = configure()
    assert status != 0 and "ENABLE_MKLCPU_BACKEND=OFF" in text
