//! The passes that every target's code goes through.

pub mod checks;
pub mod constants;
pub mod failures;
pub mod variables;
pub mod vtables;

/// The address spaces of global and local memory, in both SPIR-V and PTX.
pub const GLOBAL_SPACE: u32 = 1;
pub const LOCAL_SPACE: u32 = 3;
