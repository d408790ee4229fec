//! Cuts a PTX module down to some of its kernels and the functions and variables that they use.

use super::ptx::Tokens;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// A function or a variable, or its declaration.
struct Item<'a> {
    name: &'a str,
    text: Range<usize>,
    tokens: Vec<&'a str>,
}

/// `source` must be an image from `oxsycl-c++`. Returns `None` if it is cut short.
pub fn extract(source: &str, kernels: &[&str]) -> Option<String> {
    let items = items(source)?;
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for item in &items {
        by_name.entry(item.name).or_default().push(item);
    }
    let (mut pending, mut used) = (kernels.to_vec(), HashSet::new());
    while let Some(name) = pending.pop() {
        for item in by_name.remove(name).unwrap_or_default() {
            used.insert(name);
            pending.extend(&item.tokens);
        }
    }
    let (mut kept, mut start) = (String::new(), 0);
    for unused in items.iter().filter(|item| !used.contains(item.name)) {
        kept += &source[start..unused.text.start];
        start = unused.text.end;
    }
    Some(kept + &source[start..])
}

fn items(source: &str) -> Option<Vec<Item<'_>>> {
    const STARTS: [&str; 9] = [
        ".visible", ".extern", ".weak", ".common", ".entry", ".func", ".global", ".const",
        ".shared",
    ];
    let offset = |token: &str| token.as_ptr().addr() - source.as_ptr().addr();
    let (mut rest, mut items) = (Tokens(source), Vec::new());
    while let Some(first) = rest.find(|token| STARTS.contains(token)) {
        let (mut tokens, mut name) = (vec![first], None);
        let (mut depth, mut has_initialiser) = (0, false);
        let last = loop {
            let token = rest.next()?;
            tokens.push(token);
            match token {
                "(" | "{" => depth += 1,
                ")" | "}" => depth -= 1,
                _ if depth > 0 => {}
                "=" => has_initialiser = true,
                _ if token.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c)) => {
                    name.get_or_insert(token);
                }
                _ => {}
            }
            if depth == 0 && (token == ";" || (token == "}" && !has_initialiser)) {
                break token;
            }
        };
        items.push(Item {
            name: name?,
            text: offset(first)..offset(last) + 1,
            tokens,
        });
    }
    Some(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        .version 8.0
        .target sm_70
        .extern .func (.param .b32 r) vprintf (.param .b64 a, .param .b64 b);
        .func (.param .b32 r) helper(.param .b32 x);
        .global .align 1 .b8 text[2] = {65, 0};
        .global .align 8 .u64 table[1] = {generic(text)};
        .shared .align 4 .b8 tile[99999];
        .visible .entry small() .reqntid 8 { { call (r), helper, (x); } ret; }
        .func (.param .b32 r) helper(.param .b32 x) { mov.u64 %rd1, table; ret; }
        .visible .entry large() { mov.u64 %rd1, tile; call (r), vprintf, (a, b); ret; }
        .file 1 "a.cpp"
    "#;

    fn names(source: &str) -> Vec<&str> {
        items(source)
            .unwrap()
            .iter()
            .map(|item| item.name)
            .collect()
    }

    #[test]
    fn a_kernel_keeps_only_what_it_uses() {
        let small = extract(SOURCE, &["small"]).unwrap();
        assert_eq!(
            names(&small),
            ["helper", "text", "table", "small", "helper"]
        );
        let large = extract(SOURCE, &["large"]).unwrap();
        assert_eq!(names(&large), ["vprintf", "tile", "large"]);
        assert!(large.contains(".target sm_70") && large.contains(".file 1"));
        assert_eq!(extract(SOURCE, &["small", "large"]).unwrap(), SOURCE);
    }

    #[test]
    fn a_module_that_ends_in_a_function_is_refused() {
        assert!(extract(&SOURCE[..SOURCE.rfind("ret").unwrap()], &["small"]).is_none());
    }
}
