//! Tests of the device API that run on whichever device `TILERY_DEVICE` names.

mod atomics;
mod atoms;
mod dependent;
mod derived;
mod examples;
mod families;
mod fragments;
mod fused_examples;
mod groups;
mod launch;
mod layer_examples;
mod lines;
mod math;
mod matrix;
mod mma;
mod narrow;
mod offsets;
mod pitfalls;
mod reshaped;
mod roundtrip;
mod stages;
mod suggested;
mod teams;
mod tma;

use tilery::{Device, DeviceKind, Error, FaultKind, Stream};

fn stream() -> Stream {
    Device::new().unwrap().stream().unwrap()
}

/// Whether the device can run `kernel`. If not, the test says that it skipped it.
fn can_run<P>(stream: &Stream, kernel: &tilery::Kernel<P>) -> bool {
    let runs = stream.device().arch().includes(kernel.config().arch);
    if !runs {
        tilery_skip::skip!("{} needs {}", kernel.name(), kernel.config().arch);
    }
    runs
}

/// For planted faults, which would hang a GPU or spoil it for the other tests.
fn emulator() -> Stream {
    Device::open(DeviceKind::Emulator)
        .unwrap()
        .stream()
        .unwrap()
}

/// Checks a fault's kind, a part of its message, and a part of the line of `kernels` that it blames.
#[track_caller]
fn assert_fault(
    outcome: tilery::Result<()>,
    kind: FaultKind,
    kernels: &str,
    source: &str,
    message: &str,
) {
    let Err(Error::Fault(fault)) = outcome else {
        panic!("{outcome:?}");
    };
    let line = kernels.lines().nth(fault.line().line as usize - 1);
    assert_eq!(fault.kind(), kind, "{fault}");
    assert!(line.is_some_and(|line| line.contains(source)), "{fault}");
    assert!(fault.to_string().contains(message), "{fault}");
}
