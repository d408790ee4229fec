//! `oxsycl-ls` prints a line for each device. Each line starts with the value of
//! `ONEAPI_DEVICE_SELECTOR` that chooses that device.

#[allow(dead_code)]
#[path = "../../../src/base/abi/enums.rs"]
mod enums;
#[allow(dead_code)]
#[path = "../../../src/base/abi/info.rs"]
mod info;
mod library;

use anyhow::{Result, bail};
use enums::{Aspect, DeviceType};
use info::{DeviceInfo, PlatformInfo};
use library::{Handle, Library};
use std::io::{self, Write};
use std::process::ExitCode;

const USAGE: &str = "usage: oxsycl-ls [--verbose]
Lists the devices that ONEAPI_DEVICE_SELECTOR allows. Each line starts with the value that chooses it.
  -v, --verbose   also give each device's limits and features, and say why a backend has no device
      --version   print the version";

fn main() -> ExitCode {
    match run(&mut io::stdout().lock()) {
        Ok(()) => ExitCode::SUCCESS,
        // A closed pipe is not an error: the reader, such as `head`, has read all that it wants.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("oxsycl-ls: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(out: &mut impl Write) -> Result<()> {
    let mut verbose = false;
    for argument in std::env::args_os().skip(1) {
        match argument.to_str() {
            Some("-v" | "--verbose") => verbose = true,
            Some("-h" | "--help") => return Ok(writeln!(out, "{USAGE}")?),
            Some("--version") => {
                return Ok(writeln!(out, "oxsycl-ls {}", env!("CARGO_PKG_VERSION"))?);
            }
            _ => bail!("unknown option {}\n{USAGE}", argument.display()),
        }
    }
    let library = Library::open()?;
    // If there is no device at all, this fails with an error that gives every backend's reason.
    let default = library.default_device()?;
    for device in library.devices()? {
        let kind = DeviceType::try_from(library.number(device, DeviceInfo::Type as u32)? as u32)?;
        writeln!(
            out,
            "{:<14}{:<5} {} ({})",
            library.label(device)? + " ",
            words(kind),
            library.text("device", device, DeviceInfo::Name as u32)?,
            library.text(
                "platform",
                library.platform(device)?,
                PlatformInfo::Name as u32
            )?,
        )?;
        if verbose {
            describe(out, &library, device, device == default)?;
        }
    }
    if verbose {
        library
            .notes()?
            .iter()
            .try_for_each(|note| writeln!(out, "{note}"))?;
    }
    Ok(())
}

fn describe(out: &mut impl Write, library: &Library, device: Handle, default: bool) -> Result<()> {
    let text = |key: DeviceInfo| library.text("device", device, key as u32);
    let number = |key: DeviceInfo| library.number(device, key as u32);
    let list = |key: DeviceInfo| library.list(device, key as u32);
    let aspects = list(DeviceInfo::Aspects)?
        .into_iter()
        .filter_map(|aspect| Aspect::try_from(aspect as u32).ok());
    let rows = [
        (
            "default",
            if default {
                "yes, if the program has code for it"
            } else {
                "no"
            }
            .to_owned(),
        ),
        ("vendor", text(DeviceInfo::Vendor)?),
        ("version", text(DeviceInfo::Version)?),
        ("driver", text(DeviceInfo::DriverVersion)?),
        (
            "compute units",
            number(DeviceInfo::MaxComputeUnits)?.to_string(),
        ),
        (
            "memory",
            format!("{} MiB", number(DeviceInfo::GlobalMemSize)? >> 20),
        ),
        (
            "local memory",
            format!("{} KiB", number(DeviceInfo::LocalMemSize)? >> 10),
        ),
        (
            "work-group size",
            number(DeviceInfo::MaxWorkGroupSize)?.to_string(),
        ),
        (
            "sub-group sizes",
            format!("{:?}", list(DeviceInfo::SubGroupSizes)?),
        ),
        ("aspects", aspects.map(words).collect::<Vec<_>>().join(" ")),
    ];
    Ok(rows
        .iter()
        .try_for_each(|(name, value)| writeln!(out, "    {name:<17}{value}"))?)
}

/// A variant's name as SYCL spells it.
fn words(variant: impl std::fmt::Debug) -> String {
    heck::AsSnakeCase(format!("{variant:?}")).to_string()
}
