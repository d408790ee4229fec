//! A plug-in's streams and native events. The plug-in interface calls an event a marker.

use super::context::{Kernel, takes_object};
use super::result;
use crate::backend::shared::arguments::{self, Argument};
use crate::backend::shared::tiles::Bounds;
use crate::backend::shared::{fill, own};
use crate::backend::{self, Copy2d, Launch};
use crate::base::abi::{ArgumentKind, Shape};
use crate::base::clock;
use crate::base::error::Result;
use oxsycl_plugin::abi_stable::std_types::RVec;
use oxsycl_plugin::{self as abi, MarkerBox, StreamBox};
use std::sync::{Arc, OnceLock};

pub struct Stream(pub StreamBox);

/// A plug-in's marker and its time, which must not change once it has been read.
struct NativeEvent(MarkerBox, OnceLock<Result<u64>>);

impl backend::Stream for Stream {
    unsafe fn launch(&self, kernel: &Arc<dyn backend::Kernel>, launch: &mut Launch) -> Result<()> {
        let Kernel { handle, entry, .. } = own(&**kernel);
        // Boxed before any address is taken, since a small object lies inside its launch.
        let object = launch.object.take();
        let kept = Box::new((Launch { object, ..*launch }, kernel.clone()));
        let (mut arguments, grid) = (RVec::new(), launch.grid);
        arguments::for_each(entry, &kept.0, &Bounds::default(), |_, argument| {
            let (kind, at, size) = match argument {
                Argument::Value(at, size) => (ArgumentKind::Value, at, size),
                Argument::Pointer(at, _) => (ArgumentKind::Pointer, at, size_of::<usize>()),
                Argument::Local(at, size) => (ArgumentKind::Local, at, size),
            };
            let (kind, address) = (kind as u32, at as usize);
            arguments.push(abi::Argument {
                kind,
                address,
                size,
            });
            Ok(())
        })?;
        let launch = abi::Launch {
            kernel: *handle,
            shape: match grid.shape {
                Shape::SingleTask => abi::Shape::SingleTask,
                Shape::Range => abi::Shape::Range,
                Shape::NdRange => abi::Shape::NdRange,
            },
            dimensions: grid.dimensions,
            global: grid.global,
            local: grid.local,
            offset: grid.offset,
            local_memory: launch.local_memory,
            has_object: takes_object(entry),
            arguments,
            owner: abi::Owner::new(kept),
        };
        // SAFETY: the caller's promise.
        result(unsafe { self.0.launch(launch) })
    }

    unsafe fn copy(&self, copy: &Copy2d) -> Result<()> {
        let (mut runs, size) = fill::runs(copy);
        // SAFETY: the caller's promise.
        runs.try_for_each(|(to, from)| result(unsafe { self.0.copy(to, from, size) }))
    }

    unsafe fn fill(&self, destination: usize, pattern: &[u8], count: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        result(unsafe { self.0.fill(destination, pattern.into(), count) })
    }

    fn prefetch(&self, address: usize, size: usize) -> Result<()> {
        result(self.0.prefetch(address, size))
    }

    fn advise(&self, address: usize, size: usize, advice: i32) -> Result<()> {
        result(self.0.advise(address, size, advice))
    }

    fn record_event(&self, timed: bool) -> Result<Arc<dyn backend::NativeEvent>> {
        Ok(Arc::new(NativeEvent(
            result(self.0.mark(timed))?,
            OnceLock::new(),
        )))
    }

    fn wait_for_event(&self, _: &Arc<dyn backend::NativeEvent>) -> Result<()> {
        unreachable!("a plug-in's device does not claim to wait for events")
    }

    fn finish(&self) -> Result<()> {
        result(self.0.finish())
    }
}

impl backend::NativeEvent for NativeEvent {
    fn is_complete(&self) -> Result<bool> {
        result(self.0.is_complete())
    }

    fn wait(&self) -> Result<()> {
        result(self.0.wait())
    }

    fn time(&self) -> Result<u64> {
        let place = || result(self.0.age()).map(|age| clock::now().saturating_sub(age));
        self.1.get_or_init(place).clone()
    }
}
