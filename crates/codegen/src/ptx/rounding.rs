//! Fixes how each floating-point operation in the PTX is rounded.
//!
//! LLVM has already fused the products and sums that it may. Without an explicit rounding, NVIDIA's
//! compiler may fuse more, and which ones depends on its version and on the code around them. The
//! machine code, the driver's build and a specialization could then give different results.

pub fn fix(ptx: &str) -> String {
    let words = ptx.split_inclusive(|letter: char| letter.is_whitespace() || "{;".contains(letter));
    let mut fixed = String::new();
    for word in words {
        match word.split_once('.') {
            Some((operation @ ("add" | "sub" | "mul"), rest)) if lacks_rounding(rest) => {
                fixed.extend([operation, ".rn.", rest]);
            }
            _ => fixed += word,
        }
    }
    fixed
}

/// A rounding comes before all other suffixes. Those of integer operations start otherwise.
fn lacks_rounding(suffixes: &str) -> bool {
    let rest = suffixes.strip_prefix("sat.").unwrap_or(suffixes);
    rest.starts_with('f') || rest.starts_with("bf")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_floating_point_operations_without_a_rounding_get_one() {
        assert_eq!(
            fix("\tmul.f32 a;\n{sub.ftz.f16x2 b;add.sat.f32 c; @p add.bf16\td;}"),
            "\tmul.rn.f32 a;\n{sub.rn.ftz.f16x2 b;add.rn.sat.f32 c; @p add.rn.bf16\td;}"
        );
        let kept = "add.rz.f64 a; add.sat.s32 b; mul.lo.s32 c; atom.add.f32 d; .file 1 \"add.f\"";
        assert_eq!(fix(kept), kept);
    }
}
