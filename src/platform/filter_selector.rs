//! The filters of `sycl_ext_oneapi_filter_selector`, such as `opencl:gpu:1,cpu`.

use super::Device;
use crate::base::abi::DeviceType;
use crate::base::error::Result;
use crate::error;
use std::sync::Arc;

/// Part of the grammar, though no device has these backends.
const FOREIGN_BACKENDS: [&str; 2] = ["hip", "host"];

#[derive(Debug, Default, PartialEq)]
pub struct Term<'a> {
    pub backend: Option<&'a str>,
    kind: Option<DeviceType>,
    /// It counts the devices that match the rest of the term.
    index: Option<usize>,
}

pub fn parse<'a>(text: &'a str, backends: &[&str]) -> Result<Vec<Term<'a>>> {
    let terms = text.split(',').map(|term| Term::parse(term, backends));
    terms.collect::<std::result::Result<_, _>>().map_err(|part| {
        error!(
            Runtime,
            "the filter \"{text}\" is not valid at \"{part}\". Write backend:type:number, or some \
             of those in that order, with a backend ({}), a type (cpu, gpu, accelerator) and a \
             number from 0. Separate several filters with commas",
            backends.join(", ")
        )
    })
}

/// Those of the devices that match any term, in their order.
pub fn matching(terms: &[Term<'_>], devices: Vec<Arc<Device>>) -> Vec<Arc<Device>> {
    let mut chosen = vec![false; devices.len()];
    for term in terms {
        let fitting = (0..devices.len()).filter(|&at| term.fits(&devices[at]));
        for (number, at) in fitting.enumerate() {
            chosen[at] |= term.index.is_none_or(|index| index == number);
        }
    }
    let both = devices.into_iter().zip(chosen);
    both.filter_map(|(device, chosen)| chosen.then_some(device))
        .collect()
}

impl<'a> Term<'a> {
    /// The error is the first part that is wrong or out of place.
    fn parse(text: &'a str, backends: &[&str]) -> std::result::Result<Self, &'a str> {
        let mut parts = text.split(':').map(str::trim).peekable();
        let mut term = Self {
            backend: parts.next_if(|it| backends.contains(it) || FOREIGN_BACKENDS.contains(it)),
            ..Self::default()
        };
        term.kind = match parts.next_if(|it| ["cpu", "gpu", "accelerator", "host"].contains(it)) {
            Some("cpu") => Some(DeviceType::Cpu),
            Some("gpu") => Some(DeviceType::Gpu),
            Some("accelerator") => Some(DeviceType::Accelerator),
            // SYCL 2020 has no host device, so the term matches nothing.
            Some(host) => {
                term.backend = Some(host);
                None
            }
            None => None,
        };
        if let Some(number) = parts.next() {
            term.index = Some(number.parse().map_err(|_| number)?);
        }
        parts.next().map_or(Ok(term), Err)
    }

    fn fits(&self, device: &Device) -> bool {
        (self.backend).is_none_or(|name| name == device.platform.backend_name)
            && self.kind.is_none_or(|kind| kind == device.kind)
    }
}
