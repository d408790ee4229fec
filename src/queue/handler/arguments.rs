//! A kernel's arguments, whether described within its object or set one by one.

use super::object::Slot;
use crate::backend::{Argument, HostKernel, Parameter, Signature};
use crate::base::abi::ArgumentKind;
use crate::base::error::Result;
use crate::memory::Accessor;
use crate::program::BuiltKernel;
use crate::queue::{DynamicParameter, Handler, Object};
use crate::{ensure, error};
use std::alloc::Layout;
use std::sync::Arc;

/// No device takes nearly as many.
pub const MOST_ARGUMENTS: usize = 4096;
/// Of the widest vector type.
const WIDEST: usize = 128;
const WORD: usize = size_of::<usize>();

#[derive(Clone)]
pub enum ArgumentValue {
    Bytes(Vec<u8>),
    Pointer(usize),
    /// With a byte offset into its buffer.
    Accessor(Arc<Accessor>, usize),
    /// So many bytes of local memory.
    Local(usize),
}

impl Object {
    /// Adds a description. `accessor` turns the word of an accessor argument into its object.
    pub fn describe(
        &mut self,
        argument: Argument,
        accessor: impl FnOnce(usize) -> Result<Arc<Accessor>>,
    ) -> Result<()> {
        let Argument { kind, size, offset } = argument;
        let (index, whole) = (self.kernel.arguments.len(), self.kernel.size());
        let size = if kind == ArgumentKind::Value {
            size
        } else {
            WORD
        };
        ensure!(
            index < MOST_ARGUMENTS && offset.checked_add(size).is_some_and(|end| end <= whole),
            KernelArgument,
            "argument {index} is {size} bytes at offset {offset}, which is outside the object's {whole} bytes"
        );
        if kind == ArgumentKind::Accessor {
            let accessor = accessor(self.kernel.word(offset))?;
            self.slots.push(Slot {
                offset,
                addend: 0,
                accessor,
            });
        }
        self.kernel.arguments.push(argument);
        Ok(())
    }
}

impl Handler {
    /// # Safety
    /// A pointer in `value`, even one given as bytes, is valid for what the kernel does with it
    /// until the command completes.
    pub unsafe fn set_argument(&mut self, index: usize, value: ArgumentValue) -> Result<()> {
        ensure!(
            index < MOST_ARGUMENTS,
            KernelArgument,
            "no kernel has an argument {index}"
        );
        if let ArgumentValue::Accessor(accessor, offset) = &value {
            let size = accessor.range.len();
            ensure!(
                *offset <= size,
                KernelArgument,
                "argument {index} starts at byte {offset} of a buffer that has only {size}"
            );
            self.require(accessor)?;
        }
        let arguments = &mut self.launch.arguments;
        if arguments.len() <= index {
            arguments.resize_with(index + 1, || None);
        }
        arguments[index] = Some(value);
        Ok(())
    }

    /// # Safety
    /// As for `set_argument`, for each value that the parameter is given.
    pub unsafe fn set_dynamic_argument(
        &mut self,
        index: usize,
        parameter: &Arc<DynamicParameter>,
    ) -> Result<()> {
        ensure!(
            self.queue()?.recording_for(&self.waits)?.is_some(),
            Invalid,
            "a dynamic parameter is only for the command groups of a graph; give this launch the value itself"
        );
        let (value, argument) = parameter.bind(index);
        // SAFETY: the caller's promise.
        unsafe { self.set_argument(index, value) }?;
        self.launch.dynamic.push(argument);
        Ok(())
    }

    /// Requires the object's accessor arguments, and gives its local arguments their memory.
    #[inline]
    pub(super) fn read_arguments(&mut self, object: &mut Object) -> Result<()> {
        for index in 0..object.kernel.arguments.len() {
            let Argument { kind, size, offset } = object.kernel.arguments[index];
            match kind {
                ArgumentKind::Local => {
                    let start = self.add_local_memory(size, natural_alignment(size))?;
                    object.kernel.set_word(offset, start);
                }
                ArgumentKind::Accessor => {
                    for slot in object.slots.iter().filter(|slot| slot.offset == offset) {
                        self.require(&slot.accessor)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Lays the arguments that were set one by one out as an object.
    pub(super) fn pack_arguments(&mut self, built: &BuiltKernel) -> Result<Object> {
        let (mut bytes, mut arguments, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        for (index, value) in self.launch.arguments.drain(..).enumerate() {
            let word = |word: usize| word.to_ne_bytes().to_vec();
            let (kind, size, contents, accessor) =
                match value.ok_or_else(|| missing(built, index))? {
                    ArgumentValue::Bytes(bytes) => (ArgumentKind::Value, bytes.len(), bytes, None),
                    ArgumentValue::Pointer(address) => {
                        (ArgumentKind::Pointer, WORD, word(address), None)
                    }
                    ArgumentValue::Local(size) => (ArgumentKind::Local, size, word(0), None),
                    ArgumentValue::Accessor(accessor, addend) => (
                        ArgumentKind::Accessor,
                        WORD,
                        word(0),
                        Some((accessor, addend)),
                    ),
                };
            let offset = bytes
                .len()
                .next_multiple_of(natural_alignment(contents.len()));
            bytes.resize(offset, 0);
            bytes.extend(contents);
            arguments.push(Argument { kind, size, offset });
            slots.extend(accessor.map(|(accessor, addend)| Slot {
                offset,
                addend,
                accessor,
            }));
        }
        let sizes = arguments
            .iter()
            .filter(|argument| argument.kind == ArgumentKind::Value);
        let alignment = sizes
            .map(|value| natural_alignment(value.size))
            .fold(WORD, usize::max);
        let layout = Layout::from_size_align(bytes.len(), alignment)
            .map_err(|_| error!(KernelArgument, "the arguments are too large"))?;
        // SAFETY: `bytes` has the layout's size.
        let mut kernel = unsafe { HostKernel::copied(bytes.as_ptr(), layout)? };
        kernel.arguments = arguments.into();
        let mut object = Object { kernel, slots };
        self.read_arguments(&mut object)?;
        Ok(object)
    }
}

/// The most that a type of this size, or an array of them, can need.
fn natural_alignment(size: usize) -> usize {
    1 << (size | WIDEST).trailing_zeros()
}

fn missing(built: &BuiltKernel, index: usize) -> crate::base::error::Error {
    error!(
        KernelArgument,
        "argument {index} of kernel {} is not set; set it with set_arg or set_args", built.name
    )
}

/// Compares the object with what the kernel's code takes.
#[inline]
pub(super) fn check(object: &HostKernel, built: &BuiltKernel) -> Result<()> {
    let name = &built.name;
    let parameters = match &built.code.info().signature {
        Signature::Unknown => return Ok(()),
        Signature::List(parameters) => parameters,
        Signature::Object { size, .. } => {
            let given = object.size();
            ensure!(
                given == *size,
                KernelArgument,
                "kernel {name} takes an object of {size} bytes, and was given one of {given}"
            );
            return Ok(());
        }
    };
    let (given, wanted) = (object.arguments.len(), parameters.len());
    if given < wanted {
        return Err(missing(built, given));
    }
    ensure!(
        given == wanted,
        KernelArgument,
        "kernel {name} takes {wanted} arguments, and was given {given}"
    );
    for (index, (argument, parameter)) in object.arguments.iter().zip(parameters).enumerate() {
        // Some formats do not tell pointers from other words, and C++ passes a pointer by value.
        let fits = match (*parameter, argument.kind) {
            (Parameter::Unknown, _) => true,
            (Parameter::Value { size }, ArgumentKind::Value) => size == argument.size,
            (Parameter::Value { size }, _) => size == WORD,
            (Parameter::Pointer, ArgumentKind::Value) => argument.size == WORD,
            (Parameter::Pointer, kind) => kind != ArgumentKind::Local,
            (Parameter::Local, kind) => kind == ArgumentKind::Local,
        };
        if !fits {
            let wanted = match parameter {
                Parameter::Value { size } => format!("a value of {size} bytes"),
                Parameter::Local => "local memory".into(),
                _ => "a pointer or an accessor".into(),
            };
            let given = match argument.kind {
                ArgumentKind::Value => format!("a value of {} bytes", argument.size),
                ArgumentKind::Local => "local memory".into(),
                ArgumentKind::Accessor => "an accessor".into(),
                _ => "a pointer".into(),
            };
            return Err(error!(
                KernelArgument,
                "argument {index} of kernel {name} must be {wanted}, and is {given}"
            ));
        }
    }
    Ok(())
}
