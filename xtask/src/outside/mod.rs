//! Uses Tilery as someone without this checkout does: from its packages, and from git.

mod site;

use crate::setup;
use crate::workspace::{Workspace, messages, read, replace_dir, root, run};
use anyhow::{Context, Result, ensure};
use site::Site;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

/// Crates that are quick to build, and all that they depend on. The arrays use a kernel crate.
const SMALL: &str = "tilery tilery-array tilery-build tilery-device tilery-emulator tilery-layout \
    tilery-macros tilery-maths tilery-relayout";

/// A program whose kernels are all in other people's crates.
const USES_OPS: &str = r#"
fn main() -> Result<(), tilery::Error> {
    let stream = tilery::Device::new()?.stream()?;
    let (src, dst) = (stream.upload(&[1, 2, 3, 4, 5, 6])?, stream.zeros::<i32>(6)?);
    tilery_ops::copy(&stream, src.view(&[2, 3])?.transpose()?, dst.view(&[3, 2])?)?;
    assert_eq!(stream.download(&dst)?, [1, 4, 2, 5, 3, 6]);
    println!("transposed on {}", stream.device());
    Ok(())
}
"#;

/// Runs what was gathered, on a machine with a GPU and no Rust.
const RUN: &str = r#"#!/bin/sh
set -eux
cd "$(dirname "$0")"
export TILERY_DEVICE="${TILERY_DEVICE:-gpu}"
# It fails for want of a compiler, but shows the driver and the GPU.
registry/tilery doctor || true
for command in */tilery; do "$command" roundtrip; done
for program in */program */test; do "$program"; done
echo "all passed on the $TILERY_DEVICE"
"#;

/// Leaves the programs that it built in `target/outside`.
pub fn check(workspace: &Workspace, all_kernels: bool) -> Result<()> {
    let site = Site::new()?;
    let repository = site.commit()?;
    let programs = site.dir.join("programs");
    let trial = |name| Trial {
        site: &site,
        name,
        kept: programs.join(name),
    };
    let (registry, git) = (trial("registry"), trial("git"));
    step("package", || package(&site, workspace, all_kernels))?;
    step("the packages without a GPU toolchain", || {
        check_all(&site, workspace)
    })?;
    if all_kernels {
        step("tilery-ops from the packages", || trial("ops").use_ops())?;
    }
    step("install from the packages", || registry.install(&[]))?;
    step("a project on the packages", || {
        registry.start_project("the registry")
    })?;
    step("check, fmt and clippy in it", || registry.lint())?;
    let url = format!("file://{}", repository.display());
    step("install from git", || git.install(&["--git", &url]))?;
    step("a project on git", || git.start_project("the repository"))?;
    match setup::newest_rust() {
        Ok(newest) => {
            let version = read(Command::new(newest.join("bin/rustc")).arg("--version"))?;
            println!("the newest stable Rust is {}", version.trim_end());
            step("the round trips and a project on it", || {
                trial("newest").build_with(&newest, &registry)
            })?;
            step("only the kernels on it", || {
                trial("mixed").build_kernels_with(&newest, &registry)
            })?;
            if all_kernels {
                step("the tests of the build on it", || {
                    test_build_with(&newest, workspace)
                })?;
            }
        }
        Err(refusal) => println!("skipped: the newest stable Rust: {refusal:#}"),
    }
    site.check_registry_is_untouched()?;

    let kept = workspace.target.join("outside");
    replace_dir(&kept, |kept| {
        run(Command::new("cp").arg("-r").arg(&programs).arg(kept))?;
        fs::write(kept.join("run"), RUN)?;
        run(Command::new("chmod").arg("+x").arg(kept.join("run")))
    })?;
    println!("all passed; {}/run repeats it on a GPU", kept.display());
    Ok(())
}

fn step(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    work().with_context(|| name.to_owned())?;
    println!("ok: {name} ({:.0} s)", start.elapsed().as_secs_f32());
    Ok(())
}

/// Cargo verifies each package by building it. The big kernel crates take minutes, so unless
/// `all_kernels`, it does so only for the [`SMALL`] ones.
fn package(site: &Site, workspace: &Workspace, all_kernels: bool) -> Result<()> {
    let package = |names: &[&str], flags: &[&str]| {
        let mut cargo = site.cargo_package();
        run(cargo
            .args(names.iter().flat_map(|name| ["--package", name]))
            .args(flags))
    };
    let public = Vec::from_iter(workspace.public_crates().map(|package| &*package.name));
    if all_kernels {
        package(&public, &[])?;
    } else {
        package(&Vec::from_iter(SMALL.split(' ')), &[])?;
        package(&public, &["--no-verify"])?;
    }
    site.publish(workspace)
}

/// Every package has the files that it needs, and compiles as on docs.rs.
fn check_all(site: &Site, workspace: &Workspace) -> Result<()> {
    let libraries = workspace
        .public_crates()
        .filter(|package| package.has_library);
    let dependencies = libraries.map(|package| format!("{} = '*'\n", package.name));
    write_program(
        site,
        "uses-all",
        &String::from_iter(dependencies),
        "fn main() {}",
    )?;
    let mut check = site.cargo("uses-all", "check");
    run(check.env("DOCS_RS", "1").env("TILERY_RUST_SRC", "none"))
}

/// Makes the toolchain in `prefix` the one that `command` and its children find.
fn use_toolchain(command: &mut Command, prefix: &Path) {
    let mut path = prefix.join("bin:").into_os_string();
    path.push(env::var_os("PATH").unwrap_or_default());
    command.env("PATH", path);
    for name in [
        "CARGO",
        "RUSTC",
        "RUSTDOC",
        "TILERY_RUST_SRC",
        "TILERY_TOOLCHAIN",
    ] {
        command.env_remove(name);
    }
}

/// These tests hold what a release of cargo or of LLVM is likeliest to break.
fn test_build_with(prefix: &Path, workspace: &Workspace) -> Result<()> {
    let mut test = Command::new(prefix.join("bin/cargo"));
    use_toolchain(&mut test, prefix);
    test.args([
        "test",
        "--quiet",
        "--tests",
        "--package=tilery-build",
        "--package=tilery-scalars",
    ]);
    test.arg("--target-dir")
        .arg(workspace.target.join("newest"));
    run(test.current_dir(root()).env("TILERY_DEVICE", "emulator"))
}

fn write_program(site: &Site, name: &str, dependencies: &str, source: &str) -> Result<()> {
    let dir = site.dir.join(name);
    fs::create_dir_all(dir.join("src"))?;
    let package = format!("[package]\nname = '{name}'\nedition = '2024'\n[workspace]");
    fs::write(
        dir.join("Cargo.toml"),
        format!("{package}\n[dependencies]\n{dependencies}"),
    )?;
    Ok(fs::write(dir.join("src/main.rs"), source)?)
}

/// One way to get Tilery.
struct Trial<'a> {
    site: &'a Site,
    name: &'a str,
    kept: PathBuf,
}

impl Trial<'_> {
    fn project(&self) -> String {
        format!("from-{}", self.name)
    }

    fn tilery(&self) -> PathBuf {
        self.site
            .dir
            .join(format!("installs/{}/bin/tilery", self.name))
    }

    fn install(&self, source: &[&str]) -> Result<()> {
        let mut install = self
            .site
            .cargo("", "install --debug tilery-cli --features=roundtrip");
        run(install
            .args(source)
            .arg(format!("--root=installs/{}", self.name)))?;
        let tilery = |command| self.site.command(self.tilery(), "").arg(command).output();
        for (command, success) in [("doctor", "Kernels "), ("roundtrip", "14 passed, 0 failed")] {
            let output = tilery(command)?;
            let said =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            ensure!(output.status.success() && said.contains(success), "{said}");
        }
        keep(&self.tilery(), &self.kept.join("tilery"))
    }

    /// The two commands of the README, where the first must choose `source` by itself.
    fn start_project(&self, source: &str) -> Result<()> {
        let said = read(
            self.site
                .command(self.tilery(), "")
                .args(["new", &self.project()]),
        )?;
        ensure!(said.contains(&format!("comes from {source}")), "{said}");
        self.run_project(|arguments| self.site.cargo(self.project(), arguments))
    }

    fn run_project(&self, cargo: impl Fn(&str) -> Command) -> Result<()> {
        let said = read(&mut cargo("run"))?;
        ensure!(said.contains("starts with [0.5, 2.5, 4.5, 6.5]"), "{said}");
        let said = read(&mut cargo("test"))?;
        ensure!(said.contains("1 passed"), "{said}");
        for message in messages(&mut cargo("test --no-run --test=device"))? {
            let name = if message["profile"]["test"] == true {
                "test"
            } else {
                "program"
            };
            if let Some(built) = message["executable"].as_str() {
                keep(Path::new(built), &self.kept.join(name))?;
            }
        }
        Ok(())
    }

    fn lint(&self) -> Result<()> {
        let kernels = Path::new(&self.project()).join("kernels");
        run(&mut self.site.cargo(&kernels, "check"))?;
        run(&mut self.site.cargo(&kernels, "fmt --all --check"))?;
        run(&mut self
            .site
            .cargo(&kernels, "clippy --workspace --all-targets -- -Dwarnings"))
    }

    fn use_ops(&self) -> Result<()> {
        write_program(
            self.site,
            "uses-ops",
            "tilery = '*'\ntilery-ops = '*'",
            USES_OPS,
        )?;
        run(&mut self.site.cargo("uses-ops", "run"))?;
        keep(
            &self.site.target().join("debug/uses-ops"),
            &self.kept.join("program"),
        )
    }

    /// Builds the `earlier` trial's project, with the toolchain in `prefix` for its kernels alone.
    fn build_kernels_with(&self, prefix: &Path, earlier: &Trial) -> Result<()> {
        self.run_project(|arguments| {
            let mut cargo = self.site.cargo(earlier.project(), arguments);
            cargo
                .env("TILERY_TOOLCHAIN", prefix)
                .env_remove("TILERY_RUST_SRC");
            cargo
        })
    }

    /// Builds the `earlier` trial's project, and the round trips, with the toolchain in `prefix`.
    fn build_with(&self, prefix: &Path, earlier: &Trial) -> Result<()> {
        let cargo = |dir: &str, arguments: &str| {
            let mut cargo = self.site.command(prefix.join("bin/cargo"), dir);
            cargo.arg("--quiet").args(arguments.split(' '));
            use_toolchain(&mut cargo, prefix);
            cargo
        };
        self.run_project(|arguments| cargo(&earlier.project(), arguments))?;

        let source = "fn main() -> std::process::ExitCode {\n\
            tilery_roundtrip::host::run(None, &mut std::io::stdout()).unwrap()\n}";
        write_program(self.site, "round-trips", "tilery-roundtrip = '*'\n", source)?;
        let said = read(&mut cargo("round-trips", "run"))?;
        ensure!(said.contains("14 passed, 0 failed"), "{said}");
        // It takes no arguments, so it can stand in for the command.
        keep(
            &self.site.target().join("debug/round-trips"),
            &self.kept.join("tilery"),
        )
    }
}

fn keep(built: &Path, copy: &Path) -> Result<()> {
    fs::create_dir_all(copy.with_file_name(""))?;
    run(Command::new("strip").arg(built).arg("-o").arg(copy))
}
