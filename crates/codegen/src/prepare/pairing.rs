//! Decides which of a device pass's kernels is which of the host's.
//!
//! A kernel's name is its mangled type, in which a lambda is a number that counts the earlier
//! lambdas of its function. A lambda that only one pass sees therefore shifts the names of those
//! after it. So kernels are paired by their names without those numbers, and by the lines on which
//! their lambdas are written. A kernel that this leaves in doubt gets no partner.

use crate::names::demangle;
use std::collections::{BTreeMap, HashMap};

/// A file and a line in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Without its folder, which the passes may spell differently.
    pub file: String,
    pub line: u32,
}

/// Where the source defines the types that make up a kernel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// The function object, if it is a class with a name.
    pub class: Option<Position>,
    /// The function object if it is a lambda, and the lambdas among its template arguments.
    pub lambdas: Vec<Position>,
    /// The other lambdas that it holds. Each pass may have its own version of one, so these only
    /// tell apart the instances of a template.
    pub captured: Vec<Position>,
}

type Kernel<'a> = (&'a str, &'a Origin);

/// Kernels that nothing has told apart yet.
#[derive(Default)]
pub struct Group<'a> {
    pub device: Vec<Kernel<'a>>,
    pub host: Vec<Kernel<'a>>,
}

impl<'a> Group<'a> {
    /// The host's name for each device kernel that has a certain partner.
    pub fn pairs(self) -> HashMap<&'a str, &'a str> {
        // Local classes that share a name are numbered too; see `stable_name.hpp`.
        let mut all = self.device.iter().chain(&self.host);
        let has_namesakes = all.any(|(name, _)| name.contains("6detail8namesakeI"));
        let by_name = |(name, origin): Kernel<'a>| {
            let class = origin.class.as_ref().filter(|_| has_namesakes);
            (unnumbered(name).0, class)
        };
        let mut groups = self.split(by_name);
        groups = refine(groups, |group| {
            // A name that the user gave says that the two are one kernel, wherever they are written.
            match group.is_one_pair() && !group.host[0].0.contains("NS1_7unnamedE") {
                true => vec![group],
                false => group.split(|(_, origin)| &origin.lambdas),
            }
        });
        groups = refine(groups, |group| match group.is_one_pair() {
            true => vec![group],
            false => group.split(|(_, origin)| &origin.captured),
        });
        let pairs = groups.into_iter().filter_map(Self::in_order).flatten();
        pairs.collect()
    }

    fn is_one_pair(&self) -> bool {
        self.device.len() == 1 && self.host.len() == 1
    }

    fn split<K: Ord>(self, key: impl Fn(Kernel<'a>) -> K) -> Vec<Self> {
        let mut parts = BTreeMap::<K, Self>::new();
        for kernel in self.device {
            parts.entry(key(kernel)).or_default().device.push(kernel);
        }
        for kernel in self.host {
            parts.entry(key(kernel)).or_default().host.push(kernel);
        }
        parts.into_values().collect()
    }

    /// Pairs the kernels in the order of their lambdas, provided that both passes have as many and
    /// that all their numbers are shifted alike. Otherwise one pass has a lambda in their midst.
    fn in_order(self) -> Option<Vec<(&'a str, &'a str)>> {
        let [device, host] = [self.device, self.host].map(|kernels| {
            let numbered = kernels
                .into_iter()
                .map(|(name, _)| (unnumbered(name).1, name));
            let mut numbered: Vec<_> = numbered.collect();
            numbered.sort();
            numbered
        });
        let shift = |at: usize| -> Vec<i64> {
            let numbers = host[at].0.iter().zip(&device[at].0);
            numbers.map(|(host, device)| host - device).collect()
        };
        let fits = |at: usize| shift(at) == shift(0) && read_alike(device[at].1, host[at].1);
        (device.len() == host.len() && (0..host.len()).all(fits))
            .then(|| device.iter().zip(&host).map(|(d, h)| (d.1, h.1)).collect())
    }
}

fn refine<'a>(groups: Vec<Group<'a>>, split: fn(Group<'a>) -> Vec<Group<'a>>) -> Vec<Group<'a>> {
    groups.into_iter().flat_map(split).collect()
}

/// A mangled name without its lambdas' numbers, and those numbers. The first lambda is mangled as
/// `Ul`, its parameters and `E_`, and the next ones end in `E0_`, `E1_` and so on.
pub fn unnumbered(name: &str) -> (String, Vec<i64>) {
    let (start, mut rest) = name.split_at(name.find("Ul").unwrap_or(name.len()));
    let (mut text, mut numbers) = (start.to_owned(), Vec::new());
    while let Some(at) = rest.find('E') {
        text += &rest[..=at];
        rest = &rest[at + 1..];
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if after.starts_with('_') {
            numbers.push(rest[..rest.len() - after.len()].parse().unwrap_or(-1));
            rest = after;
        }
    }
    (text + rest, numbers)
}

/// Whether the name holds a lambda's number, and so may mean another kernel in another pass.
pub fn has_lambda(name: &str) -> bool {
    let readable = || Some(demangle(name)).filter(|text| text != name);
    !unnumbered(name).1.is_empty() && readable().is_none_or(|text| text.contains("{lambda("))
}

/// [`unnumbered`] also takes digits out of an identifier such as `SIZE2_t`. The demangler, where it
/// can read the names, confirms that only lambdas differ.
fn read_alike(first: &str, second: &str) -> bool {
    let readable = |name: &str| {
        let text = Some(demangle(name)).filter(|text| text != name)?;
        let pieces = text.split('#');
        let pieces = pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit()));
        Some(pieces.collect::<String>())
    };
    first == second || readable(first) == readable(second)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each kernel is a lambda's number as it is mangled, and its line.
    fn pairs(name: &str, device: &[(&str, u32)], host: &[(&str, u32)]) -> Vec<String> {
        let start = format!("_ZTSN4sycl5ox_v26detail9entry_keyI{name}Z4mainEUlvE");
        let [device, host] = [device, host].map(|kernels| {
            let kernel = |&(number, line): &(&str, u32)| {
                let file = "a.cpp".to_owned();
                let origin = Origin {
                    lambdas: vec![Position { file, line }],
                    ..Origin::default()
                };
                (format!("{start}{number}_EE"), origin)
            };
            kernels.iter().map(kernel).collect::<Vec<_>>()
        });
        let [device, host] = [&device, &host]
            .map(|kernels| kernels.iter().map(|(name, at)| (&**name, at)).collect());
        let pairs = Group { device, host }.pairs().into_iter();
        let show = |(d, h)| format!("{d}>{h}").replace(&start, "").replace("_EE", "");
        let mut shown: Vec<_> = pairs.map(show).collect();
        shown.sort();
        shown
    }

    const UNNAMED: &str = "NS1_7unnamedE";

    #[test]
    fn lines_decide_and_not_numbers() {
        let (device, host) = ([("", 5), ("0", 7)], [("", 3), ("0", 5), ("10", 7)]);
        assert_eq!(pairs(UNNAMED, &device, &host), ["0>10", ">0"]);
    }

    #[test]
    fn kernels_of_one_line_pair_only_if_they_moved_together() {
        let device = [("", 5), ("0", 5)];
        assert_eq!(
            pairs(UNNAMED, &device, &[("0", 5), ("1", 5)]),
            ["0>1", ">0"]
        );
        assert!(pairs(UNNAMED, &device, &[("", 5), ("1", 5)]).is_empty());
        assert!(pairs(UNNAMED, &device, &[("", 5), ("0", 5), ("1", 5)]).is_empty());
    }

    #[test]
    fn only_a_name_joins_lambdas_of_different_lines() {
        assert!(pairs(UNNAMED, &[("", 5)], &[("", 7)]).is_empty());
        assert_eq!(pairs("4Name", &[("", 5)], &[("0", 7)]), [">0"]);
    }

    #[test]
    fn digits_in_identifiers_are_not_lambdas() {
        let name = |size| format!("_ZTS1KIZ4mainEUlvE_7SIZE{size}_tE");
        assert!(has_lambda(&name(2)) && !read_alike(&name(2), &name(4)));
        assert!(!has_lambda("_ZTS12UltraSIZE2_t"));
    }
}
