use super::{Backend, Discovery, Format};
use crate::abi::BackendKind;

struct Driver;

pub fn backend() -> Box<dyn Backend> {
    Box::new(Driver)
}

impl Backend for Driver {
    fn kind(&self) -> BackendKind {
        BackendKind::NativeCpu
    }
    fn name(&self) -> &str {
        "native_cpu"
    }
    fn formats(&self) -> &[Format] {
        &[]
    }
    fn discover(&self) -> Discovery {
        Discovery::default()
    }
}
