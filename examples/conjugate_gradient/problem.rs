//! The system of equations, and its solver in plain Rust.

use std::fmt;

/// The solver stops when the residual's squared norm is below this, or after this many iterations.
pub const TOLERANCE: f64 = 1e-20;
pub const MOST_ITERATIONS: usize = 1000;

/// `(A + shift I) x = b`, with `A` in compressed sparse rows.
pub struct Problem {
    pub row_starts: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<f64>,
    pub shift: f64,
    pub b: Vec<f64>,
}

pub struct Solution {
    pub iterations: usize,
    /// Where `x` is greatest.
    pub peak: usize,
    pub x: Vec<f64>,
}

impl Problem {
    /// A plate that is heated unevenly, and loses heat at its edges and to the air.
    pub fn heat_on_grid(width: i32, height: i32) -> Self {
        let (mut row_starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for cell in 0..width * height {
            let (x, y) = (cell % width, cell / width);
            for (x, y) in [(x, y - 1), (x - 1, y), (x, y), (x + 1, y), (x, y + 1)] {
                if (0..width).contains(&x) && (0..height).contains(&y) {
                    columns.push(y * width + x);
                    values.push(if y * width + x == cell { 4.0 } else { -1.0 });
                }
            }
            row_starts.push(columns.len() as i32);
        }
        let b = (0..width * height).map(|cell| f64::from(cell * cell % 31)).collect();
        Self { row_starts, columns, values, shift: 0.25, b }
    }

    pub fn solve(&self) -> Solution {
        let (mut x, mut r, mut p) = (vec![0.0; self.b.len()], self.b.clone(), self.b.clone());
        let (mut rho, mut iterations) = (dot(&r, &r), 0);
        while rho > TOLERANCE && iterations < MOST_ITERATIONS {
            let q: Vec<f64> = (0..p.len()).map(|row| self.row_times(row, &p)).collect();
            let (alpha, old_rho) = (rho / dot(&p, &q), rho);
            for i in 0..x.len() {
                x[i] += alpha * p[i];
                r[i] -= alpha * q[i];
            }
            rho = dot(&r, &r);
            p.iter_mut().zip(&r).for_each(|(p, r)| *p = r + rho / old_rho * *p);
            iterations += 1;
        }
        let peak = (0..x.len()).fold(0, |best, i| if x[i] > x[best] { i } else { best });
        Solution { iterations, peak, x }
    }

    fn row_times(&self, row: usize, x: &[f64]) -> f64 {
        let entries = self.row_starts[row] as usize..self.row_starts[row + 1] as usize;
        let product = |k: usize| self.values[k] * x[self.columns[k] as usize];
        entries.fold(self.shift * x[row], |sum, k| sum + product(k))
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

impl Solution {
    /// Each device rounds its sums in another order, which may cost or save an iteration.
    pub fn agrees_with(&self, other: &Self) -> bool {
        (self.peak, self.x.len()) == (other.peak, other.x.len())
            && self.iterations.abs_diff(other.iterations) <= 1
            && self.x.iter().zip(&other.x).all(|(own, other)| (own - other).abs() < 1e-9)
    }
}

impl fmt::Display for Solution {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { iterations, peak, x } = self;
        let value = x.get(*peak).unwrap_or(&f64::NAN);
        write!(formatter, "{iterations} iterations, and the greatest is x[{peak}] = {value:.9}")
    }
}
