//! The protocol between the runtime and `oxsycl-c++ --source-build`, which builds SYCL source at
//! run time.
//!
//! The compiler reads a [`Request`] as JSON from its standard input. It writes a [`Reply`] as one
//! line of JSON, then the images back to back. Its exit status is 0 only if the source was built.

use crate::Target;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub version: u32,
    /// Any but [`Target::HostSymbols`].
    pub target: Target,
    /// The device's architecture, such as `sm_90`. It applies unless the options name one.
    pub architecture: Option<String>,
    pub source: String,
    /// Names and contents of files that the source may include.
    pub includes: Vec<(String, String)>,
    pub options: Vec<String>,
    /// C++ expressions that name free function kernels, such as `ns::scale<float>`.
    pub registered_names: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub log: String,
    /// For each registered name, in order, the name that its kernel has in the image's table.
    pub lowered_names: Vec<String>,
    /// The files on disk that the source included, and other files and folders that affected the
    /// result.
    pub dependencies: Vec<String>,
    /// For each folder, the names that the search for headers did not find there. A relative folder
    /// is relative to the current one.
    pub absent: BTreeMap<String, Vec<String>>,
    /// Whether the result may depend on files that `dependencies` and `absent` do not list.
    pub has_unknown_inputs: bool,
}

impl Reply {
    pub fn encode(&self, images: &[u8]) -> Vec<u8> {
        let line = serde_json::to_vec(self).expect("a reply holds only strings");
        [&line, b"\n".as_slice(), images].concat()
    }

    /// The reply and the images that follow it, or `None` if the compiler wrote something else.
    pub fn decode(output: &[u8]) -> Option<(Self, &[u8])> {
        let end = output.iter().position(|&byte| byte == b'\n')?;
        let reply = serde_json::from_slice(&output[..end]).ok()?;
        Some((reply, &output[end + 1..]))
    }
}
