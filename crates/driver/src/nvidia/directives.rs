//! Edits the directives in PTX that LLVM has printed.

/// The last number that these options of ptxas give as `maxrregcount`.
pub fn register_limit(options: &[String]) -> Option<u32> {
    let words = Vec::from_iter(options.iter().flat_map(|option| option.split('=')));
    let is_limit = |pair: &&[&str]| matches!(pair[0], "-maxrregcount" | "--maxrregcount");
    let limit = words.windows(2).rfind(is_limit)?[1].parse().ok();
    limit.filter(|&limit| limit > 0)
}

/// Gives each kernel the limit, unless it has bounds of its own. Those override ptxas's option too.
pub fn with_register_limit(ptx: &str, limit: u32) -> String {
    const BOUNDS: [&str; 3] = [".maxnreg", ".maxntid", ".reqntid"];
    let (mut edited, mut needs_limit) = (String::new(), false);
    for line in ptx.split_inclusive('\n') {
        let mut directives = line.split_whitespace().take_while(|it| it.starts_with('.'));
        if directives.any(|directive| directive == ".entry") {
            needs_limit = true;
        } else if BOUNDS.iter().any(|bound| line.starts_with(bound)) {
            needs_limit = false;
        } else if line.starts_with('{') && std::mem::take(&mut needs_limit) {
            edited += &format!(".maxnreg {limit}\n");
        }
        edited += line;
    }
    edited
}

/// The PTX with the newest version that ptxas's errors ask for, if they ask for any.
pub fn with_version_asked_for(ptx: &str, errors: &str) -> Option<String> {
    let version_at = |text: &str| {
        let (major, minor) = text.split_whitespace().next()?.split_once('.')?;
        Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
    };
    let asked = errors.split("requires PTX ISA .version ").skip(1);
    let (major, minor) = asked.filter_map(version_at).max()?;
    let (before, rest) = ptx.split_once("\n.version ")?;
    let (_, after) = rest.split_once('\n')?;
    Some(format!("{before}\n.version {major}.{minor}\n{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_limit_wins_in_any_spelling() {
        let limit = |line: &str| register_limit(&Vec::from_iter(line.split(' ').map(Into::into)));
        assert_eq!(limit("--maxrregcount=32 -v -maxrregcount 64"), Some(64));
        assert_eq!(limit("-maxrregcount=32 --maxrregcount=archmax"), None);
        assert_eq!(limit("-v"), None);
    }

    #[test]
    fn only_kernels_without_bounds_get_the_limit() {
        let ptx = |limit: &str| {
            format!(
                ".func f() // .entry\n{{\n}}\n.visible .entry a(\n)\n.reqntid 8\n{{\n}}\n\
                 .visible .entry b()\n{limit}{{\n{{\n}}\n}}\n"
            )
        };
        assert_eq!(with_register_limit(&ptx(""), 40), ptx(".maxnreg 40\n"));
    }
}
