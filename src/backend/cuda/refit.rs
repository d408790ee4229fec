//! *Refits* a kernel: compiles its PTX again for a launch that its code cannot take, but that other
//! vendors' GPUs would run.

use super::api::Attribute;
use super::device::Gpu;
use crate::backend::KernelInfo;
use oxsycl_image::MOST_TRANSPOSED_GROUPS;

/// What a launch needs. Sizes here are fastest dimension first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// The axis that changes places with `x`, the only one that may be long. With 0, none does.
    pub long_axis: usize,
    /// The most registers for a thread, if a work-group would otherwise need more than there are.
    pub registers: Option<usize>,
}

impl Fit {
    /// `None` if no refit would do.
    pub fn of(global: [usize; 3], group: [usize; 3], info: &KernelInfo, gpu: &Gpu) -> Option<Self> {
        /// Registers go to four warps at a time, eight for each thread.
        const THREAD_UNIT: usize = 128;
        const REGISTER_UNIT: usize = 8;
        let threads: usize = group.iter().product();
        let registers = (threads > info.max_group_size).then(|| {
            let all = gpu.device.get(Attribute::MaxRegistersPerBlock);
            all / threads.next_multiple_of(THREAD_UNIT) / REGISTER_UNIT * REGISTER_UNIT
        });
        let mut fits = (0..3).map(|long_axis| Self {
            long_axis,
            registers,
        });
        fits.find(|fit| {
            let most = fit.most_groups(gpu.limits.groups);
            (0..3).all(|d| global[d] / group[d] <= most[d])
        })
    }

    /// The most work-groups along each of the kernel's axes, given those along the GPU's.
    pub fn most_groups(self, mut limits: [usize; 3]) -> [usize; 3] {
        if self.long_axis > 0 {
            limits[0] = limits[0].min(MOST_TRANSPOSED_GROUPS);
            limits.swap(0, self.long_axis);
        }
        limits
    }

    /// Makes PTX read its work-group's id and their count from the exchanged axes.
    pub fn transpose(self, ptx: &str) -> String {
        let long = ["x", "y", "z"][self.long_axis];
        let mut pieces = ptx.split('%');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            text.push('%');
            let Some((register @ ("ctaid" | "nctaid"), rest)) = piece.split_once('.') else {
                text += piece;
                continue;
            };
            let (axis, rest) = match (rest.strip_prefix('x'), rest.strip_prefix(long)) {
                (Some(rest), _) => (long, rest),
                (_, Some(rest)) => ("x", rest),
                _ => ("", rest),
            };
            text.extend([register, ".", axis, rest]);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_groups_change_their_axes() {
        let ptx = "a %ctaid.x; %ctaid.y; %ctaid.z; %nctaid.z; %nctaid.x; %tid.x; %ntid.z; %r1";
        let along = |long_axis| Fit {
            long_axis,
            registers: None,
        };
        assert_eq!(along(0).transpose(ptx), ptx);
        assert_eq!(
            along(2).transpose(ptx),
            "a %ctaid.z; %ctaid.y; %ctaid.x; %nctaid.x; %nctaid.z; %tid.x; %ntid.z; %r1"
        );
    }
}
