//! Making bundles.

use super::answer;
use crate::base::abi::Language;
use crate::base::error::Result;
use crate::capi::args::{choice, required, sized, slice, text};
use crate::capi::handle::{
    Handle, give, lend, outcome, oxsycl_bundle, oxsycl_context, oxsycl_device, oxsycl_device_image,
    oxsycl_error, oxsycl_kernel_id, share, share_all,
};
use crate::ensure;
use crate::program::{self, BuildOptions, Bundle, Selection, Source};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;
use std::sync::Arc;

/// Says whether a bundle is to hold the image, which is borrowed.
pub type oxsycl_image_filter_fn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        image: *const oxsycl_device_image,
        keep: *mut bool,
    ) -> *mut oxsycl_error,
>;

/// Which of the application's kernels a bundle is to hold, and for which devices.
#[repr(C)]
pub struct oxsycl_bundle_desc {
    pub struct_size: usize,
    pub context: *const oxsycl_context,
    /// If null, all of the context's devices are used.
    pub devices: *const *const oxsycl_device,
    pub device_count: usize,
    /// If null, the bundle gets every kernel that one of the devices can run.
    pub ids: *const *const oxsycl_kernel_id,
    pub id_count: usize,
    /// May be null. It is called before `oxsycl_bundle_create` returns.
    pub filter: oxsycl_image_filter_fn,
    pub filter_data: *mut c_void,
}

/// A file that source may `#include`.
#[repr(C)]
pub struct oxsycl_include_file {
    pub name: *const c_char,
    pub contents: *const c_char,
}

/// Source code and its include files. The library copies all of it.
#[repr(C)]
pub struct oxsycl_source_desc {
    pub struct_size: usize,
    pub source: *const c_void,
    /// The size in bytes, or 0 if `source` is text that ends with a NUL.
    pub size: usize,
    pub includes: *const oxsycl_include_file,
    pub include_count: usize,
}

/// How to compile, link or build. Only source takes options and names.
#[repr(C)]
pub struct oxsycl_build_desc {
    pub struct_size: usize,
    /// If null, the devices that the bundles have in common are used.
    pub devices: *const *const oxsycl_device,
    pub device_count: usize,
    /// Each option is one argument of the compiler.
    pub options: *const *const c_char,
    pub option_count: usize,
    /// C++ expressions, such as `ns::scale<float>`, by which kernels in SYCL source will be found.
    pub names: *const *const c_char,
    pub name_count: usize,
}

/// Reads a list of handles for which null means the default, and not an empty list.
///
/// # Safety
/// As for [`share_all`].
unsafe fn optional_list<H: Handle>(
    handles: *const *const H,
    count: usize,
    name: &str,
) -> Result<Option<Vec<Arc<H::Object>>>> {
    let list = share_all(handles, count, name)?;
    Ok((!handles.is_null()).then_some(list))
}

/// # Safety
/// The pointers in `desc` are null or valid.
unsafe fn selection(desc: &oxsycl_bundle_desc) -> Result<Selection> {
    Ok(Selection {
        context: share(desc.context)?,
        devices: optional_list(desc.devices, desc.device_count, "devices")?,
        ids: optional_list(desc.ids, desc.id_count, "ids")?,
    })
}

/// # Safety
/// `desc` is null or valid, and so are the pointers in it.
pub unsafe fn options(desc: *const oxsycl_build_desc) -> Result<BuildOptions> {
    if desc.is_null() {
        return Ok(BuildOptions::default());
    }
    let desc = sized(desc, "desc")?;
    let texts = |items, count, name| -> Result<Vec<String>> {
        slice(items, count, name)?
            .iter()
            .map(|&item| text(item, name))
            .collect()
    };
    Ok(BuildOptions {
        devices: optional_list(desc.devices, desc.device_count, "devices")?,
        options: texts(desc.options, desc.option_count, "options")?,
        names: texts(desc.names, desc.name_count, "names")?,
    })
}

/// Makes a bundle of the application's kernels. `state` is an `oxsycl_bundle_state` other than
/// `SOURCE`. An executable bundle's kernels are built before this returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_create(
    desc: *const oxsycl_bundle_desc,
    state: u32,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    answer(bundle, "bundle", || {
        let desc = sized(desc, "desc")?;
        let keep = |image: &_| {
            let mut keep = true;
            if let Some(filter) = desc.filter {
                // SAFETY: the filter gets its own data, and returns null or an error that we own.
                unsafe { outcome(filter(desc.filter_data, lend(image), &mut keep)) }?;
            }
            Ok(keep)
        };
        selection(&desc)?
            .bundle(choice(state, "oxsycl_bundle_state")?, keep)
            .map(give)
    })
}

/// Tells whether a bundle can hold all of `ids`, or at least one kernel if `ids` is null. The
/// filter is not called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_exists(
    desc: *const oxsycl_bundle_desc,
    state: u32,
    exists: Option<&mut bool>,
) -> *mut oxsycl_error {
    answer(exists, "exists", || {
        let selection = selection(&sized(desc, "desc")?)?;
        selection.exists(choice(state, "oxsycl_bundle_state")?)
    })
}

/// Whether the device takes the `oxsycl_language`, and a compiler for it is installed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_device_can_build(
    device: *const oxsycl_device,
    language: u32,
    can: Option<&mut bool>,
) -> *mut oxsycl_error {
    answer(can, "can", || {
        Ok(program::can_build(
            &*share(device)?,
            choice(language, "oxsycl_language")?,
        ))
    })
}

/// Makes a source bundle, to be passed to `oxsycl_bundle_build`. It is for those of the context's
/// devices that can build the `oxsycl_language`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_create_from_source(
    context: *const oxsycl_context,
    language: u32,
    desc: *const oxsycl_source_desc,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    answer(bundle, "bundle", || {
        let language = choice(language, "oxsycl_language")?;
        let desc = sized(desc, "desc")?;
        ensure!(
            desc.size != 0 || language != Language::Spirv,
            Invalid,
            "the SPIR-V is empty; it is not text, so give its `size`"
        );
        let source = required(NonNull::new(desc.source.cast_mut()), "source")?;
        let bytes = match desc.size {
            0 => CStr::from_ptr(source.as_ptr().cast()).to_bytes(),
            size => slice(desc.source.cast(), size, "source")?,
        };
        let file = |file: &oxsycl_include_file| {
            Ok((text(file.name, "name")?, text(file.contents, "contents")?))
        };
        let includes = slice(desc.includes, desc.include_count, "includes")?
            .iter()
            .map(file);
        let source = Source::new(language, bytes, includes.collect::<Result<_>>()?)?;
        Bundle::of_source(share(context)?, source).map(give)
    })
}

/// Makes the union of bundles, which must have the same state, context and devices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_join(
    bundles: *const *const oxsycl_bundle,
    count: usize,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    answer(bundle, "bundle", || {
        let bundles = share_all(bundles, count, "bundles")?;
        Bundle::join(&bundles).map(give)
    })
}

/// Compiles a bundle in the input state into one in the object state. `desc` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_compile(
    input: *const oxsycl_bundle,
    desc: *const oxsycl_build_desc,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    answer(bundle, "bundle", || {
        let options = options(desc)?;
        share(input)?.compile(options).map(give)
    })
}

/// Links bundles in the object state into one executable bundle. `desc` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_link(
    objects: *const *const oxsycl_bundle,
    count: usize,
    desc: *const oxsycl_build_desc,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    answer(bundle, "bundle", || {
        Bundle::link(&share_all(objects, count, "objects")?, options(desc)?).map(give)
    })
}

/// Builds a bundle in the source or input state into an executable bundle. `desc` may be null. Bad
/// source gives `OXSYCL_ERRC_BUILD`, with the compiler's log in the message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oxsycl_bundle_build(
    input: *const oxsycl_bundle,
    desc: *const oxsycl_build_desc,
    bundle: Option<&mut *mut oxsycl_bundle>,
) -> *mut oxsycl_error {
    answer(bundle, "bundle", || {
        let options = options(desc)?;
        share(input)?.build(options).map(give)
    })
}
