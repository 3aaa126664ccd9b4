// Rewrites that are right for many models and lack one condition, as real faults do.
#pragma once

#include <stridewise/fuzz/pass.hpp>

namespace stridewise::fuzz {

struct PlantedFault {
  std::string name;
  Rewrite pass;
};

std::vector<PlantedFault> planted_faults();

}  // namespace stridewise::fuzz
