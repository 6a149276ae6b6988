use crate::{can_run, stream};
use tilery::Result;
use tilery_test_kernels::reshaped::*;

const PATCH: [usize; 3] = [4, 6, 16];
const POISON: u16 = 0xdead;

#[test]
fn every_edge_clips_a_reshaped_tile() -> Result<()> {
    let (stream, mut random) = (stream(), fastrand::Rng::with_seed(1));
    if !can_run(&stream, &flatten_aligned()) {
        return Ok(());
    }
    // The views leave out the end of each pixel, so an edge cuts through vectors.
    let (whole, shape) = ([5, 9, 24], [5, 9, 21]);
    let offset = |corner: [i64; 3], inside: [usize; 3]| {
        (0..3).try_fold(0, |offset, axis| {
            let at = usize::try_from(corner[axis] + inside[axis] as i64).ok()?;
            (at < shape[axis]).then(|| offset * whole[axis] + at)
        })
    };
    let x = Vec::from_iter(1..=whole.iter().product::<usize>() as u16);
    let src = stream.upload(&x)?;
    for step in [8, 1].repeat(40) {
        let mut corner = || {
            [
                random.i64(-4..6),
                random.i64(-6..10),
                random.i64(-16..24) / step * step,
            ]
        };
        let [from, to] = [corner(), corner()];
        let (mut rows, mut moved) = (Vec::new(), vec![POISON; x.len()]);
        let (matrix, dst) = (stream.upload(&[POISON; 24 * 16])?, stream.upload(&moved)?);
        let views = [src.view(&whole)?, dst.view(&whole)?];
        let [src, clipped] = views.map(|view| view.slice(2, ..shape[2]).unwrap());
        let arguments = ([from, to], src, matrix.view(&[24, 16])?, clipped);
        match step {
            8 => stream.launch(flatten_aligned, 1, arguments)?,
            _ => stream.launch(flatten_anywhere, 1, arguments)?,
        }
        for i in 0..PATCH.iter().product() {
            let inside = [i / 16 / 6, i / 16 % 6, i % 16];
            rows.push(offset(from, inside).map_or(0, |from| x[from]));
            if let Some(to) = offset(to, inside) {
                moved[to] = rows[i];
            }
        }
        assert_eq!(stream.download(&matrix)?, rows, "from {from:?}");
        assert_eq!(stream.download(&dst)?, moved, "from {from:?} to {to:?}");
    }
    Ok(())
}
