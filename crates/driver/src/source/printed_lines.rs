//! Tells on which line the preprocessor prints a line of a source file.
//!
//! When a macro call or a comment spans several lines, it is printed on the first of them, and the
//! others stay empty. Device passes compile preprocessed text, so they see only the printed lines.

use super::dependencies::{line_marker, unquote};
use super::tokens::token_length;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;

/// The lines that hold code, by the name of their file without its folder.
pub struct PrintedLines(HashMap<String, BTreeSet<u32>>);

impl PrintedLines {
    pub fn of(text: &[u8]) -> Self {
        let renumbered = renumber_after_raw_strings(text);
        let text = renumbered.as_deref().unwrap_or(text);
        let mut files = HashMap::<String, BTreeSet<u32>>::new();
        let (mut lines, mut number) = (files.entry(String::new()).or_default(), 0);
        for line in text.split(|&byte| byte == b'\n') {
            if let Some((next, (quoted, _))) = marked_number(line).zip(line_marker(line)) {
                let path = unquote(quoted);
                let name = path.file_name().map(OsStr::to_string_lossy);
                lines = files.entry(name.unwrap_or_default().into()).or_default();
                number = next;
                continue;
            }
            if !line.trim_ascii().is_empty() {
                lines.insert(number);
            }
            number += 1;
        }
        Self(files)
    }

    pub fn line(&self, file: &str, written: u32) -> u32 {
        let earlier = self.0.get(file).map(|lines| lines.range(..=written));
        *earlier
            .and_then(|mut all| all.next_back())
            .unwrap_or(&written)
    }
}

/// Adds a line marker after each raw string that spans lines. Clang prints such a string as it is,
/// but counts it as one line, so all later lines would otherwise have numbers that are too high.
pub fn renumber_after_raw_strings(text: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(text, b"R\"")?;
    let (mut renumbered, mut rest) = (Vec::with_capacity(text.len()), text);
    let (mut number, mut file, mut is_shifted) = (1, (&b""[..], &b""[..]), false);
    while !rest.is_empty() {
        let token = rest.split_off(..token_length(rest))?;
        renumbered.extend(token);
        if let Some(marker) = marked_number(token).zip(line_marker(token)) {
            (number, file) = marker;
        } else if token.ends_with(b"\n") {
            number += 1;
            if std::mem::take(&mut is_shifted) {
                // The flags 1 and 2 would enter or leave the file again.
                let (name, flags) = file;
                let kind = flags.strip_prefix(b" 1").or(flags.strip_prefix(b" 2"));
                let start = format!("# {number} \"");
                renumbered.extend([start.as_bytes(), name, b"\"", kind.unwrap_or(flags)].concat());
            }
        } else {
            is_shifted |= token.contains(&b'\n');
        }
    }
    Some(renumbered)
}

/// The number in a line marker, such as `# 12 "a.cpp"`.
fn marked_number(line: &[u8]) -> Option<u32> {
    let mut words = line.strip_prefix(b"# ")?.split(|&byte| byte == b' ');
    std::str::from_utf8(words.next()?).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_raw_string_counts_as_one_line() {
        let text =
            |marker| format!("# 4 \"a.h\" 1 3\n\ns = R\"(\n# 9 \"b\"\n)\";\n{marker}\n\nnext\n");
        let renumbered = super::renumber_after_raw_strings(text("").as_bytes());
        assert_eq!(renumbered.unwrap(), text("# 6 \"a.h\" 3\n").as_bytes());
    }

    #[test]
    fn an_empty_line_is_printed_on_the_one_before() {
        let text = b"# 4 \"b.h\"\nother\n# 3 \"./\\303\\244.cpp\" 2\nfirst\n\n\nsecond\n";
        let printed = super::PrintedLines::of(text);
        let lines = (3..=6).map(|line| printed.line("ä.cpp", line));
        assert_eq!(Vec::from_iter(lines), [3, 3, 3, 6]);
    }
}
