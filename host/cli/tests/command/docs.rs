//! Runs the commands in the docs, and checks their output and pictures. `UPDATE_EXPECT=1` rewrites both.

use std::fs;
use std::path::Path;

use expect_test::expect_file;

use crate::{outcome, run};

const PAGES: [&str; 5] = [
    "docs/tutorial.md",
    "docs/tutorial-attention.md",
    "docs/layouts.md",
    "docs/command.md",
    "docs/pasting.md",
];

#[test]
fn the_docs_show_what_the_command_prints() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for page in PAGES {
        let (mut fresh, mut in_console) = (String::new(), false);
        for line in fs::read_to_string(root.join(page)).unwrap().lines() {
            let is_output = in_console && !line.starts_with("$ ") && line != "```";
            if is_output {
                continue;
            }
            fresh += &format!("{line}\n");
            in_console = line == "```console" || (in_console && line != "```");
            let Some(command) = line.strip_prefix("$ tilery ") else {
                continue;
            };
            match command.split_once(" --svg > ") {
                Some((command, file)) => expect_file![root.join(file)]
                    .assert_eq(&run(&format!("{command} --svg")).unwrap()),
                None => {
                    let (_, stdout, stderr) = outcome(command, b"");
                    fresh += &(stdout + &stderr);
                }
            }
        }
        expect_file![root.join(page)].assert_eq(&fresh);
    }
}
