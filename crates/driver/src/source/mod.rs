//! Reads and edits the preprocessed text of a device pass. Stock Clang does not implement some of
//! SYCL's attributes, so they are rewritten into forms that it does before the text is compiled.

mod attributes;
pub mod dependencies;
mod external;
mod free_kernels;
pub mod host_intrinsics;
pub mod printed_lines;
pub mod searches;
mod tokens;
mod virtual_functions;

/// What `SYCL_EXT_ONEAPI_FUNCTION_PROPERTY` leaves in the text.
const PROPERTY: &[u8] = b"\"oxsycl.property\"";

pub fn contains(text: &[u8], word: &str) -> bool {
    memchr::memmem::find(text, word.as_bytes()).is_some()
}

/// Whether any function may have a property with `word` in its name. A macro expands to one line,
/// so only the rest of that line is searched.
fn has_property(text: &[u8], word: &str) -> bool {
    memchr::memmem::find_iter(text, PROPERTY).any(|start| {
        let line = text[start..].split(|&byte| byte == b'\n').next();
        contains(line.unwrap_or_default(), word)
    })
}

/// Applies all the rewrites, which express in Clang's own terms what it would ignore or refuse.
pub fn rewrite(text: Vec<u8>, whole_program: bool) -> Vec<u8> {
    let text = printed_lines::renumber_after_raw_strings(&text).unwrap_or(text);
    let text = free_kernels::request_all(&text, whole_program).unwrap_or(text);
    let text = external::place(&text).unwrap_or(text);
    let text = attributes::rewrite(&text).unwrap_or(text);
    virtual_functions::export(&text).unwrap_or(text)
}
