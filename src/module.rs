//! The executables and shared libraries that use the runtime, each known by its `__dso_handle`.
//!
//! A library's code must stay mapped while the runtime can still call it, so whatever holds such
//! code holds a [`Lease`], and unloading waits for the leases.

use parking_lot::{Condvar, Mutex};
use std::sync::Arc;

pub struct Module {
    handle: usize,
    /// The executable is never unloaded, so its launches skip the counting.
    permanent: bool,
    leases: Mutex<usize>,
    returned: Condvar,
}

pub struct Lease(Arc<Module>);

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
            permanent: handle == 0 || in_executable(handle),
            leases: Mutex::new(0),
            returned: Condvar::new(),
        });
        modules.push(module.clone());
        module
    }

    /// In the order in which they registered.
    pub fn all() -> Vec<Arc<Self>> {
        MODULES.lock().clone()
    }

    pub fn handle(&self) -> usize {
        self.handle
    }

    pub fn is_permanent(&self) -> bool {
        self.permanent
    }

    #[inline]
    pub fn lease(self: &Arc<Self>) -> Option<Lease> {
        (!self.permanent).then(|| {
            *self.leases.lock() += 1;
            Lease(self.clone())
        })
    }

    /// Waits until nothing can call the module's code any more, and forgets the module.
    pub fn retire(&self) {
        let mut leases = self.leases.lock();
        self.returned.wait_while(&mut leases, |leases| *leases > 0);
        drop(leases);
        MODULES.lock().retain(|module| module.handle != self.handle);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.0.leases.lock() -= 1;
        self.0.returned.notify_all();
    }
}

fn in_executable(address: usize) -> bool {
    /// The loader lists the executable first, so one visit is enough.
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        address: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the loader passes a valid record, with `dlpi_phnum` program headers.
        let (base, headers) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info.dlpi_addr, headers)
        };
        let offset = (address as u64).wrapping_sub(base);
        let holds = |h: &libc::Elf64_Phdr| (h.p_vaddr..h.p_vaddr + h.p_memsz).contains(&offset);
        if headers.iter().any(holds) { 1 } else { -1 }
    }
    // SAFETY: `visit` only compares the address.
    unsafe { libc::dl_iterate_phdr(Some(visit), address as *mut _) == 1 }
}
