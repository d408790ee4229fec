use super::{check_program, note_kernels, target_of};
use crate::common::{checks, constants, failures, variables, vtables};
use crate::marks::{self, Mark};
use crate::unit::Part;
use crate::{DebugInfo, Preparation, prepare};
use oxsycl_ir::Module;
use oxsycl_ir_check::{check, check_owned};

#[test]
fn marks_become_kernel_records() {
    check_owned("prepare", |module| {
        let preparation = Preparation {
            target: target_of(&module),
            unit: Some("unit"),
            debug_info: DebugInfo::None,
        };
        let part = prepare(&module.to_bitcode(), &preparation)?.part;
        let prepared = Module::parse(module.context(), &part.bitcode)?;
        Ok((prepared, serde_json::to_string(&part)?))
    });
}

#[test]
fn a_crash_while_reading_a_source_is_an_error() {
    let preparation = Preparation {
        target: crate::Target::Spirv,
        unit: None,
        debug_info: DebugInfo::None,
    };
    // LLVM's parser runs out of stack.
    let ir = format!("@v = global {}", "{".repeat(4 << 20));
    let error = prepare(ir.as_bytes(), &preparation).err().unwrap();
    let start = "LLVM cannot read the spir64 code that Clang wrote\n  LLVM crashed with SIGSEGV";
    assert!(error.to_string().starts_with(start), "{error}");
}

#[test]
fn kernels_need_what_they_reach() {
    check_program("common/needs", |program| {
        program.add_declared_needs();
        Ok(note_kernels(program, |record| {
            format!(
                "aspects {:?}, constants {:?}",
                record.aspects, record.specialization_constants
            )
        }))
    });
}

#[test]
fn missing_symbols_are_refused() {
    check_program("common/checks", |program| {
        program.host_variables = checks::undefine_host_variables(&program.module);
        checks::all_defined(program, |symbol| symbol.starts_with("supplied"))?;
        Ok(String::new())
    });
}

#[test]
fn merged_code_accepts_the_key_of_each_unit() {
    check("common/constants", |module| {
        // Each function that tests for a key stands for another unit's copy of one constant.
        let part = |function| {
            let &key = marks::numbers(function, marks::CONSTANTS).first()?;
            Some(Part {
                target: target_of(module),
                kernels: Vec::new(),
                exports: Vec::new(),
                imports: Vec::new(),
                variables: Vec::new(),
                shared_reads: constants::shared_reads(&[(
                    function,
                    Mark::Constant { key, name: 1 },
                )]),
                bitcode: Vec::new(),
            })
        };
        let parts: Vec<_> = module.functions().into_iter().filter_map(part).collect();
        constants::join_keys(module, &constants::joined_keys(parts.iter()));
        Ok(String::new())
    });
}

#[test]
fn standard_library_errors_become_assertions() {
    check("common/failures", |module| {
        failures::assert_in_standard_library(module, target_of(module).generator().conventions())?;
        Ok(String::new())
    });
}

#[test]
fn vtables_keep_only_callable_functions() {
    check("common/vtables", |module| {
        vtables::keep_callable_slots(module, target_of(module).generator().conventions());
        Ok(String::new())
    });
}

#[test]
fn device_globals_are_found_by_their_mark() {
    check("common/variables", |module| {
        let unit = module.variable("source_build").is_none().then_some("unit");
        Ok(serde_json::to_string(&variables::find(module, unit)?)?)
    });
}

#[test]
fn cpu_code_refers_to_the_hosts_device_globals() {
    check_program("cpu/variables", |program| {
        program.target.generator().undefine_variables(program);
        Ok(String::new())
    });
}
