//! Carries out a plan: the copies, the product, and the sum of the tiles that were cut.

use super::catalogue::Kind;
use super::plan::{Layout, Plan};
use super::problem::Problem;
use crate::blas::operands::Factor;
use crate::copy;
use std::any::TypeId;
use tilery::__private::{Storage, launch_spread, retyped};
use tilery::{Member, Pod, Result, Stream, View, bf16};
use tilery_device::math::Float;
use tilery_gemm_kernels::finish;

/// `scales` are α and β. `workspace` is there if `layout` has any bytes.
pub fn run<T: Pod, C: Pod, S: Float>(
    stream: &Stream,
    problem: &Problem<T, C>,
    scales: &[Factor<S>; 2],
    (plan, layout): (&Plan, &Layout),
    workspace: Option<&Storage>,
) -> Result<()> {
    let Some(workspace) = workspace else {
        return multiply(
            stream,
            problem,
            scales,
            plan,
            View::empty(stream.device(), 3)?,
        );
    };
    let mut packed = *problem;
    for (factor, allotment) in [&mut packed.a, &mut packed.b]
        .into_iter()
        .zip(layout.allotments)
    {
        if let Some(allotment) = allotment {
            let original = std::mem::replace(factor, allotment.view(workspace)?);
            copy(stream, original, *factor)?;
        }
    }
    if let Some(allotment) = layout.allotments[2] {
        packed.c = allotment.view(workspace)?;
        if !scales[1].is(S::ZERO) {
            copy(stream, problem.c, packed.c)?;
        }
    }
    let partials = match layout.partials {
        Some(allotment) => allotment.view(workspace)?,
        None => View::empty(stream.device(), 3)?,
    };
    multiply(stream, &packed, scales, plan, partials)?;
    if !partials.is_empty() {
        add_up(stream, partials, scales, plan, packed.c)?;
    }
    match layout.allotments[2] {
        Some(_) => copy(stream, packed.c, problem.c),
        None => Ok(()),
    }
}

fn multiply<T: Pod, C: Pod, S: Float>(
    stream: &Stream,
    problem: &Problem<T, C>,
    [alpha, beta]: &[Factor<S>; 2],
    plan: &Plan,
    mut partials: View<S>,
) -> Result<()> {
    let Problem {
        mut a,
        mut b,
        mut c,
    } = *problem;
    if plan.choice.swapped {
        std::mem::swap(&mut a, &mut b);
        (c, partials) = (c.permute(&[1, 0, 2])?, partials.permute(&[1, 0, 2])?);
    }
    let (member, blocks, split) = (plan.choice.member, plan.blocks, plan.split);
    let most = plan.most_resident;
    if matches!(plan.kind(), Kind::Large | Kind::Staged | Kind::Strided) {
        let (x, y) = (alpha, beta);
        let arguments = (
            x.on_device,
            x.value,
            a,
            b,
            y.on_device,
            y.value,
            c,
            partials,
            split,
        );
        return launch_spread(stream, member, blocks, arguments, most);
    }
    let (scales, device) = ([alpha.value, beta.value], stream.device());
    let is_narrow = size_of::<C>() == size_of::<T>();
    if plan.kind() == Kind::Ampere {
        let c = match is_narrow {
            true => retyped(c),
            false => View::<T>::empty(device, 3)?,
        };
        return launch_spread(
            stream,
            member,
            blocks,
            (a, b, c, partials, split, scales),
            most,
        );
    }
    // C goes to one of three parameters.
    let (mut by_threads, mut by_tma, mut sums) = (
        View::empty(device, 3)?,
        View::empty(device, 3)?,
        View::empty(device, 3)?,
    );
    if is_narrow && beta.is(S::ZERO) && problem.c.shape()[1].is_multiple_of(8) {
        by_tma = retyped::<_, u16>(c);
    } else if is_narrow {
        by_threads = retyped::<_, u16>(c);
    } else if !plan.cuts_all() {
        sums = retyped::<_, f32>(c);
    }
    let [a, b] = [a, b].map(retyped::<_, u16>);
    let is_bf16 = u32::from(TypeId::of::<T>() == TypeId::of::<bf16>());
    let arguments = (
        a, b, by_threads, by_tma, sums, partials, split, scales, is_bf16,
    );
    launch_spread(stream, member, blocks, arguments, most)
}

fn add_up<C: Pod, S: Float>(
    stream: &Stream,
    partials: View<S>,
    [alpha, beta]: &[Factor<S>; 2],
    plan: &Plan,
    c: View<C>,
) -> Result<()> {
    let tiles = plan.split.cut_tiles();
    let member = finisher::<C>(plan.split.slots() / tiles);
    let (rows, columns) = (partials.shape()[0], partials.shape()[1]);
    let grid = [
        tiles,
        rows.div_ceil(member.number("ROWS")),
        columns.div_ceil(finish::WIDTH),
    ];
    let [height, width] = plan.tile_of_c().map(|extent| extent as u32);
    let tile = [height, width, plan.choice.swapped.into()];
    let (x, y) = (alpha, beta);
    let arguments = (
        x.on_device,
        x.value,
        partials,
        y.on_device,
        y.value,
        c,
        plan.split,
        tile,
    );
    stream.launch(member, grid, arguments)
}

/// The one that loads the most slots at a time, of those that waste at most half of their loads.
fn finisher<C: 'static>(slots: usize) -> &'static Member {
    let mut members = finish::finishers()
        .iter()
        .filter(|member| member.is::<C>("T"));
    let first = members.next().expect("there is one for each type of C");
    (members.rfind(|member| member.number("SLOTS") < 2 * slots)).unwrap_or(first)
}
