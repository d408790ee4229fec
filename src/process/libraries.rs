//! The executable and the shared libraries that are loaded, and which of them need which.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;

// Tags of the dynamic section, from the ELF specification.
const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
const DT_SONAME: usize = 14;

pub struct Library {
    path: PathBuf,
    addresses: Range<usize>,
    soname: Option<PathBuf>,
    needed: Vec<PathBuf>,
}

/// Lists the libraries in the order of loading, with the executable first.
pub fn loaded() -> Vec<Library> {
    let mut all = Vec::new();
    for_each(&mut |info, headers| all.push(Library::read(info, headers)));
    all
}

/// For each library, whether it is a root or a root needs it, directly or not.
pub fn needed_by(all: &[Library], is_root: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut reached = vec![false; all.len()];
    let mut pending = Vec::from_iter((0..all.len()).filter(|&index| is_root(index)));
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            let find = |name: &PathBuf| all.iter().position(|each| each.is_called(name.as_ref()));
            pending.extend(all[index].needed.iter().filter_map(find));
        }
    }
    reached
}

/// The initialised, writable variables of the library that holds `address`.
///
/// # Safety
/// That library is never unloaded.
pub unsafe fn variables_beside(address: usize) -> Option<&'static [AtomicUsize]> {
    let mut found = None;
    for_each(&mut |info, headers| {
        if !extent(info, headers).contains(&address) {
            return;
        }
        let mut segments = headers.iter().filter(|h| h.p_type == libc::PT_LOAD);
        let data = segments.rfind(|h| h.p_flags & libc::PF_W != 0);
        let read_only = headers.iter().find(|h| h.p_type == libc::PT_GNU_RELRO);
        found = data.map(|data| {
            let start = (data.p_vaddr).max(read_only.map_or(0, |h| h.p_vaddr + h.p_memsz));
            let start = start.next_multiple_of(8);
            let words = (data.p_vaddr + data.p_filesz).saturating_sub(start) / 8;
            let start = info.dlpi_addr.wrapping_add(start) as *const AtomicUsize;
            // SAFETY: the words are aligned, and lie in a writable segment that stays mapped.
            unsafe { std::slice::from_raw_parts(start, words as usize) }
        });
    });
    found
}

type Visitor<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info, &[libc::Elf64_Phdr]);

/// Visits each loaded library. The loader unloads none of them during the visit.
fn for_each(mut visitor: Visitor<'_>) {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, to: *mut c_void) -> c_int {
        // SAFETY: the loader passes our visitor, and a record with `dlpi_phnum` program headers.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (*to.cast::<Visitor<'_>>())(&*info, headers);
        }
        0
    }
    // SAFETY: `visit` takes a `Visitor`, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
}

fn extent(info: &libc::dl_phdr_info, headers: &[libc::Elf64_Phdr]) -> Range<usize> {
    let segments = || headers.iter().filter(|h| h.p_type == libc::PT_LOAD);
    let start = segments().map(|h| h.p_vaddr).min().unwrap_or(0);
    let end = segments().map(|h| h.p_vaddr + h.p_memsz).max().unwrap_or(0);
    info.dlpi_addr.wrapping_add(start) as usize..info.dlpi_addr.wrapping_add(end) as usize
}

impl Library {
    fn read(info: &libc::dl_phdr_info, headers: &[libc::Elf64_Phdr]) -> Self {
        let (base, addresses) = (info.dlpi_addr as usize, extent(info, headers));
        let dynamic = headers.iter().find(|h| h.p_type == libc::PT_DYNAMIC);
        let entries: &[[usize; 2]] = dynamic.map_or(&[], |h| {
            let start = base.wrapping_add(h.p_vaddr as usize) as *const _;
            // SAFETY: the segment is mapped, and holds pairs of a tag and a value.
            unsafe { std::slice::from_raw_parts(start, h.p_memsz as usize / 16) }
        });
        let values = |tag| {
            let entries = entries.iter().take_while(|entry| entry[0] != DT_NULL);
            entries.filter_map(move |entry| (entry[0] == tag).then_some(entry[1]))
        };
        // The loader relocates this address only where the dynamic section is writable.
        let strings = match values(DT_STRTAB).next().unwrap_or(0) {
            address if addresses.contains(&address) => address,
            offset => base.wrapping_add(offset),
        };
        let path = |address: usize| {
            // SAFETY: the loader has read the same names, which end in a NUL.
            let name = unsafe { CStr::from_ptr(address as *const _) };
            PathBuf::from(OsStr::from_bytes(name.to_bytes()))
        };
        let names = |tag| values(tag).map(|offset| path(strings + offset));
        Self {
            path: path(info.dlpi_name as usize),
            soname: names(DT_SONAME).next(),
            needed: names(DT_NEEDED).collect(),
            addresses,
        }
    }

    pub fn holds(&self, address: usize) -> bool {
        self.addresses.contains(&address)
    }

    /// Whether the loader would take it for a library of this name.
    pub fn is_called(&self, name: &OsStr) -> bool {
        self.soname.as_ref().is_some_and(|soname| soname == name)
            || self.path == name
            || self.path.file_name() == Some(name)
    }

    pub fn folder(&self) -> Option<PathBuf> {
        self.path.parent()?.canonicalize().ok()
    }
}
