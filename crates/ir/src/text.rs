//! Converts strings and buffers between Rust's types and those of LLVM's C API.

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMMemoryBufferRef;
use std::ffi::{CStr, CString, c_char};

pub fn c_string(text: &str) -> CString {
    CString::new(text).expect("a name for LLVM has no NUL")
}

pub fn bytes(start: *const c_char, length: usize) -> Vec<u8> {
    if length == 0 {
        return Vec::new();
    }
    llvm!(std::slice::from_raw_parts(start.cast::<u8>(), length)).to_vec()
}

pub fn counted(start: *const c_char, length: usize) -> String {
    String::from_utf8_lossy(&bytes(start, length)).into_owned()
}

pub fn borrowed(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    llvm!(CStr::from_ptr(text)).to_string_lossy().into_owned()
}

pub fn take_message(message: *mut c_char) -> String {
    let text = borrowed(message);
    llvm!(LLVMDisposeMessage(message));
    text
}

pub fn new_buffer(data: &[u8]) -> LLVMMemoryBufferRef {
    llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
        data.as_ptr().cast(),
        data.len(),
        c"".as_ptr()
    ))
}

pub fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let data = bytes(
        llvm!(LLVMGetBufferStart(buffer)),
        llvm!(LLVMGetBufferSize(buffer)),
    );
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    data
}
