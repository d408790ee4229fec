//! Handles the options that only Intel's `icpx` has, so that existing builds keep working. Each is
//! accepted, translated, ignored with a warning, or refused. In these lists, a final `*` stands for
//! any text.

use crate::log;
use anyhow::{Result, bail};

/// Accepted silently: these ask for what always holds, or tune a step that does not exist here.
const ACCEPTED: &str = "--intel -fpreview-breaking-changes --offload-compress* \
    -nolibsycl -lsycl -static-intel -shared-intel -no-intel-lib -no-ipo -no-ftz -vec -qoverride-limits \
    -flink-huge-device-code -fno-link-huge-device-code -fsystem-debug -fno-system-debug \
    -Wsycl-* -Wno-sycl-* -Wno-recommended-option \
    -Wincorrect-sub-group-size -Wno-incorrect-sub-group-size \
    -Rno-debug-disables-optimization -Wno-debug-disables-optimization";

/// The names in `-fsycl-NAME` and `-fno-sycl-NAME` that are accepted silently.
const ACCEPTED_FEATURES: &str = "unnamed-lambda early-optimizations dead-args-optimization \
    id-queries-fit-in-int rdc instrument-device-code device-lib* libspirv* \
    link-huge-device-code use-footer remove-unused-external-funcs allow-func-ptr \
    enable-function-pointers optimize-non-user-code use-bitcode decompose-functor \
    force-inline-kernel-lambda range-rounding disable-range-rounding exp-range-rounding embed-ir \
    device-code-split-esimd add-default-spec-consts-image";

/// Ignored with a warning: in `icpx` these change speed, accuracy or reports, and here they do not.
const IGNORED: &str = "-ipo -ax* -qopt-* -qno-opt-* -fimf-* -fvec-* -fno-vec-* -ftarget-* -ftz \
    -ffp-accuracy -fp-speculation \
    -fno-alias -fargument-noalias -inline-* -unroll* -vec-threshold* -vecabi -mauto-arch -traceback \
    -Qoption* -diag-* -qopenmp-link -device-math-lib -sox -Xs*";

const TRANSLATED: [(&str, &str); 15] = [
    ("-xHost -xhost -xHOST", "-march=native"),
    ("-xSSE4.2", "-march=x86-64-v2"),
    ("-xAVX", "-march=sandybridge"),
    ("-xCORE-AVX-I", "-march=ivybridge"),
    ("-xCORE-AVX2 -xAVX2", "-march=x86-64-v3"),
    ("-xCORE-AVX512 -xCOMMON-AVX512", "-march=x86-64-v4"),
    ("-qopenmp -fiopenmp", "-fopenmp"),
    ("-qno-openmp", "-fno-openmp"),
    ("-qopenmp-simd -fiopenmp-simd", "-fopenmp-simd"),
    ("-fma", "-ffp-contract=fast"),
    ("-no-fma", "-ffp-contract=off"),
    ("-ansi-alias", "-fstrict-aliasing"),
    ("-no-ansi-alias", "-fno-strict-aliasing"),
    ("-no-vec", "-fno-vectorize"),
    ("-fstack-security-check", "-fstack-protector-strong"),
];

/// Refused with an error. Each has a message that says why, and what to do instead.
const REFUSED: [(&str, &str); 9] = [
    (
        "-qmkl* -mkl -qtbb -tbb -qipp* -ipp -qdaal -daal -qactypes",
        "Intel's libraries are not bundled; name them with -I, -L and -l. Those that take a \
         sycl::queue work only with DPC++",
    ),
    (
        "-fsycl-default-sub-group-size",
        "there is no default to set; give kernels [[sycl::reqd_sub_group_size(N)]]",
    ),
    (
        "-fsycl-host-compiler*",
        "Clang compiles the sources that hold kernels. Another compiler's objects can be linked \
         with them",
    ),
    (
        "-fsycl-device-only -fsycl-link -fsycl-link-targets -fsycl-device-obj -fsyclbin -save-offload-code",
        "device code is built when the program is linked, where -fsycl-dump-device-code=DIR \
         writes it out",
    ),
    (
        "-fsycl-allow-device-*",
        "device code cannot call into another shared library; link that code as an object or a \
         static library",
    ),
    (
        "-fsycl-explicit-simd -fsycl-esimd-*",
        "ESIMD is not supported; write the kernels with sub-groups",
    ),
    (
        "-fsycl-pstl-offload",
        "standard algorithms are not offloaded; leave the option out to run them on the host",
    ),
    (
        "-fopenmp-targets -Xopenmp-target*",
        "OpenMP is not offloaded; leave the option out to run target regions on the host",
    ),
    (
        "-fintelfpga -Xshardware -Xssimulation -reuse-exe",
        "FPGAs are not supported",
    ),
];

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| {
        (entry.strip_suffix('*')).map_or(entry == name, |start| name.starts_with(start))
    })
}

/// The flags that Clang gets in place of `word`, or `None` if `word` is one of Clang's own. `name`
/// is the part before any `=`, and `value` gives the rest, or else the next word.
pub fn translate<'a>(
    word: &str,
    name: &str,
    mut value: impl FnMut() -> Result<&'a str>,
) -> Result<Option<Vec<String>>> {
    let clang = |flag: &str| Ok(Some(vec![flag.to_owned()]));
    if let Some((_, why)) = REFUSED.iter().find(|(names, _)| lists(names, name)) {
        bail!("{word}: {why}");
    }
    if let Some((_, flag)) = TRANSLATED.iter().find(|(names, _)| lists(names, name)) {
        return clang(flag);
    }
    let feature = (name.strip_prefix("-fsycl-")).or(name.strip_prefix("-fno-sycl-"));
    let processor = (name.strip_prefix("-x")).filter(|rest| rest.starts_with(char::is_uppercase));
    match (name, feature, processor) {
        ("-fp-model", ..) => return clang(&format!("-ffp-model={}", floating_model(value()?))),
        (.., Some(processor)) => return clang(&format!("-march={}", processor.to_lowercase())),
        ("-diag-disable" | "-diag-enable", ..) => {
            log::warning(format!("{name} {} has no effect here", value()?));
        }
        _ if lists(IGNORED, name) => log::warning(format!("{word} has no effect here")),
        _ if lists(ACCEPTED, name) => {}
        (_, Some(feature), _) if lists(ACCEPTED_FEATURES, feature) => {}
        (_, Some(_), _) => {
            bail!("{word} is not supported; oxsycl-c++ --help lists the SYCL options")
        }
        _ => return Ok(None),
    }
    Ok(Some(Vec::new()))
}

fn floating_model(name: &str) -> &str {
    match name {
        "fast=1" | "fast=2" => "fast",
        "consistent" | "source" => "precise",
        _ => name,
    }
}
