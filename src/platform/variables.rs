//! Device variables: each is a static object of the host, which holds its first value and never
//! changes, and has an instance for each device of each context.

use super::{Block, BlockPool};
use crate::backend::{self, Copy2d, Grid, HostKernel, Launch, Stream, StreamOptions};
use crate::base::error::Result;
use crate::base::weak_list;
use crate::ensure;
use crate::process::exit;
use crate::process::module::{self, Module};
use crate::process::unload::Hook;
use parking_lot::Mutex;
use std::alloc::Layout;
use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once, Weak};

/// The most alignment that an instance inherits from its variable.
const MOST_ALIGNMENT: usize = 4096;
const REMEMBERED: usize = 16;

#[derive(Clone, Copy)]
pub struct Variable {
    pub address: usize,
    pub size: usize,
}

impl Variable {
    pub fn at<T>(object: *const T, size: usize) -> Self {
        let address = object as usize;
        Self { address, size }
    }
}

/// The instances on one device of one context. They last as long as it, and as its queues' work.
pub struct Variables {
    /// A number that no other set of instances has. It changes when an instance is removed, which
    /// outdates the threads' caches in `RECENT`.
    edition: AtomicU64,
    contents: Mutex<Contents>,
    listed: Once,
    own: Weak<Self>,
    pool: Arc<BlockPool>,
}

#[derive(Default)]
struct Contents {
    /// By the variable's address.
    instances: HashMap<usize, Arc<Block>>,
    /// Those of unloaded libraries, which a copy that is yet to be issued still names.
    orphans: Vec<Arc<Block>>,
}

/// Every set that has had an instance.
static IN_USE: Mutex<Vec<Weak<Variables>>> = Mutex::new(Vec::new());

thread_local! {
    /// An edition, a variable and its instance. Kernels ask often, and from every core.
    static RECENT: [Cell<(u64, usize, usize)>; REMEMBERED] =
        const { [const { Cell::new((0, 0, 0)) }; REMEMBERED] };
}

fn new_edition() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Variables {
    pub fn new(pool: &Arc<BlockPool>) -> Arc<Self> {
        Arc::new_cyclic(|own| Self {
            edition: AtomicU64::new(new_edition()),
            contents: Mutex::default(),
            listed: Once::new(),
            own: own.clone(),
            pool: pool.clone(),
        })
    }

    /// Made on first use.
    pub fn instance(&self, variable: Variable) -> Result<Arc<Block>> {
        self.listed.call_once(|| {
            ON_UNLOAD.install();
            weak_list::push(&mut IN_USE.lock(), self.own.clone());
        });
        let Variable { address, size } = variable;
        let instances = &mut self.contents.lock().instances;
        let Some(known) = instances.get(&address) else {
            let instance = Arc::new(self.create(variable)?);
            instances.insert(address, instance.clone());
            return Ok(instance);
        };
        ensure!(
            known.size() == size,
            Invalid,
            "the device variable at {address:#x} is used with {size} bytes and with {}; give it the \
             same type in all host and device code",
            known.size()
        );
        Ok(known.clone())
    }

    fn create(&self, Variable { address, size }: Variable) -> Result<Block> {
        ensure!(
            size != 0 && module::is_static(address, size),
            Invalid,
            "the {size} bytes at {address:#x} are not a static object, as a device variable must \
             be; define it at namespace scope or as a static member"
        );
        // A type's alignment divides its size and the address of each of its objects.
        let alignment = 1 << (address | size | MOST_ALIGNMENT).trailing_zeros();
        let block = Block::on_device(&self.pool, size, alignment)?;
        if self.pool.device.behavior.uses_host_memory {
            // SAFETY: the variable is in a loaded segment, and the block is new and as large.
            unsafe { (block.address as *mut u8).copy_from(address as *const u8, size) };
        } else {
            let copy = Copy2d::contiguous(block.address, address, size);
            // SAFETY: as above, and both outlive the copy, which `run_now` waits for.
            self.run_now(|stream| unsafe { stream.copy(&copy) })?;
        }
        Ok(block)
    }

    /// Runs work on a stream of its own, so that it waits for no queue.
    fn run_now(&self, work: impl FnOnce(&dyn Stream) -> Result<()>) -> Result<()> {
        let (context, device) = (&self.pool.context, &*self.pool.device.backend);
        let stream = context.create_stream(device, StreamOptions::default())?;
        let added = work(&*stream);
        added.and(stream.finish())
    }

    /// Tells a program that has just been built where its variables are. `binder` is its kernel
    /// for that; see [`oxsycl_image::Table::binder`].
    pub fn bind(&self, binder: &Arc<dyn backend::Kernel>, variables: &[Variable]) -> Result<()> {
        let instances = variables.iter().map(|&variable| self.instance(variable));
        let instances = instances.collect::<Result<Vec<_>>>()?;
        self.run_now(|stream| {
            instances.iter().enumerate().try_for_each(|(index, block)| {
                let words = [index, block.address];
                // SAFETY: the layout is that of `words`.
                let object = unsafe {
                    HostKernel::copied(words.as_ptr().cast(), Layout::for_value(&words))?
                };
                let mut launch = Launch {
                    grid: Grid::SINGLE_TASK,
                    local_memory: 0,
                    local_layout: None,
                    object: Some(object),
                };
                // SAFETY: the kernel only stores the address.
                unsafe { stream.launch(binder, &mut launch) }
            })
        })
    }

    /// The instances that nothing will name again.
    fn forget(&self, module: &Module) -> Vec<Arc<Block>> {
        let Contents { instances, orphans } = &mut *self.contents.lock();
        let gone = instances.extract_if(|&address, _| module.holds(address));
        orphans.extend(gone.map(|(_, instance)| instance));
        self.edition.store(new_edition(), Relaxed);
        let unnamed = orphans.extract_if(.., |orphan| Arc::strong_count(orphan) == 1);
        unnamed.collect()
    }
}

impl backend::Variables for Variables {
    fn address_of(&self, address: usize, size: usize) -> Result<usize> {
        let edition = self.edition.load(Relaxed);
        // Neighbouring variables differ in their low bits, and large ones in their high bits.
        let slot =
            address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - REMEMBERED.ilog2());
        RECENT.with(|recent| match recent[slot].get() {
            (known, variable, instance) if (known, variable) == (edition, address) => Ok(instance),
            _ => {
                let instance = self.instance(Variable { address, size })?.address;
                recent[slot].set((edition, address, instance));
                Ok(instance)
            }
        })
    }
}

static ON_UNLOAD: Hook = Hook::new(forget);

/// Another library may be loaded at the same address, and must not inherit this one's instances.
fn forget(module: &Module) {
    let all: Vec<_> = IN_USE.lock().iter().filter_map(Weak::upgrade).collect();
    let unnamed: Vec<_> = all.iter().flat_map(|each| each.forget(module)).collect();
    if !unnamed.is_empty() {
        // A device may still be running kernels and copies that were issued earlier.
        exit::keep_until_finished(unnamed);
    }
}
