//! Lowers failed assertions, for which SPIR-V has no instruction.
//!
//! A kernel that can fail takes a *failure word* (see [`oxsycl_image::Entry::assertions`]). A
//! work-item that fails stores the number of its assertion there, and stops. The messages go into
//! the image's table, so the code holds no text.
//!
//! This runs after optimisation, so an assertion that always holds costs nothing.

mod calls;
mod checkpoints;
mod regions;

use super::Spirv;
use crate::common::GLOBAL_SPACE;
use crate::common::failures::ASSERT_FAIL;
use crate::generator::SPIR_KERNEL;
use crate::gpu::{local_memory, wrapper};
use crate::program::Program;
use crate::symbols::{calls_of, function};
use anyhow::Result;
use calls::Callers;
use checkpoints::without_end;
use oxsycl_image::Assertion;
use oxsycl_ir::{Block, Builder, Module, Opcode, Place, Predicate, Value};

/// Removes code that only chose the text of a failure. It would keep the text in the image.
const DROP_TEXTS: &str = "adce";

/// Has the optimiser leave each failure at the end of a block of its own. If it merged two, their
/// texts would not be constants.
pub fn keep_apart(module: &Module) {
    if let Some(handler) = module.function(ASSERT_FAIL) {
        handler.add_attribute(Place::Function, "nomerge", 0);
        handler.add_attribute(Place::Function, "noreturn", 0);
    }
}

pub fn lower(program: &mut Program) -> Result<()> {
    let module = &program.module;
    let handler = module
        .function(ASSERT_FAIL)
        .filter(|it| it.is_declaration());
    let Some(handler) = handler.filter(|&it| !calls_of(it).is_empty()) else {
        return Ok(());
    };
    let failing = calls::inline_into_kernels(module, handler)?;

    // Recursive and virtual functions remain. They get the address of the word from a variable
    // that each kernel sets when it starts.
    let is_shared =
        |code: &Value| failing.contains(*code) && code.calling_convention() != SPIR_KERNEL;
    let shared = Vec::from_iter(module.functions().into_iter().filter(is_shared));
    let (long, mut shared_messages) = (module.context().int(64), Vec::new());
    let saved = local_memory::define(module, "__oxsycl_failure_word", long).set_alignment(8);
    let global = module.context().pointer(GLOBAL_SPACE);
    for code in shared {
        let word = |b: &Builder| b.cast(Opcode::IntToPtr, b.load(long, saved), global);
        let failure = Failure {
            handler,
            failing: &failing,
            word: &word,
        };
        return_from(&failure.lower(code, &mut shared_messages));
        module.run_function_passes(code, DROP_TEXTS, None)?;
    }

    for (kernel, _) in &mut program.kernels {
        if !failing.contains(function(module, kernel.symbol())) {
            continue;
        }
        let (code, word) = wrapper::add_failure_word(module, &Spirv, kernel);
        let messages = &mut kernel.record.entry.assertions;
        let calls_shared = |call: Value| call.callee() != Some(handler) && failing.leads_on(call);
        if code.instructions().into_iter().any(calls_shared) {
            messages.clone_from(&shared_messages);
            let b = Builder::at_start(code.entry_block());
            b.store(b.cast(Opcode::PtrToInt, word, long), saved);
        }
        let failure = Failure {
            handler,
            failing: &failing,
            word: &|_| word,
        };
        let stops = failure.lower(code, messages);
        checkpoints::leave_from(module, code, &stops)?;
        module.run_function_passes(code, DROP_TEXTS, None)?;
    }
    Ok(module.run_passes("globaldce", None)?)
}

struct Failure<'a> {
    handler: Value,
    failing: &'a Callers,
    /// Builds the address of the failure word.
    word: &'a dyn Fn(&Builder) -> Value,
}

impl Failure<'_> {
    /// Makes a function report its failures, and adds their messages. Returns its *stops*: the
    /// blocks, each ending in `unreachable`, where a work-item must not go on.
    fn lower(&self, code: Value, messages: &mut Vec<String>) -> Vec<Block> {
        code.remove_attribute(Place::Function, "noreturn");
        let mut calls = code.instructions();
        calls.retain(|&call| self.failing.leads_on(call));
        let lower = |call: Value| match call.callee() == Some(self.handler) {
            true => self.report(call, messages),
            false => self.check_after(call),
        };
        calls.into_iter().map(lower).collect()
    }

    fn report(&self, call: Value, messages: &mut Vec<String>) -> Block {
        let message = Assertion {
            condition: call.operand(0).as_string(),
            file: call.operand(1).as_string(),
            line: call.operand(2).as_uint().unwrap_or(0),
            function: call.operand(3).as_string(),
        };
        let message = message.to_string();
        let known = messages.iter().position(|known| *known == message);
        let position = known.unwrap_or(messages.len());
        messages.extend(known.is_none().then_some(message));

        let (stop, b) = (call.block(), Builder::before(call));
        let number = b.context().int(32).const_int(position as i64 + 1);
        b.store(number, (self.word)(&b)).set_alignment(4);
        call.erase();
        stop
    }

    /// A function that fails returns zero, which its caller must not use.
    fn check_after(&self, call: Value) -> Block {
        call.remove_attribute(Place::Function, "noreturn");
        let (rest, next) = (call.block(), call.next().expect("a call ends no block"));
        let (head, stop) = (rest.split_before(next), rest.function().append_block(""));
        Builder::at_end(stop).unreachable();
        let b = without_end(head);
        let int = b.context().int(32);
        let number = b
            .load(int, (self.word)(&b))
            .set_alignment(4)
            .make_volatile();
        b.branch_if(b.compare(Predicate::Ne, number, int.zero()), stop, rest);
        stop
    }
}

fn return_from(stops: &[Block]) {
    for &stop in stops {
        let result = stop.function().value_type().parts()[0];
        without_end(stop).ret((!result.is_void()).then(|| result.zero()));
    }
}
