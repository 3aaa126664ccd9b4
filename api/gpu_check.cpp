#include <fmt/core.h>
#include <stridewise/api/plans.hpp>
#include <stridewise/api/runs.hpp>
#include <stridewise/gpu/check/check.hpp>
#include <stridewise/lowering/describe.hpp>

namespace stridewise::api {
namespace {

using namespace lowering;

using AnyCase = std::variant<gpu::Case, gpu::OperationCase>;

Json case_json(const gpu::Case& test) {
  return {{"name", test.name},
          {"target", test.proved.target().name},
          {"plan", summary(test.proved.plan())},
          {"contraction", to_json(test.proved.contraction())}};
}

Json case_json(const gpu::OperationCase& test) {
  const ProvedProgram proved = test.proved();
  return {{"name", test.name},
          {"target", test.target->name},
          {"plan", summary(proved)},
          {"contraction", to_json(proved.operation())}};
}

std::vector<AnyCase> cases_of(const Json& request) {
  constexpr Int most_cases = 100'000;
  constexpr Int most_products = 3'000'000;
  constexpr Int longest_fused = 264;
  if (request.contains("probe")) return {gpu::probe(request.value("probe", ""))};
  const Int count = request.value("random", Int{240});
  if (count < 0 || count > most_cases)
    throw Error(fmt::format("the number of random cases must be from 0 to {}", most_cases));
  const std::uint64_t seed = request.value("seed", std::uint64_t{1});
  std::vector<AnyCase> cases;
  const auto append = [&](const auto& more) { cases.insert(cases.end(), more.begin(), more.end()); };
  append(gpu::named_cases());
  append(gpu::random_cases(seed, count, most_products));
  append(gpu::named_operations());
  append(gpu::random_operations(seed, count / 3, longest_fused));
  // Last, so that leaving them out renumbers nothing.
  if (!request.value("skip_large", false)) append(gpu::large_cases());
  return cases;
}

}  // namespace

Report gpu_check(const Json& request) {
  constexpr std::size_t most_shrunk = 3;
  const std::vector<AnyCase> cases = cases_of(request);
  const Int only = request.value("case", Int{-1});
  if (request.contains("case") && (only < 0 || only >= std::ssize(cases))) {
    throw Error(fmt::format("the cases are numbered from 0 to {}", cases.size() - 1));
  }
  std::unique_ptr<gpu::Device> device = gpu::for_probe(gpu::open_device(), request.value("probe", ""));
  if (request.value("plant_fault", false)) device = gpu::with_planted_fault(std::move(device));
  std::vector<gpu::Variant> variants;
  for (const AnyCase& any : cases) {
    if (const auto* test = std::get_if<gpu::Case>(&any)) variants.emplace_back(test->proved, test->tiling);
  }
  if (only < 0) gpu::compile_ahead(*device, variants);

  Json passed = Json::array();
  Json failures = Json::array();
  for (Int number = 0; number < std::ssize(cases); ++number) {
    const auto check = [&](const auto& test) {
      const std::optional<std::string> failure = gpu::failure_of(*device, test);
      Json& entry = (failure ? failures : passed).emplace_back(case_json(test));
      if (!failure) return;
      entry["case"] = number;
      entry["failure"] = *failure;
      if (failures.size() > most_shrunk || request.contains("probe")) return;
      const auto smallest = gpu::shrink(*device, test);
      entry["smallest"] = case_json(smallest)["contraction"];
      entry["smallest"]["failure"] = gpu::failure_of(*device, smallest).value_or("it passed this time");
    };
    if (only < 0 || number == only) std::visit(check, cases[static_cast<std::size_t>(number)]);
  }
  return {{{"device", device->name()}, {"request", request}, {"passed", passed}, {"failures", failures}},
          failures.empty() ? Status::done : Status::refuted};
}

}  // namespace stridewise::api
