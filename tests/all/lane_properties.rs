//! Generates nests of gang, worker and vector loops with code between them. On every device each
//! must do what Flang's code for the same lines does without directives.

use crate::{properties::batch_config, support::*};
use proptest::{collection::vec, option, prelude::*, sample::select};

/// A gang or a worker has the scalar `own`, the private array `row`, and a column of the program's.
#[derive(Clone, Debug)]
enum Statement {
    /// The lanes change the column, or fill the row.
    Fill {
        is_row: bool,
        clause: &'static str,
    },
    /// The lanes reduce the column or the row, backwards, into a scalar.
    Reduce {
        is_row: bool,
        operator: Operator,
        clause: &'static str,
    },
    /// The lanes add to the construct's total.
    AddAll,
    AddOnce,
    Read(usize),
    Write(usize),
    Count,
    If(Vec<Statement>),
    Twice(Vec<Statement>),
    /// Stands for its statements where a worker meets it.
    Workers {
        has_row: bool,
        reduces: bool,
        body: Vec<Statement>,
    },
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Add,
    Max,
    Xor,
}

#[derive(Clone, Debug)]
struct Nest {
    trips: [usize; 3],
    sizes: [Option<usize>; 3],
    body: Vec<Statement>,
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    use {Operator::*, Statement::*};
    let (clause, is_row) = (|| select(&["vector", "vector", ""][..]), || prop::bool::weighted(0.2));
    let leaf = prop_oneof![
        3 => (is_row(), clause()).prop_map(|(is_row, clause)| Fill { is_row, clause }),
        3 => (is_row(), select(&[Add, Max, Xor][..]), clause())
            .prop_map(|(is_row, operator, clause)| Reduce { is_row, operator, clause }),
        1 => select(vec![AddAll, AddOnce, Count]),
        1 => (0..70usize).prop_map(Read),
        1 => (0..70usize).prop_map(Write),
    ];
    let statement = leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            1 => vec(inner.clone(), 1..3).prop_map(If),
            1 => vec(inner.clone(), 1..3).prop_map(Twice),
            3 => (any::<bool>(), vec(inner, 1..5)).prop_map(|(reduces, body)| {
                Workers { has_row: body.len() == 4, reduces, body }
            }),
        ]
    });
    vec(statement, 1..5)
}

fn nests() -> impl Strategy<Value = Nest> {
    let sizes = [1..6usize, 1..6, 1..70].map(option::of);
    ([1..8usize, 0..12, 1..70], sizes, statements()).prop_map(|(trips, sizes, body)| Nest {
        trips,
        sizes,
        body,
    })
}

#[derive(Clone, Copy)]
struct Place {
    is_worker: bool,
    has_row: bool,
    depth: usize,
}

impl Statement {
    fn text(&self, place: Place) -> String {
        let (own, j) = if place.is_worker { ("part", "j") } else { ("own", "0") };
        let element = |is_row: bool, i: &str| match is_row && place.has_row {
            true => format!("row({i})"),
            false => format!("a({i}, {j}, k)"),
        };
        let lanes = |clauses: String, line: String| {
            format!("!$acc loop {clauses}\ndo i = 1, l\n{line}\nend do\n")
        };
        let nested = |body: &[Self], place: Place| {
            String::from_iter(
                body.iter().map(|one| one.text(Place { depth: place.depth + 1, ..place })),
            )
        };
        let any = |index: &usize| element(false, &format!("mod({index}, l) + 1"));
        match self {
            Self::Fill { is_row, clause } => {
                let target = element(*is_row, "i");
                lanes(clause.to_string(), format!("{target} = mod(3 * {target} + i + {own}, 1009)"))
            }
            Self::Reduce { is_row, operator, clause } => {
                let value = element(*is_row, "l + 1 - i");
                let (name, result) = match operator {
                    Operator::Add => ("+", format!("{own} + {value}")),
                    Operator::Max => ("max", format!("max({own}, {value})")),
                    Operator::Xor => ("ieor", format!("ieor({own}, {value})")),
                };
                lanes(format!("{clause} reduction({name}:{own})"), format!("{own} = {result}"))
            }
            Self::AddAll => lanes(
                "vector reduction(+:total)".into(),
                format!("total = total + {}", element(false, "i")),
            ),
            Self::AddOnce => format!("total = total + mod({own}, 7) + 1\n"),
            Self::Read(index) => format!("{own} = mod(5 * {own} + {}, 1009)\n", any(index)),
            Self::Write(index) => format!("{0} = mod({0} + {own} + 1, 1009)\n", any(index)),
            Self::Count => "!$acc atomic\ncount = count + 1\n".into(),
            Self::If(body) => {
                format!("if (mod({own} + k, 3) > 0) then\n{}end if\n", nested(body, place))
            }
            Self::Twice(body) => {
                format!(
                    "!$acc loop seq\ndo r{} = 1, 2\n{}end do\n",
                    place.depth,
                    nested(body, place)
                )
            }
            Self::Workers { body, .. } if place.is_worker => nested(body, place),
            Self::Workers { has_row, reduces, body } => {
                let inner = Place { is_worker: true, has_row: *has_row, ..place };
                let fill = lanes("vector".into(), "row(i) = i + j".into());
                let (private, fill) = if *has_row { (", row", &*fill) } else { ("", "") };
                let (reduction, last) = match reduces {
                    true => (", own", "own = own + mod(part, 100)"),
                    false => ("", ""),
                };
                format!(
                    "!$acc loop worker private(part{private}) reduction(+:total{reduction})\n\
                     do j = 1, m\npart = j\n{fill}{}b(j, k) = b(j, k) + part\n{last}\nend do\n",
                    nested(body, inner)
                )
            }
        }
    }
}

impl Nest {
    fn subroutine(&self, name: &str) -> String {
        let clauses = ["num_gangs", "num_workers", "vector_length"].into_iter().zip(self.sizes);
        let sizes = String::from_iter(
            clauses.filter_map(|(name, size)| Some(format!(" {name}({})", size?))),
        );
        let place = Place { is_worker: false, has_row: true, depth: 0 };
        let body = String::from_iter(self.body.iter().map(|statement| statement.text(place)));
        let fill = if body.contains("row") {
            "!$acc loop vector\ndo i = 1, l\nrow(i) = i\nend do\n"
        } else {
            ""
        };
        format!(
            "subroutine {name}(n, m, l, a, b, total, count)
            implicit integer (a-z)
            integer :: a(l, 0:m, n), b(0:m, n), row(70)
            !$acc parallel loop gang private(own, row) reduction(+:total) copy(count) &
            !$acc copy(a, b){sizes}
            do k = 1, n\nown = k\n{fill}{body}b(0, k) = own\nend do\nend subroutine\n"
        )
    }
}

const COMPARE: &str = "subroutine compare(first, second, n, m, l)
      integer :: a(l * (m + 1) * n, 2), b((m + 1) * n, 2), totals(2), counts(2)
      a = spread([(mod(7 * i, 101), i=1, size(a, 1))], 2, 2)
      b = 0; totals = 3; counts = 0
      call first(n, m, l, a(:, 1), b(:, 1), totals(1), counts(1))
      call second(n, m, l, a(:, 2), b(:, 2), totals(2), counts(2))
      print '(4l1)', all(a(:, 1) == a(:, 2)), all(b(:, 1) == b(:, 2)), totals(1) == totals(2), counts(1) == counts(2)
    end subroutine\n";

fn program(nests: &[Nest]) -> String {
    let (mut source, mut calls) = (String::from(COMPARE), String::new());
    for (index, nest) in nests.iter().enumerate() {
        source += &nest.subroutine(&format!("nest{index}"));
        source += &nest.subroutine(&format!("plain{index}")).replace("!$acc", "!");
        let [n, m, l] = nest.trips;
        calls += &format!(
            "block\nexternal nest{index}, plain{index}\n\
             call compare(nest{index}, plain{index}, {n}, {m}, {l})\nend block\n"
        );
    }
    source + &calls + "end\n"
}

proptest! {
    #![proptest_config(batch_config())]

    #[test]
    fn nests_of_three_levels_do_what_plain_loops_do(nests in vec(nests(), 12)) {
        let source = program(&nests);
        let project = Project::new(&[("main.f90", &source)]);
        project.build_for("check,opencl,nvidia", "-O2 main.f90");
        for device in DEVICES {
            let verdicts = project.run_on(device);
            prop_assert_eq!(verdicts.lines().count(), nests.len());
            for (nest, verdict) in nests.iter().zip(verdicts.lines()) {
                let text = nest.subroutine("nest");
                prop_assert_eq!(verdict, "TTTT", "on {}: {:?}\n{}", device, nest.trips, text);
            }
        }
    }
}
