//! The workspace's chores, run as `cargo xtask COMMAND`.

mod api;
mod bundle;
mod kernels;
mod outside;
mod sass;
mod setup;
mod twin;
mod workspace;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use std::process::ExitCode;
use tilery_build::__private::Driver;
use tilery_layout::Arch;
use tilery_skip::Summary;
use workspace::{Workspace, cargo, run};

/// Tilery's chores. Each installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install rust-src, and NVIDIA's ptxas, cuobjdump and nvdisasm
    Setup,
    /// Write every kernel's PTX to target/ptx/<ARCH>
    BuildPtx {
        /// The architecture; kernels that need a later one are skipped
        #[arg(long, default_value = "sm_80", value_parser = parse_arch)]
        arch: Arch,
    },
    /// Run the ldmatrix round trips, on the GPU if there is one and else on the emulator
    Roundtrip {
        /// For the program, such as `--device gpu` or `--device emulator`
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run all tests on the emulator, and the device tests on the GPU too if there is one
    Test {
        /// For the test programs, such as a filter or `--nocapture`
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Assemble every kernel, and check its instructions, stack and spills
    Sass,
    /// Hold the SASS of examples/layout-only to that of its hand-written twin
    Twin,
    /// Write target/bundle, whose programs run on a machine with a GPU and no Rust
    Bundle,
    /// Check formatting, and run clippy for the host and for the GPU
    Lint,
    /// Build the public crates' docs as docs.rs does, and fail on a warning
    Docs,
    /// Compare the public API with its listings in api/
    Api {
        /// Rewrite the listings instead
        #[arg(long)]
        update: bool,
    },
    /// Install and use Tilery outside the checkout, from its packages and from git
    Outside {
        /// Also build the big kernel crates from their packages, and test the build on the newest Rust
        #[arg(long)]
        all_kernels: bool,
    },
}

fn main() -> ExitCode {
    perform(Task::parse()).unwrap_or_else(|error| {
        let message = format!("{error:#}");
        eprintln!("error: {}", message.trim_start_matches("error: "));
        ExitCode::FAILURE
    })
}

fn perform(task: Task) -> Result<ExitCode> {
    let rust_src = setup::rust_src()?;
    match task {
        Task::Setup => {
            println!("rust-src:   {}", rust_src.display());
            println!("CUDA tools: {}", setup::cuda_tools()?.display());
        }
        Task::BuildPtx { arch } => kernels::write_ptx(&Workspace::load()?, arch)?,
        Task::Roundtrip { arguments } => return roundtrip(&arguments),
        Task::Test { arguments } => test(&arguments)?,
        Task::Sass => sass::check(&Workspace::load()?, &setup::cuda_tools()?)?,
        Task::Twin => twin::check(&Workspace::load()?, &setup::cuda_tools()?)?,
        Task::Bundle => bundle::write(&Workspace::load()?)?,
        Task::Lint => lint(&Workspace::load()?)?,
        Task::Docs => api::check_docs(&Workspace::load()?)?,
        Task::Api { update } => api::compare(&Workspace::load()?, update)?,
        Task::Outside { all_kernels } => outside::check(&Workspace::load()?, all_kernels)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn parse_arch(name: &str) -> Result<Arch> {
    Arch::from_name(name).ok_or_else(|| {
        let names: Vec<&str> = Arch::ALL.iter().map(|arch| arch.name()).collect();
        anyhow!("the architectures are {}", names.join(", "))
    })
}

/// The program has the last word, so a failure adds nothing to its output.
fn roundtrip(arguments: &[String]) -> Result<ExitCode> {
    // The command holds no other kernels, so it is the quickest to build.
    let built = workspace::executables("build", &["--package=tilery-cli", "--features=roundtrip"])?;
    let mut program = std::process::Command::new(&built[0].path);
    let status = program.arg("roundtrip").args(arguments).status()?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

fn test(arguments: &[String]) -> Result<()> {
    let gpu = Driver::load().and_then(|driver| driver.gpus().map(drop));
    let gpu = gpu.map_err(anyhow::Error::msg);
    if std::env::var("TILERY_DEVICE").is_ok_and(|device| device == "gpu")
        && let Err(absence) = gpu
    {
        return Err(absence.context("TILERY_DEVICE asks for a GPU"));
    }
    let mut path: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    match setup::cuda_tools() {
        Ok(tools) => path.insert(0, tools),
        Err(error) => eprintln!("warning: the tests that need ptxas may be skipped: {error:#}"),
    }
    let path = std::env::join_paths(path)?;
    let test_on = |device: &str, targets: &[&str]| -> Result<Summary> {
        let mut cargo = cargo("test");
        cargo.args(["--workspace", "--no-fail-fast"]).args(targets);
        cargo.arg("--").args(arguments);
        cargo.env("PATH", &path).env("TILERY_DEVICE", device);
        let mut summary = Summary::default();
        summary.run(&mut cargo).context("cannot run `cargo test`")?;
        Ok(summary)
    };
    let emulated = test_on("emulator", &[])?;
    let on_gpu = match gpu {
        Ok(()) if emulated.failed > 0 => Err(anyhow!("tests failed on the emulator")),
        Ok(()) => Ok(test_on("gpu", &["--test=device"])?),
        Err(absence) => Err(absence),
    };
    println!("On the emulator:\n{emulated}");
    match &on_gpu {
        Ok(summary) => println!("On the GPU:\n{summary}"),
        Err(reason) => println!("skipped: the device tests on a GPU: {reason:#}"),
    }
    let failed = emulated.failed + on_gpu.map_or(0, |summary| summary.failed);
    ensure!(failed == 0, "`cargo test` failed");
    Ok(())
}

fn lint(workspace: &Workspace) -> Result<()> {
    run(cargo("fmt").args(["--all", "--check"]))?;
    run(cargo("clippy").args(["--workspace", "--all-targets", "--", "-Dwarnings"]))?;
    // The workspace's tests turn on a feature that most users leave off.
    run(cargo("clippy").args(["--package=tilery", "--", "-Dwarnings"]))?;

    let target_dir = workspace.target.join("tilery");
    let toolchain = setup::toolchain()?;
    let clippy = tilery_build::__private::device_cargo(&toolchain, "clippy", [], &target_dir);
    let mut clippy = clippy.map_err(anyhow::Error::msg)?;
    clippy.current_dir(workspace::root());
    clippy.args(["--lib", "--package=tilery-device"]);
    for package in workspace.kernel_crates() {
        clippy.args(["--package", &package.name]);
    }
    run(clippy.args(["--", "-Dwarnings", "--cfg=tilery_entries"]))
}
