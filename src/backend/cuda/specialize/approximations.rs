//! Keeps a specialization's results equal to the general code's, bit for bit.
//!
//! Given a constant, NVIDIA's compiler works out an instruction such as `ex2.approx.f32` itself, and
//! its last bits then differ from the hardware's. All other arithmetic is rounded as the PTX says.

use super::statements::{Instruction, Module, names};
use std::collections::HashSet;

/// A variable, which the compiler cannot know to be zero, since the host could write to it.
const ZERO: &str = "__oxsycl_zero";

/// Hides the operands of approximate instructions from the compiler. It must see the general code,
/// and returns `None` if one of them may be worked out there, where it could not be hidden.
pub fn protect(module: &mut Module<'_>) -> Option<()> {
    let mut around = (module.before.split_whitespace()).chain(module.after.split_whitespace());
    let constants = may_be_constant(module);
    let can_hide = |instruction: &Instruction| {
        let is_known = |name: &str| constants.contains(name) || !name.starts_with("%r");
        instruction.opcode.ends_with(".f32")
            && !(instruction.operands.last()).is_some_and(|last| names(last).any(is_known))
    };
    let own = || module.instructions().filter(|i| is_approximate(&i.opcode));
    if around.any(is_approximate) || !own().all(can_hide) {
        return None;
    }
    module.replace(|instruction| {
        let mut changed = is_approximate(&instruction.opcode).then(|| instruction.clone())?;
        let last = changed
            .operands
            .last_mut()
            .filter(|it| it.starts_with('%'))?;
        let operand = std::mem::replace(last, "%hidden".to_owned());
        Some(format!(
            "{{ .reg .b32 %hidden; ld.const.b32 %hidden, [{ZERO}]; \
             xor.b32 %hidden, %hidden, {operand}; {changed} }}"
        ))
    });
    Some(())
}

/// Adds what the protected code refers to. It goes after the directives that start every module.
pub fn declare(ptx: &str) -> String {
    const LAST: &str = ".address_size 64";
    ptx.replacen(LAST, &format!("{LAST}\n.visible .const .b32 {ZERO};"), 1)
}

/// The compiler leaves those on `double` to the hardware.
fn is_approximate(opcode: &str) -> bool {
    (opcode.contains(".approx.") || opcode.starts_with("div.full.")) && !opcode.ends_with(".f64")
}

/// The registers that, on some path, depend on neither memory nor the launch.
fn may_be_constant<'a>(module: &'a Module<'_>) -> HashSet<&'a str> {
    let mut constants = HashSet::new();
    loop {
        let before = constants.len();
        for instruction in module.instructions() {
            let is_constant = |operand: &String| names(operand).all(|it| constants.contains(it));
            let mut sources = instruction.operands.iter().skip(1);
            if match instruction.operation() {
                "ld" | "atom" => false,
                "selp" => sources.take(2).any(is_constant),
                _ => sources.all(is_constant),
            } {
                constants.extend(instruction.results());
            }
        }
        if constants.len() == before {
            return constants;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn protected(before: &str, body: &str) -> Option<String> {
        let source = format!("{before} .entry k()\n{{ld.param.b32 %r1, [k_param_0]; {body}}}");
        let mut module = Module::parse(&source).unwrap();
        protect(&mut module).map(|()| module.to_string())
    }

    #[test]
    fn an_operand_that_varies_in_the_general_code_is_hidden() {
        let body = "mul.rn.f32 %r2, %r1, 0f3FB8AA3B; div.full.f32 %r3, %r1, %r2; \
                    div.approx.f32 %r4, %r1, 0f40400000; rcp.approx.ftz.f64 %rd1, %rd2;";
        let text = protected("", body).unwrap();
        assert!(text.contains("xor.b32 %hidden, %hidden, %r2;\n\tdiv.full.f32 %r3, %r1, %hidden;"));
        assert_eq!(text.matches("xor").count(), 1);
    }

    #[test]
    fn one_that_may_be_constant_there_rules_the_kernel_out() {
        for body in [
            "mov.b32 %r2, 0; L: cvt.rn.f32.s32 %r3, %r2; add.s32 %r2, %r2, %r1; sin.approx.f32 %r4, %r3;",
            "selp.f32 %r2, %r1, 0f3F800000, %p1; lg2.approx.f32 %r3, %r2;",
            "{ .reg .f32 t; mov.b32 t, %r1; ex2.approx.f32 t, t; }",
            "ex2.approx.f16x2 %r2, %r1;",
        ] {
            assert_eq!(protected("", body), None, "{body}");
        }
        assert_eq!(
            protected(".func f() { rcp.approx.f32 %r1, %r2; }", ""),
            None
        );
    }
}
