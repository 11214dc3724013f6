//! Refuses a DO CONCURRENT that has both a `loop` directive and a mask. Flang drops the mask, and its
//! IR shows nothing of that, so this reads the source as Flang prints it again.

use crate::tools::Job;
use anyhow::{Result, bail};
use std::{fs, path::Path};

const KEYWORD: &str = "CONCURRENT";

pub fn check(job: &Job, source: &Path, scratch: &Path) -> Result<()> {
    // A pipe can be read only once.
    if !source.is_file()
        || !String::from_utf8_lossy(&fs::read(source)?).to_uppercase().contains(KEYWORD)
    {
        return Ok(());
    }
    job.writing("-fdebug-unparse", scratch, &["-w"]).run_on(source)?;
    let text = String::from_utf8_lossy(&fs::read(scratch)?).into_owned();
    let lines = statements(&text);
    let is_loop_directive = |line: &str| line.starts_with("!$ACC") && line.contains(" LOOP");
    match lines.windows(2).find(|pair| is_loop_directive(&pair[0]) && has_mask(&pair[1])) {
        Some(pair) => bail!(
            "{}: Flang drops the mask of a loop that has a directive; make it an IF in the body of `{}`",
            source.display(),
            pair[1]
        ),
        None => Ok(()),
    }
}

/// The statements of a source, each joined with its continuation lines.
fn statements(text: &str) -> Vec<String> {
    let mut statements = Vec::<String>::new();
    for line in text.lines().map(str::trim) {
        match (line.trim_start_matches("!$ACC").strip_prefix('&'), statements.last_mut()) {
            (Some(rest), Some(last)) => *last = format!("{}{rest}", last.trim_end_matches('&')),
            _ => statements.push(line.into()),
        }
    }
    statements
}

/// The last item of the header is a range, with a colon, unless it is a mask.
fn has_mask(statement: &str) -> bool {
    let Some((_, header)) = statement.split_once(&format!("DO {KEYWORD}(")) else { return false };
    let (mut depth, mut is_range, mut is_quoted) = (0, false, false);
    for letter in header.chars() {
        match (letter, depth) {
            ('"', _) => is_quoted = !is_quoted,
            _ if is_quoted => {}
            (')', 0) => break,
            (':' | ',', 0) => is_range = letter == ':',
            ('(' | '[', _) => depth += 1,
            (')' | ']', _) => depth -= 1,
            _ => {}
        }
    }
    !is_range
}
