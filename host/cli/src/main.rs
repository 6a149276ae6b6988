//! The `tilery` command.

mod commands;
mod copy;
mod input;
#[cfg(test)]
mod listing;
mod picture;
mod records;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Starts projects of GPU kernels, and calculates and draws their layouts.
#[derive(Parser)]
#[command(name = "tilery", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    // This stream drops colours unless it is a terminal.
    let mut out = anstream::stdout().lock();
    let status = command.run(&mut out);
    match status.and_then(|status| Ok(out.flush().map(|()| status)?)) {
        Ok(status) => status,
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
