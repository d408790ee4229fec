//! Dynamic parameters: kernel arguments that can be changed after they are recorded.
//!
//! A parameter does not know its nodes. Each node reads its parameters when its graph is finalized,
//! or when it updates an executable graph.

use crate::backend::HostKernel;
use crate::base::error::Result;
use crate::base::tag::{Kind, Tag};
use crate::command::Slots;
use crate::ensure;
use crate::memory::Accessor;
use crate::queue::ArgumentValue;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[repr(C)]
pub struct DynamicParameter {
    tag: Tag,
    latest: Mutex<Update>,
}

#[derive(Clone)]
struct Update {
    /// Updates are numbered across all parameters. An argument may follow several parameters, and
    /// then the latest update of any counts.
    number: u64,
    value: ArgumentValue,
}

/// An argument of a launch that follows a parameter.
pub struct DynamicArgument {
    index: usize,
    parameter: Arc<DynamicParameter>,
    /// The number of the update whose value was recorded.
    recorded: u64,
}

impl DynamicParameter {
    pub fn new(value: ArgumentValue) -> Result<Arc<Self>> {
        check(&value)?;
        Ok(Arc::new(Self {
            tag: Tag::new(Kind::DynamicParameter),
            latest: Mutex::new(Update { number: 0, value }),
        }))
    }

    pub fn set(&self, value: ArgumentValue) -> Result<()> {
        use ArgumentValue::*;
        static UPDATES: AtomicU64 = AtomicU64::new(1);
        check(&value)?;
        let mut latest = self.latest.lock();
        let is_alike = match (&latest.value, &value) {
            (Bytes(old), Bytes(new)) => old.len() == new.len(),
            (Pointer(_), Pointer(_)) | (Accessor(..), Accessor(..)) => true,
            _ => false,
        };
        ensure!(
            is_alike,
            Invalid,
            "a dynamic parameter's new value must have the kind and size of its first"
        );
        let number = UPDATES.fetch_add(1, Relaxed);
        let old = std::mem::replace(&mut *latest, Update { number, value });
        // An accessor may be the last owner of the user's objects.
        drop(latest);
        drop(old);
        Ok(())
    }

    /// Returns the value to record for the argument at `index`, and what keeps it up to date.
    pub fn bind(self: &Arc<Self>, index: usize) -> (ArgumentValue, DynamicArgument) {
        let Update { number, value } = self.latest.lock().clone();
        let parameter = self.clone();
        (
            value,
            DynamicArgument {
                index,
                parameter,
                recorded: number,
            },
        )
    }
}

fn check(value: &ArgumentValue) -> Result<()> {
    let is_valid = match value {
        ArgumentValue::Bytes(_) | ArgumentValue::Pointer(_) => true,
        ArgumentValue::Accessor(accessor, offset) => {
            !accessor.is_on_host() && *offset <= accessor.range.len()
        }
        ArgumentValue::Local(_) => false,
    };
    ensure!(
        is_valid,
        Invalid,
        "a dynamic parameter is a value, a pointer, or a command's accessor with an offset inside its buffer"
    );
    Ok(())
}

/// The arguments whose parameters have changed since they were recorded, oldest change first.
pub(super) fn changed(arguments: &[DynamicArgument]) -> Vec<(usize, ArgumentValue)> {
    let change = |it: &DynamicArgument| {
        let latest = it.parameter.latest.lock().clone();
        (latest.number != it.recorded).then_some((it.index, latest))
    };
    let mut changes = Vec::from_iter(arguments.iter().filter_map(change));
    changes.sort_by_key(|(_, update)| update.number);
    (changes
        .into_iter()
        .map(|(index, update)| (index, update.value)))
    .collect()
}

/// Gives an argument of a launch another value. `required` are the accessors that `slots` refer to.
pub(super) fn replace(
    (index, value): (usize, ArgumentValue),
    object: &mut HostKernel,
    slots: &mut Slots,
    required: &mut Vec<Arc<Accessor>>,
) -> Result<()> {
    let argument = object.arguments[index];
    let slot = slots.iter().position(|slot| slot.0 == argument.offset);
    // They can differ only if the argument was set again after it was bound.
    let fits = match (value, slot) {
        (ArgumentValue::Accessor(accessor, addend), Some(slot)) => {
            let mut position = slots[slot].2;
            // The old accessor must not stay required unless it is used. It may discard its data.
            if slots.iter().filter(|other| other.2 == position).count() == 1 {
                required[position] = accessor;
            } else {
                position = required.len();
                required.push(accessor);
            }
            slots[slot] = (argument.offset, addend, position);
            true
        }
        (ArgumentValue::Bytes(bytes), None) => object.set_argument(index, &bytes),
        (ArgumentValue::Pointer(address), None) => {
            object.set_argument(index, &address.to_ne_bytes())
        }
        _ => false,
    };
    ensure!(
        fits,
        KernelArgument,
        "argument {index} of a kernel was set to a dynamic parameter, and then to another kind of value"
    );
    Ok(())
}
