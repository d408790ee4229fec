use super::{kernels_of, unit};
use crate::partition::{self, Input, Limit, summary};
use crate::program::Program;
use crate::target::Target;
use crate::unit::{Part, Unit};
use anyhow::Result;
use oxsycl_ir::{Context, Module, Value};

fn compile(source: &str, ir: &str) -> Unit {
    let module = Module::parse(Context::new(), ir.as_bytes()).unwrap();
    let mut unit = unit(source);
    unit.parts.push(Part {
        target: Target::Cpu,
        kernels: kernels_of(&module).map(|(kernel, _)| kernel).collect(),
        exports: module.functions().into_iter().map(Value::name).collect(),
        imports: Vec::new(),
        variables: Vec::new(),
        shared_reads: Vec::new(),
        bitcode: module.to_bitcode(),
    });
    unit
}

/// Links each partition of these sources, and describes it: its sources, and then the functions that
/// it defines, with the number that each returns.
fn partitions(sources: &[&str], size: usize) -> Result<Vec<String>> {
    let named = ["a", "b", "c"].into_iter().zip(sources);
    let units = Vec::from_iter(named.map(|(name, ir)| compile(name, ir)));
    let inputs = Vec::from_iter(units.iter().enumerate().map(|(index, unit)| Input {
        unit: index,
        part: &unit.parts[0],
        digest: String::new(),
        summary: summary::summarise(Context::new(), &unit.parts[0]).unwrap(),
    }));
    let limit = Some(Limit { kernels: 3, size });
    let mut described = Vec::new();
    for partition in partition::plan(&units, Target::Cpu, &Vec::from_iter(&inputs), limit)? {
        let program = Program::link(Context::new(), &units, &partition)?;
        program.drop_unused()?;
        let describe = |function: Value| {
            let result = function.instructions().last()?.operands().pop();
            let number = result.and_then(Value::as_int).map(|n| format!("={n}"));
            Some(function.name() + &number.unwrap_or_default())
        };
        let mut defined =
            Vec::from_iter(program.module.functions().into_iter().filter_map(describe));
        defined.sort();
        let from: String = partition
            .sources
            .keys()
            .map(|&at| &*units[at].source)
            .collect();
        let kind = if partition.is_shared { "shared " } else { "" };
        described.push(format!("{kind}{from}: {}", defined.join(" ")));
    }
    Ok(described)
}

/// A kernel that calls `f`, with a definition of `f` that returns `number`, or with none.
fn caller(kernel: &str, f: Option<(&str, u32)>) -> String {
    let f = match f {
        Some((linkage, number)) => format!("define {linkage} i32 @f() {{ ret i32 {number} }}"),
        None => "declare i32 @f()".to_owned(),
    };
    format!("define weak_odr void @{kernel}() {{\n call i32 @f()\n ret void }}\n{f}")
}

#[test]
fn each_reference_gets_the_definition_that_a_linker_would_choose_or_its_own_copy() {
    let (own_a, own_b) = ("a: f=1 kernel1", "b: f=2 kernel2");
    let (b_for_a, a_for_b) = ("ab: f=2 kernel1", "ab: f=1 kernel2");
    for (a, b, expected) in [
        (Some("linkonce_odr"), Some("linkonce_odr"), [own_a, own_b]),
        (Some("weak_odr"), Some("weak_odr"), [own_a, own_b]),
        (Some("internal"), Some(""), [own_a, own_b]),
        (None, Some(""), [b_for_a, own_b]),
        (None, Some("linkonce_odr"), [b_for_a, own_b]),
        (Some("linkonce_odr"), None, [own_a, a_for_b]),
        (Some("available_externally"), Some(""), [b_for_a, own_b]),
        (Some("linkonce_odr"), Some(""), [b_for_a, own_b]),
        (Some("weak"), Some(""), [b_for_a, own_b]),
        (Some(""), Some("weak"), [own_a, a_for_b]),
        (Some("weak"), Some("weak"), [own_a, a_for_b]),
        (None, Some("internal"), ["a: kernel1", own_b]),
    ] {
        let sources = [
            caller("kernel1", a.zip(Some(1))),
            caller("kernel2", b.zip(Some(2))),
        ];
        let found = partitions(&[&sources[0], &sources[1]], 100).unwrap();
        assert_eq!(found, expected, "{a:?} {b:?}");
    }
}

#[test]
fn two_strong_definitions_are_an_error() {
    let source = "define void @_Z1fv() { ret void }";
    let error = partitions(&[source, "", source], 100)
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("'f()' for native_cpu is defined in both a and c"),
        "{error}"
    );
}

#[test]
fn calls_may_lead_back_to_an_earlier_source() {
    let a =
        caller("kernel", None) + "\ndefine i32 @g() { ret i32 1 }\ndefine void @h() { ret void }";
    let c = "declare i32 @g()\ndefine i32 @f() { %x = call i32 @g()\n ret i32 %x }";
    assert_eq!(partitions(&[&a, "", c], 100).unwrap(), ["ac: f g=1 kernel"]);
}

#[test]
fn a_source_is_divided_by_size_and_by_count_and_no_kernel_is_built_twice() {
    let kernel = |number| format!("define weak_odr void @kernel{number}() {{ ret void }}\n");
    let (a, b): (String, String) = ((1..=4).map(kernel).collect(), (4..=5).map(kernel).collect());
    let by_count = ["a: kernel1 kernel2 kernel3", "a: kernel4", "b: kernel5"];
    assert_eq!(partitions(&[&a, &b], 100).unwrap(), by_count);
    let by_size = ["a: kernel1 kernel2", "a: kernel3 kernel4", "b: kernel5"];
    assert_eq!(partitions(&[&a, &b], 2).unwrap(), by_size);
}

#[test]
fn kernels_that_share_addresses_or_state_stay_together() {
    let state = "@__oxsycl_state = linkonce_odr global i32 0";
    let a = "define linkonce_odr void @f() { ret void }
        define void @kernel_takes(ptr %out) { store ptr @f, ptr %out\n ret void }
        define void @kernel_direct() { call void @f()\n ret void }
        define void @kernel_writes() { store i32 1, ptr @__oxsycl_state\n ret void }";
    let b = "define void @kernel_calls(ptr %f) { call void %f()\n ret void }";
    let c = r#"define void @asked_for() "oxsycl-addressable" { ret void }"#;
    assert_eq!(
        partitions(&[&format!("{state}\n{a}"), b, c], 100).unwrap(),
        [
            "a: f kernel_direct",
            "shared abc: asked_for f kernel_calls kernel_takes kernel_writes"
        ]
    );
}
