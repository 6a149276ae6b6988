//! A throwaway crate that depends on `tilery-layout`, for what only the compiler can show.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

/// The crate, by its folder.
pub struct Scratch(PathBuf);

impl Scratch {
    /// Makes the crate `name` in the folder `parent`.
    pub fn new(parent: &str, name: &str) -> Self {
        let root = Path::new(parent).join(name);
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n[dependencies]\ntilery-layout.path = '{}/../../layout'\n",
            env!("CARGO_MANIFEST_DIR"),
        );
        fs::create_dir_all(root.join("src")).unwrap();
        fs::write(root.join("Cargo.toml"), manifest).unwrap();
        Self(root)
    }

    /// Runs `cargo <command>` with `source` as the crate's `lib.rs`.
    pub fn cargo(&self, command: &str, source: &str) -> Output {
        fs::write(self.0.join("src/lib.rs"), source).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            command,
            "--offline",
            "--quiet",
            "--color=never",
            "--target-dir=target",
        ]);
        cargo
            .env("CARGO_INCREMENTAL", "0")
            .current_dir(&self.0)
            .output()
            .unwrap()
    }
}
