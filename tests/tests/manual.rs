//! A kernel needs a build script, so it cannot be a doctest. These pages quote their examples from
//! files that are compiled and run instead, and this test keeps the quotations true.

use std::path::Path;

const PAGES: [&str; 14] = [
    "README.md",
    "docs/first-kernel.md",
    "docs/tutorial.md",
    "docs/tutorial-attention.md",
    "docs/coming-from-triton.md",
    "docs/copies.md",
    "docs/tensor-cores.md",
    "docs/teams.md",
    "docs/families.md",
    "docs/attention.md",
    "docs/narrow.md",
    "docs/rows.md",
    "docs/safety.md",
    "docs/adding-an-instruction.md",
];

fn without_indentation(text: &str) -> String {
    Vec::from_iter(text.lines().map(str::trim)).join("\n")
}

#[test]
fn every_example_is_quoted_from_tested_code() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let read = |file: &str| std::fs::read_to_string(root.join(file)).expect(file);
    for page in PAGES {
        let text = read(page);
        let pieces = Vec::from_iter(text.split("```"));
        let mut quotations = 0;
        for pair in pieces.chunks_exact(2) {
            let (language, code) = pair[1].split_once('\n').unwrap();
            // The command's own tests run the transcripts.
            if matches!(language, "sh" | "console") {
                continue;
            }
            let credit = pair[0].lines().last().unwrap().strip_prefix("<!-- from ");
            let file = credit.and_then(|rest| rest.strip_suffix(" -->"));
            let file =
                file.unwrap_or_else(|| panic!("{page} does not say where this is from:\n{code}"));
            let found = without_indentation(&read(file)).contains(&without_indentation(code));
            assert!(found, "{page} quotes what {file} no longer says:\n{code}");
            quotations += 1;
        }
        assert!(quotations > 0, "{page}");
    }
}
