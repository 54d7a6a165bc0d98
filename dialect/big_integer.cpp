#include "dialect/big_integer.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APInt.h>
#include <llvm/ADT/APSInt.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <optional>

using llvm::APFloat;
using llvm::APInt;

namespace {

constexpr unsigned mostBits = 64 * HY_MOST_BIG_WORDS;

APInt read(HyBig x) {
  return APInt(64 * x.count, llvm::ArrayRef(x.words, x.count));
}

HyBig write(const std::optional<APInt> &x, uint64_t *words) {
  if (!x || x->getSignificantBits() > mostBits)
    return {words, 0};
  unsigned count = APInt::getNumWords(x->getSignificantBits());
  std::copy_n(x->sextOrTrunc(64 * count).getRawData(), count, words);
  return {words, static_cast<int>(count)};
}

APInt multiply(const APInt &x, const APInt &y) {
  unsigned bits = x.getSignificantBits() + y.getSignificantBits();
  return x.sextOrTrunc(bits) * y.sextOrTrunc(bits);
}

std::optional<APInt> power(const APInt &base, const APInt &exponent) {
  APInt result(2, 1);
  for (unsigned bit = exponent.getActiveBits(); bit-- > 0;) {
    result = multiply(result, result);
    if (exponent[bit])
      result = multiply(result, base);
    if (result.getSignificantBits() > mostBits)
      return std::nullopt;
  }
  return result;
}

// The operands have one width, with a bit to spare.
std::optional<APInt> apply(HyBigOperator op, const APInt &x, const APInt &y) {
  auto count = static_cast<unsigned>(y.getLimitedValue(mostBits));
  switch (op) {
  case HY_BIG_ADD:
    return x + y;
  case HY_BIG_SUBTRACT:
    return x - y;
  case HY_BIG_MULTIPLY:
    return multiply(x, y);
  case HY_BIG_FLOOR_DIVIDE:
    return llvm::APIntOps::RoundingSDiv(x, y, APInt::Rounding::DOWN);
  case HY_BIG_MODULO:
    return x - y * llvm::APIntOps::RoundingSDiv(x, y, APInt::Rounding::DOWN);
  case HY_BIG_AND:
    return x & y;
  case HY_BIG_OR:
    return x | y;
  case HY_BIG_XOR:
    return x ^ y;
  case HY_BIG_POWER:
    return power(x, y);
  case HY_BIG_SHIFT_LEFT:
    return x.sext(x.getBitWidth() + count).shl(count);
  default:
    return x.ashr(std::min(count, x.getBitWidth()));
  }
}

unsigned commonWidth(HyBig x, HyBig y) {
  return 64 * std::max(x.count, y.count) + 1;
}

} // namespace

HyBig hy_big_apply(HyBigOperator op, HyBig x, HyBig y, uint64_t *words) {
  unsigned bits = commonWidth(x, y);
  return write(apply(op, read(x).sext(bits), read(y).sext(bits)), words);
}

HyBig hy_big_from_digits(const char *digits, size_t length, int base, uint64_t *words) {
  APInt value;
  if (length > mostBits || llvm::StringRef(digits, length).getAsInteger(base, value))
    return {words, 0};
  return write(value.zext(value.getBitWidth() + 1), words);
}

HyBig hy_big_from_real(double real, uint64_t *words) {
  llvm::APSInt value(1025, /*isUnsigned=*/false);
  bool isExact = false;
  APFloat(real).convertToInteger(value, APFloat::rmTowardZero, &isExact);
  return write(value, words);
}

int hy_big_compare(HyBig x, HyBig y) {
  return llvm::APSInt::compareValues(llvm::APSInt(read(x), false), llvm::APSInt(read(y), false));
}

double hy_big_ratio(HyBig x, HyBig y, bool to_odd) {
  unsigned bits = commonWidth(x, y) + 64;
  APInt top = read(x).sext(bits).abs();
  APInt bottom = read(y).sext(bits).abs();
  // A quotient of 64 or 65 bits, whose last records any remainder, rounds as the true one does and is exact in a quad.
  int scale = 64 + static_cast<int>(bottom.getActiveBits()) - static_cast<int>(top.getActiveBits());
  APInt quotient, remainder;
  APInt::udivrem(top.shl(std::max(scale, 0)), bottom.shl(std::max(-scale, 0)), quotient, remainder);
  APFloat ratio(APFloat::IEEEquad());
  ratio.convertFromAPInt(quotient | !remainder.isZero(), /*IsSigned=*/false, APFloat::rmNearestTiesToEven);
  ratio = scalbn(ratio, -scale, APFloat::rmNearestTiesToEven);
  if (read(x).isNegative() != read(y).isNegative())
    ratio.changeSign();
  bool isInexact = false;
  ratio.convert(APFloat::IEEEdouble(), to_odd ? APFloat::rmTowardZero : APFloat::rmNearestTiesToEven, &isInexact);
  return (ratio.bitcastToAPInt() | (to_odd && isInexact)).bitsToDouble();
}
