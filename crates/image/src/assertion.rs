//! The message of a failed assertion, which is the same on every device.

use std::fmt;

/// The arguments of C's `__assert_fail`, as far as they are known.
#[derive(Default)]
pub struct Assertion {
    pub condition: Option<String>,
    pub file: Option<String>,
    /// Lines start at 1.
    pub line: u64,
    pub function: Option<String>,
}

impl fmt::Display for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file.as_ref().filter(|_| self.line != 0) {
            write!(f, "{file}:{}: ", self.line)?;
        }
        if let Some(function) = &self.function {
            write!(f, "{function}: ")?;
        }
        match &self.condition {
            Some(condition) => write!(f, "Assertion `{condition}' failed"),
            None => write!(f, "An assertion failed"),
        }
    }
}
