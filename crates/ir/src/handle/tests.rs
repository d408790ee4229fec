use super::Handle;
use crate::{Block, Builder, Context, Module, Value};
use std::panic::{AssertUnwindSafe, catch_unwind};

const CODE: &str = "
@unused = internal global i32 0
define internal void @uncalled() {
  ret void
}
define i32 @f(i32 %n) {
entry:
  %same = add i32 %n, 0
  br label %done
done:
  ret i32 %same
}";

fn parse() -> (Module, Value) {
    let module = Module::parse(Context::new(), CODE.as_bytes()).unwrap();
    let function = module.function("f").unwrap();
    (module, function)
}

#[track_caller]
fn assert_caught<T>(action: impl FnOnce() -> T) {
    let panic = catch_unwind(AssertUnwindSafe(action)).err();
    let panic = panic.expect("the use went unnoticed");
    let message = panic.downcast_ref::<&str>().unwrap();
    assert!(message.starts_with("an erased LLVM value"), "{message}");
}

#[test]
fn a_replaced_value_lasts_until_it_is_erased() {
    let (_module, function) = parse();
    let (sum, parameter) = (function.instructions()[0], function.parameters()[0]);
    sum.replace_uses_with(parameter);
    assert_eq!(sum.name(), "same");
    sum.erase();
    assert_caught(|| sum.name());
    assert_caught(|| sum.erase());
    let builder = Builder::at_start(function.entry_block());
    assert_caught(|| builder.call(function, &[sum]));
    assert_eq!(parameter.name(), "n");
}

#[test]
fn only_what_a_pass_deletes_becomes_unusable() {
    let (module, function) = parse();
    let (sum, done) = (function.instructions()[0], function.blocks()[1]);
    let exit = done.terminator().unwrap();
    let unused = [module.variable("unused"), module.function("uncalled")];
    let passes = "function(instsimplify,simplifycfg),globaldce";
    module.run_passes(passes, None).unwrap();
    assert_caught(|| sum.ty());
    assert_caught(|| done.instructions());
    for global in unused.map(Option::unwrap) {
        assert_caught(|| global.linkage());
    }
    assert_eq!(function.instructions(), [exit]);
}

#[test]
fn the_parts_of_a_function_go_with_it() {
    let (_module, function) = parse();
    let (parameter, entry) = (function.parameters()[0], function.entry_block());
    let sum = function.instructions()[0];
    function.erase();
    assert_caught(|| parameter.ty());
    assert_caught(|| entry.successors());
    assert_caught(|| sum.users());
}

#[test]
fn values_go_with_a_module_that_is_dropped_or_linked() {
    let (module, function) = parse();
    let (copy, linked) = (module.clone(), Module::new(module.context(), ""));
    let (copied, one) = (
        copy.function("f").unwrap(),
        module.context().int(8).const_int(1),
    );
    drop(module);
    assert_caught(|| function.name());
    assert_eq!(copied.name(), "f");
    linked.link(copy).unwrap();
    assert_caught(|| copied.name());
    assert_eq!(one.as_int(), Some(1));
}

#[test]
fn a_builder_needs_the_place_where_it_inserts() {
    let (_module, function) = parse();
    let (sum, spare) = (function.instructions()[0], function.append_block(""));
    let (before, at_end) = (Builder::before(sum), Builder::at_end(spare));
    sum.erase();
    Block::erase_all(&[spare]);
    assert_caught(|| before.unreachable());
    assert_caught(|| at_end.unreachable());
    before.move_to_end(function.append_block(""));
    assert!(before.unreachable().is_instruction());
}

#[test]
fn a_new_value_does_not_pass_for_the_one_that_had_its_address() {
    let (_module, function) = parse();
    let (sum, parameter) = (function.instructions()[0], function.parameters()[0]);
    let mut erased = std::collections::HashMap::new();
    // The allocator soon hands out an address for the second time.
    let reuse = (0..10_000).find_map(|_| {
        let new = Builder::before(sum).add(parameter, parameter);
        let old = erased.insert(new.as_raw(), new).map(|old| (old, new));
        old.or_else(|| {
            new.erase();
            None
        })
    });
    let (old, new) = reuse.expect("an address was used twice");
    assert_caught(|| old.ty());
    assert_caught(|| old == new);
    assert!(old != sum && Handle::new(new.as_raw()) == Handle::new(new.as_raw()));
}
