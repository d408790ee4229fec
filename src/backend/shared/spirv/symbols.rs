//! Reads the kernels and exported functions of a SPIR-V module.
//!
//! It also refuses a module that is cut short, since some drivers end the process on one.

use super::text;
use crate::backend::Parameter;
use crate::backend::shared::symbols::{KernelSymbol, Symbols};
use crate::base::error::Result;
use crate::{ensure, error};
use std::collections::{HashMap, HashSet};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
/// Of all kernels together. Entry points may share a function, so a module's size is no bound.
const MOST_PARAMETERS: usize = 1 << 24;

// Opcodes and enumerants, from the SPIR-V specification, section 3.
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_TYPE_VECTOR: u32 = 23;
const OP_TYPE_POINTER: u32 = 32;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_PARAMETER: u32 = 55;
const OP_FUNCTION_END: u32 = 56;
const OP_DECORATE: u32 = 71;
const KERNEL: u32 = 6;
const LOCAL_SIZE: u32 = 17;
const LINKAGE_ATTRIBUTES: u32 = 41;
const EXPORT: u32 = 0;
const UNIFORM_CONSTANT: u32 = 0;
const WORKGROUP: u32 = 4;
const CROSS_WORKGROUP: u32 = 5;

pub fn symbols(bytes: &[u8]) -> Result<Symbols> {
    let damaged = |fault| {
        error!(
            Build,
            "the SPIR-V module {fault}; check it with spirv-val, and build it again"
        )
    };
    let module = read(bytes).map_err(damaged)?;
    let parameters = module.parameter_count();
    ensure!(
        parameters <= MOST_PARAMETERS,
        Build,
        "the kernels of the SPIR-V module have {parameters} parameters in all, and the limit is \
         {MOST_PARAMETERS}; split the module"
    );
    let lacking = || damaged("is cut short, or lacks the function of a kernel");
    module.symbols().ok_or_else(lacking)
}

fn read(bytes: &[u8]) -> std::result::Result<Module, &'static str> {
    let (words, odd) = bytes.as_chunks();
    let words: Vec<u32> = words.iter().copied().map(u32::from_ne_bytes).collect();
    if words.first() != Some(&MAGIC) {
        return Err("does not start with SPIR-V's magic number");
    }
    let cut_short = "is cut short";
    let mut rest = words.get(HEADER_WORDS..).ok_or(cut_short)?;
    let mut module = Module::default();
    while let Some(first) = rest.first() {
        let length = (first >> 16) as usize;
        let operands = rest.get(1..length).ok_or(cut_short)?;
        module.note(first & 0xffff, operands);
        rest = &rest[length..];
    }
    if !odd.is_empty() || module.open.is_some() || module.functions.is_empty() {
        return Err(cut_short);
    }
    Ok(module)
}

/// A module whose kernel calls a function through a pointer, by `SPV_INTEL_function_pointers`.
pub fn indirect_call() -> Vec<u8> {
    let words = |text: &[u8]| {
        let padded = [text, &[0; 4]].concat();
        Vec::from_iter(padded.as_chunks().0.iter().copied().map(u32::from_le_bytes))
    };
    let [
        void,
        signature,
        pointer,
        address,
        callee,
        kernel,
        first,
        second,
        call,
        bound,
    ] = std::array::from_fn(|index| index as u32 + 1);
    let code_section = 5605;
    assemble(
        bound,
        &[
            (17, &[4]),                                   // OpCapability Addresses
            (17, &[6]),                                   // OpCapability Kernel
            (17, &[5603]),                                // OpCapability FunctionPointersINTEL
            (10, &words(b"SPV_INTEL_function_pointers")), // OpExtension
            (14, &[2, 2]),                                // OpMemoryModel Physical64 OpenCL
            (
                OP_ENTRY_POINT,
                &[vec![KERNEL, kernel], words(b"call")].concat(),
            ),
            (19, &[void]),            // OpTypeVoid
            (33, &[signature, void]), // OpTypeFunction
            (OP_TYPE_POINTER, &[pointer, code_section, signature]),
            (5600, &[pointer, address, callee]), // OpConstantFunctionPointerINTEL
            (OP_FUNCTION, &[void, callee, 0, signature]),
            (248, &[first]), // OpLabel
            (253, &[]),      // OpReturn
            (OP_FUNCTION_END, &[]),
            (OP_FUNCTION, &[void, kernel, 0, signature]),
            (248, &[second]),
            (5601, &[void, call, address]), // OpFunctionPointerCallINTEL
            (253, &[]),
            (OP_FUNCTION_END, &[]),
        ],
    )
}

/// `bound` is above every id.
fn assemble(bound: u32, instructions: &[(u32, &[u32])]) -> Vec<u8> {
    let mut words = vec![MAGIC, 0x10000, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(*operands);
    }
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

/// Keys are result ids.
#[derive(Default)]
struct Module {
    entries: Vec<(u32, String)>,
    exports: Vec<(u32, String)>,
    group_sizes: HashMap<u32, [usize; 3]>,
    types: HashMap<u32, Parameter>,
    functions: HashMap<u32, Vec<Parameter>>,
    open: Option<(u32, Vec<Parameter>)>,
}

impl Module {
    fn note(&mut self, opcode: u32, operands: &[u32]) {
        match (opcode, operands) {
            (OP_ENTRY_POINT, &[KERNEL, id, ref name @ ..]) => self.entries.push((id, text(name))),
            (OP_DECORATE, &[id, LINKAGE_ATTRIBUTES, ref name @ .., EXPORT]) => {
                self.exports.push((id, text(name)));
            }
            (OP_EXECUTION_MODE, &[id, LOCAL_SIZE, x, y, z]) => {
                let size = [x, y, z].map(|size| size.max(1) as usize);
                self.group_sizes.insert(id, size);
            }
            (OP_TYPE_INT | OP_TYPE_FLOAT, &[id, bits, ..]) => {
                let size = bits as usize / 8;
                self.types.insert(id, Parameter::Value { size });
            }
            (OP_TYPE_VECTOR, &[id, element, count]) => {
                if let Some(&Parameter::Value { size }) = self.types.get(&element) {
                    let size = size.saturating_mul((count as usize).next_power_of_two());
                    self.types.insert(id, Parameter::Value { size });
                }
            }
            (OP_TYPE_POINTER, &[id, UNIFORM_CONSTANT | CROSS_WORKGROUP, _]) => {
                self.types.insert(id, Parameter::Pointer);
            }
            (OP_TYPE_POINTER, &[id, WORKGROUP, _]) => {
                self.types.insert(id, Parameter::Local);
            }
            (OP_FUNCTION, &[_, id, ..]) => self.open = Some((id, Vec::new())),
            (OP_FUNCTION_PARAMETER, [of_type, _]) => {
                if let Some((_, parameters)) = &mut self.open {
                    parameters.push(*self.types.get(of_type).unwrap_or(&Parameter::Unknown));
                }
            }
            (OP_FUNCTION_END, _) => self.functions.extend(self.open.take()),
            _ => {}
        }
    }

    fn parameter_count(&self) -> usize {
        let functions = self.entries.iter().map(|(id, _)| self.functions.get(id));
        functions.flatten().map(Vec::len).sum()
    }

    fn symbols(mut self) -> Option<Symbols> {
        // Some compilers export a kernel's body as a function of the same name.
        let names: HashSet<_> = self.entries.iter().map(|(_, name)| name).collect();
        let is_function =
            |id: &u32, name: &String| self.functions.contains_key(id) && !names.contains(name);
        self.exports.retain(|(id, name)| is_function(id, name));
        let kernel = |(id, name)| {
            Some(KernelSymbol {
                name,
                parameters: self.functions.get(&id)?.clone(),
                required_group_size: self.group_sizes.get(&id).copied(),
            })
        };
        Some(Symbols {
            kernels: self
                .entries
                .into_iter()
                .map(kernel)
                .collect::<Option<_>>()?,
            functions: self.exports.into_iter().map(|(_, name)| name).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module() -> Vec<u8> {
        let name = |name: &[u8; 4]| u32::from_le_bytes(*name);
        let instructions: &[(u32, &[u32])] = &[
            (OP_ENTRY_POINT, &[KERNEL, 10, name(b"add\0")]),
            (OP_EXECUTION_MODE, &[10, LOCAL_SIZE, 8, 2, 1]),
            (
                OP_DECORATE,
                &[9, LINKAGE_ATTRIBUTES, name(b"aid\0"), EXPORT],
            ),
            (OP_TYPE_FLOAT, &[1, 32]),
            (OP_TYPE_VECTOR, &[2, 1, 3]),
            (OP_TYPE_POINTER, &[3, CROSS_WORKGROUP, 1]),
            (OP_TYPE_POINTER, &[4, WORKGROUP, 1]),
            (OP_FUNCTION, &[0, 9, 0, 0]),
            (OP_FUNCTION_END, &[]),
            (OP_FUNCTION, &[0, 10, 0, 0]),
            (OP_FUNCTION_PARAMETER, &[2, 11]),
            (OP_FUNCTION_PARAMETER, &[3, 12]),
            (OP_FUNCTION_PARAMETER, &[4, 13]),
            (OP_FUNCTION_END, &[]),
        ];
        assemble(14, instructions)
    }

    #[test]
    fn kernels_and_functions_are_told_apart() {
        let vector = Parameter::Value { size: 16 };
        let add = KernelSymbol {
            name: "add".into(),
            parameters: vec![vector, Parameter::Pointer, Parameter::Local],
            required_group_size: Some([8, 2, 1]),
        };
        let symbols = symbols(&module()).unwrap();
        assert_eq!(symbols.kernels, [add]);
        assert_eq!(symbols.functions, ["aid"]);
    }

    #[test]
    fn entry_points_that_share_a_function_cannot_multiply_its_parameters() {
        let entry: (u32, &[u32]) = (OP_ENTRY_POINT, &[KERNEL, 1, u32::from(b'k')]);
        let mut instructions = vec![entry; 50_000];
        instructions.push((OP_FUNCTION, &[0, 1, 0, 0]));
        instructions.resize(100_001, (OP_FUNCTION_PARAMETER, &[2, 3]));
        instructions.push((OP_FUNCTION_END, &[]));
        let message = symbols(&assemble(4, &instructions))
            .unwrap_err()
            .to_string();
        assert!(message.contains("2500000000 parameters"), "{message}");
    }

    #[test]
    fn every_truncation_is_refused() {
        let module = module();
        assert!((0..module.len()).all(|size| symbols(&module[..size]).is_err()));
    }
}
