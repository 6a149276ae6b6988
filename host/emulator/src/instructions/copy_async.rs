//! `cp.async`. The bytes move at once, and count as unfinished until a wait covers their group.

use crate::counters::Space;
use crate::hazard::Address;
use crate::order::Queue;
use crate::origin::Op;
use crate::scheduler::execute;
use tilery_layout::Arch;

#[track_caller]
pub fn cp_async(shared: u32, global: u64, bytes: usize, source_bytes: u32) {
    execute(|machine| {
        machine.require("cp.async", Arch::Sm80)?;
        machine.ensure(source_bytes as usize <= bytes, || {
            format!("a `cp.async` of {bytes} bytes cannot read {source_bytes}")
        })?;
        let (access, mut data) = (machine.queued_access(Queue::CpAsync, Op::CpAsync)?, [0; 16]);
        machine.check_aligned(Address::Global(global), bytes)?;
        if source_bytes > 0 {
            machine.read_global(access, global, &mut data[..source_bytes as usize])?;
        }
        machine.write_shared(access, shared, &data[..bytes])?;
        let read = if source_bytes > 0 {
            global
        } else {
            crate::counters::IDLE
        };
        machine.count(access.origin, Space::Global, read, bytes);
        machine.count(access.origin, Space::Shared, shared.into(), bytes);
        Ok(())
    });
}

#[track_caller]
pub fn cp_async_commit() {
    execute(|machine| {
        machine.view().groups(Queue::CpAsync).committed += 1;
        machine.require("cp.async.commit_group", Arch::Sm80)
    });
}

#[track_caller]
pub fn cp_async_wait(pending: usize) {
    execute(|machine| {
        machine.view().groups(Queue::CpAsync).wait(pending);
        machine.require("cp.async.wait_group", Arch::Sm80)
    });
}
