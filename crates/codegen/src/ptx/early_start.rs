//! Lets a GPU start a kernel while the previous one's writes are still on their way.
//!
//! The kernel then waits for those itself, which hides about a microsecond of each launch. NVIDIA's
//! compiler may move a read-only load ahead of that wait, so a kernel that has one starts as usual.

use crate::target::NvidiaGpu;
use oxsycl_image::Table;
use std::collections::HashSet;

const ENTRY: &str = "\n.visible .entry ";
/// LLVM ends every function with this comment.
const END: &str = "// -- End function\n";

pub fn is_possible_on(gpu: NvidiaGpu) -> bool {
    gpu.capability() >= 90
}

/// Adds the wait to each kernel that can have it, and marks those in the table.
pub fn add_waits(ptx: &str, table: &mut Table) -> String {
    let name_in = |function| str::split_once(function, ENTRY)?.1.split('(').next();
    let has_read_only_load =
        |function: &str| function.contains(".nc.") || function.contains("ldu.");
    let functions = ptx.split_inclusive(END);
    let callees_have_one =
        (functions.clone()).any(|it| name_in(it).is_none() && has_read_only_load(it));
    let (mut edited, mut waiting) = (String::new(), HashSet::new());
    for function in functions {
        let may_read =
            has_read_only_load(function) || callees_have_one && function.contains("call");
        let start = function.find(ENTRY).filter(|_| !may_read);
        match start.and_then(|start| Some(start + function[start..].find("\n{")? + 2)) {
            Some(body) => {
                edited.extend([
                    &function[..body],
                    "\n\tgriddepcontrol.wait;",
                    &function[body..],
                ]);
                waiting.extend(name_in(function));
            }
            None => edited += function,
        }
    }
    for kernel in &mut table.kernels {
        let all_wait = kernel
            .entry
            .symbols()
            .all(|it| waiting.contains(it.as_str()));
        kernel.entry.waits_for_previous = all_wait;
    }
    edited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kernel_that_reaches_no_read_only_load_waits() {
        let kernels = [
            ("plain", "ld.global.b32"),
            ("reads", "ld.global.nc.b32"),
            ("calls", "call f"),
        ];
        let (mut ptx, mut table) = (
            format!(".func f()\n{{ ld.global.nc.b32; {END}}}"),
            Table::default(),
        );
        for (name, body) in kernels {
            ptx += &format!("{ENTRY}{name}()\n{{\n{body}; {END}}}");
            table.kernels.push_mut(Default::default()).entry.symbol = name.to_owned();
        }
        let edited = add_waits(&ptx, &mut table);
        assert_eq!(
            edited,
            ptx.replace("plain()\n{", "plain()\n{\n\tgriddepcontrol.wait;")
        );
        let marks = Vec::from_iter(table.kernels.iter().map(|it| it.entry.waits_for_previous));
        assert_eq!(marks, [true, false, false]);
    }
}
