//! A test program, and what its comments say is right.

use crate::commands::*;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Output,
    sync::OnceLock,
};

pub struct Program {
    /// Its path below `tests/programs`, without the extension.
    pub name: String,
    /// The name and text of each file, in the order in which they are compiled.
    pub files: Vec<(String, String)>,
    expected_output: OnceLock<String>,
}

impl Program {
    /// Each entry of a topic's folder is a program: a file, or a folder of files.
    pub fn all() -> Vec<Self> {
        let topics = entries_of(&programs_folder()).into_iter().filter(|path| path.is_dir());
        topics.flat_map(|topic| entries_of(&topic)).map(|path| Self::read(&path)).collect()
    }

    fn read(path: &Path) -> Self {
        let read = |path: PathBuf| {
            let name = path.file_name().unwrap().to_str().unwrap().to_owned();
            (name, fs::read_to_string(path).unwrap())
        };
        let paths = if path.is_dir() { entries_of(path) } else { vec![path.to_owned()] };
        let own = Vec::from_iter(paths.into_iter().map(read));
        let used = lines_of(&own.last().unwrap().1, "USES").into_iter();
        let used = Vec::from_iter(used.map(|name| read(programs_folder().join(name))));
        let name = path.strip_prefix(programs_folder()).unwrap().with_extension("");
        Self {
            name: name.to_str().unwrap().to_owned(),
            files: [used, own].concat(),
            expected_output: OnceLock::new(),
        }
    }

    /// The text of its last file, whose comments say what is right.
    pub fn source(&self) -> &str {
        &self.files.last().unwrap().1
    }

    pub fn lines(&self, key: &str) -> Vec<&str> {
        lines_of(self.source(), key)
    }

    pub fn is_fortran(&self) -> bool {
        self.files.iter().any(|(name, _)| !name.ends_with(".mlir"))
    }

    /// Whether it is preprocessed, and so may differ from one device to the next.
    pub fn is_preprocessed(&self) -> bool {
        self.files.iter().any(|(name, _)| name.ends_with(".F90"))
    }

    /// Whether it has a test for a device or for `stock`. That route makes the host's code of one
    /// file, so it is left out where the host is, unless the program has `PASSES` for it.
    pub fn runs_on(&self, place: &str) -> bool {
        let is_skipped = self.lines("SKIP").into_iter().any(|line| {
            let (places, _reason) = line.split_once(": ").expect("SKIP gives a reason");
            let is_known = |place| place == "stock" || DEVICES.contains(&place);
            assert!(places.split(' ').all(is_known), "{}: SKIP: {line}", self.name);
            places.split(' ').any(|skipped| skipped == place)
        });
        let is_for_host = || self.runs_on("host") || !self.lines("PASSES").is_empty();
        let is_one_file = self.files.len() == 1 && !self.is_preprocessed();
        !is_skipped && (place != "stock" || is_one_file && is_for_host())
    }

    /// A directory that holds its files.
    pub fn project(&self) -> Project {
        Project::new(&Vec::from_iter(self.files.iter().map(|(name, text)| (&**name, &**text))))
    }

    /// Its `EXPECT` lines, or with none, what it prints when Flang compiles it without OpenACC.
    pub fn expected_output(&self) -> &str {
        self.expected_output.get_or_init(|| {
            if !self.lines("EXPECT").is_empty() {
                return expected_output(self.source());
            }
            let (project, names) = (self.project(), self.files.iter().map(|(name, _)| name));
            llvm_tool("flang").current_dir(project.path("")).args(names).pipe("");
            let printed = project.run_on("host");
            assert!(!printed.is_empty(), "it prints nothing to compare");
            printed
        })
    }

    /// Checks a step that failed, which must have given the program's error and no crash.
    pub fn check_failure(&self, step: &str, output: Output) {
        let wanted = [self.lines("ERROR"), self.lines("OR-ERROR")].concat();
        let message = String::from_utf8_lossy(&output.stderr);
        let is_wanted = !wanted.is_empty() && wanted.iter().all(|words| message.contains(words));
        assert!(
            is_wanted && output.status.code() == Some(1),
            "{step}: {}\n{message}",
            output.status
        );
    }

    /// Checks the findings of a run. Each `FINDING` text must be in one, and each must have such a
    /// text. One at the end of a line of code counts only for a finding at that line.
    pub fn check_findings(&self, step: &str, errors: &str) {
        let lines = self.files.iter().flat_map(|(name, text)| {
            (1..).zip(text.lines()).map(move |(number, line)| (name, number, line))
        });
        let at_lines = lines.filter_map(|(name, number, line)| {
            let (code, text) = line.split_once(" FINDING: ").filter(|it| it.1 != "none")?;
            let is_on_code = !matches!(code.trim(), "!" | "//");
            Some((if is_on_code { format!("{name}:{number}: ") } else { String::new() }, text))
        });
        let (wanted, found) = (Vec::from_iter(at_lines), errors.split("OpenACC finding: ").skip(1));
        let fits = |finding: &str, (place, text): &(String, &str)| {
            finding.contains(place) && finding.contains(text)
        };
        for finding in found.clone() {
            assert!(wanted.iter().any(|it| fits(finding, it)), "{step}: a false alarm: {finding}");
        }
        for it in &wanted {
            assert!(found.clone().any(|finding| fits(finding, it)), "{step}: {it:?} in {errors}");
        }
    }

    /// Checks what a run that succeeded has printed.
    pub fn check_success(&self, step: &str, printed: &str) {
        assert!(self.lines("ERROR").is_empty(), "{step}: it ran with no error");
        assert_eq!(printed, self.expected_output(), "{step}");
    }
}
