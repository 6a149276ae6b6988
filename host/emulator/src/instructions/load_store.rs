//! `ld` and `st`.

use super::{to_bytes, to_words};
use crate::counters::Space;
use crate::hazard::Address;
use crate::origin::Op;
use crate::scheduler::execute;

#[track_caller]
pub fn load_global(address: u64, bytes: usize) -> [u32; 4] {
    load_global_as(Op::Load, address, bytes)
}

#[track_caller]
pub fn load_global_readonly(address: u64, bytes: usize) -> [u32; 4] {
    load_global_as(Op::ReadOnlyLoad, address, bytes)
}

#[track_caller]
fn load_global_as(op: Op, address: u64, bytes: usize) -> [u32; 4] {
    execute(|machine| {
        let (access, mut data) = (machine.access(op), [0; 16]);
        machine.check_aligned(Address::Global(address), bytes)?;
        machine.read_global(access, address, &mut data[..bytes])?;
        machine.count(access.origin, Space::Global, address, bytes);
        Ok(to_words(data))
    })
}

#[track_caller]
pub fn prefetch_line(address: u64) {
    execute(|machine| machine.check_inside_region(address, 1, false));
}

#[track_caller]
pub fn store_global(address: u64, bytes: usize, value: [u32; 4]) {
    execute(|machine| {
        machine.check_settled(&value[..bytes / 4])?;
        let access = machine.access(Op::Store);
        machine.check_aligned(Address::Global(address), bytes)?;
        machine.write_global(access, address, &to_bytes(value)[..bytes])?;
        machine.count(access.origin, Space::Global, address, bytes);
        Ok(())
    });
}

#[track_caller]
pub fn load_shared(address: u32, bytes: usize) -> [u32; 4] {
    execute(|machine| {
        let (access, mut data) = (machine.access(Op::Load), [0; 16]);
        machine.read_shared(access, address, &mut data[..bytes])?;
        machine.count(access.origin, Space::Shared, address.into(), bytes);
        Ok(to_words(data))
    })
}

#[track_caller]
pub fn store_shared(address: u32, bytes: usize, value: [u32; 4]) {
    execute(|machine| {
        machine.check_settled(&value[..bytes / 4])?;
        let access = machine.access(Op::Store);
        machine.write_shared(access, address, &to_bytes(value)[..bytes])?;
        machine.count(access.origin, Space::Shared, address.into(), bytes);
        Ok(())
    });
}

#[track_caller]
pub fn load_param(address: u64, bytes: usize) -> [u32; 4] {
    execute(|machine| {
        let mut data = [0; 16];
        machine.read_param(address, bytes, &mut data[..bytes])?;
        Ok(to_words(data))
    })
}
