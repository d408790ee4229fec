//! The kernels with which the library fills memory on NVIDIA GPUs.
//!
//! The library has only their PTX. `oxsycl-c++` adds them, with machine code, to a program that has
//! machine code of its own, so that a fill needs no compiler either. The library uses that machine
//! code only if the PTX beside it equals its own.

/// There is a kernel `fill_N` for each of these.
pub const WORD_SIZES: [usize; 3] = [1, 4, 8];

pub fn ptx() -> String {
    let kernel = |bytes: usize| {
        let sized = include_str!("fill.ptx").replace("BYTES", &bytes.to_string());
        sized.replace("BITS", &(8 * bytes).to_string())
    };
    let kernels = WORD_SIZES.map(kernel).concat();
    format!(".version 6.0\n.target sm_50\n.address_size 64\n{kernels}")
}
