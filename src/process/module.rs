//! The executables and shared libraries that use the runtime, each known by its `__dso_handle`.
//!
//! A library's code must stay mapped while the runtime can still call it. So whatever refers to
//! such code holds a [`Lease`], and unloading waits until there are none. An object that would keep
//! its leases for ever, such as a command graph, also registers as a [`Dependent`], and unloading
//! asks it to drop them.

use crate::base::weak_list;
use parking_lot::{Condvar, Mutex};
use std::sync::{Arc, Weak};

pub struct Module {
    handle: usize,
    /// The executable is never unloaded, so its launches skip the counting.
    permanent: bool,
    users: Mutex<Users>,
    changed: Condvar,
}

#[derive(Default)]
struct Users {
    leases: usize,
    dependents: Vec<Weak<dyn Dependent>>,
}

pub struct Lease(Arc<Module>);

pub trait Dependent: Send + Sync {
    /// Drops its leases, now or once the work that has been submitted ends.
    fn release_code(&self);
}

static MODULES: Mutex<Vec<Arc<Module>>> = Mutex::new(Vec::new());

impl Module {
    /// The module with this handle, registered now if it is new. Zero is the executable.
    pub fn get(handle: usize) -> Arc<Self> {
        let mut modules = MODULES.lock();
        if let Some(module) = modules.iter().find(|module| module.handle == handle) {
            return module.clone();
        }
        let module = Arc::new(Self {
            handle,
            permanent: handle == 0 || segment_of(handle).is_some_and(|found| found.in_executable),
            users: Mutex::default(),
            changed: Condvar::new(),
        });
        modules.push(module.clone());
        module
    }

    /// Returns all modules, in the order in which they registered.
    pub fn all() -> Vec<Arc<Self>> {
        MODULES.lock().clone()
    }

    pub fn handle(&self) -> usize {
        self.handle
    }

    pub fn is_permanent(&self) -> bool {
        self.permanent
    }

    /// Whether the address is that of one of its static objects.
    pub fn holds(&self, address: usize) -> bool {
        let file = |address| segment_of(address).map(|segment| segment.file);
        file(address).is_some_and(|own| Some(own) == file(self.handle))
    }

    #[inline]
    pub fn lease(self: &Arc<Self>) -> Option<Lease> {
        (!self.permanent).then(|| {
            self.users.lock().leases += 1;
            Lease(self.clone())
        })
    }

    pub fn add_dependent(&self, dependent: Weak<dyn Dependent>) {
        weak_list::push(&mut self.users.lock().dependents, dependent);
        self.changed.notify_all();
    }

    /// Waits until nothing can call the module's code any more, and forgets the module.
    pub fn retire(&self) {
        loop {
            let mut users = self.users.lock();
            let only_leases = |users: &mut Users| users.leases > 0 && users.dependents.is_empty();
            self.changed.wait_while(&mut users, only_leases);
            let Some(dependent) = users.dependents.pop() else {
                break;
            };
            drop(users);
            dependent.upgrade().inspect(|it| it.release_code());
        }
        MODULES.lock().retain(|module| module.handle != self.handle);
    }
}

impl Lease {
    pub fn module(&self) -> Arc<Module> {
        self.0.clone()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.users.lock().leases -= 1;
        self.0.changed.notify_all();
    }
}

/// Whether the bytes are all in an executable or a library, and so not on a stack or the heap.
pub fn is_static(address: usize, size: usize) -> bool {
    segment_of(address).is_some_and(|segment| size <= segment.end - address)
}

struct Segment {
    /// A value that is unique to the loaded file which holds the segment.
    file: usize,
    in_executable: bool,
    end: usize,
}

/// Finds the loaded segment that holds an address. Unlike `dladdr`, it does not need the lock that
/// `dlclose` holds.
fn segment_of(address: usize) -> Option<Segment> {
    struct Search {
        address: usize,
        /// The loader lists the executable first.
        is_first: bool,
        found: Option<Segment>,
    }
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the loader passes our search, and a valid record with `dlpi_phnum` program headers.
        let (search, base, headers) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (&mut *search.cast::<Search>(), info.dlpi_addr, headers)
        };
        let offset = (search.address as u64).wrapping_sub(base);
        let holds = |h: &&libc::Elf64_Phdr| {
            h.p_type == libc::PT_LOAD && (h.p_vaddr..h.p_vaddr + h.p_memsz).contains(&offset)
        };
        search.found = headers.iter().find(holds).map(|header| Segment {
            file: headers.as_ptr().addr(),
            in_executable: search.is_first,
            end: base.wrapping_add(header.p_vaddr + header.p_memsz) as usize,
        });
        search.is_first = false;
        search.found.is_some().into()
    }
    let mut search = Search {
        address,
        is_first: true,
        found: None,
    };
    // SAFETY: `visit` takes a `Search`, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found
}
