//! A plug-in's platforms and devices.

use super::context::Context;
use super::{formats, result};
use crate::backend::shared::own;
use crate::backend::{self, Behavior, Format, Value};
use crate::base::abi::{DeviceInfo, PlatformInfo};
use crate::base::error::Result;
use oxsycl_plugin::{self as abi, PlatformBox};
use std::sync::Arc;

/// A platform has at least one device.
pub struct Platform(Vec<Arc<Device>>);

pub struct Device {
    platform: Arc<PlatformBox>,
    index: usize,
    facts: abi::Device,
}

/// The index by which the plug-in knows a device.
pub fn index(device: &dyn backend::Device) -> usize {
    own::<Device>(device).index
}

impl Platform {
    pub fn new(platform: PlatformBox) -> Option<Self> {
        let platform = Arc::new(platform);
        let device = |(index, facts)| {
            let platform = platform.clone();
            Arc::new(Device {
                platform,
                index,
                facts,
            })
        };
        let devices: Vec<_> = platform
            .devices()
            .into_iter()
            .enumerate()
            .map(device)
            .collect();
        (!devices.is_empty()).then_some(Self(devices))
    }
}

impl backend::Platform for Platform {
    fn info(&self, key: PlatformInfo) -> String {
        self.0[0].platform.info(key as u32).into()
    }

    fn devices(&self) -> Vec<Arc<dyn backend::Device>> {
        self.0.iter().map(|each| each.clone() as _).collect()
    }

    fn create_context(
        &self,
        devices: &[&dyn backend::Device],
    ) -> Result<Arc<dyn backend::Context>> {
        let indices: Vec<_> = devices.iter().map(|&device| index(device)).collect();
        let context = result(self.0[0].platform.create_context(indices[..].into()))?;
        Ok(Arc::new(Context(Arc::new(context))))
    }
}

impl backend::Device for Device {
    fn info(&self, key: DeviceInfo) -> Result<Value> {
        use DeviceInfo::*;
        let facts = &self.facts;
        let number = |number: usize| Value::Number(number as u64);
        let sizes = |sizes: [usize; 3]| Value::List(sizes.map(|size| size as u64).into());
        let asked = || {
            self.platform
                .device_info(self.index, key as u32)
                .into_option()
        };
        Ok(match key {
            Name => Value::Text(facts.name.to_string()),
            DriverVersion => Value::Text(facts.driver_version.to_string()),
            Type => Value::Number(facts.kind.into()),
            Aspects => Value::List(facts.aspects.iter().map(|&aspect| aspect.into()).collect()),
            MaxComputeUnits => number(facts.compute_units),
            GlobalMemSize => Value::Number(facts.memory_size),
            LocalMemSize => number(facts.local_memory_size),
            MaxParameterSize => number(facts.max_parameter_size),
            MaxWorkGroupSize => number(facts.max_group_size),
            MaxWorkItemSizes => sizes(facts.max_group_extents),
            MaxWorkGroups => sizes(facts.max_groups),
            _ => match (asked(), key as u32) {
                (Some(abi::Value::Text(text)), _) => Value::Text(text.into()),
                (Some(abi::Value::List(list)), _) => Value::List(list.into()),
                (Some(abi::Value::Number(number)), _) => Value::Number(number),
                (None, _) if key == MaxMemAllocSize => Value::Number(facts.memory_size),
                (None, ..100) => Value::Text(String::new()),
                (None, 100..200) => Value::List(Vec::new()),
                (None, 200..) => Value::Number(0),
            },
        })
    }

    fn accepts(&self, format: Format) -> bool {
        formats(&self.facts.formats).contains(&format)
    }

    fn behavior(&self) -> Behavior {
        Behavior {
            uses_host_memory: self.facts.uses_host_memory,
            ..Behavior::default()
        }
    }
}
