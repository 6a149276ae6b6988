//! The state of an `mbarrier`.
//!
//! A TMA load lands and counts its bytes as soon as it is issued. Its accesses carry the time of
//! the phase that it completes on, so only a thread that has seen that phase end may touch them.

use crate::collective::Wait;
use crate::hazard::Address;
use crate::machine::{Line, Machine, Outcome};
use crate::order::{Agent, Clock, Queue, Released};
use crate::origin::Op;
use crate::shadow::Access;
use crate::{Fault, FaultKind, SourceLine};
use std::convert::Infallible;
use std::rc::Rc;
use tilery_layout::Arch;

/// The most arrivals, and the most bytes, that a phase can wait for.
const LIMIT: u32 = (1 << 20) - 1;

/// A block's rank and an offset in its shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MbarrierId {
    pub rank: usize,
    pub offset: usize,
}

impl From<MbarrierId> for Address {
    fn from(MbarrierId { rank, offset }: MbarrierId) -> Self {
        Address::Shared { rank, offset }
    }
}

#[derive(Default)]
pub(crate) struct Mbarrier {
    agent: Agent,
    count: u32,
    /// How many phases have ended.
    phases: u32,
    phase: Phase,
    released: Released,
    /// What was known when the last phase ended.
    completed: Rc<Clock>,
    waiting: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Phase {
    arrivals: u32,
    expected_bytes: u64,
    received_bytes: u64,
    /// The last thread to expect or send bytes, and its line.
    expecter: Option<(usize, Line)>,
    sender: Option<(usize, Line)>,
}

impl Machine {
    pub fn init_mbarrier(&mut self, address: u32, count: u32) -> Outcome {
        self.require("mbarrier.init", Arch::Sm80)?;
        self.ensure((1..=LIMIT).contains(&count), || {
            format!("an `mbarrier` counts 1 to {LIMIT} arrivals, not {count}")
        })?;
        let access = self.queued_access(Queue::MbarrierInit, Op::MbarrierInit)?;
        let inits = self.view().groups(Queue::MbarrierInit);
        inits.committed += 1;
        inits.wait(0);
        self.write_shared(access, address, &[0; 8])?;
        let id = MbarrierId {
            rank: self.thread().rank,
            offset: self.shared_offset(address, 8)?,
        };
        let mbarrier = Mbarrier {
            agent: self.new_agent()?,
            count,
            ..Mbarrier::default()
        };
        let replaced = self.mbarriers.insert(id, mbarrier);
        self.ensure(replaced.is_none(), || {
            format!("{} is already an `mbarrier`", self.describe(id.into()))
        })
    }

    /// The `mbarrier` of block `rank` at the running block's `address`.
    pub fn find_mbarrier(&mut self, rank: usize, address: u32) -> Outcome<MbarrierId> {
        self.require("mbarrier", Arch::Sm80)?;
        self.ensure(rank < self.blocks.len(), || {
            format!(
                "a cluster of {} blocks has no block {rank}",
                self.blocks.len()
            )
        })?;
        let id = MbarrierId {
            rank,
            offset: self.shared_offset(address, 8)?,
        };
        let (view, origins) = (&self.threads[self.current].view, &self.origins);
        let mut flaw = None;
        let Ok(()) =
            self.blocks[rank]
                .shadow
                .visit::<Infallible>(id.offset as u64, 8, |_, cell, _| {
                    let is_init = |write: Access| origins.get(write.origin).op == Op::MbarrierInit;
                    if !cell
                        .last_write()
                        .is_some_and(|write| is_init(write) && view.knows(write.agent, write.time))
                    {
                        flaw = Some(cell.last_write());
                    }
                    Ok(())
                });
        let Some(write) = flaw else {
            return Ok(id);
        };
        let this = format!("this uses {} as an `mbarrier`", self.describe(id.into()));
        let Some(write) = write else {
            // Recorded, so that an `mbarrier.init` that comes later is shown as a race with it.
            let access = self.access(Op::MbarrierUse);
            return self.track(access, id.into(), 8, false).map(|()| id);
        };
        let (origin, writer) = (self.origins.get(write.origin), self.describe_access(write));
        let fault = match origin.op {
            Op::MbarrierInit => self.fault(
                FaultKind::Race,
                format!("{this}, and no barrier orders it after {writer}"),
            ),
            _ => self.fault(
                FaultKind::InvalidInstruction,
                format!("{this}, but {writer} last wrote it"),
            ),
        };
        Err(fault.with_other_line(origin.line))
    }

    fn mbarrier(&mut self, id: MbarrierId) -> &mut Mbarrier {
        self.mbarriers
            .get_mut(&id)
            .expect("`find_mbarrier` saw its initialisation")
    }

    pub fn expect_bytes(&mut self, id: MbarrierId, bytes: u32) -> Outcome {
        self.require("mbarrier.expect_tx", Arch::Sm90)?;
        let expecter = Some((self.current, self.line));
        let phase = &mut self.mbarrier(id).phase;
        phase.expected_bytes += u64::from(bytes);
        phase.expecter = expecter;
        let awaited = phase.expected_bytes.saturating_sub(phase.received_bytes);
        self.ensure(bytes <= LIMIT && awaited <= LIMIT.into(), || {
            format!("an `mbarrier` can wait for at most {LIMIT} bytes")
        })
    }

    pub fn arrive_at_mbarrier(&mut self, id: MbarrierId, count: u32) -> Outcome {
        let mbarrier = self.mbarrier(id);
        if mbarrier.phase.arrivals == mbarrier.count {
            // Only bytes can keep a phase open after its last arrival.
            return Err(self.wrong_byte_count(id, String::new()));
        }
        let lacking = mbarrier.count - mbarrier.phase.arrivals;
        if !(1..=lacking).contains(&count) {
            let message = format!(
                "this counts {count} arrivals at {}",
                self.describe_mbarrier(id)
            );
            return Err(self.fault(FaultKind::InvalidInstruction, message));
        }
        mbarrier.phase.arrivals += count;
        self.release_to(id);
        self.try_end_phase(id);
        Ok(())
    }

    /// Makes the current phase of `id` cover the running thread's committed `cp.async`s.
    pub fn await_copies(&mut self, id: MbarrierId) {
        let groups = *self.view().groups(Queue::CpAsync);
        if let Some(agent) = groups.agent {
            (self.mbarrier(id).released.clock).learn(agent, groups.committed);
        }
    }

    /// Releases the running thread's accesses to those that wait for the current phase of `id`.
    pub fn release_to(&mut self, id: MbarrierId) {
        let mbarrier = self.mbarriers.get_mut(&id);
        let mbarrier = mbarrier.expect("`find_mbarrier` saw its initialisation");
        mbarrier.released.add(&mut self.threads[self.current].view);
    }

    /// An access that completes on the current phase of `id`.
    pub fn access_completing_on(&mut self, id: MbarrierId, op: Op) -> Access {
        let Mbarrier { agent, phases, .. } = *self.mbarrier(id);
        self.access_by(agent, phases + 1, op)
    }

    pub fn complete_bytes(&mut self, id: MbarrierId, bytes: usize) {
        let sender = Some((self.current, self.line));
        let phase = &mut self.mbarrier(id).phase;
        phase.received_bytes += bytes as u64;
        phase.sender = sender;
        self.try_end_phase(id);
    }

    fn try_end_phase(&mut self, id: MbarrierId) {
        let mbarrier = self.mbarrier(id);
        let Phase {
            arrivals,
            expected_bytes,
            received_bytes,
            ..
        } = mbarrier.phase;
        if arrivals < mbarrier.count || expected_bytes != received_bytes {
            return;
        }
        mbarrier.phases += 1;
        mbarrier.phase = Phase::default();
        mbarrier
            .released
            .clock
            .learn(mbarrier.agent, mbarrier.phases);
        mbarrier.completed = Rc::new(mbarrier.released.clock.clone());
        for thread in std::mem::take(&mut mbarrier.waiting) {
            self.wake(thread);
        }
    }

    /// Whether the latest phase of this parity has ended. If not, the running thread is parked, and
    /// must ask again when it wakes: by then the parity may have come round.
    pub fn try_wait(&mut self, id: MbarrierId, parity: u32) -> bool {
        let current = self.current;
        let mbarrier = self.mbarrier(id);
        if mbarrier.phases % 2 == parity {
            mbarrier.waiting.push(current);
            self.park(current, Wait::Mbarrier(id));
            return false;
        }
        let completed = mbarrier.completed.clone();
        self.joins
            .acquire(&mut self.threads[current].view, &completed);
        true
    }

    pub fn describe_mbarrier(&self, id: MbarrierId) -> String {
        let Mbarrier {
            count,
            phases,
            phase,
            ..
        } = &self.mbarriers[&id];
        format!(
            "phase {phases} of the `mbarrier` at shared byte {}, which has {} of {count} arrivals and {} of {} bytes",
            id.offset, phase.arrivals, phase.received_bytes, phase.expected_bytes
        )
    }

    /// Explains a TMA load that fell into a phase which nobody has opened.
    pub fn surplus_bytes(&self, load: Access) -> Option<String> {
        let (id, mbarrier) = self
            .mbarriers
            .iter()
            .find(|(_, mbarrier)| mbarrier.agent == load.agent)?;
        let seen_last_phase =
            mbarrier.phases > 0 && self.thread().view.knows(load.agent, mbarrier.phases);
        (seen_last_phase && load.time > mbarrier.phases && mbarrier.phase.arrivals == 0).then(|| {
            let phase = self.describe_mbarrier(*id);
            format!("the phase that this thread waited for expected too few bytes, so that load counts towards {phase}")
        })
    }

    /// Called when no thread can run. With `stuck`, some still wait, so only phases that have all
    /// their arrivals are to blame; else any bytes that nobody expected are.
    pub fn check_byte_counts(&mut self, stuck: bool) -> Outcome {
        let wrong = self
            .mbarriers
            .iter()
            .find(|(_, Mbarrier { count, phase, .. })| {
                phase.expected_bytes != phase.received_bytes && (!stuck || phase.arrivals == *count)
            });
        let Some((&id, _)) = wrong else {
            return Ok(());
        };
        let whereabouts = if stuck {
            self.whereabouts()
        } else {
            String::new()
        };
        Err(self.wrong_byte_count(id, whereabouts))
    }

    fn wrong_byte_count(&mut self, id: MbarrierId, whereabouts: String) -> Fault {
        let Phase {
            expecter, sender, ..
        } = self.mbarrier(id).phase;
        (self.current, self.line) = expecter.or(sender).unwrap_or((self.current, self.line));
        let last_load = sender.map_or(String::new(), |(_, line)| {
            format!("; the last TMA load to it is at {}", SourceLine::new(line))
        });
        let message = format!(
            "nothing ends {}{last_load}{whereabouts}",
            self.describe_mbarrier(id)
        );
        let fault = self.fault(FaultKind::ByteCount, message);
        match sender {
            Some((_, line)) => fault.with_other_line(line),
            None => fault,
        }
    }
}
