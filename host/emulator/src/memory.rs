//! Checked accesses to global, shared and parameter memory.

use crate::hazard::Address;
use crate::machine::{Machine, Outcome};
use crate::origin::Op;
use crate::shadow::Access;
use crate::{Fault, FaultKind, Region};

/// Where the parameters start in their own space.
pub(crate) const PARAM_BASE: u64 = 0x1000;
/// Where that space starts among generic addresses, far from any host allocation.
pub(crate) const PARAM_WINDOW: u64 = 0x7a << 56;

impl Machine {
    /// Where the running block's shared memory starts. As on Hopper, it is not 0 and holds the
    /// block's rank, so code that assumes otherwise fails here too.
    pub fn shared_base(&self) -> u32 {
        (self.thread().rank as u32) << 24 | 1024
    }

    pub fn check_aligned(&self, at: Address, alignment: usize) -> Outcome {
        let address = match at {
            Address::Global(address) => address,
            Address::Shared { offset, .. } => offset as u64,
        };
        if address & (alignment as u64 - 1) == 0 {
            return Ok(());
        }
        let message = format!(
            "the address of {} is not a multiple of {alignment}",
            self.describe(at)
        );
        Err(self.fault(FaultKind::Misaligned, message))
    }

    pub fn check_inside_region(&self, address: u64, bytes: usize, write: bool) -> Outcome {
        let end = address.checked_add(bytes as u64);
        let holds = |region: &&Region| {
            region.address <= address && end.is_some_and(|end| end <= region.end())
        };
        let mut holders = self.regions.iter().filter(holds);
        let Some(first) = holders.next() else {
            let message = format!(
                "the {bytes}-byte access at {} is not inside a buffer",
                self.describe_global(address)
            );
            return Err(self.fault(FaultKind::OutOfBounds, message));
        };
        if write && !first.writable && !holders.any(|region| region.writable) {
            let message = format!("the launch may only read {}", self.describe_global(address));
            return Err(self.fault(FaultKind::ReadOnly, message));
        }
        Ok(())
    }

    /// Names an address by the region nearest to it.
    pub fn describe_global(&self, address: u64) -> String {
        let nearest = self.regions.iter().min_by_key(|region| {
            let past = address.saturating_add(1).saturating_sub(region.end());
            region.address.saturating_sub(address).max(past)
        });
        nearest.map_or(format!("global address {address:#x}"), |region| {
            let offset = i128::from(address) - i128::from(region.address);
            format!(
                "byte {offset} of `{}` ({} bytes)",
                region.name, region.bytes
            )
        })
    }

    /// Whether a read needs tracking, which it does not if nothing can write its bytes.
    ///
    /// A buffer may hold both an input and an output. Wide reads of the input take whole aligned
    /// chunks and discard the neighbours, so they do not race with the output.
    fn may_race(&self, read: Access, start: u64, end: u64) -> bool {
        let touches = |writable| {
            let mut regions = self.regions.iter();
            regions.any(|region| {
                region.writable == writable && region.address < end && start < region.end()
            })
        };
        let reads_input = || {
            matches!(
                self.origins.get(read.origin).op,
                Op::CpAsync | Op::ReadOnlyLoad
            ) && touches(false)
        };
        touches(true) && !reads_input()
    }

    pub fn read_global(&mut self, access: Access, address: u64, into: &mut [u8]) -> Outcome {
        let end = address.saturating_add(into.len() as u64);
        let mut regions = self.regions.iter();
        let is_inside = regions.any(|region| region.address <= address && end <= region.end());
        if !is_inside && !self.is_round_region(address, end) {
            self.check_inside_region(address, into.len(), false)?;
        }
        if self.may_race(access, address, address + into.len() as u64) {
            self.track(access, Address::Global(address), into.len(), false)?;
        }
        // SAFETY: the bytes lie in a region, which the caller of `Launch::run` vouched for.
        let load = |address: u64, into: &mut [u8]| unsafe {
            let source = std::ptr::with_exposed_provenance::<u8>(address as usize);
            source.copy_to_nonoverlapping(into.as_mut_ptr(), into.len());
        };
        if is_inside {
            load(address, into);
            return Ok(());
        }
        into.fill(0);
        for region in &self.regions {
            let (first, last) = (address.max(region.address), end.min(region.end()));
            if first < last {
                load(
                    first,
                    &mut into[(first - address) as usize..(last - address) as usize],
                );
            }
        }
        Ok(())
    }

    /// Whether these bytes are within the aligned granules of a region.
    fn is_round_region(&self, start: u64, end: u64) -> bool {
        self.regions.iter().any(|region| {
            let granule = region.granule;
            region.bytes > 0
                && region.address / granule <= start / granule
                && (end - 1) / granule <= (region.end() - 1) / granule
        })
    }

    pub fn write_global(&mut self, access: Access, address: u64, from: &[u8]) -> Outcome {
        self.modify_global(access, address, from.len(), |to| to.copy_from_slice(from))
    }

    pub fn modify_global<R>(
        &mut self,
        access: Access,
        address: u64,
        bytes: usize,
        modify: impl FnOnce(&mut [u8]) -> R,
    ) -> Outcome<R> {
        self.check_inside_region(address, bytes, true)?;
        self.track(access, Address::Global(address), bytes, true)?;
        let target = std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
        // SAFETY: the bytes lie in a writable region, which is initialised and nothing else uses.
        Ok(modify(unsafe {
            std::slice::from_raw_parts_mut(target, bytes)
        }))
    }

    /// The offset in the block's shared memory of `bytes` bytes, which are aligned to their number.
    pub fn shared_offset(&self, address: u32, bytes: usize) -> Outcome<usize> {
        let offset = i64::from(address) - i64::from(self.shared_base());
        let size = self.shape.shared_bytes as usize;
        if offset < 0 || offset as usize + bytes > size {
            return Err(self.outside("shared", offset.into(), bytes, size));
        }
        let offset = offset as usize;
        self.check_aligned(
            Address::Shared {
                rank: self.thread().rank,
                offset,
            },
            bytes,
        )?;
        Ok(offset)
    }

    #[cold]
    fn outside(&self, space: &str, offset: i128, bytes: usize, size: usize) -> Fault {
        let message = format!(
            "the {bytes}-byte access at {space} byte {offset} is outside the kernel's {size} bytes"
        );
        self.fault(FaultKind::OutOfBounds, message)
    }

    pub fn read_shared(&mut self, access: Access, address: u32, into: &mut [u8]) -> Outcome {
        let (rank, offset) = (self.thread().rank, self.shared_offset(address, into.len())?);
        self.track(access, Address::Shared { rank, offset }, into.len(), false)?;
        into.copy_from_slice(&self.blocks[rank].shared[offset..][..into.len()]);
        Ok(())
    }

    pub fn write_shared(&mut self, access: Access, address: u32, from: &[u8]) -> Outcome {
        self.write_peer(access, self.thread().rank, address, from)
    }

    /// Writes the bytes of block `rank` that correspond to `address` in the running block.
    pub fn write_peer(
        &mut self,
        access: Access,
        rank: usize,
        address: u32,
        from: &[u8],
    ) -> Outcome {
        let offset = self.shared_offset(address, from.len())?;
        self.track(access, Address::Shared { rank, offset }, from.len(), true)?;
        self.blocks[rank].shared[offset..][..from.len()].copy_from_slice(from);
        Ok(())
    }

    pub fn read_param(&self, address: u64, alignment: usize, into: &mut [u8]) -> Outcome {
        let offset = i128::from(address) - i128::from(PARAM_BASE);
        if offset < 0 || offset + into.len() as i128 > self.params.len() as i128 {
            return Err(self.outside("parameter", offset, into.len(), self.params.len()));
        }
        if !(offset as usize).is_multiple_of(alignment) {
            let message =
                format!("the address of parameter byte {offset} is not a multiple of {alignment}");
            return Err(self.fault(FaultKind::Misaligned, message));
        }
        // SAFETY: the launch borrows the parameters, and the bytes lie inside them.
        unsafe {
            let source = self.params.cast::<u8>().add(offset as usize);
            source.copy_to_nonoverlapping(into.as_mut_ptr(), into.len());
        }
        Ok(())
    }
}
