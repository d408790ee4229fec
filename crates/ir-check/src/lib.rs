//! Tests a compiler pass on textual IR, with LLVM's FileCheck.
//!
//! A *fixture* is a file in a crate's `fixtures` folder. Each line `;--- TITLE` in it starts a case,
//! and the text before the first of them is part of every case. A case's `; CHECK` comments are
//! matched against the notes that the pass returns, followed by the module that it leaves. If the
//! pass fails, they are matched against `error: MESSAGE`, and one must start with `; CHECK: error:`.

use anyhow::{Context as _, Result, ensure};
use oxsycl_ir::{Context, Module};
use std::path::PathBuf;
use std::process::Command;

const CASE: &str = "\n;--- ";

/// Runs `pass` on each case of `fixtures/NAME.ll`, and panics if any does not meet its checks.
#[track_caller]
pub fn check(name: &str, pass: impl Fn(&Module) -> Result<String>) {
    check_owned(name, |module| pass(&module).map(|notes| (module, notes)));
}

/// As [`check`], for a pass that must own its module.
#[track_caller]
pub fn check_owned(name: &str, pass: impl Fn(Module) -> Result<(Module, String)>) {
    let package = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo runs the test");
    let path = format!("{package}/fixtures/{name}.ll");
    let text = std::fs::read_to_string(&path).expect(&path);
    let failures = failures(&text, &pass);
    assert!(failures.is_empty(), "{path}\n{}", failures.join("\n"));
}

type Pass<'a> = &'a dyn Fn(Module) -> Result<(Module, String)>;

fn failures(fixture: &str, pass: Pass) -> Vec<String> {
    let fixture = format!("\n{fixture}");
    let (shared, cases) = fixture.split_once(CASE).expect("a fixture has a case");
    let failure = |case: &str| {
        let (title, body) = case.split_once('\n').unwrap_or((case, ""));
        let error = run(&format!("{shared}\n{body}"), pass).err()?;
        Some(format!("--- {title}: {error:#}"))
    };
    cases.split(CASE).filter_map(failure).collect()
}

fn run(case: &str, pass: Pass) -> Result<()> {
    // LLVM wants the target before everything else, even if the case names it after the shared text.
    let mut lines: Vec<_> = case.lines().collect();
    lines.sort_by_key(|line| !line.starts_with("target "));
    let module = Module::parse(Context::new(), lines.join("\n").as_bytes())?;
    module.verify().context("the input is invalid")?;
    let output = match pass(module) {
        Ok((module, notes)) => {
            module.verify().context("the output is invalid")?;
            format!("{notes}\n{module}")
        }
        Err(error) if case.contains("; CHECK: error:") => format!("error: {error:#}"),
        Err(error) => return Err(error.context("the pass failed")),
    };
    file_check(case, &output)
}

fn file_check(checks: &str, output: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("case"), checks)?;
    std::fs::write(folder.path().join("output"), output)?;
    let llvm = std::env::var_os("LLVM_SYS_221_PREFIX").unwrap_or("/usr/lib/llvm-22".into());
    let program = PathBuf::from(llvm).join("bin/FileCheck");
    let done = Command::new(&program)
        .args(["case", "--input-file=output", "--dump-input=never"])
        .current_dir(&folder)
        .output()
        .with_context(|| format!("cannot run {}; install llvm-22-tools", program.display()))?;
    let complaint = String::from_utf8_lossy(&done.stderr);
    ensure!(
        done.status.success(),
        "{complaint}The output was:\n{output}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cases_that_meet_their_checks_pass() {
        let fixture = "@shared = global i8 0
;--- met
; CHECK: note
; CHECK: @shared
;--- unmet
; CHECK: @other
;--- no checks
;--- expected error
@refused = global i8 0
; CHECK: error: no
;--- unexpected error
@refused = global i8 0
; CHECK-NOT: @other
;--- invalid output
declare void @broken()
; CHECK: note";
        let failures = failures(fixture, &|module| {
            ensure!(module.variable("refused").is_none(), "no");
            module.function("broken").map(|f| f.append_block(""));
            Ok((module, "note".to_owned()))
        });
        let titles: Vec<_> = failures
            .iter()
            .map(|text| text[4..].split(':').next().unwrap())
            .collect();
        assert_eq!(
            titles,
            ["unmet", "no checks", "unexpected error", "invalid output"]
        );
    }
}
