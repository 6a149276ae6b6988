//! Choosing the kernel for a transfer. Each is tried in turn, and gives `None` if it has no plan.

use tilery::planned::{Columns, Direct, Staged, Transfer, Transposed};
use tilery::{Arch, Kernel, Result, Stream};
use tilery_device::planned::{ColumnCopy, DirectCopy, Early, ROWS, StagedCopy, TransposeCopy};
use tilery_kernels::relayout as kernels;

/// A copy is small up to this many bytes for each multiprocessor.
const SMALL_COPY: usize = 128 * 1024;

const TILE: usize = 32 * 1024;
/// Where a tile's rows and runs have [`LONG_STRETCH`] bytes, this serves DRAM as well, and leaves
/// less of the GPU idle as the launch ends.
const LIGHT_TILE: usize = 14 * 1024;
const LONG_STRETCH: usize = 4096;

pub fn run<T>(stream: &Stream, transfer: &Transfer<T>) -> Result<()> {
    let tiled = match transfer.staged_element() {
        Some(element) => transposing(stream, transfer, element),
        None => by_columns(stream, transfer),
    };
    tiled.unwrap_or_else(|| match (transfer.grain(), transfer.is_wide()) {
        (ROWS, false) => direct(stream, transfer, kernels::direct_rows()),
        (1, false) => direct(stream, transfer, kernels::direct_1()),
        (2, false) => direct(stream, transfer, kernels::direct_2()),
        (4, false) => direct(stream, transfer, kernels::direct_4()),
        (8, false) => direct(stream, transfer, kernels::direct_8()),
        (_, false) => direct(stream, transfer, kernels::direct_16()),
        (ROWS, true) => direct(stream, transfer, kernels::wide_rows()),
        (1, true) => direct(stream, transfer, kernels::wide_1()),
        (2, true) => direct(stream, transfer, kernels::wide_2()),
        (4, true) => direct(stream, transfer, kernels::wide_4()),
        (8, true) => direct(stream, transfer, kernels::wide_8()),
        (_, true) => direct(stream, transfer, kernels::wide_16()),
    })
}

/// Calls `$launch` with its arguments and the kernel that is listed for `$element`, if there is one.
macro_rules! by_element {
    ($element:ident, $launch:ident($a:expr, $b:expr, $c:expr), $($bytes:literal => $kernel:ident),+) => {
        match $element {
            $($bytes => $launch($a, $b, $c, kernels::$kernel()),)+
            _ => None,
        }
    };
}

/// The size of tile that gives each multiprocessor a few, but is worth a block.
fn shared_out<T>(stream: &Stream, transfer: &Transfer<T>) -> usize {
    let each = transfer.bytes() / (4 * stream.device().multiprocessors());
    each.clamp(2048, 1 << 20).next_power_of_two()
}

/// For layouts that are contiguous along different modes, or share only short rows.
fn transposing<T>(stream: &Stream, transfer: &Transfer<T>, element: usize) -> Option<Result<()>> {
    let device = stream.device();
    if !device.runs(Arch::Sm80) {
        return by_element!(element, staged(stream, transfer, TILE),
            1 => turing_1, 2 => turing_2, 4 => turing_4, 8 => turing_8, 16 => turing_16);
    }
    if !device.runs(Arch::Sm90) {
        return by_element!(element, staged(stream, transfer, TILE),
            1 => ampere_1, 2 => ampere_2, 4 => ampere_4, 8 => ampere_8, 16 => ampere_16);
    }
    if transfer.bytes() <= SMALL_COPY * device.multiprocessors() {
        let tile = shared_out(stream, transfer).min(8192);
        let transposed = by_element!(element, small_transpose(stream, transfer, tile),
            1 => small_transpose_1, 2 => small_transpose_2);
        let small = transposed.or_else(|| {
            by_element!(element, small_staged(stream, transfer, tile),
                1 => small_1, 2 => small_2, 4 => small_4, 8 => small_8, 16 => small_16)
        });
        if small.is_some() {
            return small;
        }
    }
    let transposed = by_element!(element, transpose(stream, transfer, TILE),
        1 => transpose_1, 2 => transpose_2, 4 => transpose_4, 8 => transpose_8);
    transposed.or_else(|| match element {
        1 => staged(stream, transfer, TILE, kernels::staged_1()),
        2 => staged_or_light(stream, transfer, kernels::staged_2(), kernels::light_2()),
        4 => staged_or_light(stream, transfer, kernels::staged_4(), kernels::light_4()),
        8 => staged_or_light(stream, transfer, kernels::staged_8(), kernels::light_8()),
        _ => staged(stream, transfer, TILE, kernels::staged_16()),
    })
}

/// For joins and gathers of short rows.
fn by_columns<T>(stream: &Stream, transfer: &Transfer<T>) -> Option<Result<()>> {
    let (element, tile) = (transfer.column_element()?, shared_out(stream, transfer));
    let joined = by_element!(element, columns(stream, transfer, tile),
        1 => join_1, 2 => join_2, 4 => join_4, 8 => join_8, 16 => join_16);
    joined.or_else(|| {
        by_element!(element, columns(stream, transfer, tile),
            1 => gather_1, 2 => gather_2, 4 => gather_4, 8 => gather_8, 16 => gather_16)
    })
}

fn staged<T, const ELEMENT: usize, const BYTES: usize>(
    stream: &Stream,
    transfer: &Transfer<T>,
    tile: usize,
    kernel: Kernel<(StagedCopy<ELEMENT, BYTES>,)>,
) -> Option<Result<()>> {
    let plan = Staged::with_tiles(transfer, tile)?;
    Some(stream.launch(kernel, plan.blocks(), (&plan,)))
}

fn staged_or_light<T, const ELEMENT: usize, const BYTES: usize, const LIGHT_BYTES: usize>(
    stream: &Stream,
    transfer: &Transfer<T>,
    kernel: Kernel<(StagedCopy<ELEMENT, BYTES>,)>,
    light: Kernel<(StagedCopy<ELEMENT, LIGHT_BYTES>,)>,
) -> Option<Result<()>> {
    let plan = Staged::with_tiles(transfer, TILE)?;
    let is_light = plan.stretch() >= LONG_STRETCH;
    let lightly = is_light.then(|| staged(stream, transfer, LIGHT_TILE, light));
    (lightly.flatten()).or_else(|| Some(stream.launch(kernel, plan.blocks(), (&plan,))))
}

fn small_staged<T, const ELEMENT: usize, const BYTES: usize>(
    stream: &Stream,
    transfer: &Transfer<T>,
    tile: usize,
    kernel: Kernel<(Early<StagedCopy<ELEMENT, BYTES>>,)>,
) -> Option<Result<()>> {
    let plan = Staged::<T, ELEMENT, BYTES>::with_tiles(transfer, tile)?;
    Some(stream.launch(kernel, plan.blocks(), (&plan,)))
}

fn transpose<T, const ELEMENT: usize, const BYTES: usize>(
    stream: &Stream,
    transfer: &Transfer<T>,
    tile: usize,
    kernel: Kernel<(TransposeCopy<ELEMENT, BYTES>,)>,
) -> Option<Result<()>> {
    let plan = Transposed::new(transfer, kernel.config().threads, tile)?;
    Some(stream.launch(kernel, plan.blocks(), (&plan,)))
}

fn small_transpose<T, const ELEMENT: usize, const BYTES: usize>(
    stream: &Stream,
    transfer: &Transfer<T>,
    tile: usize,
    kernel: Kernel<(Early<TransposeCopy<ELEMENT, BYTES>>,)>,
) -> Option<Result<()>> {
    let plan = Transposed::<T, ELEMENT, BYTES>::new(transfer, kernel.config().threads, tile)?;
    Some(stream.launch(kernel, plan.blocks(), (&plan,)))
}

fn columns<T, const ELEMENT: usize, const BYTES: usize, const GATHERS: bool>(
    stream: &Stream,
    transfer: &Transfer<T>,
    tile: usize,
    kernel: Kernel<(ColumnCopy<ELEMENT, BYTES, GATHERS>,)>,
) -> Option<Result<()>> {
    let (device, config) = (stream.device(), kernel.config());
    if !device.runs(config.arch) || BYTES > device.max_shared_bytes() {
        return None;
    }
    let plan = Columns::new(transfer, config.threads, tile)?;
    Some(stream.launch(kernel, plan.blocks(), (&plan,)))
}

fn direct<T, const GRAIN: usize, const COUNT: usize, const WIDE: bool>(
    stream: &Stream,
    transfer: &Transfer<T>,
    kernel: Kernel<(DirectCopy<GRAIN, COUNT, WIDE>,)>,
) -> Result<()> {
    let mut plan = Direct::new(transfer, kernel.config().threads)?;
    loop {
        stream.launch(kernel, plan.blocks(), (&plan,))?;
        match plan.rest()? {
            Some(rest) => plan = rest,
            None => return Ok(()),
        }
    }
}
