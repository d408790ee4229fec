// The SYCL 2020 API.
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/detail/module.hpp>

#include <sycl/access.hpp>
#include <sycl/aspect.hpp>
#include <sycl/backend.hpp>
#include <sycl/exception.hpp>
#include <sycl/property_list.hpp>

#include <sycl/detail/all_kernels.hpp>
#include <sycl/detail/all_math.hpp>
#include <sycl/detail/all_program.hpp>
