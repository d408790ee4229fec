cmake_minimum_required(VERSION 3.21)
project(oxsycl_cpp_examples CXX)

find_package(OxSYCL REQUIRED)

add_executable(nbody nbody.cpp)
add_sycl_to_target(TARGET nbody SOURCES nbody.cpp)
