//! Parses the command line into sources, linker inputs and flags. Clang's own options are passed
//! through in their original order.

mod icpx;
mod sycl;

pub use sycl::SyclOptions;

use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

/// Clang's options whose value is the next word.
const TAKE_A_VALUE: &str = "-A -B -D -F -I -L -MF -MJ -MQ -MT -T -U -Xanalyzer -Xassembler \
    -Xlinker -Xpreprocessor -arch -cxx-isystem -e -idirafter -imacros -imultilib \
    -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix \
    -iwithprefixbefore -l -mllvm -resource-dir -rpath -target -u -z --config --include --param \
    --serialize-diagnostics --sysroot";

/// The stage to stop at. If the command line names several, the earliest stage wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    ListDependencies,
    Preprocess,
    SyntaxOnly,
    Assemble,
    Compile,
    #[default]
    Link,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub path: PathBuf,
    /// The language's name, as `-x` spells it.
    pub language: String,
    /// Whether `-x` gave the language, and not the file's name.
    pub is_language_given: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// An option, with its value if that is a word of its own.
    Flag(Vec<String>),
    Source(Source),
    LinkerInput(String),
}

#[derive(Debug, Default)]
pub struct Options {
    pub mode: Mode,
    pub output: Option<PathBuf>,
    pub arguments: Vec<Argument>,
    pub sycl: SyclOptions,
}

impl Options {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut options = Self::default();
        let mut language = None;
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let mut value = || {
                words
                    .next()
                    .with_context(|| format!("{word} needs a value"))
            };
            if let Some(replacement) = options.sycl.take(word, &mut value)? {
                let flags = replacement
                    .into_iter()
                    .map(|flag| Argument::Flag(vec![flag]));
                options.arguments.extend(flags);
                continue;
            }
            let argument = match word {
                "-o" | "--output" => {
                    options.output = Some(value()?.into());
                    continue;
                }
                "-x" => {
                    language = Some(value()?).filter(|&name| name != "none");
                    continue;
                }
                // A precompiled header is valid for only one pass of one unit, so the header's
                // source must be read instead.
                "-include-pch" => {
                    bail!("-include-pch is not supported: use -include with the header")
                }
                "-include" => Argument::Flag(
                    ["-Xclang", word, "-Xclang", value()?]
                        .map(str::to_owned)
                        .into(),
                ),
                "-Xclang" => match value()? {
                    "-include-pch" => {
                        words.nth(1);
                        continue;
                    }
                    flag => Argument::Flag(vec![word.to_owned(), flag.to_owned()]),
                },
                _ if word.starts_with("-x") => {
                    language = Some(&word[2..]).filter(|&name| name != "none");
                    continue;
                }
                _ if word.starts_with("-o") && !word.starts_with("-objc") => {
                    options.output = Some(word[2..].into());
                    continue;
                }
                _ if TAKE_A_VALUE.split_whitespace().any(|flag| flag == word) => {
                    Argument::Flag(vec![word.to_owned(), value()?.to_owned()])
                }
                _ if word.starts_with('-') && word != "-" => Argument::Flag(vec![word.to_owned()]),
                _ => match language.or_else(|| language_of(word)) {
                    Some(name) => Argument::Source(Source {
                        path: word.into(),
                        language: name.to_owned(),
                        is_language_given: language.is_some(),
                    }),
                    None => Argument::LinkerInput(word.to_owned()),
                },
            };
            options.mode = options.mode.min(mode_of(word));
            options.arguments.push(argument);
        }
        if let Some(word) = &options.sycl.unfinished {
            bail!("{word} needs a value");
        }
        let only_headers = options.arguments.iter().all(|argument| match argument {
            Argument::Source(source) => source.language.ends_with("-header"),
            other => matches!(other, Argument::Flag(_)),
        });
        if only_headers && options.sources().next().is_some() {
            options.mode = options.mode.min(Mode::Compile);
        }
        Ok(options)
    }

    pub fn flag_groups(&self) -> impl Iterator<Item = &[String]> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Flag(words) => Some(words.as_slice()),
            _ => None,
        })
    }

    pub fn flags(&self) -> impl Iterator<Item = &String> {
        self.flag_groups().flatten()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Source(source) => Some(source),
            _ => None,
        })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flag_groups().any(|words| words[0] == flag)
    }

    /// The last value of an option, whether joined to it or not.
    pub fn value(&self, flag: &str) -> Option<&str> {
        self.flag_groups()
            .filter_map(|words| match words {
                [name, value] => (name == flag).then_some(value.as_str()),
                _ => words[0].strip_prefix(flag),
            })
            .last()
    }

    pub fn has_inputs(&self) -> bool {
        self.value("-l").is_some()
            || self.value("-Wl,").is_some()
            || self
                .arguments
                .iter()
                .any(|argument| !matches!(argument, Argument::Flag(_)))
    }

    /// Whether the command only asks Clang about itself, as `--version` does.
    pub fn is_query(&self) -> bool {
        self.has("--version")
            || self.has("-v") && !self.has_inputs()
            || [
                "-print-",
                "--print-",
                "-dumpversion",
                "-dumpmachine",
                "-dumpfullversion",
            ]
            .iter()
            .any(|flag| self.value(flag).is_some())
    }

    pub fn has_debug_info(&self) -> bool {
        self.value("-g").is_some_and(|level| level != "0")
    }

    /// Whether AddressSanitizer is on after the last flag that names it.
    pub fn sanitizes_addresses(&self) -> bool {
        let choices = self.flags().filter_map(|flag| {
            let (option, list) = flag.split_once('=')?;
            let lists = |name| list.split(',').any(|each| each == name);
            match option {
                "-fsanitize" => lists("address").then_some(true),
                "-fno-sanitize" => (lists("address") || lists("all")).then_some(false),
                _ => None,
            }
        });
        choices.last().unwrap_or(false)
    }

    /// The optimisation level for kernels on the CPU, from 0 to 3. With no `-O` it is 2, unless the
    /// user asked for debug information.
    pub fn optimization(&self) -> u32 {
        match self.value("-O") {
            None if self.has_debug_info() => 0,
            Some("0") => 0,
            Some("" | "1" | "g") => 1,
            None | Some("2" | "s" | "z") => 2,
            Some(_) => 3,
        }
    }
}

fn mode_of(flag: &str) -> Mode {
    match flag {
        "-M" | "-MM" => Mode::ListDependencies,
        "-E" => Mode::Preprocess,
        "-fsyntax-only" => Mode::SyntaxOnly,
        "-S" => Mode::Assemble,
        "-c" => Mode::Compile,
        _ => Mode::Link,
    }
}

fn language_of(file: &str) -> Option<&'static str> {
    if file == "-" {
        return Some("c++");
    }
    Some(match Path::new(file).extension()?.to_str()? {
        "cpp" | "cc" | "cxx" | "c++" | "cp" | "C" | "CC" | "CPP" | "CXX" => "c++",
        "hpp" | "hh" | "hxx" | "h" | "H" => "c++-header",
        "ii" => "c++-cpp-output",
        "c" => "c",
        "i" => "cpp-output",
        "s" => "assembler",
        "S" => "assembler-with-cpp",
        "ll" | "bc" => "ir",
        _ => return None,
    })
}

/// Replaces each `@file` by the words in it. As in GCC, one that names no file stays.
pub fn expand_response_files(words: &[String]) -> Result<Vec<String>> {
    fn expand(words: &[String], depth: u32, into: &mut Vec<String>) -> Result<()> {
        for word in words {
            let Some(file) = word
                .strip_prefix('@')
                .filter(|file| Path::new(file).exists())
            else {
                into.push(word.clone());
                continue;
            };
            if depth == 32 {
                bail!("the response file {file} includes itself");
            }
            let text =
                std::fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
            let words = shlex::split(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
                .with_context(|| format!("the response file {file} has an unclosed quote"))?;
            expand(&words, depth + 1, into)?;
        }
        Ok(())
    }
    let mut expanded = Vec::new();
    expand(words, 0, &mut expanded)?;
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;
    use oxsycl_codegen::Target;

    pub fn parse(line: &str) -> Result<Options> {
        Options::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn values_are_not_inputs() {
        let options = parse("-include a.h -MF b.cpp -c c.cpp -x c d.txt -x none e.o -of").unwrap();
        let sources: Vec<_> = options
            .sources()
            .map(|s| (s.path.to_str().unwrap(), &*s.language))
            .collect();
        assert_eq!(sources, [("c.cpp", "c++"), ("d.txt", "c")]);
        assert_eq!(
            options.arguments.last(),
            Some(&Argument::LinkerInput("e.o".into()))
        );
        assert_eq!(options.value("-MF"), Some("b.cpp"));
        assert_eq!(
            (options.mode, options.output),
            (Mode::Compile, Some("f".into()))
        );
    }

    #[test]
    fn the_earliest_stop_and_the_last_level_win() {
        let options = parse("-E -c -O3 -Os a.cpp").unwrap();
        assert_eq!(
            (options.mode, options.optimization()),
            (Mode::Preprocess, 2)
        );
    }

    #[test]
    fn the_last_flag_that_names_address_sanitizer_wins() {
        let is_on = |line| parse(line).unwrap().sanitizes_addresses();
        assert!(is_on("-fsanitize=undefined,address -fno-sanitize=vptr"));
        assert!(is_on("-fno-sanitize=all -fsanitize=address"));
        assert!(!is_on("-fsanitize=address -fno-sanitize=all"));
        assert!(!is_on("-fsanitize=hwaddress -fsanitize-recover=address"));
    }

    #[test]
    fn flags_written_for_icpx_are_translated() {
        let options =
            parse("-fsycl -xHost -fp-model precise -fsycl-targets=nvidia_gpu_sm_90,spir64")
                .unwrap();
        assert_eq!(
            options.flags().collect::<Vec<_>>(),
            ["-march=native", "-ffp-model=precise"]
        );
        assert_eq!(options.sycl.targets(), [Target::Spirv, Target::Ptx]);
        assert_eq!(options.sycl.gpu().to_string(), "sm_90");
    }

    #[test]
    fn every_spelling_names_gpus() {
        for line in [
            "--offload-arch=sm_90,sm_80",
            "--cuda-gpu-arch=sm_80 --offload-arch sm_90 --offload-arch=sm_80",
            "-fsycl-targets=nvidia_gpu_sm_80,nvidia_gpu_sm_90",
            "-Xsycl-target-backend --cuda-gpu-arch=sm_90 -Xs --offload-arch=sm_80",
            "-Xsycl-target-backend=nvptx64-nvidia-cuda '--offload-arch sm_90 -march=sm_80'",
            "-Xs --offload-arch -Xs sm_80,sm_90",
            "--offload-arch=sm_70,sm_80,sm_90 --no-offload-arch=sm_70",
            "--offload-arch=sm_70 --no-offload-arch=all -Xs --offload-arch=sm_80,sm_90",
        ] {
            let sycl = parse(line).unwrap().sycl;
            let gpus = Vec::from_iter(sycl.assembly.gpus.iter().map(ToString::to_string));
            assert_eq!(gpus, ["sm_80", "sm_90"], "{line}");
            assert!(sycl.targets().contains(&Target::Ptx), "{line}");
        }
    }

    #[test]
    fn options_for_ptxas_do_not_reach_clang() {
        let line = "-Xcuda-ptxas -v -maxrregcount 64 -Xsycl-target-backend '-Xcuda-ptxas -dlcm=cg'";
        let options = parse(line).unwrap();
        let passed = options.sycl.assembly.options;
        assert_eq!(passed, ["-v", "--maxrregcount=64", "-dlcm=cg"]);
        assert_eq!(options.arguments, []);
        let unfinished = parse("-Xsycl-target-backend -Xcuda-ptxas").unwrap_err();
        assert_eq!(unfinished.to_string(), "-Xcuda-ptxas needs a value");
    }

    #[test]
    fn flags_of_icpx_are_not_mistaken_for_clangs() {
        // To Clang these would be a language, a symbol, an input and a library.
        let options = parse("-xSAPPHIRERAPIDS -unroll -diag-disable 10441 -lsycl -xc a").unwrap();
        let flags: Vec<_> = options.flags().collect();
        assert_eq!(flags, ["-march=sapphirerapids"]);
        assert_eq!(options.arguments.len(), 2);
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        for flag in [
            "-qmkl",
            "-fsycl-targets=amdgcn-amd-amdhsa",
            "-fsycl-nonsense",
            "-sycl-std=121",
        ] {
            let message = parse(flag).unwrap_err().to_string();
            assert!(
                message.contains(flag.rsplit('=').next().unwrap()),
                "{message}"
            );
        }
        assert_eq!(parse("-o").unwrap_err().to_string(), "-o needs a value");
    }
}
