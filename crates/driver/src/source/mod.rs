//! What the driver reads and changes in preprocessed text.

mod attributes;
pub mod dependencies;
pub mod free_kernels;
mod tokens;
mod virtual_functions;

pub fn contains(text: &[u8], word: &str) -> bool {
    memchr::memmem::find(text, word.as_bytes()).is_some()
}

/// Says in Clang's terms what Clang would otherwise ignore.
pub fn rewrite(text: Vec<u8>) -> Vec<u8> {
    let text = attributes::rewrite(&text).unwrap_or(text);
    virtual_functions::export(&text).unwrap_or(text)
}
