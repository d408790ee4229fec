//! Which optional features of SPIR-V kernels a driver lacks, and which it gets wrong.

use super::api::*;
use super::device::Device;
use crate::backend::shared::spirv::{Features, FloatAtomics, Needs};
use crate::backend::shared::text;
use crate::backend::{Code, Format, Support};
use opencl3::platform::platform::get_platform_data;

// From `cl_ext_float_atomics`, which the bindings lack.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;

/// The drivers with faults that no query tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    Rusticl,
    Pocl,
    Other,
}

impl Driver {
    pub fn of(platform: cl_platform_id) -> Self {
        let name = query("clGetPlatformInfo", || {
            get_platform_data(platform, CL_PLATFORM_NAME)
        });
        match &*text(&name.unwrap_or_default()) {
            "rusticl" => Self::Rusticl,
            "Portable Computing Language" => Self::Pocl,
            _ => Self::Other,
        }
    }
}

impl Device {
    /// Whether the driver answers with zero. OpenCL 2 requires the features that it has no query
    /// for.
    fn denies(&self, name: cl_device_info) -> bool {
        (self.data(name)).is_ok_and(|bytes| !bytes.is_empty() && number(&bytes) == 0)
    }

    pub fn lacks_program_variables(&self) -> bool {
        self.denies(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE)
    }

    pub fn features(&self) -> Features {
        let lacks_collectives = self.denies(CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT);
        let most_sub_groups = || self.number(CL_DEVICE_MAX_NUM_SUB_GROUPS) as u32;
        let float_atomics = (self.has_extension("cl_ext_float_atomics")).then(|| FloatAtomics {
            single: self.number(CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT),
            double: self.number(CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT),
        });
        let scopes = self.data(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES);
        Features {
            collectives_by_sub_groups: lacks_collectives.then(most_sub_groups),
            float_atomics: float_atomics.unwrap_or_default(),
            generic_means_global: self.denies(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT),
            lacks_system_scope: scopes.is_ok_and(|bytes| {
                number(&bytes) & CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES == 0
                    && !self.has_svm(CL_DEVICE_SVM_ATOMICS)
            }),
            sub_groups_seem_full: self.driver == Driver::Rusticl,
            unrolls_copies: self.driver == Driver::Rusticl,
            needs_opencl_c: self.driver == Driver::Pocl,
            assumes_fast_math: self.driver == Driver::Rusticl,
            splits_mad: self.driver == Driver::Pocl,
            needs_twins: self.driver == Driver::Pocl,
        }
    }

    /// Tells of a feature that the code needs, that the driver does not report, and that nothing
    /// can stand in for.
    pub fn missing_feature(&self, code: &Code<'_>) -> Option<Support> {
        let lacks_sub_groups = self.denies(CL_DEVICE_MAX_NUM_SUB_GROUPS);
        let shuffles = ["cl_khr_subgroup_shuffle", "cl_intel_subgroups"];
        let lacks_shuffles = !shuffles.iter().any(|name| self.has_extension(name));
        let lacks_atomic64 = !self.has_extension("cl_khr_int64_base_atomics");
        if code.format != Format::Spirv || !(lacks_sub_groups || lacks_shuffles || lacks_atomic64) {
            return None;
        }
        let needs = Needs::of(code.bytes)?;
        let reason = |feature| {
            format!("the code uses {feature}, which the driver lacks; choose another device")
        };
        if lacks_sub_groups && needs.sub_groups {
            Some(Support::Lacking(reason("sub-groups")))
        } else if lacks_sub_groups
            && needs.work_group_collectives
            && self.denies(CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT)
        {
            Some(Support::Lacking(reason("work-group collective functions")))
        } else if lacks_shuffles && needs.shuffles {
            // A driver may have the instructions of an extension that it does not have in full.
            Some(Support::Unpromised(reason("cl_khr_subgroup_shuffle")))
        } else if lacks_atomic64 && needs.atomic64 {
            Some(Support::Unpromised(reason("cl_khr_int64_base_atomics")))
        } else {
            None
        }
    }
}
