//! Everyday patterns take no more streams, native events, threads or allocations than they need.

use super::wrapper::{
    self, ALLOCATIONS, CAPACITY, COPIERS, LIVE_BYTES, MEMORY, NATIVE_EVENTS, STREAMS,
};
use crate::base::abi::{AccessMode, UsmKind};
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::command::Region;
use crate::memory::{Accessor, Buffer};
use crate::platform::{Context, Device};
use crate::queue::{Handler, Location, Queue, QueueOptions, usm};
use crate::scheduler::Event;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

fn new_queue(device: &Arc<Device>) -> Arc<Queue> {
    let context = Context::new(vec![device.clone()], None).unwrap();
    Queue::new(context, device, QueueOptions::default()).unwrap()
}

fn allocate(queue: &Queue, size: usize) -> Result<usize> {
    let device = Some(queue.device().clone());
    usm::allocate(&queue.context, device, UsmKind::Device, size, 0).map(|at| at as usize)
}

fn free(queue: &Queue, address: usize) {
    // SAFETY: each test has waited for its commands.
    unsafe { usm::free(&queue.context, address as *mut u8) }.unwrap();
}

fn word_at(address: usize) -> (Location, Region) {
    (Location::Pointer(address), Region::contiguous(4))
}

fn fill(queue: &Arc<Queue>, to: (Location, Region), after: Option<Arc<Event>>) -> Arc<Event> {
    let mut handler = Handler::new(queue.clone());
    after.into_iter().for_each(|it| handler.depend_on(it));
    // SAFETY: the memory outlives each test's wait.
    unsafe { handler.fill(to, &[7]) }.unwrap();
    handler.submit().unwrap()
}

fn new_buffer(size: usize) -> Arc<Buffer> {
    // SAFETY: it has no memory of the caller's, and no owner.
    unsafe { Buffer::new(size, 0, None, Foreign::new(std::ptr::null_mut(), None)) }.unwrap()
}

fn start_of(buffer: &Buffer, mode: AccessMode) -> (Location, Region) {
    let accessor = Accessor::new(buffer, mode, false);
    (Location::Accessor(accessor.into()), Region::contiguous(4))
}

/// Makes a buffer, fills its start on the device, and destroys it.
fn use_buffer(queue: &Arc<Queue>, size: usize) {
    fill(
        queue,
        start_of(&new_buffer(size), AccessMode::Discard),
        None,
    );
    queue.wait().unwrap();
    wrapper::settle();
}

#[test]
fn a_chain_stays_on_one_stream_and_records_no_native_event() {
    let (device, _alone) = wrapper::device();
    let queue = new_queue(&device);
    let word = allocate(&queue, 4).unwrap();
    (0..100).fold(None, |last, _| Some(fill(&queue, word_at(word), last)));
    queue.wait().unwrap();
    assert_eq!((STREAMS.load(SeqCst), NATIVE_EVENTS.load(SeqCst)), (1, 0));
    free(&queue, word);
}

#[test]
fn a_chain_that_also_reads_a_buffer_records_no_native_event() {
    let (device, _alone) = wrapper::device();
    let queue = new_queue(&device);
    let [input, output] = [(); 2].map(|()| new_buffer(4));
    fill(&queue, start_of(&input, AccessMode::Discard), None)
        .wait()
        .unwrap();
    NATIVE_EVENTS.store(0, SeqCst);
    for _ in 0..100 {
        let mut handler = Handler::new(queue.clone());
        let (to, from) = (
            start_of(&output, AccessMode::Write),
            start_of(&input, AccessMode::Read),
        );
        // SAFETY: both sides are in buffers.
        unsafe { handler.copy(to, from) }.unwrap();
        handler.submit().unwrap();
    }
    queue.wait().unwrap();
    assert_eq!((STREAMS.load(SeqCst), NATIVE_EVENTS.load(SeqCst)), (2, 0));
}

#[test]
fn only_commands_that_could_overlap_take_more_streams() {
    let (device, _alone) = wrapper::device();
    let queue = new_queue(&device);
    let words = allocate(&queue, 400).unwrap();
    for _ in 0..100 {
        fill(&queue, word_at(words), None).wait().unwrap();
    }
    assert_eq!(STREAMS.load(SeqCst), 1);
    (0..100).for_each(|index| drop(fill(&queue, word_at(words + 4 * index), None)));
    queue.wait().unwrap();
    assert_eq!(STREAMS.load(SeqCst), 4);
    free(&queue, words);
}

#[test]
fn a_small_copy_to_the_host_is_issued_by_the_thread_that_submits_it() {
    let (device, _alone) = wrapper::device();
    let queue = new_queue(&device);
    let word = allocate(&queue, 4).unwrap();
    for _ in 0..50 {
        let (mut handler, mut result) = (Handler::new(queue.clone()), 0u32);
        handler.depend_on(fill(&queue, word_at(word), None));
        // SAFETY: the result outlives the wait.
        unsafe { handler.copy(word_at(&raw mut result as usize), word_at(word)) }.unwrap();
        handler.submit().unwrap().wait().unwrap();
        assert_eq!(result, 0x0707_0707);
    }
    assert_eq!(*COPIERS.lock(), [std::thread::current().id(); 50]);
    // These are the word, and the pinned memory.
    assert_eq!(ALLOCATIONS.load(SeqCst), 2);
    free(&queue, word);
}

#[test]
fn buffers_reuse_a_bounded_amount_of_memory() {
    let (device, _alone) = wrapper::device();
    let queue = new_queue(&device);
    (0..20).for_each(|less| use_buffer(&queue, (64 << 10) - less));
    assert_eq!(ALLOCATIONS.load(SeqCst), 1);
    for kibibytes in (10..800).step_by(10) {
        use_buffer(&queue, kibibytes << 10);
        assert!(LIVE_BYTES.load(SeqCst) <= MEMORY / 32);
    }
    drop(queue);
    wrapper::settle();
    assert_eq!(LIVE_BYTES.load(SeqCst), 0);
}

#[test]
fn any_context_gets_the_pooled_memory_when_it_runs_short() {
    let (device, _alone) = wrapper::device();
    let [first, second] = [(); 2].map(|()| new_queue(&device));
    CAPACITY.store(300 << 10, SeqCst);
    use_buffer(&first, 256 << 10);
    use_buffer(&second, 128 << 10);
    assert_eq!(LIVE_BYTES.load(SeqCst), 128 << 10);
    let all = allocate(&first, 300 << 10).unwrap();
    assert!(allocate(&first, 1).is_err());
    free(&first, all);
}
