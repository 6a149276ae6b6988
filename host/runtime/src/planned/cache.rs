//! Staged plans that were made before. Choosing a tile takes longer than the launch does.

use crate::View;
use crate::view::MAX_RANK;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use tilery_emulator::__private::PerProcess;
use tilery_relayout::StagedPlan;

/// About 600 KiB. A full cache starts again.
const CAPACITY: usize = 256;

/// The planner looks at addresses only modulo this.
const PERIOD: u64 = 256;

/// Their addresses are counted from those of the views.
type Plans = HashMap<Box<[u64]>, Option<Box<StagedPlan>>>;

static PLANS: PerProcess<Mutex<Plans>> = PerProcess::new();

/// What `plan` gives, or once gave, for views like these and the same `sizes` of tile and stage.
pub(super) fn staged<T>(
    src: &View<T>,
    dst: &View<T>,
    sizes: [usize; 2],
    plan: impl FnOnce() -> Option<StagedPlan>,
) -> Option<Box<StagedPlan>> {
    let (mut words, mut len) = ([0; 2 * (4 + 2 * MAX_RANK)], 0);
    let mut push = |pair: [u64; 2]| {
        words[len..len + 2].copy_from_slice(&pair);
        len += 2;
    };
    push([size_of::<T>() as u64, 0]);
    push(sizes.map(|bytes| bytes as u64));
    for view in [src, dst] {
        push([view.address() % PERIOD, view.strided.nesting()]);
        let modes = view.strided.modes().iter();
        modes.for_each(|mode| push([mode.extent as u64, mode.stride as u64]));
    }
    let (key, plans) = (&words[..len], || {
        PLANS.get().lock().unwrap_or_else(PoisonError::into_inner)
    });
    let known = plans().get(key).cloned();
    let mut relative = known.unwrap_or_else(|| {
        let made = plan().map(|mut plan| {
            plan.src = plan.src.wrapping_sub(src.address());
            plan.dst = plan.dst.wrapping_sub(dst.address());
            Box::new(plan)
        });
        let mut plans = plans();
        if plans.len() == CAPACITY {
            plans.clear();
        }
        plans.insert(key.into(), made.clone());
        made
    })?;
    relative.src = relative.src.wrapping_add(src.address());
    relative.dst = relative.dst.wrapping_add(dst.address());
    Some(relative)
}
