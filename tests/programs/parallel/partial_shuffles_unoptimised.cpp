// Without optimisation the functions that shuffle are not inlined, and each work-item has a fiber.
// compilers: oxsycl-c++
// backends: native_cpu cuda
// flags: -O0
#include "partial_shuffles.cpp" // NOLINT(bugprone-suspicious-include): it is the same test
