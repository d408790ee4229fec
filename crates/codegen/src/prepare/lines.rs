//! Matches line numbers in a source file with those in its preprocessed text. The host pass
//! compiles the first and a device pass the second, so their line numbers can differ.

use std::path::Path;

/// Whether the code on line `written` of `file` appears on line `printed` of the preprocessed
/// `text`.
///
/// When a macro call or a comment spans several lines, the preprocessor prints it on the first of
/// them, along with whatever follows it on the last. It leaves the other lines empty.
pub fn is_printed_on(text: &[u8], file: &str, written: u32, printed: u32) -> bool {
    if written <= printed {
        return written == printed;
    }
    let name = Path::new(file).file_name().unwrap_or_default();
    let ending = [name.as_encoded_bytes(), b"\""].concat();
    let (mut is_in_file, mut number) = (false, 0);
    for line in text.split(|&byte| byte == b'\n') {
        if let Some(next) = marked_number(line) {
            is_in_file = memchr::memmem::find(line, &ending).is_some();
            number = next;
            continue;
        }
        if is_in_file && printed < number && number <= written && !line.trim_ascii().is_empty() {
            return false;
        }
        number += 1;
    }
    true
}

/// The number in a line marker, such as `# 12 "a.cpp"`.
fn marked_number(line: &[u8]) -> Option<u32> {
    let digits = line
        .strip_prefix(b"# ")?
        .split(|&byte| byte == b' ')
        .next()?;
    std::str::from_utf8(digits).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_empty_lines_belong_to_the_line_before() {
        let text = b"# 4 \"b.h\"\nother\n# 3 \"./a.cpp\" 2\nfirst\n\n\nsecond\n";
        let lines = (2..=6).filter(|&line| super::is_printed_on(text, "/x/a.cpp", line, 3));
        assert_eq!(Vec::from_iter(lines), [3, 4, 5]);
    }
}
