//! What a kernel and the runtime that launches it agree on. It is not API.

use tilery_layout::__private::tiling::Boxes;
use tilery_layout::SwizzledLayout;

pub use crate::entry::{
    Arena, Body, SharedStorage, Wire, await_earlier_kernels, config, enter, footprint, kernel,
    leave, run,
};
pub use crate::member::{AnyParams, AnyRaw, Checked, Demands, Setting, Slot, Slots, Type};
#[cfg(target_arch = "nvptx64")]
pub use crate::signature::declare;
pub use crate::signature::{Agreed, Disagreement, Signature, origin};
pub use crate::{Config, Kernel, Scalar};

/// A kernel parameter, or a tuple of them.
///
/// # Safety
/// `Raw` has the same layout on the host and on the device, and `from_raw` gives every thread an
/// equal value. `SIGNATURE` covers all that the runtime's checks of an argument depend on, and
/// `SLOT` and `SLOTS` describe `Raw` truly.
pub unsafe trait Param: Sized {
    /// The bytes that travel to the device.
    type Raw: Copy;
    /// What the host's build and the device's must agree on.
    const SIGNATURE: Signature;
    /// Whether the kernel can start TMA copies through it, and so must wait for them as it ends.
    const USES_TMA: bool = false;
    /// Whether it waits for the kernels before by itself, before it touches global memory.
    #[doc(hidden)]
    const AWAITS: bool = false;
    /// What it asks of an argument whose type is checked at run time.
    const SLOT: Slot = Slot::Other;
    /// The same for each member of a tuple.
    const SLOTS: Option<&'static Slots> = None;

    /// # Safety
    /// The runtime checked `raw` for this launch, and it lies `offset` bytes into the kernel's
    /// parameter space. Each thread calls this once.
    unsafe fn from_raw(raw: &Self::Raw, offset: usize) -> Self;
}

// SAFETY: `Pod` types have a fixed layout, and both sides have 64-bit `usize`.
unsafe impl<T: Scalar> Param for T {
    type Raw = T;
    const SIGNATURE: Signature = Signature::of::<T>().with_parts(T::FIELD_SIGNATURES);
    const SLOT: Slot = Slot::Scalar(Type::of::<T>());

    #[inline(always)]
    unsafe fn from_raw(raw: &T, _: usize) -> T {
        *raw
    }
}

/// The raw form of a tuple: its first parameter, then the tuple of the others. LLVM reads a small
/// array that straddles two of a parameter's 8-byte words through the stack, so none does.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct RawList<First, Rest>(pub First, pub Rest);

// SAFETY: it has no bytes.
unsafe impl Param for () {
    type Raw = ();
    const SIGNATURE: Signature = Signature::of::<()>();

    #[inline(always)]
    unsafe fn from_raw(_: &(), _: usize) {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        // SAFETY: `RawList` is `repr(C)`, and its fields keep the promise.
        unsafe impl<$first: Param, $($rest: Param),*> Param for ($first, $($rest,)*) {
            type Raw = RawList<$first::Raw, <($($rest,)*) as Param>::Raw>;
            const SIGNATURE: Signature = Signature::of::<()>()
                .with(size_of::<Self::Raw>())
                .with_parts(&[$first::SIGNATURE, $($rest::SIGNATURE),*]);
            const USES_TMA: bool = $first::USES_TMA $(|| $rest::USES_TMA)*;
            const AWAITS: bool = $first::AWAITS $(&& $rest::AWAITS)*;
            const SLOTS: Option<&'static Slots> = Some(&Slots {
                first: $first::SLOT,
                rest_offset: core::mem::offset_of!(Self::Raw, 1),
                rest: <($($rest,)*) as Param>::SLOTS,
            });

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn from_raw(raw: &Self::Raw, offset: usize) -> Self {
                let rest_offset = offset + core::mem::offset_of!(Self::Raw, 1);
                // SAFETY: the caller's contract holds for each field at its own offset.
                unsafe {
                    let ($($rest,)*) = Param::from_raw(&raw.1, rest_offset);
                    ($first::from_raw(&raw.0, offset), $($rest,)*)
                }
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);

/// Which elements a tensor parameter has.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Form {
    /// Those of a static layout.
    Static {
        /// The layout and its swizzle.
        layout: &'static SwizzledLayout,
        /// How many elements from the tensor's address on hold them all.
        storage: usize,
    },
    /// Those of `rank` flat axes whose extents and strides come with the launch.
    Strided {
        /// How many axes it has.
        rank: usize,
        /// The axis whose stride must be 1, unless its extent is at most 1.
        unit_axis: Option<usize>,
    },
    /// Those of a tensor map of `rank` axes. Its extents are at most [`Form::MAX_TMA_EXTENT`]. It
    /// may be empty only if it is written, and then its contiguous extent is whole 16-byte units.
    Tma {
        /// How many axes it has.
        rank: usize,
        /// The order of the map's axes, its box and its swizzle.
        boxes: &'static Boxes,
    },
}

impl Form {
    /// Leaves room for one tile past the edge within TMA's signed 32-bit coordinates.
    pub const MAX_TMA_EXTENT: u64 = (1 << 31) - (1 << 27);
}

/// A parameter that is a tensor in global memory.
///
/// # Safety
/// The kernel reaches only the elements that `FORM` names, and writes none unless `WRITABLE`.
pub unsafe trait TensorParam: Param {
    /// The type of its elements.
    type Element: bytemuck::Pod;
    /// Whether the kernel may write it.
    const WRITABLE: bool;
    /// Bytes that its address must be a multiple of, and so must each run-time stride but that of
    /// the unit axis, where the extent is above 1.
    const ALIGN: usize;
    /// Its layout, as far as the type tells.
    const FORM: Form;

    /// Packs a checked tensor. `extents` and `strides`, in elements, have the rank of a strided
    /// form, and a static one ignores them.
    fn raw(address: u64, extents: &[u64], strides: &[i64]) -> Self::Raw;

    /// Adds the device's encoding of the tensor map, for [`Form::Tma`].
    fn set_tensor_map(_raw: &mut Self::Raw, _map: [u8; 128]) {}
}
