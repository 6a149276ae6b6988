//! What the author of a wrong kernel reads. Every proof of `tilery-device` fails the build this way.

use crate::{Scratch, checkout};
use expect_test::expect;

fn error_of(source: &str) -> String {
    let device = checkout().join("kernels/device");
    let manifest = format!(
        "[dependencies]\ntilery-device.path = '{}'",
        device.display()
    );
    let source = format!("use tilery_device::prelude::*;{source}");
    let error = Scratch::with_kernels("refused", &manifest, &source)
        .check()
        .error();
    error.replace(checkout().to_str().unwrap(), "")
}

/// The messages alone, in a fixed order, without the lines of source that they point at.
fn messages_of(source: &str) -> String {
    let error = error_of(source);
    let mut messages = Vec::from_iter(error.split("error").skip(1).filter_map(|report| {
        let (message, _) = report.split_once("-->")?;
        let (_, message) = message.split_once(": ")?;
        // A closure's name is a path, which depends on the target folder.
        let message = message.split("{closure@").next()?;
        Some(
            Vec::from_iter(message.lines().map(str::trim))
                .join("\n  ")
                .trim()
                .to_owned(),
        )
    }));
    messages.sort();
    messages.join("\n")
}

fn round_trip(tensor: &str, values: &str) -> String {
    error_of(&format!(
        "
layout! {{ type L = {tensor}; type Threads = (16,2); type Values = {values}; }}
#[kernel(threads = 32)]
pub fn trip(block: Block, src: Global<u16, L>, #[shared] tile: Shared<u16, L>) {{
    let tile = block.sync(block.copy(src.view(), tile));
    let slice = TiledCopy::<LdMatrix<4>, Threads, Values>::new().thread_slice(&block);
    let from = slice.partition_src(tile.view());
    let mut fragment = from.make_fragment();
    block.copy(from, &mut fragment);
}}"
    ))
}

#[test]
fn too_few_values_for_the_atom() {
    expect![[r#"
        error: too few values: each thread has 2, but ldmatrix.x4 moves 8 at a time
          help: give each thread a multiple of 8 values, or use a narrower atom
          copy: ldmatrix.x4 of 16-bit elements, threads (16,2):(1,16), values (2,1):(1,0)
          --> src/lib.rs:8:24
           8 |     let mut fragment = from.make_fragment();
          --> src/lib.rs:9:5
           9 |     block.copy(from, &mut fragment);"#]]
    .assert_eq(&round_trip("(32,32):(1,32)", "(2,1)"));
}

#[test]
fn rows_that_are_not_contiguous() {
    expect![[r#"
        error: ldmatrix.x4 needs contiguous rows of 16 bytes, but thread 0 would move elements (0,0) and (1,0) together, which are not neighbours in memory
          help: store the tile with its first axis contiguous
          copy: ldmatrix.x4 of 16-bit elements, threads (16,2):(1,16), values (2,4):(1,2)
          tensor: (32,32):(32,1)
          --> src/lib.rs:9:5
           9 |     block.copy(from, &mut fragment);"#]].assert_eq(&round_trip("(32,32):(32,1)", "(2,4)"));
}

#[test]
fn rows_that_are_not_aligned() {
    expect![[r#"
        error: ldmatrix.x4 needs aligned rows of 16 bytes, but thread 8 would start at element (0,1), which is 8 bytes past a multiple of 16
          help: make every stride but the 1 a multiple of 8 elements, or use a narrower atom
          copy: ldmatrix.x4 of 16-bit elements, threads (16,2):(1,16), values (2,4):(1,2)
          tensor: (32,32):(1,36)
          --> src/lib.rs:9:5
           9 |     block.copy(from, &mut fragment);"#]].assert_eq(&round_trip("(32,32):(1,36)", "(2,4)"));
}

#[test]
fn the_other_proofs_of_a_copy() {
    let source = "
layout! {
    type Rows = (32,32):(32,1); type Overlapping = (32,32):(16,1); type Short = (24,32):(32,1);
    type Threads = (8,4):(4,1); type Many = (16,4):(4,1); type Eight = (1,8);
}
#[kernel(threads = 32)]
pub fn writes_twice(block: Block, src: Global<u16, Rows>, mut dst: GlobalMut<u16, Overlapping>) {
    block.copy(src.view(), dst.view_mut());
}
#[kernel(threads = 32)]
pub fn other_shape(block: Block, src: Global<u16, Rows>, mut dst: GlobalMut<u16, Short>) {
    block.copy(src.view(), dst.view_mut());
}
#[kernel(threads = 32)]
pub fn named<A: CopyAtom, L: StaticLayout, T: StaticLayout, const ALIGN: usize>(
    block: Block, src: Global<u16, RowMajor, ALIGN>, #[shared] tile: Shared<u16, L>,
) {
    let slice = TiledCopy::<A, T, Eight>::new().thread_slice(&block);
    let _ = block.copy(slice.partition_src(src.tile::<L>([0, 0])), slice.partition_dst(tile));
}
instantiate! {
    pub old_arch = named<CpAsync<128>, Rows, Threads, 16>;
    pub out_of_bounds = named<Universal<128>, Matrix<12, 32>, Threads, 16>;
    pub not_covered = named<Universal<128>, Rows, Many, 16>;
    pub unaligned = named<Universal<128>, Rows, Threads, 4>;
    pub wrong_memory = named<LdMatrix<4>, Rows, Threads, 16>;
}
#[kernel(threads = 32, deny_bank_conflicts)]
pub fn conflicts(block: Block, src: Global<u32, Rows>, mut dst: GlobalMut<u32, Rows>, #[shared] tile: Shared<u32, Rows>) {
    let tile = block.sync(block.copy(src.view(), tile));
    block.copy(tile.view().transpose(), dst.view_mut());
}";
    expect![[r#"
        a copy to (32,32):(16,1) would write offset 16 twice: elements (0,16) and (1,0) both lie there
          help: make each stride pass all that the smaller strides span
        cannot copy (32,32):(32,1), which is 32x32, to (24,32):(32,1), which is 24x32
          help: give both sides one shape and element size; `transpose()` swaps axes
        cp.async.b128 needs sm_80, but the kernel is for sm_75
          help: write `#[kernel(arch = sm_80)]`
        ldmatrix and stmatrix reach only shared memory
          help: copy the tile through shared memory, or use a `Universal` atom
        the thread-value layout ((4,16),(8,2)):((256,1),(32,16)) needs 64 threads, but there are 32, so nobody would hold element (8,0)
          help: give the kernel more threads, or the layout fewer
        tiles of 8x32 do not fill 12x32: along axis 0, coordinate 12 would be out of bounds
          help: make that extent a multiple of 8, or use a smaller tile
          copy: universal.b128 of 16-bit elements, threads (8,4):(4,1), values (1,8):(0,1)
          tensor: (12,32):(?,1)
        universal.b128 needs aligned vectors of 16 bytes, but the tensor is only known to be aligned to 4 bytes
          help: raise the tensor's ALIGN to 16, or use a narrower atom
          copy: universal.b128 of 16-bit elements, threads (8,4):(4,1), values (1,8):(0,1)
          tensor: (32,32):(?,1)
        universal.b128 on (32,32):(1,32) has a bank conflict: threads 0 and 1, at offsets 0 and 128, both need bank 0, so their warp takes 32 wavefronts in place of 4
          help: swizzle or pad the tile; `Staging` and `tilery suggest` derive how"#]]
    .assert_eq(&messages_of(source));
}

#[test]
fn layouts_that_the_hardware_cannot_express() {
    let source = "
layout! { pub type Plain = (64,64):(64,1); type Fine = Sw<3,0,6> o (64,64):(64,1); type Padded = (64,64):(72,1); }
#[kernel(threads = 128, arch = sm_90a)]
pub fn product<L: StaticLayout>(block: Block, src: Global<f16, Plain>, #[shared] tile: Shared<f16, L>) {
    let tile = block.sync(block.copy(src.view(), tile));
    let mut sum = Fragment::<f32, Accumulator<TiledMma<Wgmma<f16, 64>>, Plain>>::zeros();
    block.mma(&mut sum, tile.view(), tile.view());
}
instantiate! { pub unswizzled = product<Plain>; pub odd_swizzle = product<Fine>; }
#[kernel(threads = 32, arch = sm_90)]
pub fn load(block: Block, src: TmaSource<f16, RowMajor, Padded>, #[shared] tile: Shared<f16, Padded>, #[shared] mut barrier: TmaBarrier) {
    let _ = block.copy(src.tile([0, 0]).with(&mut barrier), tile);
}
#[kernel(threads = 32, arch = sm_80)]
pub fn too_old(block: Block) {
    type M = TiledMma<Mma<f64, 16, 8, 8>>;
    let a = Fragment::<f64, OperandA<M, Matrix<16, 8>>>::zeros();
    let b = Fragment::<f64, OperandB<M, Matrix<8, 8>>>::zeros();
    block.mma(&mut Fragment::<f64, Accumulator<M, Matrix<16, 8>>>::zeros(), &a, &b);
}";
    expect![[r#"
        (64,64):(72,1) would take 64 TMA instructions, and the limit is 32
          help: leave no gaps between its rows
        mma.m16n8k8.f64 needs sm_90, but the kernel is for sm_80
          help: write `#[kernel(arch = sm_90)]`
        no wgmma descriptor can express (64,64):(64,1): with that swizzle it needs contiguous rows of 8 elements, packed in groups of 8 that start at multiples of 8, but one atom reads (64,16):(64,1)
          help: `Panels` derives a layout that it can
        wgmma cannot express the swizzle of Sw<3,0,6> o (64,64):(64,1)
          help: for these elements it has Sw<B,3,3> with B up to 3; `Panels` derives such a layout"#]].assert_eq(&messages_of(source));
}

#[test]
fn a_missing_barrier_or_wait_is_a_type_error() {
    let source = "
type L = Matrix<32, 32>;
#[kernel(threads = 32, arch = sm_90)]
pub fn early(block: Block, src: Global<u16, L>, mut dst: GlobalMut<u16, L>, #[shared] tile: Shared<u16, L>) {
    let tile = block.copy(src.view(), tile);
    block.copy(tile.view(), dst.view_mut());
}
#[kernel(threads = 32)]
pub fn overwritten(block: Block, src: Global<u16, L>, #[shared] tile: Shared<u16, L>) {
    let tile = block.sync(block.copy(src.view(), tile));
    let _ = block.copy(src.view(), tile);
}
#[kernel(threads = 32)]
pub fn kept(block: Block, src: Global<u16, L>, mut dst: GlobalMut<u16, L>, #[shared] tile: Shared<u16, L>) {
    let tile = block.sync(block.copy(src.view(), tile));
    let view = tile.view();
    let _ = block.sync(tile);
    block.copy(view, dst.view_mut());
}
#[kernel(threads = 32, arch = sm_80)]
pub fn stage_kept(block: Block, src: Global<u16, L>, #[shared] mut stages: Pipeline<Shared<u16, L>, 2>) {
    let mut last = None;
    stages.for_each(&block, 3, |_| src.view(), |tile| last = Some(tile));
}
#[kernel(threads = 32)]
pub fn leak(block: Block, src: Global<u16, L>) {
    let seen = core::cell::Cell::new(0);
    let values: Fragment<u16, Coalesced<u16, L, L, 32>> = block.load(src.view());
    let _ = values.map(|value| seen.replace(value));
    if seen.get() > 0 { block.sync(()) }
}";
    expect![[r#"
        a copy cannot write `tilery_device::Shared<u16, tilery_device::Matrix<32, 32>, tilery_device::state::Ready>`
        a shared tile in the state `tilery_device::state::Loading` cannot be read
        borrowed data escapes outside of closure
        cannot move out of `tile` because it is borrowed
        closure may outlive the current function, but it borrows `seen`, which is owned by the current function"#]].assert_eq(&messages_of(source));
}

#[test]
fn reductions_and_the_loads_of_an_mma_name_the_authors_line() {
    let source = "
layout! { type Rows = (16,16):(16,1); }
type Row = Fragment<f32, Coalesced<f32, Matrix<1, 512>, RowMajor, 128>>;
#[kernel(threads = 128, arch = sm_80, deny_bank_conflicts)]
pub fn wrong(block: Block, #[shared] mut small: Scratch<8>) {
    let _ = Row::zeros().reduce::<1>(&block, f32::max);
    let _ = Row::zeros().across_warps(&mut small).reduce::<1>(&block, f32::max);
}
#[kernel(threads = 32, arch = sm_80, deny_bank_conflicts)]
pub fn conflicts(block: Block, src: Global<f16, Rows>, #[shared] tile: Shared<f16, Rows>) {
    let tile = block.sync(block.copy(src.view(), tile));
    let mut sum = Fragment::<f32, Accumulator<TiledMma<Mma<f16, 16, 8, 16>>, Rows>>::zeros();
    block.mma(&mut sum, tile.view(), tile.view());
}";
    expect![[r#"
        error: 4 warps share each line, and `reduce` stays within a warp
          help: add the parameter `#[shared] mut scratch: Scratch` and write `.across_warps(&mut scratch).reduce`, or spread the warps over the other axis
          --> src/lib.rs:6:13
           6 |     let _ = Row::zeros().reduce::<1>(&block, f32::max);

        error: this `reduce` needs 16 bytes of scratch, but has 8
          help: write `Scratch<16>`
          --> src/lib.rs:7:13
           7 |     let _ = Row::zeros().across_warps(&mut small).reduce::<1>(&block, f32::max);

        error: ldmatrix.x4 on (16,16):(16,1) has a bank conflict: threads 0 and 4, at offsets 0 and 64, both need bank 0, so their warp takes 8 wavefronts in place of 4
          help: swizzle or pad the tile; `Staging` and `tilery suggest` derive how
          --> src/lib.rs:13:5
          13 |     block.mma(&mut sum, tile.view(), tile.view());"#]].assert_eq(&error_of(source));
}

#[test]
fn strides_that_a_tile_would_ignore_and_sizes_that_would_wrap() {
    let source = "
layout! { type Even = (64,32):(1,128); type Padded = (64,32):(1,72); }
type Sums = Accumulator<TiledMma<Mma<bf16, 16, 8, 16>, Matrix<2, 2>>, Matrix<64, 64>>;
#[kernel(threads = 128, arch = sm_80)]
pub fn strides(block: Block, mut out: GlobalMut<f32, RowMajor>) {
    block.copy(&Fragment::<f32, Sums>::zeros().tile::<Even>([0, 0]), out.tile::<Padded>([0, 0]));
}";
    expect![[r#"
        a tile is a block of neighbours, so it cannot follow the stride 128 of (64,32):(1,128)
          help: give only the shape, 64x32, and put the strides in the tensor's view"#]]
    .assert_eq(&messages_of(source));
    let source = "
layout! { type Sparse = (2,32):(67108832,1); }
type Two = (Shared<[u64; 2], Sparse>, Shared<[u64; 2], Sparse>);
#[kernel(threads = 64, arch = sm_80)]
pub fn wraps(_block: Block, #[shared] _stages: Pipeline<(Two, Two), 2>) {}";
    expect!["the kernel's shared tiles pass 227 KiB, the most that any supported GPU has"]
        .assert_eq(&messages_of(source));
}

#[test]
fn work_in_flight_holds_its_accumulator_and_its_stage() {
    let source = "
type Tiled = Shared<f16, Panels<f16, Matrix<64, 64>, RowMajor>>;
type Sums = Fragment<f32, Accumulator<TiledMma<Wgmma<f16, 64>>, Matrix<64, 64>>>;
#[kernel(threads = 128, arch = sm_90a)]
pub fn released(block: Block, #[shared] mut ring: Channel<Tiled, 2>) {
    let stage = ring.receiver.receive(&block);
    let flight = block.start_mma(Sums::zeros(), stage.view(), stage.view());
    drop(stage);
    let _ = flight.wait();
}
#[kernel(threads = 128, arch = sm_90a)]
pub fn lent(block: Block, #[shared] mut ring: Channel<(), 1, ByThreads>) {
    let shared = core::cell::Cell::new(Some(ring.receiver));
    block.split::<64>(|_| drop(shared.take()), move |team| ring.sender.send(&team, ()));
}
#[kernel(threads = 32)]
pub fn drawn(_block: Block, counter: Counter) {
    let _ = Fragment::<u32, Coalesced<u32, Vector<128>, Linear, 32>>::zeros().map(move |x| { let _held = &counter; x });
}";
    expect![[r#"
        cannot move out of `stage` because it is borrowed
        closure may outlive the current function, but it borrows `shared`, which is owned by the current function
        the trait bound `tilery_device::atomic::Counter: Copy` is not satisfied in `"#]].assert_eq(&messages_of(source));
}

#[test]
fn teams_parts_and_atomics_that_do_not_fit() {
    let source = "
type Square = Matrix<64, 64>;
type Dealt = Fragment<f32, Coalesced<f32, Square, RowMajor, 128>>;
type Staged = Panels<f16, Square, RowMajor>;
#[kernel(threads = 256)]
pub fn carried(block: Block, mut out: GlobalMut<f32, RowMajor>) {
    let made = Dealt::splat(1.0);
    block.split::<128>(|_| {}, move |team| team.copy(&made, out.tile::<Square>([0, 0])));
}
#[kernel(threads = 128)]
pub fn ragged(block: Block) { block.split::<48>(|_| {}, |_| {}); }
#[kernel(threads = 160, arch = sm_90a)]
pub fn askew(block: Block, x: Global<f16, RowMajor>, #[shared] tile: Shared<f16, Staged>) {
    let tile = block.sync(block.copy(x.tile::<Square>([0, 0]), tile)).into_view();
    block.split::<32>(|_| {}, move |team| {
        team.mma(&mut Fragment::<f32, Accumulator<TiledMma<Wgmma<f16, 64>>, Square>>::zeros(), tile, tile);
    });
}
#[kernel(threads = 128)]
pub fn uncovered(block: Block, x: Global<f16, RowMajor>, #[shared] tile: Shared<f16, Staged>) {
    let _ = block.copy([x.tile::<Matrix<16, 64>>([0, 0]); 3], tile);
}
#[kernel(threads = 128, arch = sm_90)]
pub fn least(_block: Block, mut x: TmaTarget<f32, RowMajor, Panels<f32, Square, RowMajor>>) {
    let _ = x.tile([0, 0]).by(atomic::Min);
}
#[kernel(threads = 128, arch = sm_120)]
pub fn blackwell(block: Block, x: Global<f16, RowMajor>, #[shared] tile: Shared<f16, Staged>) {
    let tile = block.sync(block.copy(x.tile::<Square>([0, 0]), tile));
    block.mma(&mut Fragment::<f32, Accumulator<TiledMma<Wgmma<f16, 64>>, Square>>::zeros(), tile.view(), tile.view());
}";
    expect![[r#"
        TMA cannot do this operation on this type
          help: copy to a tile of a `GlobalMut`
        a fragment cannot be carried into another team, whose threads do not hold its values
          help: make it inside the closure, or pass it through a shared tile
        a split leaves one or more whole warps on each side
          in: <impl Block<ragged_kernel>>::<48,
        it takes 4 parts of 16x64 to cover 64x64, and there are 3
        wgmma needs a team that starts at a multiple of 128 threads
        wgmma.m64n64k16.f16 needs sm_90a, but the kernel is for sm_120
          help: write `#[kernel(arch = sm_90a)]`"#]]
    .assert_eq(&messages_of(source));
}

#[test]
fn the_proofs_of_narrow_types() {
    let source = "
use tilery_device::{FourBit, distribution::Prepacked, u4x2};
type Square = Matrix<64, 64>;
type Line = Vector<128>;
type Dealt = Blocked<Line, Vector<32>, Vector<1>>;
#[kernel(threads = 32)]
pub fn shares_a_byte(block: Block, src: Global<f32, Line>, mut dst: GlobalMut<u4x2, Vector<64>>) {
    let values: Fragment<f32, Dealt> = block.load(src.view());
    block.copy(&values.pairs::<0>().map(u4x2::from_f32), dst.view_mut());
}
#[kernel(threads = 32)]
pub fn half_a_word(block: Block, src: Global<u4x2, Vector<64>>) {
    let _: Fragment<u4x2, Prepacked<Dealt>> = block.load(src.view());
}
#[kernel(threads = 128, arch = sm_90a)]
pub fn bytes<const N: usize, const AXIS: usize>(
    block: Block, src: Global<i8, RowMajor>, #[shared] tile: Shared<i8, Panels<i8, Square, Contiguous<2, AXIS>>>,
) {
    let tile = block.sync(block.copy(src.tile::<Square>([0, 0]), tile));
    block.mma(&mut Fragment::<i32, Accumulator<TiledMma<Wgmma<i8, N>>, Square>>::zeros(), tile.view(), tile.view());
}
instantiate! { pub turned = bytes<64, 0>; pub odd_width = bytes<40, 1>; }";
    expect![[r#"
        each thread holds 4 values of the 128 tile, and a word packs 8
          help: use a larger tile, or fewer threads
        neighbours along axis 0 of the 128 fragment lie in different threads, so they cannot share a pair, nor a byte that one thread writes: its thread-value layout is (32,4):(1,32)
          help: give each thread an even number of neighbouring values along that axis
        the N of `Wgmma` is a multiple of 8, up to 256; for integers, one above 32 is a multiple of 16
        wgmma can transpose only 16-bit elements, and Sw<2,4,3> o (64,64):(1,64) is not contiguous along K
          help: store the factor with its second axis contiguous"#]].assert_eq(&messages_of(source));
}

#[test]
fn the_proofs_of_a_reshaped_tile() {
    let source = "
layout! { type Patch = (4,6,8); }
type Pixels = Matrix<24, 8>;
#[kernel(threads = 32)]
pub fn wrong(block: Block, src: Global<u32, Contiguous<3, 2>>, #[shared] tile: Shared<u32, Pixels>) {
    let patch = src.tile::<Patch>([0; 3]);
    let _ = block.copy(patch, tile);
    let _ = block.load_coalesced(patch.reshape::<Matrix<24, 4>>());
    let _ = block.load_coalesced(patch.reshape::<Matrix<6, 32>>());
    let _ = patch.reshape::<Pixels>().along::<0>();
}";
    expect![[r#"
        (24,4):(1,24) does not give each of the 192 elements of a 4x6x8 tile once
          help: use a compact layout, whose strides are products of its extents
        (4,6,8):(?,?,1) cannot be reshaped to (6,32):(1,6), which cuts across its axes
          help: join whole axes, or split one evenly
        a reshaped tile of a tensor with run-time strides cannot be indexed
          help: call `along` on the tile as it was, and reshape the fragment
        cannot copy (4,6,8):(?,?,1), which is 4x6x8, to (24,8):(1,24), which is 24x8
          help: `reshape` joins or splits the axes of a tile, and `transpose()` swaps two"#]]
    .assert_eq(&messages_of(source));
}

#[test]
fn the_proofs_of_scans_sorts_and_indices() {
    let source = "
type Line = Vector<256>;
type Dealt = Blocked<Line, Vector<64>, Vector<4>>;
#[kernel(threads = 64)]
pub fn spans_warps(block: Block, src: Global<u32, Line>, #[shared] mut scratch: Scratch) {
    let x: Fragment<u32, Dealt> = block.load(src.view());
    let _ = x.scan::<0>(&block, 0, u32::max);
    let _ = x.across_warps(&mut scratch).sort::<0>(&block, |a, b| a < b);
    let _ = x.redistribute::<Blocked<Line, Vector<64>, Vector<1>>>(&block);
    let _ = x.top::<0, 3>(&block, |a, b| a < b);
    let _ = x.reshape::<Matrix<16, 8>>();
}
#[kernel(threads = 64)]
pub fn misfit(block: Block, table: Global<u32, RowMajor>) {
    let rows = Fragment::<u32, Coalesced<u32, Matrix<16, 16>, RowMajor, 64>>::zeros();
    let _ = block.gather(table.along::<0, Matrix<1, 8>>([0, 0]), &rows, 0);
}";
    expect![[r#"
        (16,8):(1,16) does not give each of the 256 elements of a 256 fragment once
          help: use a compact layout, whose strides are products of its extents
          in: <Reshaped<Blocked<Vector<256>, Vector<64>, Vector<4>>, Matrix<16, 8>> as Distribution>::DISTRIBUTION
        a fragment of 16x16 does not fit a tile of 1x8 that is indexed along axis 0
          help: along each other axis, give the tile the fragment's extent, or 1
        cannot order 3 of the 256 elements of a line: both are powers of two, the first no greater
          help: take a longer tile, and fill it by `load_or` with a value that comes last
        elements would pass between warps, and `redistribute` stays within a warp
          help: add the parameter `#[shared] mut scratch: Scratch<1024>` and write `.across_warps(&mut scratch).redistribute`
        elements would pass between warps, and `scan` stays within a warp
          help: add the parameter `#[shared] mut scratch: Scratch<8>` and write `.across_warps(&mut scratch).scan`
        this `sort` needs 1024 bytes of scratch, but has 512
          help: write `Scratch<1024>`"#]].assert_eq(&messages_of(source));
}
