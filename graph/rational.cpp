#include <algorithm>
#include <charconv>
#include <cmath>

#include <stridewise/graph/rational.hpp>

namespace stridewise {
namespace {

constexpr long max_decimal_exponent = 1200;

mpz_class power_of_ten(unsigned long exponent) {
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, exponent);
  return power;
}

}  // namespace

std::optional<Rational> parse_decimal(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  long exponent = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view written = text.substr(mark + (text.substr(mark + 1).starts_with('+') ? 2 : 1));
    const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), exponent);
    if (error != std::errc() || end != written.data() + written.size()) return std::nullopt;
    text = text.substr(0, mark);
  }
  if (exponent > max_decimal_exponent || exponent < -max_decimal_exponent || std::ssize(text) > max_decimal_exponent) {
    throw Error("this number is beyond every type");
  }
  std::string digits(text);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<long>(digits.size() - point);
  }
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  const Rational scale = power_of_ten(std::abs(exponent));
  const Rational whole = mpz_class(digits, 10) * (negative ? -1 : 1);
  return exponent < 0 ? Rational(whole / scale) : Rational(whole * scale);
}

std::string to_decimal(const Rational& value) {
  const mpz_class& denominator = value.get_den();
  const std::size_t places = mpz_sizeinbase(denominator.get_mpz_t(), 2);
  const Rational scaled = abs(value) * power_of_ten(places);
  if (scaled.get_den() != 1) return "(" + value.get_num().get_str() + " / " + denominator.get_str() + ")";
  std::string digits = scaled.get_str();
  if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
  digits.insert(digits.size() - places, ".");
  digits.resize(std::max(digits.find_last_not_of('0'), digits.find('.') + 1) + 1);
  return (value < 0 ? "-" : "") + digits;
}

Number to_number(const Rational& value) {
  const auto bits = [](const mpz_class& integer) { return static_cast<long>(mpz_sizeinbase(integer.get_mpz_t(), 2)); };
  // Two doubles carry enough digits, once the value is scaled into their range.
  const long exponent = bits(value.get_num()) - bits(value.get_den());
  const Rational scaled = exponent < 0 ? Rational(value << -exponent) : Rational(value >> exponent);
  const double high = scaled.get_d();
  const double low = Rational(scaled - high).get_d();
  return std::scalbln(static_cast<Number>(high) + low, exponent);
}

Rational to_rational(Number value) {
  int exponent = 0;
  const Number fraction = std::frexp(value, &exponent);
  const auto high = static_cast<double>(fraction);
  const Rational exact = Rational(high) + static_cast<double>(fraction - high);
  return exponent < 0 ? Rational(exact >> -exponent) : Rational(exact << exponent);
}

std::optional<Int> to_integer(const Rational& value) {
  if (value.get_den() != 1 || !value.get_num().fits_slong_p()) return std::nullopt;
  return value.get_num().get_si();
}

}  // namespace stridewise
