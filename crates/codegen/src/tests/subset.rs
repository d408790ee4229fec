//! Puts legalised code through `llc` and `spirv-val`, to show that the subset is a true one.

use super::check_program;
use crate::generator::SPIR_KERNEL;
use crate::gpu::{Gpu, cycles};
use crate::spirv::{Spirv, legalise::legalise, verify};
use anyhow::{Result, bail, ensure};
use oxsycl_ir::{Context, Module};
use oxsycl_ir_check::check;
use std::path::PathBuf;
use std::process::Command;

const TARGET: &str = r#"target triple = "spirv64-unknown-unknown"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-G1"
"#;

fn validate(module: &Module) -> Result<String> {
    module.verify()?;
    if let Some(fault) = module.functions().into_iter().find_map(verify::first_fault) {
        bail!(fault);
    }
    let (folder, image) = (tempfile::tempdir()?, module.clone());
    Spirv.finish(&image)?;
    std::fs::write(folder.path().join("in.bc"), image.to_bitcode())?;
    let llvm =
        PathBuf::from(std::env::var_os("LLVM_SYS_221_PREFIX").unwrap_or("/usr/lib/llvm-22".into()));
    for (tool, arguments) in [
        (llvm.join("bin/llc"), "-O0 -filetype=obj in.bc -o out.spv"),
        ("spirv-val".into(), "out.spv"),
    ] {
        let done = Command::new(tool)
            .args(arguments.split(' '))
            .current_dir(&folder)
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .output()?;
        ensure!(
            done.status.success(),
            "{:.600}",
            String::from_utf8_lossy(&done.stderr)
        );
    }
    Ok(String::new())
}

/// Validates a kernel for each operation. In an operation, `T` is the type of `%a` and `%b`, `B` is
/// that of their comparison, and the result's type comes before the colon.
fn sweep(types: &[&str], operations: &[String]) {
    let failure = |&ty: &&str| {
        let boolean = ty
            .rsplit_once(' ')
            .map_or("i1".to_owned(), |(start, _)| format!("{start} i1>"));
        let kernel = |(index, operation): (usize, &String)| {
            let operation = operation.replace('T', ty).replace('B', &boolean);
            let (result, code) = operation.split_once(": ").expect("it has a type");
            format!(
                "define spir_kernel void @kernel{index}(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {{
                   %a = load {ty}, ptr addrspace(1) %p
                   %b = load {ty}, ptr addrspace(1) %q
                   %x = bitcast i32 %n to float
                   %c = trunc i32 %n to i1
                   %r = {code}
                   store {result} %r, ptr addrspace(1) %p
                   ret void
                 }}\n"
            )
        };
        let kernels: String = operations.iter().enumerate().map(kernel).collect();
        let module =
            Module::parse(Context::new(), format!("{TARGET}{kernels}").as_bytes()).unwrap();
        let error = legalise(&module).and_then(|()| validate(&module)).err()?;
        Some(format!("{ty}: {error:#}"))
    };
    let failures: Vec<_> = types.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Each form, with each of its names in place of `_`.
fn operations(forms: &[(&str, &str)]) -> Vec<String> {
    let each = forms
        .iter()
        .flat_map(|&(form, names)| names.split_whitespace().map(|name| form.replace('_', name)));
    each.collect()
}

#[test]
fn integer_operations_of_any_width_give_valid_spirv() {
    let operations = operations(&[
        (
            "T: _ T %a, %b",
            "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
        ),
        ("B: icmp _ T %a, %b", "eq ult sge"),
        ("T: _ T %a", "freeze"),
        ("T: _ i1 %c, T %a, T %b", "select"),
        ("T: call T @llvm._(T %a)", "bitreverse ctpop"),
        ("T: call T @llvm._(T %a, i1 false)", "abs ctlz cttz"),
        (
            "T: call T @llvm._(T %a, T %b)",
            "smin umax sadd.sat usub.sat sshl.sat ushl.sat",
        ),
        ("T: call T @llvm._(T %a, T %b, T %b)", "fshl fshr"),
        (
            "{T, B}: call {T, B} @llvm._.with.overflow(T %a, T %b)",
            "uadd ssub smul umul",
        ),
    ]);
    sweep(
        &[
            "i1",
            "i8",
            "i24",
            "i64",
            "i129",
            "<2 x i16>",
            "<2 x i1>",
            "<2 x i24>",
            "<1 x i32>",
        ],
        &operations,
    );
}

#[test]
fn conversions_of_any_width_give_valid_spirv() {
    let operations = operations(&[
        ("float: _ T %a to float", "uitofp sitofp"),
        ("T: _ float %x to T", "fptoui fptosi"),
        ("T: call T @llvm._.sat(float %x)", "fptoui fptosi"),
        ("T: _ ptr addrspace(1) %p to T", "ptrtoint"),
        ("ptr addrspace(1): _ T %a to ptr addrspace(1)", "inttoptr"),
        ("i2: call i2 @llvm._(T %a, T %b)", "scmp ucmp"),
    ]);
    sweep(&["i1", "i8", "i40", "i64", "i128"], &operations);
}

#[test]
fn floating_point_intrinsics_give_valid_spirv() {
    let operations = operations(&[
        (
            "T: call T @llvm._(T %a)",
            "acos asin atan canonicalize ceil cos cosh exp exp10 exp2 fabs floor",
        ),
        (
            "T: call T @llvm._(T %a)",
            "log log10 log2 nearbyint rint round roundeven sin sinh sqrt tan tanh trunc",
        ),
        (
            "T: call T @llvm._(T %a, T %b)",
            "atan2 copysign maximum maximumnum maxnum minimum minimumnum minnum pow",
        ),
        ("T: call T @llvm._(T %a, T %b, T %b)", "fma fmuladd"),
        ("T: call T @llvm._(T %a, i32 %n)", "powi"),
        ("B: call B @llvm._(T %a, i32 264)", "is.fpclass"),
        ("{T, T}: call {T, T} @llvm._(T %a)", "modf sincos"),
    ]);
    sweep(
        &["half", "float", "double", "<2 x float>", "<5 x float>"],
        &operations,
    );
    let of_scalars = self::operations(&[
        ("i64: call i64 @llvm._(T %a)", "lrint llrint lround llround"),
        ("T: call T @llvm._(T %a, i32 %n)", "ldexp"),
        ("{T, i32}: call {T, i32} @llvm._(T %a)", "frexp"),
    ]);
    sweep(&["half", "float", "double"], &of_scalars);
}

#[test]
fn reductions_and_casts_of_vectors_give_valid_spirv() {
    let operations = operations(&[
        (
            "i32: call i32 @llvm.vector.reduce._(T %a)",
            "add mul and or xor smin smax umin umax",
        ),
        ("i32: _ T %a, i32 %n", "extractelement"),
        ("T: _ T %a, i32 1, i32 %n", "insertelement"),
        ("T: call T @llvm._(T %a)", "bswap"),
        ("T: _ volatile T, ptr addrspace(1) %q", "load"),
    ]);
    sweep(&["<3 x i32>", "<7 x i32>"], &operations);
    let casts = self::operations(&[
        ("_: bitcast T %a to _", "i128"),
        ("<4 x float>: _ T %a to <4 x float>", "bitcast"),
    ]);
    sweep(&["<4 x i32>", "<128 x i1>", "<32 x i4>"], &casts);
    sweep(&["i128"], &casts[1..]);
}

#[test]
fn tables_and_awkward_forms_give_valid_spirv() {
    for name in ["spirv/tables", "spirv/forms"] {
        check(name, |module| {
            cycles::remove(module, SPIR_KERNEL);
            legalise(module)?;
            validate(module)
        });
    }
}

#[test]
fn an_image_asks_little_of_its_driver() {
    check("spirv/images", |module| {
        Spirv.finish(module)?;
        validate(module)
    });
}

#[test]
fn what_cannot_be_legalised_is_named_with_its_kernel() {
    check_program("spirv/refused", |program| {
        legalise(&program.module)?;
        Spirv.verify(program).map(|()| String::new())
    });
}
