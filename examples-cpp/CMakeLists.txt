cmake_minimum_required(VERSION 3.21)
project(oxsycl_cpp_examples CXX)

find_package(OxSYCL REQUIRED)

add_executable(nbody nbody.cpp)
add_sycl_to_target(TARGET nbody SOURCES nbody.cpp)

find_package(MPI)
if(MPI_FOUND)
  add_executable(heat_mpi heat_mpi.cpp)
  target_link_libraries(heat_mpi PRIVATE MPI::MPI_CXX)
  add_sycl_to_target(TARGET heat_mpi SOURCES heat_mpi.cpp)
endif()
