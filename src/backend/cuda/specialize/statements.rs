//! Reads the body of a PTX kernel as statements, and prints them again.

use crate::backend::cuda::ptx::is_in_name;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Label(String),
    Instruction(Instruction),
    /// A directive or a brace, as it was written.
    Other(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// Such as `@!%p1`. It is empty if the instruction always runs.
    pub guard: String,
    /// With its suffixes, as in `ld.param.b32`.
    pub opcode: String,
    pub operands: Vec<String>,
}

/// A module that has one kernel, in its parts.
pub struct Module<'a> {
    pub before: &'a str,
    /// From `.entry` to the body's brace.
    pub header: String,
    pub body: Vec<Statement>,
    pub after: &'a str,
}

impl<'a> Module<'a> {
    /// `source` was printed by LLVM, which starts a line with each of a function's own braces.
    pub fn parse(source: &'a str) -> Option<Self> {
        let (before, rest) = source.split_at(source.find(".entry ")?);
        let (header, mut rest) = rest.split_once("\n{")?;
        let (mut body, mut depth) = (Vec::new(), 0);
        loop {
            let statement;
            (statement, rest) = next_statement(rest)?;
            match &statement {
                Statement::Other(text) if text == "{" => depth += 1,
                Statement::Other(text) if text == "}" && depth == 0 => break,
                Statement::Other(text) if text == "}" => depth -= 1,
                _ => {}
            }
            body.push(statement);
        }
        Some(Self {
            before,
            header: header.to_owned(),
            body,
            after: rest,
        })
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.body.iter().filter_map(Statement::instruction)
    }

    /// Replaces each instruction for which `replacement` gives some text.
    pub fn replace(&mut self, mut replacement: impl FnMut(&Instruction) -> Option<String>) {
        let edit = |old: Statement| match old.instruction().and_then(&mut replacement) {
            Some(text) => statements(&text),
            None => vec![old],
        };
        self.body = self.body.drain(..).flat_map(edit).collect();
    }

    /// Whether the text around the kernel, which holds the functions that it calls, has `word`.
    pub fn surroundings_have(&self, word: &str) -> bool {
        self.before.contains(word) || self.after.contains(word)
    }
}

pub fn statements(mut text: &str) -> Vec<Statement> {
    let next = || {
        let statement;
        (statement, text) = next_statement(text)?;
        Some(statement)
    };
    std::iter::from_fn(next).collect()
}

fn next_statement(mut text: &str) -> Option<(Statement, &str)> {
    text = text.trim_start();
    while let Some(end) = text.get(..2).and_then(end_of_comment) {
        text = text.split_once(end)?.1.trim_start();
    }
    let name = text.split(|letter| !is_in_name(letter)).next()?;
    if let Some(rest) = text[name.len()..].trim_start().strip_prefix(':') {
        return Some((Statement::Label(name.to_owned()), rest));
    }
    let length = match text.chars().next()? {
        '{' | '}' => 1,
        _ if text.split_whitespace().next() == Some(".loc") => text.find('\n')?,
        _ => text.find(';')? + 1,
    };
    let (own, rest) = text.split_at(length);
    let statement = match own.starts_with(['{', '}', '.']) {
        true => Statement::Other(own.to_owned()),
        false => Statement::Instruction(Instruction::parse(&own[..length - 1])?),
    };
    Some((statement, rest))
}

fn end_of_comment(start: &str) -> Option<&'static str> {
    match start {
        "//" => Some("\n"),
        "/*" => Some("*/"),
        _ => None,
    }
}

/// The registers, variables and labels in an operand.
pub fn names(operand: &str) -> impl Iterator<Item = &str> {
    let words = operand.split(|letter| !is_in_name(letter) && letter != '.');
    words.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
}

impl Statement {
    pub fn instruction(&self) -> Option<&Instruction> {
        match self {
            Self::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }
}

impl Instruction {
    /// It gives up on a comment, which only inline assembly has inside an instruction.
    fn parse(text: &str) -> Option<Self> {
        if text.contains("//") || text.contains("/*") {
            return None;
        }
        let (guard, rest) = match text.starts_with('@') {
            true => text.split_once(char::is_whitespace)?,
            false => ("", text),
        };
        let rest = rest.trim();
        let end = rest.find(|letter: char| letter.is_whitespace() || "{[(%".contains(letter));
        let (opcode, list) = rest.split_at(end.unwrap_or(rest.len()));
        let mut depth = 0;
        let ends_operand = |letter| {
            depth += i32::from("{[(".contains(letter)) - i32::from("}])".contains(letter));
            letter == ',' && depth == 0
        };
        let operands = list.split_terminator(ends_operand);
        Some(Self {
            guard: guard.to_owned(),
            opcode: opcode.to_owned(),
            operands: operands.map(|each| each.trim().to_owned()).collect(),
        })
    }

    /// The opcode without its suffixes.
    pub fn operation(&self) -> &str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    /// The registers that it may write.
    pub fn results(&self) -> impl Iterator<Item = &str> {
        let first = self.operands.first().filter(|it| !it.starts_with('['));
        first.into_iter().flat_map(|operand| names(operand))
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands = self.operands.join(", ");
        f.write_str(format!("{} {} {operands}", self.guard, self.opcode).trim())?;
        f.write_str(";")
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}\n{{", self.before, self.header)?;
        for statement in &self.body {
            match statement {
                Statement::Label(name) => writeln!(f, "{name}:"),
                Statement::Instruction(instruction) => writeln!(f, "\t{instruction}"),
                Statement::Other(text) => writeln!(f, "\t{text}"),
            }?;
        }
        write!(f, "}}{}", self.after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_printed_as_it_was_read() {
        let source = ".visible .entry k()\n{\n.loc 1 2 3\n// a; }\n{ .reg .b32 t; mov.b64{t,%r1}, %rd1; }\n\
                      $L: @!%p1 ld.shared::cta.b32 %r2, [%rd1+4]; /* ; */ ret;\n}\n.file 1";
        let printed = ".visible .entry k()\n{\n\t.loc 1 2 3\n\t{\n\t.reg .b32 t;\n\tmov.b64 {t,%r1}, %rd1;\n\
                       \t}\n$L:\n\t@!%p1 ld.shared::cta.b32 %r2, [%rd1+4];\n\tret;\n}\n.file 1";
        let module = Module::parse(source).unwrap();
        assert_eq!(module.to_string(), printed);
        let results = Vec::from_iter(module.instructions().flat_map(Instruction::results));
        assert_eq!(results, ["t", "%r1", "%r2"]);
        assert!(Module::parse(&source[..source.find("ret").unwrap()]).is_none());
    }
}
