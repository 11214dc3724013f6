// The loops of kernels.f90 with OpenMP. It prints the seconds and a checksum.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double sweep(int n, const double *old, double *new) {
  double change = 0;
#pragma omp parallel for reduction(max : change)
  for (int j = 1; j < n - 1; j++)
    for (int i = 1; i < n - 1; i++) {
      int at = j * n + i;
      new[at] = 0.25 * (old[at - 1] + old[at + 1] + old[at - n] + old[at + n]);
      double difference = fabs(new[at] - old[at]);
      change = difference > change ? difference : change;
    }
  return change;
}

static void jacobi(int n, int repeats) {
  double *a = malloc(sizeof(double) * n * n), change = 0;
  double *b = malloc(sizeof(double) * n * n);
  for (int at = 0; at < n * n; at++)
    a[at] = b[at] = at < n ? 100 : 1;
  double start = omp_get_wtime();
  for (int step = 0; step < repeats / 2; step++) {
    sweep(n, a, b);
    change = sweep(n, b, a);
  }
  printf("%f %g\n", omp_get_wtime() - start, change);
}

static void csr(int rows, int repeats) {
  enum { PER_ROW = 16 };
  int *starts = malloc(sizeof(int) * (rows + 1));
  int *columns = malloc(sizeof(int) * PER_ROW * rows);
  double *values = malloc(sizeof(double) * PER_ROW * rows);
  double *x = malloc(sizeof(double) * rows), *y = malloc(sizeof(double) * rows);
  for (int row = 0; row <= rows; row++)
    starts[row] = PER_ROW * row;
  for (int k = 0; k < PER_ROW * rows; k++) {
    columns[k] = (k / PER_ROW + 37 * (k % PER_ROW)) % rows;
    values[k] = 0.5;
    x[k / PER_ROW] = 2;
  }
  double start = omp_get_wtime();
  for (int step = 0; step < repeats; step++) {
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
      double total = 0;
      for (int k = starts[row]; k < starts[row + 1]; k++)
        total += values[k] * x[columns[k]];
      y[row] = total;
    }
  }
  printf("%f %g\n", omp_get_wtime() - start, y[rows - 1]);
}

int main(int count, char **words) {
  if (count != 4)
    return 1;
  (strcmp(words[1], "csr") ? jacobi : csr)(atoi(words[2]), atoi(words[3]));
}
