// LAYOUT_PROPERTY(law_name) { ... } holds a law of spec/layouts.md against enumeration.
//
// RC_PARAMS="max_success=10000 seed=7" runs it for longer.
#pragma once

#include <gtest/gtest.h>
#include <stridewise/proptests/enumeration.hpp>
#include <stridewise/proptests/layout_generators.hpp>

/// Only the expression is recorded, which compiles far quicker than RC_ASSERT; rapidcheck shows the drawn values.
#define HOLDS(...) \
  if (!(__VA_ARGS__)) RC_FAIL(#__VA_ARGS__)

#define NAMED_PROPERTY(suite, name, rounds)                                                 \
  void suite##_##name();                                                                    \
  TEST(suite, name) { EXPECT_TRUE(::stridewise::check_property(&suite##_##name, rounds)); } \
  void suite##_##name()

#define LAYOUT_PROPERTY(law) NAMED_PROPERTY(LayoutLaw, law, 10)
#define SYMBOLIC_PROPERTY(name) NAMED_PROPERTY(SymbolicLayout, name, 1)

namespace stridewise {

/// Runs `rounds` times as many cases as rapidcheck is set to.
inline testing::AssertionResult check_property(void (*property)(), int rounds) {
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess *= rounds;
  const rc::detail::TestResult result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  if (result.is<rc::detail::SuccessResult>()) return testing::AssertionSuccess();
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  return testing::AssertionFailure() << report.str();
}

}  // namespace stridewise
