//! The plain loop that every operation is compared with, and random views to run it on.

use bytemuck::Pod;
use fastrand::Rng;
use tilery::{Buffer, Layout, Result, Stream, View};

/// The offset of each element, in row-major order.
pub fn offsets<T>(view: &View<T>) -> Vec<usize> {
    let mut all = vec![view.offset() as i64];
    for axis in 0..view.rank() {
        for mode in view.modes(axis).iter().rev() {
            let along =
                |&start: &i64| (0..mode.extent as i64).map(move |i| start + i * mode.stride);
            all = all.iter().flat_map(along).collect();
        }
    }
    all.into_iter().map(|offset| offset as usize).collect()
}

/// A buffer of random bytes, and what it should hold. Whatever a view leaves out is a guard.
pub struct Mirror<T> {
    pub buffer: Buffer<T>,
    expected: std::cell::RefCell<Vec<T>>,
}

impl<T: Pod> Mirror<T> {
    pub fn new(stream: &Stream, rng: &mut Rng, len: usize) -> Result<Self> {
        let mut data = vec![T::zeroed(); len];
        rng.fill(bytemuck::cast_slice_mut(&mut data));
        Ok(Self {
            buffer: stream.upload(&data)?,
            expected: data.into(),
        })
    }

    /// Expects `dst`, a view of this buffer, to receive `src`, a view of `from`'s.
    pub fn expect(&self, from: &Self, src: View<T>, dst: View<T>) {
        assert_eq!(src.shape(), dst.shape());
        for (read, written) in offsets(&src).into_iter().zip(offsets(&dst)) {
            let value = from.expected.borrow()[read];
            self.expected.borrow_mut()[written] = value;
        }
    }

    #[track_caller]
    pub fn check(&self, stream: &Stream, case: impl std::fmt::Display) {
        let (found, expected) = (stream.download(&self.buffer), self.expected.borrow());
        let found = found.unwrap_or_else(|error| panic!("{case}: {error}"));
        let differs = |(a, b): (&T, &T)| bytemuck::bytes_of(a) != bytemuck::bytes_of(b);
        let wrong = found.iter().zip(expected.iter()).position(differs);
        let size = size_of::<T>();
        assert_eq!(wrong, None, "wrong element of {size} bytes: {case}");
    }
}

/// A random buffer with a random view of it.
pub struct Array<T> {
    pub mirror: Mirror<T>,
    offset: usize,
    /// The extents and strides of each axis.
    axes: Vec<Vec<(i64, i64)>>,
}

/// What a random view may be like, besides permuted.
#[derive(Clone, Copy)]
pub struct Traits {
    /// Steps, padding, flips and an odd start.
    pub irregular: bool,
    /// Axes of two modes.
    pub nested: bool,
    /// Zero strides, which only a source may have.
    pub repeats: bool,
    /// Whether the last axis is the densest.
    pub last_densest: bool,
}

impl<T: Pod> Array<T> {
    pub fn new(stream: &Stream, rng: &mut Rng, shape: &[usize], traits: Traits) -> Result<Self> {
        let mut axes: Vec<Vec<(i64, i64)>> = Vec::new();
        for &extent in shape {
            let factor = rng.choice((2..extent).filter(|f| extent % f == 0).collect::<Vec<_>>());
            axes.push(match factor.filter(|_| traits.nested && rng.bool()) {
                Some(factor) => vec![(factor as i64, 0), ((extent / factor) as i64, 0)],
                None => vec![(extent as i64, 0)],
            });
        }
        let mut modes: Vec<&mut (i64, i64)> = axes.iter_mut().rev().flatten().collect();
        let fixed = usize::from(traits.last_densest).min(modes.len());
        rng.shuffle(&mut modes[fixed..]);
        let rarely = |rng: &mut Rng, odds| traits.irregular && rng.u8(..odds) == 0;
        let guard = if traits.irregular { rng.i64(0..80) } else { 64 };
        let (mut offset, mut stride) = (guard, if rarely(rng, 8) { rng.i64(2..5) } else { 1 });
        for mode in modes {
            if traits.repeats && rng.u8(..6) == 0 {
                continue;
            }
            mode.1 = stride;
            if rarely(rng, 6) {
                offset += (mode.0 - 1) * stride;
                mode.1 = -stride;
            }
            stride = stride * mode.0 + if rarely(rng, 4) { rng.i64(1..20) } else { 0 };
        }
        Ok(Self {
            mirror: Mirror::new(stream, rng, (2 * guard + stride) as usize)?,
            offset: offset as usize,
            axes,
        })
    }

    /// A row-major matrix whose rows are `pitch` apart. Half of them start at an aligned address.
    pub fn matrix(stream: &Stream, rng: &mut Rng, shape: [usize; 2], pitch: usize) -> Result<Self> {
        let offset = if rng.bool() { 64 } else { rng.usize(..64) };
        Ok(Self {
            mirror: Mirror::new(stream, rng, 2 * offset + shape[0] * pitch)?,
            offset,
            axes: vec![
                vec![(shape[0] as i64, pitch as i64)],
                vec![(shape[1] as i64, 1)],
            ],
        })
    }

    pub fn view(&self) -> View<'_, T> {
        let axes = self.axes.iter().map(|modes| Layout::flat(modes).unwrap());
        let layout = Layout::tuple(&axes.collect::<Vec<_>>()).unwrap();
        self.mirror
            .buffer
            .with_layout(self.offset, &layout)
            .unwrap()
    }
}

/// A shape of about `size` elements, with extents of every kind: tiny, odd and powers of two.
pub fn random_shape(rng: &mut Rng, rank: usize, size: usize) -> Vec<usize> {
    let round = rng.u8(..3) == 0;
    let mut left = size as f64;
    let mut shape: Vec<usize> = (1..=rank)
        .rev()
        .map(|axes| {
            let share = if axes == 1 {
                1.0
            } else {
                rng.f64() * 1.8 / axes as f64
            };
            let extent = (left.powf(share).round() as usize).max(1);
            let extent = if round {
                extent.next_power_of_two()
            } else {
                extent
            };
            left /= extent as f64;
            extent
        })
        .collect();
    rng.shuffle(&mut shape);
    shape
}
