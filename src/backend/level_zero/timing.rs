//! Places a device's timestamps on the host's clock.
//!
//! The device's counter wraps, on some devices within minutes. So a timestamp is taken to mean the
//! first moment at which the counter had that value, counting from when its command had been added
//! and the previous command had ended.

use super::api::*;
use super::device::Device;
use super::event::Event;
use crate::base::clock;
use crate::base::error::Result;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;

/// Each queue has one, which converts the queue's timestamps in their order.
pub struct DeviceClock {
    device: Device,
    /// The time of the latest timestamp that was placed.
    latest: Mutex<u64>,
}

/// The values of both clocks at one instant.
#[derive(Clone, Copy)]
pub struct Reading {
    host: u64,
    ticks: u64,
}

pub struct Timing {
    clock: Arc<DeviceClock>,
    /// The host's clock when the event was recorded.
    added: u64,
    time: OnceLock<Result<u64>>,
}

impl DeviceClock {
    pub fn new(device: &Device) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            latest: Mutex::default(),
        })
    }

    pub fn start(self: &Arc<Self>) -> Arc<Timing> {
        Arc::new(Timing {
            clock: self.clone(),
            added: clock::now(),
            time: OnceLock::new(),
        })
    }

    fn read(&self) -> Result<Reading> {
        let (host, mut drivers_own, mut ticks) = (clock::now(), 0, 0);
        let device = self.device.raw();
        // SAFETY: the outputs are valid.
        unsafe {
            call!(zeDeviceGetGlobalTimestamps(
                device,
                &mut drivers_own,
                &mut ticks
            ))
        }?;
        Ok(Reading { host, ticks })
    }

    fn place(&self, ticks: u64, added: u64) -> Result<u64> {
        // The two clocks drift apart, so a reading serves only for a while.
        const READING_NANOSECONDS: u64 = 1_000_000_000;
        let (mut latest, mut shared) = (self.latest.lock(), self.device.0.clock_reading.lock());
        let is_recent = |reading: &Reading| clock::now() - reading.host < READING_NANOSECONDS;
        let reading = shared.filter(is_recent).map_or_else(|| self.read(), Ok)?;
        let general = &self.device.0.general;
        let counter = (general.timestampValidBits, general.timerResolution);
        let time = reading.first_time_of(ticks, counter, added.max(*latest));
        (*shared, *latest) = (Some(reading), time);
        Ok(time.max(added))
    }
}

impl Reading {
    /// The first time, from about `earliest` on, at which the counter showed `ticks`. The counter
    /// has `bits` bits, and ticks `frequency` times a second.
    fn first_time_of(self, ticks: u64, (bits, frequency): (u32, u64), earliest: u64) -> u64 {
        let (period, frequency) = (1i128 << bits.clamp(1, 64), i128::from(frequency.max(1)));
        let earliest = i128::from(earliest) - i128::from(self.host);
        // The search starts this many ticks after the reading. The margin allows for drift.
        let from = earliest * frequency / NANOSECONDS_PER_SECOND - period / 16;
        let later = from + (i128::from(ticks) - i128::from(self.ticks) - from).rem_euclid(period);
        let later = later * NANOSECONDS_PER_SECOND / frequency;
        self.host.saturating_add_signed(later as i64)
    }
}

impl Timing {
    /// `event` is that of the command that wrote the timestamp, and has been signalled.
    pub fn time(&self, event: &Event) -> Result<u64> {
        let place = || {
            GUARD.check()?;
            // SAFETY: the slot is the event's, and the device wrote it before it signalled.
            let ticks = unsafe { event.timestamp().read_volatile() };
            self.clock.place(ticks, self.added)
        };
        self.time.get_or_init(place).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_is_placed_however_often_the_counter_has_wrapped_since() {
        const SECOND: u64 = 1_000_000_000;
        // It wraps every 344 seconds.
        let ticks = |time: u64| time / 80 % (1 << 32);
        let (added, ended) = (5000 * SECOND, 5300 * SECOND);
        for host in [added, ended, ended + 200 * SECOND, ended + 86400 * SECOND] {
            let ticks_now = ticks(host);
            let reading = Reading {
                host,
                ticks: ticks_now,
            };
            assert_eq!(
                reading.first_time_of(ticks(ended), (32, 12_500_000), added),
                ended
            );
        }
    }
}
