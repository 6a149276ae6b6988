use crate::{can_run, stream};
use tilery::Result;
use tilery_test_kernels::groups::mark_groups;

#[test]
fn each_tile_of_each_group_is_drawn_once_in_each_launch() -> Result<()> {
    let stream = stream();
    if !can_run(&stream, &mark_groups()) {
        return Ok(());
    }
    let (counter, early) = (stream.zeros(1)?, stream.zeros::<u32>(40_000)?);
    let early = early.view(&[100, 400])?;
    // A prefetch outside its buffer is a fault on the emulator.
    for (blocks, [rows, columns], ends, early) in [
        (2, [1, 1], &[1][..], early),
        (6, [70, 19], &[0, 1, 1, 42, 9, 66], early.flip(0)?.flip(1)?),
        (
            40,
            [3, 9],
            &[-1, 1, 2, 2, 2, i32::MAX],
            early.step_by(1, 3)?,
        ),
        (4, [9, 4], &[], early.slice(0, ..0)?),
    ] {
        let (given, marks) = (stream.upload(ends)?, stream.zeros(rows * columns)?);
        let view = marks.view(&[rows, columns])?;
        for _ in 0..2 {
            stream.launch(mark_groups, blocks, (&given, early, view, &counter))?;
        }
        let wanted = (0..rows * columns).map(|at| {
            let group = ends.iter().position(|&end| ((at / columns) as i32) < end);
            group.map_or(0, |group| 2 * (group as u32 + 1))
        });
        assert_eq!(stream.download(&marks)?, Vec::from_iter(wanted), "{ends:?}");
        assert_eq!(stream.download(&counter)?, [0]);
    }
    Ok(())
}
