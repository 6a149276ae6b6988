//! The bundle's `test` program. It runs each program of the `tests.tar.gz` beside it on the GPU,
//! passing on its arguments, and adds up their results.

use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};
use tilery_build::__private::Driver;
use tilery_skip::Summary;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let gpus = Driver::load().and_then(|driver| driver.gpus());
    gpus.map_err(anyhow::Error::msg)
        .context("these tests need a GPU")?;
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let (archive, dir) = (
        env::current_exe()?.with_file_name("tests.tar.gz"),
        tempfile::tempdir()?,
    );
    let mut tar = Command::new("tar");
    let status = tar.arg("-xzf").arg(&archive).current_dir(&dir).status();
    ensure!(
        status.context("cannot run `tar`")?.success(),
        "cannot unpack {}",
        archive.display()
    );
    let summary = run_all(&dir.path().join("tests"), &arguments)?;
    println!("{summary}");
    let only_asks = |argument: &OsString| ["--list", "--help", "-h"].iter().any(|a| argument == a);
    ensure!(
        summary.passed + summary.failed > 0 || arguments.iter().any(only_asks),
        "no test ran"
    );
    Ok(ExitCode::from(u8::from(summary.failed > 0)))
}

fn run_all(dir: &Path, arguments: &[OsString]) -> Result<Summary> {
    let entries = fs::read_dir(dir).with_context(|| dir.display().to_string())?;
    let mut programs = entries.map(|e| Ok(e?.path())).collect::<Result<Vec<_>>>()?;
    programs.sort();
    let mut summary = Summary::default();
    for program in programs {
        println!("Running {}", program.display());
        let mut command = Command::new(&program);
        let ran = summary.run(command.args(arguments).env("TILERY_DEVICE", "gpu"));
        ran.with_context(|| program.display().to_string())?;
    }
    Ok(summary)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn runs_each_program_on_the_gpu_and_counts_crashes() -> Result<()> {
        let dir = env::temp_dir().join(format!("bundle-test-{}", std::process::id()));
        fs::create_dir(&dir)?;
        for (name, program) in [("a", "/bin/sh"), ("b", "/bin/false"), ("c", "/bin/sh")] {
            std::os::unix::fs::symlink(program, dir.join(name))?;
        }
        let script = "echo \"skipped test p/t: it is on the $TILERY_DEVICE\"; \
                      echo 'test result: ok. 12 passed; 0 failed; 0 ignored'";
        let summary = run_all(&dir, &["-c".into(), script.into()])?;
        assert_eq!(
            summary.to_string(),
            "skipped p/t: it is on the gpu\n22 passed, 1 failed, 2 skipped"
        );
        Ok(fs::remove_dir_all(dir)?)
    }
}
