//! Proved and derived copies, against enumeration.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tilery_layout::__private::tiling::{
    Access, CopyAtom, DerivedCopy, DerivedStaging, Direction, Distribution, Placement, Remedy,
    Shape, Space, TiledCopy,
};
use tilery_layout::{Arch, Cost, Layout, Swizzle};

fn shape(rows: i64, columns: i64) -> Shape {
    Shape::of(&Layout::flat(&[(rows, 0), (columns, 0)]).unwrap()).unwrap()
}

fn offset(tile: &Placement, index: i64) -> i64 {
    tile.swizzle().apply(tile.layout().at(index))
}

/// Moves offsets as the PTX manual says the atom moves bytes, and checks that each lands in the
/// value that the distribution names, from an aligned address.
fn check_access(access: &Access, distribution: &Distribution) {
    let (atom, tile, held) = (access.atom(), access.placement(), distribution.layout());
    let (size, order) = (tile.element_bytes(), access.maps()[2]);
    let per_step = atom.bytes() / size;
    assert_eq!(access.steps() * per_step, distribution.values());
    let mut seen = vec![0; tile.shape().size() as usize];
    for thread in 0..access.threads() {
        for place in 0..distribution.values() {
            let (step, byte, lane) = (place / per_step, place % per_step * size, thread % 32);
            let (giver, past) = match (atom.threads(), atom.is_transposed()) {
                (1, _) => (thread, byte),
                (_, false) => (
                    thread - lane + byte / 4 * 8 + lane / 4,
                    lane % 4 * 4 + byte % 4,
                ),
                (_, true) => {
                    let row = byte / 4 * 8 + lane % 4 * 2 + byte % 4 / 2;
                    (thread - lane + row, lane / 4 * 2 + byte % 2)
                }
            };
            let start = access.offset(giver, step);
            let unit = if atom.threads() == 1 {
                atom.bytes()
            } else {
                16
            };
            assert_eq!(start as usize * size % unit, 0, "{atom} on {tile}");
            let value = order.at(place as i64);
            let index = held.at(thread as i64 + access.threads() as i64 * value);
            assert_eq!(
                start + (past / size) as i64,
                offset(tile, index),
                "{atom} on {tile}"
            );
            seen[index as usize] += 1;
        }
    }
    assert!(seen.iter().all(|&count| count == 1), "{atom} on {tile}");
    assert_eq!(
        access.cost().actual,
        enumerated_cost(access),
        "{atom} on {tile}"
    );
}

fn enumerated_cost(access: &Access) -> usize {
    let requests = (0..access.warps() * access.steps())
        .map(|i| access.request(i % access.warps(), i / access.warps()));
    let costs = requests.map(|request| match access.placement().space() {
        Space::Shared => request.wavefronts(),
        _ => request.sectors(),
    });
    costs.map(|cost| cost.actual).sum()
}

fn extent() -> impl Strategy<Value = i64> {
    prop::sample::select(vec![1, 3, 4, 8, 12, 16, 24, 32, 40, 64])
}

/// Whether it is shared, whether it is row-major, its padding, and its swizzle's B and M.
type Recipe = (bool, bool, i64, i64, i64);

fn recipe() -> impl Strategy<Value = Recipe> {
    let padding = prop::sample::select(vec![0, 0, 1, 4, 8]);
    (any::<bool>(), any::<bool>(), padding, 0..4_i64, 1..5_i64)
}

fn tile([rows, columns]: [i64; 2], size: usize, recipe: Recipe) -> Placement {
    let (shared, row_major, padding, bits, base) = recipe;
    let modes = match row_major {
        true => [(rows, columns + padding), (columns, 1)],
        false => [(rows, 1), (columns, rows + padding)],
    };
    let (space, swizzle) = match shared {
        true => (Space::Shared, Swizzle::new(bits, base, 3).unwrap()),
        false => (Space::Global, Swizzle::IDENTITY),
    };
    Placement::new(space, size, swizzle, &Layout::flat(&modes).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_derived_copy_moves_each_element_once(
        extents in [extent(), extent()],
        size in prop::sample::select(vec![1, 2, 2, 4, 8, 16]),
        ends in [recipe(), recipe()],
        threads in prop::sample::select(vec![1, 24, 32, 64, 96, 128]),
    ) {
        let [src, dst] = ends.map(|recipe| tile(extents, size, recipe));
        let copy = DerivedCopy::new(&src, &dst, threads, Arch::Sm90).unwrap();
        prop_assert!(copy.distribution().threads() <= threads);
        check_access(copy.load(), copy.distribution());
        check_access(copy.store(), copy.distribution());
    }

    #[test]
    fn a_named_copy_that_is_accepted_moves_each_element_once(
        atom in prop::sample::select(CopyAtom::ALL),
        size in prop::sample::select(vec![1, 2, 2, 4]),
        threads in prop::sample::select(vec!["(8,4):(4,1)", "(4,8)", "(16,4):(4,1)", "(32,1)"]),
        values in prop::sample::select(vec!["(1,8)", "(8,1)", "(4,2):(2,1)", "(2,4)", "(1,16)"]),
        recipe in recipe(),
    ) {
        let (threads, values) = (threads.parse().unwrap(), values.parse().unwrap());
        let Ok(copy) = TiledCopy::new(atom, size, &threads, &values) else { return Ok(()) };
        let tile = tile([copy.tile().leaves()[0], 2 * copy.tile().leaves()[1]], size, recipe);
        for direction in [Direction::Load, Direction::Store] {
            if let Ok(access) = copy.access(direction, &tile) {
                check_access(&access, &copy.distribution(&tile).unwrap());
            }
        }
    }
}

#[test]
fn a_transposing_stage_has_no_conflicts() {
    let extents = [16, 24, 32, 48, 64, 80, 96, 128];
    let mut unsolved = Vec::new();
    for size in [1, 2, 4, 8, 16] {
        for (rows, columns) in extents
            .into_iter()
            .flat_map(|rows| extents.map(|columns| (rows, columns)))
        {
            for threads in [32, 128, 256] {
                let [from, to] = [1, 0].map(|axis| {
                    Placement::strided(size, &shape(rows, columns), Some(axis)).unwrap()
                });
                let stage = DerivedStaging::new(&from, &to, threads, Arch::Sm80).unwrap();
                let shared = [stage.write().store(), stage.read().load()];
                let clean = shared
                    .iter()
                    .all(|access| enumerated_cost(access) == access.cost().ideal);
                assert_eq!(
                    clean,
                    stage.remedy() != Remedy::NotFound,
                    "{}",
                    stage.tile()
                );
                stage.tile().check_writable().unwrap();
                if !clean {
                    unsolved.push((size, rows, columns, threads));
                }
            }
        }
    }
    assert_eq!(unsolved, []);
}

#[test]
fn writing_twice_is_refused_exactly_when_two_elements_meet() {
    for code in 0..3 * 3 * 3 * 9 * 9 * 9 {
        let digit = |divisor: i64, base: i64| code / divisor % base;
        let modes = [(1, 27), (3, 243), (9, 2187)].map(|(e, s)| (2 + digit(e, 3), digit(s, 9) - 1));
        let layout = Layout::flat(&modes).unwrap();
        let distinct = std::collections::HashSet::<i64>::from_iter(layout.offsets()).len();
        let tile = Placement::new(Space::Global, 4, Swizzle::IDENTITY, &layout).unwrap();
        assert_eq!(
            tile.check_writable().is_ok(),
            distinct as i64 == layout.size(),
            "{layout}"
        );
    }
}

#[test]
fn a_tiled_copy_counts_its_costs_from_layouts_alone() {
    let copy = |atom, threads: &str, values: &str| {
        let (threads, values) = (threads.parse().unwrap(), values.parse().unwrap());
        TiledCopy::new(CopyAtom::from_name(atom).unwrap(), 4, &threads, &values).unwrap()
    };
    let tile = |text: &str| text.parse().unwrap();
    let counts = |cost: Result<Cost, _>| cost.map(|cost| (cost.actual, cost.ideal));
    // A warp reads each of 32 columns. In rows of 32 words, a column is one bank and 32 sectors.
    let (columns, rows) = (
        copy("universal.b32", "(32,1)", "(1,1)"),
        tile("(32,32):(32,1)"),
    );
    assert_eq!(counts(columns.wavefronts(&rows)), Ok((1024, 32)));
    assert_eq!(counts(columns.sectors(&rows)), Ok((1024, 128)));
    let conflict = columns.check_conflict_free(&rows).unwrap_err();
    assert!(conflict.message().contains("threads 0 and 1"), "{conflict}");
    for cured in ["(32,32):(33,1)", "Sw<5,0,5> o (32,32):(32,1)"] {
        assert_eq!(counts(columns.wavefronts(&tile(cured))), Ok((32, 32)));
        assert_eq!(columns.check_conflict_free(&tile(cured)), Ok(()));
    }
    assert!(columns.wavefronts(&tile("8 o (32,32):(32,1)")).is_err());
    assert!(
        copy("ldmatrix.x1", "(8,4):(4,1)", "(1,1)")
            .sectors(&rows)
            .is_err()
    );

    let partition = columns.partition_src(&rows).unwrap();
    assert_eq!(partition.offset(31, 2), 31 * 32 + 2);
    assert!(std::panic::catch_unwind(|| partition.offset(32, 0)).is_err());
}

#[test]
fn a_column_transposes_into_a_row() {
    let column: Layout = "64:2".parse().unwrap();
    let tile = Placement::new(Space::Global, 4, Swizzle::IDENTITY, &column).unwrap();
    assert_eq!(tile.transposed().unwrap().to_string(), "(1,64):(0,2)");
    let (threads, values) = ("32:1".parse().unwrap(), "2:1".parse().unwrap());
    let dealt = Distribution::new(tile.shape(), &threads, &values).unwrap();
    let row = dealt.transposed().unwrap();
    assert_eq!((row.shape(), row.layout()), (&shape(1, 64), dealt.layout()));
}
