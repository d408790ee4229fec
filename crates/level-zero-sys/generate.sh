#!/usr/bin/env bash
# Regenerates the bindings of the functions that src/lib.rs lists.
# Needs bindgen, libclang1-14, libclang-common-14-dev and libze-dev.
set -euo pipefail
cd "$(dirname "$0")/src"
# With a much newer libclang, Debian's bindgen makes every structure opaque.
export LIBCLANG_PATH=${LIBCLANG_PATH:-/usr/lib/llvm-14/lib}
header=/usr/include/level_zero/zes_ddi.h
functions=$(grep -o 'zes\?_pfn\w*' lib.rs | paste -sd'|')
flags='ze_(device_(property|module|fp)|memory_access_cap|command_queue_group_property'
flags+='|event_(pool|scope)|kernel_indirect_access)_flag_t'

generate() {
  local output=$1
  shift
  bindgen "$header" -o "$output" --no-doc-comments --no-layout-tests --no-prepend-enum-name \
    --size_t-is-usize --no-derive-debug --with-derive-default --ctypes-prefix std::ffi "$@" \
    -- -I"$(dirname "$header")" -include ze_ddi.h
  rustfmt --edition 2024 "$output"
}

generate types.rs --allowlist-type "$functions" --blocklist-type 'zes?_pfn.*'
generate functions.rs --allowlist-type "$functions" --no-recursive-allowlist \
  --raw-line 'use crate::types::*;'
generate flags.rs --allowlist-type "$flags"
