//! Strided stretches of memory, and the copies that a backend needs to move one into another.

use super::Copies;
use crate::backend::Copy2d;
use crate::base::error::Result;
use crate::{ensure, error};

/// `slices` of `rows` of `width` bytes.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    offset: usize,
    width: usize,
    rows: usize,
    row_pitch: usize,
    slices: usize,
    slice_pitch: usize,
}

impl Region {
    pub fn contiguous(width: usize) -> Self {
        Self {
            offset: 0,
            width,
            rows: 1,
            row_pitch: width,
            slices: 1,
            slice_pitch: width,
        }
    }

    /// `rows` and `slices` are (count, pitch). A count of 0 means 1, and a pitch of 0 no gaps.
    pub fn new(
        offset: usize,
        width: usize,
        rows: (usize, usize),
        slices: (usize, usize),
    ) -> Result<Self> {
        let too_large = || error!(Invalid, "the region is larger than any memory");
        // A level's count and pitch, and the bytes from its first to its last.
        let level = |inner: usize, packed: usize, (count, pitch): (usize, usize)| {
            let (count, pitch) = (count.max(1), if pitch == 0 { packed } else { pitch });
            ensure!(
                count == 1 || pitch >= inner,
                Invalid,
                "a pitch of {pitch} bytes makes stretches of {inner} overlap"
            );
            let span = (count - 1)
                .checked_mul(pitch)
                .and_then(|gaps| gaps.checked_add(inner));
            Ok((count, pitch, span.ok_or_else(too_large)?))
        };
        let (rows, row_pitch, slice) = level(width, width, rows)?;
        let (slices, slice_pitch, span) = level(slice, rows.saturating_mul(row_pitch), slices)?;
        offset.checked_add(span).ok_or_else(too_large)?;
        Ok(Self {
            offset,
            width,
            rows,
            row_pitch,
            slices,
            slice_pitch,
        }
        .merged())
    }

    /// The same bytes in as few rows and slices as possible.
    fn merged(mut self) -> Self {
        if self.width == 0 {
            return Self::contiguous(0);
        }
        self.join_packed_rows();
        if self.rows == 1 {
            (self.rows, self.row_pitch, self.slices) = (self.slices, self.slice_pitch, 1);
        } else if self.rows.checked_mul(self.row_pitch) == Some(self.slice_pitch) {
            (self.rows, self.slices) = (self.rows * self.slices, 1);
        }
        self.join_packed_rows();
        self
    }

    fn join_packed_rows(&mut self) {
        if self.row_pitch == self.width {
            (self.width, self.rows) = (self.width * self.rows, 1);
        }
    }

    pub fn moved_by(self, bytes: usize) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }

    pub fn size(&self) -> usize {
        self.width * self.rows * self.slices
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The offset just past its last byte.
    pub fn end(&self) -> usize {
        self.row(self.rows * self.slices - 1) + self.width
    }

    fn row(&self, index: usize) -> usize {
        self.offset + index / self.rows * self.slice_pitch + index % self.rows * self.row_pitch
    }

    /// Where its `position`th byte is, and how many follow without a gap.
    fn run_at(&self, position: usize) -> (usize, usize) {
        let column = position % self.width;
        (
            self.row(position / self.width) + column,
            self.width - column,
        )
    }

    /// How many runs of `width` bytes follow at one pitch from its `position`th byte, and that pitch.
    /// The first run must have no gap.
    fn runs_at(&self, position: usize, width: usize) -> (usize, usize) {
        match width == self.width {
            true => (self.rows - position / width % self.rows, self.row_pitch),
            false => (self.run_at(position).1 / width, width),
        }
    }

    /// Moves all its bytes, in order, to the first of `destination`, which is no smaller. Each step
    /// takes a whole rectangle, so the cost does not grow with a rectangle's height.
    pub fn copies_to(&self, destination: &Self) -> Result<Copies> {
        let mut copies = Copies::new();
        let mut position = 0;
        while position < self.size() {
            let ((to, room), (from, length)) =
                (destination.run_at(position), self.run_at(position));
            let mut copy = Copy2d::contiguous(to, from, length.min(room));
            let (rows_to, pitch_to) = destination.runs_at(position, copy.width);
            let (rows_from, pitch_from) = self.runs_at(position, copy.width);
            copy.rows = rows_to.min(rows_from);
            if copy.rows > 1 {
                (copy.destination_pitch, copy.source_pitch) = (pitch_to, pitch_from);
            }
            copies.try_reserve(1).map_err(|_| {
                error!(
                    MemoryAllocation,
                    "the host has no room to list the rows of this copy"
                )
            })?;
            copies.push(copy);
            position += copy.width * copy.rows;
        }
        Ok(copies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Shape = (usize, usize, (usize, usize), (usize, usize));

    fn region((offset, width, rows, slices): Shape) -> Region {
        Region::new(offset, width, rows, slices).unwrap()
    }

    fn bytes((offset, width, rows, slices): Shape) -> Vec<usize> {
        let rows = |slice| (0..rows.0).map(move |row| offset + slice * slices.1 + row * rows.1);
        (0..slices.0)
            .flat_map(rows)
            .flat_map(|start| start..start + width)
            .collect()
    }

    #[test]
    fn copies_pair_bytes_in_order_whatever_the_shapes() {
        let shapes = [
            (0, 24, (1, 24), (1, 24)),
            (5, 4, (3, 4), (2, 12)),
            (7, 4, (3, 10), (2, 50)),
            (1, 6, (2, 6), (2, 40)),
            (2, 3, (4, 5), (2, 20)),
            (4, 2, (3, 7), (4, 21)),
            (6, 8, (1, 0), (3, 11)),
            (3, 5, (5, 9), (1, 45)),
        ];
        for (from, to) in shapes[..7]
            .iter()
            .flat_map(|from| shapes.map(|to| (*from, to)))
        {
            let mut pairs = Vec::new();
            for copy in region(from).copies_to(&region(to)).unwrap() {
                for (row, column) in
                    (0..copy.rows).flat_map(|row| (0..copy.width).map(move |column| (row, column)))
                {
                    pairs.push((
                        copy.source + row * copy.source_pitch + column,
                        copy.destination + row * copy.destination_pitch + column,
                    ));
                }
            }
            assert_eq!(
                pairs,
                bytes(from).into_iter().zip(bytes(to)).collect::<Vec<_>>()
            );
            assert_eq!(region(from).end(), bytes(from).last().unwrap() + 1);
        }
    }

    #[test]
    fn a_rectangle_is_one_copy() {
        let copies = region((8, 16, (100, 64), (1, 0)))
            .copies_to(&Region::contiguous(1600))
            .unwrap();
        assert_eq!((copies.len(), copies[0].rows), (1, 100));
    }

    #[test]
    fn a_tall_rectangle_costs_no_more() {
        let rows = 1 << 40;
        let tall = region((0, 3, (rows, 5), (1, 0)));
        let others = [
            Region::contiguous(3 * rows),
            region((0, 3, (1, 0), (rows, 7))),
            region((0, 3, (4, 9), (rows / 4, 36))),
        ];
        for other in others {
            for copies in [tall.copies_to(&other), other.copies_to(&tall)].map(Result::unwrap) {
                assert_eq!((copies.len(), copies[0].rows), (1, rows));
            }
        }
    }

    #[test]
    fn overlap_and_overflow_are_refused() {
        assert!(Region::new(0, 8, (2, 4), (1, 0)).is_err());
        assert!(Region::new(0, 8, (usize::MAX, 8), (1, 0)).is_err());
        assert!(Region::new(usize::MAX, 8, (1, 0), (1, 0)).is_err());
    }
}
