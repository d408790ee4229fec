//! A backend's device, and the answers that it has given.

use super::Platform;
use crate::backend::{self, Behavior, Value};
use crate::base::abi::{Aspect, DeviceInfo, DeviceType};
use crate::base::error::{Error, Result, c_string};
use crate::base::tag::{Kind, Tag};
use crate::{ensure, error};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fmt;
use std::sync::Arc;

/// Lives as long as the process. It displays as `opencl:0 (its name)`.
#[repr(C)]
pub struct Device {
    tag: Tag,
    pub backend: Arc<dyn backend::Device>,
    pub platform: Arc<Platform>,
    pub behavior: Behavior,
    pub kind: DeviceType,
    /// As `ONEAPI_DEVICE_SELECTOR` would choose it.
    pub label: String,
    pub c_label: CString,
    pub limits: Limits,
    aspects: Vec<u64>,
    answers: Mutex<HashMap<DeviceInfo, &'static Answer>>,
}

/// What every launch is checked against. Arrays have the fastest dimension last.
pub struct Limits {
    pub group_size: usize,
    pub group_extents: [usize; 3],
    pub groups: [usize; 3],
    pub local_memory: usize,
    pub compute_units: usize,
    /// In bytes.
    pub sub_buffer_alignment: usize,
}

enum Answer {
    Text(CString),
    List(Vec<u64>),
    Number(u64),
}

impl Device {
    pub fn new(
        platform: Arc<Platform>,
        backend: Arc<dyn backend::Device>,
        label: String,
    ) -> Result<Self> {
        let list = |key| match backend.info(key)? {
            Value::List(list) => Ok(list),
            _ => Err(wrong_type(key, "a list")),
        };
        let number = |key| match backend.info(key)? {
            Value::Number(number) => Ok(number as usize),
            _ => Err(wrong_type(key, "a number")),
        };
        let triple = |key| match <[u64; 3]>::try_from(list(key)?) {
            Ok(sizes) => Ok(sizes.map(|size| size as usize)),
            Err(_) => Err(wrong_type(key, "three sizes")),
        };
        Ok(Self {
            tag: Tag::new(Kind::Device),
            platform,
            behavior: backend.behavior(),
            kind: DeviceType::try_from(number(DeviceInfo::Type)? as u32)
                .unwrap_or(DeviceType::Custom),
            c_label: c_string(&label),
            label,
            limits: Limits {
                group_size: number(DeviceInfo::MaxWorkGroupSize)?,
                group_extents: triple(DeviceInfo::MaxWorkItemSizes)?,
                groups: triple(DeviceInfo::MaxWorkGroups)?,
                local_memory: number(DeviceInfo::LocalMemSize)?,
                compute_units: number(DeviceInfo::MaxComputeUnits)?,
                sub_buffer_alignment: (number(DeviceInfo::MemBaseAddrAlign)? / 8).max(1),
            },
            // The runtime replays graphs itself where a driver cannot, and has its own memory pools.
            aspects: [
                list(DeviceInfo::Aspects)?,
                vec![
                    Aspect::ExtOneapiLimitedGraph as u64,
                    Aspect::ExtOneapiGraph as u64,
                    Aspect::ExtOneapiAsyncMemoryAlloc as u64,
                ],
            ]
            .concat(),
            answers: Mutex::default(),
            backend,
        })
    }

    pub fn has(&self, aspect: Aspect) -> bool {
        self.aspects.contains(&(aspect as u64)) || self.answers_for(aspect)
    }

    pub fn name(&self) -> String {
        let name = self.text(DeviceInfo::Name).unwrap_or(c"unnamed");
        name.to_string_lossy().into_owned()
    }

    pub fn text(&self, key: DeviceInfo) -> Result<&'static CStr> {
        match self.answer(key)? {
            Answer::Text(text) => Ok(text),
            _ => Err(wrong_type(key, "a text")),
        }
    }

    pub fn list(&self, key: DeviceInfo) -> Result<&'static [u64]> {
        match self.answer(key)? {
            Answer::List(list) => Ok(list),
            _ => Err(wrong_type(key, "a list")),
        }
    }

    pub fn number(&self, key: DeviceInfo) -> Result<u64> {
        if key == DeviceInfo::FreeMemory {
            return self.free_memory();
        }
        match self.answer(key)? {
            Answer::Number(number) => Ok(*number),
            _ => Err(wrong_type(key, "a number")),
        }
    }

    fn free_memory(&self) -> Result<u64> {
        ensure!(
            self.has(Aspect::ExtIntelFreeMemory),
            FeatureNotSupported,
            "{self} cannot tell its free memory; check for aspect::ext_intel_free_memory first. \
             Level Zero has it only with ZES_ENABLE_SYSMAN=1"
        );
        match self.backend.info(DeviceInfo::FreeMemory)? {
            Value::Number(number) => Ok(number),
            _ => Err(wrong_type(DeviceInfo::FreeMemory, "a number")),
        }
    }

    fn answer(&self, key: DeviceInfo) -> Result<&'static Answer> {
        if key == DeviceInfo::FreeMemory {
            return Err(wrong_type(key, "a text or a list"));
        }
        let mut answers = self.answers.lock();
        if let Some(answer) = answers.get(&key) {
            return Ok(answer);
        }
        let answer = Box::leak(Box::new(match self.backend.info(key)? {
            Value::Text(text) => Answer::Text(c_string(&text)),
            Value::List(_) if key == DeviceInfo::Aspects => Answer::List(
                self.aspects
                    .iter()
                    .copied()
                    .chain(self.hardware_aspects())
                    .collect(),
            ),
            Value::List(list) => Answer::List(list),
            Value::Number(number) => Answer::Number(number),
        }));
        Ok(answers.entry(key).or_insert(answer))
    }
}

fn wrong_type(key: DeviceInfo, wanted: &str) -> Error {
    error!(
        Invalid,
        "the device's {key:?} is not {wanted}; oxsycl_device_info says which query each key takes"
    )
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.label, self.name())
    }
}
