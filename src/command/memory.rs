//! Copies and fills.

use super::Ordering;
use crate::backend::{Copy2d, Fill2d, Stream};
use crate::base::error::Result;
use crate::platform::Block;
use smallvec::SmallVec;
use std::sync::Arc;

pub type Copies = SmallVec<[Copy2d; 1]>;

/// Which accessor each side of a copy or fill is in, by its position among those that the command
/// requires. Such a side holds offsets until it is bound, and any other side holds addresses.
#[derive(Clone, Copy, Default)]
pub struct Binding {
    pub destination: Option<usize>,
    pub source: Option<usize>,
}

#[derive(Clone)]
pub struct CopyCommand {
    pub copies: Copies,
    pub binding: Binding,
    pub ordering: Ordering,
    /// It copies from a device's memory or USM into ordinary host memory.
    pub is_download: bool,
    /// The instance of a device variable that it reads or writes. The command keeps it, because the
    /// variable's library may be unloaded first.
    pub _instance: Option<Arc<Block>>,
}

#[derive(Clone)]
pub struct FillCommand {
    /// Only their destinations count.
    pub rows: Copies,
    pub pattern: SmallVec<[u8; 16]>,
    pub binding: Binding,
    pub ordering: Ordering,
}

impl Binding {
    pub(super) fn apply(self, copies: &mut Copies, addresses: &[usize]) {
        let base = |position: Option<usize>| position.map_or(0, |position| addresses[position]);
        for copy in copies {
            copy.destination += base(self.destination);
            copy.source += base(self.source);
        }
    }
}

impl CopyCommand {
    /// A copy between two places of a buffer. It waits on the host for its source, or else one
    /// transfer that waits would hold up all the device's others.
    ///
    /// # Safety
    /// Both sides stay valid until the command has run.
    pub unsafe fn transfer(copies: Copies) -> Self {
        Self {
            copies,
            binding: Binding::default(),
            ordering: Ordering::IdleStream,
            is_download: false,
            _instance: None,
        }
    }

    pub(super) fn add_to(&self, stream: &dyn Stream) -> Result<()> {
        // SAFETY: buffers keep their memory until their events complete, and whoever made the
        // command vouched for other addresses.
        (self.copies.iter()).try_for_each(|copy| unsafe { stream.copy(copy) })
    }
}

impl FillCommand {
    pub(super) fn add_to(&self, stream: &dyn Stream) -> Result<()> {
        for rectangle in &self.rows {
            let fill = Fill2d {
                destination: rectangle.destination,
                pattern: &self.pattern,
                count: rectangle.width / self.pattern.len(),
                rows: rectangle.rows,
                pitch: rectangle.destination_pitch,
            };
            // SAFETY: as for a copy.
            unsafe { stream.fill_rows(&fill)? };
        }
        Ok(())
    }
}
