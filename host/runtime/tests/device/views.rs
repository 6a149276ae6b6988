//! Views against a model that lists every offset.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tilery::{Device, View};

/// The offset of `coordinate`, from the view's modes alone.
fn offset_at<T>(view: View<T>, coordinate: &[usize]) -> i64 {
    let mut offset = view.offset() as i64;
    for (axis, &index) in coordinate.iter().enumerate() {
        let mut index = index;
        for mode in view.modes(axis) {
            offset += (index % mode.extent) as i64 * mode.stride;
            index /= mode.extent;
        }
    }
    offset
}

fn coordinates(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |all, &extent| {
        let longer = |start: Vec<usize>| (0..extent).map(move |i| [&start[..], &[i]].concat());
        all.into_iter().flat_map(longer).collect()
    })
}

pub fn offsets<T>(view: View<T>) -> Vec<i64> {
    let all = coordinates(view.shape());
    all.iter().map(|at| offset_at(view, at)).collect()
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn each_operation_moves_coordinates_as_it_says(
        shape in prop::array::uniform3(1usize..5),
        steps in prop::collection::vec((0..5, 0usize..3, 0usize..12, 0usize..12), 1..6),
    ) {
        let buffer = Device::emulator().stream()?.zeros::<u8>(64)?;
        let mut view = buffer.view(&shape)?;
        for (operation, axis, a, b) in steps {
            let extent = view.shape()[axis];
            let (a, b) = (a % (extent + 1), b % (extent + 1));
            let mut shape = view.shape().to_vec();
            let mut repeats = [1; 3];
            repeats[axis] = b % 4;
            let order = [axis, (axis + 2) % 3, (axis + 1) % 3];
            let made = match operation {
                0 => view.slice(axis, a.min(b)..a.max(b)),
                1 => view.step_by(axis, a + 1),
                2 => view.flip(axis),
                3 => view.repeat(&repeats),
                _ => view.permute(&order),
            };
            match operation {
                0 => shape[axis] = a.abs_diff(b),
                1 => shape[axis] = extent.div_ceil(a + 1),
                2 => {}
                3 => shape[axis] *= b % 4,
                _ => shape = order.map(|k| shape[k]).to_vec(),
            }
            let Ok(made) = made else {
                prop_assert!(operation < 2 && view.stride(axis).is_none());
                continue;
            };
            prop_assert_eq!(made.shape(), shape);
            for at in coordinates(made.shape()) {
                let mut from = at.clone();
                match operation {
                    0 => from[axis] += a.min(b),
                    1 => from[axis] *= a + 1,
                    2 => from[axis] = extent - 1 - at[axis],
                    3 => from[axis] %= extent,
                    _ => (0..3).for_each(|k| from[order[k]] = at[k]),
                }
                prop_assert_eq!(offset_at(made, &at), offset_at(view, &from));
            }
            view = made;
        }
    }
}

#[test]
fn views_print_in_cute_notation() -> tilery::Result<()> {
    let buffer = Device::emulator().stream()?.zeros::<f32>(24)?;
    let matrix = buffer.view(&[4, 6])?;
    let check = |view: View<f32>, text: &str| assert_eq!(view.to_string(), text);
    let layout = "((2,2),((3,1),2)):((12,1),((2,9),6))".parse().unwrap();
    check(buffer.with_layout(0, &layout)?, "((2,2),6):((12,1),2) at 0");
    assert_eq!(matrix.tiles([3, 2])?, (2, 3).into());
    check(matrix.transpose()?, "(6,4):(1,6) at 0");
    check(matrix.submatrix(1..3, 2..)?, "(2,4):(6,1) at 8");
    check(matrix.select(1, 5)?.flip(0)?, "(4):(-6) at 23");
    check(matrix.repeat(&[1, 3])?, "(4,(6,3)):(6,(1,0)) at 0");
    check(
        matrix.repeat(&[1, 3])?.slice(1, 6..)?.step_by(1, 2)?,
        "(4,(3,2)):(6,(2,0)) at 0",
    );
    check(
        matrix.slice(1, 2..3)?.broadcast(&[2, 4, 5])?,
        "(2,4,5):(0,6,0) at 2",
    );
    Ok(())
}

#[test]
fn tma_takes_aligned_lines_that_rise_in_memory() -> tilery::Result<()> {
    let buffer = Device::emulator().stream()?.zeros::<f32>(32)?;
    let matrix = buffer.view(&[4, 8])?;
    let first_row = matrix.slice(0, ..1)?;
    for (view, axis, wanted) in [
        (matrix, 1, true),
        (matrix, 0, false),
        (matrix.transpose()?, 0, true),
        (matrix.slice(1, 1..)?, 1, false),
        (matrix.flip(0)?, 1, false),
        (first_row.flip(0)?, 1, true),
        (first_row.broadcast(&[4, 8])?, 1, false),
    ] {
        assert_eq!(view.is_tma_aligned_along(axis), wanted, "{view}");
    }
    Ok(())
}

#[test]
fn bad_views_name_the_cause() -> tilery::Result<()> {
    let buffer = Device::emulator().stream()?.zeros::<f32>(24)?;
    let matrix = buffer.view(&[4, 6])?;
    for (view, cause) in [
        (buffer.view(&[5, 5]), "0..=24, but its buffer has 24"),
        (buffer.strided(2, &[4], &[-1]), "-1..=2"),
        (buffer.strided(0, &[3], &[i64::MIN]), "its buffer has 24"),
        (buffer.strided(usize::MAX, &[], &[]), "past the end"),
        (buffer.strided(0, &[3], &[1, 1]), "differ in length"),
        (buffer.view(&[1; 33]), "at most 32 axes"),
        (
            (buffer.strided(0, &[2; 16], &[1; 16]))?.repeat(&[2; 16]),
            "at most 16 modes",
        ),
        (buffer.view(&[usize::MAX, usize::MAX]), "2^63"),
        (matrix.repeat(&[1 << 40, 1 << 40]), "2^63"),
        (matrix.repeat(&[2]), "one count for each axis"),
        (matrix.permute(&[1, 1]), "each of the 2 axes"),
        (matrix.slice(1, 2..7), "2..7 is not a range within axis 1"),
        (matrix.select(0, usize::MAX), "not a range"),
        (matrix.flip(2), "no axis 2"),
        (matrix.step_by(0, 0), "is 0"),
        (matrix.broadcast(&[4, 12]), "does not broadcast"),
        (matrix.select(0, 0)?.transpose(), "fewer than two axes"),
        (matrix.repeat(&[2, 1])?.slice(0, 1..7), "nested"),
    ] {
        super::assert_refused(view, cause);
    }
    Ok(())
}
