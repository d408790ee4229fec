//! Which nodes of a graph use which bytes of its buffers, and the edges that follow from that.

use crate::base::abi::AccessMode;
use crate::memory::{Accessor, Part, Partition};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

/// By the address of each buffer's storage, which the graph's commands keep alive.
#[derive(Default)]
pub(super) struct Uses(HashMap<usize, Users>);

/// Writers and readers are kept apart, so that a read costs no more than the edges that it makes.
#[derive(Clone)]
struct Users {
    size: usize,
    writers: Partition<Writer>,
    /// The nodes that read a sub-buffer, since the last write of those bytes.
    part_readers: Partition<Vec<usize>>,
    /// The nodes that read all of the buffer.
    whole_readers: Vec<usize>,
}

#[derive(Clone, Default)]
struct Writer {
    node: Option<usize>,
    /// How many of `whole_readers` came before it.
    earlier_readers: usize,
}

impl Uses {
    /// The nodes that a new one with these accessors would follow.
    pub fn before(&self, accessors: &[Arc<Accessor>]) -> BTreeSet<usize> {
        let (mut trial, mut after) = (Self::default(), Vec::new());
        for accessor in accessors {
            let key = Arc::as_ptr(&accessor.storage).addr();
            trial
                .0
                .extend(self.0.get(&key).map(|users| (key, users.clone())));
        }
        accessors
            .iter()
            .for_each(|accessor| trial.add(usize::MAX, accessor, &mut after));
        after.into_iter().collect()
    }

    /// Notes a use by the newest node, and adds the nodes that it must follow to `after`.
    pub fn add(&mut self, node: usize, accessor: &Accessor, after: &mut Vec<usize>) {
        let key = Arc::as_ptr(&accessor.storage).addr();
        let users = (self.0.entry(key)).or_insert_with(|| Users::new(accessor.storage.size()));
        let earlier = match accessor.mode {
            AccessMode::Read => users.read(node, &accessor.range),
            _ => users.write(node, &accessor.range),
        };
        after.extend(earlier.into_iter().filter(|user| *user != node));
    }
}

impl Users {
    fn new(size: usize) -> Self {
        Self {
            size,
            writers: Partition::new(size, Writer::default()),
            part_readers: Partition::new(size, Vec::new()),
            whole_readers: Vec::new(),
        }
    }

    fn read(&mut self, node: usize, range: &Range<usize>) -> Vec<usize> {
        if range.len() == self.size {
            self.whole_readers.push(node);
        } else {
            self.part_readers.split(range);
            (self.part_readers.within(range)).for_each(|part| part.value.push(node));
        }
        let writers = self.writers.overlapping(range);
        writers.filter_map(|writer| writer.node).collect()
    }

    fn write(&mut self, node: usize, range: &Range<usize>) -> Vec<usize> {
        let (mut earlier, count) = (Vec::new(), self.whole_readers.len());
        let mut first_reader = count;
        self.writers.split(range);
        for Part { value: writer, .. } in self.writers.within(range) {
            earlier.extend(writer.node.replace(node));
            first_reader = first_reader.min(std::mem::replace(&mut writer.earlier_readers, count));
        }
        earlier.extend(&self.whole_readers[first_reader..]);
        self.part_readers.split(range);
        (self.part_readers.within(range)).for_each(|part| earlier.append(&mut part.value));
        self.writers.merge(range, |_, _| true);
        self.part_readers.merge(range, |_, _| true);
        earlier
    }
}
