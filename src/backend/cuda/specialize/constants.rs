//! Writes the facts about a kernel's launches into its PTX, as constants.

use super::facts::{self, Facts, GROUP_COUNT, GROUP_SIZE, PARAMETERS};
use super::statements::{Instruction, Module};
use std::collections::HashMap;
use std::ops::Range;

const AXES: [&str; 3] = ["x", "y", "z"];
/// A 64-bit value in this range is probably an address, which would differ in the next run.
const ADDRESSES: Range<u64> = 1 << 32..1 << 57;

/// Returns the places of the facts that the code now relies on. `sizes` are those of the parameters.
pub fn substitute(module: &mut Module<'_>, facts: &Facts, sizes: &[usize]) -> Vec<Range<usize>> {
    let (parameters, mut used) = (parameters(module, sizes), Vec::new());
    module.replace(|instruction| {
        read_size(instruction, facts, &mut used)
            .or_else(|| load_parameter(instruction, &parameters, facts, &mut used))
    });
    // With the size, the compiler can bound the ids and knows how many registers it may take.
    let places = [0, 1, 2].map(|index| facts::axis(GROUP_SIZE, index));
    let has_limit = [".reqntid", ".maxn"].map(|word| module.header.contains(word));
    if let [Some(x), Some(y), Some(z)] = places.clone().map(|place| facts.value(place))
        && !has_limit.contains(&true)
    {
        module.header += &format!("\n.reqntid {x}, {y}, {z}");
        used.extend(places);
    }
    used
}

/// The place of each parameter, by its name and by the registers that only ever hold its address.
fn parameters(module: &Module<'_>, sizes: &[usize]) -> HashMap<String, Range<usize>> {
    let kernel = module.header.split([' ', '(']).nth(1).unwrap_or_default();
    let (mut places, mut start) = (HashMap::new(), PARAMETERS);
    for (index, size) in sizes.iter().enumerate() {
        places.insert(format!("{kernel}_param_{index}"), start..start + size);
        start += size;
    }
    for instruction in module.instructions() {
        if let ("mov.b64", [register, name]) = (&*instruction.opcode, &instruction.operands[..])
            && let Some(place) = places.get(name).cloned()
        {
            let results = module.instructions().flat_map(Instruction::results);
            if results.filter(|result| result == register).count() == 1 {
                places.insert(register.clone(), place);
            }
        }
    }
    places
}

fn read_size(read: &Instruction, facts: &Facts, used: &mut Vec<Range<usize>>) -> Option<String> {
    let ("mov", [result, source]) = (read.operation(), &read.operands[..]) else {
        return None;
    };
    let (start, axis) = match source.split_once('.')? {
        ("%ntid", axis) => (GROUP_SIZE, axis),
        ("%nctaid", axis) => (GROUP_COUNT, axis),
        _ => return None,
    };
    let place = facts::axis(start, AXES.iter().position(|&each| each == axis)?);
    let value = facts.value(place.clone())?;
    used.push(place);
    Some(format!("{} {} {result}, {value};", read.guard, read.opcode))
}

/// The load stays for the elements that are not known. The compiler drops it if there are none.
fn load_parameter(
    load: &Instruction,
    parameters: &HashMap<String, Range<usize>>,
    facts: &Facts,
    used: &mut Vec<Range<usize>>,
) -> Option<String> {
    let element = load.opcode.strip_prefix("ld.param.")?.rsplit('.').next()?;
    let (kind, bits) = element.split_at_checked(1)?;
    let bits = bits.parse::<usize>().ok().filter(|&bits| bits <= 64)?;
    let [results, address] = &load.operands[..] else {
        return None;
    };
    let address = address.trim_matches(['[', ']']);
    let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
    let parameter = parameters.get(base)?;
    let first = parameter.start + offset.parse::<usize>().ok()?;
    let mut text = load.to_string();
    for (index, register) in results.trim_matches(['{', '}']).split(',').enumerate() {
        let place = first + index * bits / 8..first + (index + 1) * bits / 8;
        let width = match register.trim().trim_end_matches(char::is_numeric) {
            "%rs" => 16,
            "%r" => 32,
            "%rd" => 64,
            _ => continue,
        };
        let value = facts.value(place.clone());
        let is_constant = |value: &u64| place.end <= parameter.end && !ADDRESSES.contains(value);
        let Some(mut value) = value.filter(is_constant) else {
            continue;
        };
        if kind == "s" {
            value = (((value << (64 - bits)) as i64) >> (64 - bits)) as u64;
        }
        value &= u64::MAX >> (64 - width);
        text += &format!("{} mov.b{width} {register}, {value:#x};", load.guard);
        used.push(place);
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The launches have work-groups of 64, and differ in their number and in byte 4 of the object.
    fn specialized(header: &str, body: &str) -> (String, Vec<Range<usize>>) {
        let launch = |count: u8| {
            let object = [
                [7, 0, 0, 0, count, 0, 0xfe, 0xff],
                [0, 0, 0, 0, 0, 0x7f, 0, 0],
            ];
            facts::describe(
                [64, 1, 1],
                [count.into(), 1, 1],
                &[object.as_flattened(), &[9]],
            )
        };
        let mut facts = Facts::of(&launch(1));
        facts.admit(&launch(2));
        let source = format!(".entry k(){header}\n{{{body}}}");
        let mut module = Module::parse(&source).unwrap();
        let used = substitute(&mut module, &facts, &[16, 1]);
        (module.to_string(), used)
    }

    #[test]
    fn the_values_that_stayed_the_same_become_constants() {
        let (text, used) = specialized(
            "",
            "mov.b64 %rd1, k_param_0; ld.param.v2.b32 {%r1, %r2}, [%rd1]; \
             @%p1 ld.param.s16 %r3, [k_param_0+6]; ld.param.b16 %rd2, [%rd1+6]; \
             ld.param.b8 %rs1, [k_param_1]; mov.u32 %r4, %ntid.x; mov.u32 %r5, %nctaid.x;",
        );
        for line in [
            "mov.b32 %r1, 0x7;",
            "@%p1 mov.b32 %r3, 0xfffffffe;",
            "mov.b64 %rd2, 0xfffe;",
            "mov.b16 %rs1, 0x9;",
            "mov.u32 %r4, 64;",
            "mov.u32 %r5, %nctaid.x;",
            ".reqntid 64, 1, 1\n{",
        ] {
            assert!(text.contains(line), "{line} in {text}");
        }
        assert!(!text.contains("mov.b32 %r2"));
        assert_eq!(used[..5], [24..28, 30..32, 30..32, 40..41, 0..4]);
    }

    #[test]
    fn addresses_and_loads_from_unknown_places_stay() {
        let body = "ld.param.b64 %rd2, [k_param_0+8]; ld.param.b32 %r1, [retval0]; \
                    mov.b64 %rd1, k_param_0; ld.param.b8 %rs1, [%rd1]; add.s64 %rd1, %rd1, 1; \
                    ld.param.b8 %rs2, [k_param_0+16];";
        assert_eq!(specialized("\n.maxnreg 40", body).1, []);
    }
}
