//! Makes Clang emit each `indirectly_callable` function, even in a unit that does not hold its
//! vtable, by adding the `sycl_external` attribute to it.
//!
//! The headers' macro cannot add the attribute itself, since Clang refuses it on a function with
//! internal linkage. A function that is defined inside its class does not need it, because it is
//! emitted wherever it is used.

use super::tokens::Tokens;
use super::{PROPERTY, has_property};

/// The text with the attribute added, or `None` if no function is indirectly callable.
pub fn export(text: &[u8]) -> Option<Vec<u8>> {
    has_property(text, "indirectly_callable").then_some(())?;
    let mut tokens = Tokens::new(text);
    let mut at = 0;
    while at < tokens.count() {
        if tokens.get(at) == b"{" && tokens.before(at) == b"namespace" {
            at = tokens.partner(at)?;
        } else if tokens.get(at) == PROPERTY && is_callable_declaration(&tokens, at)? {
            let parameters = tokens.next_parameter_list(tokens.partner(at - 1)?)?;
            tokens.insert_before(parameters, b"[[clang::sycl_external]]".to_vec());
        }
        at += 1;
    }
    Some(tokens.finish())
}

fn is_callable_declaration(tokens: &Tokens, name: usize) -> Option<bool> {
    let close = tokens.partner(name.checked_sub(1)?)?;
    let is_callable = (name..close).any(|at| tokens.get(at).starts_with(b"indirectly_callable"));
    let end = (close..tokens.count()).find(|&at| matches!(tokens.get(at), b";" | b"{"))?;
    let has_body_elsewhere = tokens.get(end) == b";" && tokens.before(end - 1) != b"=";
    Some(is_callable && has_body_elsewhere)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_functions_that_another_unit_may_define_are_exported() {
        let mark = "__attribute__((annotate(\"oxsycl.property\", f(indirectly_callable))))";
        let text = "struct A { @ virtual void a(); @ virtual void b() {} @ virtual void c() = 0; };\n\
                    namespace { struct B { @ virtual void d(); }; }";
        let edited = super::export(text.replace('@', mark).as_bytes()).unwrap();
        let expected = text
            .replace("a()", "a[[clang::sycl_external]]()")
            .replace('@', mark);
        assert_eq!(String::from_utf8(edited).unwrap(), expected);
    }
}
