//! Fills. The driver takes patterns of 1, 2 and 4 bytes, and a kernel writes the others.

use super::api::*;
use super::device::Gpu;
use super::launch::Configuration;
use super::module::{compile, get_function};
use super::program::Program;
use crate::backend::Fill2d;
use crate::backend::shared::fill::{seed, shortest};
use crate::backend::shared::handle::Raw;
use crate::base::error::Result;
use oxsycl_image::fill::{WORD_SIZES, ptx as source};
use std::ffi::c_uint;
use std::sync::Arc;

/// The size of the kernel's `pattern`. A longer pattern is written a slice at a time.
const SLICE: usize = 256;
const GROUP_SIZE: usize = 256;
const GROUPS_PER_COMPUTE_UNIT: usize = 32;

pub struct Filler {
    /// The kernel for each of `WORD_SIZES`.
    kernels: [Raw; 3],
    /// The owner of their module, if that came from the application.
    _program: Option<Arc<Program>>,
}

impl Filler {
    /// The GPU's context is current.
    fn new(module: Raw, program: Option<Arc<Program>>) -> Result<Self> {
        let [a, b, c] = WORD_SIZES.map(|size| get_function(module, &format!("fill_{size}")));
        Ok(Self {
            kernels: [a?, b?, c?],
            _program: program,
        })
    }

    /// Fills with this program from now on, if `ptx` shows that it holds the very same kernels.
    pub fn adopt(gpu: &Gpu, ptx: &[u8], program: &Arc<Program>) -> Result<()> {
        if gpu.filler.get().is_none() && ptx == source().as_bytes() {
            let _current = gpu.enter()?;
            let filler = Self::new(program.module.handle, Some(program.clone()))?;
            gpu.filler.get_or_init(|| filler);
        }
        Ok(())
    }

    fn of(gpu: &Gpu) -> Result<&Self> {
        if let Some(filler) = gpu.filler.get() {
            return Ok(filler);
        }
        let filler = Self::new(compile(&source(), None)?.0, None)?;
        Ok(gpu.filler.get_or_init(|| filler))
    }
}

/// # Safety
/// The GPU's context is current, and the memory stays valid until the stream has written it.
pub unsafe fn fill(gpu: &Gpu, stream: Raw, fill: &Fill2d<'_>) -> Result<()> {
    let pattern = shortest(fill.pattern);
    let count = fill.width() / pattern.len();
    let fill = &Fill2d {
        pattern,
        count,
        ..*fill
    };
    // SAFETY: the caller's promise.
    unsafe {
        if is_pageable(fill.destination)? {
            fill_on_host(stream, fill)
        } else if fill_by_driver(gpu, stream, fill)? {
            Ok(())
        } else {
            fill_by_kernel(gpu, stream, fill)
        }
    }
}

/// Returns false, having added nothing, if the driver does not take this pattern or this layout.
unsafe fn fill_by_driver(gpu: &Gpu, Raw(stream): Raw, fill: &Fill2d<'_>) -> Result<bool> {
    let Fill2d {
        destination: to,
        pattern,
        count,
        rows,
        pitch,
    } = *fill;
    if !(to | pitch).is_multiple_of(pattern.len()) || (rows > 1 && pitch > gpu.max_pitch) {
        return Ok(false);
    }
    macro_rules! set {
        ($one_row:ident, $many_rows:ident, $word:expr) => {
            match rows {
                1 => (
                    stringify!($one_row),
                    (api()?.$one_row)(to, $word, count, stream),
                ),
                _ => (
                    stringify!($many_rows),
                    (api()?.$many_rows)(to, pitch, $word, count, rows, stream),
                ),
            }
        };
    }
    // SAFETY: the caller vouches for the memory.
    let (function, status) = unsafe {
        match *pattern {
            [byte] => set!(cuMemsetD8Async, cuMemsetD2D8Async, byte),
            [a, b] => set!(
                cuMemsetD16Async,
                cuMemsetD2D16Async,
                u16::from_ne_bytes([a, b])
            ),
            [a, b, c, d] => set!(
                cuMemsetD32Async,
                cuMemsetD2D32Async,
                u32::from_ne_bytes([a, b, c, d])
            ),
            _ => return Ok(false),
        }
    };
    match status {
        // The driver may refuse a pitch that cuMemAllocPitch did not choose.
        ERROR_INVALID_VALUE if rows > 1 => Ok(false),
        _ => check(function, status).map(|()| true),
    }
}

/// The driver knows nothing of ordinary host memory, and most GPUs fault on it.
pub fn is_pageable(address: usize) -> Result<bool> {
    Ok(memory_type(address)?.is_none())
}

/// It is `None` for ordinary host memory.
pub fn memory_type(address: usize) -> Result<Option<c_uint>> {
    let mut kind = 0;
    // SAFETY: the output is valid, and the query takes any address.
    match unsafe { (api()?.cuPointerGetAttribute)(&mut kind, POINTER_MEMORY_TYPE, address) } {
        ERROR_INVALID_VALUE => Ok(None),
        status => check("cuPointerGetAttribute", status).map(|()| Some(kind)),
    }
}

/// Fills ordinary host memory on this thread. It first waits for the stream, as the driver does for
/// a copy to such memory.
unsafe fn fill_on_host(stream: Raw, fill: &Fill2d<'_>) -> Result<()> {
    // SAFETY: the stream is alive.
    unsafe { call!(cuStreamSynchronize(stream.0)) }?;
    let seed = seed(fill.pattern, fill.count);
    for row in 0..fill.rows {
        // SAFETY: once the stream is idle, nothing else uses the caller's memory.
        let memory =
            unsafe { std::slice::from_raw_parts_mut(fill.row(row) as *mut u8, fill.width()) };
        for part in memory.chunks_mut(seed.len()) {
            part.copy_from_slice(&seed[..part.len()]);
        }
    }
    Ok(())
}

unsafe fn fill_by_kernel(gpu: &Gpu, stream: Raw, fill: &Fill2d<'_>) -> Result<()> {
    let pattern = fill.pattern;
    let fits = |word: &usize| (fill.destination | fill.pitch | pattern.len()).is_multiple_of(*word);
    let choice = WORD_SIZES.iter().rposition(fits).unwrap_or(0);
    let (word, kernel) = (WORD_SIZES[choice], Filler::of(gpu)?.kernels[choice]);
    let (most_groups, most_rows) = (
        gpu.limits.compute_units * GROUPS_PER_COMPUTE_UNIT,
        gpu.limits.groups[1],
    );
    for first in (0..fill.rows).step_by(most_rows) {
        let rows = most_rows.min(fill.rows - first);
        for (slice, to) in pattern
            .chunks(SLICE)
            .zip((fill.row(first)..).step_by(SLICE))
        {
            let mut words = [0u8; SLICE];
            words[..slice.len()].copy_from_slice(slice);
            let (width, pitch) = (slice.len() / word, pattern.len() / word);
            let total = width * fill.count;
            let group = total.min(GROUP_SIZE / width * width);
            let groups = [
                total.div_ceil(group).min(most_groups.div_ceil(rows)),
                rows,
                1,
            ];
            let numbers = [to, total, width, pitch, fill.pitch];
            let [a, b, c, d, e] = numbers.each_ref().map(|value| (&raw const *value).cast());
            let arguments = [a, b, c, d, e, words.as_ptr().cast()];
            let configuration = Configuration {
                groups,
                group: [group, 1, 1],
                local_memory: 0,
                stream,
                starts_early: false,
            };
            // SAFETY: these are the kernel's parameters, and the caller vouches for the rest.
            unsafe { configuration.launch(kernel, &arguments) }?;
        }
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
        let sizes = [8, 8, 8, 8, 8, SLICE].map(|size| Parameter::Value { size });
        assert_eq!(kernels.len(), WORD_SIZES.len());
        assert!(kernels.iter().all(|kernel| kernel.parameters == sizes));
    }
}
