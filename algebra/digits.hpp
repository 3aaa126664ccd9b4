// Division of an index by a size, digit by digit.
//
// With `0 <= d < D`, the index `h*D + d` has the quotient `h` and the remainder `d`. An index `j < H*D` that must be
// split gets the digits `j // D` and `j % D`, and where they meet again as `D*(j // D) + j % D` they become `j`.
// So a chain of reshapes and transposes leaves one flat digit expression, and no tower of divisions.
//
// Each step is an instance of a law of spec/proofs.md, and is taken only if `holds` confirms its premise.
#pragma once

#include <functional>
#include <map>

#include <stridewise/algebra/size.hpp>

namespace stridewise {

struct Division {
  Size quotient;
  Size remainder;
};

/// `dividend == quotient*divisor + remainder`, where the quotient takes the terms that are plainly multiples.
Division split_multiples(const Size& dividend, const Size& divisor);

class Digits {
 public:
  /// `holds` must be true only of conditions that hold wherever the results are used.
  explicit Digits(std::function<bool(const Condition&)> holds) : holds_(std::move(holds)) {}

  /// `dividend // divisor` and `dividend % divisor`.
  Division divide(const Size& dividend, const Size& divisor);
  /// The same value, with neighbouring digits of one number joined.
  Size recombine(Size size);

 private:
  Division divide_by_positive(const Size& dividend, const Size& divisor);
  std::optional<Division> plainly(const Size& dividend, const Size& divisor);
  std::optional<Division> by_factor(const Size& dividend, const Size& divisor);
  std::optional<Division> of_digit(const Size& dividend, const Size& divisor);
  std::optional<Division> of_rotation(const Size& dividend, const Size& divisor);
  std::optional<Size> joined(const Size& size, const Atom& low);

  std::function<bool(const Condition&)> holds_;
  std::map<std::pair<Size, Size>, Division> divisions_;
};

}  // namespace stridewise
