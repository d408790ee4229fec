//! Puts `SYCL_EXTERNAL` where Clang accepts its attribute: only on a function, and only at the start
//! of the declaration or after the name. Programs write it anywhere among the specifiers.
//!
//! It may also precede a `device_global`. There it is removed, since device code finds a variable by
//! the host's symbol.

use super::tokens::Tokens;

const ATTRIBUTE: &[u8] = b"[[clang::sycl_external]]";
const ATTRIBUTE_TOKENS: usize = 8;

enum Declaration {
    Variable,
    /// With the token that opens its parameter list.
    Function(usize),
}

/// The text with those attributes moved or removed, or `None` if all are in place.
pub fn place(text: &[u8]) -> Option<Vec<u8>> {
    let (mut edited, mut done) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(text, ATTRIBUTE) {
        if start < done {
            // The declaration has the attribute twice.
            continue;
        }
        let end = start + memchr::memchr(b';', &text[start..]).unwrap_or_default();
        let head = Tokens::new(&text[start..end]);
        let rest = start + ATTRIBUTE.len();
        match declaration(&head) {
            Some(Declaration::Variable) => {
                edited.extend_from_slice(&text[done..start]);
                done = rest;
            }
            Some(Declaration::Function(open)) if is_misplaced(&text[..start], &head, open) => {
                let parameters = start + head.offset(open);
                edited.extend([&text[done..start], &text[rest..parameters], ATTRIBUTE].concat());
                done = parameters;
            }
            _ => {}
        }
    }
    (done != 0).then(|| [&edited, &text[done..]].concat())
}

/// Whether the attribute precedes `extern "C"`, or follows another part of its declaration.
fn is_misplaced(before: &[u8], head: &Tokens, parameters: usize) -> bool {
    if head.get(ATTRIBUTE_TOKENS) == b"extern" && head.get(ATTRIBUTE_TOKENS + 1).starts_with(b"\"")
    {
        return true;
    }
    let lines = before.rsplit(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut code = lines.filter(|line| !line.starts_with(b"#"));
    match code.find_map(<[u8]>::last) {
        None | Some(b';' | b'{' | b'}' | b':' | b'"' | b']') => false,
        // This ends a template's head, unless only the function's name is left.
        Some(b'>') => parameters == ATTRIBUTE_TOKENS + 1,
        Some(_) => true,
    }
}

/// What is declared. `head` is the tokens from the attribute up to the first semicolon.
///
/// Only name lookup can tell every `<` from a bracket, so this gives `None` where the brackets do not
/// add up. The attribute then stays: Clang reports it on a variable, whereas a function without it
/// would silently get no device code.
fn declaration(head: &Tokens) -> Option<Declaration> {
    let (mut at, mut angles) = (ATTRIBUTE_TOKENS, 0_u32);
    while at < head.count() {
        let before = head.before(at);
        match (before, head.get(at), head.get(at + 1)) {
            (_, b"operator", _) if angles == 0 => {
                return head.next_parameter_list(at).map(Declaration::Function);
            }
            (_, b"{" | b"=", _) if angles == 0 => return Some(Declaration::Variable),
            (_, b"<", b"<" | b"=") | (_, b">", b"=") | (_, b"-", b">") => at += 1,
            (b"=", b">", _) => {}
            (_, b"<", _) if head.is_word(at - 1) && !before[0].is_ascii_digit() => angles += 1,
            (_, b">", _) => angles = angles.checked_sub(1)?,
            (b"__attribute__" | b"decltype" | b"alignas", b"(", _) => at = head.partner(at)?,
            // A parameter cannot start with a digit, so `c(3)` is a variable with an initialiser.
            (_, b"(", [b'0'..=b'9', ..]) if angles == 0 => return Some(Declaration::Variable),
            (_, b"(", _) if angles == 0 => return Some(Declaration::Function(at)),
            (_, b"(" | b"[" | b"{", _) => at = head.partner(at)?,
            _ => {}
        }
        at += 1;
    }
    (angles == 0 && head.count() > ATTRIBUTE_TOKENS).then_some(Declaration::Variable)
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
        let edited = super::place(text.replace(['$', '@'], attribute).as_bytes()).unwrap();
        let expected = text.replace('$', "").replace('@', attribute);
        assert_eq!(String::from_utf8(edited).unwrap(), expected);
    }

    #[test]
    fn a_misplaced_attribute_moves_behind_the_name() {
        // `$` is where the source has it, `%` is where it goes, and `@` stays.
        let text = "$ extern \"C\" int a%(int); extern \"C\" @ int b(); extern $ F<int(int)> c%();\n\
                    inline\n# 7 \"a.h\"\n$ int *d%() {}\n# 9 \"a.h\" 2\n@ int e(); V<int> $ f%();\n\
                    template <class T> @ T g(); struct S { public: @ S(); int $ operator()%(); };";
        let attribute = "[[clang::sycl_external]]";
        let source = text.replace('%', "").replace(['$', '@'], attribute);
        let edited = super::place(source.as_bytes()).unwrap();
        let expected = text.replace('$', "").replace(['%', '@'], attribute);
        assert_eq!(String::from_utf8(edited).unwrap(), expected);
    }
}
