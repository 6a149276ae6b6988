//! Chooses a product's kernel, how its tiles are cut, and which matrices are copied first.

use super::catalogue::{Choice, Kind, Need};
use super::cost::{self, Cut, Machine, Model};
use super::packing::{ALIGNMENT, Allotment};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZeroUsize;
use tilery_device::SplitK;
use tilery_device::abi::Form;

/// All that a plan depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    /// The rows of A and of B.
    pub rows: [usize; 2],
    pub depth: usize,
    pub batches: usize,
    pub factors: [FactorFacts; 2],
    /// The sizes of an element of a factor, of a sum and of C.
    pub bytes: [usize; 3],
    /// As a factor's `line_alignment`.
    pub c_alignment: usize,
    pub reads_c: bool,
    pub packs_c: bool,
    /// Whether TMA can write the sums of 16-bit factors to an `f32` C as they are.
    pub stores_sums: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FactorFacts {
    pub batches: usize,
    /// The axis along which neighbours lie closest.
    pub axis: usize,
    /// The most that it meets, if a kernel can read it at all.
    pub meets: Option<Need>,
    /// The power of 2, up to 128 bytes, that every line starts on a multiple of.
    pub line_alignment: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub choice: &'static Choice,
    pub split: SplitK,
    pub cut: Cut,
    tiles: usize,
    pub blocks: usize,
    /// A limit on the blocks of one multiprocessor, which spreads a short grid evenly.
    pub most_resident: Option<NonZeroUsize>,
    /// The axis along which the copy of each factor is contiguous, if there is one.
    pub packs: [Option<usize>; 2],
    /// The estimate.
    pub cycles: f32,
}

/// Where in its workspace a plan keeps things.
pub struct Layout {
    /// The copies of A, B and C.
    pub allotments: [Option<Allotment>; 3],
    /// The partial sums, as (row of A, row of B, slot).
    pub partials: Option<Allotment>,
    pub bytes: usize,
}

/// A piece of fewer steps than this cannot pay for its partial sums.
const LEAST_STEPS: usize = 2;

/// [`fastest`], unless this thread has lately planned the same. A model repeats a few products.
pub fn remembered(
    choices: &'static [Choice],
    facts: &Facts,
    machine: &Machine,
    room: usize,
) -> Option<Plan> {
    const KEPT: usize = 32;
    type Question = (Facts, *const Choice, Machine, usize);
    thread_local! {
        static LATEST: RefCell<VecDeque<(Question, Plan)>> = const { RefCell::new(VecDeque::new()) };
    }
    let question = (*facts, choices.as_ptr(), *machine, room);
    let search = || fastest(choices, facts, machine, room);
    let recall = |latest: &RefCell<VecDeque<_>>| {
        let mut latest = latest.borrow_mut();
        if let Some(&(_, plan)) = latest.iter().find(|(asked, _)| *asked == question) {
            return Some(plan);
        }
        let plan = search()?;
        latest.truncate(KEPT - 1);
        latest.push_front((question, plan));
        Some(plan)
    };
    // A thread that is ending may have dropped its list.
    LATEST.try_with(recall).unwrap_or_else(|_| search())
}

/// The plan with the lowest estimate, of those whose workspace takes at most `room` bytes.
pub fn fastest(
    choices: &'static [Choice],
    facts: &Facts,
    machine: &Machine,
    room: usize,
) -> Option<Plan> {
    let fitting = |model: &Model, cut, cycles| {
        Plan::new(model, cut, cycles)
            .filter(|plan| room == usize::MAX || plan.layout(facts).bytes <= room)
    };
    // The best nearly always fits, so at first no other is made into a plan.
    let (model, cut, cycles) = search(choices, facts, machine, |_, _, _| true)?;
    fitting(&model, cut, cycles).or_else(|| {
        let fits = |model: &Model, cut, cycles| fitting(model, cut, cycles).is_some();
        let (model, cut, cycles) = search(choices, facts, machine, fits)?;
        fitting(&model, cut, cycles)
    })
}

/// The choice and cut with the lowest estimate, of those that it `accepts`.
#[inline]
fn search<'a>(
    choices: &'static [Choice],
    facts: &'a Facts,
    machine: &'a Machine,
    accepts: impl Fn(&Model, Cut, f32) -> bool,
) -> Option<(Model<'a>, Cut, f32)> {
    let mut candidates = Vec::with_capacity(choices.len());
    candidates.extend(choices.iter().filter_map(|choice| {
        let packs = packs(choice, facts)?;
        Some((cost::at_least(choice, facts, machine, packs), choice, packs))
    }));
    // The most promising choices go first, so that their estimates rule out the others.
    candidates.sort_by_key(|([whole, cut], ..)| whole.min(*cut).to_bits());
    let (mut best, mut lowest) = (None, f32::INFINITY);
    for ([least_whole, least_cut], choice, packs) in candidates {
        if lowest <= least_whole.min(least_cut) {
            break;
        }
        let Some(model) = Model::new(choice, facts, machine, packs) else {
            continue;
        };
        for_each_cut(&model, false, |cut| {
            let least = if cut == Cut::Whole {
                least_whole
            } else {
                least_cut
            };
            if lowest <= least {
                return;
            }
            let cycles = model.cycles(cut);
            if cycles < lowest && accepts(&model, cut, cycles) {
                (best, lowest) = (Some((model, cut, cycles)), cycles);
            }
        });
    }
    best
}

/// Every plan that [`fastest`] weighs, and more cuts, with the lowest estimate first.
pub fn all(choices: &'static [Choice], facts: &Facts, machine: &Machine) -> Vec<Plan> {
    let mut plans: Vec<Plan> = Vec::new();
    for choice in choices {
        let model = packs(choice, facts).and_then(|own| Model::new(choice, facts, machine, own));
        let Some(model) = model else {
            continue;
        };
        let first = plans.len();
        for_each_cut(&model, true, |cut| {
            let is_new = |plan: &Plan| plans[first..].iter().all(|old| old.split != plan.split);
            plans.extend(Plan::new(&model, cut, model.cycles(cut)).filter(is_new));
        });
    }
    plans.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
    plans
}

/// The axis of the copy that each factor needs, or `None` if `choice` is not for these factors.
#[inline]
fn packs(choice: &Choice, facts: &Facts) -> Option<[Option<usize>; 2]> {
    let pack = |which: usize| {
        let FactorFacts { axis, meets, .. } = facts.factors[which];
        match (choice.needs[which], meets) {
            (Need::Aligned(own) | Need::Contiguous(own), _) if own != axis => {
                choice.may_turn[which].then_some(Some(own))
            }
            (_, Some(Need::Aligned(_)))
            | (Need::Contiguous(_), Some(Need::Contiguous(_)))
            | (Need::Nothing, Some(_)) => Some(None),
            _ => Some(Some(axis)),
        }
    };
    let packs = [pack(0)?, pack(1)?];
    let extents = [facts.rows[0], facts.rows[1], facts.depth, facts.batches];
    let fits_tma = |extent: &usize| (1..=Form::MAX_TMA_EXTENT).contains(&(*extent as u64));
    (!choice.kind.uses_tma() || extents.iter().all(fits_tma)).then_some(packs)
}

/// Only the tiles of a last wave that would leave multiprocessors idle are worth cutting.
#[inline]
fn for_each_cut(model: &Model, thorough: bool, mut weigh: impl FnMut(Cut)) {
    let &Model {
        choice,
        facts,
        tiles,
        steps,
        ..
    } = model;
    let multiprocessors = model.machine.multiprocessors;
    let is_wide_c = facts.bytes[2] > facts.bytes[0];
    let cuts_all = is_wide_c && !(facts.stores_sums && choice.kind.is_persistent());
    let places = multiprocessors * choice.resident;
    let rest = if cuts_all { tiles } else { tiles % places };
    let in_parts = |parts| Cut::InParts { rest, parts };
    if cuts_all {
        weigh(in_parts(1));
    } else {
        weigh(Cut::Whole);
    }
    if rest == 0 || steps < 2 * LEAST_STEPS {
        return;
    }
    let usual = [multiprocessors, places, 2 * places];
    let others = [multiprocessors / 2, 2 * multiprocessors, 3 * places];
    let mut last = 1;
    for &pieces in usual.iter().chain(others.iter().filter(|_| thorough)) {
        let parts = (pieces / rest).min(steps / LEAST_STEPS);
        if parts > 1
            && parts != last
            && (thorough || pieces <= places || !choice.kind.is_persistent())
        {
            weigh(in_parts(parts));
        }
        last = parts;
    }
    if choice.kind.is_persistent() && !cuts_all && rest * steps >= LEAST_STEPS * places {
        weigh(Cut::Streamed { rest });
    }
}

impl Plan {
    fn new(model: &Model, cut: Cut, cycles: f32) -> Option<Self> {
        let (choice, multiprocessors) = (model.choice, model.machine.multiprocessors);
        let places = (multiprocessors * choice.resident).next_multiple_of(choice.cluster);
        // The tiles that run together then make nearly a square, which reads the least of A and B.
        let band = ((places * choice.tile[1]) as f32 / choice.tile[0] as f32).sqrt() + 0.5;
        let [rows, columns, batches] = model.counts.map(u32::try_from);
        let (counts, steps) = (
            [rows.ok()?, columns.ok()?, batches.ok()?],
            model.steps.try_into(),
        );
        let whole = SplitK::new(counts, steps.ok()?, band as u32, choice.cluster as u32)?;
        let split = match cut {
            Cut::Whole => whole,
            Cut::InParts { rest, parts } => whole.in_parts(model.tiles - rest, parts)?,
            Cut::Streamed { .. } => whole.streamed(places)?,
        };
        let blocks = match choice.kind.is_persistent() {
            true => split.blocks().min(places),
            false => split.blocks(),
        };
        // Spread blocks cannot start until the kernel before has ended. That costs a persistent kernel
        // more than crowding does, unless the one before adds up pieces and so takes no shared memory.
        let spreads = cut != Cut::Whole || !choice.kind.is_persistent();
        let each = blocks.div_ceil(multiprocessors);
        Some(Self {
            choice,
            split,
            cut,
            tiles: model.tiles,
            blocks,
            most_resident: NonZeroUsize::new(each).filter(|_| spreads && each < choice.resident),
            packs: model.packs,
            cycles,
        })
    }

    pub fn layout(&self, facts: &Facts) -> Layout {
        let mut bytes: usize = 0;
        let mut allot = |shape, axis, size| {
            let allotment = Allotment::new(bytes, shape, axis, size);
            bytes = (allotment.end.checked_next_multiple_of(ALIGNMENT)).unwrap_or(usize::MAX);
            allotment
        };
        let [a, b] = [0, 1].map(|which| {
            let shape = [facts.rows[which], facts.depth, facts.factors[which].batches];
            self.packs[which].map(|axis| allot(shape, axis, facts.bytes[0]))
        });
        let [m, n] = facts.rows;
        let c = (facts.packs_c).then(|| allot([m, n, facts.batches], 1, facts.bytes[2]));
        let [height, width] = self.tile_of_c();
        // Only the part of a tile that can lie in C is kept. TMA writes whole 16-byte units.
        let shape = [
            height.min(m),
            width.min(n.next_multiple_of(4)),
            self.split.slots(),
        ];
        let partials = (shape[2] > 0).then(|| allot(shape, 1, facts.bytes[1]));
        Layout {
            allotments: [a, b, c],
            partials,
            bytes,
        }
    }

    /// A tile's extents along the problem's own axes.
    pub fn tile_of_c(&self) -> [usize; 2] {
        let [rows, columns, _] = self.choice.tile;
        match self.choice.swapped {
            true => [columns, rows],
            false => [rows, columns],
        }
    }

    pub fn cuts_all(&self) -> bool {
        self.split.cut_tiles() == self.tiles
    }

    pub fn kind(&self) -> Kind {
        self.choice.kind
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gemm::catalogue::{Precision, choices};
    use tilery::Arch;

    #[test]
    fn neither_bounds_nor_memory_change_the_choice() {
        let machine = Machine {
            multiprocessors: 132,
            bytes_per_cycle: 1700.0,
        };
        let sizes = [1, 24, 136, 520, 4096, 30000];
        for (precision, bytes) in [(Precision::Bf16, [2, 4, 2]), (Precision::F64, [8; 3])] {
            let choices = choices(precision, Arch::Sm90a);
            for number in (0..432).flat_map(|number| [number, number / 2 * 2]) {
                let [m, n, depth] = [2, 12, 72].map(|unit| sizes[number / unit % 6]);
                let factor = |axis| FactorFacts {
                    batches: 1,
                    axis,
                    meets: Some(Need::Aligned(axis)),
                    line_alignment: 16 << (number % 4),
                };
                let facts = Facts {
                    rows: [m, n],
                    depth,
                    batches: 1,
                    factors: [factor(number % 2), factor(1)],
                    bytes,
                    c_alignment: 128,
                    reads_c: number % 5 == 0,
                    packs_c: false,
                    stores_sums: false,
                };
                let mut lowest = f32::INFINITY;
                for choice in choices {
                    if let Some(model) = packs(choice, &facts)
                        .and_then(|own| Model::new(choice, &facts, &machine, own))
                    {
                        for_each_cut(&model, false, |cut| lowest = lowest.min(model.cycles(cut)));
                    }
                }
                let found = remembered(choices, &facts, &machine, usize::MAX).unwrap();
                assert_eq!(found.cycles, lowest, "{facts:?}");
            }
        }
    }
}
