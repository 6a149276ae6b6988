//! The command's questions against `TiledCopy`, which kernels use, and against counting by hand.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::select;
use tilery_layout::__private::catalogue::{Instruction, find};
use tilery_layout::__private::tiling::{CopyQuestion, Direction, Shape, Space, ThreadValues};
use tilery_layout::*;

use tilery_test_layouts::strategies::config;

fn question(atom: &str, bits: i64, holders: ThreadValues) -> CopyQuestion {
    let Ok(Instruction::Copy(atom)) = find(atom) else {
        panic!("{atom} is missing");
    };
    CopyQuestion {
        atom,
        bits,
        holders,
    }
}

fn one_of(texts: &'static [&str]) -> impl Strategy<Value = Layout> {
    select(texts).prop_map(|text| text.parse().unwrap())
}

fn tensor() -> impl Strategy<Value = SwizzledLayout> {
    let layouts = one_of(&[
        "(64,64):(64,1)",
        "(64,64)",
        "(64,64):(72,1)",
        "(64,64):(1,68)",
        "(48,64):(64,1)",
    ]);
    (layouts, 0..4i64, 1..5i64).prop_map(|(layout, bits, base)| {
        SwizzledLayout::new(Swizzle::new(bits, base, 3).unwrap(), &layout)
    })
}

/// Both take or refuse it, and then give the same addresses and the same cost.
fn assert_agree(copy: Result<TiledCopy, Error>, asked: &CopyQuestion, tensor: &SwizzledLayout) {
    let direction = asked.direction_in(Space::Shared).unwrap();
    let traffic = asked.traffic(direction, Space::Shared, tensor, 0);
    let cost = copy.and_then(|copy| copy.wavefronts(tensor));
    assert_eq!(traffic.map(|it| it.cost()).ok(), cost.ok());
    if let (Ok(copy), Ok(_)) = (copy, cost) {
        let part = match direction {
            Direction::Load => copy.partition_src(tensor).unwrap(),
            Direction::Store => copy.partition_dst(tensor).unwrap(),
        };
        let (threads, values) = asked
            .elements(direction, &Shape::of(tensor.layout()).unwrap())
            .unwrap();
        for (thread, value) in (0..part.threads() * part.values())
            .step_by(7)
            .map(|it| (it % part.threads(), it / part.threads()))
        {
            assert_eq!(
                part.offset(thread, value),
                tensor.at(threads.at(thread as i64) + values.at(value as i64))
            );
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_grid_agrees_in_each_form(
        atom in select(CopyAtom::ALL), bytes in select(&[1usize, 2, 4][..]), tensor in tensor(),
        threads in one_of(&["(8,4):(4,1)", "(16,2)", "(4,16)", "(16,8):(8,1)"]),
        values in one_of(&["(1,8)", "(4,2):(2,1)", "(2,4)", "(1,2)", "(4,1)"]),
    ) {
        let holders = ThreadValues::of_grid(&threads, &values)?;
        let asked = question(atom.name(), 8 * bytes as i64, holders);
        assert_agree(TiledCopy::new(atom, bytes, &threads, &values), &asked, &tensor);
        assert_agree(TiledCopy::from_thread_values(atom, bytes, holders.layout(), holders.tiler()), &asked, &tensor);
    }

    #[test]
    fn a_copy_for_an_mma_fills_its_registers(
        atom in select(CopyAtom::ALL), operand in select(&[Operand::A, Operand::B, Operand::C][..]), tensor in tensor(),
        atoms in one_of(&["(1,1,1)", "(2,2,1)", "(2,2,1):(2,1,0)"]),
        permutation in one_of(&["1", "(32,32,16):(1,1,1)", "(1,(2,4,4),1):(0,(1,8,2),0)"]),
    ) {
        let mma = TiledMma::new(MmaAtom::from_name("mma.m16n8k16.f16").unwrap(), &atoms)?.permuted(&permutation)?;
        let (copy, holders) = (TiledCopy::for_mma(atom, 2, &mma, operand), ThreadValues::of_operand(&mma, operand)?);
        assert_agree(copy, &question(atom.name(), 16, holders), &tensor);
        if let (Ok(held), Ok((threads, values))) = (mma.partition(operand, &tensor), holders.deal(&Shape::of(tensor.layout())?)) {
            let copied = (0..values.size()).map(|value| tensor.at(threads.at(21) + values.at(value)));
            assert_eq!(copied.collect::<HashSet<_>>(), (0..held.values()).map(|value| held.offset(21, value)).collect());
        }
    }

    #[test]
    fn narrow_elements_at_any_address_are_counted(
        bits in select(&[1, 4, 8][..]), pitch in 16..40i64, swizzled in 0..3i64, start in 0..70i64, address in 0..200u64
    ) {
        // Each of 32 threads loads one byte, four times.
        let count = 8 / bits;
        let holders = ThreadValues::of_grid(&layout!((8,4)), &Layout::flat(&[(1, 0), (count, 1)])?)?;
        let layout = Layout::flat(&[(16, pitch * count), (8 * count, 1)])?;
        let tensor = SwizzledLayout::with_offset(Swizzle::new(swizzled, 3, 3)?, start * count, &layout)?;
        let (mut sectors, mut wavefronts) = (0, 0);
        for step in 0..4 {
            let byte = |lane: i64| address as i64 + tensor.at(lane % 8 + step % 2 * 8 + 16 * count * (lane / 8 + step / 2 * 4)) / count;
            sectors += (0..32).map(|lane| byte(lane) / 32).collect::<HashSet<_>>().len();
            let words: HashSet<_> = (0..32).map(|lane| byte(lane) / 4).collect();
            wavefronts += (0..32).map(|bank| words.iter().filter(|word| *word % 32 == bank).count()).max().unwrap();
        }
        let asked = question("universal.b8", bits, holders);
        for (space, wanted) in [(Space::Global, sectors), (Space::Shared, wavefronts)] {
            assert_eq!(asked.traffic(Direction::Load, space, &tensor, address)?.cost().actual, wanted);
        }
    }
}

#[test]
fn a_tiled_copy_names_only_a_cure_that_gives_ldmatrix_its_rows() {
    let attempt = |atom, threads: &str, values: &str, tensor: &str| {
        let (atom, [threads, values]) = (
            CopyAtom::from_name(atom).unwrap(),
            [threads, values].map(|it| it.parse().unwrap()),
        );
        TiledCopy::new(atom, 2, &threads, &values)?.wavefronts(&tensor.parse()?)
    };
    let (rows, columns) = ("(32,32):(32,1)", "(32,32):(1,32)");
    for (atom, threads, values, tensor, help, cured) in [
        (
            "ldmatrix.x1",
            "(8,4):(4,1)",
            "(1,2)",
            columns,
            "use the .trans atom",
            ("ldmatrix.x1.trans", columns),
        ),
        (
            "ldmatrix.x1.trans",
            "(8,4):(4,1)",
            "(1,2)",
            rows,
            "without .trans",
            ("ldmatrix.x1", rows),
        ),
        (
            "ldmatrix.x4",
            "(16,2)",
            "(2,4)",
            rows,
            "its first axis contiguous",
            ("ldmatrix.x4", columns),
        ),
        (
            "ldmatrix.x4",
            "(2,16):(16,1)",
            "(4,2):(2,1)",
            columns,
            "its last axis contiguous",
            ("ldmatrix.x4", rows),
        ),
    ] {
        let error = attempt(atom, threads, values, tensor).unwrap_err();
        assert!(error.message().contains(help), "{error}");
        attempt(cured.0, threads, values, cured.1).unwrap();
    }
    let error = attempt("ldmatrix.x4", "(8,4):(4,1)", "(1,8)", rows).unwrap_err();
    assert!(
        error.message().contains("value layouts are at fault"),
        "{error}"
    );
}

#[test]
fn a_tiled_copy_must_cover_its_tile() {
    let copy = |layout: &str| {
        let atom = CopyAtom::from_name("universal.b32").unwrap();
        TiledCopy::from_thread_values(atom, 4, &layout.parse()?, &tiler!((4, 2)))
    };
    copy("((2,4),2):((0,1),4)").unwrap();
    for layout in ["(4,1):(1,0)", "(4,(2,2)):(1,(4,0))", "(8,2):(1,4)", "8:1"] {
        assert_eq!(
            copy(layout).unwrap_err().kind(),
            ErrorKind::Tiling,
            "{layout}"
        );
    }
}
