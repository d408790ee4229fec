//! Takes x86 intrinsics out of a GPU target's text, for when Clang emits host functions that use
//! them. It emits virtual functions with their vtable, and any function whose static variable a kernel
//! reads.
//!
//! Each call of a built-in function becomes a call of an undefined one with the same result type.
//! The link drops host code, and those calls with it.

use super::tokens::Tokens;
use oxsycl_codegen::HOST_INTRINSIC;

/// The edited text, or `None` if it has no intrinsic.
pub fn remove(text: &[u8]) -> Option<Vec<u8>> {
    let mut tokens = Tokens::new(text);
    let mut is_edited = false;
    for at in 0..tokens.count() {
        if tokens.get(at + 1) != b"(" {
            continue;
        }
        let close = |tokens: &Tokens| tokens.partner(at + 1);
        match tokens.get(at) {
            b"__attribute__" => {
                let end = close(&tokens)?;
                is_edited |= remove_target(&mut tokens, at, end)?;
                continue;
            }
            // Clang refuses this one even where it does not evaluate it.
            b"__builtin_cpu_init" => {
                tokens.erase(at..at + 1);
                tokens.insert_before(at, format!("{HOST_INTRINSIC}<void>").into());
            }
            name if name.starts_with(b"__builtin_cpu_") || name.starts_with(b"__builtin_ia32_") => {
                tokens.insert_before(at, format!("{HOST_INTRINSIC}<decltype(").into());
                tokens.insert_before(close(&tokens)?, b"))>(".to_vec());
            }
            _ => continue,
        }
        is_edited = true;
    }
    let declaration = format!("template <class T> T {HOST_INTRINSIC}() noexcept;\n");
    is_edited.then(|| [declaration.into_bytes(), tokens.finish()].concat())
}

/// Removes `target` from a list of attributes that also has `always_inline`. Clang refuses to inline
/// such a function into one that lacks its features. Returns whether there was one.
fn remove_target(tokens: &mut Tokens, start: usize, end: usize) -> Option<bool> {
    let find = |names: [&[u8]; 2]| (start..end).find(|&at| names.contains(&tokens.get(at)));
    let inlined = find([b"__always_inline__", b"always_inline"]);
    let Some(target) = inlined.and(find([b"__target__", b"target"])) else {
        return Some(false);
    };
    tokens.erase(target..tokens.partner(target + 1)? + 1);
    Some(true)
}

#[cfg(test)]
mod tests {
    fn edited(text: &str) -> Option<String> {
        let text = String::from_utf8(super::remove(text.as_bytes())?).unwrap();
        Some(text.split_once('\n')?.1.replace(super::HOST_INTRINSIC, "F"))
    }

    #[test]
    fn calls_keep_their_types_and_lines() {
        assert_eq!(
            edited("__builtin_ia32_a(__builtin_ia32_b(x),\n1); __builtin_cpu_init();").unwrap(),
            "F<decltype(__builtin_ia32_a(F<decltype(__builtin_ia32_b(x))>(),\n1))>(); F<void>();"
        );
    }

    #[test]
    fn only_functions_that_must_be_inlined_lose_their_target() {
        assert_eq!(edited("__attribute__((target(\"avx\"))) void f();"), None);
        assert_eq!(
            edited("__attribute__((__always_inline__, __target__(\"avx\"), cold))").unwrap(),
            "__attribute__((__always_inline__, , cold))"
        );
    }
}
