//! Fills. The driver takes patterns of 1, 2 and 4 bytes, and a kernel writes the others.

use super::api::*;
use super::device::Gpu;
use super::program::{get_function, launch_function, load_module};
use crate::backend::shared::fill::{seed, shortest};
use crate::backend::shared::handle::Raw;
use crate::base::error::Result;

const WORD_SIZES: [usize; 3] = [1, 4, 8];
/// The size of the kernel's `pattern`. A longer one is written a slice at a time.
const SLICE: usize = 256;
const GROUP_SIZE: usize = 256;
const GROUPS_PER_COMPUTE_UNIT: usize = 32;

/// The kernel for each of `WORD_SIZES`.
pub struct Filler([Raw; 3]);

fn source() -> String {
    let kernel = |bytes: usize| {
        let sized = include_str!("fill.ptx").replace("BYTES", &bytes.to_string());
        sized.replace("BITS", &(8 * bytes).to_string())
    };
    let kernels = WORD_SIZES.map(kernel).concat();
    format!(".version 6.0\n.target sm_50\n.address_size 64\n{kernels}")
}

impl Filler {
    fn of(gpu: &Gpu) -> Result<&Self> {
        if let Some(filler) = gpu.filler.get() {
            return Ok(filler);
        }
        let (module, _) = load_module(&source())?;
        let [a, b, c] = WORD_SIZES.map(|size| get_function(module, &format!("fill_{size}")));
        let filler = Self([a?, b?, c?]);
        Ok(gpu.filler.get_or_init(|| filler))
    }
}

/// # Safety
/// The GPU's context is current, and the memory stays valid until the stream has written it.
pub unsafe fn fill(gpu: &Gpu, stream: Raw, to: usize, pattern: &[u8], count: usize) -> Result<()> {
    let (size, pattern) = (pattern.len() * count, shortest(pattern));
    let count = size / pattern.len();
    // SAFETY: the caller's promise.
    unsafe {
        match *pattern {
            _ if is_pageable(to)? => fill_on_host(stream, to, pattern, count),
            [byte] => call!(cuMemsetD8Async(to, byte, count, stream.0)),
            [a, b] if to.is_multiple_of(2) => {
                call!(cuMemsetD16Async(
                    to,
                    u16::from_ne_bytes([a, b]),
                    count,
                    stream.0
                ))
            }
            [a, b, c, d] if to.is_multiple_of(4) => {
                call!(cuMemsetD32Async(
                    to,
                    u32::from_ne_bytes([a, b, c, d]),
                    count,
                    stream.0
                ))
            }
            _ => fill_by_kernel(gpu, stream, to, pattern, count),
        }
    }
}

/// The driver knows nothing of ordinary host memory, and most GPUs fault on it.
fn is_pageable(address: usize) -> Result<bool> {
    let mut kind = 0;
    // SAFETY: the output is valid, and the query takes any address.
    match unsafe { (api()?.cuPointerGetAttribute)(&mut kind, POINTER_MEMORY_TYPE, address) } {
        ERROR_INVALID_VALUE => Ok(true),
        status => check("cuPointerGetAttribute", status).map(|()| false),
    }
}

/// It waits for the stream, as the driver does for a copy to such memory.
unsafe fn fill_on_host(stream: Raw, to: usize, pattern: &[u8], count: usize) -> Result<()> {
    // SAFETY: the stream is alive, and once it is idle nothing else uses the caller's memory.
    let memory = unsafe {
        call!(cuStreamSynchronize(stream.0))?;
        std::slice::from_raw_parts_mut(to as *mut u8, pattern.len() * count)
    };
    let seed = seed(pattern, count);
    for part in memory.chunks_mut(seed.len()) {
        part.copy_from_slice(&seed[..part.len()]);
    }
    Ok(())
}

unsafe fn fill_by_kernel(
    gpu: &Gpu,
    stream: Raw,
    to: usize,
    pattern: &[u8],
    count: usize,
) -> Result<()> {
    let fits = |word: &usize| (to | pattern.len()).is_multiple_of(*word);
    let choice = WORD_SIZES.iter().rposition(fits).unwrap_or(0);
    let (word, kernel) = (WORD_SIZES[choice], Filler::of(gpu)?.0[choice]);
    for (slice, to) in pattern.chunks(SLICE).zip((to..).step_by(SLICE)) {
        let mut words = [0u8; SLICE];
        words[..slice.len()].copy_from_slice(slice);
        let (width, pitch) = (slice.len() / word, pattern.len() / word);
        let total = width * count;
        let group = GROUP_SIZE / width * width;
        let groups =
            (total.div_ceil(group)).min(gpu.limits.compute_units * GROUPS_PER_COMPUTE_UNIT);
        let [a, b, c, d] = [&to, &total, &width, &pitch].map(|value| (&raw const *value).cast());
        let arguments = [a, b, c, d, words.as_ptr().cast()];
        // SAFETY: these are the kernel's parameters, and the caller vouches for the rest.
        unsafe { launch_function(kernel, [groups, 1, 1], [group, 1, 1], 0, stream, &arguments) }?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Parameter;

    #[test]
    fn the_kernels_take_what_the_host_passes() {
        let kernels = super::super::ptx::symbols(&source()).kernels;
        let sizes = [8, 8, 8, 8, SLICE].map(|size| Parameter::Value { size });
        assert_eq!(kernels.len(), WORD_SIZES.len());
        assert!(kernels.iter().all(|kernel| kernel.parameters == sizes));
    }
}
