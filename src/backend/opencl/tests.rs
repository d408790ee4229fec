//! Runs the backend on the installed drivers, with each kind of memory that a device has.

use super::*;
use crate::backend::{
    Argument, Code, Context as _, Copy2d, Entry, Grid, HostKernel, Launch, Program,
};
use crate::base::abi::{ArgumentKind, Errc, Shape, UsmKind};
use crate::base::clock;
use std::alloc::Layout;
use std::sync::LazyLock;

const SOURCE: &str = r#"
#include "parts/helper.h"
typedef struct { ulong address; } indirect;
kernel void add(global int *sums, indirect terms, local int *staged) {
  staged[get_local_id(0)] = ((global int *)terms.address)[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  sums[get_global_id(0)] += helper(staged[get_local_id(0) ^ 1]);
}
kernel void add2(float3 unused) {}
"#;

fn on_each_device(test: impl Fn(&Context, &Device)) {
    static PLATFORMS: LazyLock<Vec<Platform>> = LazyLock::new(|| {
        let mut notes = Vec::new();
        let platforms = platforms(&mut notes);
        let expected = std::env::var_os("OCL_ICD_VENDORS").is_some();
        assert!(!expected || !platforms.is_empty(), "{notes:?}");
        platforms
    });
    for platform in &*PLATFORMS {
        let native = Device::clone(&platform.devices[0]);
        let svm = Device {
            usm: None,
            ..native.clone()
        };
        for device in [native, svm] {
            test(&Context::new(platform.id, &[&device]).unwrap(), &device);
        }
    }
}

fn build(
    context: &Context,
    device: &Device,
    format: Format,
    bytes: &[u8],
) -> Result<Arc<dyn Program>> {
    let helper = "int helper(int x) { return FACTOR * x; }";
    let code = Code {
        format,
        bytes,
        symbols: &[],
        options: &["-DFACTOR=10".into()],
        includes: &[("parts/helper.h".into(), helper.into())],
    };
    context.build(device, &code)
}

fn allocate(context: &Context, device: &Device, size: usize) -> usize {
    let pointer = context.allocate(Some(device), UsmKind::Device, size, 4096);
    assert!((pointer.clone().unwrap() as usize).is_multiple_of(4096));
    pointer.unwrap() as usize
}

fn add(program: Arc<dyn Program>) -> Arc<dyn backend::Kernel> {
    let entry = Entry {
        symbol: "add".into(),
        ..Entry::default()
    };
    program.kernel(&entry).unwrap()
}

/// A launch of `add` over four work-items.
fn launch(sums: usize, terms: usize) -> Launch {
    let words = [sums, terms, 0];
    // SAFETY: the layout is the array's.
    let object = unsafe { HostKernel::copied(words.as_ptr().cast(), Layout::for_value(&words)) };
    let mut object = object.unwrap();
    let kinds = [
        ArgumentKind::Pointer,
        ArgumentKind::Value,
        ArgumentKind::Local,
    ];
    for (kind, offset) in kinds.into_iter().zip([0, 8, 16]) {
        let size = 8;
        object.arguments.push(Argument { kind, size, offset });
    }
    let grid = Grid {
        shape: Shape::NdRange,
        global: [4, 1, 1],
        local: [2, 1, 1],
        ..Grid::SINGLE_TASK
    };
    Launch {
        grid,
        local_memory: 8,
        local_layout: None,
        object: Some(object),
    }
}

#[test]
fn a_kernel_runs_from_source_and_from_its_binary() {
    on_each_device(|context, device| {
        let source = build(context, device, Format::OpenClC, SOURCE.as_bytes()).unwrap();
        assert_eq!(source.kernel_names().unwrap().unwrap(), ["add", "add2"]);
        let binary = source.binary().unwrap().unwrap();
        let cached = build(context, device, Format::DeviceBinary, &binary).unwrap();
        let kernels = [source, cached].map(add);
        assert_eq!(kernels[0].info().signature, kernels[1].info().signature);

        let [sums, terms] = [(); 2].map(|()| allocate(context, device, 16));
        let [first, second] = [(); 2].map(|()| {
            context
                .create_stream(
                    device,
                    crate::backend::StreamOptions {
                        timed: true,
                        ..Default::default()
                    },
                )
                .unwrap()
        });
        let (input, mut output) = ([1, 2, 3, 4], [0; 4]);
        let before = clock::now();
        let start = first.record_event(true).unwrap();
        // SAFETY: all the memory outlives the last wait.
        unsafe {
            let upload = Copy2d::contiguous(terms, input.as_ptr() as usize, 16);
            first.copy(&upload).unwrap();
            first.fill(sums, &5i32.to_ne_bytes(), 4).unwrap();
            for kernel in kernels {
                first.launch(&kernel, &mut launch(sums, terms)).unwrap();
            }
            let end = first.record_event(true).unwrap();
            drop(first);
            second.wait_for_event(&end).unwrap();
            let download = Copy2d::contiguous(output.as_mut_ptr() as usize, sums, 16);
            second.copy(&download).unwrap();
            second.finish().unwrap();
            assert!(end.is_complete().unwrap());
            assert!([before, start.time().unwrap(), end.time().unwrap()].is_sorted());
            for block in [sums, terms] {
                let freed = context.free(Some(device), UsmKind::Device, block as *mut u8, 16);
                freed.unwrap();
            }
        }
        assert_eq!(output, [45, 25, 85, 65]);
    });
}

#[test]
fn a_device_that_uses_host_memory_takes_it_as_an_argument() {
    on_each_device(|context, device| {
        if !backend::Device::behavior(device).uses_host_memory {
            return;
        }
        let program = build(context, device, Format::OpenClC, SOURCE.as_bytes()).unwrap();
        let stream = context.create_stream(device, Default::default()).unwrap();
        let (terms, mut sums) = ([1, 2, 3, 4], [0; 4]);
        let mut launch = launch(sums.as_mut_ptr() as usize, terms.as_ptr() as usize);
        // SAFETY: the arrays outlive the wait.
        unsafe { stream.launch(&add(program), &mut launch) }.unwrap();
        stream.finish().unwrap();
        assert_eq!(sums, [20, 10, 40, 30]);
    });
}

#[test]
fn odd_patterns_fill_device_and_host_memory() {
    on_each_device(|context, device| {
        let stream = context.create_stream(device, Default::default()).unwrap();
        let (mut host, mut seen) = ([0u8; 64], [0u8; 14]);
        let mut targets = vec![allocate(context, device, 64)];
        if backend::Device::behavior(device).uses_host_memory {
            targets.push(host.as_mut_ptr() as usize);
        }
        for target in targets {
            let rows = Copy2d {
                destination: seen.as_mut_ptr() as usize,
                source: target + 1,
                width: 2,
                rows: 7,
                destination_pitch: 2,
                source_pitch: 4,
            };
            // SAFETY: all the memory outlives the wait.
            unsafe {
                stream.fill(target + 1, &[1, 2, 3], 20).unwrap();
                stream.copy(&rows).unwrap();
            }
            stream.record_event(false).unwrap().wait().unwrap();
            assert_eq!(seen, [1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3, 1, 1, 2]);
            seen.fill(0);
        }
    });
}

#[test]
fn a_failed_build_gives_the_compilers_words() {
    on_each_device(|context, device| {
        let source = b"kernel void k() { nonsense = 1; }";
        let error = build(context, device, Format::OpenClC, source)
            .err()
            .unwrap();
        assert_eq!(error.code(), Errc::Build);
        assert!(error.to_string().contains("nonsense"), "{error}");
    });
}
