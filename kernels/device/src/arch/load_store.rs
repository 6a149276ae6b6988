//! Loads and stores of 1, 2, 4, 8 or 16 bytes.
//!
//! They move the low `BYTES` bytes of four little-endian words. A load clears the rest.

use super::cache;

const fn check_width(bytes: usize) {
    assert!(
        matches!(bytes, 1 | 2 | 4 | 8 | 16),
        "a load or store moves 1, 2, 4, 8 or 16 bytes"
    );
}

const fn check_global(bytes: usize, hint: u8) {
    check_width(bytes);
    cache::check(hint);
}

#[cfg(target_arch = "nvptx64")]
macro_rules! load {
    ($suffix:literal, $name:expr, $class:ident $address:ident, $($option:ident),*) => {{
        let mut value = [0u32; 4];
        if const { BYTES <= 4 } {
            ptx!(
                concat!($name, $suffix, ".u{} {}, [{}];"),
                const 8 * BYTES, out(reg32) value[0], in($class) $address, options($($option),*)
            );
        } else if const { BYTES == 8 } {
            ptx!(
                concat!($name, $suffix, ".v2.u32 {{{}, {}}}, [{}];"),
                out(reg32) value[0], out(reg32) value[1], in($class) $address, options($($option),*)
            );
        } else {
            ptx!(
                concat!($name, $suffix, ".v4.u32 {{{}, {}, {}, {}}}, [{}];"),
                out(reg32) value[0], out(reg32) value[1], out(reg32) value[2], out(reg32) value[3],
                in($class) $address, options($($option),*)
            );
        }
        value
    }};
}

#[cfg(target_arch = "nvptx64")]
macro_rules! load_hinted {
    ($name:literal, $address:ident) => {
        if const { HINT & cache::STREAMING != 0 } {
            cache::with_prefetch!(HINT, load!(concat!($name, ".L1::no_allocate"), reg64 $address, readonly))
        } else {
            cache::with_prefetch!(HINT, load!($name, reg64 $address, readonly))
        }
    };
}

#[cfg(target_arch = "nvptx64")]
macro_rules! store {
    ($name:literal, $class:ident $address:ident, $value:ident) => {
        if const { BYTES <= 4 } {
            ptx!(
                concat!($name, ".u{} [{}], {};"),
                const 8 * BYTES, in($class) $address, in(reg32) $value[0]
            )
        } else if const { BYTES == 8 } {
            ptx!(
                concat!($name, ".v2.u32 [{}], {{{}, {}}};"),
                in($class) $address, in(reg32) $value[0], in(reg32) $value[1]
            )
        } else {
            ptx!(
                concat!($name, ".v4.u32 [{}], {{{}, {}, {}, {}}};"),
                in($class) $address,
                in(reg32) $value[0], in(reg32) $value[1], in(reg32) $value[2], in(reg32) $value[3]
            )
        }
    };
}

instruction! {
    /// Loads `BYTES` bytes of global memory into the low bytes of the result, and clears the rest.
    /// `HINT` comes from [`cache`].
    ///
    /// # Safety
    /// `address` is a multiple of `BYTES`, and the launch may read the bytes.
    pub unsafe fn load_global<const BYTES: usize, const HINT: u8>(address: u64) -> [u32; 4] {
        check: check_global(BYTES, HINT);
        device: load_hinted!("ld.global", address);
        host: super::emulator::load_global(address, BYTES);
    }

    /// [`load_global`] through the read-only cache (`ld.global.nc`).
    ///
    /// # Safety
    /// As for [`load_global`], and nothing writes the bytes at any time while this grid runs.
    pub unsafe fn load_global_readonly<const BYTES: usize, const HINT: u8>(address: u64) -> [u32; 4] {
        check: check_global(BYTES, HINT);
        device: load_hinted!("ld.global.nc", address);
        host: super::emulator::load_global_readonly(address, BYTES);
    }

    /// Starts to bring the line of global memory that holds `address` into L2.
    ///
    /// # Safety
    /// The launch may read the byte.
    pub unsafe fn prefetch_line(address: u64) {
        device: ptx!("prefetch.global.L2 [{}];", in(reg64) address);
        host: super::emulator::prefetch_line(address);
    }

    /// Stores the low `BYTES` bytes of `value` in global memory. `HINT` comes from [`cache`].
    ///
    /// # Safety
    /// `address` is a multiple of `BYTES`, and the launch may write the bytes.
    pub unsafe fn store_global<const BYTES: usize, const HINT: u8>(address: u64, value: [u32; 4]) {
        check: check_global(BYTES, HINT);
        device: if const { HINT & cache::STREAMING != 0 } {
            store!("st.global.cs", reg64 address, value)
        } else {
            store!("st.global", reg64 address, value)
        };
        host: super::emulator::store_global(address, BYTES, value);
    }

    /// Loads `BYTES` bytes of shared memory into the low bytes of the result, and clears the rest.
    ///
    /// # Safety
    /// `address` is a multiple of `BYTES`, and the bytes lie in the block's shared memory.
    pub unsafe fn load_shared<const BYTES: usize>(address: u32) -> [u32; 4] {
        check: check_width(BYTES);
        device: load!("", "ld.shared", reg32 address, readonly);
        host: super::emulator::load_shared(address, BYTES);
    }

    /// [`load_shared`] of 16 bytes that hold two 64-bit values. It loads them into 64-bit registers,
    /// which spares `ptxas` the moves that it would make to pair up words.
    ///
    /// # Safety
    /// As for [`load_shared`].
    #[doc(hidden)]
    pub unsafe fn load_shared_pair(address: u32) -> [u32; 4] {
        device: {
            let (low, high): (u64, u64);
            ptx!(
                "ld.shared.v2.b64 {{{}, {}}}, [{}];",
                out(reg64) low, out(reg64) high, in(reg32) address, options(readonly)
            );
            [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32]
        };
        host: super::emulator::load_shared(address, 16);
    }

    /// Stores the low `BYTES` bytes of `value` in shared memory.
    ///
    /// # Safety
    /// As for [`load_shared`].
    pub unsafe fn store_shared<const BYTES: usize>(address: u32, value: [u32; 4]) {
        check: check_width(BYTES);
        device: store!("st.shared", reg32 address, value);
        host: super::emulator::store_shared(address, BYTES, value);
    }

    /// Loads from the kernel's parameters, at an offset from [`param_address`](super::param_address)
    /// that may be known only at run time. Indexing a parameter in Rust would copy it to the stack.
    ///
    /// # Safety
    /// The bytes lie in the parameters and are not padding. The parameters' alignment and the
    /// offset are multiples of `BYTES`.
    #[doc(hidden)]
    pub unsafe fn load_param<const BYTES: usize>(address: u64) -> [u32; 4] {
        check: check_width(BYTES);
        device: load!("", "ld.param", reg64 address, pure, nomem);
        host: super::emulator::load_param(address, BYTES);
    }
}
