//! One call from Python: its arrays, its device and its stream.

use crate::devices::{self, Place};
use crate::error::{Cause, exception};
use crate::export::DEFAULT_STREAM;
use crate::fork::ForkDelay;
use crate::library::{Library, mark_written};
use crate::stack::with_stack;
use crate::{Array, Result, signals};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::sync::atomic::Ordering;
use tilery::{Device, Mutability, Stream};

/// How many arguments an error message describes.
const LISTED: usize = 8;

/// What work may count on. Views and plans lie on the stack.
const STACK_BYTES: usize = 256 << 10;

/// Gathers the arrays of one call from Python, and then [runs](Self::run) work on them.
pub struct Call<'py> {
    py: Python<'py>,
    arrays: Vec<Array>,
    /// The outputs that are PyTorch's.
    tensors: Vec<Bound<'py, PyAny>>,
    fork_delay: ForkDelay<'py>,
}

impl<'py> Call<'py> {
    /// A call with no arrays yet.
    pub fn new(py: Python<'py>) -> Self {
        Self {
            py,
            arrays: Vec::new(),
            tensors: Vec::new(),
            fork_delay: ForkDelay::new(py),
        }
    }

    /// Takes an array that is only read. Error messages call it `name`.
    ///
    /// # Errors
    /// `TypeError` if it is no array, `ValueError` if it is not on the device of those before it,
    /// and `BufferError` if DLPack cannot describe it, as when a tensor requires grad while autograd is on.
    pub fn input(&mut self, name: &str, array: &Bound<'py, PyAny>) -> Result<Array> {
        self.take(name, array, Mutability::ReadOnly)
    }

    /// Takes an array that is written, and perhaps read.
    ///
    /// # Errors
    /// As for [`input`](Self::input), and `ValueError` if it is read-only, as JAX's arrays are.
    pub fn output(&mut self, name: &str, array: &Bound<'py, PyAny>) -> Result<Array> {
        let output = self.take(name, array, Mutability::Writable)?;
        if output.0.export.library == Some(Library::Torch) {
            self.tensors.push(array.clone());
        }
        Ok(output)
    }

    fn take(&mut self, name: &str, object: &Bound<PyAny>, mutability: Mutability) -> Result<Array> {
        let array = Array::new(name, object, mutability)?;
        if let Some(Array(first)) = self.arrays.first()
            && first.place != array.0.place
        {
            let message = format!(
                "`{name}` is on {}, but `{}` is on {}: all arrays must be on one device",
                array.0.place, first.name, first.place
            );
            return Err(PyValueError::new_err(message).into());
        }
        self.arrays.push(Array(array.0.clone()));
        Ok(array)
    }

    /// Runs `work` without the GIL, with a stream of the arrays' device: the emulator, if they are
    /// on the CPU.
    ///
    /// On a GPU that is the current stream of the first output's library, so the work is queued
    /// like the library's own, and a CUDA graph can capture it. If another array's library has
    /// another current stream, the two are ordered both ways. If one has none, as JAX has not, this
    /// waits until the work is done, since that library could otherwise reuse the memory too soon.
    ///
    /// On the emulator, the main thread takes the GIL about every 50 ms to run signal handlers. So
    /// no thread may hold the GIL while it uses that device outside a `run`.
    ///
    /// # Errors
    /// Those of `work`. To an error of Tilery's it adds each array's name, dtype, shape and strides.
    /// If a signal handler raises, as for Ctrl-C, the outputs may be partly written.
    pub fn run<R: Send>(self, work: impl FnOnce(&Stream) -> Result<R> + Send) -> Result<R> {
        let arrays = &self.arrays[..];
        let result = match arrays.first().map_or(Place::Cpu, |array| array.0.place) {
            Place::Gpu(ordinal) => {
                drop(self.fork_delay);
                self.py.detach(|| in_order(ordinal, arrays, work))?
            }
            Place::Cpu => {
                let stream = devices::emulator(self.py).stream()?;
                drop(self.fork_delay);
                let lent = || lend(arrays, &stream, work);
                match self.py.detach(|| signals::handled_during(lent)) {
                    Ok(outcome) => outcome?,
                    Err(raised) => return mark_written(&self.tensors).and(Err(raised))?,
                }
            }
        };
        mark_written(&self.tensors)?;
        Ok(result)
    }
}

fn in_order<R>(
    ordinal: usize,
    arrays: &[Array],
    work: impl FnOnce(&Stream) -> Result<R>,
) -> Result<R> {
    let device = devices::gpu(ordinal)?;
    let (stream, others) = streams(arrays, &device)?;
    for other in &others {
        stream.wait(&other.record()?)?;
    }
    // Work that fails may have queued some of its launches, so the order is kept even then.
    let outcome = lend(arrays, &stream, work);
    if !others.is_empty() {
        let done = stream.record()?;
        others.iter().try_for_each(|other| other.wait(&done))?;
    }
    if arrays.iter().any(|array| array.0.export.stream.is_none()) && !stream.is_capturing()? {
        stream.synchronize()?;
    }
    outcome
}

/// The stream to work on, and the others that it must be ordered with.
fn streams(arrays: &[Array], device: &Device) -> tilery::Result<(Stream, Vec<Stream>)> {
    // SAFETY: each handle is the default stream, or a library's current one on this device and
    // thread. The library holds on to that until this thread makes another current.
    let adopt = |handle| unsafe { Stream::from_raw(device, handle) };
    let handle = |array: &Array| array.0.export.stream.unwrap_or(DEFAULT_STREAM);
    let leader = arrays.iter().min_by_key(|array| {
        let is_input = array.0.mutability == Mutability::ReadOnly;
        (array.0.export.stream.is_none(), is_input)
    });
    let first = leader.map_or(DEFAULT_STREAM, handle);
    let mut handles: Vec<_> = arrays
        .iter()
        .map(handle)
        .filter(|&it| it != first)
        .collect();
    handles.sort_unstable();
    handles.dedup();
    let mut stream = adopt(first)?;
    let mut others = handles
        .into_iter()
        .map(adopt)
        .collect::<Result<Vec<_>, _>>()?;
    if others.is_empty() {
        return Ok((stream, others));
    }
    // A graph takes the work whichever library captures it, and cannot wait for work outside it.
    let mut captured = Vec::new();
    for candidate in [&stream].into_iter().chain(&others) {
        captured.push(candidate.is_capturing()?);
    }
    if captured.contains(&true) {
        let all = [stream].into_iter().chain(others).zip(captured);
        others = all
            .filter_map(|(it, captured)| captured.then_some(it))
            .collect();
        stream = others.remove(0);
    }
    Ok((stream, others))
}

/// Runs `work` while the arrays give views on `stream`.
fn lend<R>(
    arrays: &[Array],
    stream: &Stream,
    work: impl FnOnce(&Stream) -> Result<R>,
) -> Result<R> {
    let _loan = Loan::new(arrays, stream);
    with_stack(STACK_BYTES, || work(stream)).map_err(|error| match error.0 {
        Cause::Tilery(error) => explain(&error, arrays, stream).into(),
        Cause::Python(error) => error.into(),
    })
}

struct Loan<'a>(&'a [Array]);

impl<'a> Loan<'a> {
    fn new(arrays: &'a [Array], stream: &'a Stream) -> Self {
        let loan = Self(arrays);
        loan.mark(std::ptr::from_ref(stream).addr());
        loan
    }

    fn mark(&self, stream: usize) {
        for array in self.0 {
            array.0.running_on.store(stream, Ordering::Relaxed);
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.mark(0);
    }
}

/// The runtime knows views, and the caller knows arguments.
fn explain(error: &tilery::Error, arrays: &[Array], stream: &Stream) -> PyErr {
    let by_name = match error {
        tilery::Error::Overlap { .. } => overlap(arrays, stream),
        _ => None,
    };
    let mut message = by_name.unwrap_or_else(|| error.to_string());
    for array in arrays.iter().take(LISTED) {
        message += &format!("\n  {array:?}");
    }
    if arrays.len() > LISTED {
        message += &format!("\n  and {} more", arrays.len() - LISTED);
    }
    exception(error, message)
}

fn overlap(arrays: &[Array], stream: &Stream) -> Option<String> {
    let is_output = |array: &&Array| array.0.mutability == Mutability::Writable;
    arrays.iter().filter(is_output).find_map(|output| {
        let (name, written) = (&output.0.name, output.bytes(stream)?);
        if written.overlaps_itself() {
            return Some(format!("`{name}` overlaps itself, so it cannot be written"));
        }
        let mut others = arrays.iter().filter(|other| !std::ptr::eq(*other, output));
        let other = others.find(|it| it.bytes(stream).is_some_and(|it| it.overlaps(&written)))?;
        Some(format!(
            "`{name}` overlaps `{}`, so it cannot be written",
            other.0.name
        ))
    })
}
