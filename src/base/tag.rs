//! The first field of every object that C holds a handle to, so that a handle's kind can be checked.

use num_enum::TryFromPrimitive;

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromPrimitive)]
pub enum Kind {
    Error,
    Platform,
    Device,
    Context,
    Queue,
    Event,
    Handler,
    Buffer,
    Accessor,
    Kernel,
    KernelId,
    Bundle,
    DeviceImage,
    Graph,
    ExecutableGraph,
    MemoryPool,
    DynamicParameter,
}

impl Kind {
    /// The name for messages, with its article.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "an error",
            Self::Platform => "a platform",
            Self::Device => "a device",
            Self::Context => "a context",
            Self::Queue => "a queue",
            Self::Event => "an event",
            Self::Handler => "a handler",
            Self::Buffer => "a buffer",
            Self::Accessor => "an accessor",
            Self::Kernel => "a kernel",
            Self::KernelId => "a kernel id",
            Self::Bundle => "a bundle",
            Self::Graph => "a graph",
            Self::ExecutableGraph => "an executable graph",
            Self::DeviceImage => "a device image",
            Self::MemoryPool => "a memory pool",
            Self::DynamicParameter => "a dynamic parameter",
        }
    }
}

const MAGIC: u64 = u64::from_be_bytes(*b"oxSYCL\x01\0");

#[repr(transparent)]
#[derive(Debug)]
pub struct Tag(u64);

impl Tag {
    pub const fn new(kind: Kind) -> Self {
        Self(MAGIC | kind as u64)
    }

    /// The kind that an object's first eight bytes name, if they are a tag.
    #[inline]
    pub fn kind_of(word: u64) -> Option<Kind> {
        Kind::try_from(u8::try_from(word ^ MAGIC).ok()?).ok()
    }
}

impl Drop for Tag {
    fn drop(&mut self) {
        // SAFETY: a write to our own field. Volatile, so that a released handle is usually refused.
        unsafe { std::ptr::write_volatile(&mut self.0, 0) }
    }
}
