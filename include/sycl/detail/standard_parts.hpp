// The few parts of <iterator>, <mutex> and <variant> that SYCL's interface needs.
//
// With libstdc++, including these three headers whole would add a tenth to the compile time of a
// small source file.
#pragma once

#include <vector>

#if defined(__GLIBCXX__) && __has_include(<bits/std_mutex.h>)
#include <bits/std_mutex.h>

// NOLINTBEGIN(cert-dcl58-cpp, bugprone-std-namespace-modification): as <variant> declares it
#pragma GCC visibility push(default)
namespace std {
_GLIBCXX_BEGIN_NAMESPACE_VERSION
template <typename...> class variant;
_GLIBCXX_END_NAMESPACE_VERSION
} // namespace std
#pragma GCC visibility pop
// NOLINTEND(cert-dcl58-cpp, bugprone-std-namespace-modification)
#else
#include <iterator>
#include <mutex>
#include <variant>
#endif
