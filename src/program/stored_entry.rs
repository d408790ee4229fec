//! Tests that the cache entry written by release 1.0 is still found. The driver is a mock, so that
//! the key is the same on every machine.

use super::built_program::BuiltProgram;
use crate::backend::{self, Code, Discovery, Entry, Format, Value};
use crate::base::abi::{BackendKind, DeviceInfo, PlatformInfo, UsmKind};
use crate::base::cache::DiskCache;
use crate::base::error::Result;
use crate::platform::Context;
use crate::platform::catalog::Catalog;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A mock of a backend, its platform, its device and their context. It can only build.
struct Driver;

/// The format and the bytes that the driver was given.
struct Program(Format, Vec<u8>);

impl backend::Backend for Driver {
    fn kind(&self) -> BackendKind {
        BackendKind::Plugin
    }
    fn name(&self) -> &str {
        "fixed"
    }
    fn formats(&self) -> &[Format] {
        &[Format::OpenClC]
    }
    fn discover(&self) -> Discovery {
        Discovery {
            platforms: vec![Arc::new(Driver)],
            notes: Vec::new(),
        }
    }
}

impl backend::Platform for Driver {
    fn info(&self, key: PlatformInfo) -> String {
        format!("platform text {}", key as u32)
    }
    fn devices(&self) -> Vec<Arc<dyn backend::Device>> {
        vec![Arc::new(Driver)]
    }
    fn create_context(&self, _: &[&dyn backend::Device]) -> Result<Arc<dyn backend::Context>> {
        Ok(Arc::new(Driver))
    }
}

impl backend::Device for Driver {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        Ok(match key as u32 {
            number @ ..100 => Value::Text(format!("device text {number}")),
            100..200 => Value::List(vec![1; 3]),
            _ => Value::Number(1),
        })
    }
    fn accepts(&self, format: Format) -> bool {
        format == Format::OpenClC
    }
    fn behavior(&self) -> backend::Behavior {
        Default::default()
    }
}

type Device<'a> = &'a dyn backend::Device;

impl backend::Context for Driver {
    fn allocate(&self, _: Option<Device>, _: UsmKind, _: usize, _: usize) -> Result<*mut u8> {
        unreachable!()
    }
    unsafe fn free(&self, _: Option<Device>, _: UsmKind, _: *mut u8, _: usize) -> Result<()> {
        unreachable!()
    }
    fn create_stream(
        &self,
        _: Device,
        _: backend::StreamOptions,
    ) -> Result<Box<dyn backend::Stream>> {
        unreachable!()
    }
    fn build(&self, _: Device, code: &Code<'_>) -> Result<Arc<dyn backend::Program>> {
        Ok(Arc::new(Program(code.format, code.bytes.to_vec())))
    }
}

impl backend::Program for Program {
    fn kernel_names(&self) -> Result<Option<Vec<String>>> {
        unreachable!()
    }
    fn kernel(self: Arc<Self>, _: &Entry) -> Result<Arc<dyn backend::Kernel>> {
        unreachable!()
    }
    fn function(&self, _: &str) -> Result<Option<u64>> {
        unreachable!()
    }
    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(Some([b"built\0from ", &self.1[..]].concat()))
    }
    fn log(&self) -> String {
        format!("a remark on {:?}", self.0)
    }
}

fn build(folder: PathBuf) -> Arc<BuiltProgram> {
    let catalog = Catalog::new(vec![Box::new(Driver)], "").unwrap();
    let context = Context::new(catalog.devices(), None).unwrap();
    let code = Code {
        format: Format::OpenClC,
        bytes: b"source",
        symbols: &[],
        options: &["-DA=1".into()],
        includes: &[("a.h".into(), "header".into())],
    };
    let limit = u64::MAX;
    let cache = Some(DiskCache {
        folder,
        limit,
        trace: |_| {},
    });
    BuiltProgram::build_with(cache, &context, &context.devices[0], &code, "a test").unwrap()
}

#[test]
fn the_entry_of_release_1_0_is_found_and_read_whole() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("capi-tests/baseline/stored/cache");
    // A checkout may be writable by others, and then the cache would not trust it.
    let private = |mode| Permissions::from_mode(mode);
    let copy = tempfile::tempdir().unwrap();
    fs::set_permissions(&copy, private(0o700)).unwrap();
    for entry in fs::read_dir(stored).unwrap().map(|entry| entry.unwrap()) {
        let path = copy.path().join(entry.file_name());
        fs::copy(entry.path(), &path).unwrap();
        fs::set_permissions(path, private(0o600)).unwrap();
    }
    let program = build(copy.path().into());
    let given: &dyn std::any::Any = &*program.backend;
    let Program(format, bytes) = given.downcast_ref().unwrap();
    assert_eq!(*format, Format::DeviceBinary);
    assert_eq!(bytes, b"built\0from source");
    assert_eq!(program.log, "a remark on OpenClC");
}
