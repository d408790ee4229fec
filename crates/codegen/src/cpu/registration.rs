//! Builds the object file that holds a program's images. Its initialiser registers them with the
//! library when the program loads.

use super::{TRIPLE, host_machine, linked_symbols};
use crate::build::Image;
use anyhow::Result;
use oxsycl_ir::{Context, FileType, Module};
use std::collections::BTreeSet;

/// Makes one table of those of the CPU's partitions, so the library has only one to read and search.
fn join_linked_in(images: &[Image]) -> Option<Image> {
    let tables = images.iter().filter(|image| image.is_linked_in());
    let table = tables
        .map(|image| image.table.clone())
        .reduce(|mut all, next| {
            all.kernels.extend(next.kernels);
            all.functions.extend(next.functions);
            all.symbols.extend(next.symbols);
            all
        })?;
    let code = Vec::new();
    Some(Image { table, code })
}

pub fn registration(images: &[Image]) -> Result<Vec<u8>> {
    let joined = join_linked_in(images);
    let others = images.iter().filter(|image| !image.is_linked_in());
    let images = Vec::from_iter(joined.iter().chain(others));
    let bytes = Vec::from_iter(images.iter().map(|image| image.encode())).concat();
    let symbols: Vec<_> = images.iter().copied().flat_map(linked_symbols).collect();
    let (size, count) = (bytes.len(), symbols.len());
    let variables = images.iter().flat_map(|image| &image.table.variables);
    let variables: BTreeSet<_> = variables.map(|variable| &variable.symbol).collect();
    let functions = symbols.iter().filter(|symbol| !variables.contains(symbol));
    let declarations: String = functions
        .map(|symbol| format!("declare hidden void @\"{symbol}\"()\n"))
        .chain(
            variables
                .iter()
                .map(|symbol| format!("@\"{symbol}\" = external global i8\n")),
        )
        .collect();
    let addresses: Vec<_> = symbols
        .iter()
        .map(|symbol| format!("ptr @\"{symbol}\""))
        .collect();
    let addresses = addresses.join(", ");
    // 101 is the first priority open to programs, so this precedes users' static initialisers.
    let text = format!(
        r#"{declarations}
        @__dso_handle = external hidden global i8
        @oxsycl.images = internal constant [{size} x i8] zeroinitializer
        @oxsycl.addresses = internal constant [{count} x ptr] [{addresses}]
        @oxsycl.start = internal global ptr @oxsycl.register, section ".init_array.101", align 8
        declare void @oxsycl_module_register_images(ptr, ptr, i64, ptr, i64)
        define internal void @oxsycl.register() {{
          call void @oxsycl_module_register_images(
            ptr @__dso_handle, ptr @oxsycl.images, i64 {size}, ptr @oxsycl.addresses, i64 {count})
          ret void
        }}"#
    );
    let (context, machine) = (Context::new(), host_machine(0)?);
    let module = Module::parse(context, text.as_bytes())?;
    module.set_triple(TRIPLE);
    module.set_data_layout(&machine.data_layout());
    let variable = module
        .variable("oxsycl.images")
        .expect("the text above defines it");
    variable.set_initializer(context.const_bytes(&bytes));
    Ok(machine.emit(&module, FileType::Object)?)
}
