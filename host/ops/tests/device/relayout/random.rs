//! Seeded random views. A failure names its seed, and `TILERY_CASES` runs more of them.

use super::model::{Array, Traits, random_shape};
use bytemuck::Pod;
use fastrand::Rng;
use tilery::{Arch, Device, DeviceKind, Result, Stream};
use tilery_ops::{Indices, concat, copy, gather, scatter_assign};

struct Case<'a> {
    stream: &'a Stream,
    rng: Rng,
    seed: u64,
    bytes: usize,
    traits: Traits,
}

/// Runs a method of `Case` for many seeds, with elements of each size in turn.
macro_rules! for_seeds {
    ($device:expr, $cases:expr, $bytes:expr, $method:ident) => {{
        let stream = $device.stream()?;
        let (cases, bytes) = match stream.device().kind() {
            DeviceKind::Emulator => ($cases, $bytes),
            _ => (3 * $cases, 4 * $bytes),
        };
        let asked = std::env::var("TILERY_CASES").map(|count| count.parse().unwrap());
        for seed in 0..asked.unwrap_or(cases) {
            let case = Case::new(&stream, seed, bytes);
            match seed % 8 {
                0 | 1 => case.$method::<u8>(),
                2 | 3 => case.$method::<u16>(),
                4 => case.$method::<u32>(),
                5 => case.$method::<u64>(),
                6 => case.$method::<u128>(),
                _ => case.$method::<[u16; 3]>(),
            }
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        }
        Ok(())
    }};
}

impl<'a> Case<'a> {
    fn new(stream: &'a Stream, seed: u64, most_bytes: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            stream,
            seed,
            bytes: rng.usize(..most_bytes),
            traits: Traits {
                irregular: rng.bool(),
                nested: rng.u8(..4) == 0,
                repeats: rng.u8(..4) == 0,
                last_densest: rng.u8(..3) == 0,
            },
            rng,
        }
    }

    fn shape<T>(&mut self, most_rank: usize) -> Vec<usize> {
        let rank = self.rng.usize(1..=most_rank);
        random_shape(&mut self.rng, rank, self.bytes / size_of::<T>())
    }

    fn source<T: Pod>(&mut self, shape: &[usize]) -> Result<Array<T>> {
        Array::new(self.stream, &mut self.rng, shape, self.traits)
    }

    fn destination<T: Pod>(&mut self, shape: &[usize], may_nest: bool) -> Result<Array<T>> {
        let traits = Traits {
            repeats: false,
            nested: self.traits.nested && may_nest,
            ..self.traits
        };
        Array::new(self.stream, &mut self.rng, shape, traits)
    }

    fn copy<T: Pod>(mut self) -> Result<()> {
        let shape = self.shape::<T>(8);
        let (from, to) = (self.source::<T>(&shape)?, self.destination(&shape, true)?);
        let (src, dst) = (from.view(), to.view());
        copy(self.stream, src, dst)?;
        to.mirror.expect(&from.mirror, src, dst);
        let case = format!("seed {}: {src} to {dst}", self.seed);
        to.mirror.check(self.stream, case);
        Ok(())
    }

    /// A permutation of few axes between arrays that are packed, or nearly.
    fn transpose<T: Pod>(mut self) -> Result<()> {
        self.traits.nested = false;
        self.traits.last_densest = true;
        let rank = self.rng.usize(2..=4);
        let shape = random_shape(&mut self.rng, rank, self.bytes / size_of::<T>());
        let mut order = Vec::from_iter(0..rank);
        order.swap(rank - 1, self.rng.usize(..rank - 1));
        let from = self.source::<T>(&shape)?;
        let src = from.view().permute(&order)?;
        let to = self.destination(src.shape(), false)?;
        copy(self.stream, src, to.view())?;
        to.mirror.expect(&from.mirror, src, to.view());
        let case = format!("seed {}: {src} to {}", self.seed, to.view());
        to.mirror.check(self.stream, case);
        Ok(())
    }

    /// A packed matrix at any offset, or one whose rows have up to `most_gap` elements between them.
    fn matrix<T: Pod>(&mut self, [rows, width]: [usize; 2], most_gap: usize) -> Result<Array<T>> {
        let pitch = width + self.rng.usize(..=most_gap) * usize::from(self.traits.irregular);
        Array::matrix(self.stream, &mut self.rng, [rows, width], pitch)
    }

    fn join_short_rows<T: Pod>(mut self) -> Result<()> {
        let most = [4, 64][self.rng.usize(..2)];
        let count = self.rng.usize(2..=most);
        let widths = Vec::from_iter(
            (0..count).map(|_| self.rng.usize(1..=16usize.div_ceil(size_of::<T>()))),
        );
        let width: usize = widths.iter().sum();
        let rows = 1 + self.bytes / (width * size_of::<T>());
        let (to, mut arrays, mut start) = (self.matrix::<T>([rows, width], 0)?, Vec::new(), 0);
        for width in widths {
            let from = self.matrix([rows, width], 2)?;
            let part = to.view().slice(1, start..start + width)?;
            to.mirror.expect(&from.mirror, from.view(), part);
            arrays.push(from);
            start += width;
        }
        let sources = Vec::from_iter(arrays.iter().map(Array::view));
        concat(self.stream, &sources, 1, to.view())?;
        to.mirror.check(self.stream, self.seed);
        Ok(())
    }

    fn gather_columns<T: Pod>(mut self) -> Result<()> {
        let bits = self.rng.u32(1..=17);
        let width = self.rng.usize(1..1 << bits).div_ceil(size_of::<T>());
        let (rows, count) = (
            2 + self.bytes / (width * size_of::<T>()),
            self.rng.usize(1..=2 * width),
        );
        let list = Vec::from_iter((0..count).map(|_| self.rng.usize(..width)));
        let (from, to) = (
            self.matrix::<T>([rows, width], 3)?,
            self.matrix([rows, count], 0)?,
        );
        let (src, dst) = (from.view(), to.view());
        gather(self.stream, src, 1, &Indices::new(self.stream, &list)?, dst)?;
        for (k, &index) in list.iter().enumerate() {
            to.mirror
                .expect(&from.mirror, src.select(1, index)?, dst.select(1, k)?);
        }
        to.mirror.check(self.stream, self.seed);
        Ok(())
    }

    /// Makes it large enough for the kernels and tiles that keep a device busy for long.
    fn enlarged(mut self) -> Self {
        self.bytes += self.stream.device().multiprocessors() * 160 * 1024;
        self
    }

    fn large_copy<T: Pod>(self) -> Result<()> {
        self.enlarged().copy::<T>()
    }

    fn large_transpose<T: Pod>(self) -> Result<()> {
        self.enlarged().transpose::<T>()
    }

    fn concat<T: Pod>(mut self) -> Result<()> {
        let mut shape = self.shape::<T>(4);
        let axis = self.rng.usize(..shape.len());
        let to = self.destination::<T>(&shape, false)?;
        let (extent, most_cuts) = (shape[axis], [4, 200][self.rng.usize(..2)]);
        let cuts = self.rng.usize(..most_cuts);
        let mut ends: Vec<usize> = (0..cuts).map(|_| self.rng.usize(..=extent)).collect();
        ends.extend([0, extent]);
        ends.sort();
        let mut arrays = Vec::new();
        for range in ends.windows(2).filter(|range| range[0] < range[1]) {
            shape[axis] = range[1] - range[0];
            let from = self.source(&shape)?;
            let part = to.view().slice(axis, range[0]..range[1])?;
            to.mirror.expect(&from.mirror, from.view(), part);
            arrays.push(from);
        }
        let mut sources: Vec<_> = arrays.iter().map(Array::view).collect();
        let empty = sources[0].slice(axis, ..0)?;
        sources.insert(self.rng.usize(..=sources.len()), empty);
        concat(self.stream, &sources, axis, to.view())?;
        to.mirror.check(self.stream, self.seed);
        Ok(())
    }

    fn gather<T: Pod>(self) -> Result<()> {
        self.indexed::<T>(true)
    }

    fn scatter<T: Pod>(self) -> Result<()> {
        self.indexed::<T>(false)
    }

    /// Random indices along a random axis, with repeats.
    fn indexed<T: Pod>(mut self, gathers: bool) -> Result<()> {
        let whole = self.shape::<T>(4);
        let (axis, mut part) = (self.rng.usize(..whole.len()), whole.clone());
        part[axis] = self.rng.usize(1..=2 * whole[axis]);
        let list = (0..part[axis]).map(|_| self.rng.usize(..whole[axis]));
        let list: Vec<usize> = list.collect();
        let indices = Indices::new(self.stream, &list)?;
        let (from, to) = if gathers {
            (whole, part)
        } else {
            (part, whole)
        };
        let (from, to) = (self.source::<T>(&from)?, self.destination(&to, true)?);
        let (src, dst) = (from.view(), to.view());
        match gathers {
            true => gather(self.stream, src, axis, &indices, dst)?,
            false => scatter_assign(self.stream, src, axis, &indices, dst)?,
        }
        for (k, &index) in list.iter().enumerate() {
            let (read, written) = if gathers { (index, k) } else { (k, index) };
            let (src, dst) = (src.select(axis, read)?, dst.select(axis, written)?);
            to.mirror.expect(&from.mirror, src, dst);
        }
        to.mirror.check(self.stream, self.seed);
        Ok(())
    }
}

#[test]
fn small_copies() -> Result<()> {
    for_seeds!(Device::new()?, 400, 6_000, copy)
}

#[test]
fn copies_of_several_tiles() -> Result<()> {
    for_seeds!(Device::new()?, 160, 300_000, copy)
}

#[test]
fn transposes() -> Result<()> {
    for_seeds!(Device::new()?, 200, 80_000, transpose)
}

#[test]
fn copies_that_fill_the_device() -> Result<()> {
    for_seeds!(Device::new()?, 8, 100_000, large_copy)
}

#[test]
fn transposes_that_fill_the_device() -> Result<()> {
    for_seeds!(Device::new()?, 8, 100_000, large_transpose)
}

#[test]
fn joins_of_short_rows() -> Result<()> {
    for_seeds!(Device::new()?, 80, 100_000, join_short_rows)
}

#[test]
fn gathers_along_the_last_axis() -> Result<()> {
    for_seeds!(Device::new()?, 80, 60_000, gather_columns)
}

#[test]
fn copies_without_cp_async() -> Result<()> {
    for_seeds!(Device::emulator_of(Arch::Sm75), 24, 60_000, copy)
}

#[test]
fn copies_before_hopper() -> Result<()> {
    for_seeds!(Device::emulator_of(Arch::Sm80), 24, 60_000, copy)
}

#[test]
fn concatenations() -> Result<()> {
    for_seeds!(Device::new()?, 120, 40_000, concat)
}

#[test]
fn gathers() -> Result<()> {
    for_seeds!(Device::new()?, 120, 30_000, gather)
}

#[test]
fn scatters_where_the_last_of_equal_indices_wins() -> Result<()> {
    for_seeds!(Device::new()?, 120, 30_000, scatter)
}
