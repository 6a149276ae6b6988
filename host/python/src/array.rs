//! An argument of a call, and its views.

use crate::Result;
use crate::devices::Place;
use crate::dtype::{DType, Element};
use crate::export::Export;
use bytemuck::Pod;
use dlpark::ffi::DLDataTypeCode;
use pyo3::exceptions::{PyBufferError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tilery::__private::{Mode, check_array_rank, nested_view};
use tilery::{Mutability, Stream, View};

/// An array that Python passed, from [`Call::input`](crate::Call::input) or
/// [`Call::output`](crate::Call::output). It shares the array's memory and keeps it alive.
pub struct Array(pub(crate) Arc<Argument>);

pub(crate) struct Argument {
    pub name: String,
    pub export: Export,
    pub place: Place,
    pub mutability: Mutability,
    /// The address of the `Stream` of its call while that runs, and otherwise 0.
    pub running_on: AtomicUsize,
    dtype: DType,
    address: u64,
    shape: Vec<usize>,
    strides: Vec<i64>,
}

impl Array {
    pub(crate) fn new(name: &str, object: &Bound<PyAny>, mutability: Mutability) -> PyResult<Self> {
        let export = Export::of(name, object)?;
        if let (Mutability::Writable, Some(reason)) = (mutability, export.read_only) {
            let message = format!("`{name}` is read-only, so it cannot be an output: {reason}");
            return Err(PyValueError::new_err(message));
        }
        let malformed = |error| PyBufferError::new_err(format!("`{name}` is malformed: {error}"));
        let tensor = export.tensor.validate().map_err(malformed)?;
        let Some(place) = Place::of(tensor.device()) else {
            return Err(PyValueError::new_err(format!(
                "`{name}` is on a device of DLPack's type {}, and Tilery runs on cpu and cuda",
                tensor.device().device_type.0
            )));
        };
        let (dtype, data) = (
            DType(tensor.dtype()),
            tensor.data_ptr().expose_provenance() as u64,
        );
        if let (DLDataTypeCode::COMPLEX, Some(library)) = (dtype.0.code, export.library) {
            library.refuse_conjugate(name, object)?;
        }
        let size = dtype.bytes().unwrap_or(1) as i64;
        let offset = export
            .library
            .map_or(Ok(0), |it| it.storage_offset(object))?;
        // A sharded or a fake tensor, or one whose storage was freed.
        if (data == 0 || data == offset.wrapping_mul(size as u64)) && tensor.num_elements() > 0 {
            let message = format!("`{name}` has no memory of its own: pass a plain, dense array");
            return Err(PyBufferError::new_err(message));
        }
        let strides = tensor.strides_or_compact().map_err(malformed)?;
        // CuPy divides a negative stride by the element's size as if it were unsigned.
        let strides = strides.iter().map(|s| s.wrapping_mul(size) / size);
        Ok(Self(Arc::new(Argument {
            name: name.to_owned(),
            place,
            mutability,
            running_on: AtomicUsize::new(0),
            dtype,
            address: data.wrapping_add(tensor.byte_offset()),
            // `validate` has refused negative extents.
            shape: tensor.shape().iter().map(|&n| n as usize).collect(),
            strides: strides.collect(),
            export,
        })))
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// Whether its elements are `T`s, for a function that takes several types.
    pub fn holds<T: Element>(&self) -> bool {
        self.0.dtype == T::DTYPE
    }

    /// The array as a view, for the `stream` that [`Call::run`](crate::Call::run) gives. The view
    /// of an input cannot be written.
    ///
    /// # Errors
    /// `TypeError` unless it holds `T`s, and `ValueError` if it has more than 8 axes.
    pub fn view<'a, T: Element>(&'a self, stream: &'a Stream) -> Result<View<'a, T>> {
        if !self.holds::<T>() {
            let Argument { name, dtype, .. } = &*self.0;
            let message = format!("`{name}` must have dtype {}, not {dtype}", T::DTYPE);
            return Err(PyTypeError::new_err(message).into());
        }
        bits(self, stream)
    }

    /// Its bytes, along one more axis.
    pub(crate) fn bytes<'a>(&'a self, stream: &'a Stream) -> Option<View<'a, u8>> {
        let size = self.0.dtype.bytes()?;
        let shape = [self.shape(), &[size]].concat();
        let strides = self.0.strides.iter().map(|s| s.checked_mul(size as i64));
        let strides: Option<Vec<_>> = strides.chain([Some(1)]).collect();
        self.borrow(stream, &shape, &strides?).ok()
    }

    fn check_running_on(&self, stream: &Stream) -> Result<()> {
        if self.0.running_on.load(Ordering::Relaxed) == std::ptr::from_ref(stream).addr() {
            return Ok(());
        }
        let name = &self.0.name;
        let message = format!("`{name}` has views only on the stream of its own `Call::run`");
        Err(PyRuntimeError::new_err(message).into())
    }

    /// `shape` and `strides` reach the array's own bytes and no others.
    fn borrow<'a, T: Pod>(
        &'a self,
        stream: &'a Stream,
        shape: &[usize],
        strides: &[i64],
    ) -> Result<View<'a, T>> {
        let Argument {
            name,
            address,
            mutability,
            ..
        } = &*self.0;
        self.check_running_on(stream)?;
        // SAFETY: the export describes live memory on this device. The view cannot outlive the
        // stream, and so `Call::run`, which orders the work with the library's own. The device has
        // no other stream on a GPU, and has done the work by then on the emulator.
        let view = check_array_rank(shape.len()).and_then(|()| unsafe {
            View::from_raw_parts(stream.device(), *address, shape, strides, *mutability)
        });
        view.map_err(|error| PyValueError::new_err(format!("`{name}`: {error}")).into())
    }
}

/// A view of any dtype that is as large as `T`. It panics for another.
pub fn bits<'a, T: Pod>(array: &'a Array, stream: &'a Stream) -> Result<View<'a, T>> {
    assert_eq!(array.0.dtype.bytes(), Some(size_of::<T>()));
    array.borrow(stream, array.shape(), &array.0.strides)
}

/// The view of `axes` from the element at `offset`, for any dtype that is as large as `T`.
///
/// # Safety
/// It reaches only the array's own elements.
pub(crate) unsafe fn part<'a, T: Pod>(
    array: &'a Array,
    stream: &'a Stream,
    offset: i64,
    axes: &[&[Mode]],
) -> Result<View<'a, T>> {
    assert_eq!(array.0.dtype.bytes(), Some(size_of::<T>()));
    array.check_running_on(stream)?;
    let address = address(array).wrapping_add_signed(offset.wrapping_mul(size_of::<T>() as i64));
    // SAFETY: as in `Array::borrow`, and the caller's.
    let view = unsafe { nested_view(stream.device(), address, axes, array.0.mutability) };
    view.map_err(|error| PyValueError::new_err(format!("`{}`: {error}", name(array))).into())
}

/// The address of its first element.
pub(crate) fn address(array: &Array) -> u64 {
    array.0.address
}

/// The stride of each axis, in elements.
pub(crate) fn strides(array: &Array) -> &[i64] {
    &array.0.strides
}

/// The elements of a vector of `T`s on the CPU, read far faster than the emulator would.
pub fn host_vector<T: Element>(array: &Array) -> Option<Vec<T>> {
    let vector = &*array.0;
    let (Place::Cpu, &[len], &[stride]) = (vector.place, array.shape(), &vector.strides[..]) else {
        return None;
    };
    let first = std::ptr::with_exposed_provenance::<T>(vector.address as usize);
    // SAFETY: the export describes live memory of the host, and each of these is an element of it.
    let read = |k| unsafe { first.offset(k * stride as isize).read_unaligned() };
    (array.holds::<T>()).then(|| (0..len as isize).map(read).collect())
}

/// The type of its elements.
pub fn dtype(array: &Array) -> DType {
    array.0.dtype
}

/// The argument's name.
pub fn name(array: &Array) -> &str {
    &array.0.name
}

/// As error messages list it: `src: float32[2, 3] with strides [3, 1] on cpu`.
impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Argument {
            name,
            dtype,
            shape,
            strides,
            place,
            ..
        } = &*self.0;
        write!(
            f,
            "{name}: {dtype}{shape:?} with strides {strides:?} on {place}"
        )
    }
}
