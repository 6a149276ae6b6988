//! Seeing a copy as a batch of matrices to transpose.

use super::super::list::List;
use super::super::transfer::Pair;
use super::super::{SECTOR, alignment};
use super::TransposePlan;

/// The modes of a copy in three groups: those of a row, of a run, and of the batch.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub element: usize,
    /// In the order of the destination.
    pub pairs: &'a [Pair],
    /// The modes that are contiguous in the source, the fastest first.
    pub row_modes: List<usize>,
    /// How many of the first `pairs` make a run.
    pub run_modes: usize,
    /// Elements in a row.
    pub width: usize,
    /// Elements in a run, and so rows in a matrix.
    pub height: usize,
    /// Of the source and of the destination.
    addresses: [u64; 2],
}

impl<'a> Matrix<'a> {
    /// The split of `pairs` with the longest rows and runs, if both can be long enough.
    pub fn choose(element: usize, pairs: &'a [Pair], addresses: [u64; 2]) -> Option<Self> {
        let mut matrix = Self {
            element,
            pairs,
            row_modes: List::default(),
            run_modes: 0,
            width: 1,
            height: 1,
            addresses,
        };
        let mut best: Option<Self> = None;
        let at_stride = |bytes: usize| pairs.iter().position(|pair| pair.src == bytes as i64);
        while let Some(mode) = at_stride(matrix.width * element) {
            matrix.row_modes.push(mode);
            matrix.width *= pairs[mode].extent;
            matrix.take_run();
            let (least_row, least_run) = matrix.least_bytes();
            if matrix.height * element < least_run {
                break;
            }
            let is_best = best.is_none_or(|best| matrix.cost() < best.cost());
            if is_best && matrix.width * element >= least_row {
                best = Some(matrix);
            }
        }
        best
    }

    /// The bytes of a row and of a run below which a staged copy is as fast.
    fn least_bytes(&self) -> (usize, usize) {
        let rows_touch = self.pairs[0].src == (self.width * self.element) as i64;
        match self.element {
            1 if !rows_touch => (32, 128),
            1 | 2 => (96, 128),
            _ => (256, 256),
        }
    }

    /// Gives a run all the modes that are contiguous in the destination and in no row.
    fn take_run(&mut self) {
        (self.run_modes, self.height) = (0, 1);
        while self.run_goes_on() && !self.row_modes.contains(&self.run_modes) {
            self.height *= self.pairs[self.run_modes].extent;
            self.run_modes += 1;
        }
    }

    fn run_goes_on(&self) -> bool {
        let next = self.pairs.get(self.run_modes);
        next.is_some_and(|pair| pair.dst == (self.height * self.element) as i64)
    }

    /// The mode of a row that leads from a run to the next one in the destination, if they may
    /// share a sector.
    pub fn sequel(&self) -> Option<Pair> {
        (self.run_goes_on() && self.halo() > 0).then(|| self.pairs[self.run_modes])
    }

    /// DRAM minds short runs more than short rows.
    fn cost(&self) -> f32 {
        1.0 / self.width as f32 + 2.0 / self.height as f32
    }

    pub fn batch(&self) -> impl Iterator<Item = Pair> {
        let modes = (self.run_modes..self.pairs.len()).filter(|m| !self.row_modes.contains(m));
        modes.map(|mode| self.pairs[mode])
    }

    /// The alignment, up to `most`, of every row.
    pub fn row_alignment(&self, most: usize) -> usize {
        let outside = self.pairs[..self.run_modes].iter().copied();
        let strides = outside.chain(self.batch()).map(|pair| pair.src);
        alignment(most, strides.chain([self.addresses[0] as i64]))
    }

    /// The same for every run of the destination.
    pub fn run_alignment(&self, most: usize) -> usize {
        let strides = self.pairs[self.run_modes..].iter().map(|pair| pair.dst);
        alignment(most, strides.chain([self.addresses[1] as i64]))
    }

    /// Whether a row that a tile loads may start within a word.
    pub fn is_shifted(&self) -> bool {
        let word = TransposePlan::word(self.element);
        alignment(self.row_alignment(word), self.sequel().map(|pair| pair.src)) < word
    }

    /// How many elements may lie between the start of a run and its first whole sector.
    pub fn halo(&self) -> usize {
        (SECTOR - self.run_alignment(SECTOR)) / self.element
    }
}
