//! An OpenCL kernel, and how a launch becomes its arguments and ranges.

use super::api::*;
use super::device::MAX_ITEMS;
use super::program::Program;
use crate::backend::shared::arguments::{self, Argument};
use crate::backend::shared::handle::Owned;
use crate::backend::shared::symbols::KernelSymbol;
use crate::backend::shared::{spirv, text, tiles};
use crate::backend::{self, Entry, Grid, KernelInfo, Launch, Parameter};
use crate::base::abi::Shape;
use crate::base::error::{Error, Result, c_string};

use opencl3::kernel::{get_kernel_arg_data, get_kernel_data, get_kernel_work_group_data};
use parking_lot::Mutex;
use std::array::from_fn;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

pub struct Kernel {
    /// A `cl_kernel` holds its arguments, so each thread that is launching takes one for itself.
    spare: Mutex<Vec<Owned>>,
    /// The same for the kernel's twin, if the program [has twins](Program::has_twins).
    spare_twins: Mutex<Vec<Owned>>,
    /// The instance that the application is given. No launch changes its arguments.
    lent: OnceLock<Result<Owned>>,
    program: Arc<Program>,
    entry: Entry,
    info: KernelInfo,
}

/// One call of `clEnqueueNDRangeKernel`, fastest dimension first.
pub struct Piece {
    pub kernel: cl_kernel,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    /// If this is `None`, the driver chooses the work-group size.
    pub local: Option<[usize; 3]>,
}

pub fn create(program: &Owned, name: &str) -> Result<Owned> {
    let name = c_string(name);
    create!(
        clCreateKernel(program.get(), name.as_ptr()),
        clReleaseKernel
    )
}

/// What the driver knows of a kernel that it built from source.
pub fn describe(kernel: cl_kernel, name: &str) -> Result<KernelSymbol> {
    let count = query("clGetKernelInfo", || {
        get_kernel_data(kernel, CL_KERNEL_NUM_ARGS)
    })?;
    let parameter = |index| {
        let ask = |name| get_kernel_arg_data(kernel, index, name).unwrap_or_default();
        match number(&ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)) as cl_uint {
            CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT => Parameter::Pointer,
            CL_KERNEL_ARG_ADDRESS_LOCAL => Parameter::Local,
            _ => size_of_type(&text(&ask(CL_KERNEL_ARG_TYPE_NAME)))
                .map_or(Parameter::Unknown, |size| Parameter::Value { size }),
        }
    };
    Ok(KernelSymbol {
        name: name.to_owned(),
        parameters: (0..number(&count) as cl_uint).map(parameter).collect(),
        required_group_size: None,
    })
}

/// The size of a built-in scalar or vector type of OpenCL C.
fn size_of_type(name: &str) -> Option<usize> {
    let scalar = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let size = match scalar {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    match &name[scalar.len()..] {
        "" => Some(size),
        "2" => Some(2 * size),
        "3" | "4" => Some(4 * size),
        "8" => Some(8 * size),
        "16" => Some(16 * size),
        _ => None,
    }
}

/// Returns `None` if the device has no sub-groups.
fn sub_group_number(
    program: &Program,
    kernel: cl_kernel,
    name: cl_kernel_sub_group_info,
    group: [usize; 3],
) -> Option<usize> {
    program.device.has_opencl_2_1().then_some(())?;
    let mut number: usize = 0;
    let asked = call!(clGetKernelSubGroupInfo(
        kernel,
        program.device.id.0,
        name,
        size_of_val(&group),
        group.as_ptr().cast(),
        size_of::<usize>(),
        (&raw mut number).cast(),
        null_mut()
    ));
    asked.ok().map(|()| number)
}

impl Kernel {
    pub fn new(program: Arc<Program>, entry: &Entry) -> Result<Self> {
        let (_, entry) = program.symbols.resolve(entry)?;
        let handle = instance(&program, &entry.symbol)?;
        let (kernel, device) = (handle.get(), program.device.id.0);
        let ask = |name| {
            let run = || get_kernel_work_group_data(kernel, device, name);
            query("clGetKernelWorkGroupInfo", run)
        };
        let size = |name| ask(name).map(|bytes| number(&bytes) as usize);
        let required = numbers(&ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?, size_of::<usize>());
        let required_group_size = match required[..] {
            [x, y, z] if x != 0 => Some([x, y, z].map(|size| size as usize)),
            _ => None,
        };
        let max_group_size = size(CL_KERNEL_WORK_GROUP_SIZE)?;
        let group = required_group_size.unwrap_or([max_group_size, 1, 1]);
        // Without sub-groups, each work-item is a sub-group of its own.
        let largest = CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
        let sub_group_size = match program.sub_group_sizes.get(&entry.symbol) {
            Some(&required) => required as usize,
            None => sub_group_number(&program, kernel, largest, group).unwrap_or(1),
        };
        let info = KernelInfo {
            signature: entry.signature.clone(),
            max_group_size,
            preferred_group_multiple: size(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.max(1),
            required_group_size,
            sub_group_size: sub_group_size as u32,
            private_memory: size(CL_KERNEL_PRIVATE_MEM_SIZE)?,
            local_memory: size(CL_KERNEL_LOCAL_MEM_SIZE)?,
        };
        Ok(Self {
            spare: Mutex::new(vec![handle]),
            spare_twins: Mutex::default(),
            lent: OnceLock::new(),
            program,
            entry,
            info,
        })
    }

    pub fn lent(&self) -> Result<cl_kernel> {
        if let Some(imported) = self.program.imported_kernel {
            return Ok(imported.0);
        }
        let lent = self
            .lent
            .get_or_init(|| instance(&self.program, &self.entry.symbol));
        lent.as_ref().map(Owned::get).map_err(Error::clone)
    }

    /// Sets the arguments for each piece of the launch, and calls `enqueue` with it.
    pub fn launch(&self, launch: &Launch, enqueue: impl Fn(&Piece) -> Result<()>) -> Result<()> {
        let grid = &launch.grid;
        let (local, unit) = self.group_size(grid);
        let (spares, prefix) = match local {
            Some([1, ..]) if self.program.has_twins => (&self.spare_twins, spirv::TWIN_PREFIX),
            _ => (&self.spare, ""),
        };
        let spare = spares.lock().pop();
        let make = || instance(&self.program, &format!("{prefix}{}", self.entry.symbol));
        let handle = spare.map_or_else(make, Ok)?;
        let kernel = handle.get();
        // The lock is held to the end, so that no allocation is freed between being declared and
        // enqueued.
        let memory = &self.program.memory;
        let blocks = memory.usm.is_none().then(|| memory.blocks.read());
        if blocks.as_ref().is_some_and(|blocks| blocks.is_empty()) {
            // An earlier launch may have declared blocks that are gone. Older drivers refuse this.
            let _ = call!(clSetKernelExecInfo(
                kernel,
                CL_KERNEL_EXEC_INFO_SVM_PTRS,
                0,
                null()
            ));
        } else if let Some(blocks) = &blocks {
            let starts: Vec<usize> = blocks.keys().copied().collect();
            declare(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, &starts[..])?;
        }
        let most = match self.entry.takes_bounds && grid.shape == Shape::Range {
            true => unit.map(|size| MAX_ITEMS / size),
            false => [usize::MAX; 3],
        };
        let outcome = tiles::for_each(grid, &self.entry, unit, most, |bounds, groups| {
            arguments::for_each(&self.entry, launch, bounds, |index, argument| {
                (self.set(kernel, index, argument)).map_err(|cause| self.refusal(index, &cause))
            })?;
            enqueue(&Piece {
                kernel,
                offset: from_fn(|d| {
                    if self.entry.takes_bounds {
                        0
                    } else {
                        bounds.begin[d]
                    }
                }),
                global: from_fn(|d| groups[d] * unit[d]),
                local,
            })
        });
        spares.lock().push(handle);
        outcome
    }

    /// Returns the work-group size, unless the driver is to choose it, and the sizes that the range
    /// must be a multiple of.
    fn group_size(&self, grid: &Grid) -> (Option<[usize; 3]>, [usize; 3]) {
        let local = match (grid.shape, self.info.required_group_size) {
            (Shape::NdRange, _) => grid.fastest_first(grid.local),
            (_, Some(required)) => required,
            (Shape::SingleTask, None) => [1; 3],
            (Shape::Range, None) => {
                // The driver must divide the range evenly, so a long one is rounded up for it.
                let multiple = self.info.preferred_group_multiple;
                let long = grid.fastest_first(grid.global)[0] >= 8 * multiple;
                let round = self.entry.takes_bounds && long;
                return (None, [if round { multiple } else { 1 }, 1, 1]);
            }
        };
        (Some(local), local)
    }

    fn set(&self, kernel: cl_kernel, index: cl_uint, argument: Argument) -> Result<()> {
        match (argument, &self.program.memory.usm) {
            (Argument::Value(at, size), _) => call!(clSetKernelArg(kernel, index, size, at)),
            (Argument::Local(_, size), _) => call!(clSetKernelArg(kernel, index, size, null())),
            (Argument::Pointer(_, address), None) => {
                call!(clSetKernelArgSVMPointer(kernel, index, address as *const _))
            }
            (Argument::Pointer(_, address), Some(usm)) => {
                call_extension("clSetKernelArgMemPointerINTEL", usm.set_argument, |set| {
                    // SAFETY: the kernel is this thread's for now.
                    unsafe { set(kernel, index, address as *const c_void) }
                })
            }
        }
    }

    #[cold]
    fn refusal(&self, index: cl_uint, cause: &Error) -> Error {
        let name = &self.entry.symbol;
        let message = format!("the driver refused argument {index} of kernel {name}: {cause}");
        Error::new(cause.code(), message)
    }
}

/// A new `cl_kernel`. Drivers cannot see the pointers inside a function object, so it may reach all USM.
fn instance(program: &Program, symbol: &str) -> Result<Owned> {
    let kernel = match &program.template {
        Some(template) => create!(clCloneKernel(template.lock().get()), clReleaseKernel),
        None => create(&program.handle, symbol),
    }?;
    if program.memory.usm.is_some() {
        // Host and shared memory are optional, and declaring a kind that is absent is an error.
        let has = |name| program.device.number(name) != 0;
        let host = has(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL);
        let shared = has(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);
        for (present, kind) in [
            (host, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL),
            (true, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL),
            (shared, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL),
        ] {
            if present {
                declare(kernel.get(), kind, &CL_TRUE)?;
            }
        }
    }
    Ok(kernel)
}

fn declare<T: ?Sized>(kernel: cl_kernel, name: cl_kernel_exec_info, value: &T) -> Result<()> {
    let (size, value) = (size_of_val(value), (&raw const *value).cast());
    call!(clSetKernelExecInfo(kernel, name, size, value))
}

impl backend::Kernel for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    /// A driver may choose the sub-groups' size by the work-group's, or end them with each row.
    fn sub_groups(&self, group: [usize; 3]) -> backend::SubGroups {
        let ask = |name| sub_group_number(&self.program, self.lent().ok()?, name, group);
        let plain = backend::SubGroups::of_size(self.info.sub_group_size, group);
        backend::SubGroups {
            max_size: ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE).unwrap_or(plain.max_size),
            count: ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE).unwrap_or(plain.count),
        }
    }
}
