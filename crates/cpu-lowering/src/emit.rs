//! Helpers that build common pieces of IR: loops, conditions, variables and copies of functions.

use oxsycl_ir::{
    Block, Builder, Linkage, Module, Place, Predicate, Type, Value, adopt_parameters, clone_blocks,
};

/// Cheap passes that tidy a function after it was rewritten.
pub const SIMPLIFY: &str = "sroa<preserve-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm<no-allowspeculation>),adce";

pub trait Emit {
    /// A 64-bit constant.
    fn size(&self, value: u64) -> Value;
    fn new_block(&self, name: &str) -> Block;
    /// A stack slot of the function.
    fn variable(&self, ty: Type) -> Value;
    fn bytes(&self, count: u64, alignment: u32) -> Value;
    fn get(&self, variable: Value) -> Value;
    fn min(&self, a: Value, b: Value) -> Value;
    fn when(&self, condition: Value, then: impl FnOnce());
    /// Builds a loop that runs `body` for `begin`, and then for each further `step` below `end`. If
    /// `body` returns a condition, the loop also ends when that is true. Returns the branch that
    /// closes the loop.
    fn repeat(
        &self,
        begin: Value,
        end: Value,
        step: u64,
        body: impl FnOnce(Value) -> Option<Value>,
    ) -> Value;
    fn call_inline(&self, function: Value, arguments: &[Value]) -> Value;
}

impl Emit for Builder {
    fn size(&self, value: u64) -> Value {
        self.context().int(64).const_int(value as i64)
    }

    fn new_block(&self, name: &str) -> Block {
        self.block().function().append_block(name)
    }

    fn variable(&self, ty: Type) -> Value {
        Builder::at_start(self.block().function().entry_block()).alloca(ty)
    }

    fn bytes(&self, count: u64, alignment: u32) -> Value {
        self.variable(self.context().int(8).array(count))
            .set_alignment(alignment)
    }

    fn get(&self, variable: Value) -> Value {
        self.load(variable.allocated_type(), variable)
    }

    fn min(&self, a: Value, b: Value) -> Value {
        self.intrinsic("llvm.umin", &[a.ty()], &[a, b])
    }

    fn when(&self, condition: Value, then: impl FnOnce()) {
        let (taken, after) = (self.new_block("then"), self.new_block("after"));
        self.branch_if(condition, taken, after);
        self.move_to_end(taken);
        then();
        if self.block().terminator().is_none() {
            self.branch(after);
        }
        self.move_to_end(after);
    }

    fn repeat(
        &self,
        begin: Value,
        end: Value,
        step: u64,
        body: impl FnOnce(Value) -> Option<Value>,
    ) -> Value {
        let (before, head) = (self.block(), self.new_block("loop"));
        self.branch(head);
        self.move_to_end(head);
        let index = self.phi(begin.ty());
        let stop = body(index);
        let next = self.add(index, self.size(step)).set_no_wrap();
        let more = self.compare(Predicate::Ult, next, end);
        let more = stop.map_or(more, |stop| self.and(more, self.not(stop)));
        index.add_incoming(begin, before);
        index.add_incoming(next, self.block());
        let after = self.new_block("done");
        let latch = self.branch_if(more, head, after);
        self.move_to_end(after);
        latch
    }

    fn call_inline(&self, function: Value, arguments: &[Value]) -> Value {
        let call = self.call(function, arguments);
        call.add_attribute(Place::Function, "alwaysinline", 0);
        call
    }
}

/// An internal function with the target and floating-point settings of `model`.
pub fn function_like(module: &Module, model: Value, name: &str, signature: Type) -> Value {
    let function = module.add_function(name, signature);
    function.set_linkage(Linkage::Internal);
    function.copy_attributes(Place::Function, model, Place::Function);
    let particular = [
        "alwaysinline",
        "convergent",
        "memory",
        "nofree",
        "optnone",
        "noinline",
        "noreturn",
        "nosync",
        "speculatable",
        "willreturn",
    ];
    for attribute in particular {
        function.remove_attribute(Place::Function, attribute);
    }
    function.remove_string_attribute("min-legal-vector-width");
    function
}

pub fn copy_function(module: &Module, original: Value) -> Value {
    let copy = function_like(module, original, &original.name(), original.value_type());
    clone_blocks(
        &original.blocks(),
        copy,
        &mut adopt_parameters(copy, original),
    );
    copy
}

/// Removes the alias information that inlined `restrict` parameters left. It holds within one call
/// by one work-item, but not once the code is cut at barriers or runs for several work-items.
pub fn drop_alias_scopes(function: Value) {
    for instruction in function.instructions() {
        let intrinsic = instruction.callee().and_then(Value::intrinsic_name);
        if intrinsic.as_deref() == Some("llvm.experimental.noalias.scope.decl") {
            instruction.erase();
        } else {
            instruction.set_metadata("alias.scope", None);
            instruction.set_metadata("noalias", None);
        }
    }
}
