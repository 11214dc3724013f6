// The peers of benches/embedding in C. `a` has `n` rows of `m`, and the rows of
// `b` are `w` apart.
#include <omp.h>

void set_threads(int count) { omp_set_num_threads(count); }

double map(const double *a, double *b, long n, long m, long w) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
#pragma omp simd
    for (long j = 0; j < m; j++)
      b[i * w + j] = a[i * m + j] * 0.25 + 1;
  return 0;
}

double map_and_sum(const double *a, double *b, long n, long m, long w) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (long i = 0; i < n; i++)
#pragma omp simd reduction(+ : sum)
    for (long j = 0; j < m; j++)
      sum += a[i * m + j] * b[i * w + j];
  return sum;
}

double stencil(const double *a, double *b, long n, long m, long w) {
#pragma omp parallel for
  for (long i = 1; i < n - 1; i++)
#pragma omp simd
    for (long j = 1; j < m - 1; j++)
      b[i * w + j] = (a[(i - 1) * m + j] + a[(i + 1) * m + j] +
                      a[i * m + j - 1] + a[i * m + j + 1]) *
                     0.25;
  return 0;
}

double row_sums(const double *a, double *b, long n, long m, long w) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    double sum = b[i];
#pragma omp simd reduction(+ : sum)
    for (long j = 0; j < m; j++)
      sum += a[i * m + j];
    b[i] = sum;
  }
  return 0;
}
