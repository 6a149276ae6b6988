//! Triton's layouts against their definitions, element by element.

use proptest::prelude::*;
use tilery_layout::__private::paste::Warnings;
use tilery_layout::SwizzledLayout;

use crate::read;
use tilery_test_layouts::strategies::config;

fn powers<const N: usize>(limit: u32) -> impl Strategy<Value = [i64; N]> {
    proptest::array::uniform((0..limit).prop_map(|power| 1 << power))
}

fn layout(text: &str) -> SwizzledLayout {
    let value = read(text).unwrap().to_value(&mut Warnings::default());
    value.unwrap().to_swizzled().unwrap()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_swizzled_row_is_xored_with_its_phase(
        [vec, per_phase, max_phase] in powers(4), [rows, columns] in powers(6), transposed: bool
    ) {
        let (shape, order) = if transposed { ([columns, rows], [0, 1]) } else { ([rows, columns], [1, 0]) };
        let found = layout(&format!(
            "!ttg.memdesc<2x{}x{}xf16, gl.SwizzledSharedLayout({vec}, {per_phase}, max_phase={max_phase}, order={order:?})>",
            shape[0], shape[1]
        ));
        for (row, column) in (0..rows * columns).map(|it| (it % rows, it / rows)) {
            let index = if transposed { column + columns * row } else { row + rows * column };
            let offset = row * columns + (column ^ (row / per_phase % max_phase * vec % columns));
            assert_eq!([0, 1].map(|stage| found.at(2 * index + stage)), [offset, offset + rows * columns]);
        }
    }

    #[test]
    fn a_blocked_thread_holds_its_block_in_every_repeat(
        values in powers::<2>(2), lanes in powers::<2>(3), warps in powers::<2>(2), shape in powers::<2>(6), fast in 0..2usize
    ) {
        let found = layout(&format!(
            "tensor<{}x{}xf32, #ttg.blocked<{{sizePerThread = {values:?}, threadsPerWarp = {lanes:?}, warpsPerCTA = {warps:?}, order = {:?}}}>>",
            shape[0], shape[1], [fast, 1 - fast]
        ));
        let place = |number: i64, grid: [i64; 2], axis: usize| if axis == fast { number % grid[fast] } else { number / grid[fast] };
        let (in_warp, threads) = (lanes[0] * lanes[1], found.layout().mode(0).size());
        assert_eq!(threads, in_warp * warps[0] * warps[1]);
        for thread in 0..threads {
            // A layout that is larger than its tensor wraps round.
            let holds = |axis: usize, at: i64| {
                let first = values[axis] * (place(thread % in_warp, lanes, axis) + lanes[axis] * place(thread / in_warp, warps, axis));
                let period = (values[axis] * lanes[axis] * warps[axis]).min(shape[axis]);
                (first..first + values[axis]).any(|it| it % period == at % period)
            };
            let wanted: Vec<_> = (0..shape[0] * shape[1]).filter(|it| holds(0, it % shape[0]) && holds(1, it / shape[0])).collect();
            let mut held: Vec<_> = (0..found.size() / threads).map(|value| found.at(thread + threads * value)).collect();
            held.sort();
            assert_eq!(held, wanted);
        }
    }
}
