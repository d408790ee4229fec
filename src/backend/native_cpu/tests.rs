//! Streams, jobs and barriers, driven through the backend's traits with kernels written in Rust.

use super::super::{Code, Context, Copy2d, Entry, Format, Grid, Launch, Signature, Stream};
use super::group::{self, ItemsFunction, Stop};
use super::program::Function;
use super::{Cpu, job};
use crate::backend::HostKernel;
use crate::base::abi::{Chunk, Errc, Shape, WorkItems};
use parking_lot::Mutex;
use std::alloc::Layout;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

type Body = Box<dyn Fn(&Chunk) + Send + Sync>;

fn stream() -> Arc<dyn Stream> {
    Cpu.create_stream(
        &Cpu,
        crate::backend::StreamOptions {
            timed: true,
            ..Default::default()
        },
    )
    .unwrap()
    .into()
}

fn launch(stream: &dyn Stream, grid: Grid, body: impl Fn(&Chunk) + Send + Sync + 'static) {
    unsafe extern "C" fn run(body: *const c_void, chunk: *const Chunk) {
        // SAFETY: the object is a `Body`.
        unsafe { (*body.cast::<Body>())(&*chunk) }
    }
    unsafe extern "C" fn destroy(body: *mut c_void) {
        // SAFETY: the object is a `Body`.
        unsafe { body.cast::<Body>().drop_in_place() }
    }
    let code = Code {
        format: Format::HostSymbols,
        bytes: &[],
        symbols: &[("probe".into(), run as Function as usize)],
        options: &[],
        includes: &[],
    };
    let layout = Layout::new::<Body>();
    let entry = Entry {
        symbol: "probe".into(),
        name: "probe".into(),
        signature: Signature::Object {
            size: layout.size(),
            alignment: layout.align(),
        },
        ..Entry::default()
    };
    let kernel = Cpu.build(&Cpu, &code).unwrap().kernel(&entry).unwrap();
    // SAFETY: the storage has a `Body`'s layout, and the body owns all that it uses.
    unsafe {
        let construct = |place: *mut u8| {
            place.cast::<Body>().write(Box::new(body));
            Ok(())
        };
        let mut launch = Launch {
            grid,
            local_memory: 0,
            local_layout: None,
            object: None,
        };
        HostKernel::construct_into(&mut launch.object, layout, construct, Some(destroy)).unwrap();
        stream.launch(&kernel, &mut launch).unwrap();
    }
}

fn task(stream: &dyn Stream, body: impl Fn() + Send + Sync + 'static) {
    launch(stream, Grid::SINGLE_TASK, move |_| body());
}

fn until(flag: &AtomicBool) {
    while !flag.load(SeqCst) {
        std::thread::yield_now();
    }
}

/// Runs one group, whose work-items get their linear id and a way to meet barriers.
fn run_group(
    size: usize,
    sub_group_size: usize,
    item: impl Fn(usize, &dyn Fn(Stop)) + Send + Sync + 'static,
) -> crate::base::error::Result<()> {
    type Item = Box<dyn Fn(usize, &dyn Fn(Stop)) + Send + Sync>;
    unsafe extern "C" fn one(item: *const c_void, items: *const WorkItems) -> usize {
        // SAFETY: the argument is an `Item`, and the items are the library's.
        unsafe {
            let id = (*items).local_id[0];
            (*item.cast::<Item>())(id, &|kind| {
                group::barrier(items, id, kind);
                assert_eq!(group::current(), items);
            });
        }
        1
    }
    let grid = Grid {
        shape: Shape::NdRange,
        global: [size, 1, 1],
        local: [size, 1, 1],
        ..Grid::SINGLE_TASK
    };
    let (stream, item): (_, Item) = (stream(), Box::new(item));
    launch(&*stream, grid, move |chunk| {
        let arguments = (&raw const item).cast();
        // SAFETY: `one` takes an `Item`.
        unsafe { group::run_groups(chunk, arguments, one as ItemsFunction, sub_group_size) }
    });
    stream.finish()
}

#[test]
fn chunks_cover_a_job_once() {
    for total in [1, 2, 7, 64, 65, 1000, 4097, 100_003, 1 << 33] {
        for threads in [1, 2, 3, 64] {
            let cursors: Vec<job::Cursor> = (0..threads).map(|_| Default::default()).collect();
            let seen = Mutex::new(Vec::new());
            job::Job::new(total, 1, &cursors, &|chunks| seen.lock().extend(chunks)).take_part(1);
            let mut seen = seen.into_inner();
            seen.sort_by_key(|chunk| chunk.start);
            let end = seen.iter().fold(0, |next, chunk| {
                assert!(chunk.start == next && !chunk.is_empty());
                chunk.end
            });
            assert_eq!(end, total);
        }
    }
}

#[test]
fn a_range_is_shared_in_whole_vectors() {
    for threads in [2, 3, 12, 16, 64] {
        for total in [64 * threads, 64 * threads + 17, 4096, 5001, 100_003] {
            let cursors: Vec<job::Cursor> = (0..threads).map(|_| Default::default()).collect();
            let grain = super::command::kernel_grain(Shape::Range, total, threads);
            let seen = Mutex::new(Vec::new());
            let work = |chunks: &mut dyn Iterator<Item = Range<usize>>| seen.lock().extend(chunks);
            job::Job::new(total, grain, &cursors, &work).take_part(1);
            let seen = seen.into_inner();
            assert!(seen.iter().all(|chunk| chunk.start % 16 == 0), "{seen:?}");
            assert_eq!(seen.iter().map(Range::len).sum::<usize>(), total);
        }
    }
}

/// The chunks of two threads, of which the first stalls in its first chunk until the second has ended.
fn overlap(homes: [usize; 2]) -> [Vec<Range<usize>>; 2] {
    let cursors: [job::Cursor; 2] = Default::default();
    let (started, finished) = (AtomicBool::new(false), AtomicBool::new(false));
    let seen = [Mutex::new(Vec::new()), Mutex::new(Vec::new())];
    let work = |chunks: &mut dyn Iterator<Item = Range<usize>>| {
        if started.load(SeqCst) {
            seen[1].lock().extend(chunks);
            return finished.store(true, SeqCst);
        }
        seen[0].lock().extend(chunks.next());
        started.store(true, SeqCst);
        until(&finished);
        seen[0].lock().extend(chunks);
    };
    let job = job::Job::new(1 << 20, 1, &cursors, &work);
    std::thread::scope(|scope| {
        scope.spawn(|| job.take_part(homes[0]));
        until(&started);
        job.take_part(homes[1]);
    });
    seen.map(Mutex::into_inner)
}

#[test]
fn a_thread_runs_its_own_slice_in_order_and_steals_from_the_back() {
    let half = 1 << 19;
    // Two threads with one home still get a slice each.
    for homes in [[0, 1], [0, 0]] {
        let [slow, fast] = overlap(homes);
        assert!(slow.len() == 1 && slow[0].start == 0);
        let (own, stolen) = fast.split_at(fast.partition_point(|chunk| chunk.start >= half));
        assert_eq!((own[0].start, own[own.len() - 1].end), (half, 2 * half));
        assert!(own.is_sorted_by(|a, b| a.end == b.start));
        assert!(stolen.is_sorted_by(|a, b| a.start == b.end));
        assert_eq!(stolen[0].end, half);
        assert_eq!(stolen[stolen.len() - 1].start, slow[0].end);
    }
}

#[test]
fn a_long_backlog_runs_in_order() {
    let (stream, next) = (stream(), Arc::new(AtomicUsize::new(0)));
    let open = Arc::new(AtomicBool::new(false));
    let gate = open.clone();
    task(&*stream, move || until(&gate));
    for index in 0..40_000 {
        let next = next.clone();
        task(&*stream, move || {
            assert_eq!(next.fetch_add(1, SeqCst), index)
        });
    }
    open.store(true, SeqCst);
    stream.finish().unwrap();
    assert_eq!(next.load(SeqCst), 40_000);
    assert_eq!(Arc::strong_count(&next), 1, "every object is destroyed");
}

#[test]
fn a_waiter_runs_nothing_past_its_event() {
    for _ in 0..200 {
        let (stream, open) = (stream(), Arc::new(AtomicBool::new(false)));
        task(&*stream, || {});
        let (event, gate) = (stream.record_event(false).unwrap(), open.clone());
        task(&*stream, move || until(&gate));
        event.wait().unwrap();
        assert!(!stream.record_event(false).unwrap().is_complete().unwrap());
        open.store(true, SeqCst);
        stream.finish().unwrap();
    }
}

#[test]
fn streams_that_follow_each_other_take_turns() {
    let (streams, next) = ([stream(), stream()], Arc::new(AtomicUsize::new(0)));
    for index in 0..2000 {
        let (this, other, next) = (&streams[index % 2], &streams[1 - index % 2], next.clone());
        this.wait_for_event(&other.record_event(false).unwrap())
            .unwrap();
        task(&**this, move || {
            assert_eq!(next.fetch_add(1, SeqCst), index)
        });
    }
    streams[1].finish().unwrap();
    assert_eq!(next.load(SeqCst), 2000);
}

#[test]
fn a_destructor_may_wait_for_its_own_stream() {
    struct Waits(Arc<dyn Stream>, Arc<AtomicBool>);
    impl Drop for Waits {
        fn drop(&mut self) {
            task(&*self.0, || {});
            self.0.finish().unwrap();
            self.1.store(true, SeqCst);
        }
    }
    let (stream, waited) = (stream(), Arc::new(AtomicBool::new(false)));
    let (waits, submitted) = (
        Waits(stream.clone(), waited.clone()),
        Arc::<AtomicBool>::default(),
    );
    let gate = submitted.clone();
    task(&*stream, move || {
        until(&gate);
        assert!(!waits.1.load(SeqCst) && Arc::strong_count(&waits.0) > 1);
        std::hint::black_box(&waits);
    });
    submitted.store(true, SeqCst);
    until(&waited);
}

#[test]
fn copies_and_fills_of_awkward_sizes() {
    let stream = stream();
    let (rows, width, pitch) = (1021, 999, 1024);
    let (mut source, mut destination) = (vec![0u8; rows * width], vec![9u8; rows * pitch]);
    let copy = Copy2d {
        destination: destination.as_mut_ptr() as usize,
        source: source.as_mut_ptr() as usize,
        width,
        rows,
        destination_pitch: pitch,
        source_pitch: width,
    };
    // SAFETY: both vectors outlive the wait.
    unsafe {
        stream
            .fill(copy.source, &[1, 2, 3], source.len() / 3)
            .unwrap();
        stream.copy(&copy).unwrap();
    }
    stream.finish().unwrap();
    for (index, byte) in destination.iter().enumerate() {
        let column = index % pitch;
        assert_eq!(*byte, if column < width { column % 3 + 1 } else { 9 } as u8);
    }
}

#[test]
fn work_items_pass_barriers_in_order() {
    let log = Arc::new(Mutex::new(String::new()));
    let shared = log.clone();
    run_group(5, 2, move |id, barrier| {
        let note = |step: char| *shared.lock() += &format!("{step}{id} ");
        note('a');
        if id >= 2 {
            barrier(Stop::SubGroupBarrier);
            note('b');
        }
        barrier(Stop::GroupBarrier);
        note('c');
    })
    .unwrap();
    assert_eq!(*log.lock(), "a0 a1 a2 a3 b2 b3 a4 b4 c0 c1 c2 c3 c4 ");
}

#[test]
fn a_later_sub_group_may_meet_the_first_barrier() {
    let passed = Arc::new(AtomicUsize::new(0));
    let shared = passed.clone();
    run_group(12, 4, move |id, barrier| {
        if id >= 4 {
            barrier(Stop::SubGroupBarrier);
        }
        shared.fetch_add(1 << id, SeqCst);
    })
    .unwrap();
    assert_eq!(passed.load(SeqCst), (1 << 12) - 1);
}

#[test]
fn a_barrier_that_some_miss_is_an_error() {
    for (kind, of) in [
        (Stop::GroupBarrier, "7 of the 8 work-items of a work-group"),
        (
            Stop::SubGroupBarrier,
            "3 of the 4 work-items of a sub-group",
        ),
    ] {
        for absent in 0..8 {
            let error = run_group(8, 4, move |id, barrier| {
                if id != absent {
                    barrier(kind);
                }
            })
            .unwrap_err();
            assert_eq!(error.code(), Errc::Kernel);
            let message = error.to_string();
            assert!(
                message.starts_with("kernel probe: ") && message.contains(of),
                "{message}"
            );
        }
    }
}
