#!/usr/bin/env bash
# Installs what `make test` needs: Debian packages, and the rest into build/tools.
# Sourcing build/tools/env then puts it all to use.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$PWD/build/tools
cbindgen_version=0.29.4
packages=(
  clang-22 llvm-22 llvm-22-dev llvm-22-tools lld-22 clang-format-22 clang-tidy-22 libclang-rt-22-dev
  libc++-22-dev libc++abi-22-dev libomp-22-dev
  spirv-tools cmake ninja-build pkg-config ccache valgrind
  ocl-icd-libopencl1 opencl-headers libze1 libze-dev python3-venv dpkg-dev
  libopenmpi-dev openmpi-bin abigail-tools xz-utils
)

# Intel's GPU driver is unpacked and not installed, so that only the tests see it.
intel_gpu=()
if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
  intel_gpu=(intel-opencl-icd libigc1 libigdfcl1 libigdgmm12 libllvmspirvlib14 libopencl-clang14)
  packages+=(libllvm14 libclang-cpp14)
fi
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
((EUID == 0)) || apt=(sudo "${apt[@]}")

if command -v dpkg-query >/dev/null; then
  missing=()
  for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]})); then
    echo "Installing ${missing[*]}"
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
  fi
else
  echo "This is not Debian, so make sure that you have the likes of: ${packages[*]}"
fi

if ! cmp -s scripts/check/requirements.txt "$tools/requirements.txt"; then
  echo "Installing Python tools, an OpenCL runtime, libdevice and oneDPL into build/tools"
  "${PYTHON:-python3}" -m venv "$tools"
  "$tools/bin/python" -m pip install -q --disable-pip-version-check -r scripts/check/requirements.txt
  cp scripts/check/requirements.txt "$tools/"
fi

if [[ $(PATH=$tools/bin:$PATH cbindgen --version 2>/dev/null) != "cbindgen $cbindgen_version" ]]; then
  echo "Installing cbindgen into build/tools"
  cargo install -q --debug --locked --root "$tools" --version "$cbindgen_version" cbindgen
fi

if ((${#intel_gpu[@]})) && [[ ! -d $tools/intel-gpu ]]; then
  echo "Unpacking Intel's GPU driver into build/tools"
  "${apt[@]}" update
  downloads=$(mktemp -d "$tools/downloads.XXXXXX")
  (cd "$downloads" && apt-get -qq -oAPT::Sandbox::User="$(id -un)" download "${intel_gpu[@]}")
  for file in "$downloads"/*.deb; do dpkg-deb -x "$file" "$downloads/files"; done
  mv "$downloads/files" "$tools/intel-gpu"
  rm -r "$downloads"
fi

mkdir -p "$tools/vendors"
echo "$tools/lib/libintelocl.so" >"$tools/vendors/intel.icd"
nvcc=("$tools"/lib/python*/site-packages/nvidia/cuda_nvcc)
quoted() { printf "'%s'" "${1//\'/\'\\\'\'}"; }
cat >"$tools/env" <<END
export PATH=$(quoted "$tools/bin:${nvcc[0]}/bin"):"\$PATH"
export OCL_ICD_VENDORS=$(quoted "$tools/vendors")
export OXSYCL_LIBDEVICE=$(quoted "${nvcc[0]}/nvvm/libdevice/libdevice.10.bc")
export ZE_ENABLE_ALT_DRIVERS=$(quoted "$tools/libze_test.so")
export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
export OXSYCL_TEST_INTEL_GPU=$(quoted "${intel_gpu[0]:+$tools/intel-gpu}")
export LLVM_SYS_221_PREFIX=$(quoted "${LLVM_SYS_221_PREFIX:-$(llvm-config-22 --prefix)}")
END
