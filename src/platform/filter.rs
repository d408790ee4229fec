//! `ONEAPI_DEVICE_SELECTOR`: terms such as `opencl:cpu,0` or `!cuda:*`, separated by semicolons.

use crate::base::abi::DeviceType;
use crate::base::error::Result;
use crate::error;

pub const VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";
const LONGEST: usize = 64 * 1024;
/// Part of the grammar, whether or not a backend of that name is present.
const FOREIGN_BACKENDS: [&str; 4] = ["level_zero", "hip", "offload", "host"];

/// The default lets every device through.
#[derive(Debug, Default)]
pub struct Filter {
    accept: Vec<Term>,
    discard: Vec<Term>,
}

#[derive(Debug)]
struct Term {
    /// `None` is any.
    backend: Option<String>,
    devices: Devices,
}

#[derive(Debug, PartialEq)]
enum Devices {
    All,
    Type(DeviceType),
    Index(usize),
    /// No device can be partitioned, so these match nothing.
    Parts,
}

impl Filter {
    pub fn parse(setting: &str, backends: &[&str]) -> Result<Self> {
        if setting.len() > LONGEST {
            return Err(error!(Invalid, "{VARIABLE} is longer than {LONGEST} bytes"));
        }
        let mut filter = Self::default();
        for term in setting.to_lowercase().split(';').map(str::trim) {
            filter.add(term, backends).map_err(|cause| {
                error!(
                    Invalid,
                    "{VARIABLE}=\"{setting}\" is not valid: {cause}. Write backend:devices, as in \
                     \"{}:*\" or \"*:gpu\"; oxsycl-ls lists the devices",
                    backends.first().unwrap_or(&"*")
                )
            })?;
        }
        Ok(filter)
    }

    fn add(&mut self, term: &str, backends: &[&str]) -> std::result::Result<(), String> {
        if term.is_empty() {
            return Ok(());
        }
        let (list, rest) = match term.strip_prefix('!') {
            Some(rest) => (&mut self.discard, rest),
            None => (&mut self.accept, term),
        };
        let (backend, devices) = rest
            .split_once(':')
            .ok_or(format!("\"{term}\" has no colon"))?;
        let backend = match backend.trim() {
            "*" => None,
            name if backends.contains(&name) || FOREIGN_BACKENDS.contains(&name) => Some(name),
            name => {
                let known = backends.join(", ");
                return Err(format!("\"{name}\" is not a backend ({known} or *)"));
            }
        };
        for device in devices
            .trim_end_matches([',', ' '])
            .split(',')
            .map(str::trim)
        {
            list.push(Term {
                backend: backend.map(str::to_owned),
                devices: Devices::parse(device).ok_or(format!(
                    "\"{device}\" is not a device (cpu, gpu, fpga, a number or *)"
                ))?,
            });
        }
        Ok(())
    }

    /// False if none of the backend's devices can pass, so that its driver need not load.
    pub fn admits_backend(&self, backend: &str) -> bool {
        let whole = |term: &Term| term.names(backend) && term.devices == Devices::All;
        (self.accept.is_empty() || self.accept.iter().any(|term| term.names(backend)))
            && !self.discard.iter().any(whole)
    }

    /// `index` counts the backend's devices across its platforms.
    pub fn admits(&self, backend: &str, index: usize, kind: DeviceType) -> bool {
        let matches = |term: &Term| {
            term.names(backend)
                && [Devices::All, Devices::Type(kind), Devices::Index(index)]
                    .contains(&term.devices)
        };
        (self.accept.is_empty() || self.accept.iter().any(matches))
            && !self.discard.iter().any(matches)
    }
}

impl Term {
    fn names(&self, backend: &str) -> bool {
        self.backend.as_ref().is_none_or(|name| name == backend)
    }
}

impl Devices {
    fn parse(text: &str) -> Option<Self> {
        let mut levels = text.split('.').map(str::trim);
        let root = match levels.next()? {
            "*" => Self::All,
            "cpu" => Self::Type(DeviceType::Cpu),
            "gpu" => Self::Type(DeviceType::Gpu),
            "fpga" | "acc" => Self::Type(DeviceType::Accelerator),
            number => Self::Index(number.parse().ok()?),
        };
        let parts: Vec<_> = levels.collect();
        let valid = |part: &&str| *part == "*" || part.parse::<usize>().is_ok();
        match parts.len() {
            0 => Some(root),
            1 | 2 if parts.iter().all(valid) => Some(Self::Parts),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEVICES: [(&str, usize, DeviceType); 4] = [
        ("native_cpu", 0, DeviceType::Cpu),
        ("opencl", 0, DeviceType::Cpu),
        ("opencl", 1, DeviceType::Gpu),
        ("cuda", 0, DeviceType::Gpu),
    ];

    fn parse(setting: &str) -> Result<Filter> {
        Filter::parse(setting, &["native_cpu", "opencl", "cuda"])
    }

    #[test]
    fn terms_choose_devices() {
        for (setting, expected) in [
            ("", "1111"),
            ("*:*", "1111"),
            ("*:gpu", "0011"),
            ("opencl:1;cuda:*", "0011"),
            (" OpenCL : CPU , 1 ; ", "0110"),
            ("!opencl:*", "1001"),
            ("*:gpu; ! cuda:0", "0010"),
            ("opencl:0.*;cuda:*.*.1", "0000"),
            ("level_zero:gpu;hip:*;offload:*;host:*;*:fpga,acc", "0000"),
            ("opencl:*,*.*", "0110"),
            ("opencl:0, ;\tCUDA:GPU,\r\n", "0101"),
            ("!*:cpu;!opencl:1", "0001"),
        ] {
            let filter = parse(setting).unwrap();
            let chosen = DEVICES.map(|(backend, index, kind)| {
                let admitted = filter.admits(backend, index, kind);
                assert!(!admitted || filter.admits_backend(backend));
                u8::from(admitted).to_string()
            });
            assert_eq!(chosen.concat(), expected, "{setting}");
        }
    }

    #[test]
    fn drivers_that_cannot_match_are_not_loaded() {
        assert!(!parse("opencl:*").unwrap().admits_backend("cuda"));
        assert!(!parse("!cuda:*").unwrap().admits_backend("cuda"));
    }

    #[test]
    fn mistakes_are_named() {
        for (setting, cause) in [
            ("cuda", "\"cuda\" has no colon"),
            ("cdua:*", "\"cdua\" is not a backend"),
            ("cuda:", "\"\" is not a device"),
            ("cuda:gpu:0", "\"gpu:0\" is not a device"),
            ("cuda:-1", "\"-1\" is not a device"),
            ("cuda:0.1.2.3", "\"0.1.2.3\" is not a device"),
            (&"*:*;".repeat(LONGEST), "longer than"),
        ] {
            assert!(
                parse(setting).unwrap_err().to_string().contains(cause),
                "{cause}"
            );
        }
    }
}
