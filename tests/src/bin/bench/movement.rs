//! Checking and timing an operation that moves data, beside a memcpy of as many bytes.

use crate::harness::Bench;
use anyhow::{Result, ensure};
use bytemuck::Pod;
use rayon::prelude::*;
use tilery::{Buffer, Stream, View};

/// Every byte of the destination, before the operation.
const POISON: u8 = 0xa5;

/// Calls a generic function with the unsigned integer of a size. A copy never looks at values, so
/// the size is all that it knows of a type.
macro_rules! with_element {
    ($bytes:expr, $function:ident($($argument:expr),*)) => {
        match $bytes {
            1 => $function::<u8>($($argument),*),
            2 => $function::<u16>($($argument),*),
            4 => $function::<u32>($($argument),*),
            _ => $function::<u64>($($argument),*),
        }
    };
}
pub(crate) use with_element;

/// The elements of a source, of a destination, and that move from one to the other.
pub struct Sizes {
    pub src: usize,
    pub dst: usize,
    pub moved: usize,
}

/// Runs the cases of a suite, and keeps the host's copy of their data between them.
pub struct Mover {
    pub bench: Bench,
    scratch: Vec<u64>,
}

impl Mover {
    pub fn new(bench: Bench) -> Self {
        let scratch = Vec::new();
        Self { bench, scratch }
    }

    /// `origin` gives the place in the source of each element of the destination that is written.
    pub fn measure<T: Pod + Eq + Send + Sync>(
        &mut self,
        case: &str,
        sizes: Sizes,
        operation: impl Fn(&Stream, &Buffer<T>, &Buffer<T>) -> tilery::Result<()>,
        origin: impl Fn(u32) -> Option<u32> + Sync,
    ) -> Result<()> {
        if !self.bench.wants(case) {
            return Ok(());
        }
        let once =
            |stream: &Stream, src: &Buffer<T>, dst: &Buffer<T>| Ok(operation(stream, src, dst)?);
        let (src, dst) = self.check(case, &sizes, once, origin)?;
        let stream = &self.bench.stream;
        let (peer_src, peer_dst) = (stream.zeros(sizes.moved)?, stream.zeros(sizes.moved)?);
        tilery_ops::copy(stream, src.view(&[sizes.moved])?, View::from(&peer_src))?;
        let times = self.bench.race(
            || Ok(operation(stream, &src, &dst)?),
            || Ok(stream.memcpy(&peer_src, &peer_dst)?),
        )?;
        let gigabytes = 2e-9 * (sizes.moved * size_of::<T>()) as f64;
        self.bench.report(case, "memcpy", times, gigabytes, "GB/s");
        Ok(())
    }

    /// Runs `operation` on random data and a poisoned output, checks all of that, and gives both.
    pub fn check<T: Pod + Eq + Send + Sync>(
        &mut self,
        case: &str,
        sizes: &Sizes,
        operation: impl FnOnce(&Stream, &Buffer<T>, &Buffer<T>) -> Result<()>,
        origin: impl Fn(u32) -> Option<u32> + Sync,
    ) -> Result<(Buffer<T>, Buffer<T>)> {
        let (stream, seed) = (&self.bench.stream, self.bench.seed);
        let words = (sizes.src.max(sizes.dst) * size_of::<T>()).div_ceil(8);
        if self.scratch.len() < words {
            self.scratch = vec![0; words];
        }
        let host: &mut [T] = bytemuck::cast_slice_mut(&mut self.scratch);
        let places = host[..sizes.src].par_iter_mut().enumerate();
        places.for_each(|(at, value)| *value = random(seed, at as u32));
        let (src, dst) = (stream.upload(&host[..sizes.src])?, stream.zeros(sizes.dst)?);
        stream.memset(&dst, POISON)?;
        operation(stream, &src, &dst)?;
        stream.read(&dst, &mut host[..sizes.dst])?;
        let poison: T = bytemuck::pod_read_unaligned(&[POISON; 8][..size_of::<T>()]);
        let expected = |at| origin(at as u32).map_or(poison, |from| random(seed, from));
        let found = host[..sizes.dst].par_iter().enumerate();
        let wrong = found.filter(|&(at, value)| *value != expected(at)).count();
        ensure!(wrong == 0, "{case}: {wrong} elements are wrong");
        Ok((src, dst))
    }

    /// Permutes a packed array of `shape` into a packed array: axis `k` of that is `order[k]`.
    pub fn permute(
        &mut self,
        case: &str,
        element_bytes: usize,
        shape: &[usize],
        order: &[usize],
    ) -> Result<()> {
        with_element!(element_bytes, permute(self, case, shape, order))
    }
}

fn permute<T: Pod + Eq + Send + Sync>(
    mover: &mut Mover,
    case: &str,
    shape: &[usize],
    order: &[usize],
) -> Result<()> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>() as u32;
    let fastest_first = order.iter().rev();
    let modes: Vec<_> = fastest_first
        .map(|&k| (shape[k] as u32, stride(k)))
        .collect();
    mover.measure::<T>(
        case,
        Sizes::all(shape.iter().product()),
        |stream, src, dst| {
            let src = src.view(shape)?.permute(order)?;
            tilery_ops::copy(stream, src, dst.view(src.shape())?)
        },
        |at| {
            let step =
                |(left, sum), &(extent, stride)| (left / extent, sum + left % extent * stride);
            Some(modes.iter().fold((at, 0), step).1)
        },
    )
}

impl Sizes {
    pub fn all(len: usize) -> Self {
        Self {
            src: len,
            dst: len,
            moved: len,
        }
    }
}

/// The source's element `at`: random bits that can be made again without reading the source.
fn random<T: Pod>(seed: u64, at: u32) -> T {
    let bits = fastrand::Rng::with_seed(seed.rotate_left(32) ^ u64::from(at)).u64(..);
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
}
