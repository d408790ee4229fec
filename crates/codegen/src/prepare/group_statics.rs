//! Turns each `work_group_static` variable into a request for static local memory.
//!
//! The variable may be global, or may be on the stack because it was declared without `static`.
//! Either way all its uses in a kernel mean one object. So each request names a *key*, a number
//! that stands for the declaration. This runs before any inlining, which would copy a
//! variable on the stack, and before linking, which renames the type that marks it.

use crate::generator::Conventions;
use crate::{names, raw};
use oxsycl_cpu_lowering::GROUP_STATIC;
use oxsycl_ir::{Builder, Linkage, Module, Opcode, Type, TypeKind, Value};

/// The type of a zero-size member of every `work_group_static`.
const MARK: &str = "struct.sycl::ox_v2::detail::group_static_mark";
/// Programs cast arrays of bytes to types as wide as this.
const WIDEST_ACCESS: u64 = 16;

/// Whether the type is a `work_group_static`, or an array of them.
fn is_marked(ty: Type, depth: u32) -> bool {
    match ty.kind() {
        TypeKind::Array(0) => raw::struct_name(ty.element()) == MARK,
        TypeKind::Array(_) => is_marked(ty.element(), depth),
        TypeKind::Struct if depth > 0 => ty.parts().into_iter().any(|p| is_marked(p, depth - 1)),
        _ => false,
    }
}

/// `unit` tells this unit's private declarations from those of others.
pub fn replace_variables(module: &Module, conventions: Conventions, unit: &str) {
    let object = |variable: Value, ty: Type, owner: Value, index: usize| {
        let is_private = matches!(owner.linkage(), Linkage::Internal | Linkage::Private);
        let scope = if is_private { unit } else { "" };
        let size = module.size_of(ty);
        let widest = size.next_power_of_two().min(WIDEST_ACCESS);
        let alignment = widest.max(variable.alignment().into());
        let key = names::hash([scope, &owner.name(), &index.to_string()]);
        Object {
            module,
            conventions,
            arguments: [size, alignment, key].map(|n| module.context().int(64).const_int(n as i64)),
        }
    };
    for global in module.variables() {
        if is_marked(global.value_type(), 2) {
            object(global, global.value_type(), global, 0).replace_constant(global);
        }
    }
    for function in module.functions() {
        let mut variables = function.instructions();
        variables.retain(|i| i.is(Opcode::Alloca) && is_marked(i.allocated_type(), 2));
        for (index, variable) in variables.into_iter().enumerate() {
            let object = object(variable, variable.allocated_type(), function, index);
            object.replace_alloca(variable);
        }
    }
}

struct Object<'a> {
    module: &'a Module,
    conventions: Conventions,
    arguments: [Value; 3],
}

impl Object<'_> {
    fn request(&self, b: &Builder) -> Value {
        let pointer = b.context().pointer(self.conventions.generic_space);
        let convention = self.conventions.function;
        b.call_named(
            self.module,
            GROUP_STATIC,
            convention,
            pointer,
            &self.arguments,
        )
    }

    /// Rewrites the instructions that use `constant`, which is the variable or an address in it.
    /// Any use that remains is later reported as one of a host variable.
    fn replace_constant(&self, constant: Value) {
        for user in constant.users() {
            if user.is_constant() {
                if matches!(user.opcode(), Some(Opcode::Gep | Opcode::AddrSpaceCast)) {
                    self.replace_constant(user);
                }
            } else if constant.ty().kind() == TypeKind::Pointer(self.conventions.generic_space) {
                let b = Builder::at_start(user.block().function().entry_block());
                let uses = (0..user.operand_count()).filter(|&at| user.operand(at) == constant);
                uses.for_each(|at| user.set_operand(at, self.rebuild(&b, constant)));
            }
        }
    }

    /// Computes a constant address from a request. The result is a generic pointer.
    fn rebuild(&self, b: &Builder, constant: Value) -> Value {
        if constant.is_variable() {
            return self.request(b);
        }
        let base = self.rebuild(b, constant.operand(0));
        match constant.opcode() {
            Some(Opcode::Gep) => b.gep(constant.gep_source_type(), base, &constant.operands()[1..]),
            _ => base,
        }
    }

    fn replace_alloca(&self, variable: Value) {
        drop_initialisers(variable);
        let address = self.request(&Builder::before(variable));
        // In SPIR-V, Clang uses the variable only through a cast to a generic pointer.
        for user in variable.users() {
            if user.is(Opcode::AddrSpaceCast) {
                user.replace_uses_with(address);
                user.erase();
            }
        }
        if variable.ty() == address.ty() {
            variable.replace_uses_with(address);
        }
        if variable.users().is_empty() {
            variable.erase();
        }
    }
}

/// Removes the lifetime markers, and the clearing that `{}` asks for, which every work-item would
/// repeat. The user's own accesses all go through member functions.
fn drop_initialisers(pointer: Value) {
    for user in pointer.users() {
        if user.is(Opcode::AddrSpaceCast) {
            drop_initialisers(user);
        } else if user.callee().is_some_and(Value::is_intrinsic) && user.ty().is_void() {
            user.erase();
        }
    }
}
