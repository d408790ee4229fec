//! Destroys the program's static objects, in their usual order, ahead of those of the drivers.

use super::exit_list::{ExitList, Function, Handler};
use super::libraries::{self, Library};
use crate::process::module::Module;
use parking_lot::Mutex;
use std::ffi::{c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

unsafe extern "C" {
    fn __cxa_finalize(module: *mut c_void);
}

/// The dynamic loader has a single exit handler, which finalises every library, including the
/// drivers.
const DYNAMIC_LOADER: &str = "ld-linux-x86-64.so.2";

#[derive(Clone)]
struct Driver {
    /// The library that we opened.
    name: PathBuf,
    /// The folders that the driver has loaded libraries from. It may load more from them later,
    /// such as its compiler.
    folders: Vec<PathBuf>,
}

static DRIVERS: Mutex<Vec<Driver>> = Mutex::new(Vec::new());
static LIST: LazyLock<Option<ExitList>> = LazyLock::new(ExitList::find);

/// The loaded libraries, and how each is related to the program.
struct Census {
    all: Vec<Library>,
    /// For each library, whether it is the executable or uses the runtime.
    is_module: Vec<bool>,
    /// For each library, whether it is such a module or a module is linked with it.
    is_linked: Vec<bool>,
}

impl Census {
    fn take() -> Self {
        let (all, modules) = (libraries::loaded(), Module::all());
        let uses_us = |each: &Library| modules.iter().any(|module| each.holds(module.handle()));
        let is_module = Vec::from_iter((0..all.len()).map(|n| n == 0 || uses_us(&all[n])));
        let is_linked = libraries::needed_by(&all, |index| is_module[index]);
        Self {
            all,
            is_module,
            is_linked,
        }
    }

    fn position(&self, name: &Path) -> Option<usize> {
        (self.all.iter()).position(|each| each.is_called(name.as_ref()))
    }

    fn holder(&self, address: usize) -> Option<usize> {
        self.all.iter().position(|each| each.holds(address))
    }

    /// The indices of the library with this name, and of all those that it may have opened.
    fn opened_since(&self, name: &Path) -> impl Iterator<Item = usize> {
        let named = self.position(name);
        let later = named.unwrap_or(0)..self.all.len();
        later.filter(move |&index| Some(index) == named || !self.is_linked[index])
    }

    /// For each library, whether a driver may need it.
    fn serves_drivers(&self) -> Vec<bool> {
        let mut roots = vec![false; self.all.len()];
        for driver in DRIVERS.lock().clone() {
            for index in self.opened_since(&driver.name) {
                let folder = self.all[index].folder();
                roots[index] |= folder.is_none_or(|folder| driver.folders.contains(&folder));
            }
        }
        libraries::needed_by(&self.all, |index| roots[index])
    }
}

/// Notes which libraries belong to a driver that has just started, and was opened as `name`.
pub fn spare_driver(name: &Path) {
    LazyLock::force(&LIST);
    let census = Census::take();
    let opened = census.opened_since(name);
    let folders = Vec::from_iter(opened.filter_map(|index| census.all[index].folder()));
    let name = name.to_owned();
    DRIVERS.lock().push(Driver { name, folders });
}

/// Whether the newest exit handler is known to be this one.
pub fn runs_first(function: Function) -> bool {
    LIST.as_ref().is_some_and(|list| list.starts_with(function))
}

/// Runs the program's exit handlers now, and leaves the drivers' for later. Only an exit handler
/// may call it.
pub fn destroy(status: c_int) {
    let Some(list) = &*LIST else {
        return destroy_by_module();
    };
    let mut mark = None;
    let mut pending = of_the_program(list, list.added_since(&mut mark), true);
    while let Some(handler) = pending.pop() {
        list.run(handler, status);
        // A destructor may make a new static object, which must be destroyed next.
        let added = list.added_since(&mut mark);
        if !added.is_empty() {
            pending.extend(of_the_program(list, added, false));
        }
    }
}

/// Selects the handlers to run early, which leaves out the drivers'.
///
/// `all` says that `handlers` is the whole list. Its oldest handlers come from the libraries that
/// the program is linked with, which start before the loader registers its own handler. Those are
/// left for the loader to run, up to the first one from a library that uses the runtime.
fn of_the_program(
    list: &ExitList,
    handlers: Vec<&'static Handler>,
    all: bool,
) -> Vec<&'static Handler> {
    let census = Census::take();
    let (serves_drivers, loader) = (
        census.serves_drivers(),
        census.position(DYNAMIC_LOADER.as_ref()),
    );
    let with_owner = |handler| Some((handler, census.holder(list.owner(handler)?)?));
    // A sanitizer that is linked into the executable registers its final report first of all.
    let matters = |owner| Some(owner) == loader || owner != 0 && census.is_module[owner];
    (handlers.into_iter().filter_map(with_owner))
        .skip_while(|&(_, owner)| all && !matters(owner))
        .filter(|&(_, owner)| Some(owner) != loader)
        .filter(|&(_, owner)| census.is_module[owner] || !serves_drivers[owner])
        .map(|(handler, _)| handler)
        .collect()
}

/// The fallback for when the C library's list cannot be read. It keeps the order of destruction
/// only within each module.
fn destroy_by_module() {
    for module in Module::all().iter().rev() {
        // Zero would select every handler in the process, the drivers' too.
        if module.handle() != 0 {
            // SAFETY: the process is exiting, and each handler runs once however often this is called.
            unsafe { __cxa_finalize(module.handle() as *mut c_void) };
        }
    }
}
