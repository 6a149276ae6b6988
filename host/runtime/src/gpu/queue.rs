//! CUDA streams, Tilery's or the caller's, and the order between them.
//!
//! Every function here expects the GPU's context to be current.

use super::{Attempt, Current, Gpu, Held, Relaxed};
use crate::{Error, Result};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, result, sys};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A CUDA stream, as buffers remember it.
#[derive(Debug)]
pub(crate) struct Queue {
    /// Valid while the queue is open, which a [`Lease`] guarantees.
    pub handle: sys::CUstream,
    pub keeper: Keeper,
    state: Mutex<State>,
}

/// Who keeps a stream alive.
#[derive(Debug)]
pub(crate) enum Keeper {
    #[cfg_attr(not(feature = "cudarc-0_19"), expect(dead_code))]
    Cudarc(Held<Arc<CudaStream>>),
    /// It serves allocation, and users never see it.
    Queue(Held<Arc<CudaContext>>),
    Caller,
}

#[derive(Debug)]
enum State {
    Open,
    /// The caller may have destroyed the stream. The event follows all of Tilery's work on it,
    /// unless none could be recorded.
    Closed(Option<Mark>),
}

type Mark = Arc<Held<CudaEvent>>;

// SAFETY: the driver's handles are valid on every thread.
unsafe impl Send for Queue {}
// SAFETY: likewise.
unsafe impl Sync for Queue {}

impl Queue {
    pub fn kept(stream: Arc<CudaStream>) -> Arc<Self> {
        let kept = Held::new(stream.context(), stream.clone());
        Self::new(stream.cu_stream(), Keeper::Cudarc(kept))
    }

    /// A stream for Tilery alone. cudarc waits for the whole context before its first stream,
    /// which would spoil a capture.
    pub fn aside(gpu: &Gpu) -> Result<Arc<Self>> {
        let handle = result::stream::create(result::stream::StreamKind::NonBlocking);
        let context = Held::new(&gpu.context, Arc::clone(&gpu.context));
        Ok(Self::new(
            handle.to("make a stream")?,
            Keeper::Queue(context),
        ))
    }

    pub fn new(handle: sys::CUstream, keeper: Keeper) -> Arc<Self> {
        let state = Mutex::new(State::Open);
        Arc::new(Self {
            handle,
            keeper,
            state,
        })
    }

    /// Whether the two are one stream. The driver may give a destroyed stream's handle to another.
    pub fn is(&self, other: &Self) -> bool {
        let both_kept = self.is_kept() && other.is_kept();
        std::ptr::eq(self, other) || both_kept && self.handle == other.handle
    }

    /// Whether it is the context's default stream, whose handles no other stream can get.
    fn is_legacy(&self) -> bool {
        matches!(self.handle.addr(), 0 | 1)
    }

    fn is_kept(&self) -> bool {
        !matches!(self.keeper, Keeper::Caller)
    }

    #[cfg(feature = "cudarc-0_19")]
    pub fn cudarc(&self) -> Option<&Arc<CudaStream>> {
        match &self.keeper {
            Keeper::Cudarc(stream) => Some(stream),
            _ => None,
        }
    }

    /// The graph that the caller is capturing this open queue into.
    pub fn capture(&self) -> Result<Option<sys::CUgraph>> {
        let mut status = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let (mut graph, none) = (null_mut(), null_mut::<()>());
        let (id, nodes, count) = (none.cast(), none.cast(), none.cast());
        // SAFETY: the stream is alive, and all outputs but the status are optional.
        let answer = unsafe {
            sys::cuStreamGetCaptureInfo_v2(self.handle, &mut status, id, &mut graph, nodes, count)
        };
        // The legacy stream is never captured, but answers so while a stream that blocks it is.
        if answer == sys::CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT {
            return Ok(None);
        }
        answer.to("ask whether a stream is being captured")?;
        match status {
            sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE => Ok(None),
            sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE => Ok(Some(graph)),
            _ => Err(Error::Capture(
                "an earlier error has spoilt this stream's capture: end the capture".into(),
            )),
        }
    }

    /// An event that follows Tilery's work on this queue so far; `None` if that is done.
    pub fn mark(&self, gpu: &Gpu) -> Result<Option<Mark>> {
        match &*self.state() {
            State::Open => self.record(gpu).map(Some),
            State::Closed(Some(mark)) => Ok(Some(mark.clone())),
            State::Closed(None) => {
                result::ctx::synchronize().to("order two streams")?;
                Ok(None)
            }
        }
    }

    fn record(&self, gpu: &Gpu) -> Result<Mark> {
        if self.capture()?.is_some() {
            return Err(Error::Capture(
                "a buffer was last used on a stream that is being captured now, so no other \
                 stream can wait for it: use it there, or after the capture"
                    .into(),
            ));
        }
        let event = gpu.record(self.handle, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Arc::new(event))
    }

    /// Makes later work on this open queue wait for the work so far on `other`.
    pub fn follow(&self, other: &Self, gpu: &Gpu) -> Result<()> {
        match self.is(other) || self.is_legacy() && other.is_legacy() {
            true => Ok(()),
            false => (other.mark(gpu)?).map_or(Ok(()), |mark| self.wait(&mark)),
        }
    }

    /// The same for a queue that is being captured, which cannot wait for work outside its graph.
    /// So the host waits.
    pub fn follow_on_host(&self, other: &Self, gpu: &Gpu) -> Result<()> {
        if self.handle == other.handle && matches!(*other.state(), State::Open) {
            return Ok(());
        }
        let _relaxed = Relaxed::enter()?;
        (other.mark(gpu)?).map_or(Ok(()), |mark| mark.synchronize().to("order two streams"))
    }

    /// Makes later work on this open queue wait for `event`.
    pub fn wait(&self, event: &CudaEvent) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        unsafe { sys::cuStreamWaitEvent(self.handle, event.cu_event(), 0) }.to("wait for an event")
    }

    /// Waits for the work on this open queue.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamSynchronize(self.handle) }.to("finish the queued work")
    }

    /// Runs `work` while the queue stays open, unless it is closed or being captured.
    pub fn if_running<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let state = self.state();
        (matches!(*state, State::Open) && matches!(self.capture(), Ok(None))).then(work)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Keeper::Queue(context) = &self.keeper
            && let Ok(_current) = Current::enter(context)
        {
            // SAFETY: nothing else has the handle, and the driver lets queued work finish.
            _ = unsafe { sys::cuStreamDestroy_v2(self.handle) };
        }
    }
}

/// The right to queue work. When it ends, buffers stop using a stream that only the caller keeps.
#[derive(Debug)]
pub(crate) struct Lease {
    pub queue: Arc<Queue>,
    pub device: crate::Device,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let remembered = Arc::strong_count(&self.queue) > 1;
        if let (false, true, Some(gpu)) = (self.queue.is_kept(), remembered, &self.device.0.gpu) {
            let mut state = self.queue.state();
            let mark = gpu.enter().and_then(|_current| self.queue.record(gpu));
            *state = State::Closed(mark.ok());
        }
    }
}
