//! Computes the sine and the cosine of one angle together in PTX, so that it is reduced only once.
//!
//! Until inlining has brought the two calls together, each becomes a call of one pure function that
//! returns both results. LLVM merges those calls, and then each computes only what is used.

use crate::gpu::library::link_needed;
use crate::symbols::calls_of;
use anyhow::Result;
use oxsycl_ir::{Builder, FAST_MATH_APPROXIMATE, Module, Opcode, Place};

/// Its second argument has a bit for each result that is wanted.
const PAIR: &str = "__oxsycl_sine_and_cosine";
const DEFINITION: &str = "
declare TYPE @__nv_sinSUFFIX(TYPE)
declare TYPE @__nv_cosSUFFIX(TYPE)
declare void @__nv_sincosSUFFIX(TYPE, ptr, ptr)
define [2 x TYPE] @NAME(TYPE %x, i32 %wanted) noinline nounwind willreturn memory(none) {
  %results = alloca [2 x TYPE]
  %second = getelementptr TYPE, ptr %results, i32 1
  switch i32 %wanted, label %both [i32 1, label %sine  i32 2, label %cosine]
sine:
  %s = call TYPE @__nv_sinSUFFIX(TYPE %x)
  store TYPE %s, ptr %results
  br label %done
cosine:
  %c = call TYPE @__nv_cosSUFFIX(TYPE %x)
  store TYPE %c, ptr %second
  br label %done
both:
  call void @__nv_sincosSUFFIX(TYPE %x, ptr %results, ptr %second)
  br label %done
done:
  %pair = load [2 x TYPE], ptr %results
  ret [2 x TYPE] %pair
}";
/// Each type, with the suffix of its functions.
const TYPES: [(&str, &str); 2] = [("float", "f"), ("double", "")];

/// Runs before libdevice is linked in.
pub fn plan(module: &Module) -> Result<()> {
    for (ty, suffix) in TYPES {
        let calls = ["sin", "cos"].map(|name| {
            let function = module.function(&format!("__nv_{name}{suffix}"));
            let mut calls = function.map(calls_of).unwrap_or_default();
            calls.retain(|call| call.fast_math() & FAST_MATH_APPROXIMATE == 0);
            calls
        });
        if calls.iter().any(Vec::is_empty) {
            continue;
        }
        let (name, both) = (
            PAIR.to_owned() + suffix,
            module.context().int(32).const_int(3),
        );
        let angle = calls[0][0].ty();
        let pair = module.declare(&name, angle.array(2).function(&[angle, both.ty()]));
        for (index, calls) in (0..).zip(calls) {
            for call in calls {
                let b = Builder::before(call);
                let results = b.call(pair, &[call.operand(0), both]);
                call.replace_uses_with(b.extract_value(results, index));
                call.erase();
            }
        }
        let text = DEFINITION.replace("TYPE", ty).replace("SUFFIX", suffix);
        link_needed(module, text.replace("NAME", &name).as_bytes())?;
    }
    Ok(())
}

/// Runs after inlining.
pub fn lower(module: &Module) -> Result<()> {
    let pair_of = |(_, suffix): &(&str, &str)| module.function(&(PAIR.to_owned() + suffix));
    let pairs: Vec<_> = TYPES.iter().filter_map(pair_of).collect();
    for &pair in &pairs {
        for call in calls_of(pair) {
            let wanted = call.users().into_iter().fold(0, |wanted, user| {
                match user.is(Opcode::ExtractValue) {
                    true => wanted | 1 << user.indices()[0],
                    false => 3,
                }
            });
            call.set_operand(1, call.operand(1).ty().const_int(wanted));
        }
        pair.remove_attribute(Place::Function, "noinline");
        pair.add_attribute(Place::Function, "alwaysinline", 0);
    }
    if !pairs.is_empty() {
        module.run_passes("always-inline,function(sroa)", None)?;
    }
    Ok(())
}
