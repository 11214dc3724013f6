// The kernels of stencils.f90 as one would write them in CUDA C. It compiles
// with Clang alone. Each array has a halo, and so a side of n + 2.

#include <__clang_cuda_builtin_vars.h>

#define KERNEL(NAME)                                                           \
  extern "C" __attribute__((global)) void NAME(const double *__restrict u,     \
                                               double *__restrict v, int n)
#define AT(i, j, k) ((i) + (n + 2) * ((j) + (long)(n + 2) * (k)))
#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)
#define Z (int)(blockIdx.z * blockDim.z + threadIdx.z)

KERNEL(stencil) {
  int i = X + 1, j = Y + 1, k = Z + 1;
  if (i <= n && j <= n && k <= n)
    v[AT(i, j, k)] = u[AT(i - 1, j, k)] + u[AT(i + 1, j, k)] +
                     u[AT(i, j - 1, k)] + u[AT(i, j + 1, k)] +
                     u[AT(i, j, k - 1)] + u[AT(i, j, k + 1)] -
                     6 * u[AT(i, j, k)];
}

KERNEL(scale) {
  int i = X, j = Y, k = Z;
  if (i < n + 2 && j < n + 2 && k < n + 2)
    v[AT(i, j, k)] = 2 * u[AT(i, j, k)];
}

KERNEL(weno) {
  int i = X + 2, j = Y + 1, k = Z + 1;
  if (i < n && j <= n && k <= n) {
    const double *w = &u[AT(i - 2, j, k)];
    v[AT(i, j, k)] =
        (2 * w[0] - 13 * w[1] + 47 * w[2] + 27 * w[3] - 3 * w[4]) / 60;
  }
}

KERNEL(column) {
  int i = X + 1, j = Y + 1;
  if (i > n || j > n)
    return;
  double c[200];
  c[0] = u[AT(i, j, 1)];
  for (int k = 2; k <= n; k++)
    c[k - 1] = u[AT(i, j, k)] - 0.5 * c[k - 2];
  v[AT(i, j, n)] = c[n - 1];
  for (int k = n - 1; k >= 1; k--)
    v[AT(i, j, k)] = c[k - 1] - 0.5 * v[AT(i, j, k + 1)];
}

// Adds the terms of a warp to `total`.
static __attribute__((device)) void add_up(double term, double *total) {
  for (int step = 16; step; step /= 2) {
    int low = __nvvm_shfl_sync_down_i32(~0u, __nvvm_d2i_lo(term), step, 31);
    int high = __nvvm_shfl_sync_down_i32(~0u, __nvvm_d2i_hi(term), step, 31);
    term += __nvvm_lohi_i2d(low, high);
  }
  if (threadIdx.x == 0)
    __nvvm_atom_add_gen_d(total, term);
}

KERNEL(sum) {
  double term = 0;
  if (X < n + 2 && Y < n + 2)
    for (int k = 0; k < n + 2; k++)
      term += u[AT(X, Y, k)];
  add_up(term, v);
}

KERNEL(norm) {
  double term = 0;
  if (X < n && Y < n)
    for (int k = 1; k <= n; k++)
      term += u[AT(X + 1, Y + 1, k)] * u[AT(X + 1, Y + 1, k)];
  add_up(term, v);
}
