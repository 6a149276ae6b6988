//! Atomic accesses, and the fence and wait by which blocks order each other.
//!
//! The accesses are relaxed: each orders nothing but itself, among all threads of the GPU.

use crate::Element;
use crate::atomic::Operation;
use core::marker::PhantomData;
use tilery_layout::__private::tiling::{self, Combine, Number};

/// A type that stands for an operation on a type of number.
pub(crate) trait Combining {
    const COMBINE: Combine;
}

pub(crate) struct Typed<T, O>(PhantomData<(T, O)>);

impl<T, O: Operation<T>> Combining for Typed<T, O> {
    const COMBINE: Combine = O::COMBINE;
}

/// Joins `value` with the element at `address` of global memory, and gives its old value.
///
/// # Safety
/// `address` is aligned for `T`, and the launch may write it. The result differs between threads.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn atomic_global<T: Element, O: Operation<T>>(address: u64, _: O, value: T) -> T {
    // SAFETY: the caller's.
    unsafe { from_bits(combine::<Typed<T, O>>(false, true, address, to_bits(value))) }
}

/// [`atomic_global`] for shared memory.
///
/// # Safety
/// `address` is aligned for `T`, and in the block's shared memory. The result differs between
/// threads.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn atomic_shared<T: Element, O: Operation<T>>(address: u32, _: O, value: T) -> T {
    // SAFETY: the caller's.
    unsafe {
        from_bits(combine::<Typed<T, O>>(
            true,
            true,
            address.into(),
            to_bits(value),
        ))
    }
}

instruction! {
    /// Releases and acquires, among all threads of the GPU (`fence.acq_rel.gpu`).
    ///
    /// If one thread calls it and then makes an atomic access, and another sees that by an atomic
    /// access and then calls it, all that came before the first call precedes all after the second.
    pub fn fence_device() {
        device: ptx!("fence.acq_rel.gpu;");
        host: super::emulator::fence_device();
    }

    /// Waits until the word at `address` of global memory is `value`, and acquires what was
    /// released there.
    ///
    /// # Safety
    /// `address` is a multiple of 4, and the launch may write it.
    #[doc(hidden)]
    #[allow(named_asm_labels)]
    pub unsafe fn wait_for_word(address: u64, value: u32) {
        device: ptx!(
            "{{ .reg .pred ended; .reg .b32 seen;",
            "AGAIN:",
            "ld.acquire.gpu.global.u32 seen, [{}];",
            "setp.eq.u32 ended, seen, {};",
            "@!ended bra AGAIN; }}",
            in(reg64) address, in(reg32) value
        );
        host: super::emulator::wait_for_word(address, value);
    }

    /// Reads 8 bytes of global memory atomically.
    ///
    /// # Safety
    /// `address` is a multiple of 8, and the launch may write it. The result differs between threads.
    #[doc(hidden)]
    pub unsafe fn load_relaxed(address: u64) -> u64 {
        device: {
            let seen;
            ptx!("ld.relaxed.gpu.global.u64 {}, [{}];", out(reg64) seen, in(reg64) address);
            seen
        };
        host: super::emulator::load_relaxed(address);
    }

    /// Repeats [`load_relaxed`] until the high word of its result is at least `least`.
    ///
    /// # Safety
    /// As for [`load_relaxed`].
    #[doc(hidden)]
    pub unsafe fn wait_for_at_least(address: u64, least: u32) -> u64 {
        device: loop {
            let seen = load_relaxed(address);
            if (seen >> 32) as u32 >= least {
                break seen;
            }
        };
        host: super::emulator::wait_for_at_least(address, least);
    }
}

#[inline(always)]
pub(crate) fn to_bits<T: Element>(value: T) -> u64 {
    // SAFETY: a number is plain data of one of these sizes.
    unsafe {
        match const { size_of::<T>() } {
            2 => core::mem::transmute_copy::<T, u16>(&value).into(),
            4 => core::mem::transmute_copy::<T, u32>(&value).into(),
            _ => core::mem::transmute_copy(&value),
        }
    }
}

#[inline(always)]
pub(crate) fn from_bits<T: Element>(bits: u64) -> T {
    // SAFETY: any bytes make a `T`, and the low ones come first.
    unsafe { core::mem::transmute_copy(&bits) }
}

/// The same operation, or its opposite, on the bits of a float as an integer.
struct OnBits<C, const NEGATIVE: bool>(PhantomData<C>);

impl<C: Combining, const NEGATIVE: bool> Combining for OnBits<C, NEGATIVE> {
    const COMBINE: Combine = {
        use tiling::Operation::{Max, Min};
        let (is_max, is_wide) = (matches!(C::COMBINE.0, Max), C::COMBINE.1.bytes() == 8);
        let number = match (NEGATIVE, is_wide) {
            (false, false) => Number::I32,
            (false, true) => Number::I64,
            (true, false) => Number::U32,
            (true, true) => Number::U64,
        };
        Combine(if is_max != NEGATIVE { Max } else { Min }, number)
    };
}

/// `atom`, or `red` unless it `fetches`. Both flags are constants.
///
/// # Safety
/// That of [`atomic_global`], or of [`atomic_shared`] if the address is `shared`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) unsafe fn combine<C: Combining>(
    shared: bool,
    fetches: bool,
    address: u64,
    bits: u64,
) -> u64 {
    use tiling::Operation::{Max, Min};
    // SAFETY: the caller's.
    unsafe {
        if const { !matches!(C::COMBINE, Combine(Min | Max, Number::F32 | Number::F64)) } {
            issue::<C>(shared, fetches, address, bits)
        // The hardware compares no floats. Positive ones sort as signed integers do, and negative
        // ones as unsigned integers in reverse.
        } else if bits >> (8 * C::COMBINE.1.bytes() - 1) == 0 {
            issue::<OnBits<C, false>>(shared, fetches, address, bits)
        } else {
            issue::<OnBits<C, true>>(shared, fetches, address, bits)
        }
    }
}

/// # Safety
/// As for [`combine`].
#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
unsafe fn issue<C: Combining>(shared: bool, fetches: bool, address: u64, bits: u64) -> u64 {
    match shared {
        true => super::emulator::atomic_shared(address as u32, C::COMBINE, bits),
        false => super::emulator::atomic_global(address, C::COMBINE, bits, fetches),
    }
}

/// # Safety
/// As for [`combine`].
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
unsafe fn issue<C: Combining>(shared: bool, fetches: bool, address: u64, bits: u64) -> u64 {
    use {Number::*, tiling::Operation::*};
    macro_rules! in_space {
        ($space:literal $at:ident $address:expr, $name:literal $class:ident $word:ty) => {{
            let mut old: $word = 0;
            // `red` has no exchange.
            if fetches || const { matches!(C::COMBINE.0, Swap) } {
                ptx!(
                    concat!("atom.", $space, ".", $name, " {}, [{}], {};"),
                    out($class) old, in($at) $address, in($class) bits as $word
                );
            } else {
                ptx!(
                    concat!("red.", $space, ".", $name, " [{}], {};"),
                    in($at) $address, in($class) bits as $word
                );
            }
            old.into()
        }};
    }
    macro_rules! forms {
        ($($class:ident $word:ty { $($operation:ident $($number:ident)|+ $name:literal,)* })*) => {
            $($(if const { matches!(C::COMBINE, Combine($operation, $($number)|+)) } {
                match shared {
                    true => in_space!("shared" reg32 address as u32, $name $class $word),
                    false => in_space!("global" reg64 address, $name $class $word),
                }
            } else)*)* {
                unreachable!("`Operation` is implemented for these alone")
            }
        };
    }
    // SAFETY: the caller's.
    unsafe {
        forms! {
            reg16 u16 {
                Add F16 "add.noftz.f16", Add Bf16 "add.noftz.bf16",
            }
            reg32 u32 {
                Add U32 | I32 "add.u32", Add F32 "add.f32", Count U32 "inc.u32",
                Min U32 "min.u32", Min I32 "min.s32", Max U32 "max.u32", Max I32 "max.s32",
                And U32 | I32 "and.b32", Or U32 | I32 "or.b32", Xor U32 | I32 "xor.b32",
                Swap U32 | I32 | F32 "exch.b32",
            }
            reg64 u64 {
                Add U64 | I64 "add.u64", Add F64 "add.f64",
                Min U64 "min.u64", Min I64 "min.s64", Max U64 "max.u64", Max I64 "max.s64",
                And U64 | I64 "and.b64", Or U64 | I64 "or.b64", Xor U64 | I64 "xor.b64",
                Swap U64 | I64 | F64 "exch.b64",
            }
        }
    }
}

/// Adds a vector of 8 or 16 bytes of `f32` or 16-bit floats to global memory, each atomically.
///
/// # Safety
/// `address` is a multiple of `bytes`, which is a constant, and the launch may write them. Needs
/// sm_90.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub(crate) unsafe fn add_vector<C: Combining>(address: u64, bytes: usize, words: [u32; 4]) {
    #[cfg(target_arch = "nvptx64")]
    {
        macro_rules! add {
            ($($number:ident $name:literal $type:literal)*) => {$(
                if const { matches!(C::COMBINE.1, Number::$number) } {
                    match bytes {
                        8 => ptx!(
                            concat!("red.global.", $name, ".v2.", $type, " [{}], {{{}, {}}};"),
                            in(reg64) address, in(reg32) words[0], in(reg32) words[1]
                        ),
                        _ => ptx!(
                            concat!("red.global.", $name, ".v4.", $type, " [{}], {{{}, {}, {}, {}}};"),
                            in(reg64) address, in(reg32) words[0], in(reg32) words[1],
                            in(reg32) words[2], in(reg32) words[3]
                        ),
                    }
                }
            )*};
        }
        // SAFETY: the caller's.
        unsafe {
            add!(F32 "add" "f32" F16 "add.noftz" "f16x2" Bf16 "add.noftz" "bf16x2");
        }
    }
    #[cfg(not(target_arch = "nvptx64"))]
    super::emulator::add_vector(address, bytes, C::COMBINE, words);
}
