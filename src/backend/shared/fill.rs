//! Fills with any pattern, for drivers that take only aligned patterns of a few sizes.

use crate::backend::{Copy2d, Fill2d};
use crate::base::error::Result;

pub enum Step<'a> {
    /// The pattern's size is a power of two, which divides `address` and `size`.
    Fill {
        address: usize,
        pattern: &'a [u8],
        size: usize,
    },
    Copy(Copy2d),
}

/// The shortest pattern of a power-of-two size that repeats to `pattern`, or else all of it.
pub fn shortest(pattern: &[u8]) -> &[u8] {
    let sizes = (0..=pattern.len().trailing_zeros()).map(|shift| 1 << shift);
    let mut parts = sizes.map(|size| &pattern[..size]);
    let repeats = |part: &&[u8]| pattern.chunks(part.len()).all(|chunk| chunk == *part);
    parts.find(repeats).unwrap_or(pattern)
}

/// Calls `run` with steps that, in order, write `pattern` `count` times. The driver takes patterns
/// of up to `widest` bytes. Any other pattern is written once, in pieces, and then doubled.
pub fn steps(
    destination: usize,
    pattern: &[u8],
    count: usize,
    widest: usize,
    mut run: impl FnMut(Step<'_>) -> Result<()>,
) -> Result<()> {
    let (total, pattern) = (pattern.len() * count, shortest(pattern));
    let mut done = 0;
    while done < pattern.len() {
        let address = destination + done;
        let room = (pattern.len() - done).min(widest);
        let piece = 1 << room.ilog2().min(address.trailing_zeros());
        let size = if piece == pattern.len() { total } else { piece };
        let pattern = &pattern[done..done + piece];
        run(Step::Fill {
            address,
            pattern,
            size,
        })?;
        done += size;
    }
    doublings(destination, done, total).try_for_each(|copy| run(Step::Copy(copy)))
}

/// The first bytes of a fill. Where a driver cannot fill some memory, these are copied there
/// instead.
pub fn seed(pattern: &[u8], count: usize) -> Vec<u8> {
    const SEED_SIZE: usize = 1 << 16;
    pattern.repeat(SEED_SIZE.div_ceil(pattern.len()).min(count))
}

/// The copies that repeat the first `done` bytes at `start` until there are `total`.
pub fn doublings(start: usize, done: usize, total: usize) -> impl Iterator<Item = Copy2d> {
    let sizes = std::iter::successors(Some(done), |done| done.checked_mul(2));
    let copy = move |done: usize| Copy2d::contiguous(start + done, start, done.min(total - done));
    sizes.take_while(move |&done| done < total).map(copy)
}

/// The copies that repeat the first row of a fill in all its other rows.
pub fn row_doublings(fill: &Fill2d<'_>) -> impl Iterator<Item = Copy2d> {
    doublings(0, 1, fill.rows).map(|rows| Copy2d {
        destination: fill.row(rows.destination),
        source: fill.destination,
        width: fill.width(),
        rows: rows.width,
        destination_pitch: fill.pitch,
        source_pitch: fill.pitch,
    })
}

/// The destination and source of each contiguous run of a copy, and the runs' size.
pub fn runs(copy: &Copy2d) -> (impl Iterator<Item = (usize, usize)> + use<>, usize) {
    let copy = *copy;
    let packed = copy.source_pitch == copy.width && copy.destination_pitch == copy.width;
    let (rows, size) = match packed {
        true => (1, copy.width * copy.rows),
        false => (copy.rows, copy.width),
    };
    let run = move |row| {
        let destination = copy.destination + row * copy.destination_pitch;
        (destination, copy.source + row * copy.source_pitch)
    };
    ((0..rows).map(run), size)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The memory after a fill, and how many steps it took.
    fn filled(start: usize, pattern: &[u8], count: usize) -> (Vec<u8>, usize) {
        let mut memory = vec![0; start + pattern.len() * count];
        let mut taken = 0;
        let run = |step: Step<'_>| {
            taken += 1;
            match step {
                Step::Fill {
                    address,
                    pattern,
                    size,
                } => {
                    let width = pattern.len();
                    assert!(
                        width.is_power_of_two() && width <= 16 && address.is_multiple_of(width)
                    );
                    memory[address..address + size].copy_from_slice(&pattern.repeat(size / width));
                }
                Step::Copy(copy) => {
                    assert!(copy.source + copy.width <= copy.destination);
                    memory.copy_within(copy.source..copy.source + copy.width, copy.destination);
                }
            }
            Ok(())
        };
        steps(start, pattern, count, 16, run).unwrap();
        (memory.split_off(start), taken)
    }

    #[test]
    fn every_pattern_is_written_at_every_alignment() {
        for (start, length, count) in (0..17 * 40 * 3).map(|n| (n % 17, n / 17 % 40, n / 680)) {
            let (pattern, count): (Vec<u8>, _) = ((0..=length as u8).collect(), 1 + 3 * count);
            assert_eq!(filled(start, &pattern, count).0, pattern.repeat(count));
        }
    }

    #[test]
    fn a_pattern_that_the_driver_takes_needs_one_step() {
        assert_eq!(filled(8, &1.5f64.to_ne_bytes(), 100).1, 1);
        assert_eq!(filled(3, &[7; 24], 100), (vec![7; 2400], 1));
    }
}
