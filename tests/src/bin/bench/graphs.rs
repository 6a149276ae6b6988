//! Timing calls in CUDA graphs, for work that is shorter than the host's time to queue it.

use crate::harness::median;
use anyhow::{Context as _, Result};
use cudarc::driver::{CudaGraph, sys};
use std::time::Duration;
use tilery::Stream;

/// A graph's calls go through at least this many bytes of different matrices: four times an L2.
pub const COLD_BYTES: usize = 200 << 20;

/// The graph of what `call` queues on `stream` for each number below `calls`.
pub fn capture(
    stream: &Stream,
    calls: usize,
    call: impl FnMut(usize) -> Result<()>,
) -> Result<CudaGraph> {
    let cuda = tilery::cudarc_0_19::stream_of(stream).context("graphs need a GPU")?;
    cuda.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
    let called = (0..calls).try_for_each(call);
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = cuda.end_capture(flags);
    called?;
    graph?.context("nothing was captured")
}

/// The median time of one of the `calls` in each graph. They take turns, after one to warm up.
pub fn time<const N: usize>(
    stream: &Stream,
    calls: usize,
    graphs: &[CudaGraph; N],
) -> Result<[Duration; N]> {
    let turns = if N == 1 { 3 } else { 9 };
    let mut events = Vec::new();
    for graph in graphs.iter().cycle().take(N * (turns + 1)) {
        events.push(stream.record()?);
        graph.launch()?;
    }
    events.push(stream.record()?);
    let times = events[N..].windows(2).map(|pair| pair[1].since(&pair[0]));
    let times = tilery::Result::<Vec<_>>::from_iter(times)?;
    let own = |side: usize| median(times[side..].iter().step_by(N).copied().collect());
    Ok(std::array::from_fn(|side| own(side) / calls as u32))
}
