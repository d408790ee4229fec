//! The GNU C library's list of exit handlers: static destructors and `atexit` functions.
//!
//! No public function runs some of the handlers in their order and leaves the rest.
//! `__cxa_finalize` takes one library at a time, which reorders them. So this module reads the list
//! itself. To find it, it registers two handlers and searches the C library's variables for them.
//! If they are not laid out as expected, [`ExitList::find`] returns `None`.

use super::libraries;
use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::{iter, ptr};

pub type Function = extern "C" fn(*mut c_void, c_int);
type Register = unsafe extern "C" fn(Function, *mut c_void, *const c_void) -> c_int;

unsafe extern "C" {
    fn __cxa_atexit(run: Function, data: *mut c_void, module: *const c_void) -> c_int;
}

/// The kind of a slot that `exit` passes over, and that no new handler is put in.
const RESERVED: usize = 1;
/// The kind of a handler from `on_exit`, which takes the exit status first.
const ON_EXIT: usize = 2;
/// The kind of a handler from `__cxa_atexit`, through which `atexit` goes too.
const CXA_ATEXIT: usize = 4;

/// Other threads may add handlers at any time, so every field is read atomically.
#[repr(C)]
pub struct Handler {
    kind: AtomicUsize,
    /// The function's address, which the C library scrambles with the process's pointer guard.
    function: AtomicUsize,
    argument: AtomicPtr<c_void>,
    /// The `__dso_handle` that it was registered with, or zero.
    module: AtomicUsize,
}

#[repr(C)]
struct Block {
    older: AtomicPtr<Block>,
    used: AtomicUsize,
    handlers: [Handler; 32],
}

pub struct ExitList {
    newest: &'static AtomicPtr<Block>,
    guard: usize,
    register: Register,
}

/// The address of this byte serves as the `__dso_handle` of our own handlers, which only `exit`
/// itself may run.
static OURS: u8 = 0;

/// The address of this word is the argument of the handlers that mark a place in the list. Their
/// function's address could not identify them, because the compiler may make several copies of a
/// small function.
static MARK: AtomicUsize = AtomicUsize::new(0);

fn ours() -> *const c_void {
    (&raw const OURS).cast()
}

/// Registers an exit handler that belongs to no library, as far as [`ExitList::owner`] is
/// concerned.
pub fn register(run: Function, data: *mut c_void) {
    // SAFETY: this library is never unloaded.
    unsafe { __cxa_atexit(run, data, ours()) };
}

extern "C" fn do_nothing(_: *mut c_void, _: c_int) {}

fn unscramble(function: usize, guard: usize) -> usize {
    function.rotate_right(17) ^ guard
}

/// Copies the block at `address`, if that is readable. Linux checks the address, so any value is
/// safe.
fn copy_of_block(address: usize) -> Option<Block> {
    // SAFETY: any bytes make a valid block, and the kernel writes only to the local one.
    unsafe {
        let mut block: Block = std::mem::zeroed();
        let [local, remote] = [&raw mut block, address as *mut Block].map(|base| libc::iovec {
            iov_base: base.cast(),
            iov_len: size_of::<Block>(),
        });
        let read = libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0);
        (read == size_of::<Block>() as isize).then_some(block)
    }
}

impl ExitList {
    pub fn find() -> Option<Self> {
        // A sanitizer's `__cxa_atexit` would register a wrapper in place of our function.
        // SAFETY: the C library is loaded already and stays so, and that is the function's type.
        let register = unsafe {
            let c_library = Library::open(Some("libc.so.6"), RTLD_LAZY | libc::RTLD_NOLOAD).ok()?;
            *c_library.get::<Register>(b"__cxa_atexit").ok()?
        };
        // SAFETY: the C library is never unloaded.
        let variables = unsafe { libraries::variables_beside(register as usize) }?;
        // Another thread may register handlers that start a new block, which hides ours. So try a
        // few times.
        (0..3).find_map(|_| Self::find_among(variables, register))
    }

    fn find_among(variables: &'static [AtomicUsize], register: Register) -> Option<Self> {
        extern "C" fn probe(argument: *mut c_void, _: c_int) {
            std::hint::black_box(argument);
        }
        // Each handler has its own function as its argument. The first then reveals the pointer
        // guard, and the second confirms it.
        let functions: [Function; 2] = std::hint::black_box([probe, do_nothing]);
        for function in functions {
            // SAFETY: the functions do nothing, and this library is never unloaded.
            unsafe { register(function, function as *mut c_void, ours()) };
        }
        variables.iter().find_map(|variable| {
            let address = variable.load(Relaxed);
            let plausible = address != 0 && address.is_multiple_of(align_of::<Block>());
            let block = plausible.then(|| copy_of_block(address))??;
            let handlers = block.handlers.get(..block.used.load(Relaxed))?;
            let [first, second] = functions.map(|function| {
                let found = handlers.iter().find(|it| it.is_ours(function as _))?;
                Some(unscramble(found.function.load(Relaxed), function as usize))
            });
            Some(Self {
                // SAFETY: the variable holds the address of a block.
                newest: unsafe { AtomicPtr::from_ptr(variable.as_ptr().cast()) },
                guard: first.filter(|_| first == second)?,
                register,
            })
        })
    }

    /// Whether `exit` would run this function first. Any thread may ask at any time.
    pub fn starts_with(&self, function: Function) -> bool {
        copy_of_block(self.newest.load(Acquire).addr()).is_some_and(|block| {
            let newest = block
                .handlers
                .iter()
                .take(block.used.load(Relaxed))
                .next_back();
            newest.is_some_and(|handler| {
                handler.kind.load(Relaxed) == CXA_ATEXIT
                    && self.function_of(handler) == function as usize
            })
        })
    }

    /// Lists the handlers, newest first. Only an exit handler may call this: `exit` frees the
    /// blocks, but not while a handler runs.
    fn handlers(&self) -> impl Iterator<Item = &'static Handler> {
        // SAFETY: each link is null or a block, which lasts until the running handler returns.
        let follow = |link: &AtomicPtr<Block>| unsafe { link.load(Acquire).as_ref() };
        let blocks = iter::successors(follow(self.newest), move |block| follow(&block.older));
        blocks.flat_map(|block| block.handlers.iter().take(block.used.load(Acquire)).rev())
    }

    /// Gives the handlers that are newer than `mark`, oldest first, and moves `mark` past them.
    /// A mark is a handler too, and keeps the slots beneath it from being used again.
    pub fn added_since(&self, mark: &mut Option<&'static Handler>) -> Vec<&'static Handler> {
        let old = *mark;
        let is_new = |handler: &&Handler| !old.is_some_and(|old| ptr::eq(old, *handler));
        if self.handlers().next().filter(is_new).is_none() {
            return Vec::new();
        }
        let argument = MARK.as_ptr().cast();
        // SAFETY: the function does nothing, and this library is never unloaded.
        unsafe { (self.register)(do_nothing, argument, ours()) };
        let new = self.handlers().take_while(is_new);
        let mut new = Vec::from_iter(new.skip_while(|handler| !handler.is_ours(argument)));
        *mark = new.first().copied().or(old);
        new.reverse();
        new
    }

    /// An address in the executable or library that registered the handler, if it has yet to run.
    pub fn owner(&self, handler: &Handler) -> Option<usize> {
        match (handler.kind.load(Acquire), handler.module.load(Relaxed)) {
            (ON_EXIT, _) | (CXA_ATEXIT, 0) => Some(self.function_of(handler)),
            (CXA_ATEXIT, module) if module != ours().addr() => Some(module),
            _ => None,
        }
    }

    /// Runs the handler now, unless it has run, and keeps `exit` from running it again.
    pub fn run(&self, handler: &Handler, status: c_int) {
        let kind = handler.kind.swap(RESERVED, Acquire);
        let function = self.function_of(handler) as *const ();
        let argument = handler.argument.load(Relaxed);
        type OnExit = extern "C" fn(c_int, *mut c_void);
        // SAFETY: the kind tells the function's type, and `dlclose` would have cleared the kind.
        unsafe {
            match kind {
                ON_EXIT => std::mem::transmute::<*const (), OnExit>(function)(status, argument),
                CXA_ATEXIT => {
                    std::mem::transmute::<*const (), Function>(function)(argument, status)
                }
                _ => {}
            }
        }
    }

    fn function_of(&self, handler: &Handler) -> usize {
        unscramble(handler.function.load(Relaxed), self.guard)
    }
}

impl Handler {
    fn is_ours(&self, argument: *mut c_void) -> bool {
        self.kind.load(Acquire) == CXA_ATEXIT
            && self.module.load(Relaxed) == ours().addr()
            && self.argument.load(Relaxed) == argument
    }
}
