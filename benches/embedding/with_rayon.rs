//! The kernels in Rust with rayon: on iterators, which need no bounds check, and with subscripts.

use super::{Sizes, sources::Kernel};
use rayon::prelude::*;

/// Runs `work` with the vector instructions that the JIT and C are free to use.
fn natively<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: the processor has both features.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

pub fn run(kernel: Kernel, is_checked: bool, a: &[f64], b: &mut [f64], sizes: Sizes) -> f64 {
    let (n, m, w) = sizes;
    let row = |i: usize| &a[i * m..][..m];
    match kernel {
        Kernel::Map => b.par_chunks_mut(w).take(n).enumerate().for_each(|(i, b)| {
            let a = row(i);
            natively(|| match is_checked {
                true => (0..m).for_each(|j| b[j] = a[j] * 0.25 + 1.0),
                false => b.iter_mut().zip(a).for_each(|(b, a)| *b = a * 0.25 + 1.0),
            })
        }),
        Kernel::MapAndSum => {
            let sum = |(i, b): (usize, &[f64])| {
                let a = row(i);
                natively(|| match is_checked {
                    true => (0..m).map(|j| a[j] * b[j]).sum::<f64>(),
                    false => a.iter().zip(b).map(|(a, b)| a * b).sum(),
                })
            };
            return b.par_chunks(w).take(n).enumerate().map(sum).sum();
        }
        Kernel::Stencil => {
            b.par_chunks_mut(w).enumerate().take(n - 1).skip(1).for_each(|(i, b)| {
                let (up, own, down) = (row(i - 1), row(i), row(i + 1));
                natively(|| match is_checked {
                    true => (1..m - 1)
                        .for_each(|j| b[j] = (up[j] + down[j] + own[j - 1] + own[j + 1]) * 0.25),
                    false => {
                        let points =
                            b[1..].iter_mut().zip(&up[1..]).zip(&down[1..]).zip(own.windows(3));
                        points.for_each(|(((b, up), down), own)| {
                            *b = (up + down + own[0] + own[2]) * 0.25
                        })
                    }
                })
            })
        }
        Kernel::RowSums => b[..n].par_iter_mut().enumerate().for_each(|(i, sum)| {
            let a = row(i);
            *sum += natively(|| match is_checked {
                true => (0..m).map(|j| a[j]).sum::<f64>(),
                false => a.iter().sum(),
            })
        }),
    }
    0.0
}
