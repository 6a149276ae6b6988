//! Derives the shared layout that a tile passes through, free of bank conflicts on both sides.

use super::derive::{Candidates, Pattern};
use super::modes::Modes;
use super::{Access, DerivedCopy, Placement, Space};
use crate::error::attempt;
use crate::{Arch, Error, Layout, Swizzle, composition};

/// What keeps a staged tile's accesses apart in the banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// The compact layout has no conflict.
    Unneeded,
    /// An XOR swizzle, which costs no memory.
    Swizzle,
    /// A gap after every few rows, since no swizzle serves.
    Padding,
    /// No swizzle or padding removes every conflict, so the layout is the compact one.
    NotFound,
}

/// A shared tile between two other tiles, with the copies into it and out of it.
#[derive(Clone, Copy, Debug)]
pub struct DerivedStaging {
    remedy: Remedy,
    write: DerivedCopy,
    read: DerivedCopy,
}

impl DerivedStaging {
    /// Stages `from` on its way to `to`, which has the same shape. The shared tile is contiguous
    /// along the same axis as `from`, so that it can be filled by `cp.async`.
    pub const fn new(
        from: &Placement,
        to: &Placement,
        threads: usize,
        arch: Arch,
    ) -> Result<Self, Error> {
        let (compact, row, rows) = attempt!(compact_layout(from, to));
        let search = Search {
            from,
            to,
            threads,
            arch,
            compact,
            row,
            rows,
        };
        let plain = attempt!(search.place(Swizzle::IDENTITY, &search.unchanged()));
        let write = attempt!(DerivedCopy::new(from, &plain, threads, arch));
        let mut readers = attempt!(Candidates::new(&plain, to, threads));
        while let Some((pattern, distribution)) = readers.next() {
            let read = attempt!(DerivedCopy::over(&distribution, &plain, to, arch));
            let wanted = Self {
                remedy: Remedy::Unneeded,
                write,
                read,
            };
            if let Some(found) = search.remedy(&wanted, pattern) {
                return Ok(found);
            }
        }
        Ok(Self {
            remedy: Remedy::NotFound,
            write,
            read: attempt!(DerivedCopy::new(&plain, to, threads, arch)),
        })
    }

    /// The shared tile.
    pub const fn tile(&self) -> &Placement {
        self.write.store().placement()
    }

    /// Why the tile has its layout.
    pub const fn remedy(&self) -> Remedy {
        self.remedy
    }

    /// The copy into the tile.
    pub const fn write(&self) -> &DerivedCopy {
        &self.write
    }

    /// The copy out of the tile.
    pub const fn read(&self) -> &DerivedCopy {
        &self.read
    }
}

/// The layout without gaps whose rows lie as `from`'s do, and follow each other along `to`'s
/// contiguous axis. Also gives the extents of those two axes.
const fn compact_layout(from: &Placement, to: &Placement) -> Result<(Layout, i64, i64), Error> {
    let (shape, mut strides) = (&from.shape, [0; 8]);
    let first = match (from.unit_axis(), to.unit_axis()) {
        (Some(axis), _) | (None, Some(axis)) => axis,
        (None, None) => 0,
    };
    let second = match to.unit_axis() {
        Some(axis) if axis != first => axis,
        _ => (first == 0) as usize,
    };
    let (row, rows) = (shape.extent(first), shape.extent(second));
    (strides[first], strides[second]) = (1, row);
    let (mut stride, mut axis) = (row * rows, 0);
    while axis < shape.rank() {
        if axis != first && axis != second {
            strides[axis] = stride;
            stride *= shape.extent(axis);
        }
        axis += 1;
    }
    Ok((attempt!(shape.with_strides(&strides)), row, rows))
}

/// Each layout tried is a swizzle after a map of the compact layout's offsets.
struct Search<'a> {
    from: &'a Placement,
    to: &'a Placement,
    threads: usize,
    arch: Arch,
    compact: Layout,
    row: i64,
    rows: i64,
}

impl Search<'_> {
    /// A layout on which copies as wide as those `wanted` have no conflict.
    const fn remedy(&self, wanted: &DerivedStaging, pattern: Pattern) -> Option<DerivedStaging> {
        let probes = [
            Probe::new(wanted.read.load()),
            Probe::new(wanted.write.store()),
        ];
        let map = match pattern {
            Pattern::Matrices(width) => self.interleaved(width),
            Pattern::Linear | Pattern::Blocks => self.unchanged(),
        };
        if let Some(found) =
            self.attempt(wanted, &probes, Swizzle::IDENTITY, &map, Remedy::Unneeded)
        {
            return Some(found);
        }
        // Neither remedy may split a vector, or a word.
        let bytes = max(4, max(probes[0].bytes(), probes[1].bytes()));
        let unit = bytes / self.from.element_bytes;
        let line = (128 / self.from.element_bytes).ilog2();
        let top = (self.compact.size() as u64).next_power_of_two().ilog2();
        let mut bits = 1;
        while unit.ilog2() + bits <= line {
            let (mut base, mut source) = (unit.ilog2(), line);
            while source < top && base + bits <= line {
                if let Ok(swizzle) = Swizzle::new(bits as i64, base as i64, (source - base) as i64)
                    && let Some(found) =
                        self.attempt(wanted, &probes, swizzle, &map, Remedy::Swizzle)
                {
                    return Some(found);
                }
                (base, source) = match source + bits < top {
                    true => (base, source + 1),
                    false => (base + 1, line),
                };
            }
            bits += 1;
        }
        let mut gap = unit;
        while gap < 1 << line {
            let mut group = 1;
            while self.rows % group == 0 && group <= 32 {
                let mut map = Modes::single(group * self.row, 1);
                map.push(
                    self.compact.size() / (group * self.row),
                    group * self.row + gap,
                );
                let found = self.attempt(wanted, &probes, Swizzle::IDENTITY, &map, Remedy::Padding);
                if found.is_some() {
                    return found;
                }
                group *= 2;
            }
            gap += unit;
        }
        None
    }

    const fn attempt(
        &self,
        wanted: &DerivedStaging,
        probes: &[Probe; 2],
        swizzle: Swizzle,
        map: &Modes,
        remedy: Remedy,
    ) -> Option<DerivedStaging> {
        if probes[0].passes(swizzle, map)
            && probes[1].passes(swizzle, map)
            && let Ok(tile) = self.place(swizzle, map)
            && let Ok(write) = DerivedCopy::over(wanted.write.distribution(), self.from, &tile, self.arch)
            && write.is_conflict_free()
            && let Ok(read) = DerivedCopy::over(wanted.read.distribution(), &tile, self.to, self.arch)
            && read.is_conflict_free()
            // A kernel derives its copies from the tile alone, so report what it will find.
            && let Ok(write) = DerivedCopy::new(self.from, &tile, self.threads, self.arch)
            && let Ok(read) = DerivedCopy::new(&tile, self.to, self.threads, self.arch)
            && write.is_conflict_free()
            && read.is_conflict_free()
        {
            return Some(DerivedStaging {
                remedy,
                write,
                read,
            });
        }
        None
    }

    const fn place(&self, swizzle: Swizzle, map: &Modes) -> Result<Placement, Error> {
        let layout = attempt!(composition(&attempt!(map.to_layout()), &self.compact));
        Placement::new(Space::Shared, self.from.element_bytes(), swizzle, &layout)
    }

    const fn unchanged(&self) -> Modes {
        Modes::single(self.compact.size(), 1)
    }

    /// For a thread to get `width` neighbours, each matrix takes two rows in every `width`. This
    /// stores those eight rows together, where one swizzle can reach them.
    const fn interleaved(&self, width: i64) -> Modes {
        let pair = 2 * self.row;
        let mut map = Modes::single(pair, 1);
        map.push(width / 2, 4 * pair);
        map.push(4, pair);
        let group = map.size();
        map.push(self.compact.size() / group, group);
        map
    }
}

/// The first phase of an access to the compact layout: a quick test that most layouts fail.
struct Probe {
    request: super::Request,
    element_bytes: i64,
}

impl Probe {
    const fn new(access: &Access) -> Self {
        let mut request = access.request(0, 0);
        if request.lanes > request.phase_lanes() {
            request.lanes = request.phase_lanes();
        }
        Self {
            request,
            element_bytes: access.placement.element_bytes,
        }
    }

    const fn bytes(&self) -> i64 {
        self.request.bytes as i64
    }

    const fn passes(&self, swizzle: Swizzle, map: &Modes) -> bool {
        let (mut request, mut lane) = (self.request, 0);
        while lane < request.lanes {
            let offset = map.at(request.addresses[lane] / self.element_bytes);
            request.addresses[lane] = swizzle.apply(offset) * self.element_bytes;
            lane += 1;
        }
        request.collision().is_none()
    }
}

const fn max(a: i64, b: i64) -> i64 {
    if a > b { a } else { b }
}
