//! The public crates' documentation, and the listings of their API in `api/`.

use crate::workspace::{Package, Workspace, cargo, root, run};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

/// Of the traits that the compiler implements by itself, users rely only on `Send` and `Sync`.
const UNLISTED_TRAITS: [&str; 6] = [
    "Freeze",
    "RefUnwindSafe",
    "StructuralPartialEq",
    "Unpin",
    "UnsafeUnpin",
    "UnwindSafe",
];

fn libraries(workspace: &Workspace) -> impl Iterator<Item = &Package> {
    workspace
        .public_crates()
        .filter(|package| package.has_library)
}

/// Builds the documentation as docs.rs does, with no `rust-src`, into `target/docs/doc`.
fn document(workspace: &Workspace, flags: &str) -> Result<()> {
    let mut doc = cargo("doc");
    doc.args(["--no-deps", "--all-features", "--lib", "--keep-going"]);
    doc.arg("--target-dir").arg(workspace.target.join("docs"));
    for package in libraries(workspace) {
        doc.args(["--package", &package.name]);
    }
    // JSON output is unstable. HTML gets the same setting so that the two share their dependencies.
    let crates = libraries(workspace).map(|package| package.name.replace('-', "_"));
    run(doc
        .env("RUSTC_BOOTSTRAP", Vec::from_iter(crates).join(","))
        .env("RUSTDOCFLAGS", flags)
        .env("DOCS_RS", "1")
        .env("TILERY_RUST_SRC", "none"))
}

pub fn check_docs(workspace: &Workspace) -> Result<()> {
    document(workspace, "-Dwarnings")
}

pub fn compare(workspace: &Workspace, update: bool) -> Result<()> {
    document(
        workspace,
        "-Zunstable-options --output-format=json -Awarnings",
    )?;
    let mut changed = Vec::new();
    let mut files = BTreeSet::from([root().join("api/tilery-cli.txt")]);
    let mut listings = vec![("tilery-wheel", list_python()?)];
    for package in libraries(workspace) {
        let listing = list(workspace, package).with_context(|| package.name.clone())?;
        listings.push((&package.name, listing));
    }
    for (name, listing) in listings {
        let file = root().join(format!("api/{name}.txt"));
        let committed = fs::read_to_string(&file).unwrap_or_default();
        if update {
            fs::write(&file, listing)?;
        } else if committed != listing {
            print_difference(name, &committed, &listing);
            changed.push(name);
        }
        files.insert(file);
    }
    for file in fs::read_dir(root().join("api"))? {
        let file = file?.path();
        ensure!(
            files.contains(&file),
            "{} lists no public crate",
            file.display()
        );
    }
    if run(&mut compare_command_line(update)).is_err() {
        changed.push("tilery-cli");
    }
    ensure!(
        changed.is_empty(),
        "the public API has changed in {}\n\
         help: a line that is gone may break users. If all is meant, run `cargo xtask api --update`",
        changed.join(", ")
    );
    Ok(())
}

/// Only the command knows its options, so one of its tests lists them.
fn compare_command_line(update: bool) -> Command {
    let mut test = cargo("test");
    test.args([
        "--quiet",
        "--workspace",
        "--bin=tilery",
        "the_options_are_as_listed",
    ]);
    match update {
        true => test.env("UPDATE_EXPECT", "1"),
        false => test.env_remove("UPDATE_EXPECT"),
    };
    test
}

/// The wheel's type stubs, which its tests hold to the module, without their docstrings, and then the
/// functions of `tilery.torch`.
fn list_python() -> Result<String> {
    let file = root().join("host/python/wheel/python/tilery/_tilery.pyi");
    let stubs = fs::read_to_string(&file).with_context(|| file.display().to_string())?;
    let code = String::from_iter(stubs.split(r#"""""#).step_by(2));
    let lines = code.lines().filter(|line| !line.trim().is_empty());
    let operators = root().join("host/python/wheel/python/tilery/torch.py");
    let operators =
        fs::read_to_string(&operators).with_context(|| operators.display().to_string())?;
    let public = operators
        .lines()
        .filter(|line| line.starts_with("def ") && !line.starts_with("def _"));
    let public = public.map(|line| line.replacen("def ", "def torch.", 1) + " ...\n");
    Ok(lines
        .map(|line| format!("{line}\n"))
        .chain(public)
        .collect())
}

fn list(workspace: &Workspace, package: &Package) -> Result<String> {
    let file = format!("docs/doc/{}.json", package.name.replace('-', "_"));
    let file = workspace.target.join(file);
    let json: Value = serde_json::from_slice(&fs::read(&file)?)?;
    let api = public_api::Builder::from_rustdoc_json(file)
        .omit_blanket_impls(true)
        .include_function_parameter_names(true)
        .build()?;

    let inner = |id: u32| &json["index"][id.to_string()]["inner"];
    let implemented = |id: u32| inner(id)["impl"]["trait"]["path"].as_str();
    let mut listing = String::new();
    for feature in &package.features {
        listing += &format!("feature {feature}\n");
    }
    let mut seen = BTreeSet::new();
    for item in api.items() {
        let id = item.id().0;
        let is_unlisted = implemented(id).is_some_and(|name| UNLISTED_TRAITS.contains(&name));
        // The line of the `impl` says all that these would.
        let is_traits_method = item
            .parent_id()
            .is_some_and(|id| implemented(id.0).is_some())
            && inner(id)["function"].is_object();
        // A re-export repeats the members of its type, under the same path.
        let line = format!("{item}\n");
        if !is_unlisted && !is_traits_method && seen.insert(line.clone()) {
            listing += &line;
        }
    }
    Ok(listing)
}

fn print_difference(name: &str, old: &str, new: &str) {
    println!("api/{name}.txt");
    for (sign, text, other) in [('-', old, new), ('+', new, old)] {
        let other = BTreeSet::from_iter(other.lines());
        for line in text.lines().filter(|line| !other.contains(line)) {
            println!("{sign} {line}");
        }
    }
}
