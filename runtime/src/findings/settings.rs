//! The environment's say on findings.

use super::{Finding, FindingKind};
use crate::{Error, Result, Site, activity::is_set};
use std::{env, path::Path};

const FAIL_VARIABLE: &str = "MELIOR_ACC_CHECK_FAIL";
const IGNORE_VARIABLE: &str = "MELIOR_ACC_CHECK_IGNORE";

#[derive(Default)]
pub struct Settings {
    /// Whether a finding that is printed makes the exit status 1.
    pub fails: bool,
    pub ignores_all: bool,
    kinds: Vec<FindingKind>,
    /// Each is a `file:line`, where the file may lack its leading folders.
    lines: Vec<String>,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let mut settings = Self { fails: is_set(FAIL_VARIABLE), ..Self::default() };
        let ignored = env::var_os(IGNORE_VARIABLE).unwrap_or_default();
        for word in ignored.to_string_lossy().split(',').map(str::trim) {
            let is_line = word.rsplit_once(':').is_some_and(|it| it.1.parse::<u32>().is_ok());
            match FindingKind::ALL.into_iter().find(|kind| kind.name() == word) {
                Some(kind) => settings.kinds.push(kind),
                None if is_line => settings.lines.push(word.into()),
                None if word == "all" => settings.ignores_all = true,
                None if word.is_empty() => {}
                None => {
                    let kinds = FindingKind::ALL.map(FindingKind::name).join(", ");
                    let message = format!("`{word}` is not a file:line, nor one of {kinds}, all");
                    return Err(Error::invalid(Site::new(IGNORE_VARIABLE, ""), message));
                }
            }
        }
        Ok(settings)
    }

    pub fn ignores(&self, finding: &Finding) -> bool {
        let is_listed = |location| self.lines.iter().any(|it| Path::new(location).ends_with(it));
        self.kinds.contains(&finding.kind)
            || is_listed(&finding.location)
            || is_listed(&finding.other_location)
    }
}
