//! `tilery roundtrip`: runs the `ldmatrix` round trips, if they were built in.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Roundtrip {
    /// Where to run [default: TILERY_DEVICE, else the GPU if there is one]
    #[arg(long, value_parser = ["gpu", "emulator"], ignore_case = true)]
    device: Option<String>,
}

impl Roundtrip {
    #[cfg(feature = "roundtrip")]
    pub fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let device = self.device.as_deref().map(str::parse).transpose()?;
        tilery_roundtrip::host::run(device, out)
    }

    #[cfg(not(feature = "roundtrip"))]
    pub fn run(&self, _: &mut dyn Write) -> Result<ExitCode> {
        let origin = super::new::Source::of_this_command().install_arguments()?;
        anyhow::bail!(
            "this copy of `tilery` was built without the round trips, which need rust-src\n  \
             help: run `cargo install {origin} --features roundtrip`"
        )
    }
}
