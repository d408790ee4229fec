//! A Level Zero kernel, and how a launch becomes its state.

use super::api::*;
use super::program::Program;
use crate::backend::shared::arguments::{self, Argument};
use crate::backend::shared::handle::Owned;
use crate::backend::shared::symbols::KernelSymbol;
use crate::backend::shared::tiles;
use crate::backend::{self, Entry, KernelInfo, Launch, Parameter};
use crate::base::error::{Result, c_string};
use crate::error;
use parking_lot::Mutex;
use std::ptr::null;
use std::sync::{Arc, OnceLock};

pub struct Kernel {
    /// A handle holds its arguments and group size, so each launching thread takes one for itself.
    spare: Mutex<Vec<Instance>>,
    /// The instance that the application is given. No launch changes its arguments.
    lent: OnceLock<Result<Instance>>,
    program: Arc<Program>,
    entry: Entry,
    info: KernelInfo,
}

struct Instance {
    handle: Owned,
    /// Setting an offset needs an extension, so it is set only when it changes.
    offset: [usize; 3],
}

/// Asks the driver about a kernel in the application's module. The driver does not know the kinds
/// of its parameters.
pub fn describe(module: ze_module_handle_t, name: String) -> Result<KernelSymbol> {
    let facts = Instance::new(module, &name)?.properties()?;
    let required = [
        facts.requiredGroupSizeX,
        facts.requiredGroupSizeY,
        facts.requiredGroupSizeZ,
    ];
    Ok(KernelSymbol {
        name,
        parameters: vec![Parameter::Unknown; facts.numKernelArgs as usize],
        required_group_size: (required[0] != 0).then(|| required.map(|size| size.max(1) as usize)),
    })
}

impl Instance {
    fn new(module: ze_module_handle_t, name: &str) -> Result<Self> {
        let name = c_string(name);
        let description = ze_kernel_desc_t {
            pKernelName: name.as_ptr(),
            ..blank(ZE_STRUCTURE_TYPE_KERNEL_DESC)
        };
        // Drivers cannot see the pointers inside a function object, so it may reach all USM.
        let access = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
        // SAFETY: the description is valid, and streams hold the kernels that they run.
        unsafe {
            let handle = create!(zeKernelCreate(module, &description), zeKernelDestroy)?;
            call!(zeKernelSetIndirectAccess(handle.get().cast(), access))?;
            let offset = [0; 3];
            Ok(Self { handle, offset })
        }
    }

    fn raw(&self) -> ze_kernel_handle_t {
        self.handle.get().cast()
    }

    fn properties(&self) -> Result<ze_kernel_properties_t> {
        Ok(properties!(
            zeKernelGetProperties(self.raw()),
            ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES
        ))
    }

    fn set_offset(&mut self, offset: [usize; 3]) -> Result<()> {
        if offset != self.offset {
            let [Ok(x), Ok(y), Ok(z)] = offset.map(u32::try_from) else {
                return Err(error!(
                    NdRange,
                    "Level Zero takes global offsets below 2^32, not {offset:?}; pass it as an argument"
                ));
            };
            // SAFETY: the kernel is this thread's for now.
            unsafe { call!(zeKernelSetGlobalOffsetExp(self.raw(), x, y, z)) }?;
            self.offset = offset;
        }
        Ok(())
    }

    fn set_argument(&self, index: u32, argument: Argument) -> Result<()> {
        let (size, value) = match argument {
            Argument::Value(at, size) => (size, at),
            Argument::Pointer(at, _) => (size_of::<usize>(), at),
            Argument::Local(_, size) => (size, null()),
        };
        // SAFETY: the kernel is this thread's for now, and the value has that size.
        unsafe { call!(zeKernelSetArgumentValue(self.raw(), index, size, value)) }
    }
}

impl Kernel {
    pub fn new(program: Arc<Program>, entry: &Entry) -> Result<Self> {
        let (symbol, entry) = program.symbols.resolve(entry)?;
        let instance = Instance::new(program.raw(), &entry.symbol)?;
        let properties = instance.properties()?;
        let devices_own = program.device.0.compute.maxTotalGroupSize;
        let max_group_size = match properties
            .maxNumSubgroups
            .saturating_mul(properties.maxSubgroupSize)
        {
            0 => devices_own,
            kernels_own => kernels_own.min(devices_own),
        };
        let info = KernelInfo {
            signature: entry.signature.clone(),
            max_group_size: max_group_size as usize,
            preferred_group_multiple: properties.maxSubgroupSize.max(1) as usize,
            required_group_size: symbol.required_group_size,
            sub_group_size: properties.maxSubgroupSize,
            private_memory: properties.privateMemSize as usize,
            local_memory: properties.localMemSize as usize,
        };
        Ok(Self {
            spare: Mutex::new(vec![instance]),
            lent: OnceLock::new(),
            program,
            entry,
            info,
        })
    }

    fn instance(&self) -> Result<Instance> {
        Instance::new(self.program.raw(), &self.entry.symbol)
    }

    pub fn lent(&self) -> Result<ze_kernel_handle_t> {
        if let Some(imported) = self.program.imported_kernel {
            return Ok(imported.0.cast());
        }
        let lent = self.lent.get_or_init(|| self.instance());
        lent.as_ref().map(Instance::raw).map_err(Clone::clone)
    }

    /// Prepares the kernel for each piece of the launch, and calls `append` with it.
    pub fn launch(
        &self,
        launch: &Launch,
        append: impl Fn(ze_kernel_handle_t, &ze_group_count_t) -> Result<()>,
    ) -> Result<()> {
        let spare = self.spare.lock().pop();
        let mut instance = spare.map_or_else(|| self.instance(), Ok)?;
        let (grid, entry, limits) = (&launch.grid, &self.entry, &self.program.device.0.limits);
        let group = tiles::group_size(grid, entry, &self.info, limits);
        let outcome = tiles::for_each(grid, entry, group, limits.groups, |bounds, groups| {
            let ([x, y, z], groups) = (group.map(|n| n as u32), groups.map(|n| n as u32));
            // SAFETY: the kernel is this thread's for now.
            unsafe { call!(zeKernelSetGroupSize(instance.raw(), x, y, z)) }?;
            instance.set_offset(if entry.takes_bounds {
                [0; 3]
            } else {
                bounds.begin
            })?;
            let set = |index, argument| instance.set_argument(index, argument);
            arguments::for_each(entry, launch, bounds, set)?;
            let count = ze_group_count_t {
                groupCountX: groups[0],
                groupCountY: groups[1],
                groupCountZ: groups[2],
            };
            append(instance.raw(), &count)
        });
        self.spare.lock().push(instance);
        outcome
    }
}

impl backend::Kernel for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }
}
