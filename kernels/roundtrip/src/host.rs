//! The fourteen `ldmatrix` round trips, and how the host checks one.

use crate as kernels;
use anyhow::{Result, bail};
use std::io::Write;
use std::prelude::rust_2024::*;
use std::process::ExitCode;
use std::{format, vec};
use tilery::{Device, DeviceKind, Kernel, Stream};
use tilery_device::{Global, GlobalMut, StaticLayout};

const ELEMENTS: u16 = 1024;
/// No input has this value.
const POISON: u16 = 0xDEAD;

/// One round trip.
pub struct Case {
    /// The kernel, its layout and its atom.
    pub title: String,
    check: Box<Check>,
}

type Check = dyn Fn(&Stream) -> Result<()>;

impl Case {
    fn new<From: StaticLayout, L: StaticLayout>(
        kernel: Kernel<(Global<u16, From>, GlobalMut<u16, L>)>,
        atom: &str,
    ) -> Self {
        let check = move |stream: &Stream| {
            let input = Vec::from_iter(0..ELEMENTS);
            let src = stream.upload(&input)?;
            let dst = stream.upload(&[POISON; ELEMENTS as usize])?;
            stream.launch(kernel, 1, (&src, &dst))?;
            // Every layout here is compact, so a smaller one must leave the rest poisoned.
            for (index, found) in (0..).zip(stream.download(&dst)?) {
                let copied = i64::from(index) < L::LAYOUT.size();
                let expected = if copied { index } else { POISON };
                if found != expected {
                    bail!("element {index} is {found}, not {expected}");
                }
            }
            Ok(())
        };
        Self {
            title: format!("{:18} {:22} {atom:18}", kernel.name(), L::LAYOUT),
            check: Box::new(check),
        }
    }

    /// Runs the kernel, and compares every element of a poisoned output.
    pub fn check(&self, stream: &Stream) -> Result<()> {
        (self.check)(stream)
    }
}

/// All the round trips.
pub fn cases() -> Vec<Case> {
    vec![
        Case::new(kernels::bare_x1(), "ldmatrix.x1"),
        Case::new(kernels::bare_x2(), "ldmatrix.x2"),
        Case::new(kernels::bare_x4(), "ldmatrix.x4"),
        Case::new(kernels::interleaved_x1(), "ldmatrix.x1"),
        Case::new(kernels::interleaved_x2(), "ldmatrix.x2"),
        Case::new(kernels::interleaved_x4(), "ldmatrix.x4"),
        Case::new(kernels::interleaved_plain(), "universal.b16"),
        Case::new(kernels::square_x1(), "ldmatrix.x1"),
        Case::new(kernels::square_x2(), "ldmatrix.x2"),
        Case::new(kernels::square_x4(), "ldmatrix.x4"),
        Case::new(kernels::square_plain(), "universal.b16"),
        Case::new(kernels::transposed_x1(), "ldmatrix.x1.trans"),
        Case::new(kernels::transposed_x2(), "ldmatrix.x2.trans"),
        Case::new(kernels::transposed_x4(), "ldmatrix.x4.trans"),
    ]
}

/// Runs them all on `device`, or else on the default one, and writes a line for each.
pub fn run(device: Option<DeviceKind>, out: &mut dyn Write) -> Result<ExitCode> {
    let device = device.map_or_else(Device::new, Device::open)?;
    writeln!(out, "device: {device}")?;
    let stream = device.stream()?;
    let (mut passed, mut failed) = (0, 0);
    for case in cases() {
        match case.check(&stream) {
            Ok(()) => {
                writeln!(out, "{} ok", case.title)?;
                passed += 1;
            }
            Err(error) => {
                writeln!(out, "{} FAILED: {error}", case.title)?;
                failed += 1;
            }
        }
    }
    writeln!(out, "{passed} passed, {failed} failed")?;
    Ok(ExitCode::from(u8::from(failed > 0)))
}
