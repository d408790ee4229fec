cmake_minimum_required(VERSION 3.16)
project(oxsycl_c_examples C)

find_package(OxSYCL REQUIRED)

foreach(source devices_and_errors.c c_function.c opencl_c.c ptx.c spirv/spirv.c bundles.c
               sycl_source.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE OxSYCL::runtime)
endforeach()
