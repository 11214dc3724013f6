// LLVM's intrinsics on integers. macc_integer_X stands for llvm.X at any width
// up to 64: its arguments are extended with zeros, the last one is their width,
// and the bits of its result above that width are dropped.

static uint64_t all_ones(uint64_t bits) { return ~(uint64_t)0 >> (64 - bits); }

static uint64_t sign_of(uint64_t x, uint64_t bits) {
  return x >> (bits - 1) & 1;
}

static int64_t with_sign(uint64_t x, uint64_t bits) {
  return (int64_t)(x << (64 - bits)) >> (64 - bits);
}

// The signed limit on the side of zero that `x` is on.
static uint64_t limit_toward(uint64_t x, uint64_t bits) {
  return all_ones(bits) / 2 + sign_of(x, bits);
}

uint64_t macc_unsigned_high_product(uint64_t x, uint64_t y) {
  uint64_t x0 = (uint32_t)x, x1 = x >> 32, y0 = (uint32_t)y, y1 = y >> 32;
  uint64_t first = x1 * y0 + (x0 * y0 >> 32);
  uint64_t second = x0 * y1 + (uint32_t)first;
  return x1 * y1 + (first >> 32) + (second >> 32);
}

// A negative factor is 2^64 less than its bits say.
uint64_t macc_signed_high_product(uint64_t x, uint64_t y) {
  return macc_unsigned_high_product(x, y) - sign_of(x, 64) * y -
         sign_of(y, 64) * x;
}

#define BINARY(NAME, RESULT)                                                   \
  uint64_t macc_integer_##NAME(uint64_t x, uint64_t y, uint64_t bits) {        \
    return RESULT;                                                             \
  }

#define CHECKED(NAME, RESULT, OVERFLOWS)                                       \
  BINARY(NAME##_with_overflow_0, RESULT)                                       \
  BINARY(NAME##_with_overflow_1, OVERFLOWS)

#define SATURATING(NAME, RESULT, OVERFLOWS, LIMIT)                             \
  CHECKED(NAME, RESULT, OVERFLOWS)                                             \
  BINARY(NAME##_sat, (OVERFLOWS) ? (LIMIT) : (RESULT))

static bool signed_product_overflows(int64_t x, int64_t y, uint64_t bits) {
  int64_t low = (uint64_t)x * y;
  return with_sign(low, bits) != low ||
         (bits > 32 && macc_signed_high_product(x, y) != (uint64_t)(low >> 63));
}

static bool unsigned_product_overflows(uint64_t x, uint64_t y, uint64_t bits) {
  return x * y > all_ones(bits) ||
         (bits > 32 && macc_unsigned_high_product(x, y) != 0);
}

// clang-format off
SATURATING(uadd, x + y, ((x + y) & all_ones(bits)) < x, all_ones(bits))
SATURATING(usub, x - y, x < y, 0)
SATURATING(sadd, x + y, sign_of(~(x ^ y) & (x ^ (x + y)), bits), limit_toward(x, bits))
SATURATING(ssub, x - y, sign_of((x ^ y) & (x ^ (x - y)), bits), limit_toward(x, bits))
CHECKED(umul, x * y, unsigned_product_overflows(x, y, bits))
CHECKED(smul, x * y, signed_product_overflows(with_sign(x, bits), with_sign(y, bits), bits))
BINARY(ushl_sat, (x << y & all_ones(bits)) >> y == x ? x << y : all_ones(bits))
BINARY(sshl_sat, with_sign(x << y, bits) >> y == with_sign(x, bits) ? x << y : limit_toward(x, bits))
BINARY(ucmp, (x > y) - (x < y))
BINARY(scmp, macc_integer_ucmp(x ^ 1ull << (bits - 1), y ^ 1ull << (bits - 1), bits))
// clang-format on

// Each funnel shift is made of two, so that none is by the whole width.
uint64_t macc_integer_fshl(uint64_t x, uint64_t y, uint64_t by, uint64_t bits) {
  return x << by % bits | y >> 1 >> (bits - 1 - by % bits);
}

uint64_t macc_integer_fshr(uint64_t x, uint64_t y, uint64_t by, uint64_t bits) {
  return x << 1 << (bits - 1 - by % bits) | y >> by % bits;
}

// Exchanges each group of `width` bits with its neighbour.
static uint64_t swap_groups(uint64_t x, uint64_t width) {
  uint64_t low = ~(uint64_t)0 / ((1ull << width) + 1);
  return (x & low) << width | (x >> width & low);
}

uint64_t macc_integer_bswap(uint64_t x, uint64_t bits) {
  return swap_groups(swap_groups(swap_groups(x, 32), 16), 8) >> (64 - bits);
}

uint64_t macc_integer_bitreverse(uint64_t x, uint64_t bits) {
  uint64_t bytes = macc_integer_bswap(x, 64);
  return swap_groups(swap_groups(swap_groups(bytes, 4), 2), 1) >> (64 - bits);
}

void *macc_llvm_ptrmask_p0_i64(char *address, uint64_t mask) {
  return address - ((uintptr_t)address & ~mask);
}
