//! The processors on which the library's own threads run.
//!
//! They are the processors that the process was started with, as set by `taskset` or an MPI
//! launcher. The current mask of a thread is no guide, because `OMP_PROC_BIND` pins the main thread
//! to one core.

use libloading::os::unix::{Library, RTLD_LAZY};
use std::ffi::c_int;
use std::sync::LazyLock;

const WORDS: usize = libc::CPU_SETSIZE as usize / 64;

/// A `cpu_set_t`.
type Mask = [u64; WORDS];

/// The mask of the thread that loaded the library. It is written before any code can read it.
static mut AT_LOAD: Mask = [0; WORDS];

// GNU's OpenMP runtime pins the thread in a constructor, which may run before ours would. The
// dynamic loader calls the resolver of an indirect function earlier, when it relocates the library.
// Nothing can be called from there, so the resolver makes the system call itself.
std::arch::global_asm!(
    ".pushsection .text.oxsycl_read_affinity, \"ax\", @progbits",
    ".type oxsycl_read_affinity, @gnu_indirect_function",
    "oxsycl_read_affinity:",
    "mov eax, {call}",
    "xor edi, edi",
    "mov esi, {size}",
    "lea rdx, [rip + {mask}]",
    "syscall",
    "ret",
    ".popsection",
    // This reference makes the loader call it. The flag R keeps the linker from dropping it.
    ".pushsection .data.rel.ro.oxsycl_read_affinity, \"awR\", @progbits",
    ".balign 8",
    ".quad oxsycl_read_affinity",
    ".popsection",
    call = const libc::SYS_sched_getaffinity,
    size = const size_of::<Mask>(),
    mask = sym AT_LOAD,
);

static ALLOWED: LazyLock<Mask> = LazyLock::new(|| {
    // SAFETY: nothing writes it after the library has been loaded.
    let mut mask = unsafe { (&raw const AT_LOAD).read_volatile() };
    for processor in openmp_processors() {
        if let Some(word) = mask.get_mut(processor / 64) {
            *word |= 1 << (processor % 64);
        }
    }
    mask
});

/// How many threads can run at once. It also heeds the cgroup's quota.
pub fn processor_count() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| {
        let (allowed, own) = (&*ALLOWED, get());
        // The standard library counts the calling thread's mask, so the mask is widened for the
        // call.
        let pinned = own.filter(|own| own != allowed);
        pinned.inspect(|_| set(allowed));
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        pinned.inspect(set);
        count
    });
    *COUNT
}

/// The place of a processor among the allowed ones, if there are exactly `count` of those.
pub fn rank_among(count: usize, processor: usize) -> Option<usize> {
    static SORTED: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let is_allowed = |&processor: &usize| ALLOWED[processor / 64] >> (processor % 64) & 1 != 0;
        (0..WORDS * 64).filter(is_allowed).collect()
    });
    let rank = SORTED.binary_search(&processor).ok();
    rank.filter(|_| SORTED.len() == count)
}

/// Lets a new thread of the library run on all allowed processors, whatever mask it inherited.
pub fn unpin_this_thread() {
    set(&ALLOWED);
}

fn get() -> Option<Mask> {
    let mut mask = [0; WORDS];
    // SAFETY: the size is the mask's.
    let status = unsafe { libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
    (status == 0).then_some(mask)
}

/// Sets the calling thread's mask. Linux leaves out the processors that the process's cpuset
/// forbids.
fn set(mask: &Mask) {
    // SAFETY: the size is the mask's. On failure the thread keeps the mask that it has.
    unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) };
}

/// The processors over which an OpenMP runtime spreads its threads, if it was told to pin them.
/// When this library is opened with `dlopen`, only that runtime remembers the original mask.
fn openmp_processors() -> Vec<usize> {
    const SETTINGS: [&str; 4] = [
        "OMP_PROC_BIND",
        "OMP_PLACES",
        "GOMP_CPU_AFFINITY",
        "KMP_AFFINITY",
    ];
    const RUNTIMES: [&str; 4] = ["libgomp.so.1", "libomp.so.5", "libomp.so", "libiomp5.so"];
    if SETTINGS.iter().all(|name| std::env::var_os(name).is_none()) {
        return Vec::new();
    }
    // SAFETY: nothing is loaded, so no constructor runs.
    let find = |name| unsafe { Library::open(Some(name), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok();
    let runtimes = RUNTIMES.into_iter().filter_map(find);
    runtimes.filter_map(processors_of).flatten().collect()
}

fn processors_of(runtime: Library) -> Option<Vec<usize>> {
    // SAFETY: the types are those of `omp.h`, and each list has the length that the runtime gives.
    unsafe {
        let places = runtime.get::<extern "C" fn() -> c_int>(b"omp_get_num_places");
        let size = runtime.get::<extern "C" fn(c_int) -> c_int>(b"omp_get_place_num_procs");
        let list = runtime.get::<extern "C" fn(c_int, *mut c_int)>(b"omp_get_place_proc_ids");
        let (places, size, list) = (places.ok()?, size.ok()?, list.ok()?);
        let members = |place| {
            let mut processors = vec![0; size(place).max(0) as usize];
            list(place, processors.as_mut_ptr());
            processors.into_iter().map(|processor| processor as usize)
        };
        Some((0..places()).flat_map(members).collect())
    }
}
