//! The instances of a generic kernel that [`family!`](crate::family!) makes, behind one type.

use crate::abi::{Form, Param, Signature, TensorParam};
use crate::{Config, Kernel};
use core::any::{TypeId, type_name};
use core::fmt;
use core::mem::MaybeUninit;

/// One kernel of a [family](crate::family!). The host searches a family's members by their settings,
/// and launches one as it would any kernel.
///
/// Members may differ in the types of their parameters, so the arguments' types are checked at the
/// launch, and not by the compiler.
#[derive(Clone, Copy)]
pub struct Member {
    family: &'static str,
    settings: &'static [(&'static str, Setting)],
    kernel: Kernel<AnyParams>,
}

/// The value of one of the names that a family's declaration ranges over.
#[derive(Clone, Copy)]
pub enum Setting {
    /// A constant, as a number.
    Number(usize),
    /// A type.
    Type(Type),
}

/// A type, at run time.
#[derive(Clone, Copy)]
pub struct Type {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
}

impl Type {
    /// `T`.
    pub const fn of<T: 'static>() -> Self {
        Self {
            id: TypeId::of::<T>,
            name: type_name::<T>,
        }
    }

    /// Whether it is `T`.
    pub fn is<T: 'static>(self) -> bool {
        (self.id)() == TypeId::of::<T>()
    }

    /// Its name, for an error.
    pub fn name(self) -> &'static str {
        (self.name)()
    }
}

impl Member {
    #[doc(hidden)]
    pub const fn new<P: Param>(
        family: &'static str,
        settings: &'static [(&'static str, Setting)],
        kernel: Kernel<P>,
    ) -> Self {
        assert!(
            size_of::<P::Raw>() <= size_of::<AnyRaw>(),
            "a kernel's parameters take at most 4096 bytes"
        );
        Self {
            family,
            settings,
            kernel: kernel.erased(),
        }
    }

    /// The name of its family.
    pub const fn family(&self) -> &'static str {
        self.family
    }

    /// Its own name: the family's, followed by its settings.
    pub const fn name(&self) -> &'static str {
        self.kernel.name()
    }

    /// What a launch must give it.
    pub const fn config(&self) -> Config {
        self.kernel.config()
    }

    /// A PTX module that holds this kernel alone.
    pub const fn ptx(&self) -> &'static str {
        self.kernel.ptx()
    }

    /// The constant that the declaration calls `name`. A `bool` is 0 or 1.
    ///
    /// # Panics
    /// If there is no such constant.
    #[track_caller]
    pub fn number(&self, name: &str) -> usize {
        match self.setting(name) {
            Setting::Number(number) => number,
            Setting::Type(_) => panic!("`{name}` of `{}` is a type: ask `is`", self.family),
        }
    }

    /// Whether the type that the declaration calls `name` is `T`.
    ///
    /// # Panics
    /// If there is no such type.
    #[track_caller]
    pub fn is<T: 'static>(&self, name: &str) -> bool {
        match self.setting(name) {
            Setting::Type(found) => found.is::<T>(),
            Setting::Number(_) => panic!("`{name}` of `{}` is a number: ask `number`", self.family),
        }
    }

    #[doc(hidden)]
    pub const fn kernel(&self) -> Kernel<AnyParams> {
        self.kernel
    }

    #[track_caller]
    fn setting(&self, name: &str) -> Setting {
        let Some((_, setting)) = self.settings.iter().find(|(own, _)| *own == name) else {
            let names = self.settings.iter().map(|(name, _)| name);
            let names = fmt::from_fn(|f| f.debug_list().entries(names.clone()).finish());
            panic!("`{}` has no setting `{name}`, only {names}", self.family)
        };
        *setting
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The parameters of a [`Member`], which only its [`Slots`] know.
pub enum AnyParams {}

/// Room for any parameters.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct AnyRaw(pub MaybeUninit<[u8; 4096]>);

// SAFETY: no kernel is built with it.
unsafe impl Param for AnyParams {
    type Raw = AnyRaw;
    const SIGNATURE: Signature = Signature::of::<Self>();

    unsafe fn from_raw(_: &AnyRaw, _: usize) -> Self {
        unreachable!("a member's own code knows its parameters")
    }
}

/// What a parameter's type asks of its argument.
#[derive(Clone, Copy)]
pub enum Slot {
    /// A value of this type, as it is.
    Scalar(Type),
    /// A tensor of these elements.
    Tensor(Type, Demands, WriteRaw),
    /// Something that a member cannot be given.
    Other,
}

/// The constants of a [`TensorParam`].
#[derive(Clone, Copy)]
pub struct Demands {
    /// Its `FORM`.
    pub form: Form,
    /// Its `ALIGN`.
    pub align: usize,
    /// Its `WRITABLE`.
    pub writable: bool,
}

/// A checked tensor.
pub struct Checked<'a> {
    /// Of its first element.
    pub address: u64,
    /// The extent of each axis.
    pub extents: &'a [u64],
    /// The stride of each axis, in elements.
    pub strides: &'a [i64],
    /// Its tensor map, if it needs one.
    pub map: Option<[u8; 128]>,
}

/// Writes a parameter's raw form to aligned room for it.
pub type WriteRaw = unsafe fn(Checked, *mut u8);

impl Demands {
    /// What the parameter `P` demands.
    pub const fn of<P: TensorParam>() -> Self {
        Self {
            form: P::FORM,
            align: P::ALIGN,
            writable: P::WRITABLE,
        }
    }
}

impl Checked<'_> {
    /// The bytes that pass it as the parameter `P`.
    #[inline]
    pub fn raw<P: TensorParam>(self) -> P::Raw {
        let mut raw = P::raw(self.address, self.extents, self.strides);
        if let Some(map) = self.map {
            P::set_tensor_map(&mut raw, map);
        }
        raw
    }
}

impl Slot {
    /// The slot of the tensor parameter `P`.
    pub const fn of_tensor<P: TensorParam>() -> Self {
        unsafe fn write<P: TensorParam>(tensor: Checked, to: *mut u8) {
            // SAFETY: that of `WriteRaw`.
            unsafe { to.cast::<P::Raw>().write(tensor.raw::<P>()) }
        }
        Self::Tensor(Type::of::<P::Element>(), Demands::of::<P>(), write::<P>)
    }
}

/// The slots of a tuple of parameters, as its [`RawList`](crate::abi::RawList) lays them out.
#[derive(Clone, Copy)]
pub struct Slots {
    /// The one at the start.
    pub first: Slot,
    /// The bytes from there to the others.
    pub rest_offset: usize,
    /// The others.
    pub rest: Option<&'static Slots>,
}
