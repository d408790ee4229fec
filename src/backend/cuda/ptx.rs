//! Reads the kernels and visible functions of a PTX module. Checking the rest of it is left to the
//! driver.

use crate::backend::Parameter;
use crate::backend::shared::symbols::{KernelSymbol, Symbols};

pub fn symbols(source: &str) -> Symbols {
    let mut symbols = Symbols::default();
    let mut tokens = Tokens(source);
    let mut before = "";
    while let Some(token) = tokens.next() {
        match token {
            ".entry" => symbols.kernels.extend(definition(&mut tokens)),
            ".func" if before == ".visible" => {
                // A function's result comes before its name.
                parameters(&mut tokens);
                let function = definition(&mut tokens);
                symbols.functions.extend(function.map(|each| each.name));
            }
            _ => {}
        }
        before = token;
    }
    symbols
}

/// What a module asks of the driver and the GPU.
#[derive(Debug, PartialEq)]
pub struct Header<'a> {
    /// The major and minor version of PTX.
    pub version: (usize, usize),
    /// Such as `sm_90a`.
    pub target: &'a str,
}

/// PTX puts these two directives before all else.
pub fn header(source: &str) -> Option<Header<'_>> {
    let tokens: Vec<_> = Tokens(source).take(5).collect();
    let [".version", major, minor, ".target", target] = tokens[..] else {
        return None;
    };
    let version = (major.parse().ok()?, minor.strip_prefix('.')?.parse().ok()?);
    Some(Header { version, target })
}

/// Reads from a name to the end of its body. Returns `None` for a declaration, which has no body.
fn definition(tokens: &mut Tokens<'_>) -> Option<KernelSymbol> {
    let mut symbol = KernelSymbol {
        name: tokens.next()?.to_owned(),
        parameters: parameters(tokens),
        required_group_size: None,
    };
    loop {
        match tokens.next()? {
            "{" => {
                tokens.skip_block();
                return Some(symbol);
            }
            ";" => return None,
            ".pragma" => drop(tokens.find(|&token| token == ";")),
            ".reqntid" => {
                let mut sizes = [1; 3];
                for size in &mut sizes {
                    *size = number(tokens.next()?)?.max(1);
                    if !tokens.accept(",") {
                        break;
                    }
                }
                symbol.required_group_size = Some(sizes);
            }
            _ => {}
        }
    }
}

/// Reads a list in parentheses, if one comes next.
fn parameters(tokens: &mut Tokens<'_>) -> Vec<Parameter> {
    if !tokens.accept("(") {
        return Vec::new();
    }
    let list: Vec<_> = tokens.take_while(|&token| token != ")").collect();
    let declarations = list.split(|&token| token == ",");
    let declarations = declarations.filter(|words| !words.is_empty());
    declarations.map(parameter).collect()
}

fn parameter(words: &[&str]) -> Parameter {
    // A pointer needs no mark in PTX, so an unmarked 8-byte value may be one too.
    if words.contains(&".ptr") && words.contains(&".global") {
        return Parameter::Pointer;
    }
    let bits = |word: &&str| number(word.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?);
    let count = match words {
        [.., "[", count, "]"] => number(count),
        _ => Some(1),
    };
    let size = || (words.iter().find_map(bits)? / 8).checked_mul(count?);
    size().map_or(Parameter::Unknown, |size| Parameter::Value { size })
}

/// PTX writes integers as C does.
fn number(token: &str) -> Option<usize> {
    let token = token.strip_suffix('U').unwrap_or(token);
    let (digits, radix) = match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&token[2..], 16),
        [b'0', b'b' | b'B', ..] => (&token[2..], 2),
        [b'0', ..] => (token, 8),
        _ => (token, 10),
    };
    usize::from_str_radix(digits, radix).ok()
}

pub fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_$%".contains(letter)
}

/// Directives, names, numbers and punctuation, without comments and quoted texts.
pub struct Tokens<'a>(pub &'a str);

impl Tokens<'_> {
    /// Takes the next token if it is this one.
    fn accept(&mut self, token: &str) -> bool {
        let mut ahead = Tokens(self.0);
        let is_next = ahead.next() == Some(token);
        if is_next {
            self.0 = ahead.0;
        }
        is_next
    }

    /// Goes past the brace that closes the current block. Most of a module is in blocks, so this
    /// reads a token only where a brace, a comment or a quoted text may start.
    fn skip_block(&mut self) {
        let mut depth = 1;
        while depth > 0 {
            let matters = |byte| matches!(byte, b'{' | b'}' | b'/' | b'"');
            self.0 = &self.0[self.0.bytes().position(matters).unwrap_or(self.0.len())..];
            match self.next() {
                Some("{") => depth += 1,
                Some("}") => depth -= 1,
                Some(_) => {}
                None => return,
            }
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let rest = self.0.trim_start();
            let skip = |&(open, close): &(&str, &str)| {
                let inside = rest.strip_prefix(open)?;
                Some(inside.split_once(close).map_or("", |(_, after)| after))
            };
            if let Some(after) = [("//", "\n"), ("/*", "*/"), ("\"", "\"")]
                .iter()
                .find_map(skip)
            {
                self.0 = after;
                continue;
            }
            let first = rest.chars().next()?;
            let mut after = &rest[first.len_utf8()..];
            if first == '.' || is_in_name(first) {
                after = after.trim_start_matches(is_in_name);
            }
            self.0 = after;
            return Some(&rest[..rest.len() - after.len()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        .version 8.0 // .entry commented()
        .file 1 "é/.entry quoted() {"
        .extern .func (.param .b32 r) vprintf (.param .b64 a, .param .b64 b);
        .visible .func (.param .b32 r) helper(.param .b32 x);
        .visible .func (.param .b32 r) helper(.param .b32 x) { ret; }
        .func hidden() { ret; }
        .visible .func nested() { { mov.b64 %a, {%b, %c}; } /* { */ .pragma "{"; ret; } // }
        .visible .entry add(.param .u64 .ptr.global.align 4 p, .param .f32 x, /* , */
            .param .align 8 .b8 object[24]) .reqntid 8, 4 { ret; }
        .entry $add2 .pragma "nounroll"; { ret; }
    "#;

    #[test]
    fn definitions_are_found_with_their_parameters() {
        let symbols = symbols(SOURCE);
        assert_eq!(symbols.kernel_names(), ["add", "$add2"]);
        assert_eq!(symbols.functions, ["helper", "nested"]);
        let value = |size| Parameter::Value { size };
        let add = &symbols.kernels[0];
        assert_eq!(add.parameters, [Parameter::Pointer, value(4), value(24)]);
        assert_eq!(add.required_group_size, Some([8, 4, 1]));
        assert_eq!(symbols.kernels[1].parameters, []);
    }

    #[test]
    fn numbers_are_read_in_every_base() {
        let source = ".entry k(.param .b8 object[0b11000]) .reqntid 0X10, 010, 2U { ret; }";
        let kernel = &symbols(source).kernels[0];
        assert_eq!(kernel.parameters, [Parameter::Value { size: 24 }]);
        assert_eq!(kernel.required_group_size, Some([16, 8, 2]));
    }

    #[test]
    fn a_truncated_module_has_no_kernel_that_the_whole_lacks() {
        let whole = symbols(SOURCE).kernels;
        for (end, _) in SOURCE.char_indices() {
            assert!(whole.starts_with(&symbols(&SOURCE[..end]).kernels));
        }
    }
}
