//! Runs the `ldmatrix` round trips.

use clap::Parser;
use std::process::ExitCode;
use tilery::DeviceKind;

/// Copies 1024 values global → shared → registers → global in fourteen ways, and checks each.
#[derive(Parser)]
struct Options {
    /// `gpu` or `emulator` [default: TILERY_DEVICE, else the GPU if there is one]
    #[arg(long)]
    device: Option<DeviceKind>,
}

fn main() -> ExitCode {
    let device = Options::parse().device;
    tilery_roundtrip::host::run(device, &mut std::io::stdout()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
