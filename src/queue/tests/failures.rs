//! Fails each call to the backend in turn.

use super::wrapper::{self, CALLS_LEFT, LIVE_BYTES};
use crate::backend::{Parameter, Signature};
use crate::base::abi::{AccessMode, Chunk};
use crate::base::error::Result;
use crate::base::foreign::Foreign;
use crate::memory::{Accessor, Buffer, HostMemory};
use crate::platform::{Context, Device};
use crate::program;
use crate::queue::{ArgumentValue, Handler, Queue, QueueOptions};
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Takes (u32 *cell, u32 bit).
unsafe extern "C" fn set_bit(arguments: *const c_void, _: *const Chunk) {
    // SAFETY: as its description says.
    unsafe {
        let [cell, bit] = *arguments.cast::<[*const c_void; 2]>();
        **cell.cast::<*mut u32>() |= *bit.cast::<u32>();
    }
}

const FIRST: u32 = 0x100;
const COMMANDS: u32 = 6;

/// Each command sets a bit of `cell`. They alternate between two contexts, so the buffer moves.
fn set_bits(device: &Arc<Device>, cell: &mut u32, held_back: bool) -> Result<()> {
    let description = program::Description {
        name: "set_bit".into(),
        code: program::Code::Function(set_bit as *const () as usize),
        signature: Signature::List(vec![Parameter::Pointer, Parameter::Value { size: 4 }]),
        requirements: Default::default(),
    };
    let open = || {
        let context = Context::new(vec![device.clone()], None)?;
        // SAFETY: the function takes what its description says.
        let kernel = unsafe { program::Kernel::of_function(context.clone(), 0, &description) }?;
        Queue::new(context, device, QueueOptions::default()).map(|queue| (queue, kernel))
    };
    let queues = [open()?, open()?];
    let memory = HostMemory {
        address: std::ptr::from_mut(cell) as usize,
        initialized: true,
        ..Default::default()
    };
    // SAFETY: the cell outlives the buffer, and the owner is nothing.
    let buffer =
        unsafe { Buffer::new(4, 4, Some(memory), Foreign::new(std::ptr::null_mut(), None))? };
    let gate = held_back
        .then(|| Accessor::on_host(&buffer, AccessMode::Write))
        .transpose()?;
    let mut outcome = Ok(());
    for index in 0..COMMANDS {
        let (queue, kernel) = &queues[index as usize / 2 % 2];
        let accessor = Arc::new(Accessor::new(&buffer, AccessMode::Write, false));
        let mut handler = Handler::new(queue.clone());
        handler.set_kernel(kernel, None)?;
        // SAFETY: neither argument is a raw pointer.
        unsafe {
            handler.set_argument(0, ArgumentValue::Accessor(accessor, 0))?;
            handler.set_argument(
                1,
                ArgumentValue::Bytes((1u32 << index).to_ne_bytes().into()),
            )?;
        }
        outcome = outcome.and(handler.submit().map(drop));
    }
    drop((gate, buffer));
    for (queue, _) in &queues {
        outcome = outcome.and(queue.wait());
        while let Err(error) = queue.throw_asynchronous() {
            outcome = Err(error);
        }
    }
    outcome
}

#[test]
fn any_one_failed_call_is_reported_and_spoils_no_data() {
    let (device, _alone) = wrapper::device();
    let all = (1 << COMMANDS) - 1;
    let mut reported = 0;
    for held_back in [false, true] {
        for failing in 0.. {
            let mut cell = FIRST;
            CALLS_LEFT.store(failing, SeqCst);
            let outcome = set_bits(&device, &mut cell, held_back);
            wrapper::settle();
            let context = format!("call {failing}, held back {held_back}: {cell:#x}, {outcome:?}");
            assert_eq!(cell & !all, FIRST, "{context}");
            assert_eq!(LIVE_BYTES.load(SeqCst), 0, "{context}");
            match outcome {
                Ok(()) => assert_eq!(cell, FIRST | all, "{context}"),
                Err(error) => reported += usize::from(error.to_string().contains("injected")),
            }
            if CALLS_LEFT.load(SeqCst) >= 0 {
                break;
            }
        }
    }
    assert!(reported >= 2 * COMMANDS as usize);
}
