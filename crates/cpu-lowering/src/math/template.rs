//! Reads the templates in this folder's `.ll` files. A line `;--- NAME...` starts a template, and
//! words that start with `$` stand for types, constants and names.

use oxsycl_ir::{Module, Result, Type, TypeKind};

const UNPACK_FLOATS: &str = "%a = extractelement <2 x float> %given, i32 0
    %b = extractelement <2 x float> %given, i32 1";

/// The template that has this among its names.
pub fn find(file: &'static str, name: &str) -> Option<&'static str> {
    let mut templates = file.split("\n;--- ").skip(1);
    templates.find_map(|template| {
        let (names, text) = template.split_once('\n')?;
        names.split(' ').any(|each| each == name).then_some(text)
    })
}

/// Fills in the words for `float` or `double`, in scalars or in vectors of some `lanes`, and parses
/// the result as a module that can be linked into `module`.
pub fn parse(module: &Module, text: &str, real: Type, lanes: Option<u32>) -> Result<Module> {
    let shaped = |ty: &str| lanes.map_or(ty.to_owned(), |lanes| format!("<{lanes} x {ty}>"));
    let is_float = real.kind() == TypeKind::Float;
    let by_type = |float, double| if is_float { float } else { double };
    // No word starts with a later one.
    let words = [
        (
            "$COMPLEX",
            by_type("<2 x float> %given", "double %a, double %b"),
        ),
        ("$UNPACK", by_type(UNPACK_FLOATS, "")),
        ("$Z", by_type("<2 x float>", "{ double, double }")),
        ("$PART", by_type("element", "value")),
        ("$AT", by_type("i32", "")),
        ("$REAL", by_type("float", "double")),
        ("$BITS", by_type("i32", "i64")),
        ("$BIAS", by_type("127", "1023")),
        ("$FRACTION", by_type("23", "52")),
        ("$WHOLE", by_type("4194304.0", "2251799813685248.0")),
        ("$INFINITY", "0x7FF0000000000000"),
        ("$NAN", "0x7FF8000000000000"),
        ("$TO_DOUBLE", by_type("fpext", "bitcast")),
        ("$FROM_DOUBLE", by_type("fptrunc", "bitcast")),
        ("$TO_BITS", by_type("bitcast", "sext")),
        ("$FROM_BITS", by_type("bitcast", "trunc")),
        ("$SUFFIX", super::suffix(real)),
        ("$F", &shaped(by_type("float", "double"))),
        ("$I", &shaped(by_type("i32", "i64"))),
        ("$D", &shaped("double")),
        ("$N", &shaped("i32")),
        ("$M", &shaped("i1")),
    ];
    let fill = |text: String, (word, value): &(&str, &str)| text.replace(word, value);
    let text = words.iter().fold(text.to_owned(), fill);
    let parsed = Module::parse(module.context(), text.as_bytes())?;
    parsed.set_triple(&module.triple());
    parsed.set_data_layout(&module.data_layout());
    Ok(parsed)
}
