//! Describing kernels: the application's, and functions of a C program.

use super::answer;
use crate::backend::{Parameter, Signature};
use crate::base::abi::{ArgumentKind, KernelFn};
use crate::base::error::Result;
use crate::capi::args::{choice, flags, sized, slice, text};
use crate::capi::entry::reporting;
use crate::capi::handle::{give, lend, oxsycl_context, oxsycl_error, oxsycl_kernel, share};
use crate::program::{Code, Description, Kernel, Requirements, registry};
use crate::{ensure, error};
use std::ffi::{c_char, c_void};

/// The kernel is launched with one work-item in each group, which does the work of the whole group.
/// Its required work-group size is then checked by `oxsycl_handler_check_group_size` alone.
pub const OXSYCL_KERNEL_FLAG_ONE_ITEM_GROUPS: u64 = 1;

/// One parameter of a kernel that takes a list of them.
#[repr(C)]
pub struct oxsycl_parameter {
    /// An `oxsycl_argument_kind`: `VALUE`, `POINTER` or `LOCAL`.
    pub kind: u32,
    /// The size of a `VALUE`, in bytes.
    pub size: usize,
}

/// A kernel's code, what it takes and what it needs. The library copies all of it.
#[repr(C)]
pub struct oxsycl_kernel_desc {
    pub struct_size: usize,
    /// The name that messages show, and that `oxsycl_kernel_id_find` looks for.
    pub name: *const c_char,
    /// The `&__dso_handle` of the library that holds the code. Null is the executable.
    pub module: *const c_void,
    /// The code, if it is a function of the host.
    pub function: KernelFn,
    /// If `function` is null, the kernel's name in the module's images.
    pub image_name: *const c_char,
    /// The translation unit, which tells equal names of internal linkage apart. May be null.
    pub unit: *const c_char,
    /// Any address. Kernels that are registered with the same one share an id. May be null.
    pub key: *const c_void,
    /// The size of the object that the kernel takes from `oxsycl_handler_set_kernel_info_v1` or
    /// `_v2`, or 0 if it takes none.
    pub object_size: usize,
    pub object_alignment: usize,
    /// If `object_size` is 0, the parameters that the kernel takes from
    /// `oxsycl_handler_set_argument`.
    pub parameters: *const oxsycl_parameter,
    pub parameter_count: usize,
    /// The `oxsycl_aspect`s that a device must have.
    pub aspects: *const u32,
    pub aspect_count: usize,
    /// The sizes are in SYCL's order, followed by zeros. All zeros allow any size.
    pub required_group_size: [usize; 3],
    /// 0 allows any size.
    pub required_sub_group_size: u64,
    /// `OXSYCL_KERNEL_FLAG_` values.
    pub flags: u64,
    /// The most work-items along each dimension of a work-group, given like `required_group_size`.
    /// Since 1.1.
    pub max_group_size: [usize; 3],
    /// The most work-items in a work-group. 0 allows any number. Since 1.1.
    pub max_linear_group_size: usize,
    /// The size that launches are likely to have, given like `required_group_size`. Since 1.1.
    pub group_size_hint: [usize; 3],
    /// Where the kernel's object has a copy of the launch's global sizes, or 0 if it has none.
    /// `oxsycl_graph_set_node_range` changes that too. Since 1.1.
    pub range_offset: usize,
}

/// # Safety
/// The pointers in `desc` are null or valid.
unsafe fn describe(desc: &oxsycl_kernel_desc) -> Result<Description> {
    let (name, image_name, unit, parameters, aspects) = (
        text(desc.name, "name")?,
        text(desc.image_name, "image_name").ok(),
        text(desc.unit, "unit").ok(),
        slice(desc.parameters, desc.parameter_count, "parameters")?,
        slice(desc.aspects, desc.aspect_count, "aspects")?,
    );
    let code = match (desc.function, image_name) {
        (Some(function), None) => Code::Function(function as usize),
        (None, Some(name)) => Code::Image { name, unit },
        _ => {
            return Err(error!(
                Invalid,
                "kernel \"{name}\" needs either a `function` or an `image_name`"
            ));
        }
    };
    ensure!(
        desc.object_size == 0 || parameters.is_empty(),
        Invalid,
        "kernel \"{name}\" has both an `object_size` and `parameters`; it takes one or the other"
    );
    let signature = match desc.object_size {
        0 => Signature::List(parameters.iter().map(parameter).collect::<Result<_>>()?),
        size => Signature::Object {
            size,
            alignment: desc.object_alignment.max(1),
        },
    };
    let sub_group_size = u32::try_from(desc.required_sub_group_size).unwrap_or(u32::MAX);
    let sizes = |sizes: [usize; 3]| sizes.into_iter().take_while(|&size| size != 0).collect();
    let requirements = Requirements {
        aspects: aspects.to_vec(),
        group_size: sizes(desc.required_group_size),
        group_size_hint: sizes(desc.group_size_hint),
        max_group_size: sizes(desc.max_group_size),
        max_linear_group_size: Some(desc.max_linear_group_size).filter(|&size| size != 0),
        range_offset: Some(desc.range_offset).filter(|&offset| offset != 0),
        sub_group_size: (sub_group_size != 0).then_some(sub_group_size),
        one_item_groups: flags(desc.flags, OXSYCL_KERNEL_FLAG_ONE_ITEM_GROUPS, "kernel")? != 0,
    };
    Ok(Description {
        name,
        code,
        signature,
        requirements,
    })
}

fn parameter(parameter: &oxsycl_parameter) -> Result<Parameter> {
    match (
        choice(parameter.kind, "oxsycl_argument_kind")?,
        parameter.size,
    ) {
        (ArgumentKind::Value, size @ 1..) => Ok(Parameter::Value { size }),
        (ArgumentKind::Pointer, _) => Ok(Parameter::Pointer),
        (ArgumentKind::Local, _) => Ok(Parameter::Local),
        _ => Err(error!(
            Invalid,
            "a parameter is a POINTER (which may be given an accessor), LOCAL, or a VALUE with a size"
        )),
    }
}

/// Makes a kernel from a C function, for the context's devices that run host code. It has no id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_create(
    context: *const oxsycl_context,
    desc: *const oxsycl_kernel_desc,
    kernel: Option<&mut *mut oxsycl_kernel>,
) -> *mut oxsycl_error {
    answer(kernel, "kernel", || {
        let desc = sized(desc, "desc")?;
        let description = describe(&desc)?;
        // SAFETY: the caller vouches that `function` takes what `desc` says.
        unsafe { Kernel::of_function(share(context)?, desc.module.addr(), &description) }.map(give)
    })
}

/// Adds a kernel to the application, which gives it an id. It serves every context. The handle is
/// borrowed, until `oxsycl_module_unregister`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_kernel_register(
    desc: *const oxsycl_kernel_desc,
    kernel: Option<&mut *const oxsycl_kernel>,
) -> *mut oxsycl_error {
    answer(kernel, "kernel", || {
        let desc = sized(desc, "desc")?;
        let description = describe(&desc)?;
        let key = (!desc.key.is_null()).then(|| desc.key.addr());
        // SAFETY: the caller vouches that `function` takes what `desc` says.
        Ok(lend(&unsafe {
            registry::add_kernel(desc.module.addr(), key, description)
        }))
    })
}

/// Adds device images, which lie back to back, and the `count` addresses that their host symbols
/// stand for. Both stay valid until `oxsycl_module_unregister`: they are read when first needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_module_register_images(
    module: *const c_void,
    images: *const c_void,
    size: usize,
    addresses: *const *const c_void,
    count: usize,
) {
    reporting("oxsycl_module_register_images", || {
        let (images, addresses) = (
            slice(images.cast(), size, "images")?,
            slice(addresses.cast(), count, "addresses")?,
        );
        // SAFETY: the caller keeps both arrays valid until it unregisters the module.
        unsafe { registry::add_images(module.addr(), images, addresses) };
        Ok(())
    })
}

/// Says that the module's kernels which are functions of the host may read this specialization
/// constant. An image lists its own.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_constant_register(module: *const c_void, key: u64) {
    reporting("oxsycl_constant_register", || {
        registry::add_constant(module.addr(), key);
        Ok(())
    })
}
