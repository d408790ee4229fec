//! An image's specializations as an entry of the cache: one line of JSON, and then the machine code
//! of each that has any.

use super::history::Specialization;

/// It is part of the entry's key. Raise it whenever the format or the rewriting changes.
pub const REVISION: u32 = 1;

/// Each specialization comes with its kernel's symbol.
pub fn encode<'a>(all: impl Iterator<Item = (&'a str, &'a Specialization)>) -> Vec<u8> {
    let (mut list, mut code) = (Vec::new(), Vec::new());
    for (symbol, specialization) in all.filter(|(_, each)| !each.is_compiling) {
        let own = specialization.machine_code.as_deref().unwrap_or_default();
        list.push((symbol, specialization, own.len()));
        code.extend(own);
    }
    let list = serde_json::to_vec(&list).expect("it holds only strings and numbers");
    [list, b"\n".to_vec(), code].concat()
}

pub fn decode(entry: &[u8]) -> Option<Vec<(String, Specialization)>> {
    let (list, mut code) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
    let list: Vec<(String, Specialization, usize)> = serde_json::from_slice(list).ok()?;
    let with_code = |(symbol, mut specialization, length): (_, Specialization, _)| {
        let own = code.split_off(..length)?;
        specialization.machine_code = (!own.is_empty()).then(|| own.into());
        Some((symbol, specialization))
    };
    list.into_iter().map(with_code).collect()
}
