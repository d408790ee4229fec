//! Builds the Clang command lines of the host pass and the device passes, and decides which of the
//! user's flags each one gets.

use crate::input::Input;
use crate::language::is_c_standard;
use crate::log::Diagnostics;
use crate::messages;
use crate::options::{Options, Source};
use crate::source::host_intrinsics;
use crate::toolchain::{self, Toolchain};
use anyhow::Result;
use oxsycl_codegen::{DebugInfo, NvidiaGpu, Preparation, Prepared, Target, names, prepare};
use std::env;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Prefixes of the options that device passes do not get. They affect only the host's code, or
/// files that only the host pass writes.
const HOST_ONLY: &str = "-S -E -P -C -d -M -O -g -v -### -Wp,-M -Wa, -Wl, -Xlinker -Xassembler -R \
    -p -emit- -mllvm -mcmodel -save- --save- --coverage --serialize-diagnostics \
    -fsyntax-only -fsanitize -fno-sanitize -fprofile -fcs-profile -fcoverage -ftest-coverage -flto \
    -fwhole-program -fopenmp -fstack- -fsplit- -fcf-protection -finstrument -fxray -fplugin \
    -fpass-plugin -ftime- -fsave-optimization -fpch -fpic -fPIC -fpie -fPIE -fno-pic -fno-pie \
    -fvisibility -frewrite- -fdirectives-only -fveclib -static -shared -mfpmath -mtls- -mstack- \
    -malign-branch -mbranches- -mfunction-return -mlarge-data -fbasic-block- -fdebug-types \
    -fpatchable- -fzero-call-";

fn is_host_only(flag: &str) -> bool {
    let mut starts = HOST_ONLY.split_whitespace();
    flag == "-c" || flag != "-pthread" && starts.any(|start| flag.starts_with(start))
}

/// Clang, with its heap on huge pages, which makes parsing a few percent faster. Other C libraries
/// ignore the setting, and the user's own comes last, so it wins.
fn clang(toolchain: &Toolchain) -> Command {
    let mut tunables = OsString::from("glibc.malloc.hugetlb=1");
    if let Some(own) = env::var_os("GLIBC_TUNABLES") {
        tunables.extend([":".into(), own]);
    }
    let mut command = toolchain.clang();
    command.env("GLIBC_TUNABLES", tunables);
    command
}

/// The flags that both kinds of pass need. The user's flags come after them, and so override them.
fn common_flags(toolchain: &Toolchain, unit: &str) -> Vec<String> {
    let mut flags = vec![
        "-Qunused-arguments".to_owned(),
        "-DOXSYCL_COMPILER".to_owned(),
        "-D__SYCL_UNNAMED_LAMBDA__".to_owned(),
        format!("-DOXSYCL_UNIT=\"{unit}\""),
    ];
    if !toolchain.is_system() {
        flags.push(format!("-isystem{}", toolchain.include().display()));
    }
    if std::io::stderr().is_terminal() {
        flags.push("-fcolor-diagnostics".to_owned());
    }
    flags
}

/// The user's flags that affect the meaning of the source, which every pass must get.
pub fn language_flags(options: &Options) -> Vec<String> {
    let groups = options
        .flag_groups()
        .filter(|words| !is_host_only(&words[0]) && !is_c_standard(&words[0]));
    // Kernels get no OpenMP, but its macro is defined so that every pass sees the same source.
    let openmp = (options.has("-fopenmp") || options.value("-fopenmp=").is_some())
        .then(|| "--include=sycl/detail/openmp.hpp".to_owned());
    groups.flatten().cloned().chain(openmp).collect()
}

/// Options that name a header, or a folder to search for headers.
const SEARCH: [&str; 7] = [
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-imacros",
    "-include",
    "--include",
];
/// Options that change no code, and that tools such as ccache add or remove.
const COSMETIC: [&str; 5] = [
    "-fcolor-",
    "-fno-color-",
    "-fdiagnostics-",
    "-fmessage-",
    "-fno-diagnostics-",
];

/// An id that differs between the units of a program, and is the same in every build. `text` is the
/// source file's contents.
pub fn unit_id(options: &Options, source: &Source, text: &[u8]) -> Result<String> {
    let path = std::path::absolute(&source.path)?;
    let mut flags = language_flags(options);
    flags.retain(|flag| !COSMETIC.iter().any(|start| flag.starts_with(start)));
    let mut parts = vec![path.into_os_string()];
    parts.extend(flags.iter().map(OsString::from));
    parts.push(options.optimization().to_string().into());
    parts.extend(
        ["CPATH", "CPLUS_INCLUDE_PATH"]
            .into_iter()
            .filter_map(env::var_os),
    );
    // With a relative search path such as `-I.`, one source may include a different header in each
    // build folder, so the current folder becomes part of the id.
    let is_relative_search = |words: &[String]| {
        let option: String = words
            .iter()
            .filter(|&word| word != "-Xclang")
            .cloned()
            .collect();
        let mut paths = SEARCH.iter().filter_map(|start| option.strip_prefix(start));
        paths.any(|path| !path.trim_start_matches('=').starts_with('/'))
    };
    if options.flag_groups().any(is_relative_search) {
        parts.push(env::current_dir()?.into_os_string());
    }
    Ok(names::digest(
        parts
            .iter()
            .map(|part| part.as_encoded_bytes())
            .chain([text]),
    ))
}

/// The host pass over a source in `language`, with neither input nor output yet.
pub fn host<'a>(
    toolchain: &Toolchain,
    unit: &str,
    language: &str,
    flags: impl IntoIterator<Item = &'a String>,
) -> Command {
    let mut command = clang(toolchain);
    let is_cxx = language.starts_with("c++");
    let flags = (flags.into_iter())
        .filter(|flag| !flag.starts_with("-std=") || is_c_standard(flag) != is_cxx);
    if !is_cxx {
        if !toolchain.is_system() {
            command.arg("-isystem").arg(toolchain.include());
        }
        command.arg("-Qunused-arguments").args(flags);
        return command;
    }
    command.args(common_flags(toolchain, unit));
    // Only device passes act on SYCL's attributes.
    command
        .args(["-Xclang", "-fsycl-is-host"])
        .args(flags)
        .arg("-Wno-unknown-attributes");
    command
}

/// Flags for bitcode that is not optimised yet, but has all the attributes that the optimiser uses.
const TO_BITCODE: [&str; 5] = ["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o"];
/// Flags for debug information on every type. For optimised PTX, `-g` would give only line numbers.
const DESCRIBE_TYPES: [&str; 6] = [
    "-Xclang",
    "-debug-info-kind=standalone",
    "-Xclang",
    "-debug-forward-template-params",
    "-Xclang",
    "-dwarf-version=5",
];

/// These make debug information cheaper where only this driver will read it.
const ONLY_LAYOUTS: [&str; 4] = [
    "-gomit-unreferenced-methods",
    "-gsimple-template-names=simple",
    "-gno-column-info",
    "-fexperimental-assignment-tracking=disabled",
];

/// Flags for debug information that describes every type, and that no debugger will see.
pub fn describe_layouts() -> impl Iterator<Item = &'static str> {
    let cheaper = ONLY_LAYOUTS.into_iter().flat_map(|flag| ["-Xclang", flag]);
    DESCRIBE_TYPES.into_iter().chain(cheaper)
}

/// A host pass that sees the source as the real one does, but writes none of its other files.
fn repeat_host(toolchain: &Toolchain, options: &Options, unit: &str) -> Command {
    // These define macros, on which a class's members may depend.
    let defines_macros = |flag: &&String| {
        let starts = [
            "-O",
            "-fsanitize=",
            "-fno-sanitize=",
            "-fpi",
            "-fPI",
            "-fno-pi",
        ];
        starts.iter().any(|start| flag.starts_with(start))
    };
    let flags = language_flags(options);
    let flags = flags.iter().chain(options.flags().filter(defines_macros));
    let mut command = host(toolchain, unit, "c++", flags);
    // The sanitizers that need link-time optimisation would refuse to run here.
    command.arg("-fno-sanitize=cfi");
    command
}

/// A log that holds the source's own messages, as the host pass sees them.
pub fn host_messages(
    toolchain: &Toolchain,
    options: &Options,
    unit: &str,
    source: &Input,
) -> Result<String> {
    let mut command = repeat_host(toolchain, options, unit);
    toolchain::run_quietly(source.add_to(command.args(messages::FLAGS).arg("-E"), "c++")?)
}

/// What to ask of a repeated host pass.
#[derive(Clone, Copy)]
pub enum HostForm {
    /// Unoptimised bitcode, with debug information for every type.
    Bitcode,
    Preprocessed,
}

pub fn describe_host(
    toolchain: &Toolchain,
    options: &Options,
    unit: &str,
    source: &Input,
    form: HostForm,
    output: &Path,
) -> Result<Vec<u8>> {
    let mut command = repeat_host(toolchain, options, unit);
    command.arg("-w");
    match form {
        HostForm::Bitcode => command.args(describe_layouts()).args(TO_BITCODE),
        HostForm::Preprocessed => command.args(["-E", "-o"]),
    };
    toolchain::run_quietly(source.add_to(command.arg(output), "c++")?)?;
    toolchain::read(output)
}

/// What makes Clang compile for the target.
fn target_flags(target: Target, gpu: NvidiaGpu) -> Vec<String> {
    let flags = match target {
        // Clang's own offloading does not take the host as a target.
        Target::Cpu => "-DOXSYCL_TARGET_CPU -Xclang -fsycl-is-device -fPIC".to_owned(),
        Target::Spirv => "-DOXSYCL_TARGET_SPIRV -fsycl -fsycl-device-only".to_owned(),
        Target::Ptx => format!(
            "-DOXSYCL_TARGET_PTX -fsycl -fsycl-device-only --offload-targets={target} -nocudalib \
             --offload-arch={gpu} -Xclang -target-feature -Xclang {} -D__SYCL_CUDA_ARCH__={}0",
            gpu.isa_feature(),
            gpu.capability()
        ),
    };
    flags.split(' ').map(str::to_owned).collect()
}

const MODULE_START: &[u8] = b"#pragma clang module build unit
module unit {}
#pragma clang module contents
#pragma clang module begin unit
";
const MODULE_END: &[u8] = b"
#pragma clang module end
#pragma clang module endbuild
#pragma clang module import unit
";
const MODULE_FLAGS: [&str; 3] = [
    "-fmodules",
    "-fno-implicit-modules",
    "-fno-implicit-module-maps",
];

/// Whether a pass failed on what its target lacks. Any other error in the source would only recur.
fn may_be_about_host_code(error: &anyhow::Error) -> bool {
    let signs = [
        "target feature",
        "cannot compile this",
        "not supported on this target",
        "Stack dump",
    ];
    (error.downcast_ref())
        .is_none_or(|Diagnostics(text)| signs.iter().any(|sign| text.contains(sign)))
}

pub struct DevicePass<'a> {
    toolchain: &'a Toolchain,
    target: Target,
    flags: Vec<String>,
    pub debug_info: DebugInfo,
    /// A virtual file system, in which headers are found too.
    pub overlay: Option<PathBuf>,
}

impl<'a> DevicePass<'a> {
    /// With none of the user's flags.
    pub fn bare(toolchain: &'a Toolchain, target: Target, gpu: NvidiaGpu, unit: &str) -> Self {
        let mut flags = common_flags(toolchain, unit);
        flags.extend(target_flags(target, gpu));
        let arithmetic: &[&str] = match target {
            Target::Cpu => &["-fno-math-errno"],
            // The device library is more exact than what GPUs' code generators do for intrinsics.
            Target::Spirv => &["-fmath-errno"],
            Target::Ptx => &["-fmath-errno", "-ffp-contract=fast"],
        };
        flags.extend(
            arithmetic
                .iter()
                .chain(&["-O2"])
                .map(|&flag| flag.to_owned()),
        );
        Self {
            toolchain,
            target,
            flags,
            debug_info: DebugInfo::None,
            overlay: None,
        }
    }

    pub fn new(toolchain: &'a Toolchain, options: &Options, target: Target, unit: &str) -> Self {
        let mut pass = Self::bare(toolchain, target, options.sycl.gpu(), unit);
        if options.value("-O") == Some("fast") {
            pass.add(["-ffast-math"]);
        }
        pass.flags.extend(language_flags(options));
        pass.add([
            "-U_FORTIFY_SOURCE",
            "-Wno-unknown-attributes",
            "-Wno-c++23-extensions",
        ]);
        for (is_allowed, attribute) in [
            (
                options.sycl.approximate_division,
                "oxsycl-approximate-division",
            ),
            (options.sycl.approximate_sqrt, "oxsycl-approximate-sqrt"),
        ] {
            if is_allowed && target == Target::Ptx {
                pass.add(["-Xclang", "-default-function-attr", "-Xclang", attribute]);
            }
        }
        if options.has_debug_info() {
            pass.debug_info = match target {
                Target::Cpu => DebugInfo::Full,
                Target::Spirv => DebugInfo::None,
                Target::Ptx => DebugInfo::LineDirectives,
            };
        }
        if pass.debug_info != DebugInfo::None {
            pass.add(["-g"]);
        }
        if target == Target::Cpu && options.sanitizes_addresses() {
            pass.add(["-fsanitize=address"]);
            let flags = options.flags().map(String::as_str);
            pass.add(flags.filter(|flag| flag.starts_with("-fsanitize-ignorelist=")));
        }
        pass
    }

    pub fn add<'f>(&mut self, flags: impl IntoIterator<Item = &'f str>) {
        self.flags.extend(flags.into_iter().map(str::to_owned));
    }

    pub fn describe_types(&mut self) {
        match self.debug_info {
            DebugInfo::None => self.add(describe_layouts()),
            DebugInfo::LineDirectives | DebugInfo::Full => self.add(DESCRIBE_TYPES),
        }
    }

    /// The flags for compiling the preprocessed text. Clang generates no device code for a file
    /// that it knows to be preprocessed, so the text is passed as ordinary C++. Macros and forced
    /// includes are left out, because preprocessing has already applied them.
    fn second_stage_flags(&self) -> Vec<&str> {
        let mut kept = vec!["-undef", "-Wno-gnu-line-marker"];
        let mut flags = self.flags.iter().map(String::as_str).peekable();
        while let Some(flag) = flags.next() {
            match flag {
                "-D" | "-U" | "--include" | "-imacros" | "-Xpreprocessor" => _ = flags.next(),
                "-Xclang" if flags.peek() == Some(&"-include") => _ = flags.nth(2),
                "-Xclang" => kept.extend([flag].into_iter().chain(flags.next())),
                _ if ["-D", "-U", "-include", "--include=", "-imacros", "-Wp,"]
                    .iter()
                    .any(|start| flag.starts_with(start)) => {}
                _ => kept.push(flag),
            }
        }
        kept
    }

    fn preprocessor(&self) -> Command {
        let mut command = clang(self.toolchain);
        command.args(&self.flags);
        if let Some(overlay) = &self.overlay {
            command.arg("-ivfsoverlay").arg(overlay);
        }
        command
    }

    pub fn preprocess(&self, source: &Input, output: &Path) -> Result<Vec<u8>> {
        let mut command = self.preprocessor();
        toolchain::run(source.add_to(command.args(["-E", "-o"]).arg(output), "c++")?)?;
        toolchain::read(output)
    }

    /// Preprocesses the source, and also returns a log that holds the source's own messages.
    pub fn preprocess_for_messages(
        &self,
        source: &Input,
        output: &Path,
    ) -> Result<(Vec<u8>, String)> {
        let mut command = self.preprocessor();
        command.args(messages::FLAGS).args(["-E", "-o"]).arg(output);
        let log = toolchain::run_quietly(source.add_to(&mut command, "c++")?)?;
        Ok((toolchain::read(output)?, log))
    }

    /// Preprocesses the source with its include directives kept, and also returns the log in which
    /// Clang lists its search path.
    pub fn trace_includes(&self, source: &Path, output: &Path) -> Result<(Vec<u8>, String)> {
        let mut command = self.preprocessor();
        command.args(["-w", "-v", "-E", "-dI", "-o"]).arg(output);
        let log = toolchain::run_quietly(command.arg("-xc++").arg(source))?;
        Ok((toolchain::read(output)?, log))
    }

    /// Compiles preprocessed text, and prepares the result for linking.
    ///
    /// Clang also emits some host-only functions, such as those in the source's vtables. If a GPU
    /// target cannot express one of those, the text is compiled again without x86 intrinsics. The
    /// last resort is to compile it as a Clang module, of which only the device code is emitted.
    /// That leaves out vtables that another unit's kernel may need.
    pub fn build(&self, text: &[u8], file: &Path, preparation: &Preparation) -> Result<Prepared> {
        let attempt = |text: &[u8], flags: &[&str]| {
            prepare(&self.compile_with(text, file, flags)?, preparation)
        };
        attempt(text, &[]).or_else(|error| {
            if self.target == Target::Cpu || !may_be_about_host_code(&error) {
                return Err(error);
            }
            let portable = host_intrinsics::remove(text);
            let module = || [MODULE_START, text, MODULE_END].concat();
            portable
                .and_then(|text| attempt(&text, &["-Wno-invalid-constexpr"]).ok())
                .or_else(|| attempt(&module(), &MODULE_FLAGS).ok())
                .ok_or(error)
        })
    }

    /// Turns preprocessed text into LLVM IR, by way of `file`.
    pub fn compile(&self, text: &[u8], file: &Path) -> Result<Vec<u8>> {
        self.compile_with(text, file, &[])
    }

    fn compile_with(&self, text: &[u8], file: &Path, flags: &[&str]) -> Result<Vec<u8>> {
        let output = file.with_extension("ir");
        toolchain::write(file, text)?;
        let mut command = clang(self.toolchain);
        command
            .args(self.second_stage_flags())
            .args(flags)
            .arg("-fno-crash-diagnostics")
            .args(TO_BITCODE)
            .arg(&output);
        let mut mapping = toolchain::with_path("-fdebug-prefix-map=", file);
        mapping.push("=device-pass");
        command.arg(mapping);
        // Clang's own temporary files then go away with ours. It cannot make them below a `%`.
        let folder = file
            .parent()
            .filter(|folder| !folder.to_string_lossy().contains('%'));
        command.env("TMPDIR", folder.unwrap_or(Path::new("/tmp")));
        if self.target == Target::Cpu {
            // A device pass asks its auxiliary target how to mangle `__bf16`, which <immintrin.h>
            // uses, and crashes if it has none. This target adds no built-in functions of its own.
            command.args([
                "-Xclang",
                "-aux-triple",
                "-Xclang",
                "spir64-unknown-unknown",
            ]);
        } else {
            // Clang mixes up address spaces in the code that host-only virtual functions pull in.
            // So GPU targets get textual IR: unlike bitcode it can hold such an invalid call, and
            // an invalid list of constructors can be commented out of it.
            command.arg("-S");
        }
        toolchain::run(command.arg("-xc++").arg(file))?;
        let mut ir = toolchain::read(&output)?;
        if let Some(at) = memchr::memmem::find(&ir, b"\n@llvm.global_ctors = ")
            && self.target != Target::Cpu
        {
            ir[at + 1] = b';';
        }
        Ok(ir)
    }
}
