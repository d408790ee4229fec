# Answers find_package(MKL) with oneMath, for projects that are written for oneMKL's SYCL interface.
# This is not Intel's oneMKL, whose SYCL libraries need DPC++'s runtime.
#
# It lies outside CMake's search path, so that it never hides Intel's. Name its folder in MKL_DIR,
# and oneMath's prefix in CMAKE_PREFIX_PATH.
#
#   MKL::MKL_SYCL, MKL::MKL_DPCPP   oneMath's library, and <oneapi/mkl.hpp>
#   MKL::MKL_SYCL::BLAS, ::LAPACK, ::DFT, ::RNG and ::SPARSE
#                                   the same, for each part that oneMath was built with

# A oneMath with oneMKL backends looks for MKL in turn, and would find this file.
if(_oxsycl_finding_onemath)
  set(MKL_FOUND FALSE)
  set(MKL_NOT_FOUND_MESSAGE "This oneMath needs Intel's oneMKL, which does not work with oxSYCL. \
Build it with ENABLE_MKLCPU_BACKEND=OFF and ENABLE_MKLGPU_BACKEND=OFF.")
  return()
endif()
if(NOT TARGET ONEMATH::onemath)
  set(_oxsycl_finding_onemath TRUE)
  find_package(oneMath CONFIG QUIET)
  unset(_oxsycl_finding_onemath)
endif()
if(NOT TARGET ONEMATH::onemath)
  set(MKL_FOUND FALSE)
  set(MKL_NOT_FOUND_MESSAGE "oxSYCL's MKL package stands on oneMath, and found none with shared \
libraries. Build oneMath with oxsycl-c++, install it, and add its prefix to CMAKE_PREFIX_PATH.")
  return()
endif()
if(TARGET MKL::MKL_SYCL)
  return()
endif()

# These headers must come before the deprecated ones of the same names in oneMath's folder, which
# is not a system folder.
add_library(MKL::MKL_SYCL INTERFACE IMPORTED)
set_target_properties(MKL::MKL_SYCL PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/include"
  INTERFACE_LINK_LIBRARIES ONEMATH::onemath
  SYSTEM FALSE)
add_library(MKL::MKL_DPCPP INTERFACE IMPORTED)
set_property(TARGET MKL::MKL_DPCPP PROPERTY INTERFACE_LINK_LIBRARIES MKL::MKL_SYCL)

set(_oxsycl_parts "")
foreach(_oxsycl_domain IN ITEMS blas lapack dft rng sparse_blas)
  if(TARGET ONEMATH::onemath_${_oxsycl_domain})
    string(REPLACE "_blas" "" _oxsycl_part ${_oxsycl_domain})
    string(TOUPPER ${_oxsycl_part} _oxsycl_part)
    list(APPEND _oxsycl_parts ${_oxsycl_part})
    add_library(MKL::MKL_SYCL::${_oxsycl_part} INTERFACE IMPORTED)
    set_property(TARGET MKL::MKL_SYCL::${_oxsycl_part} PROPERTY INTERFACE_LINK_LIBRARIES MKL::MKL_SYCL)
  endif()
endforeach()
if(NOT MKL_FIND_QUIETLY)
  list(JOIN _oxsycl_parts ", " _oxsycl_parts)
  message(STATUS "MKL: this is oneMath through oxSYCL, not Intel's oneMKL. It has: ${_oxsycl_parts}")
endif()
unset(_oxsycl_part)
unset(_oxsycl_parts)
