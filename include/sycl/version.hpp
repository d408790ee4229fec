// The level of DPC++'s source interface that these headers follow, which is that of its release
// 2025.3. Programs choose between old and new spellings by these macros. OXSYCL_VERSION is oxSYCL's
// own release.
#pragma once

#define __SYCL_COMPILER_VERSION 20251010
#define __LIBSYCL_MAJOR_VERSION 8
#define __LIBSYCL_MINOR_VERSION 0
#define __LIBSYCL_PATCH_VERSION 0
