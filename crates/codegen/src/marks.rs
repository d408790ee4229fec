//! Reads the annotations, called *marks* here, that the headers put on functions. They tell the
//! driver which functions are kernels, and what each requires.
//!
//! LLVM keeps annotations in one list, which keeps every function in it from being removed. So the
//! list is erased, and the marks that matter after linking become string attributes of their
//! functions.

use oxsycl_ir::{Module, TypeKind, Value};

pub const ADDRESSABLE: &str = "oxsycl-addressable";
pub const CALLABLE: &str = "oxsycl-indirectly-callable";
/// The values of these two attributes are lists of numbers.
pub const ASPECTS: &str = "oxsycl-aspects";
pub const CONSTANTS: &str = "oxsycl-constants";

/// One annotation. `kernel_entry.hpp` gives the arguments of the first three.
pub enum Mark {
    Kernel(Vec<Value>),
    FreeEntry(Vec<Value>),
    Registered(Vec<Value>),
    FreeKernel,
    Callable,
    Addressable,
    GroupSize(Vec<u64>),
    GroupSizeHint(Vec<u64>),
    SubGroupSize(u64),
    Aspects(Vec<u64>),
    /// The function tests for a specialization constant. If the constant has internal linkage,
    /// `key` differs between units, while `name` is the same in all of them. Otherwise the two are
    /// equal.
    Constant {
        key: u64,
        name: u64,
    },
}

/// Removes the module's annotations, and returns ours with their functions.
pub fn take(module: &Module) -> Vec<(Value, Mark)> {
    let Some(list) = module.variable("llvm.global.annotations") else {
        return Vec::new();
    };
    let entries = list.initializer().map(Value::items).unwrap_or_default();
    let marks = entries.into_iter().filter_map(read).collect();
    list.erase();
    marks
}

fn read(entry: Value) -> Option<(Value, Mark)> {
    let [function, name, _file, _line, arguments] = entry.items()[..] else {
        return None;
    };
    let function = Some(function.strip_casts()).filter(|global| global.is_function())?;
    let arguments = Some(arguments.strip_casts()).filter(|global| global.is_variable());
    let arguments = arguments
        .and_then(Value::initializer)
        .map(Value::items)
        .unwrap_or_default();
    let numbers = match arguments[..] {
        // An attribute that the driver rewrote has one argument: a struct that holds an
        // array, whose first element is a count.
        [list] if list.ty().kind() == TypeKind::Struct => {
            list.items().first()?.items().split_off(1)
        }
        _ => arguments.clone(),
    };
    let numbers: Vec<_> = numbers.into_iter().filter_map(Value::as_uint).collect();
    let mark = match name.as_string()?.strip_prefix("oxsycl.")? {
        "kernel" => Mark::Kernel(arguments),
        "free_entry" => Mark::FreeEntry(arguments),
        "registered" => Mark::Registered(arguments),

        "reqd_work_group_size" => Mark::GroupSize(numbers),
        "work_group_size_hint" => Mark::GroupSizeHint(numbers),
        "reqd_sub_group_size" => Mark::SubGroupSize(*numbers.first()?),
        "device_has" => Mark::Aspects(numbers),
        "constant" => Mark::Constant {
            key: *numbers.first()?,
            name: *numbers.get(1)?,
        },
        "property" => property(&numbers)?,
        _ => return None,
    };
    Some((function, mark))
}

/// What `SYCL_EXT_ONEAPI_FUNCTION_PROPERTY` says: a kind and three numbers.
fn property(numbers: &[u64]) -> Option<Mark> {
    let &[kind, a, b, c] = numbers else {
        return None;
    };
    let sizes = || {
        [a, b, c]
            .into_iter()
            .take_while(|&size| size != 0)
            .collect()
    };
    Some(match kind {
        1 => Mark::FreeKernel,
        2 => Mark::Callable,
        3 => Mark::GroupSize(sizes()),
        4 => Mark::GroupSizeHint(sizes()),
        5 => Mark::SubGroupSize(a),
        6 => Mark::Aspects(
            (0..64)
                .filter(|bit| a >> bit & 1 == 1)
                .chain((b != 0).then_some(b))
                .collect(),
        ),
        7 => Mark::Addressable,
        _ => return None,
    })
}

pub fn is_addressable(global: Value) -> bool {
    global.is_function()
        && !global.is_declaration()
        && global.string_attribute(ADDRESSABLE).is_some()
}

pub fn numbers(global: Value, key: &str) -> Vec<u64> {
    let list = global
        .is_function()
        .then(|| global.string_attribute(key))
        .flatten();
    list.unwrap_or_default()
        .split(',')
        .filter_map(|number| number.parse().ok())
        .collect()
}

pub fn add_numbers(function: Value, key: &str, more: &[u64]) {
    let all = [&numbers(function, key), more].concat();
    let list: Vec<_> = all.iter().map(u64::to_string).collect();
    function.set_string_attribute(key, &list.join(","));
}
