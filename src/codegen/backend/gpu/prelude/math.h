// What the targets' math libraries lack: integer powers and complex functions.
// Both precisions come from one text, with F the suffix of libm's names.

#define COMPLEX(REAL, x, y) __builtin_complex((REAL)(x), (REAL)(y))

#define TO_INTEGER(REAL, F, BITS, NAME, HOW)                                   \
  long NAME##F(REAL x) { return __builtin_##HOW##F(x); }                       \
  int32_t macc_llvm_##NAME##_i32_f##BITS(REAL x) { return NAME##F(x); }        \
  int64_t macc_llvm_##NAME##_i64_f##BITS(REAL x) { return NAME##F(x); }

#define REAL_FUNCTIONS(REAL, F, BITS)                                          \
  TO_INTEGER(REAL, F, BITS, lround, round)                                     \
  TO_INTEGER(REAL, F, BITS, llround, round)                                    \
  TO_INTEGER(REAL, F, BITS, lrint, rint)                                       \
  TO_INTEGER(REAL, F, BITS, llrint, rint)                                      \
                                                                               \
  REAL macc_llvm_powi_f##BITS##_i64(REAL base, int64_t power) {                \
    REAL result = 1;                                                           \
    for (uint64_t n = power < 0 ? -(uint64_t)power : power; n; n /= 2) {       \
      result = n % 2 ? result * base : result;                                 \
      base *= base;                                                            \
    }                                                                          \
    return power < 0 ? 1 / result : result;                                    \
  }                                                                            \
  REAL macc_llvm_powi_f##BITS##_i32(REAL base, int32_t power) {                \
    return power == 2 ? base * base                                            \
                      : macc_llvm_powi_f##BITS##_i64(base, power);             \
  }                                                                            \
                                                                               \
  /* A NaN wins, and of two zeros the one with the right sign. */              \
  REAL macc_llvm_maximum_f##BITS(REAL x, REAL y) {                             \
    bool is_positive = __builtin_copysign##F(1, x) > 0;                        \
    return x != x || x > y || (x == y && is_positive) ? x : y;                 \
  }                                                                            \
  REAL macc_llvm_minimum_f##BITS(REAL x, REAL y) {                             \
    return -macc_llvm_maximum_f##BITS(-x, -y);                                 \
  }

#define COMPLEX_FUNCTIONS(REAL, F, MODE)                                       \
  _Complex REAL __mul##MODE##c3(REAL a, REAL b, REAL c, REAL d) {              \
    return COMPLEX(REAL, a * c - b * d, a * d + b * c);                        \
  }                                                                            \
  /* Dividing by the larger part first avoids overflow. */                     \
  _Complex REAL __div##MODE##c3(REAL a, REAL b, REAL c, REAL d) {              \
    if (d == 0)                                                                \
      return COMPLEX(REAL, a / c, b / c);                                      \
    if (__builtin_fabs##F(c) >= __builtin_fabs##F(d)) {                        \
      REAL ratio = d / c, scale = c + d * ratio;                               \
      return COMPLEX(REAL, (a + b * ratio) / scale, (b - a * ratio) / scale);  \
    }                                                                          \
    REAL ratio = c / d, scale = c * ratio + d;                                 \
    return COMPLEX(REAL, (a * ratio + b) / scale, (b * ratio - a) / scale);    \
  }                                                                            \
  static _Complex REAL times##F(_Complex REAL z, _Complex REAL w) {            \
    return __mul##MODE##c3(__real z, __imag z, __real w, __imag w);            \
  }                                                                            \
  static _Complex REAL times_i##F(_Complex REAL z) {                           \
    return COMPLEX(REAL, -__imag z, __real z);                                 \
  }                                                                            \
                                                                               \
  REAL cabs##F(_Complex REAL z) {                                              \
    return __builtin_hypot##F(__real z, __imag z);                             \
  }                                                                            \
  REAL carg##F(_Complex REAL z) {                                              \
    return __builtin_atan2##F(__imag z, __real z);                             \
  }                                                                            \
  _Complex REAL csqrt##F(_Complex REAL z) {                                    \
    REAL x = __real z, y = __imag z;                                           \
    /* The sum of two large parts could overflow, so it is taken of quarters.  \
     */                                                                        \
    REAL root = __builtin_fabs##F(x) + __builtin_fabs##F(y) > 1 ? 2 : 1;       \
    REAL u = __builtin_fabs##F(x) / (root * root), v = y / (root * root);      \
    REAL large = root * __builtin_sqrt##F((u + __builtin_hypot##F(u, v)) / 2); \
    REAL small = large == 0 ? 0 : __builtin_fabs##F(y) / (2 * large);          \
    REAL imaginary = __builtin_copysign##F(x < 0 ? large : small, y);          \
    return COMPLEX(REAL, x < 0 ? small : large, imaginary);                    \
  }                                                                            \
  /* A product with exp(x) may be finite where exp(x) is not. */               \
  static REAL times_exp##F(REAL factor, REAL x) {                              \
    REAL scale = __builtin_exp##F(x > 64 ? x / 2 : x);                         \
    return factor == 0 ? factor : factor * scale * (x > 64 ? scale : 1);       \
  }                                                                            \
  static REAL times_cosh##F(REAL factor, REAL x) {                             \
    REAL size = __builtin_fabs##F(x);                                          \
    return size > 64 ? times_exp##F(factor / 2, size)                          \
                     : factor * __builtin_cosh##F(x);                          \
  }                                                                            \
  static REAL times_sinh##F(REAL factor, REAL x) {                             \
    return __builtin_fabs##F(x) > 64                                           \
               ? times_cosh##F(x < 0 ? -factor : factor, x)                    \
               : factor * __builtin_sinh##F(x);                                \
  }                                                                            \
  _Complex REAL cexp##F(_Complex REAL z) {                                     \
    REAL x = __real z, y = __imag z;                                           \
    return COMPLEX(REAL, times_exp##F(__builtin_cos##F(y), x),                 \
                   times_exp##F(__builtin_sin##F(y), x));                      \
  }                                                                            \
  _Complex REAL clog##F(_Complex REAL z) {                                     \
    REAL size = cabs##F(z);                                                    \
    bool is_halved = __builtin_isinf(size);                                    \
    if (is_halved)                                                             \
      size = __builtin_hypot##F(__real z / 2, __imag z / 2);                   \
    REAL log_of_two = (REAL)0.69314718055994530942;                            \
    return COMPLEX(REAL,                                                       \
                   __builtin_log##F(size) + (is_halved ? log_of_two : 0),      \
                   carg##F(z));                                                \
  }                                                                            \
  _Complex REAL cpow##F(_Complex REAL z, _Complex REAL w) {                    \
    return z == 0 ? w == 0 : cexp##F(times##F(w, clog##F(z)));                 \
  }                                                                            \
                                                                               \
  _Complex REAL csinh##F(_Complex REAL z) {                                    \
    REAL x = __real z, y = __imag z;                                           \
    return COMPLEX(REAL, times_sinh##F(__builtin_cos##F(y), x),                \
                   times_cosh##F(__builtin_sin##F(y), x));                     \
  }                                                                            \
  _Complex REAL ccosh##F(_Complex REAL z) {                                    \
    REAL x = __real z, y = __imag z;                                           \
    return COMPLEX(REAL, times_cosh##F(__builtin_cos##F(y), x),                \
                   times_sinh##F(__builtin_sin##F(y), x));                     \
  }                                                                            \
  _Complex REAL ctanh##F(_Complex REAL z) {                                    \
    REAL t = __builtin_tanh##F(__real z), u = __builtin_tan##F(__imag z);      \
    REAL c = __builtin_cosh##F(__real z), scale = 1 + t * t * u * u;           \
    return COMPLEX(REAL, t * (1 + u * u) / scale, u / c / c / scale);          \
  }                                                                            \
  _Complex REAL csin##F(_Complex REAL z) {                                     \
    return -times_i##F(csinh##F(times_i##F(z)));                               \
  }                                                                            \
  _Complex REAL ccos##F(_Complex REAL z) { return ccosh##F(times_i##F(z)); }   \
  _Complex REAL ctan##F(_Complex REAL z) {                                     \
    return -times_i##F(ctanh##F(times_i##F(z)));                               \
  }                                                                            \
                                                                               \
  /* Kahan's forms, from the roots of 1 - z and 1 + z, keep the cuts right. */ \
  _Complex REAL casin##F(_Complex REAL z) {                                    \
    _Complex REAL m = csqrt##F(COMPLEX(REAL, 1 - __real z, -__imag z));        \
    _Complex REAL p = csqrt##F(COMPLEX(REAL, 1 + __real z, __imag z));         \
    return COMPLEX(REAL, __builtin_atan2##F(__real z, __real times##F(m, p)),  \
                   __builtin_asinh##F(__imag times##F(~m, p)));                \
  }                                                                            \
  _Complex REAL cacos##F(_Complex REAL z) {                                    \
    _Complex REAL m = csqrt##F(COMPLEX(REAL, 1 - __real z, -__imag z));        \
    _Complex REAL p = csqrt##F(COMPLEX(REAL, 1 + __real z, __imag z));         \
    return COMPLEX(REAL, 2 * __builtin_atan2##F(__real m, __real p),           \
                   __builtin_asinh##F(__imag times##F(~p, m)));                \
  }                                                                            \
  _Complex REAL casinh##F(_Complex REAL z) {                                   \
    return -times_i##F(casin##F(times_i##F(z)));                               \
  }                                                                            \
  _Complex REAL cacosh##F(_Complex REAL z) {                                   \
    _Complex REAL w = cacos##F(z);                                             \
    return COMPLEX(REAL, __builtin_fabs##F(__imag w),                          \
                   __builtin_copysign##F(__real w, __imag z));                 \
  }                                                                            \
  _Complex REAL catanh##F(_Complex REAL z) {                                   \
    REAL x = __real z, y = __imag z, below = (1 - x) * (1 - x) + y * y;        \
    return COMPLEX(REAL, __builtin_log1p##F(4 * x / below) / 4,                \
                   __builtin_atan2##F(2 * y, (1 - x) * (1 + x) - y * y) / 2);  \
  }                                                                            \
  _Complex REAL catan##F(_Complex REAL z) {                                    \
    return -times_i##F(catanh##F(times_i##F(z)));                              \
  }

REAL_FUNCTIONS(float, f, 32)
REAL_FUNCTIONS(double, , 64)
COMPLEX_FUNCTIONS(float, f, s)
COMPLEX_FUNCTIONS(double, , d)
