//! The files of a new project, as they stand in the `templates` folder.

use std::collections::BTreeMap;

/// Each file's path in its template, and its text.
type Template = &'static [(&'static str, &'static str)];

macro_rules! template {
    ($folder:literal: $($file:literal),* $(,)?) => {
        &[$(($file, include_str!(concat!("../../../templates/", $folder, "/", $file)))),*]
    };
}

// Cargo would take a `Cargo.toml` for a package and obey a `.gitignore`, so those end in `.in`.
const PLAIN: Template = template!("plain":
    "Cargo.toml.in",
    "README.md",
    "gitignore.in",
    "kernels/Cargo.toml.in",
    "kernels/build.rs",
    "kernels/src/lib.rs",
    "src/main.rs",
    "tests/device.rs",
);

/// Laid over [`PLAIN`].
const PYTHON: Template = template!("python":
    "Cargo.toml.in",
    "README.md",
    "gitignore.in",
    "pyproject.toml.in",
    "python/Cargo.toml.in",
    "python/src/lib.rs",
    "python/{{module}}/__init__.py",
    "python/{{module}}/_native.pyi",
    "python/{{module}}/py.typed",
    "python/{{module}}/torch.py",
    "tests/test_kernels.py.in",
);

/// The text of each file of the project, by its path. The `package` name needs no quoting.
pub fn render(package: &str, python: bool) -> BTreeMap<String, String> {
    let fill = |text: &str| {
        text.replace("{{name}}", package)
            .replace("{{module}}", &package.replace('-', "_"))
            .replace("{{version}}", env!("CARGO_PKG_VERSION"))
    };
    let files = PLAIN.iter().chain(if python { PYTHON } else { &[] });
    files
        .map(|&(path, text)| {
            let path = match path {
                "gitignore.in" => ".gitignore",
                _ => path.strip_suffix(".in").unwrap_or(path),
            };
            (fill(path), fill(text))
        })
        .collect()
}
