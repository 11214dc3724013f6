// What works on the bits of floats: the conversions of f16 and bf16, which
// travel as 16 bits, and the intrinsics that classify and convert.

#define BITS_AS(TYPE, x)                                                       \
  ((union {                                                                    \
     typeof(x) from;                                                           \
     TYPE to;                                                                  \
   }){x}                                                                       \
       .to)

// Drops the low `count` bits, and rounds to nearest with ties to even.
static uint32_t round_off(uint32_t x, uint32_t count) {
  return (x + (1u << (count - 1)) - 1 + (x >> count & 1)) >> count;
}

// Rounds so that a second rounding, to fewer bits, gives what one alone would:
// an inexact result is the neighbour whose last bit is set.
float macc_round_to_odd(double x) {
  float near = x;
  uint32_t bits = BITS_AS(uint32_t, near);
  if (near != x && x == x)
    bits = (bits - (__builtin_fabs(near) > __builtin_fabs(x))) | 1;
  return BITS_AS(float, bits);
}

float macc_widen_bf16(uint16_t x) { return BITS_AS(float, (uint32_t)x << 16); }

uint16_t macc_narrow_bf16(float x) {
  uint32_t bits = BITS_AS(uint32_t, x);
  return x != x ? bits >> 16 | 0x40 : round_off(bits, 16);
}

// The bias of an f16's exponent is 112 less than a float's, and its subnormal
// numbers are the multiples of 2^-24.
float macc_widen_f16(uint16_t x) {
  uint32_t size = x & 0x7fff, sign = (uint32_t)(x & 0x8000) << 16;
  uint32_t bits = size < 0x400    ? BITS_AS(uint32_t, size * 0x1p-24f)
                  : size < 0x7c00 ? (size << 13) + (112 << 23)
                                  : size << 13 | 0x7f800000;
  return BITS_AS(float, sign | bits);
}

uint16_t macc_narrow_f16(float x) {
  uint32_t bits = BITS_AS(uint32_t, x);
  float size = __builtin_fabsf(x);
  uint32_t rest = x != x            ? 0x7e00
                  : size >= 0x1p16f ? 0x7c00
                  : size < 0x1p-14f
                      ? (uint32_t)__builtin_rintf(size * 0x1p24f)
                      : round_off((bits & 0x7fffffff) - (112 << 23), 13);
  return (bits >> 16 & 0x8000) | rest;
}

// LLVM's classes have two bits for NaN, and then one each from minus infinity
// up to plus infinity.
static bool is_in_class(uint64_t x, uint64_t bits, uint64_t fraction_bits,
                        uint32_t classes) {
  uint64_t size = x & all_ones(bits - 1), least = 1ull << fraction_bits;
  uint64_t infinity = all_ones(bits - 1) - (least - 1);
  uint32_t steps = (size != 0) + (size >= least) + (size >= infinity);
  uint32_t class = size > infinity    ? (size & least / 2) != 0
                   : sign_of(x, bits) ? 5 - steps
                                      : 6 + steps;
  return classes >> class & 1;
}

#define CLASSIFY(REAL, NAME, BITS, FRACTION_BITS)                              \
  bool macc_llvm_is_fpclass_##NAME(REAL x, uint32_t classes) {                 \
    return is_in_class(BITS_AS(uint##BITS##_t, x), BITS, FRACTION_BITS,        \
                       classes);                                               \
  }
CLASSIFY(_Float16, f16, 16, 10)
CLASSIFY(float, f32, 32, 23)
CLASSIFY(double, f64, 64, 52)

// The largest integer may round up as a float, but then no float lies between.
#define SATURATE(REAL, NAME, INTEGER, LEAST, MOST)                             \
  INTEGER macc_llvm_##NAME(REAL x) {                                           \
    return x != x             ? 0                                              \
           : x <= (REAL)LEAST ? LEAST                                          \
           : x >= (REAL)MOST  ? MOST                                           \
                              : (INTEGER)x;                                    \
  }

#define SATURATE_TO(REAL, BITS, N)                                             \
  SATURATE(REAL, fptosi_sat_i##N##_f##BITS, int##N##_t, INT##N##_MIN,          \
           INT##N##_MAX)                                                       \
  SATURATE(REAL, fptoui_sat_i##N##_f##BITS, uint##N##_t, 0, UINT##N##_MAX)

#define PARTS_OF(REAL, F, BITS)                                                \
  SATURATE_TO(REAL, BITS, 8)                                                   \
  SATURATE_TO(REAL, BITS, 16)                                                  \
  SATURATE_TO(REAL, BITS, 32)                                                  \
  SATURATE_TO(REAL, BITS, 64)                                                  \
  REAL macc_llvm_sincos_f##BITS##_0(REAL x) { return __builtin_sin##F(x); }    \
  REAL macc_llvm_sincos_f##BITS##_1(REAL x) { return __builtin_cos##F(x); }    \
  int32_t macc_llvm_frexp_f##BITS##_i32_1(REAL x) {                            \
    return x != 0 && __builtin_isfinite(x) ? __builtin_ilogb##F(x) + 1 : 0;    \
  }                                                                            \
  REAL macc_llvm_frexp_f##BITS##_i32_0(REAL x) {                               \
    return __builtin_ldexp##F(x, -macc_llvm_frexp_f##BITS##_i32_1(x));         \
  }
PARTS_OF(float, f, 32)
PARTS_OF(double, , 64)
