//! Atomic accesses, and the fences and waits by which blocks order each other.

use super::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16, to_bytes};
use crate::collective::Wait;
use crate::counters::Space;
use crate::hazard::Address;
use crate::machine::{Machine, Outcome};
use crate::order::Knowledge;
use crate::origin::Op;
use crate::scheduler::execute;
use crate::shadow::Access;
use crate::{Fault, FaultKind};
use rustc_hash::FxHashMap;
use tilery_layout::__private::tiling::{Combine, Number, Operation};
use tilery_layout::Arch;

/// What passes between clusters.
#[derive(Default)]
pub(crate) struct Exchange {
    /// Whether the launch has done anything that could order two clusters.
    pub has_begun: bool,
    /// Whether the running cluster should let another run.
    pub gives_way: bool,
    /// Whether an atomic access has changed global memory in this turn.
    pub has_changed: bool,
    /// What the atomic accesses to each address have released.
    released: FxHashMap<u64, Knowledge>,
}

/// `flushes` says whether a sum in `f32` takes subnormal numbers for zero, as in global memory.
fn combined(Combine(operation, number): Combine, old: u64, new: u64, flushes: bool) -> u64 {
    let single = |bits: u64| match f32::from_bits(bits as u32) {
        tiny if flushes && tiny.is_subnormal() => 0f32.copysign(tiny),
        value => value,
    };
    let rank = |&bits: &u64| match number {
        Number::I32 => i128::from(bits as i32),
        Number::I64 => i128::from(bits as i64),
        _ => i128::from(bits),
    };
    let (old_half, new_half) = (old as u16, new as u16);
    match (operation, number) {
        (Operation::Add, Number::F16) => {
            f32_to_f16(f16_to_f32(old_half) + f16_to_f32(new_half)).into()
        }
        (Operation::Add, Number::Bf16) => {
            f32_to_bf16(bf16_to_f32(old_half) + bf16_to_f32(new_half)).into()
        }
        (Operation::Add, Number::F32) => {
            let sum = (single(old) + single(new)).to_bits();
            single(sum.into()).to_bits().into()
        }
        (Operation::Add, Number::F64) => (f64::from_bits(old) + f64::from_bits(new)).to_bits(),
        (Operation::Add, _) => old.wrapping_add(new),
        (Operation::Min, _) => std::cmp::min_by_key(old, new, rank),
        (Operation::Max, _) => std::cmp::max_by_key(old, new, rank),
        (Operation::And, _) => old & new,
        (Operation::Or, _) => old | new,
        (Operation::Xor, _) => old ^ new,
        (Operation::Swap, _) => new,
        (Operation::Count, _) if old >= new => 0,
        (Operation::Count, _) => old + 1,
    }
}

fn widened(element: &[u8]) -> u64 {
    (element.iter().rev()).fold(0, |high, &byte| high << 8 | u64::from(byte))
}

/// Applies `combine` to the little-endian element in `memory`, and gives its old value.
fn update(memory: &mut [u8], combine: Combine, new: u64, flushes: bool) -> u64 {
    let old = widened(memory);
    let result = combined(combine, old, new, flushes).to_le_bytes();
    memory.copy_from_slice(&result[..memory.len()]);
    old
}

impl Machine {
    pub(crate) fn update_global(
        &mut self,
        access: Access,
        address: u64,
        combine: Combine,
        new: u64,
    ) -> Outcome<u64> {
        self.check_aligned(Address::Global(address), combine.1.bytes())?;
        let (old, changed) = self.modify_global(access, address, combine.1.bytes(), |memory| {
            let old = update(memory, combine, new, true);
            (old, widened(memory) != old)
        })?;
        self.exchange.has_changed |= changed;
        Ok(old)
    }

    /// [`update_global`](Self::update_global) for each element of `values`, from `address` on.
    pub(crate) fn update_each(
        &mut self,
        access: Access,
        address: u64,
        combine: Combine,
        values: &[u8],
    ) -> Outcome {
        let addresses = (address..).step_by(combine.1.bytes());
        for (address, value) in addresses.zip(values.chunks(combine.1.bytes())) {
            self.update_global(access, address, combine, widened(value))?;
        }
        Ok(())
    }

    fn require_for(&self, combine: Combine) -> Outcome {
        match combine.1 {
            Number::Bf16 => self.require("an atomic sum in bf16", Arch::Sm90),
            _ => Ok(()),
        }
    }

    fn give_way(&mut self) {
        (self.exchange.has_begun, self.exchange.gives_way) = (true, true);
        self.wake(self.current);
        self.yielding = true;
    }

    pub(crate) fn word_waiter(&self) -> Option<usize> {
        (self.threads.iter()).position(|thread| matches!(thread.wait, Some((Wait::Word(..), _))))
    }

    /// They look again, since any cluster may have written meanwhile.
    pub(crate) fn wake_word_waiters(&mut self) {
        while let Some(thread) = self.word_waiter() {
            self.wake(thread);
        }
    }

    /// Whether a thread of this cluster would know `earlier` after an acquiring fence.
    pub(crate) fn lacks_only_acquire(&self, earlier: Access) -> bool {
        let mut observed = self.threads.iter().map(|thread| &thread.observed);
        observed.any(|all| all.knows(earlier.cluster, earlier.agent, earlier.time))
    }

    pub(crate) fn endless_wait(&mut self, resident: usize, unstarted: u64) -> Fault {
        if let Some(thread) = self.word_waiter()
            && let Some((_, line)) = self.threads[thread].wait
        {
            (self.current, self.line) = (thread, line);
        }
        let cluster = u64::from(self.shape.cluster);
        let (resident, unstarted) = (resident as u64 * cluster, unstarted * cluster);
        let cause = match unstarted {
            0 => "every block that has not ended waits for another".to_owned(),
            _ => format!(
                "all {resident} resident blocks wait, and the other {unstarted} cannot run before \
                 one of them ends; let a block wait only for work that a `Counter` handed out \
                 before its own"
            ),
        };
        self.fault(FaultKind::Deadlock, cause + &self.whereabouts())
    }
}

/// `atom`, or without `fetches` `red`, whose result means nothing.
#[track_caller]
pub fn atomic_global(address: u64, combine: Combine, value: u64, fetches: bool) -> u64 {
    execute(|machine| {
        machine.require_for(combine)?;
        machine.check_settled(&[value as u32])?;
        let access = machine.access(Op::Atomic);
        let old = machine.update_global(access, address, combine, value)?;
        machine.count(access.origin, Space::Global, address, combine.1.bytes());
        let (thread, all) = (
            &mut machine.threads[machine.current],
            &mut machine.exchange.released,
        );
        if fetches && let Some(released) = all.get(&address) {
            thread.observed.join(released);
        }
        if !thread.releasing.is_empty() {
            all.entry(address).or_default().join(&thread.releasing);
        }
        if fetches {
            machine.give_way();
        }
        Ok(old)
    })
}

#[track_caller]
pub fn add_vector(address: u64, bytes: usize, combine: Combine, words: [u32; 4]) {
    execute(|machine| {
        machine.require("red.v2", Arch::Sm90)?;
        machine.check_settled(&words[..bytes / 4])?;
        machine.check_aligned(Address::Global(address), bytes)?;
        let access = machine.access(Op::Atomic);
        machine.count(access.origin, Space::Global, address, bytes);
        machine.update_each(access, address, combine, &to_bytes(words)[..bytes])
    });
}

#[track_caller]
pub fn atomic_shared(address: u32, combine: Combine, value: u64) -> u64 {
    execute(|machine| {
        machine.require_for(combine)?;
        machine.check_settled(&[value as u32])?;
        let (access, bytes) = (machine.access(Op::Atomic), combine.1.bytes());
        let (rank, offset) = (
            machine.thread().rank,
            machine.shared_offset(address, bytes)?,
        );
        machine.track(access, Address::Shared { rank, offset }, bytes, true)?;
        machine.count(access.origin, Space::Shared, address.into(), bytes);
        let memory = &mut machine.blocks[rank].shared[offset..][..bytes];
        Ok(update(memory, combine, value, false))
    })
}

#[track_caller]
pub fn fence_device() {
    execute(|machine| {
        let (cluster, thread) = (
            machine.cluster as u32,
            &mut machine.threads[machine.current],
        );
        (thread.view).acquire(cluster, &std::mem::take(&mut thread.observed));
        thread.releasing = thread.view.release(cluster);
        machine.exchange.has_begun = true;
        Ok(())
    });
}

#[track_caller]
pub fn wait_for_word(address: u64, value: u32) {
    while execute(|machine| {
        let (access, read) = (
            machine.access(Op::Atomic),
            Combine(Operation::Or, Number::U32),
        );
        machine.exchange.has_begun = true;
        if machine.update_global(access, address, read, 0)? != value.into() {
            machine.park(machine.current, Wait::Word(address, value));
            return Ok(true);
        }
        if let Some(released) = machine.exchange.released.get(&address) {
            let view = &mut machine.threads[machine.current].view;
            view.acquire(machine.cluster as u32, released);
        }
        machine.give_way();
        Ok(false)
    }) {}
}

#[track_caller]
pub fn load_relaxed(address: u64) -> u64 {
    wait_for_at_least(address, 0)
}

#[track_caller]
pub fn wait_for_at_least(address: u64, least: u32) -> u64 {
    loop {
        let found = execute(|machine| {
            let access = machine.access(Op::Atomic);
            machine.exchange.has_begun = true;
            let read = Combine(Operation::Or, Number::U64);
            let found = machine.update_global(access, address, read, 0)?;
            if found >> 32 < least.into() {
                machine.park(machine.current, Wait::Word(address + 4, least));
                return Ok(None);
            }
            Ok(Some(found))
        });
        if let Some(found) = found {
            return found;
        }
    }
}
