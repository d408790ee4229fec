//! The device images of one module, which is an executable or a shared library.

use super::image::Image;
use crate::base::error::Result;
use crate::process::module::Module;
use crate::{ensure, error};
use oxsycl_image::DecodeError;
use parking_lot::Mutex;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct ModuleImages {
    pub module: Arc<Module>,
    unloaded: AtomicBool,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// Images that have not been decoded yet, with the addresses of their host symbols. Both are in
    /// the module's own memory.
    unread: Vec<(&'static [u8], &'static [usize])>,
    images: Vec<Arc<Image>>,
    damage: Option<DecodeError>,
    /// Keys of the specialization constants that its host code reads.
    constants: Vec<u64>,
}

impl ModuleImages {
    pub fn new(module: Arc<Module>) -> Arc<Self> {
        Arc::new(Self {
            module,
            unloaded: AtomicBool::new(false),
            contents: Mutex::default(),
        })
    }

    /// Despite their type, the slices need only stay valid until [`Self::unload`].
    pub fn add_images(&self, bytes: &'static [u8], addresses: &'static [usize]) {
        self.contents.lock().unread.push((bytes, addresses));
    }

    pub fn add_constant(&self, key: u64) {
        self.contents.lock().constants.push(key);
    }

    pub fn constants(&self) -> Vec<u64> {
        self.contents.lock().constants.clone()
    }

    /// Returns all of the images. Each is checked and decoded on first use.
    pub fn all(&self) -> Result<Vec<Arc<Image>>> {
        let mut contents = self.contents.lock();
        // A library can be unloaded while a build reads its code, so that code is copied. The
        // executable's code stays mapped, and is borrowed.
        let keep = match self.is_permanent() {
            true => Cow::Borrowed,
            false => |code: &'static [u8]| Cow::Owned(code.to_vec()),
        };
        for (bytes, addresses) in std::mem::take(&mut contents.unread) {
            match Image::decode_all(bytes, addresses, keep, |lent| lent) {
                Ok(images) => contents.images.extend(images),
                Err(damage) => contents.damage = Some(damage),
            }
        }
        match &contents.damage {
            None => Ok(contents.images.clone()),
            Some(newer @ DecodeError::UnknownVersion(_)) => Err(error!(
                Build,
                "a device image cannot be read: {newer}; install a newer liboxsycl"
            )),
            Some(long @ DecodeError::TooLong { .. }) => Err(error!(
                Build,
                "a device image is corrupt or too large: {long}; rebuild the program, with its kernels spread over several shared libraries if need be"
            )),
            Some(damage) => Err(error!(
                Build,
                "a device image is corrupt: {damage}; rebuild or reinstall the program or library that holds it"
            )),
        }
    }

    /// Copies a piece of the machine code of one of its images. Only that piece is ever read, so the
    /// code for other GPUs takes no memory.
    pub fn machine_code(&self, image: &Image, position: usize) -> Result<Vec<u8>> {
        // The lock holds up `unload`.
        let _contents = self.contents.lock();
        ensure!(!self.is_unloaded(), Build, "its library has been unloaded");
        let bytes = image.machine_code[position];
        ensure!(
            image.table.machine_code[position].describes(bytes),
            Build,
            "{}",
            DecodeError::Checksum
        );
        Ok(bytes.to_vec())
    }

    pub fn is_permanent(&self) -> bool {
        self.module.lease().is_none()
    }

    pub fn unload(&self) {
        self.unloaded.store(true, Ordering::Release);
        *self.contents.lock() = Contents::default();
    }

    #[inline]
    pub fn is_unloaded(&self) -> bool {
        self.unloaded.load(Ordering::Acquire)
    }

    pub fn ensure_loaded(&self, kernel: &str) -> Result<()> {
        ensure!(
            !self.is_unloaded(),
            KernelNotSupported,
            "kernel \"{kernel}\" belongs to a library that has been unloaded; keep the library open while its kernels are in use"
        );
        Ok(())
    }
}
