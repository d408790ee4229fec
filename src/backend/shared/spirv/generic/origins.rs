//! Finds the generic pointers whose address space is plain to see, and where such knowledge is lost.

use super::super::editor::{Editor, Instruction};
use rspirv::spirv::{Op, StorageClass};
use std::collections::{BTreeSet, HashMap, HashSet};

pub struct Origins {
    /// The type of each value.
    pub types: HashMap<u32, u32>,
    /// The storage class and the pointee of each pointer type.
    pub pointers: HashMap<u32, (StorageClass, u32)>,
    /// The space of each generic pointer that comes from a cast in the same function.
    pub known: HashMap<u32, StorageClass>,
    /// The known pointers to local or private memory that *escape*: they are stored, passed on, or
    /// merged with others.
    pub escaping: HashSet<u32>,
    /// For each function, the spaces of the pointers that escape in it, or in any that is linked to
    /// it by calls. An unknown pointer points into one of these or into global memory.
    pub escaped: HashMap<u32, BTreeSet<StorageClass>>,
}

impl Origins {
    pub fn of(module: &Editor) -> Self {
        let pointer = |operands: &[u32]| match *operands {
            [id, storage, pointee] => Some((id, (StorageClass::from_u32(storage)?, pointee))),
            _ => None,
        };
        let mut origins = Self {
            types: module.value_types(),
            pointers: (module.declarations(Op::TypePointer).filter_map(pointer)).collect(),
            known: HashMap::new(),
            escaping: HashSet::new(),
            escaped: HashMap::new(),
        };
        for each in &module.functions {
            let found = each.result().zip(origins.space_made_by(each));
            origins.known.extend(found);
        }
        origins.find_escapes(module);
        origins
    }

    /// The storage class and the pointee of a value that is a pointer.
    pub fn pointer(&self, value: u32) -> Option<(StorageClass, u32)> {
        self.pointers.get(self.types.get(&value)?).copied()
    }

    pub fn is_generic(&self, value: u32) -> bool {
        matches!(self.pointer(value), Some((StorageClass::Generic, _)))
    }

    fn space_made_by(&self, instruction: &Instruction) -> Option<StorageClass> {
        use Op::*;
        let &[_, result, source, ..] = &instruction.operands[..] else {
            return None;
        };
        match instruction.op() {
            PtrCastToGeneric => Some(self.pointer(source)?.0),
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | Bitcast
            | CopyObject
                if self.is_generic(result) =>
            {
                self.known.get(&source).copied()
            }
            _ => None,
        }
    }

    /// The positions of the operands through which a pointer would escape.
    pub fn exits(&self, instruction: &Instruction) -> std::ops::Range<usize> {
        use Op::*;
        let count = instruction.operands.len();
        let is_known = || (instruction.result()).is_some_and(|id| self.known.contains_key(&id));
        let (start, end) = match instruction.op() {
            ReturnValue => (0, 1),
            Store => (1, 2),
            ConvertPtrToU | CompositeInsert => (2, 3),
            Bitcast if !is_known() => (2, 3),
            Phi | CompositeConstruct | PtrEqual | PtrNotEqual | PtrDiff => (2, count),
            Select | FunctionCall => (3, count),
            _ => (0, 0),
        };
        start.min(count)..end.min(count)
    }

    fn find_escapes(&mut self, module: &Editor) {
        let (mut function, mut linked, mut pending) = (0, HashMap::<_, Vec<_>>::new(), Vec::new());
        for each in &module.functions {
            match (each.op(), &each.operands[..]) {
                (Op::Function, &[_, id, ..]) => function = id,
                (Op::FunctionCall, &[_, _, callee, ..]) => {
                    linked.entry(function).or_default().push(callee);
                    linked.entry(callee).or_default().push(function);
                }
                _ => {}
            }
            for pointer in &each.operands[self.exits(each)] {
                if let Some(&space @ (StorageClass::Workgroup | StorageClass::Function)) =
                    self.known.get(pointer)
                {
                    self.escaping.insert(*pointer);
                    pending.push((function, space));
                }
            }
        }
        while let Some((function, space)) = pending.pop() {
            if self.escaped.entry(function).or_default().insert(space) {
                let others = linked.get(&function).into_iter().flatten();
                pending.extend(others.map(|&other| (other, space)));
            }
        }
    }
}
