//! A device that runs host kernels one work-item at a time, on one thread for each queue.
//!
//! `cargo build`, and then `OXSYCL_PLUGINS=target/debug/liboxsycl_serial.so oxsycl-ls`.

mod stream;

use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::*;
use abi_stable::{export_root_module, rvec};
use oxsycl_plugin::*;
use std::alloc::{self, Layout};
use std::collections::HashMap;
use std::sync::Mutex;

// From <oxsycl/oxsycl.h>.
const DEVICE_TYPE_ACCELERATOR: u32 = 2;
const ASPECT_ACCELERATOR: u32 = 2;
const ASPECT_FP64: u32 = 7;
const ASPECT_QUEUE_PROFILING: u32 = 12;
const ASPECTS_USM: [u32; 3] = [13, 14, 16];

const MAX_GROUP_SIZE: usize = 256;

#[export_root_module]
fn plugin() -> PluginRef {
    let plugin = Plugin {
        name: "serial".into(),
        formats: RSlice::from_slice(&[Format::HOST_SYMBOLS]),
        discover,
    };
    plugin.leak_into_prefix()
}

extern "C" fn discover() -> Discovery {
    Discovery {
        platforms: rvec![PlatformBox::from_value(Serial, TD_Opaque)],
        notes: RVec::new(),
    }
}

struct Serial;

impl Platform for Serial {
    fn info(&self, _key: u32) -> RString {
        "Example".into()
    }

    fn devices(&self) -> RVec<Device> {
        let aspects = [ASPECT_ACCELERATOR, ASPECT_FP64, ASPECT_QUEUE_PROFILING];
        rvec![Device {
            name: "Serial example device".into(),
            driver_version: env!("CARGO_PKG_VERSION").into(),
            kind: DEVICE_TYPE_ACCELERATOR,
            aspects: [aspects, ASPECTS_USM].concat().into(),
            formats: rvec![Format::HOST_SYMBOLS],
            compute_units: 1,
            memory_size: 1 << 30,
            local_memory_size: 1 << 16,
            max_parameter_size: 1 << 16,
            max_group_size: MAX_GROUP_SIZE,
            max_group_extents: [MAX_GROUP_SIZE; 3],
            max_groups: [u32::MAX as usize; 3],
            uses_host_memory: true,
        }]
    }

    fn device_info(&self, _device: usize, _key: u32) -> ROption<Value> {
        RNone
    }

    fn create_context(&self, _devices: RSlice<'_, usize>) -> Outcome<ContextBox> {
        ROk(ContextBox::from_value(Heap::default(), TD_Opaque))
    }
}

/// The layout of each allocation.
#[derive(Default)]
struct Heap(Mutex<HashMap<usize, Layout>>);

impl Context for Heap {
    fn allocate(&self, request: Allocation) -> Outcome<usize> {
        if let Ok(layout) = Layout::from_size_align(request.size, request.alignment) {
            // SAFETY: the size is not zero.
            let address = unsafe { alloc::alloc(layout) } as usize;
            if address != 0 {
                self.0.lock().unwrap().insert(address, layout);
                return ROk(address);
            }
        }
        Error::fail(Error::MEMORY_ALLOCATION, "the heap is full")
    }

    unsafe fn free(&self, address: usize) -> Outcome<()> {
        if let Some(layout) = self.0.lock().unwrap().remove(&address) {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc(address as *mut u8, layout) };
        }
        ROk(())
    }

    fn create_stream(&self, _device: usize, _timed: bool) -> Outcome<StreamBox> {
        ROk(StreamBox::from_value(stream::Worker::start(), TD_Opaque))
    }

    fn build(&self, _device: usize, code: Code<'_>) -> Outcome<ProgramBox> {
        let symbols = code.symbols.iter().map(|each| (each.0.into(), each.1));
        ROk(ProgramBox::from_value(
            Functions(symbols.collect()),
            TD_Opaque,
        ))
    }
}

/// The address of each function.
struct Functions(HashMap<String, usize>);

impl Program for Functions {
    fn kernel_names(&self) -> Outcome<RVec<RString>> {
        Error::fail(
            Error::FEATURE_NOT_SUPPORTED,
            "the serial device builds no source",
        )
    }

    fn kernel(&self, entry: Entry<'_>) -> Outcome<Kernel> {
        let Some(&handle) = self.0.get(entry.symbol.as_str()) else {
            return Error::fail(
                Error::INVALID,
                format!("there is no kernel {}", entry.symbol),
            );
        };
        ROk(Kernel {
            handle,
            parameters: 0,
            max_group_size: MAX_GROUP_SIZE,
            sub_group_size: entry.sub_group_size.unwrap_or(1),
        })
    }

    fn function(&self, symbol: RStr<'_>) -> Outcome<ROption<u64>> {
        ROk(self
            .0
            .get(symbol.as_str())
            .map(|&address| address as u64)
            .into())
    }

    fn binary(&self) -> ROption<RVec<u8>> {
        RNone
    }

    fn log(&self) -> RString {
        RString::new()
    }
}
