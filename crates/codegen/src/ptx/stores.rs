//! Edits the PTX text that LLVM writes, to work around a fault in NVIDIA's assembler.

/// Makes each store that is narrower than its registers truncate them first.
///
/// LLVM keeps floats in untyped registers. Given a narrower store of one, NVIDIA's assembler
/// (seen in CUDA 13.0) converts the float to an integer instead of taking its low bits.
pub fn narrow_stores(ptx: &str) -> String {
    let mend = |line: &str| narrow_store(line).unwrap_or_else(|| line.to_owned()) + "\n";
    ptx.lines().map(mend).collect()
}

fn narrow_store(line: &str) -> Option<String> {
    let (place, rest) = line.split_once("],")?;
    let operation = place.split_whitespace().next()?.strip_prefix("st.")?;
    let stored: u32 = operation.rsplit('.').next()?.get(1..)?.parse().ok()?;
    // PTX has no 8-bit registers. A 16-bit one is narrow enough, since it never holds a `float`.
    let narrow = stored.max(16);
    let (operands, _) = rest.split_once(';')?;
    let mut conversions = String::new();
    let mut truncate = |(index, value): (usize, &str)| {
        let value = value.trim_matches(['{', '}', ' ', '\t']);
        let wide = match value.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "%r" if narrow < 32 => 32,
            "%rd" if narrow < 64 => 64,
            _ => return value.to_owned(),
        };
        let low = format!("%low{index}");
        conversions += &format!(".reg .b{narrow} {low}; cvt.u{narrow}.u{wide} {low}, {value}; ");
        low
    };
    let values: Vec<_> = operands.split(',').enumerate().map(&mut truncate).collect();
    let values = match operands.contains('{') {
        true => format!("{{{}}}", values.join(", ")),
        false => values.concat(),
    };
    (!conversions.is_empty()).then(|| format!("\t{{ {conversions}{}], {values}; }}", place.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stores_from_wider_registers_change() {
        assert_eq!(
            narrow_stores("\tst.shared.b8 \t[%rd3+1], %r4;"),
            "\t{ .reg .b16 %low0; cvt.u16.u32 %low0, %r4; st.shared.b8 \t[%rd3+1], %low0; }\n"
        );
        assert_eq!(
            narrow_stores("st.v2.b32 [%rd1], {%r1, %rd2};"),
            "\t{ .reg .b32 %low1; cvt.u32.u64 %low1, %rd2; st.v2.b32 [%rd1], {%r1, %low1}; }\n"
        );
        let kept =
            "st.b32 [%rd1], %r1;\nst.b8 [%rd1], %rs1;\nst.b8 [%rd1], 7;\nld.b8 %r1, [%rd1];\n";
        assert_eq!(narrow_stores(kept), kept);
    }
}
