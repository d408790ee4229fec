use crate::*;

const SUM: &str = r#"
@text = private constant [3 x i8] c"hi\00"
declare float @llvm.sqrt.f32(float)
define i32 @sum(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}"#;

fn parse(context: Context) -> Module {
    Module::parse(context, SUM.as_bytes()).unwrap()
}

#[test]
fn bitcode_round_trips_and_bad_input_is_an_error() {
    let context = Context::new();
    let module = Module::parse(context, &parse(context).to_bitcode()).unwrap();
    assert_eq!(
        module.variable("text").unwrap().as_string().as_deref(),
        Some("hi")
    );
    assert_eq!(
        module
            .function("llvm.sqrt.f32")
            .unwrap()
            .intrinsic_name()
            .as_deref(),
        Some("llvm.sqrt")
    );
    assert!(Module::parse(context, b"BC\xc0\xde junk").is_err());
    assert!(module.run_passes("no-such-pass", None).is_err());
}

#[test]
fn a_duplicate_definition_fails_the_link() {
    let context = Context::new();
    let error = parse(context).link(parse(context)).unwrap_err();
    assert!(error.0.contains("sum"), "{error}");
}

#[test]
fn a_cloned_and_split_function_compiles() {
    let module = parse(Context::new());
    let original = module.function("sum").unwrap();
    let copy = module.add_function("copy", original.value_type());
    let mut map = CloneMap::default();
    map.values
        .insert(original.parameters()[0], copy.parameters()[0]);
    clone_blocks(&original.blocks(), copy, &mut map);
    let body = copy.blocks()[1];
    body.split_before(body.instructions()[2]);
    original.delete_body();
    module.verify().unwrap();
    let machine = TargetMachine::new("x86_64-unknown-linux-gnu", "x86-64", "", 2).unwrap();
    assert!(
        machine
            .emit(&module, FileType::Object)
            .unwrap()
            .starts_with(b"\x7fELF")
    );
}

#[test]
fn the_debug_records_of_an_erased_body_do_not_come_back() {
    let ir = r#"
        define void @f(ptr %p) !dbg !2 {
            #dbg_declare(ptr %p, !3, !DIExpression(), !DILocation(scope: !2))
          ret void
        }
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!4}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "a.c", directory: "")
        !2 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !0, type: !5)
        !3 = !DILocalVariable(name: "p", scope: !2)
        !4 = !{i32 2, !"Debug Info Version", i32 3}
        !5 = !DISubroutineType(types: !{null})"#;
    let module = Module::parse(Context::new(), ir.as_bytes()).unwrap();
    assert!(module.to_string().contains("#dbg_declare"));
    let function = module.function("f").unwrap();
    function.delete_body();
    // One of these is likely to get the address of the old block.
    for _ in 0..100 {
        Builder::at_end(function.append_block("")).ret(None);
    }
    assert!(!module.to_string().contains("#dbg_declare"));
}
