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
        let length = memchr::memchr(b';', &text[start..]).unwrap_or_default();
        if is_variable(&Tokens::new(&text[start..start + length])) == Some(true) {
            edited.extend_from_slice(&text[done..start]);
            done = start + ATTRIBUTE.len();
        }
    }
    (done != 0).then(|| [&edited, &text[done..]].concat())
}

/// Whether a declaration is that of a variable. `head` is its tokens up to the first semicolon.
///
/// Only name lookup can tell every `<` from a bracket, so this gives `None` where the brackets do not
/// add up. The attribute then stays: Clang reports it on a variable, whereas a function without it
/// would silently get no device code.
fn is_variable(head: &Tokens) -> Option<bool> {
    let (mut at, mut angles) = (ATTRIBUTE_TOKENS, 0_u32);
    while at < head.count() {
        let before = head.before(at);
        match (before, head.get(at), head.get(at + 1)) {
            (_, b"operator", _) if angles == 0 => return Some(false),
            (_, b"{" | b"=", _) if angles == 0 => return Some(true),
            (_, b"<", b"<" | b"=") | (_, b">", b"=") | (_, b"-", b">") => at += 1,
            (b"=", b">", _) => {}
            (_, b"<", _) if head.is_word(at - 1) && !before[0].is_ascii_digit() => angles += 1,
            (_, b">", _) => angles = angles.checked_sub(1)?,
            (b"__attribute__" | b"decltype" | b"alignas", b"(", _) => at = head.partner(at)?,
            // A parameter cannot start with a digit, so `c(3)` is a variable with an initialiser.
            (_, b"(", next) if angles == 0 => return Some(next.first()?.is_ascii_digit()),
            (_, b"(" | b"[" | b"{", _) => at = head.partner(at)?,
            _ => {}
        }
        at += 1;
    }
    (angles == 0).then_some(head.count() > ATTRIBUTE_TOKENS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_functions_keep_the_attribute() {
        let text = "$ extern device_global<int> a; @ int f(int); $ G<int[(2)]> b{f(1)}; $ G c(3);\n\
                    $ device_global<int, decltype(properties{scope})> d; @ G<int> &g() { } \n\
                    @ bool operator<(A, A); @ __attribute__((cold)) void h(); $ alignas(8) G e;\n\
                    @ A<1 << 2> i(int); @ A<n << 2> j(int) {} @ A<n < 2> k(); @ A<(n > 2)> l();\n\
                    @ A<n >= 2> m(); @ A<int{4}> n(); @ [[gnu::aligned(16)]] int o(); @ A<p->n> p();\n\
                    $ G<A<n << 2>> q; $ G<A<1 < 2>> r{}; $ G<A<n <= 2>> s = t(); $ G<A<int{4}>> u;";
        let attribute = "[[clang::sycl_external]]";
        let edited = super::unmark(text.replace(['$', '@'], attribute).as_bytes()).unwrap();
        let expected = text.replace('$', "").replace('@', attribute);
        assert_eq!(String::from_utf8(edited).unwrap(), expected);
    }
}
