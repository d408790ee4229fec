//! Kernel names as their authors wrote them.

/// The name inside the `__PRETTY_FUNCTION__` that the C++ headers pass, or else the whole text.
pub fn spelled(text: &str) -> &str {
    let argument = text.split_once("KernelName = ").map(|(_, rest)| rest);
    let name = argument.and_then(|argument| argument.strip_suffix(']'));
    name.map_or(text, |name| name.trim_start_matches('&'))
}

/// Whether the same name in another executable or library can mean the same kernel.
pub fn is_shared(name: &str) -> bool {
    let local = ["{anonymous}", "(anonymous ", "<lambda", "(lambda at "];
    !local.iter().any(|mark| name.contains(mark))
}

pub fn demangled(symbol: &str) -> String {
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol));
    let name = parsed.and_then(|parsed| parsed.ok()?.demangle(&Default::default()).ok());
    name.unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_compilers_spellings_give_the_name() {
        let gcc = "const char* sycl::detail::kernel_spelling() [with KernelName = ns::K<int [3]>]";
        let clang = "const char *sycl::detail::function_spelling() [KernelName = &count$up]";
        assert_eq!(spelled(gcc), "ns::K<int [3]>");
        assert_eq!(spelled(clang), "count$up");
        assert_eq!(spelled("from_c"), "from_c");
    }

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(demangled("_ZN2ns5scaleEPi"), "ns::scale(int*)");
        assert_eq!(demangled("i"), "i");
        assert_eq!(demangled("_Zebra"), "_Zebra");
    }
}
