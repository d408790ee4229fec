//! What a kernel requires of a device: SYCL 2020, "Optional kernel features".

use crate::base::abi::{Aspect, DeviceInfo};
use crate::base::error::Result;
use crate::ensure;
use crate::platform::Device;

#[derive(Clone, Debug, Default)]
pub struct Requirements {
    /// These are plain numbers, because a newer compiler may name an aspect that this library
    /// lacks.
    pub aspects: Vec<u32>,
    /// Up to three sizes, in SYCL's order. Empty if any will do.
    pub group_size: Vec<usize>,
    pub group_size_hint: Vec<usize>,
    /// The most work-items along each dimension, given like `group_size`.
    pub max_group_size: Vec<usize>,
    pub max_linear_group_size: Option<usize>,
    pub sub_group_size: Option<u32>,
    /// The kernel is launched with one work-item in each group. That work-item loops over the
    /// `group_size` work-items that the user asked for.
    pub one_item_groups: bool,
    /// Where the kernel's object has a copy of the launch's range.
    pub range_offset: Option<usize>,
}

impl Requirements {
    /// Adds the requirements that the compiler found in the kernel's code.
    pub(super) fn with(&self, kernel: &oxsycl_image::Kernel) -> Self {
        let either = |found: &Option<Vec<usize>>, own: &Vec<usize>| {
            found
                .as_ref()
                .unwrap_or(own)
                .iter()
                .copied()
                .take(3)
                .collect()
        };
        let mut aspects = [self.aspects.as_slice(), &kernel.aspects].concat();
        aspects.sort_unstable();
        aspects.dedup();
        Self {
            aspects,
            group_size: either(&kernel.required_group_size, &self.group_size),
            group_size_hint: either(&kernel.group_size_hint, &self.group_size_hint),
            sub_group_size: kernel.required_sub_group_size.or(self.sub_group_size),
            ..self.clone()
        }
    }

    pub(super) fn check(&self, name: &str, device: &Device) -> Result<()> {
        for &aspect in &self.aspects {
            ensure!(
                Aspect::try_from(aspect).is_ok_and(|aspect| device.has(aspect)),
                KernelNotSupported,
                "kernel \"{name}\" needs aspect::{}, which {device} lacks; choose a device that has it, as with sycl::aspect_selector",
                aspect_name(aspect)
            );
        }
        if let Some(size) = self.sub_group_size {
            let sizes = device.list(DeviceInfo::SubGroupSizes)?;
            ensure!(
                sizes.contains(&size.into()),
                KernelNotSupported,
                "kernel \"{name}\" requires sub-groups of {size}, and {device} has only {sizes:?}; require one of those, or none"
            );
        }
        if !self.group_size.is_empty() {
            let most = device.number(DeviceInfo::MaxWorkGroupSize)?;
            let extents = device.list(DeviceInfo::MaxWorkItemSizes)?;
            let sizes = self.group_size.iter().rev().map(|&size| size as u64);
            ensure!(
                sizes.clone().fold(1, u64::saturating_mul) <= most
                    && sizes
                        .zip(extents.iter().rev())
                        .all(|(size, most)| size <= *most),
                KernelNotSupported,
                "kernel \"{name}\" requires work-groups of {:?}, and those of {device} hold at most {most} work-items, within {extents:?}; require a smaller size",
                self.group_size
            );
        }
        Ok(())
    }

    /// Refuses code that has sub-groups of `size`, if another size is required.
    pub(super) fn check_sub_group_size(
        &self,
        name: &str,
        device: &Device,
        size: u32,
    ) -> Result<()> {
        let required = self.sub_group_size.unwrap_or(size);
        ensure!(
            required == size,
            KernelNotSupported,
            "kernel \"{name}\" requires sub-groups of {required}, but its code for {device} has sub-groups of {size}; compile it with oxsycl-c++ of this release, and the functions that it calls too"
        );
        Ok(())
    }

    /// Formats the requirements for `info::kernel::attributes`.
    pub(super) fn attributes(&self) -> String {
        let attribute = |name: &str, values: Vec<String>| {
            (!values.is_empty()).then(|| format!("{name}({})", values.join(",")))
        };
        let texts = |sizes: &[usize]| sizes.iter().map(usize::to_string).collect();
        let aspects = self.aspects.iter().map(|&aspect| aspect_name(aspect));
        let all = [
            attribute("reqd_work_group_size", texts(&self.group_size)),
            attribute("work_group_size_hint", texts(&self.group_size_hint)),
            attribute(
                "reqd_sub_group_size",
                self.sub_group_size.iter().map(u32::to_string).collect(),
            ),
            attribute("device_has", aspects.collect()),
        ];
        all.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

/// The name of an aspect in `sycl::aspect`.
fn aspect_name(number: u32) -> String {
    use heck::ToSnakeCase;
    match Aspect::try_from(number) {
        Ok(aspect) => format!("{aspect:?}").to_snake_case(),
        Err(_) => format!("<number {number}>"),
    }
}
