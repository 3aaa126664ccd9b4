#pragma once

#include <stdexcept>

namespace stridewise {

/// Bad input. The message names the cause; a reader puts the file and the place in front.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A size, stride or address that does not fit 64 bits.
class Overflow : public Error {
 public:
  Overflow() : Error("a size, stride or address overflows 64 bits") {}
};

/// A fair question that is left open: a budget ran out, or it uses something that is not modelled.
class Undecided : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stridewise
