use super::{Backend, Discovery, Format};
use crate::abi::BackendKind;

struct Driver;

pub fn backend() -> Box<dyn Backend> {
    Box::new(Driver)
}

impl Backend for Driver {
    fn kind(&self) -> BackendKind {
        BackendKind::Opencl
    }
    fn name(&self) -> &str {
        "opencl"
    }
    fn formats(&self) -> &[Format] {
        &[]
    }
    fn discover(&self) -> Discovery {
        Discovery::default()
    }
}
