//! Checks each access against the earlier ones to the same bytes.

use crate::machine::{Machine, Outcome};
use crate::order::{Agent, Queue};
use crate::origin::Op;
use crate::shadow::{Access, Cell, Reads};
use crate::{Fault, FaultKind, SourceLine};

/// The first byte of an access.
#[derive(Clone, Copy)]
pub(crate) enum Address {
    Global(u64),
    Shared { rank: usize, offset: usize },
}

enum Hazard {
    Unwritten,
    AfterWrite(Access),
    AfterAtomic(Access),
    /// A write follows this read; the flag says whether the read found anything written.
    AfterRead(Access, bool),
    UnfencedWrite(Access),
    UnfencedRead(Access),
}

/// The time of a read-only load, which nothing in the launch ever follows.
const NEVER: u32 = u32::MAX;

impl Machine {
    /// An access that the running thread makes itself, now.
    pub fn access(&mut self, op: Op) -> Access {
        let view = &self.thread().view;
        let time = if op == Op::ReadOnlyLoad {
            NEVER
        } else {
            view.time
        };
        self.access_by(view.agent, time, op)
    }

    /// An access in the next group of one of the running thread's queues.
    pub fn queued_access(&mut self, queue: Queue, op: Op) -> Outcome<Access> {
        let groups = *self.view().groups(queue);
        let agent = groups.agent.map_or_else(|| self.new_agent(), Ok)?;
        self.view().groups(queue).agent = Some(agent);
        Ok(self.access_by(agent, groups.committed + 1, op))
    }

    pub fn access_by(&mut self, agent: Agent, time: u32, op: Op) -> Access {
        let origin = self.origins.number(self.line, op);
        Access {
            cluster: self.cluster as u32,
            time,
            agent,
            origin,
        }
    }

    pub fn new_agent(&mut self) -> Outcome<Agent> {
        let agent = Agent::try_from(self.threads.len() + self.queue_agents);
        self.ensure(agent.is_ok(), || {
            "the emulator follows at most 65536 threads, queues and mbarriers in a cluster"
                .to_owned()
        })?;
        self.queue_agents += 1;
        Ok(agent.unwrap_or_default())
    }

    /// Records an access, which is a fault unless the running thread knows each that conflicts.
    pub fn track(&mut self, access: Access, at: Address, bytes: usize, write: bool) -> Outcome {
        let (view, origins) = (&self.threads[self.current].view, &self.origins);
        let (shadow, start, shared) = match at {
            Address::Global(address) => (&mut self.global_shadow, address, false),
            Address::Shared { rank, offset } => {
                (&mut self.blocks[rank].shadow, offset as u64, true)
            }
        };
        let op = origins.get(access.origin).op;
        let near = |earlier: Access| earlier.cluster == access.cluster;
        let known = |earlier: Access| match near(earlier) {
            true => view.knows(earlier.agent, earlier.time),
            false => view.knows_elsewhere(earlier.cluster, earlier.agent, earlier.time),
        };
        let interleaves = self.exchange.has_begun;
        // A barrier does not keep TMA from overwriting what an ordinary load has yet to read.
        let unfenced = |read: Access| {
            shared
                && op.uses_async_proxy()
                && matches!(origins.get(read.origin).op, Op::Load | Op::Ldmatrix)
                && !view.is_fenced(read.agent, read.time)
        };
        let check = |cell: &mut Cell, reads: &mut Reads| {
            if let Some(earlier) = cell.last_write() {
                if !known(earlier) || op == Op::ReadOnlyLoad {
                    return Err(Hazard::AfterWrite(earlier));
                }
                // The proxy fence of `arch` covers shared memory alone.
                if op.uses_async_proxy()
                    && !origins.get(earlier.origin).op.uses_async_proxy()
                    && !(shared && view.is_fenced(earlier.agent, earlier.time))
                {
                    return Err(Hazard::UnfencedWrite(earlier));
                }
            }
            if write && op.is_atomic() {
                if let Some(earlier) = reads.find(cell.reads, |earlier| !known(earlier)) {
                    return Err(Hazard::AfterRead(earlier, true));
                }
                if reads.pop_while(&mut cell.atomics, known) != Some(access) {
                    reads.push(&mut cell.atomics, access);
                }
                return match cell.last_write() {
                    None if shared => Err(Hazard::Unwritten),
                    _ => Ok(()),
                };
            }
            let races = |earlier| !known(earlier) || op == Op::ReadOnlyLoad;
            if let Some(earlier) = reads.find(cell.atomics, races) {
                return Err(Hazard::AfterAtomic(earlier));
            }
            // This access stands for the reads that it follows.
            let unordered = reads.pop_while(&mut cell.reads, |earlier| {
                known(earlier) && !unfenced(earlier)
            });
            if write {
                if let Some(earlier) = unordered.filter(|&earlier| known(earlier)) {
                    return Err(Hazard::UnfencedRead(earlier));
                }
                if let Some(earlier) = unordered {
                    return Err(Hazard::AfterRead(
                        earlier,
                        !shared || cell.last_write().is_some(),
                    ));
                }
                reads.pop_while(&mut cell.atomics, |_| true);
                cell.write = access;
                return Ok(());
            }
            // Until clusters can order each other, every later write races with a read by a
            // finished one, so one such is enough.
            if unordered.is_none_or(|earlier| (near(earlier) || interleaves) && earlier != access) {
                reads.push(&mut cell.reads, access);
            }
            match cell.last_write() {
                None if shared => Err(Hazard::Unwritten),
                _ => Ok(()),
            }
        };
        let checked = shadow.visit(start, bytes, |address, cell, reads| {
            check(cell, reads).map_err(|hazard| (address, hazard))
        });
        checked.map_err(|(address, hazard)| {
            let at = match at {
                Address::Global(_) => Address::Global(address),
                Address::Shared { rank, .. } => Address::Shared {
                    rank,
                    offset: address as usize,
                },
            };
            self.explain(hazard, op, at, write)
        })
    }

    #[cold]
    fn explain(&self, hazard: Hazard, op: Op, at: Address, write: bool) -> Fault {
        let verb = if write { "writes" } else { "reads" };
        let this = format!("this {} {verb} {}", op.name(), self.describe(at));
        let (earlier, earlier_verb) = match hazard {
            Hazard::Unwritten => {
                return self.fault(
                    FaultKind::Unwritten,
                    format!("{this}, which nothing has written"),
                );
            }
            Hazard::AfterWrite(earlier) | Hazard::UnfencedWrite(earlier) => (earlier, "writes"),
            Hazard::AfterAtomic(earlier) => (earlier, "updates"),
            Hazard::AfterRead(earlier, _) | Hazard::UnfencedRead(earlier) => (earlier, "reads"),
        };
        let other = self.origins.get(earlier.origin);
        let (kind, advice) = if let Hazard::UnfencedWrite(_) | Hazard::UnfencedRead(_) = hazard {
            let advice = match at {
                Address::Shared { .. } => "`fence.proxy.async` must come between them",
                Address::Global(_) => "TMA sees ordinary global stores only from an earlier launch",
            };
            (FaultKind::MissingFence, advice.to_owned())
        } else if op == Op::ReadOnlyLoad || other.op == Op::ReadOnlyLoad {
            (
                FaultKind::Race,
                "the read-only cache is for memory that the launch never writes".to_owned(),
            )
        } else if self.lacks_only_acquire(earlier) {
            (
                FaultKind::MissingFence,
                "this block saw the atomic access that released it, but no acquiring fence and \
                 barrier came between that and this"
                    .to_owned(),
            )
        } else if op.is_atomic() != other.op.is_atomic() && other.op.wait().is_none() {
            (
                FaultKind::Race,
                "only one of the two is atomic, and nothing orders them".to_owned(),
            )
        } else if u64::from(earlier.cluster) != self.cluster {
            (
                FaultKind::Race,
                "nothing orders two blocks outside a cluster but a turn, or a release and an acquire"
                    .to_owned(),
            )
        } else if let Some(surplus) = self.surplus_bytes(earlier) {
            (FaultKind::ByteCount, surplus)
        } else if let Some(wait) = other.op.wait() {
            let advice = format!(
                "that may still be running: it takes {wait}, and then a barrier to any thread that did not wait"
            );
            (FaultKind::MissingWait, advice)
        } else if let (Hazard::AfterRead(_, false), Some(wait)) = (&hazard, op.wait()) {
            (
                FaultKind::MissingWait,
                format!("that read comes too early: it must follow {wait}"),
            )
        } else {
            (FaultKind::Race, "no barrier orders the two".to_owned())
        };
        let message = format!(
            "{this}, which {} {earlier_verb}; {advice}",
            self.describe_access(earlier)
        );
        self.fault(kind, message).with_other_line(other.line)
    }

    pub fn describe_access(&self, access: Access) -> String {
        let origin = self.origins.get(access.origin);
        let what = format!(
            "the {} at {}",
            origin.op.name(),
            SourceLine::new(origin.line)
        );
        let Some(thread) = self.threads.get(usize::from(access.agent)) else {
            return what;
        };
        let [x, y, z] = self.shape.block_index(access.cluster.into(), thread.rank);
        format!("{what} (thread {} of block ({x}, {y}, {z}))", thread.index)
    }

    pub fn describe(&self, at: Address) -> String {
        match at {
            Address::Global(address) => self.describe_global(address),
            Address::Shared { rank, offset } if rank == self.thread().rank => {
                format!("shared byte {offset}")
            }
            Address::Shared { rank, offset } => {
                format!("shared byte {offset} of the cluster's block {rank}")
            }
        }
    }
}
