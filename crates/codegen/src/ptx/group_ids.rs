//! Lets a kernel have more than 65,535 work-groups in its two slower dimensions.
//!
//! For such a launch, the library exchanges the long axis of the grid with `x`, in the PTX and in the
//! launch. LLVM knows the hardware's limit and would build it into the code, so until the PTX is
//! written, these ids and counts are read from registers of which LLVM knows nothing.

use crate::symbols::calls_of;
use oxsycl_image::MOST_TRANSPOSED_GROUPS;
use oxsycl_ir::{Builder, Module, Place};

const READ: &str = "llvm.nvvm.read.ptx.sreg";

/// Each register, its stand-in, and the least value that it can hold.
const STAND_INS: [(&str, &str, u64); 4] = [
    ("ctaid.y", "envreg28", 0),
    ("ctaid.z", "envreg29", 0),
    ("nctaid.y", "envreg30", 1),
    ("nctaid.z", "envreg31", 1),
];

/// It must run before any optimisation.
pub fn hide_limits(module: &Module) {
    for (register, stand_in, least) in STAND_INS {
        let read = module.function(&format!("{READ}.{register}"));
        for call in read.map(calls_of).unwrap_or_default() {
            let value = Builder::before(call).intrinsic(&format!("{READ}.{stand_in}"), &[], &[]);
            let end = least + MOST_TRANSPOSED_GROUPS as u64;
            value.add_range_attribute(Place::Result, 32, least..end);
            call.replace_uses_with(value);
            call.erase();
        }
    }
}

pub fn is_stand_in(register: &str) -> bool {
    STAND_INS.iter().any(|&(_, name, _)| name == register)
}

/// Puts the real registers back. Texts are numbers in PTX, so this cannot change one.
pub fn restore(ptx: String) -> String {
    STAND_INS.iter().fold(ptx, |ptx, (register, stand_in, _)| {
        ptx.replace(&format!(" %{stand_in};"), &format!(" %{register};"))
    })
}
