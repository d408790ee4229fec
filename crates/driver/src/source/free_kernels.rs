//! Makes Clang emit an entry point for each free function kernel, even if no host code names it. A
//! small function that names the kernel, a *request*, is inserted after it.
//!
//! A template has no single address to name, so its instances become kernels only where the program
//! names them.

use super::tokens::Tokens;
use super::{PROPERTY, has_property};

/// The text with a request after each kernel, or `None` if it has no kernel. A kernel that is only
/// declared gets a request only if `whole_program` is set.
pub fn request_all(text: &[u8], whole_program: bool) -> Option<Vec<u8>> {
    has_property(text, "_kernel").then_some(())?;
    let mut tokens = Tokens::new(text);
    for at in 0..tokens.count() {
        if let Some((address, last)) = kernel_at(&tokens, at)
            && (whole_program || tokens.get(last) == b"}")
        {
            let start = format!(
                "static inline void __oxsycl_request_{at}() {{ ::sycl::detail::free_image_name<"
            );
            tokens.insert_before(last + 1, [start.as_bytes(), &address, b">(); }"].concat());
        }
    }
    Some(tokens.finish())
}

/// If `at` is the first argument of a kernel's annotation: an expression for the function's
/// address, and the last token of its declaration.
fn kernel_at(tokens: &Tokens, at: usize) -> Option<(Vec<u8>, usize)> {
    (tokens.get(at) == PROPERTY).then_some(())?;
    let close = tokens.partner(at.checked_sub(1)?)?;
    let is_kernel = (at..close).any(|i| tokens.get(i).ends_with(b"_kernel"));
    let is_template = (0..at)
        .rev()
        .map(|i| tokens.get(i))
        .take_while(|token| !matches!(*token, b";" | b"{" | b"}"))
        .any(|token| token == b"template");
    let open = tokens.next_parameter_list(close)?;
    if !is_kernel || is_template || !tokens.is_word(open - 1) {
        return None;
    }
    let mut name = open - 1;
    while tokens.before(name) == b":" {
        name = name.checked_sub(3)?;
    }
    let end = tokens.partner(open)? + 1;
    let body = (end..tokens.count()).find(|&i| matches!(tokens.get(i), b";" | b"{"))?;
    let mut address = [b"&".as_slice(), &tokens.spelling(name..open)].concat();
    // A cast picks this function among its overloads. It is added only if the parameter list is
    // sure to mean the same outside the declaration.
    if name + 1 == open && end == body && (open..end).all(|i| tokens.get(i) != b"=") {
        let parameters = tokens.spelling(open..end);
        address = [
            b"static_cast<void(*)".as_slice(),
            &parameters,
            b">(",
            &address,
            b")",
        ]
        .concat();
    }
    Some((address, tokens.partner(body)?))
}

#[cfg(test)]
mod tests {
    const KERNEL: &str =
        "__attribute__((annotate(\"oxsycl.property\", (nd_range_kernel<1>).kind)))";

    fn requests(text: &str, whole_program: bool) -> Vec<String> {
        let edited = super::request_all(text.replace('@', KERNEL).as_bytes(), whole_program);
        let edited = String::from_utf8(edited.unwrap()).unwrap();
        let names = edited.split("free_image_name<").skip(1);
        names
            .map(|rest| rest.split(">(); }").next().unwrap().to_owned())
            .collect()
    }

    #[test]
    fn functions_are_requested_but_not_templates() {
        let text = "extern \"C\" @ void a(int *p) { {} } void b(); @ [[x(1)]] void n::c();\n\
                    template <class T> @ void d(T) {}";
        let a = "static_cast<void(*)(int *p)>(&a)";
        assert_eq!(requests(text, true), [a, "&n::c"]);
        assert_eq!(requests(text, false), [a]);
    }
}
