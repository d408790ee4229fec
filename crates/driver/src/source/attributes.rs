//! Turns SYCL's kernel attributes, which Clang ignores, into annotations that reach the IR.

use super::contains;
use super::tokens::Tokens;
use std::ops::Range;

const NAMES: [&str; 4] = [
    "reqd_work_group_size",
    "work_group_size_hint",
    "reqd_sub_group_size",
    "device_has",
];

/// A helper that is put before the source, and packs an attribute's arguments into a list whose
/// first number is its length. It takes them by value, so that a lambda need not capture a local
/// constant.
const LIST: &[u8] = b"template <class... T> constexpr auto __oxsycl_list(T... values) { \
    struct list { unsigned long numbers[sizeof...(T) + 1]; }; \
    return list{{sizeof...(T), static_cast<unsigned long>(values)...}}; }\n";

/// The text with its attributes rewritten, or `None` if it has none.
pub fn rewrite(text: &[u8]) -> Option<Vec<u8>> {
    // Most sources have none, and searching is far cheaper than lexing.
    memchr::memmem::find_iter(text, b"[[").find(|&start| {
        let end = memchr::memmem::find(&text[start..], b"]]").unwrap_or(0);
        NAMES
            .iter()
            .any(|name| contains(&text[start..start + end], name))
    })?;
    let mut tokens = Tokens::new(text);
    for open in 0..tokens.count() {
        if tokens.get(open) == b"[" && tokens.get(open + 1) == b"[" {
            rewrite_list(&mut tokens, open);
        }
    }
    Some([LIST, &tokens.finish()].concat())
}

/// Rewrites the `[[...]]` that starts at `open`.
fn rewrite_list(tokens: &mut Tokens, open: usize) -> Option<()> {
    let close = tokens.partner(open + 1)?;
    let used_namespace = (tokens.get(open + 2) == b"using").then(|| tokens.get(open + 3));
    let mut at = open + if used_namespace.is_some() { 5 } else { 2 };
    while at < close {
        let (namespace, name) = match used_namespace {
            None if tokens.get(at + 1) == b":" => (tokens.get(at), at + 3),
            _ => (used_namespace.unwrap_or_default(), at),
        };
        let has_arguments = tokens.is_word(name) && tokens.get(name + 1) == b"(";
        let last = if has_arguments {
            tokens.partner(name + 1)?
        } else {
            name
        };
        let is_ours = matches!(namespace, b"sycl" | b"intel" | b"cl")
            && NAMES.iter().any(|ours| ours.as_bytes() == tokens.get(name));
        if is_ours && has_arguments {
            let annotation = annotation(tokens, name, name + 2..last);
            tokens.insert_before(parameters_before(tokens, open).unwrap_or(open), annotation);
            tokens.erase(at..last + 1);
        }
        at = last + 1;
    }
    Some(())
}

fn annotation(tokens: &Tokens, name: usize, arguments: Range<usize>) -> Vec<u8> {
    let (name, arguments) = (tokens.get(name), tokens.spelling(arguments));
    [
        b"[[clang::annotate(\"oxsycl.",
        name,
        b"\", __oxsycl_list(",
        &arguments,
        b"))]]",
    ]
    .concat()
}

/// If the attribute at `open` follows a parameter list, the start of that list. After the list an
/// annotation would belong to the function's type, so it must go before the list, where it belongs
/// to the function.
fn parameters_before(tokens: &Tokens, mut open: usize) -> Option<usize> {
    loop {
        open = match tokens.before(open) {
            b"const" | b"volatile" | b"mutable" | b"constexpr" | b"noexcept" | b"&" => open - 1,
            b"]" if tokens.before(open - 1) == b"]" => tokens.partner(open - 1)?,
            b")" => {
                let start = tokens.partner(open - 1)?;
                match tokens.before(start) {
                    b"noexcept" | b"throw" | b"__attribute__" => start - 1,
                    b"operator" | b"requires" => return None,
                    _ => return Some(start),
                }
            }
            _ => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    fn rewrite(text: &str) -> String {
        String::from_utf8(
            super::rewrite(text.as_bytes())
                .unwrap()
                .split_off(super::LIST.len()),
        )
        .unwrap()
    }

    #[test]
    fn trailing_attributes_move_before_the_parameters() {
        assert_eq!(
            rewrite("[=](I i) noexcept(true) [[sycl::reqd_work_group_size(N>>1,\n1'0)]] {}"),
            "[=][[clang::annotate(\"oxsycl.reqd_work_group_size\", __oxsycl_list(N>>1, 1'0))]]\
             (I i) noexcept(true) [[\n]] {}"
        );
        assert_eq!(
            rewrite("void operator()() const [[a]] [[b(1), sycl::device_has()]];"),
            "void operator()[[clang::annotate(\"oxsycl.device_has\", __oxsycl_list())]]\
             () const [[a]] [[b(1), ]];"
        );
    }

    #[test]
    fn leading_attributes_stay() {
        assert_eq!(
            rewrite("f(); [[using sycl: reqd_sub_group_size(8)]] void g();"),
            "f(); [[clang::annotate(\"oxsycl.reqd_sub_group_size\", __oxsycl_list(8))]]\
             [[using sycl: ]] void g();"
        );
    }

    #[test]
    fn literals_are_left_alone() {
        let text = r#"'"'; "\"[[sycl::device_has()]]"; R"x()" [[sycl::device_has()]])x";"#;
        assert_eq!(rewrite(text), text);
    }
}
