//! Loads the application's machine code when a device gets its first queue.
//!
//! A driver has just spent a large part of a second on starting the device, and the device is idle.
//! Loading a small program's kernels adds little to that, and leaves nothing for their first launches
//! to do. Nothing is compiled here, and a failure is left for the launch to meet again and report.

use super::image::Image;
use super::program_cache::ProgramCache;
use super::registry;
use crate::backend::Support;
use crate::platform::{Context, Device};
use parking_lot::Mutex;
use std::sync::Arc;

/// How much is loaded ahead. It bounds the time and the device memory that a large program spends
/// on kernels that it may never launch. The rest is loaded on first use.
const MOST_KERNELS: usize = 128;
const MOST_BYTES: usize = 4 << 20;

/// Returns whether it loaded anything.
pub fn preload(context: &Context, device: &Arc<Device>) -> bool {
    if device.backend.architectures().is_empty() || !is_first_use(device) {
        return false;
    }
    let (cache, mut has_loaded) = (ProgramCache::of(context), false);
    let mut room = (MOST_KERNELS, MOST_BYTES);
    for (module_images, app_kernels) in registry::kernels_by_module() {
        let mut ready = Vec::new();
        for image in module_images.all().unwrap_or_default() {
            let Some(left) = room_after(&image, device, room) else {
                continue;
            };
            room = left;
            if cache.preload(&module_images, &image, context, device) {
                has_loaded = true;
                // Making a kernel would also copy its device variables to the device, and the
                // program may not have initialised those yet.
                ready.extend(image.table.binder.is_none().then_some(image));
            }
        }
        for app_kernel in app_kernels {
            if ready.iter().any(|image| app_kernel.is_in(image)) {
                let _ = app_kernel.built_for(context, device);
            }
        }
    }
    has_loaded
}

fn is_first_use(device: &Arc<Device>) -> bool {
    static USED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let (mut used, key) = (USED.lock(), Arc::as_ptr(device).addr());
    let is_first = !used.contains(&key);
    used.extend(is_first.then_some(key));
    is_first
}

/// The kernels and bytes that are left once the image is loaded. It is `None` if the image is too
/// large, or has no machine code for the device.
fn room_after(image: &Image, device: &Device, room: (usize, usize)) -> Option<(usize, usize)> {
    let kernels = room.0.checked_sub(image.table.kernels.len())?;
    let piece = &image.table.machine_code[image.machine_code_for(device)?];
    let bytes = room.1.checked_sub(piece.length)?;
    (device.backend.support(&image.code()) == Support::Full).then_some((kernels, bytes))
}
