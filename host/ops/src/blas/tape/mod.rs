//! Records calls, and runs their adjoints backwards.

mod adjoints;
mod values;

use super::Real;
use std::fmt;
use tilery::{Buffer, Error, Result, Stream, View};
use values::{Value, Values};

/// Runs BLAS calls, and remembers how to differentiate them.
///
/// A buffer is *active* if the tape has a gradient buffer for it. The gradient of a view is then the
/// same view of that buffer. Every other buffer is a constant, even one that a call writes, so make
/// intermediate results active too. Between recording a call and [`backward`](Self::backward),
/// write its arguments only through the tape.
pub struct Tape<'a, T> {
    stream: &'a Stream,
    active: Vec<(&'a Buffer<T>, &'a Buffer<T>)>,
    values: Values<'a, T>,
    /// The steps of each call's adjoint.
    adjoints: Vec<Vec<AdjointStep<'a, T>>>,
}

/// One call that [`Tape::backward`] makes. It prints as `ger into dA`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The recorded call whose adjoint it is part of, counted from 0.
    pub recorded: usize,
    /// The routine that it calls.
    pub routine: &'static str,
    /// What it writes: `d` and the name of an argument of the recorded call, or `scratch`.
    pub target: &'static str,
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} into {}", self.routine, self.target)
    }
}

type Work<'a, T> = Box<dyn Fn(&Stream, &Values<'a, T>) -> Result<()> + 'a>;

struct AdjointStep<'a, T> {
    /// The routine and target of each call that `work` makes.
    calls: Vec<(&'static str, &'static str)>,
    work: Work<'a, T>,
}

/// The adjoint of the call that is being recorded.
struct Adjoint<'t, 'a, T> {
    active: &'t [(&'a Buffer<T>, &'a Buffer<T>)],
    values: &'t mut Values<'a, T>,
    steps: Vec<AdjointStep<'a, T>>,
}

impl<'a, T: Real> Tape<'a, T> {
    /// An empty tape. `active` pairs each active buffer with the one for its gradient.
    ///
    /// # Errors
    /// If a pair differs in length, two buffers share memory, one is on another device, or a
    /// gradient is read-only.
    pub fn new(stream: &'a Stream, active: &[(&'a Buffer<T>, &'a Buffer<T>)]) -> Result<Self> {
        let all = Vec::from_iter(active.iter().flat_map(|&(value, of)| [value, of]));
        for (index, &buffer) in all.iter().enumerate() {
            if buffer.device() != stream.device() {
                return Err(Error::WrongDevice("a buffer"));
            }
            if all[..index]
                .iter()
                .any(|&seen| View::from(seen).overlaps(&buffer.into()))
            {
                return Err(Error::Overlap(format!(
                    "pair {} names a buffer a second time: each needs a gradient of its own",
                    index / 2
                )));
            }
        }
        if let Some((value, gradient)) = active.iter().find(|(a, b)| a.len() != b.len()) {
            return Err(Error::Shape(format!(
                "a buffer of {} elements has a gradient of {}",
                value.len(),
                gradient.len()
            )));
        }
        for &(_, gradient) in active {
            stream.check_views("a gradient", &[], gradient.into())?;
        }
        Ok(Self {
            stream,
            active: active.to_vec(),
            values: Values::default(),
            adjoints: Vec::new(),
        })
    }

    /// The calls that [`backward`](Self::backward) makes, in order.
    pub fn calls(&self) -> Vec<Call> {
        let adjoints = self.adjoints.iter().enumerate().rev();
        let calls = adjoints.flat_map(|(recorded, steps)| {
            let calls = steps.iter().flat_map(|step| &step.calls);
            calls.map(move |&(routine, target)| Call {
                recorded,
                routine,
                target,
            })
        });
        calls.collect()
    }

    /// How many elements it has saved from being overwritten.
    pub fn saved(&self) -> usize {
        self.values.saved()
    }

    /// Queues the adjoints, last call first. Before it, the gradient buffers hold the derivatives
    /// of some number by the values at the end of the tape; after it, by those at the start. So an
    /// input's gradient is added to. It may run again, on new gradients.
    ///
    /// # Errors
    /// If there is no room for scratch memory. The gradients are then part-way.
    pub fn backward(&self) -> Result<()> {
        let mut steps = self.adjoints.iter().rev().flatten();
        steps.try_for_each(|step| (step.work)(self.stream, &self.values))
    }

    /// Runs `forward`, which reads `inputs` and writes `output`. If that is active, `adjoint` gets
    /// its gradient. A failure leaves the tape as it was.
    fn record(
        &mut self,
        inputs: &[Option<View<'a, T>>],
        output: View<'a, T>,
        forward: impl FnOnce(&Stream) -> Result<()>,
        adjoint: impl FnOnce(&mut Adjoint<'_, 'a, T>, View<'a, T>) -> Result<()>,
    ) -> Result<()> {
        for view in inputs.iter().flatten().chain([&output]) {
            if self
                .active
                .iter()
                .any(|(_, of)| view.overlaps(&(*of).into()))
            {
                return Err(Error::Overlap(format!(
                    "the view {view} is in a gradient's buffer, which the backward pass overwrites"
                )));
            }
        }
        let mark = self.values.len();
        let attempt = || -> Result<()> {
            let mut builder = Adjoint {
                active: &self.active,
                values: &mut self.values,
                steps: Vec::new(),
            };
            if let Some(gradient) = builder.gradient(output)? {
                adjoint(&mut builder, gradient)?;
            }
            let steps = builder.steps;
            let copies = self.values.copy_overlapping(self.stream, output)?;
            forward(self.stream)?;
            self.values.keep(copies);
            self.adjoints.push(steps);
            Ok(())
        };
        attempt().inspect_err(|_| self.values.truncate(mark))
    }
}

impl<'a, T: Real> Adjoint<'_, 'a, T> {
    /// The gradient of `view`, if that is active and has elements.
    fn gradient(&self, view: View<'a, T>) -> Result<Option<View<'a, T>>> {
        let mut active = self.active.iter();
        let Some(&(value, buffer)) = active.find(|(value, _)| view.overlaps(&(*value).into()))
        else {
            return Ok(None);
        };
        // Adopted memory may be viewed through another buffer than the active one.
        let offset =
            view.address().wrapping_sub(View::from(value).address()) as usize / size_of::<T>();
        let strides: Option<Vec<_>> = (0..view.rank()).map(|axis| view.stride(axis)).collect();
        match strides {
            Some(strides) if !view.overlaps_itself() => {
                (buffer.strided(offset, view.shape(), &strides)).map(Some)
            }
            _ => Err(Error::Overlap(format!(
                "the active view {view} repeats elements or has a nested axis, so its gradient \
                 cannot be written: copy it first"
            ))),
        }
    }

    /// What `view` holds now, for a step to read later.
    fn value(&mut self, view: View<'a, T>) -> Value {
        self.values.watch(view)
    }

    fn step(
        &mut self,
        calls: &[(&'static str, &'static str)],
        work: impl Fn(&Stream, &Values<'a, T>) -> Result<()> + 'a,
    ) {
        let (calls, work) = (calls.to_vec(), Box::new(work));
        self.steps.push(AdjointStep { calls, work });
    }
}

impl<T> fmt::Debug for Tape<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tape({} calls)", self.adjoints.len())
    }
}
