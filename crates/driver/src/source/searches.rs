//! Records every place where a source build looked for a header, whether it was found or not. A
//! cached build is stale if a header changes, but also if a new one appears earlier on the path.

use crate::source::{contains, dependencies};
use memchr::memmem;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// What `clang -E -dI` writes after each include directive.
const DIRECTIVE_END: &[u8] = b" /* clang -E -dI */";

#[derive(Default)]
pub struct Searches {
    /// The search path. Names in angle brackets skip its first `quoted_only` folders.
    folders: Vec<PathBuf>,
    quoted_only: usize,
    /// The request's own include files, which are not on disk.
    given: BTreeSet<PathBuf>,
    /// The existing files and folders that the result depends on.
    pub present: BTreeSet<PathBuf>,
    /// For each folder, the names that were looked for in it and not found.
    pub absent: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// Whether the result may depend on files that are not recorded here, so that it cannot be
    /// cached.
    pub is_incomplete: bool,
}

impl Searches {
    /// `log` is what `clang -v` printed, and `given` are absolute paths.
    pub fn new(log: &str, given: BTreeSet<PathBuf>) -> Self {
        let mut searches = Self {
            given,
            ..Self::default()
        };
        let mut is_in_list = false;
        for line in log.lines() {
            if let Some(folder) = line.strip_prefix("ignoring nonexistent directory ") {
                searches.look_for(Path::new(folder.trim_matches('"')));
            } else if let Some(file) = line.strip_prefix("Configuration file: ") {
                searches.present.insert(file.into());
            } else if let Some(gcc) = line.strip_prefix("Selected GCC installation: ") {
                // Clang takes the standard library of the newest GCC in that folder.
                searches
                    .present
                    .extend(Path::new(gcc).parent().map(Path::to_owned));
            } else if line.ends_with(" search starts here:") {
                is_in_list = true;
                searches.quoted_only = searches.folders.len();
            } else if let Some(folder) = line.strip_prefix(' ').filter(|_| is_in_list) {
                searches.is_incomplete |=
                    folder.ends_with("(headermap)") || folder.ends_with("(framework directory)");
                searches.folders.push(folder.into());
            } else {
                is_in_list = false;
            }
        }
        searches.is_incomplete |= searches.folders.is_empty();
        searches
    }

    /// Repeats the search of each directive in the output of `clang -E -dI`. Gives the folders of
    /// the files that were read.
    pub fn add_directives(&mut self, text: &[u8]) -> BTreeSet<PathBuf> {
        // The source's own folder is left out, because it is temporary.
        let (mut open_folders, mut all_folders) = (Vec::new(), BTreeSet::new());
        for line in text.split(|&byte| byte == b'\n') {
            if let Some((quoted, flags)) = dependencies::line_marker(line) {
                if flags.starts_with(b" 1") {
                    let file = dependencies::unquote(quoted);
                    let folder = file.parent().unwrap_or(Path::new("/")).to_owned();
                    all_folders.insert(folder.clone());
                    open_folders.push(folder);
                } else if flags.starts_with(b" 2") {
                    open_folders.pop();
                }
            } else if let Some(directive) = line.strip_suffix(DIRECTIVE_END) {
                let at = memchr::memchr(b' ', directive).unwrap_or_default();
                let Some((name, is_quoted)) = header_name(&directive[at..]) else {
                    continue;
                };
                let beside = open_folders.last().filter(|_| is_quoted);
                let skipped = if is_quoted { 0 } else { self.quoted_only };
                let folders = beside.into_iter().chain(&self.folders[skipped..]);
                let candidates: Vec<_> = folders.map(|folder| folder.join(name)).collect();
                // `#include_next` starts somewhere along the path, so every folder counts.
                let takes_first = !directive[..at].ends_with(b"_next");
                _ = candidates
                    .iter()
                    .any(|file| self.look_for(file) && takes_first);
            }
        }
        all_folders
    }

    /// Records the headers that `text` may test with `__has_include`, which the preprocessor does
    /// not report. A macro can carry a test into another file, so each is tried from every folder
    /// in `includers`.
    pub fn add_tests(&mut self, text: &[u8], includers: &BTreeSet<PathBuf>) {
        self.is_incomplete |= contains(text, "__has_embed")
            || memmem::find_iter(text, b"embed")
                .any(|at| text[..at].trim_ascii_end().ends_with(b"#"));
        for at in memmem::find_iter(text, b"__has_include") {
            let (before, after) = (&text[..at], &text[at + "__has_include".len()..]);
            let line = before
                .rsplit(|&byte| byte == b'\n')
                .next()
                .unwrap_or_default();
            if line.trim_ascii_end().ends_with(b"define") {
                // This defines `__has_include` for compilers that lack it, and is not a test.
                continue;
            }
            let after = after.strip_prefix(b"_next").unwrap_or(after);
            let Some(argument) = after.trim_ascii_start().strip_prefix(b"(") else {
                // With no argument this is not a test. But if it is in a macro's definition, that
                // macro may be used for tests that cannot be seen here.
                self.is_incomplete |= line.trim_ascii_start().starts_with(b"#")
                    && line.trim_ascii_start()[1..]
                        .trim_ascii_start()
                        .starts_with(b"define");
                continue;
            };
            let Some((name, is_quoted)) = header_name(argument) else {
                self.is_incomplete = true;
                continue;
            };
            let folders = includers.iter().filter(|_| is_quoted).chain(&self.folders);
            let candidates: Vec<_> = folders.map(|folder| folder.join(name)).collect();
            candidates.iter().for_each(|file| _ = self.look_for(file));
        }
    }

    /// Whether the header is there. If not, the first missing part of its path is noted, which
    /// covers all the headers under it.
    fn look_for(&mut self, file: &Path) -> bool {
        if std::path::absolute(file).is_ok_and(|file| self.given.contains(&file)) {
            return true;
        }
        let mut reached = PathBuf::from(".");
        for part in file.components() {
            let next = reached.join(part);
            if !next.exists() {
                // A dangling link's target can appear with no change to the folder that holds the
                // link.
                self.is_incomplete |= next.is_symlink();
                self.absent
                    .entry(reached)
                    .or_default()
                    .insert(part.as_os_str().into());
                return false;
            }
            reached = next;
        }
        self.present.insert(reached);
        file.is_file()
    }
}

/// The name in the `<name>` or `"name"` that `text` starts with, and whether it is in quotes.
fn header_name(text: &[u8]) -> Option<(&Path, bool)> {
    let (end, rest) = match text.trim_ascii_start() {
        [b'<', rest @ ..] => (b'>', rest),
        [b'"', rest @ ..] => (b'"', rest),
        _ => return None,
    };
    let name = OsStr::from_bytes(&rest[..memchr::memchr(end, rest)?]);
    Some((Path::new(name), end == b'"'))
}
