//! Getting bundles, and taking them from one state to the next.
//!
//! Device code is linked when the application is, so only the step to an executable bundle does any
//! work: it builds the kernels, which would otherwise happen at their first launch.

use super::app_kernel::AppKernel;
use super::bundle::{address, addresses};
use super::native::advance_natives;
use super::source_program::SourceProgram;
use super::{BuildOptions, Bundle, Constants, DeviceImage, KernelId, Source, registry};
use crate::base::abi::{Aspect, BundleState};
use crate::base::error::{Error, Result};
use crate::platform::{Context, Device};
use crate::{ensure, error};
use std::collections::BTreeSet;
use std::sync::Arc;

type Devices = Vec<Arc<Device>>;

/// Which of the application's kernels a bundle is to hold.
pub struct Selection {
    pub context: Arc<Context>,
    /// The default is all of the context's devices.
    pub devices: Option<Devices>,
    /// The default is every kernel that one of the devices can run.
    pub ids: Option<Vec<Arc<KernelId>>>,
}

impl Selection {
    fn devices(&self) -> Result<Devices> {
        chosen(self.devices.clone(), &self.context.devices, "the context")
    }

    pub fn exists(&self, state: BundleState) -> Result<bool> {
        let devices = self.devices()?;
        if cannot_offer(&devices, state).is_some() {
            return Ok(false);
        }
        let runs = |id: &Arc<KernelId>| Ok(objection(id, &devices)?.is_none());
        let ids = self.ids.clone().unwrap_or_else(registry::ids);
        let answers = ids.iter().map(runs).collect::<Result<Vec<_>>>()?;
        Ok(match self.ids {
            Some(_) => !answers.contains(&false),
            None => answers.contains(&true),
        })
    }

    pub fn bundle(
        &self,
        state: BundleState,
        mut keep: impl FnMut(&Arc<DeviceImage>) -> Result<bool>,
    ) -> Result<Arc<Bundle>> {
        let devices = self.devices()?;
        cannot_offer(&devices, state).map_or(Ok(()), Err)?;
        for id in self.ids.iter().flatten() {
            if let Some(objection) = objection(id, &devices)? {
                return Err(error!(Invalid, "{objection}"));
            }
        }
        let wanted = self.ids.as_deref().map(addresses);
        let mut all = registry::images();
        if let Some(wanted) = wanted {
            all.retain(|image| image.id().is_some_and(|id| wanted.contains(&address(id))));
        }
        let mut images = Vec::new();
        for image in runnable(all, &devices)? {
            if keep(&image)? {
                images.push(image);
            }
        }
        finish(&self.context, devices, state, images, Constants::default())
    }
}

impl Bundle {
    pub fn of_source(context: Arc<Context>, source: Source) -> Result<Arc<Self>> {
        let devices = source.able(&context.devices)?;
        let state = BundleState::Source;
        let mut bundle = Self::new(context, devices, state, Vec::new(), Constants::default());
        bundle.source = Some(source);
        Ok(Arc::new(bundle))
    }

    pub fn join(bundles: &[Arc<Self>]) -> Result<Arc<Self>> {
        let first = one_context(bundles, "join")?;
        ensure!(
            first.source.is_none(),
            Invalid,
            "source bundles cannot be joined; build each, and join the results"
        );
        for bundle in bundles {
            bundle.ensure_state(first.state(), "this join")?;
            ensure!(
                bundle.has_devices_of(first),
                Invalid,
                "the bundles to join have different devices; get them all for the same ones"
            );
        }
        let (images, constants) = union(bundles);
        let (context, devices) = (first.context().clone(), first.devices().to_vec());
        Ok(Arc::new(Self::new(
            context,
            devices,
            first.state(),
            images,
            constants,
        )))
    }

    pub fn compile(self: &Arc<Self>, options: BuildOptions) -> Result<Arc<Self>> {
        self.ensure_state(BundleState::Input, "compile")?;
        advance(std::slice::from_ref(self), options, BundleState::Object)
    }

    pub fn link(bundles: &[Arc<Self>], options: BuildOptions) -> Result<Arc<Self>> {
        for bundle in bundles {
            bundle.ensure_state(BundleState::Object, "link")?;
        }
        advance(bundles, options, BundleState::Executable)
    }

    pub fn build(self: &Arc<Self>, options: BuildOptions) -> Result<Arc<Self>> {
        let Some(source) = &self.source else {
            self.ensure_state(BundleState::Input, "build")?;
            return advance(std::slice::from_ref(self), options, BundleState::Executable);
        };
        let context = self.context();
        let devices = options
            .devices
            .clone()
            .or_else(|| Some(self.devices().to_vec()));
        let devices = chosen(devices, &context.devices, "the context")?;
        let source_program = SourceProgram::build(context, &devices, source, &options)?;
        Ok(Self::of_source_program(
            context.clone(),
            devices,
            source_program,
        ))
    }
}

pub(super) fn advance(
    bundles: &[Arc<Bundle>],
    options: BuildOptions,
    state: BundleState,
) -> Result<Arc<Bundle>> {
    ensure!(
        options.options.is_empty() && options.names.is_empty(),
        Invalid,
        "build options and registered names are for source bundles; the application's kernels took theirs from the compiler, and native programs take theirs from the native API"
    );
    let first = one_context(bundles, "link")?;
    let mut common = first.devices().to_vec();
    common.retain(|device| bundles.iter().all(|bundle| bundle.has_device(device)));
    let devices = chosen(options.devices, &common, "the bundle")?;
    let (images, constants) = union(bundles);
    let mut images = runnable(images, &devices)?;
    advance_natives(&mut images, first.context(), &devices, state)?;
    finish(first.context(), devices, state, images, constants)
}

fn finish(
    context: &Arc<Context>,
    devices: Devices,
    state: BundleState,
    images: Vec<Arc<DeviceImage>>,
    constants: Constants,
) -> Result<Arc<Bundle>> {
    let bundle = Bundle::new(context.clone(), devices, state, images, constants);
    if state == BundleState::Executable {
        for id in bundle.ids() {
            for device in bundle.devices() {
                if id.is_compatible(device)? {
                    let build =
                        |each: &Arc<_>| AppKernel::built_for(each, context, device).map(drop);
                    id.app_kernels().iter().try_for_each(build)?;
                }
            }
        }
    }
    Ok(Arc::new(bundle))
}

/// Returns `given` without duplicates, or `allowed` if nothing is given. It fails if a device is
/// not among `allowed`.
pub(super) fn chosen(
    given: Option<Devices>,
    allowed: &[Arc<Device>],
    owner: &str,
) -> Result<Devices> {
    let mut devices = given.unwrap_or_else(|| allowed.to_vec());
    ensure!(
        !devices.is_empty(),
        Invalid,
        "a bundle needs at least one device"
    );
    let allowed = addresses(allowed);
    for device in &devices {
        ensure!(
            allowed.contains(&address(device)),
            Invalid,
            "{device} is not one of the devices of {owner}"
        );
    }
    let mut seen = BTreeSet::new();
    devices.retain(|device| seen.insert(address(device)));
    Ok(devices)
}

fn cannot_offer(devices: &[Arc<Device>], state: BundleState) -> Option<Error> {
    let (aspect, name) = match state {
        BundleState::Input => (Aspect::OnlineCompiler, "online_compiler"),
        BundleState::Object => (Aspect::OnlineLinker, "online_linker"),
        BundleState::Executable => return None,
        BundleState::Source => {
            return Some(error!(
                Invalid,
                "the application's kernels have no source bundle"
            ));
        }
    };
    let device = devices.iter().find(|device| !device.has(aspect))?;
    Some(error!(
        Invalid,
        "{device} lacks aspect::{name}, so it has no bundle in the {state:?} state; ask for an executable one"
    ))
}

/// If none of the devices can run the kernel, returns the reason for the first one.
fn objection(id: &KernelId, devices: &[Arc<Device>]) -> Result<Option<Error>> {
    let objections = devices.iter().map(|device| id.objection(device));
    let objections = objections.collect::<Result<Option<Vec<_>>>>()?;
    Ok(objections.and_then(|all| all.into_iter().next()))
}

fn runnable(all: Vec<Arc<DeviceImage>>, devices: &[Arc<Device>]) -> Result<Vec<Arc<DeviceImage>>> {
    let mut images = Vec::new();
    for image in all {
        if image
            .id()
            .map_or(Ok(None), |id| objection(id, devices))?
            .is_none()
        {
            images.push(image);
        }
    }
    Ok(images)
}

fn one_context<'a>(bundles: &'a [Arc<Bundle>], action: &str) -> Result<&'a Bundle> {
    ensure!(
        !bundles.is_empty(),
        Invalid,
        "{action} needs at least one bundle"
    );
    ensure!(
        bundles
            .iter()
            .all(|bundle| Arc::ptr_eq(bundle.context(), bundles[0].context())),
        Invalid,
        "the bundles to {action} belong to different contexts; get them all from one"
    );
    Ok(&bundles[0])
}

fn union(bundles: &[Arc<Bundle>]) -> (Vec<Arc<DeviceImage>>, Constants) {
    let mut seen = BTreeSet::new();
    let images = bundles.iter().flat_map(|bundle| bundle.images());
    let images = images
        .filter(|image| seen.insert(address(image)))
        .cloned()
        .collect();
    let mut constants = Constants::default();
    for bundle in bundles {
        constants.merge(bundle.constants());
    }
    (images, constants)
}
