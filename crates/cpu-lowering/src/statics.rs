//! Places a kernel's `group_local_memory` and `work_group_static` objects in its *static memory*.

use crate::emit::Emit;
use oxsycl_ir::{Builder, Value};

#[derive(Clone, Debug)]
pub struct Statics {
    /// The bytes that the objects take together, and their alignment.
    pub size: u64,
    pub alignment: u32,
    /// The size and alignment of each object, if each is a variable of its own. AddressSanitizer puts
    /// red zones around those. The static memory then holds only their addresses.
    separate: Vec<(u64, u32)>,
}

impl Default for Statics {
    fn default() -> Self {
        Self {
            size: 0,
            alignment: 1,
            separate: Vec::new(),
        }
    }
}

/// Where an object is, given the static memory.
#[derive(Clone, Copy)]
pub enum Object {
    Inside { offset: u64 },
    Separate { index: usize },
}

impl Object {
    /// Builds its address from `base`, that of the static memory.
    pub fn address(self, b: &Builder, base: Value) -> Value {
        match self {
            Self::Inside { offset } => b.offset(base, offset as i64),
            Self::Separate { index } => b.load(base.ty(), b.offset(base, 8 * index as i64)),
        }
    }
}

impl Statics {
    pub fn add(&mut self, (size, alignment): (u64, u64), is_separate: bool) -> Object {
        let alignment = alignment.max(1) as u32;
        let offset = self.size.next_multiple_of(alignment.into());
        (self.size, self.alignment) = (offset + size, self.alignment.max(alignment));
        if !is_separate {
            return Object::Inside { offset };
        }
        let index = self.separate.len();
        self.separate.push((size, alignment));
        Object::Separate { index }
    }

    /// Builds the static memory on the stack.
    pub fn allocate(&self, b: &Builder) -> Value {
        if self.separate.is_empty() {
            return b.bytes(self.size, self.alignment);
        }
        let addresses = b.bytes(8 * self.separate.len() as u64, 8);
        for (index, &(size, alignment)) in (0..).zip(&self.separate) {
            let object = b.bytes(size, alignment);
            object.set_name("group_local_memory");
            b.store(object, b.offset(addresses, 8 * index));
        }
        addresses
    }
}
