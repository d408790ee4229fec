//! The free blocks of a memory pool, and the search for one that a new allocation may take.
//!
//! Nothing here asks a device or drops the last reference to an event, so a lock may be held.

use crate::platform::Allocation;
use crate::queue::Queue;
use crate::scheduler::{Event, Events, Stage};
use smallvec::{SmallVec, smallvec};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

/// Every block starts at a multiple of this, as all USM does.
pub const GRANULE: usize = 128;
/// How many indirect dependencies of an allocation are searched for free commands.
const ANCESTORS: usize = 16;

pub struct FreeBlock {
    pub address: usize,
    pub size: usize,
    /// It is `None` in a pool that divides the application's memory.
    pub allocation: Option<Allocation>,
    /// The event of its free command, until that is known to have completed.
    pub freed: Option<Arc<Event>>,
}

/// Blocks that lie next to each other, and together serve one allocation.
pub type Run = SmallVec<[FreeBlock; 1]>;

/// The commands that a new allocation will follow, whichever block it takes.
pub struct Predecessors {
    /// If its queue is in order, the key of that queue.
    queue: Option<Key>,
    events: Events,
}

/// What a block is listed under: the address of its event, that of the event's streams, or `IDLE`.
/// The block holds both objects, so the addresses stay unique.
type Key = usize;
const IDLE: Key = 0;

/// The number of the free that returned a block, and the block's address.
pub type Entry = (u64, usize);

#[derive(Default)]
pub struct FreeBlocks {
    /// Blocks are parts of one allocation, so they can be split and merged.
    divisible: bool,
    by_address: BTreeMap<usize, (u64, FreeBlock)>,
    by_size: BTreeSet<(Key, usize, Entry)>,
    by_age: BTreeSet<Entry>,
    /// Those that have an event. They are polled in turn, starting after `polled`.
    in_flight: BTreeSet<Entry>,
    polled: Entry,
    frees: u64,
    bytes: usize,
}

fn queue_key(event: &Event) -> Option<Key> {
    Some(Arc::as_ptr(event.streams.as_ref()?).addr())
}

impl FreeBlock {
    fn keys(&self) -> impl Iterator<Item = Key> {
        let event = self.freed.as_ref();
        let own = event.map_or(IDLE, |event| Arc::as_ptr(event).addr());
        std::iter::once(own).chain(event.and_then(|event| queue_key(event)))
    }
}

impl Predecessors {
    /// No lock may be held, now or when the result is dropped.
    pub fn of(queue: &Queue, waits: &[Arc<Event>]) -> Self {
        let mut events = Events::from_iter(waits.iter().cloned());
        let mut next = 0;
        while next < events.len() && events.len() < ANCESTORS {
            if events[next].stage() != Stage::Complete {
                let earlier = events[next].wait_list();
                events.extend(earlier.into_iter().take(ANCESTORS));
            }
            next += 1;
        }
        let queue = queue.in_order.then(|| Arc::as_ptr(&queue.streams).addr());
        Self { queue, events }
    }

    /// Whether the allocation runs only after the block's free has completed.
    fn allow(&self, block: &FreeBlock) -> bool {
        let Some(freed) = &block.freed else {
            return true;
        };
        let follows = |event: &Arc<Event>| match (freed.in_flight(), event.in_flight()) {
            (Some((stream, first)), Some((other, second))) => {
                std::ptr::eq(stream, other) && first <= second
            }
            _ => Arc::ptr_eq(event, freed),
        };
        (self.queue.is_some() && self.queue == queue_key(freed))
            || self.events.iter().any(follows)
            || freed.stage() == Stage::Complete
    }

    /// Where to look for blocks. Idle ones come last, because other queues can use those too.
    fn keys(&self) -> impl Iterator<Item = Key> {
        let events = self.events.iter().map(|event| Arc::as_ptr(event).addr());
        let queues = self.events.iter().filter_map(|event| queue_key(event));
        (self.queue.into_iter().chain(events).chain(queues)).chain([IDLE])
    }
}

impl FreeBlocks {
    /// The blocks of a pool that divides this memory.
    pub fn dividing(address: usize, size: usize) -> Self {
        let mut blocks = Self {
            divisible: true,
            ..Self::default()
        };
        blocks.add(FreeBlock {
            address,
            size,
            allocation: None,
            freed: None,
        });
        blocks
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn count(&self) -> usize {
        self.by_address.len()
    }

    pub fn count_in_flight(&self) -> usize {
        self.in_flight.len()
    }

    pub fn add(&mut self, block: FreeBlock) {
        self.frees += 1;
        self.insert(self.frees, block);
    }

    fn insert(&mut self, number: u64, mut block: FreeBlock) {
        if self.divisible && block.freed.is_none() {
            self.absorb_idle_neighbours(&mut block);
        }
        let entry = (number, block.address);
        (self.by_size).extend(block.keys().map(|key| (key, block.size, entry)));
        self.by_age.insert(entry);
        if block.freed.is_some() {
            self.in_flight.insert(entry);
        }
        self.bytes += block.size;
        self.by_address.insert(block.address, (number, block));
    }

    fn absorb_idle_neighbours(&mut self, block: &mut FreeBlock) {
        let (start, end) = (block.address, block.address + block.size);
        let before = self.by_address.range(..start).next_back();
        let neighbours = [before.map(|(_, it)| it), self.by_address.get(&end)].map(|found| {
            let (_, other) = found?;
            let touches = other.address == end || other.address + other.size == start;
            (touches && other.freed.is_none()).then_some(other.address)
        });
        for address in neighbours.into_iter().flatten() {
            block.size += self.remove(address).size;
            block.address = block.address.min(address);
        }
    }

    fn remove(&mut self, address: usize) -> FreeBlock {
        let (number, block) = (self.by_address.remove(&address)).expect("a block that is listed");
        let entry = (number, address);
        for key in block.keys() {
            self.by_size.remove(&(key, block.size, entry));
        }
        self.by_age.remove(&entry);
        self.in_flight.remove(&entry);
        self.bytes -= block.size;
        block
    }

    /// Takes a block of this size, or if blocks can be split the smallest that has room.
    pub fn take(&mut self, size: usize, after: &Predecessors) -> Option<Run> {
        let largest = if self.divisible { usize::MAX } else { size };
        let address = after.keys().find_map(|key| {
            let range = (key, size, (0, 0))..=(key, largest, (u64::MAX, usize::MAX));
            let mut fitting = self.by_size.range(range).map(|(.., entry)| entry.1);
            let (first, last) = (fitting.next(), fitting.next_back());
            // The latest block is preferred, so that those the pool can do without grow old. The
            // earliest is the likeliest to come before a dependency.
            let candidates = if self.divisible {
                [first, last]
            } else {
                [last, first]
            };
            (candidates.into_iter().flatten()).find(|it| after.allow(&self.by_address[it].1))
        })?;
        Some(self.cut(address, size))
    }

    /// Takes neighbouring blocks that have room together. This looks at every block, so it is the
    /// last resort of a pool that cannot grow.
    pub fn take_several(&mut self, size: usize, after: &Predecessors) -> Option<Run> {
        let (mut start, mut end) = (0, 0);
        let blocks = self.by_address.values().map(|(_, block)| block);
        blocks.filter(|block| after.allow(block)).find(|block| {
            if block.address != end {
                start = block.address;
            }
            end = block.address + block.size;
            end - start >= size
        })?;
        Some(self.cut(start, size))
    }

    /// Removes the blocks that cover `size` bytes from `start`, and keeps what is left of the last.
    fn cut(&mut self, start: usize, size: usize) -> Run {
        let mut run: Run = smallvec![];
        let mut end = start;
        while end < start + size {
            let mut block = self.remove(end);
            let needed = (start + size - end).next_multiple_of(GRANULE);
            if needed < block.size {
                self.add(FreeBlock {
                    address: block.address + needed,
                    size: block.size - needed,
                    allocation: None,
                    freed: block.freed.clone(),
                });
                block.size = needed;
            }
            end += block.size;
            run.push(block);
        }
        run
    }

    /// Takes the block that was freed first, if at least `age` others have been freed since.
    pub fn take_oldest(&mut self, age: u64) -> Option<FreeBlock> {
        let (number, address) = *self.by_age.first()?;
        (self.frees - number >= age).then(|| self.remove(address))
    }

    /// Takes the largest block whose free is known to have completed.
    pub fn take_idle(&mut self) -> Option<FreeBlock> {
        let (.., (_, address)) = *self.by_size.range(..(IDLE + 1, 0, (0, 0))).next_back()?;
        Some(self.remove(address))
    }

    /// The next block whose event should be polled.
    pub fn next_in_flight(&mut self) -> Option<(Entry, Arc<Event>)> {
        let mut later = self.in_flight.range((Excluded(self.polled), Unbounded));
        self.polled = *later.next().or(self.in_flight.first())?;
        let (_, block) = &self.by_address[&self.polled.1];
        Some((self.polled, block.freed.clone()?))
    }

    /// Records that the block's free has completed, unless the block has been taken since. The
    /// caller still holds its event.
    pub fn set_idle(&mut self, entry: Entry) {
        if self.in_flight.contains(&entry) {
            let mut block = self.remove(entry.1);
            block.freed = None;
            self.insert(entry.0, block);
        }
    }
}
