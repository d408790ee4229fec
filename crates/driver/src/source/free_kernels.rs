//! Makes a source build's free function kernels exist, though no host code names them.
//!
//! Templates and overloads have no one address, so they need a registered name.

use super::tokens::Tokens;

struct Declaration {
    name: Vec<u8>,
    parameters: Vec<u8>,
    /// The token after its body or semicolon.
    end: usize,
}

pub fn request_all(text: &[u8]) -> Vec<u8> {
    let mut tokens = Tokens::new(text);
    let declarations: Vec<_> = (0..tokens.count())
        .filter(|&at| tokens.get(at) == b"\"oxsycl.property\"")
        .filter_map(|at| kernel_at(&tokens, at))
        .collect();
    for (index, kernel) in declarations.iter().enumerate() {
        let overloads = |other: &Declaration| {
            other.name == kernel.name && other.parameters != kernel.parameters
        };
        if !declarations.iter().any(overloads) {
            let start = format!(
                "static inline void __oxsycl_request_{index}() {{ ::sycl::detail::free_image_name<&"
            );
            tokens.insert_before(
                kernel.end,
                [start.as_bytes(), &kernel.name, b">(); }"].concat(),
            );
        }
    }
    tokens.finish()
}

/// The function that the annotation, whose first argument is at `at`, makes a kernel.
fn kernel_at(tokens: &Tokens, at: usize) -> Option<Declaration> {
    let close = tokens.partner(at.checked_sub(1)?)?;
    let is_kernel = (at..close).any(|i| tokens.get(i).ends_with(b"_kernel"));
    let is_template = (0..at)
        .rev()
        .map(|i| tokens.get(i))
        .take_while(|token| !matches!(*token, b";" | b"{" | b"}"))
        .any(|token| token == b"template");
    if !is_kernel || is_template {
        return None;
    }
    let open = tokens.next_parameter_list(close)?;
    let mut name = open - 1;
    while tokens.before(name) == b":" {
        name = name.checked_sub(3)?;
    }
    let parameters_end = tokens.partner(open)?;
    let body = (parameters_end..tokens.count()).find(|&i| matches!(tokens.get(i), b";" | b"{"))?;
    tokens.is_word(open - 1).then_some(Declaration {
        name: tokens.spelling(name..open),
        parameters: tokens.spelling(open..parameters_end),
        end: tokens.partner(body)? + 1,
    })
}

#[cfg(test)]
mod tests {
    const KERNEL: &str =
        "__attribute__((annotate(\"oxsycl.property\", (nd_range_kernel<1>).kind)))";

    fn requests(text: &str) -> Vec<String> {
        let edited = super::request_all(text.replace('@', KERNEL).as_bytes());
        let edited = String::from_utf8(edited).unwrap();
        let names = edited.split("free_image_name<&").skip(1);
        names
            .map(|rest| rest.split('>').next().unwrap().to_owned())
            .collect()
    }

    #[test]
    fn plain_functions_are_requested() {
        let text = "extern \"C\" @ void a(int *p) { {} } void b(); @ [[x(1)]] void n::c();";
        assert_eq!(requests(text), ["a", "n::c"]);
    }

    #[test]
    fn templates_and_overloads_are_not() {
        let text = "template <class T> @ void a(T) {} @ void b(int) {} @ void b(float) {}";
        assert_eq!(requests(text), [""; 0]);
    }
}
