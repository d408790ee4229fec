//! Runs a sub-group in which only some work-items may reach a shuffle, so that its work-items can
//! be in different regions at once.
//!
//! Each region has a mask of the work-items that wait to run it. Regions that follow a shuffle run
//! first, the earliest in the code first. A region that follows any other barrier runs only when
//! the whole sub-group has reached it.

use super::{Runner, delinearise};
use crate::emit::Emit;
use crate::split::exit_flag;
use oxsycl_ir::{Block, Builder, Opcode, Predicate, Value, keep_rolled};

impl Runner<'_> {
    /// Builds the code that runs one sub-group. `first` and `end` give the range of its linear ids.
    /// `leave` gives the block to continue at once the sub-group has finished or has reached a
    /// work-group barrier.
    pub(super) fn regions_in_parts(
        &self,
        first: impl Fn() -> Value,
        end: impl Fn() -> Value,
        leave: impl Fn(usize) -> Block,
    ) {
        let (b, regions, none) = (self.b, &self.split.regions, self.b.size(0));
        let entry = b.block().function().entry_block();
        let start = Builder::before(entry.terminator().expect("the entry block is complete"));
        let waiting: Vec<_> = regions.iter().map(|_| b.variable(none.ty())).collect();
        waiting.iter().for_each(|&mask| _ = start.store(none, mask));
        let everyone = || {
            let absent = b.sub(b.size(64), b.sub(end(), first()));
            b.binary(Opcode::LShr, b.size(u64::MAX), absent)
        };

        // A chain of tests finds the next region to run. After a region has run, control enters the
        // chain at the first test that can succeed.
        let mut order: Vec<_> = (0..regions.len()).collect();
        order.sort_by_key(|&index| !regions[index].follows_shuffle);
        let tests: Vec<_> = order.iter().map(|_| b.new_block("anyone")).collect();
        let running = b.variable(none.ty());
        for (place, &index) in order.iter().enumerate() {
            let region = &regions[index];
            b.move_to_end(tests[place]);
            let mask = b.get(waiting[index]);
            let release = || {
                b.store(none, waiting[index]);
                b.store(mask, running);
                if !region.follows_shuffle {
                    self.fail_if(b.compare(Predicate::Ne, mask, everyone()));
                }
                b.branch(match region.follows_sub_group_barrier {
                    true => self.labels[index],
                    false => leave(index),
                });
            };
            match tests.get(place + 1) {
                Some(&next) => {
                    b.when(b.compare(Predicate::Ne, mask, none), release);
                    b.branch(next);
                }
                None => release(),
            }

            self.enter(index);
            let mask = match region.follows_sub_group_barrier {
                true => b.get(running),
                false => everyone(),
            };
            self.run_part(index, mask, (first(), end()), &waiting);
            let may_hold = |&test: &usize| {
                region.exits.contains(&order[test]) || region.follows_shuffle && test > place
            };
            let next = (0..order.len()).find(may_hold);
            b.branch(tests[next.expect("every region has an exit")]);
        }
    }

    /// Runs a region for the work-items in `mask`, and notes where each has gone.
    fn run_part(&self, index: usize, mask: Value, (first, end): (Value, Value), waiting: &[Value]) {
        let (b, region) = (self.b, &self.split.regions[index]);
        let join = |next: usize, bits| b.store(b.or(b.get(waiting[next]), bits), waiting[next]);
        keep_rolled(b.repeat(first, end, 1, |linear| {
            let bit = b.binary(Opcode::Shl, b.size(1), b.sub(linear, first));
            let takes_part = b.compare(Predicate::Ne, b.and(mask, bit), b.size(0));
            b.when(takes_part, || {
                let id = delinearise(b, linear, self.group.size, self.dimensions);
                self.run(region.function, id);
                for &next in region.exits.iter().filter(|_| region.exits.len() > 1) {
                    join(next, b.select(self.is_set(exit_flag(next)), bit, b.size(0)));
                    self.clear(exit_flag(next));
                }
            });
            None
        }));
        if let [only] = region.exits[..] {
            join(only, mask);
        }
    }
}
