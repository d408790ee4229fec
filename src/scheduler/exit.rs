//! The scheduler's part when the process exits, or a library is unloaded.

use super::{Events, StreamSet, pool};
use crate::base::{trace, weak_list};
use crate::process::exit::{self, Work};
use crate::process::unload::Hook;
use crate::scheduler::pending;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// After this many seconds, an exit says what it is waiting for.
const SLOW_EXIT: u32 = 10;

struct AllStreams(Mutex<Vec<Weak<StreamSet>>>);

static ALL: AllStreams = AllStreams(Mutex::new(Vec::new()));

static ON_UNLOAD: Hook = Hook::new(|_| {
    (ALL.live().iter()).for_each(|streams| streams.errors.forget_handler_if_closed());
});

pub(super) fn finish_at_exit(streams: &Arc<StreamSet>) {
    weak_list::push(&mut ALL.0.lock(), Arc::downgrade(streams));
    ON_UNLOAD.install();
    exit::finish_at_exit(&ALL, Arc::as_ptr(&streams.device.platform).addr());
}

impl AllStreams {
    fn live(&self) -> Vec<Arc<StreamSet>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }

    fn unfinished(&self) -> Events {
        self.live().iter().flat_map(StreamSet::unfinished).collect()
    }

    fn finish_streams(&self) {
        for error in self.live().iter().filter_map(|set| set.finish().err()) {
            trace::report(format_args!("work that nobody waited for failed: {error}"));
        }
    }
}

impl Work for AllStreams {
    fn is_pending(&self) -> bool {
        pending::count() > 0 || !self.unfinished().is_empty()
    }

    fn finish(&self) {
        self.finish_streams();
        let mut seconds = 0;
        while !pool::settle(Duration::from_secs(1)) {
            seconds += 1;
            if seconds == SLOW_EXIT {
                trace::report(format_args!(
                    "the process will exit when its host tasks have returned"
                ));
            }
        }
        self.finish_streams();
    }

    fn report_losses(&self) {
        // The handlers of these queues may refer to objects that have died, so they are not called.
        (self.live().iter()).for_each(|streams| streams.errors.print_pending());
        // A host task that called `exit` is not counted, since it did start.
        let dropped = pending::count().saturating_sub(pool::is_in_job().into());
        if dropped > 0 {
            trace::report(format_args!(
                "dropped at exit: {dropped} command(s) that can never run, being behind a host_accessor \
                 that was not destroyed, a buffer's mutex that is locked, a native event that was \
                 not signalled, or a host task that called exit"
            ));
        }
    }

    fn keep_until_finished(&self, kept: Box<dyn Send + Sync>) {
        super::keep_until(self.unfinished(), kept);
    }
}
