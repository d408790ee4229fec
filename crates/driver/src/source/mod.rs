//! What the driver reads and changes in preprocessed text.

mod attributes;
pub mod dependencies;
mod external_variables;
mod free_kernels;
pub mod lines;
pub mod searches;
mod tokens;
mod virtual_functions;

/// What `SYCL_EXT_ONEAPI_FUNCTION_PROPERTY` leaves in the text.
const PROPERTY: &[u8] = b"\"oxsycl.property\"";

pub fn contains(text: &[u8], word: &str) -> bool {
    memchr::memmem::find(text, word.as_bytes()).is_some()
}

/// Whether a function may have a property with `word` in its name. A macro expands to one line.
fn has_property(text: &[u8], word: &str) -> bool {
    memchr::memmem::find_iter(text, PROPERTY).any(|start| {
        let line = text[start..].split(|&byte| byte == b'\n').next();
        contains(line.unwrap_or_default(), word)
    })
}

/// Says in Clang's terms what Clang would otherwise ignore.
pub fn rewrite(text: Vec<u8>, whole_program: bool) -> Vec<u8> {
    let text = free_kernels::request_all(&text, whole_program).unwrap_or(text);
    let text = external_variables::unmark(&text).unwrap_or(text);
    let text = attributes::rewrite(&text).unwrap_or(text);
    virtual_functions::export(&text).unwrap_or(text)
}
