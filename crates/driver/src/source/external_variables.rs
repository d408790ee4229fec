//! Removes `SYCL_EXTERNAL` from variables. It may precede a `device_global`, but Clang accepts its
//! attribute only on functions. A variable does not need it, since device code finds the variable
//! by the host's symbol.

use super::tokens::Tokens;

const ATTRIBUTE: &[u8] = b"[[clang::sycl_external]]";
const ATTRIBUTE_TOKENS: usize = 8;

/// The text without those attributes, or `None` if it has none.
pub fn unmark(text: &[u8]) -> Option<Vec<u8>> {
    let (mut edited, mut done) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(text, ATTRIBUTE) {
        let length = memchr::memchr2(b';', b'{', &text[start..]).unwrap_or_default();
        if is_variable(&Tokens::new(&text[start..start + length])) {
            edited.extend_from_slice(&text[done..start]);
            done = start + ATTRIBUTE.len();
        }
    }
    (done != 0).then(|| [&edited, &text[done..]].concat())
}

/// Whether a declaration is that of a variable. `head` is its tokens up to the first brace or
/// semicolon.
fn is_variable(head: &Tokens) -> bool {
    let mut angles = 0;
    for at in ATTRIBUTE_TOKENS..head.count() {
        match (head.before(at), head.get(at)) {
            (_, b"operator") => return false,
            (_, b"<") => angles += 1,
            (_, b">") => angles -= 1,
            (b"__attribute__" | b"decltype" | b"alignas" | b"(", b"(") => {}
            // A parameter cannot start with a digit, so `c(3)` is a variable with an initialiser.
            (_, b"(") if angles == 0 => {
                return head.get(at + 1).first().is_some_and(u8::is_ascii_digit);
            }
            _ => {}
        }
    }
    head.count() > ATTRIBUTE_TOKENS
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_functions_keep_the_attribute() {
        let text = "$ extern device_global<int> a; @ int f(int); $ G<int[(2)]> b{f(1)}; $ G c(3);\n\
                    $ device_global<int, decltype(properties{scope})> d; @ G<int> &g() { } \n\
                    @ bool operator<(A, A); @ __attribute__((cold)) void h(); $ alignas(8) G e;";
        let attribute = "[[clang::sycl_external]]";
        let edited = super::unmark(text.replace(['$', '@'], attribute).as_bytes()).unwrap();
        let expected = text.replace('$', "").replace('@', attribute);
        assert_eq!(String::from_utf8(edited).unwrap(), expected);
    }
}
