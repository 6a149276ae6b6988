//! The copies that a kernel derives between two ends, held to that kernel's limits.

use anyhow::{Context, Result, bail, ensure};
use tilery_layout::__private::tiling::{
    Access, DerivedCopy, DerivedStaging, Direction, Distribution, Placement, Remedy, Shape, Space,
};
use tilery_layout::{Arch, SwizzledLayout};

use super::ends::End;
use crate::copy::cures;

/// The most instructions that a thread issues for one side of a copy, in `tilery-device`.
const MAX_STEPS: usize = 256;
/// The most that a thread holds of one fragment, in `tilery-device`.
const MAX_HELD_BYTES: usize = 1024;

/// What is asked.
pub struct Task {
    pub ends: [End; 2],
    pub shape: Shape,
    pub bytes: usize,
    pub threads: usize,
    pub arch: Arch,
    /// What the threads hold, if one end is their registers.
    pub held: Option<Distribution>,
    /// Whether a copy between registers and global memory passes through shared memory.
    pub stages_registers: bool,
}

/// One copy. A side that is registers has no access.
pub struct Hop {
    pub dealt: Distribution,
    pub load: Option<Access>,
    pub store: Option<Access>,
}

pub struct Plan {
    /// The shared tile between the two hops, if there are two.
    pub staged: Option<(Placement, Remedy)>,
    pub hops: Vec<Hop>,
}

impl From<&DerivedCopy> for Hop {
    fn from(copy: &DerivedCopy) -> Self {
        Self {
            dealt: *copy.distribution(),
            load: Some(*copy.load()),
            store: Some(*copy.store()),
        }
    }
}

impl Hop {
    fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.load.iter().chain(&self.store)
    }

    pub fn is_conflict_free(&self) -> bool {
        self.accesses()
            .all(|access| access.first_collision().is_none())
    }

    pub fn steps(&self) -> usize {
        self.accesses().map(Access::steps).max().unwrap_or(0)
    }
}

impl Task {
    pub fn plan(&self) -> Result<Plan> {
        let [from, to] = self.ends.map(|end| end.placement(self.bytes, &self.shape));
        let (from, to) = (from?, to?);
        let plan = match (&from, &to, self.ends.map(|end| end.is_global())) {
            (Some(from), Some(to), [true, true]) => {
                self.check_room(self.shape.size() as usize * self.bytes)?;
                let staging = DerivedStaging::new(from, to, self.threads, self.arch)?;
                Plan {
                    staged: Some((*staging.tile(), staging.remedy())),
                    hops: vec![staging.write().into(), staging.read().into()],
                }
            }
            (None, _, [_, true]) | (_, None, [true, _]) if self.stages_registers => {
                self.check_room(self.shape.size() as usize * self.bytes)?;
                self.through_shared(from.as_ref(), to.as_ref())?
            }
            _ => Plan {
                staged: None,
                hops: vec![self.hop(from.as_ref(), to.as_ref())?],
            },
        };
        let tiles = [from, to, plan.staged.map(|(tile, _)| tile)]
            .into_iter()
            .flatten();
        let shared = tiles.filter(|tile| tile.space() == Space::Shared);
        let elements = shared
            .map(|tile| tile.storage())
            .sum::<Result<usize, _>>()?;
        self.check_room(elements * self.bytes)?;
        plan.hops.iter().try_for_each(|hop| self.check_load(hop))?;
        Ok(plan)
    }

    fn hop(&self, from: Option<&Placement>, to: Option<&Placement>) -> Result<Hop> {
        let (direction, tile) = match (from, to) {
            (Some(from), Some(to)) => {
                return Ok((&DerivedCopy::new(from, to, self.threads, self.arch)?).into());
            }
            (Some(tile), None) => (Direction::Load, tile),
            (None, Some(tile)) => (Direction::Store, tile),
            (None, None) => bail!("only one end can be registers"),
        };
        let dealt = self
            .held
            .context("registers need --mma and --operand, or --tv")?;
        dealt.check_threads(self.threads)?;
        let access = Some(Access::widest(direction, &dealt, tile, self.arch)?);
        Ok(Hop {
            dealt,
            load: access.filter(|_| direction == Direction::Load),
            store: access.filter(|_| direction == Direction::Store),
        })
    }

    /// The first shared tile on which both hops have no conflict, and take no more instructions.
    fn through_shared(&self, from: Option<&Placement>, to: Option<&Placement>) -> Result<Plan> {
        let compact = self.ends[usize::from(from.is_none())].compact(&self.shape)?;
        let through = |layout: &SwizzledLayout, remedy| {
            let tile = Placement::of(Space::Shared, self.bytes, layout)?;
            anyhow::Ok(Plan {
                hops: vec![self.hop(from, Some(&tile))?, self.hop(Some(&tile), to)?],
                staged: Some((tile, remedy)),
            })
        };
        let plain = through(&compact.into(), Remedy::NotFound)?;
        plain.hops.iter().try_for_each(|hop| self.check_load(hop))?;
        let cured = cures::rearrangements(&compact, 8 * self.bytes as i64).find_map(|layout| {
            let remedy = match layout.swizzle().is_identity() {
                true if *layout.layout() == compact => Remedy::Unneeded,
                true => Remedy::Padding,
                false => Remedy::Swizzle,
            };
            let plan = through(&layout, remedy).ok()?;
            let mut pairs = plan.hops.iter().zip(&plain.hops);
            pairs
                .all(|(hop, plain)| hop.steps() <= plain.steps() && hop.is_conflict_free())
                .then_some(plan)
        });
        Ok(cured.unwrap_or(plain))
    }

    fn check_room(&self, needed: usize) -> Result<()> {
        let (arch, room) = (self.arch, self.arch.max_shared_bytes() as usize);
        ensure!(
            needed <= room,
            "the tile needs {needed} bytes of shared memory, and a block on {arch} has {room}\n  help: use a smaller tile"
        );
        Ok(())
    }

    /// Proves that no thread has more to do than a kernel allows.
    fn check_load(&self, hop: &Hop) -> Result<()> {
        let (threads, steps) = (hop.dealt.threads(), hop.steps());
        let held = hop.dealt.values() * self.bytes;
        let excess = if steps > MAX_STEPS {
            format!("issue {steps} copy instructions, and a kernel allows {MAX_STEPS}")
        } else if held > MAX_HELD_BYTES {
            format!("hold {held} bytes, and a kernel allows {MAX_HELD_BYTES}")
        } else {
            return Ok(());
        };
        bail!(
            "the tile is dealt to {threads} threads, so each would {excess}\n  help: use a smaller tile"
        )
    }
}
