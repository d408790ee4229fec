//! The one error type: a `sycl::errc`, a message, and sometimes a caller's exception.

use crate::base::abi::Errc;
use crate::base::foreign::Foreign;
use crate::base::tag::{Kind, Tag};
use std::ffi::{CStr, CString};
use std::fmt;
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub struct Error(pub(crate) Arc<Failure>);

#[repr(C)]
pub struct Failure {
    pub(crate) tag: Tag,
    pub code: Errc,
    pub message: CString,
    /// An object that the caller attached to the error, and the number that identifies its kind.
    pub payload: Option<(u32, Foreign)>,
}

/// `error!(Invalid, "the queue has no {thing}")`
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::base::error::Error::new($crate::base::abi::Errc::$code, format!($($message)+))
    };
}

/// `ensure!(condition, Invalid, "message")` returns the error unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error!($($error)+));
        }
    };
}

/// One outcome for two waits. A fault that spoils a whole device comes from both, and is kept once.
#[inline]
pub fn merged(first: Result<()>, second: Result<()>) -> Result<()> {
    match (first, second) {
        (Err(first), Err(second)) => Err(first.joined_with(&second)),
        (first, second) => first.and(second),
    }
}

impl Error {
    #[cold]
    fn joined_with(self, other: &Self) -> Self {
        let (own, other) = (self.to_string(), other.to_string());
        match own.contains(&other) {
            true => self,
            false => Self::new(self.code(), format!("{own}\n{other}")),
        }
    }

    #[cold]
    pub fn new(code: Errc, message: String) -> Self {
        Self::with_payload(code, &message, None)
    }

    pub fn with_payload(code: Errc, message: &str, payload: Option<(u32, Foreign)>) -> Self {
        Self(Arc::new(Failure {
            tag: Tag::new(Kind::Error),
            code,
            message: c_string(message),
            payload,
        }))
    }

    pub fn code(&self) -> Errc {
        self.0.code
    }

    pub fn message(&self) -> &CStr {
        &self.0.message
    }
}

/// Converts text for a C caller. NULs are removed, because the caller could not read past one.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message().to_string_lossy())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.code())
    }
}

impl std::error::Error for Error {}
