//! `acc-build` against Flang itself.

use crate::measure::{LLVM, compare, output_of, time};
use anyhow::Result;
use std::{fs, process::Command};

const ROUNDS: usize = 9;

/// Records of records, which FIR's text spells out at each mention.
fn derived_types() -> String {
    let fields = |name: &str, r#type: &str, count: usize| -> String {
        (0..count).map(|number| format!("{type} :: {name}{number}\n")).collect()
    };
    let routine = |number: usize| {
        let (cell, field) = (number % 10, number % 40);
        format!(
            "subroutine step{number}(g, n)\ntype(grid) :: g(:)\ninteger n, i\ndo i = 1, n\n\
             g(i)%c{cell}%x{field} = g(i)%c{cell}%x{field} + 2 * g(i)%c0%x0\nend do\nend\n"
        )
    };
    format!(
        "module model\ntype cell\n{}end type\ntype grid\n{}end type\ncontains\n{}end\n",
        fields("x", "real(8)", 40),
        fields("c", "type(cell)", 10),
        (0..100).map(routine).collect::<String>()
    )
}

/// One subroutine of 200 loop nests, each under `directive`.
fn regions(directive: &str) -> String {
    let nest = format!("{directive}\ndo j = 1, 9\ndo i = 1, 9\na(i, j) = 1\nend do\nend do\n");
    format!("subroutine s(a)\ninteger a(9, 9), i, j\n{}end\n", nest.repeat(200))
}

pub fn run() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let compile = |compiler: &str, flags: &[&str], source: &str| {
        fs::write(directory.path().join("input.f90"), source)?;
        let mut command = Command::new(compiler);
        command.current_dir(&directory).args(["-O2", "-c", "input.f90"]).args(flags);
        time(|| output_of(&mut command))
    };
    let (acc_build, flang) = (env!("CARGO_BIN_EXE_acc-build"), format!("{LLVM}/bin/flang"));
    let plain = derived_types();
    compare(
        "`acc-build -O2` on large derived types and no directive, against `flang -O2`",
        ROUNDS,
        || compile(acc_build, &[], &plain),
        || compile(&flang, &[], &plain),
    )?;
    compare(
        "`acc-build -O2` on 200 regions, against `flang -O2 -fopenmp`",
        ROUNDS,
        || compile(acc_build, &[], &regions("!$acc parallel loop")),
        || compile(&flang, &["-fopenmp"], &regions("!$omp parallel do")),
    )
}
