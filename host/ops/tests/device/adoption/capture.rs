//! Work on a stream that the caller is capturing.

use super::{filled, gpu, raw};
use std::ptr::null_mut;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;
use tilery::cudarc_0_19::cudarc::driver::{CudaContext, result, sys};
use tilery::{Device, Error, Result, Stream, cudarc_0_19};
use tilery_ops::{Indices, copy, gather, gemm};

/// This is as strict with one thread as the global mode, and spares the other tests.
const MODE: sys::CUstreamCaptureMode =
    sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;

#[test]
fn the_callers_graph_holds_first_launches_and_their_workspace() -> Result<()> {
    let Some(_device) = gpu()? else { return Ok(()) };
    // Waiting for a whole context spoils its captures, and other tests do that to the primary one.
    let context = CudaContext::new_non_primary(0, 0).unwrap();
    let device = cudarc_0_19::device_from(context.clone())?;
    let (own, owner) = (device.stream()?, context.new_stream().unwrap());
    let [a, c, turned, picked] =
        [1.0, 0.0, 0.0, 0.0].map(|value| filled(&own, 99 * 99, value).unwrap());
    let [matrix, product, turned, rows] =
        [&a, &c, &turned, &picked].map(|buffer| raw(buffer, [99, 99]).unwrap());
    let indices = Indices::new(&own, &[7; 99])?;
    let handle = owner.cu_stream();
    // SAFETY: `owner` outlives all of them.
    let stream = || unsafe { Stream::from_raw(&device, handle.expose_provenance()) };
    let kept = stream()?;
    let earlier = kept.zeros::<u8>(64)?;

    owner.begin_capture(MODE).unwrap();
    assert!(kept.is_capturing()? && !own.is_capturing()?);
    gemm(&stream()?, 1.0, matrix, matrix, 1.0, product)?;
    copy(&stream()?, product.transpose()?, turned)?;
    gather(&stream()?, turned, 0, &indices, rows)?;
    assert!(matches!(kept.upload(&[1u8]), Err(Error::Capture(_))));
    assert!(matches!(kept.download(&a), Err(Error::Capture(_))));
    drop((indices, earlier));
    let mut graph = null_mut();
    // SAFETY: each handle is used only while it lives, and the buffers outlive the graph.
    unsafe {
        let captured = result::stream::end_capture(handle).unwrap();
        sys::cuGraphInstantiateWithFlags(&mut graph, captured, 0)
            .result()
            .unwrap();
        result::graph::destroy(captured).unwrap();
        assert!(own.download(&picked)?.iter().all(|x| x.to_f32() == 0.0));
        for round in 1..=3 {
            // These would take the workspace's and the indices' memory, if it had been freed.
            let others = [792, 21_000, 64_000].map(|len| own.upload(&vec![0xffu8; len]).unwrap());
            result::graph::launch(graph, handle).unwrap();
            owner.synchronize().unwrap();
            let expected = 99.0 * round as f32;
            assert!(
                own.download(&picked)?
                    .iter()
                    .all(|x| x.to_f32() == expected)
            );
            for other in others {
                assert!(own.download(&other)?.iter().all(|&byte| byte == 0xff));
            }
        }
        result::graph::exec_destroy(graph).unwrap();
    }
    own.synchronize()
}

#[test]
fn a_device_that_only_a_graph_kept_is_closed_outside_later_captures() -> Result<()> {
    let Some(_device) = gpu()? else { return Ok(()) };
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let open = || -> Result<_> {
        let context = CudaContext::new_non_primary(0, 0).unwrap();
        let owner = context.new_stream().unwrap();
        let stream = cudarc_0_19::stream_from(&cudarc_0_19::device_from(context)?, owner.clone())?;
        Ok((owner, stream))
    };
    let [(old_owner, old), (owner, stream)] = [open()?, open()?];
    let old_context = Arc::downgrade(old_owner.context());
    let (src, dst) = (filled(&old, 64, 1.0)?, filled(&old, 64, 0.0)?);
    old_owner.begin_capture(MODE).unwrap();
    copy(&old, src.view(&[8, 8])?.transpose()?, dst.view(&[8, 8])?)?;
    let old_graph = old_owner.end_capture(flags).unwrap();
    drop((src, dst, old, old_owner));
    drop(old_graph);
    // The driver gives up a graph's buffers on a thread of its own.
    let pause = || sleep(Duration::from_millis(100));
    pause();

    owner.begin_capture(MODE).unwrap();
    let buffer = stream.scratch::<u8>(64)?;
    stream.memset(&buffer, 7)?;
    let graph = owner.end_capture(flags).unwrap().unwrap();
    graph.launch().unwrap();
    assert_eq!(stream.download(&buffer)?, [7; 64]);

    for _ in 0..300 {
        Device::gpu(0)?;
        if old_context.strong_count() == 0 {
            return Ok(());
        }
        pause();
    }
    panic!("making a device did not close the one that was left over");
}
