//! Finds the files that a device pass included, and adds them to the host pass's dependency file.
//! Build tools see only the host pass, and would miss a header that only device code includes.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

pub struct Included {
    pub is_system: bool,
    /// The file's name, with the escapes that it has in a line marker.
    pub quoted: Vec<u8>,
}

pub type Files = BTreeMap<PathBuf, Included>;

/// The files that preprocessed text included, according to its line markers.
pub fn included_files(text: &[u8]) -> Files {
    let mut files = Files::new();
    for start in memchr::memmem::find_iter(text, b"\n# 1 \"") {
        let line = text[start + 1..]
            .split(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        let Some((quoted, flags)) = line_marker(line) else {
            continue;
        };
        if flags.starts_with(b" 1") && !quoted.starts_with(b"<") {
            let included = Included {
                is_system: flags.contains(&b'3'),
                quoted: quoted.to_vec(),
            };
            files.insert(unquote(quoted), included);
        }
    }
    files
}

/// The quoted name and the flags of a line such as `# 1 "a.h" 1 3`.
pub fn line_marker(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = line.strip_prefix(b"# ")?;
    let (start, end) = (memchr::memchr(b'"', rest)?, memchr::memrchr(b'"', rest)?);
    Some((rest.get(start + 1..end)?, &rest[end + 1..]))
}

pub fn unquote(mut quoted: &[u8]) -> PathBuf {
    let mut path = Vec::new();
    loop {
        let (byte, rest) = match quoted {
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                rest @ ..,
            ] => ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return OsString::from_vec(path).into(),
        };
        path.push(byte);
        quoted = rest;
    }
}

/// Adds `files` to the first rule of a dependency file, and a phony rule for each if asked to.
pub fn add_to_rule<'a>(
    rules: &[u8],
    files: impl IntoIterator<Item = &'a PathBuf>,
    phony: bool,
) -> Vec<u8> {
    let end = memchr::memchr_iter(b'\n', rules)
        .find(|&at| !rules[..at].ends_with(b"\\"))
        .unwrap_or(rules.len());
    let (mut first, mut rest) = (rules[..end].to_vec(), rules[end..].to_vec());
    let listed: HashSet<_> = rules[..end].split(u8::is_ascii_whitespace).collect();
    for file in files {
        let file = file.strip_prefix(".").unwrap_or(file);
        let mut word = Vec::new();
        for &byte in file.as_os_str().as_bytes() {
            match byte {
                b' ' | b'#' => word.push(b'\\'),
                b'$' => word.push(b'$'),
                _ => {}
            }
            word.push(byte);
        }
        if !listed.contains(word.as_slice()) {
            first.extend([b" \\\n  ", word.as_slice()].concat());
            if phony {
                rest.extend([word.as_slice(), b":\n"].concat());
            }
        }
    }
    [first, rest].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_only_headers_join_the_rule() {
        let text =
            b"# 1 \"a.cpp\"\n# 1 \"<built-in>\" 1\n# 1 \"./a.h\" 1\n# 1 \"\\303\\244 b.h\" 1 3\n";
        let files = included_files(text);
        assert_eq!(
            files
                .values()
                .map(|file| file.is_system)
                .collect::<Vec<_>>(),
            [false, true]
        );
        let rules = add_to_rule(b"a.o: a.cpp \\\n a.h\na.h:\n", files.keys(), true);
        assert_eq!(
            String::from_utf8(rules).unwrap(),
            "a.o: a.cpp \\\n a.h \\\n  ä\\ b.h\na.h:\nä\\ b.h:\n"
        );
    }
}
