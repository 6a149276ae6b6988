//! `tilery doctor`: what building and running kernels needs, and how to mend each lack.

use std::env;
use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use tilery_build::__private::{Driver, NEWEST_TESTED, Toolchain, host_cargo, series, use_tested};

const OLDEST_RUST: &str = env!("CARGO_PKG_RUST_VERSION");
const OLDEST_CUDA: [i32; 2] = [12, 0];
const OLDEST_GPU: [i32; 2] = [7, 5];

const INSTALL_DRIVER: &str = "install NVIDIA's driver, release 525 or later, and reboot: on Ubuntu, \
    `sudo ubuntu-drivers install`. Start a container with `docker run --gpus all`";

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 1 if kernels cannot be built, or cannot run on the device that a \
                  program would take. With no GPU, that is the emulator unless TILERY_DEVICE=gpu."
)]
pub struct Doctor {}

struct Lack {
    problem: String,
    cure: String,
}

/// What was found, or else what is lacking.
type Finding = Result<String, Lack>;

fn lack<T>(problem: impl ToString, cure: impl ToString) -> Result<T, Lack> {
    Err(Lack {
        problem: problem.to_string(),
        cure: cure.to_string(),
    })
}

impl Doctor {
    pub fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let driver = Driver::load();
        let toolchain = Toolchain::find();
        let has_tools = report(out, "compiler", compiler(&toolchain))?
            & report(out, "rust-src", rust_src(&toolchain))?;
        let builds = match &toolchain {
            Ok(toolchain) if has_tools => report(out, "kernel", kernel(toolchain))?,
            _ => false,
        };
        let has_gpu = report(out, "driver", cuda(&driver))? & report(out, "GPU", gpus(&driver))?;
        let wanted = env::var("TILERY_DEVICE").unwrap_or_default();
        let wants = |device| wanted.trim().eq_ignore_ascii_case(device);
        let (usable, verdict) = match () {
            () if !builds => (false, "Kernels cannot be built here yet."),
            () if wants("emulator") => {
                (true, "Kernels run on the emulator, as TILERY_DEVICE says.")
            }
            () if !wants("") && !wants("gpu") => (false, "TILERY_DEVICE must be gpu or emulator."),
            () if has_gpu => (true, "Kernels can be built, and run on the GPU."),
            () if wants("gpu") => (false, "TILERY_DEVICE asks for a GPU, and none can be used."),
            // A program takes any GPU that the driver sees, even one that it cannot use.
            () if driver.is_ok_and(|driver| driver.gpus().is_ok()) => (
                false,
                "Kernels cannot run on this GPU yet. Meanwhile, set TILERY_DEVICE=emulator.",
            ),
            () => (true, "Kernels can be built, and run on the emulator."),
        };
        writeln!(out, "\n{verdict}")?;
        Ok(ExitCode::from(u8::from(!usable)))
    }
}

/// Writes a finding, and returns whether it is good.
fn report(out: &mut dyn Write, subject: &str, finding: Finding) -> Result<bool> {
    match &finding {
        Ok(found) => writeln!(out, "ok       {subject:9} {found}")?,
        Err(Lack { problem, cure }) => {
            let lines = format!("{problem}\nhelp: {cure}").replace('\n', &format!("\n{:19}", ""));
            writeln!(out, "lacking  {subject:9} {lines}")?;
        }
    }
    Ok(finding.is_ok())
}

fn has_rustup() -> bool {
    Command::new("rustup").arg("--version").output().is_ok()
}

fn compiler(toolchain: &Result<Toolchain, String>) -> Finding {
    let cure = || match has_rustup() {
        true => "run `rustup update stable && rustup default stable`".to_owned(),
        false => format!(
            "install Rust {OLDEST_RUST} or later: \
             `curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh`"
        ),
    };
    let toolchain = toolchain
        .as_ref()
        .or_else(|error| match error.rsplit_once("\nhelp: ") {
            Some((_, help)) if error.contains("TILERY_TOOLCHAIN") => lack(first_line(error), help),
            _ => lack(first_line(error), cure()),
        })?;
    let release = &toolchain.release;
    if series(release) < series(OLDEST_RUST) {
        return lack(
            format!("rustc {release} is older than {OLDEST_RUST}"),
            cure(),
        );
    }
    Ok(match toolchain.is_tested() {
        true => format!("rustc {release}"),
        false => format!("rustc {release}; the newest that was tested is {NEWEST_TESTED}"),
    })
}

fn rust_src(toolchain: &Result<Toolchain, String>) -> Finding {
    let Ok(toolchain) = toolchain else {
        return lack(
            "none can be found without the compiler",
            "mend the compiler",
        );
    };
    let error = match toolchain.rust_src() {
        Ok(library) => return Ok(library.display().to_string()),
        Err(error) => error,
    };
    let cure = match error.rsplit_once("\nhelp: ") {
        None => "mend the compiler, then run `rustup component add rust-src`",
        Some((_, help)) if help.contains("`rustup") && !has_rustup() => {
            "install the package `rust-src` as you did Rust, such as by `sudo apt install rust-src` \
             or `conda install rust-src`, or set TILERY_RUST_SRC to its `library` folder"
        }
        Some((_, help)) => help,
    };
    lack(first_line(&error), cure)
}

fn kernel(toolchain: &Toolchain) -> Finding {
    eprintln!("Building a small kernel, which takes about a minute");
    let Err(error) = build_trial() else {
        return Ok("that of `tilery new` builds".into());
    };
    let cure = match toolchain.is_tested() {
        true => {
            "mend what cargo says above; a first build needs the network, to fetch crates".into()
        }
        false => use_tested(),
    };
    lack(
        format!("that of `tilery new` does not build\n{error:#}"),
        cure,
    )
}

fn build_trial() -> Result<()> {
    let folder = tempfile::Builder::new()
        .prefix("tilery-doctor-")
        .tempdir()?;
    let manifest = super::new::write_trial(folder.path())?;
    // It runs here, so that this folder's toolchain and configuration apply.
    let mut cargo = Command::new(host_cargo());
    cargo
        .args(["check", "--quiet", "--manifest-path"])
        .arg(manifest);
    let output = cargo
        .env_remove("DOCS_RS")
        .output()
        .context("cannot run cargo")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(())
}

fn first_line(error: &str) -> &str {
    let line = error.lines().next().unwrap_or_default();
    line.strip_prefix("error: ").unwrap_or(line)
}

fn cuda(driver: &Result<Driver, String>) -> Finding {
    let driver = driver
        .as_ref()
        .or_else(|error| lack(error, INSTALL_DRIVER))?;
    let version = driver.cuda_version();
    let [major, minor] = version.or_else(|error| lack(error, INSTALL_DRIVER))?;
    if [major, minor] < OLDEST_CUDA {
        let problem = format!("it runs CUDA {major}.{minor}, and kernels need 12.0");
        return lack(problem, INSTALL_DRIVER);
    }
    Ok(format!("CUDA {major}.{minor}"))
}

fn gpus(driver: &Result<Driver, String>) -> Finding {
    let Ok(driver) = driver else {
        return lack("none can be seen without the driver", "install the driver");
    };
    let gpus = driver
        .gpus()
        .or_else(|error| match env::var("CUDA_VISIBLE_DEVICES") {
            Ok(visible) => lack(
                format!("{error}, and CUDA_VISIBLE_DEVICES is {visible:?}"),
                "run `unset CUDA_VISIBLE_DEVICES`",
            ),
            Err(_) => lack(
                error,
                "`nvidia-smi` says why; after an update of the driver, reboot",
            ),
        })?;
    let names = gpus.iter().enumerate().map(|(ordinal, gpu)| {
        let [major, minor] = gpu.capability;
        format!("{ordinal}: {} (sm_{major}{minor})", gpu.name)
    });
    let names = Vec::from_iter(names).join(", ");
    // A program takes the first unless it asks for another.
    let cure = match gpus.iter().position(|gpu| gpu.capability >= OLDEST_GPU) {
        Some(0) => return Ok(names),
        Some(usable) => format!("run `export CUDA_VISIBLE_DEVICES={usable}`"),
        None => "use the emulator: run `export TILERY_DEVICE=emulator`".to_owned(),
    };
    lack(format!("{names}; kernels need sm_75 or later"), cure)
}
