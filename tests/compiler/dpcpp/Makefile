# As projects write it for Intel's compiler. test_dpcpp_habits.py sets CXX and nothing else.
CXX = icpx
SYCLFLAGS = -fsycl -fsycl-targets=spir64_x86_64,spir64 -fsycl-device-code-split=per_kernel \
  -fsycl-unnamed-lambda -sycl-std=2020 -fno-sycl-id-queries-fit-in-int
CXXFLAGS = -std=c++17 -O2 -g -xHost -qopenmp-simd -fp-model precise -ansi-alias \
  -Wall -Werror -Wno-deprecated-declarations -Wno-sycl-strict -Rno-debug-disables-optimization -MMD
LDFLAGS = -fsycl-max-parallel-link-jobs=2 -fsycl-device-lib=all -flink-huge-device-code -static-intel
LDLIBS = -L. -lactivation -lsycl

app: main.o libactivation.a
	$(CXX) $(SYCLFLAGS) $(LDFLAGS) main.o $(LDLIBS) -o $@

libactivation.a: activation.o
	$(AR) rcs $@ $^

%.o: %.cpp
	$(CXX) $(SYCLFLAGS) $(CXXFLAGS) -c $< -o $@

-include main.d activation.d
