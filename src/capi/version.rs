//! The release of the header, and of the library.

/// The release that this header belongs to. The major version is that of `liboxsycl.so.1`.
pub const OXSYCL_VERSION_MAJOR: u32 = 1;
pub const OXSYCL_VERSION_MINOR: u32 = 1;
pub const OXSYCL_VERSION_PATCH: u32 = 0;
/// All three as one number: release 1.2.3 is 10203.
pub const OXSYCL_VERSION: u32 =
    OXSYCL_VERSION_MAJOR * 10000 + OXSYCL_VERSION_MINOR * 100 + OXSYCL_VERSION_PATCH;

/// The `OXSYCL_VERSION` of the library that is running, which may be later than the header's.
#[unsafe(no_mangle)]
pub extern "C" fn oxsycl_library_get_version() -> u32 {
    OXSYCL_VERSION
}
