//! Rotary position embedding, which turns pairs of each head's elements by their token's angles.

use tilery_device::distribution::Pairs;
use tilery_device::prelude::*;

/// `[batch, token, head, dim]`, in tiles of tokens by dim.
type Heads = Over<Contiguous<4, 3>, 1, 3>;
type Dealt<const TOKENS: usize, const WIDTH: usize> =
    Coalesced<bf16, Matrix<TOKENS, WIDTH>, RowMajor, 128>;

#[inline(always)]
fn turned<D: Distribution>(
    [x, y]: [Fragment<bf16, D>; 2],
    [cos, sin]: &[Fragment<f32, D>; 2],
) -> [Fragment<bf16, D>; 2] {
    let (x, y) = (x.convert::<f32>(), y.convert::<f32>());
    [
        (x * *cos - y * *sin).convert(),
        (x * *sin + y * *cos).convert(),
    ]
}

/// A pair is two neighbours if they are `INTERLEAVED`, and else one element from each half of the head.
/// `cos` and `sin` are `[token, pair]`. A block takes `TOKENS` tokens and a portion of their heads. The grid is
/// the tiles of tokens times the `portions`, by the tiles of `PAIRS`, by the batch.
#[kernel(threads = 128, arch = sm_80, min_blocks = 9)]
pub fn rotary<
    const INTERLEAVED: bool,
    const TOKENS: usize,
    const PAIRS: usize,
    const DIM: usize,
>(
    block: Block,
    x: Global<bf16, Heads>,
    cos: Global<f32, RowMajor>,
    sin: Global<f32, RowMajor>,
    portions: u32,
    out: GlobalMut<bf16, Heads>,
) {
    let [number, pairs, batch] = block.id();
    let (tokens, own) = (number / portions, number % portions);
    let (x, mut out) = (
        x.portion::<2>(own, portions),
        out.portion::<2>(own, portions),
    );
    let [cos_tile, sin_tile] =
        [cos, sin].map(|all| all.tile::<Matrix<TOKENS, PAIRS>>([tokens, pairs]));
    let places = (0..x.shape()[2] as u32).map(|head| [batch, tokens, head, pairs]);
    if INTERLEAVED {
        let angles: [Fragment<f32, Pairs<Dealt<TOKENS, DIM>, 1>>; 2] =
            [block.load(cos_tile), block.load(sin_tile)];
        for at in places {
            let sides = block.load(x.tile::<Matrix<TOKENS, DIM>>(at)).deinterleave();
            let result = Fragment::interleave(turned(sides, &angles));
            block.copy(&result, out.tile::<Matrix<TOKENS, DIM>>(at));
        }
    } else {
        let angles: [Fragment<f32, Dealt<TOKENS, PAIRS>>; 2] =
            [block.load(cos_tile), block.load(sin_tile)];
        let half = cos.shape()[1];
        for at in places {
            let left = block.load(x.slice::<3>(..half).tile::<Matrix<TOKENS, PAIRS>>(at));
            let right = block.load(x.slice::<3>(half..).tile::<Matrix<TOKENS, PAIRS>>(at));
            let [left, right] = turned([left, right], &angles);
            block.copy(
                &left,
                out.slice::<3>(..half).tile::<Matrix<TOKENS, PAIRS>>(at),
            );
            block.copy(
                &right,
                out.slice::<3>(half..).tile::<Matrix<TOKENS, PAIRS>>(at),
            );
        }
    }
}

family! {
    /// From narrow to wide.
    pub rotaries = rotary<{ PAIRING == 1 }, TOKENS, PAIRS, { 2 * PAIRS }> for
        PAIRING in [0, 1], (TOKENS, PAIRS) in [(32, 32), (16, 64)];
}
