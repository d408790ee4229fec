//! Which nodes of a graph use which bytes of its buffers, and the edges that follow from that.

use crate::abi::AccessMode;
use crate::runtime::Accessor;
use crate::runtime::partition::{Part, Partition};
use std::collections::HashMap;
use std::sync::Arc;

/// By the address of each buffer's storage, which the graph's commands keep alive.
#[derive(Default)]
pub(super) struct Uses(HashMap<usize, Partition<Users>>);

#[derive(Clone, Default)]
struct Users {
    writer: Option<usize>,
    /// Since that write.
    readers: Vec<usize>,
}

impl Uses {
    /// Notes a use by the newest node, and adds the nodes that it must follow to `after`.
    pub fn add(&mut self, node: usize, accessor: &Accessor, after: &mut Vec<usize>) {
        let parts = (self.0.entry(Arc::as_ptr(&accessor.storage).addr()))
            .or_insert_with(|| Partition::new(accessor.storage.size(), Users::default()));
        let writes = accessor.mode != AccessMode::Read;
        let is_other = |user: &usize| *user != node;
        parts.split(&accessor.range);
        for Part { value: users, .. } in parts.within(&accessor.range) {
            after.extend(users.writer.filter(is_other));
            if writes {
                after.extend(users.readers.drain(..).filter(is_other));
                users.writer = Some(node);
            } else if users.readers.last() != Some(&node) {
                users.readers.push(node);
            }
        }
        if writes {
            parts.merge(&accessor.range, |_, _| true);
        }
    }
}
