//! What happens when `dlclose` unloads a library that uses the runtime.

use super::exit;
use super::module::Module;
use parking_lot::Mutex;
use std::sync::Once;

static HOOKS: Mutex<Vec<&'static Hook>> = Mutex::new(Vec::new());

/// A function that forgets what one layer knows about a library. It runs when no command can call
/// the library's code any more.
pub struct Hook {
    forget: fn(&Module),
    installed: Once,
}

impl Hook {
    pub const fn new(forget: fn(&Module)) -> Self {
        Self {
            forget,
            installed: Once::new(),
        }
    }

    /// A layer calls this before it first stores something that belongs to a library.
    pub fn install(&'static self) {
        self.installed.call_once(|| HOOKS.lock().push(self));
    }
}

/// Returns once nothing can call the module's code any more.
pub fn unload(module: &Module) {
    // At exit nothing is unmapped, and other libraries' destructors may still use its kernels.
    if module.is_permanent() || exit::has_begun() {
        return;
    }
    module.retire();
    let hooks = HOOKS.lock().clone();
    hooks.iter().for_each(|hook| (hook.forget)(module));
}
