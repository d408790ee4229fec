// The standard headers that programs written for DPC++ use without including them.
#pragma once

#include <cassert>
#include <cfloat>
#include <climits>
#include <cstring>

// The rest take time to compile, so a program that includes what it uses can leave them out.
#ifndef OXSYCL_NO_EXTRA_STD_HEADERS
#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <iterator>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <variant>
#endif
