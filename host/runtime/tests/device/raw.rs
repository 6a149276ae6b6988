//! Buffers and views from raw parts.

use super::assert_refused;
use super::views::{offsets, seeded};
use bytemuck::Pod;
use proptest::prelude::*;
use std::collections::HashSet;
use tilery::Mutability::{ReadOnly, Writable};
use tilery::{Buffer, Device, Error, Result, Stream, View};

#[test]
fn raw_buffers_share_their_memory_and_keep_their_mutability() -> Result<()> {
    let device = Device::new()?;
    let stream = device.stream()?;
    let owner = stream.upload(&[1u16, 2, 3, 4, 5, 6])?;
    let part = |start: u64, mutability| {
        let address = View::from(&owner).address() + 2 * start;
        // SAFETY: three elements from there are the owner's, and all work is on one stream.
        unsafe { Buffer::<u16>::from_raw_parts(&device, address, 3, mutability) }
    };
    let (low, middle, high) = (part(0, ReadOnly)?, part(2, Writable)?, part(3, Writable)?);
    assert_refused(stream.memcpy(&low, &middle), "shares its memory");
    for refused in [
        stream.memcpy(&high, &low),
        stream.memset(&low, 0),
        stream.write(&[0; 3], &low),
    ] {
        assert!(matches!(refused, Err(Error::ReadOnly(_))), "{refused:?}");
    }
    assert!(!low.view(&[3])?.flip(0)?.cast::<i16>().is_writable());
    stream.memcpy(&low, &high)?;
    drop((low, middle, high));
    assert_eq!(stream.download(&owner)?, [1, 2, 3, 1, 2, 3]);
    assert_eq!(device.allocations(), 1);
    Ok(())
}

/// A view for its geometry alone.
fn imagined<'a, T: Pod>(
    device: &'a Device,
    address: u64,
    modes: &[(usize, i64)],
) -> Result<View<'a, T>> {
    let (shape, strides): (Vec<_>, Vec<_>) = modes.iter().copied().unzip();
    // SAFETY: no work uses it.
    unsafe { View::from_raw_parts(device, address, &shape, &strides, Writable) }
}

#[test]
fn impossible_raw_parts_are_refused() -> Result<()> {
    let device = Device::emulator();
    let view = |address, modes: &[_]| imagined::<u64>(&device, address, modes);
    assert_refused(view(0, &[(1, 1)]), "from the address 0x0");
    assert_refused(view(64, &[(10, -1)]), "no memory can hold");
    assert_refused(view(u64::MAX - 7, &[(2, 1)]), "no memory can hold");
    assert_refused(view(4096, &[(1 << 62, i64::MIN)]), "no memory can hold");
    assert_refused(view(4096, &[(1, 1); 33]), "at most 32 axes");
    assert!(view(0, &[(0, 1)])?.is_empty());
    assert_eq!(view(4099, &[(10, -3)])?.address(), 4099);
    // SAFETY: it is refused.
    assert_refused(unsafe { Stream::from_raw(&device, 0) }, "no CUDA streams");
    Ok(())
}

fn bytes<T>(view: View<T>) -> HashSet<i64> {
    let size = size_of::<T>() as i64;
    let base = view.address() as i64 - view.offset() as i64 * size;
    let starts = offsets(view).into_iter().map(|offset| base + offset * size);
    starts.flat_map(|start| start..start + size).collect()
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn overlap_is_exact_in_bytes(
        a in prop::collection::vec((0usize..5, -12i64..13), 0..3),
        b in prop::collection::vec((1usize..5, -12i64..13), 0..4),
        shift in 0u64..80,
    ) {
        let device = Device::emulator();
        let words = imagined::<u32>(&device, 4096, &a)?;
        let others = imagined::<u32>(&device, 4056 + shift, &b)?;
        let triples = imagined::<[u16; 3]>(&device, 4056 + shift, &b)?;
        prop_assert_eq!(words.overlaps(&others), !bytes(words).is_disjoint(&bytes(others)));
        prop_assert_eq!(triples.overlaps(&words), !bytes(words).is_disjoint(&bytes(triples)));
    }
}
