# For FetchContent and add_subdirectory; the build itself is the Makefile's.
# It runs while CMake configures, because oxsycl-c++ must exist before anything is compiled.
cmake_minimum_required(VERSION 3.21)
project(OxSYCL NONE)

set(goal all)
if(DEFINED OXSYCL_TARGETS AND NOT OXSYCL_TARGETS)
  set(goal runtime)
endif()
find_program(OXSYCL_MAKE NAMES gmake make REQUIRED)
message(STATUS "Building oxSYCL with Cargo")
execute_process(COMMAND "${OXSYCL_MAKE}" --silent ${goal}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" COMMAND_ERROR_IS_FATAL ANY)

include("${CMAKE_CURRENT_SOURCE_DIR}/build/prefix/lib/cmake/OxSYCL/OxSYCLConfig.cmake")
set_target_properties(OxSYCL::runtime OxSYCL::sycl PROPERTIES IMPORTED_GLOBAL TRUE)
