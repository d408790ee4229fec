//! Whether a device and its driver are new enough for an image.

use super::built_program::BuiltProgram;
use super::image::Image;
use crate::backend::Support;
use crate::base::abi::Errc;
use crate::platform::Device;
use parking_lot::Mutex;

/// For one image, the answer of [`Image::obstacle`] for each device so far, by the device's
/// address.
#[derive(Default)]
pub struct Obstacles(Mutex<Vec<(usize, Option<String>)>>);

impl Image {
    /// Returns the reason why the device cannot run the image, if there is one. The device must
    /// accept the image's format.
    pub fn obstacle(&self, device: &Device) -> Option<String> {
        let (mut known, key) = (self.obstacles.0.lock(), std::ptr::from_ref(device).addr());
        if let Some((_, obstacle)) = known.iter().find(|(asked, _)| *asked == key) {
            return obstacle.clone();
        }
        let obstacle = match device.backend.support(&self.code()) {
            Support::Full => None,
            Support::Lacking(reason) => Some(reason),
            Support::Unpromised(reason) => {
                let failure = self.build_failure(device);
                failure.map(|failure| format!("{reason}. {failure}"))
            }
        };
        known.push((key, obstacle.clone()));
        obstacle
    }

    /// Tries a build, and returns its message if the driver refuses the code. The cache on disk
    /// keeps a successful build for the launch. Other kinds of error are left for the launch to
    /// report.
    fn build_failure(&self, device: &Device) -> Option<String> {
        let context = device.platform.default_context().ok()?;
        let device = &context.devices[context.position(device).ok()?];
        let failure = BuiltProgram::build(&context, device, &self.code(), "a trial").err()?;
        (failure.code() == Errc::Build).then(|| failure.to_string())
    }
}
