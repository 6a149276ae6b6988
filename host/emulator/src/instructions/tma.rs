//! `cp.async.bulk.tensor` in tiled mode.

use super::swizzle;
use crate::FaultKind;
use crate::hazard::Address;
use crate::machine::{Machine, Outcome};
use crate::memory::PARAM_WINDOW;
use crate::order::Queue;
use crate::origin::Op;
use crate::scheduler::execute;
use crate::tensor_map::{MAX_RANK, TensorMap};
use tilery_layout::__private::tiling::Combine;
use tilery_layout::Arch;

const CHUNK: usize = 16;

/// Sixteen bytes of a box, of which the first `inside` lie in the tensor.
struct Chunk {
    shared: u32,
    global: u64,
    inside: usize,
}

impl Machine {
    fn tensor_map(&mut self, address: u64) -> Outcome<TensorMap> {
        self.require("cp.async.bulk.tensor", Arch::Sm90)?;
        let mut bytes = [0; 128];
        if let Some(param) = address.checked_sub(PARAM_WINDOW) {
            self.read_param(param, 64, &mut bytes)?;
        } else {
            let access = self.access(Op::ReadOnlyLoad);
            self.check_aligned(Address::Global(address), 64)?;
            self.read_global(access, address, &mut bytes)?;
        }
        TensorMap::decode(&bytes).ok_or_else(|| {
            let message = "this address holds no tensor map that was encoded for the emulator";
            self.fault(FaultKind::InvalidInstruction, message.to_owned())
        })
    }

    /// The box at `corner`, which lies packed at `shared` with axis 0 fastest.
    fn chunks(
        &mut self,
        map: u64,
        corner: &[i32],
        shared: u32,
    ) -> Outcome<impl Iterator<Item = Chunk> + use<>> {
        let map = self.tensor_map(map)?;
        self.ensure(corner.len() == map.rank, || {
            format!(
                "{} coordinates are given for a tensor map of rank {}",
                corner.len(),
                map.rank
            )
        })?;
        let (rank, offset) = (self.thread().rank, self.shared_offset(shared, CHUNK)?);
        self.check_aligned(Address::Shared { rank, offset }, 128)?;
        let per_chunk = CHUNK as i64 / map.strides[0] as i64;
        if i64::from(corner[0]) % per_chunk != 0 {
            let message = format!(
                "the box starts at element {} of its row, not a multiple of 16 bytes",
                corner[0]
            );
            return Err(self.fault(FaultKind::Misaligned, message));
        }
        let corner: [i64; MAX_RANK] =
            std::array::from_fn(|axis| corner.get(axis).map_or(0, |&at| at.into()));
        let elements: i64 = map.box_extents.map(i64::from).iter().product();
        Ok((0..elements / per_chunk).map(move |chunk| {
            let (mut rest, mut global, mut inside) = (chunk * per_chunk, map.address, per_chunk);
            for (axis, start) in corner.into_iter().enumerate() {
                let (extent, box_extent) =
                    (map.extents[axis] as i64, i64::from(map.box_extents[axis]));
                let at = start + rest % box_extent;
                rest /= box_extent;
                global = global.wrapping_add((at as u64).wrapping_mul(map.strides[axis]));
                if !(0..extent).contains(&at) {
                    inside = 0;
                } else if axis == 0 {
                    inside = inside.min(extent - at);
                }
            }
            Chunk {
                shared: swizzle(shared + chunk as u32 * CHUNK as u32, map.swizzle_bytes),
                global,
                inside: inside as usize * map.strides[0] as usize,
            }
        }))
    }
}

/// Without `multicast`, the copy goes to the running block alone.
#[track_caller]
pub fn tma_load(shared: u32, map: u64, corner: &[i32], mbarrier: u32, multicast: Option<u16>) {
    execute(|machine| {
        let mask = multicast.unwrap_or(1 << machine.thread().rank);
        machine.ensure(mask != 0, || "the multicast mask names no block".to_owned())?;
        for rank in (0..16).filter(|rank| mask >> rank & 1 == 1) {
            let id = machine.find_mbarrier(rank, mbarrier)?;
            let (access, mut bytes) = (machine.access_completing_on(id, Op::TmaLoad), 0);
            for chunk in machine.chunks(map, corner, shared)? {
                let mut data = [0; CHUNK];
                if chunk.inside > 0 {
                    machine.read_global(access, chunk.global, &mut data[..chunk.inside])?;
                }
                machine.write_peer(access, rank, chunk.shared, &data)?;
                bytes += CHUNK;
            }
            machine.keep_alive(rank, access);
            machine.complete_bytes(id, bytes);
        }
        Ok(())
    });
}

#[track_caller]
pub fn tma_store(map: u64, corner: &[i32], shared: u32) {
    store(map, corner, shared, None);
}

#[track_caller]
pub fn tma_reduce(map: u64, corner: &[i32], shared: u32, combine: Combine) {
    store(map, corner, shared, Some(combine));
}

#[track_caller]
fn store(map: u64, corner: &[i32], shared: u32, combine: Option<Combine>) {
    execute(|machine| {
        machine.ensure(corner.iter().all(|&at| at >= 0), || {
            format!("a TMA store cannot start at negative coordinates, {corner:?}")
        })?;
        let op = combine.map_or(Op::TmaStore, |_| Op::TmaReduce);
        let read = machine.queued_access(Queue::BulkRead, op)?;
        let write = machine.queued_access(Queue::BulkWrite, op)?;
        for chunk in machine.chunks(map, corner, shared)? {
            // What is clipped must be in bounds, but need not have been written.
            machine.shared_offset(chunk.shared, CHUNK)?;
            // An H100 writes all 16 bytes of a chunk in which the row ends.
            if chunk.inside > 0 {
                let mut data = [0; CHUNK];
                machine.read_shared(read, chunk.shared, &mut data)?;
                match combine {
                    None => machine.write_global(write, chunk.global, &data)?,
                    Some(combine) => machine.update_each(write, chunk.global, combine, &data)?,
                }
            }
        }
        machine.keep_alive(machine.thread().rank, read);
        Ok(())
    });
}

#[track_caller]
pub fn tma_store_commit() {
    execute(|machine| {
        machine.view().groups(Queue::BulkRead).committed += 1;
        machine.view().groups(Queue::BulkWrite).committed += 1;
        machine.require("cp.async.bulk.commit_group", Arch::Sm90)
    });
}

#[track_caller]
pub fn tma_store_wait(pending: usize, reads_only: bool) {
    execute(|machine| {
        machine.view().groups(Queue::BulkRead).wait(pending);
        if !reads_only {
            machine.view().groups(Queue::BulkWrite).wait(pending);
        }
        machine.require("cp.async.bulk.wait_group", Arch::Sm90)
    });
}

#[track_caller]
pub fn prefetch_tensor_map(map: u64) {
    execute(|machine| machine.tensor_map(map).map(drop));
}
