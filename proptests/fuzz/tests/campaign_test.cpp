#include <set>

#include <gmock/gmock.h>
#include <stridewise/fuzz/campaign.hpp>

#include "planted.hpp"

namespace stridewise::fuzz {

void PrintTo(const PlantedFault& fault, std::ostream* out) { *out << fault.name; }

namespace {

Campaign campaign_on(const Rewrite& rewrite, Int graphs) {
  return {.make_pass = [rewrite] { return function_pass(rewrite); }, .seed = 1, .end = graphs};
}

onnx::Model unchanged(const onnx::Model& model) { return model; }

class Planted : public testing::TestWithParam<PlantedFault> {};

TEST_P(Planted, IsFoundAndShrunk) {
  Campaign campaign = campaign_on(GetParam().pass, 50'000);
  campaign.is_over = [](const Tally& tally) { return !tally.findings.empty(); };
  const Tally tally = run(campaign);
  ASSERT_EQ(tally.findings.size(), 1);
  const Trial& trial = tally.findings[0].trial;
  EXPECT_LE(trial.specimen.model.graph.nodes.size(), 5) << listing(trial.specimen.model);
  EXPECT_THAT(trial.judgement.outcome,
              testing::AnyOf(Outcome::wrong_values, Outcome::wrong_shapes, Outcome::invalid_output));
  RecordProperty("graphs", static_cast<int>(tally.graphs));
  RecordProperty("nodes", static_cast<int>(trial.specimen.model.graph.nodes.size()));
}

INSTANTIATE_TEST_SUITE_P(Fault, Planted, testing::ValuesIn(planted_faults()), testing::PrintToStringParamName());

TEST(Specimens, RunWithTheShapesThatTheyDeclareAlsoWhenShrunk) {
  const Pass pass = function_pass(unchanged);
  for (int index = 0; index < 300; ++index) {
    const Specimen specimen = draw_specimen(1, index, 6);
    std::vector<Specimen> family = index % 10 == 0 ? simplifications(specimen) : std::vector<Specimen>();
    family.push_back(specimen);
    for (const Specimen& member : family) {
      const Judgement judgement = judge(pass, member.model, {.audit = true});
      ASSERT_EQ(judgement.outputs.size(), member.model.graph.outputs.size()) << judgement.message << "\n"
                                                                             << listing(member.model);
    }
  }
}

TEST(Campaigns, ShardsAndJobsDrawTheSameSpecimensAsOne) {
  const auto drawn = [](Int shards, Int jobs) {
    std::multiset<std::string> models;
    Campaign campaign = campaign_on(unchanged, 50);
    campaign.on_trial = [&](const Tally&, Int, const Trial& trial) { models.insert(listing(trial.specimen.model)); };
    campaign.jobs = jobs;
    for (campaign.stride = shards; campaign.first < shards; ++campaign.first) run(campaign);
    return models;
  };
  EXPECT_EQ(drawn(1, 1).size(), 50);
  EXPECT_EQ(drawn(3, 2), drawn(1, 1));
}

onnx::Model failing_on_pad(const onnx::Model& model) {
  for (const onnx::Operation& node : model.graph.nodes) {
    if (node.op == "Pad") throw Error("cannot handle '" + node.name + "'");
  }
  return model;
}

TEST(Campaigns, GroupTheSightingsOfOneFault) {
  const Tally tally = run(campaign_on(failing_on_pad, 200));
  ASSERT_EQ(tally.findings.size(), 1);
  EXPECT_EQ(tally.findings[0].label, "crash-Pad");
  EXPECT_GT(tally.findings[0].count, 5);
  EXPECT_EQ(tally.findings[0].count, tally.outcomes.at(Outcome::crash));
}

TEST(Campaigns, TraceACrashBackToTheRewriteThatCausesIt) {
  const auto trips_its_readers = [](onnx::Model model) {
    for (onnx::Operation& node : model.graph.nodes) {
      if (node.op != "Tanh") continue;
      node.op = "Size";
      for (const onnx::Operation& reader : model.graph.nodes) {
        if (std::ranges::count(reader.inputs, node.outputs[0]) > 0) throw Error(reader.op + " got a bad operand");
      }
    }
    return model;
  };
  const Tally tally = run(campaign_on(trips_its_readers, 300));
  EXPECT_GT(tally.outcomes.at(Outcome::crash), 3);
  ASSERT_EQ(tally.findings.size(), 1);
  EXPECT_EQ(tally.findings[0].label, "invalid-output-Tanh");
}

TEST(Campaigns, KeepAFaultThatTheyHadNoTimeToShrink) {
  bool stop = false;
  Campaign campaign = campaign_on(failing_on_pad, 200);
  campaign.on_shrinking = [&](Int, const Trial&, bool) { stop = true; };
  campaign.should_stop = [&] { return stop; };
  EXPECT_EQ(run(campaign).findings.size(), 1);
}

TEST(Campaigns, TakeOnlyARepeatedTimeoutForAHang) {
  const auto findings_with = [](int slow_runs) {
    const Pass pass = [&](const onnx::Model& model) {
      return PassResult{slow_runs-- > 0 ? PassResult::Kind::hung : PassResult::Kind::done, model};
    };
    return run({.make_pass = [&] { return Pass(pass); }, .end = 1}).findings.size();
  };
  EXPECT_EQ(findings_with(1), 0);
  EXPECT_EQ(findings_with(2), 1);
}

TEST(Campaigns, NeverTakeUnknownForAFault) {
  const auto with_unmodelled_input = [](onnx::Model model) {
    model.graph.inputs.push_back({.name = "no_tensor"});
    return model;
  };
  const Tally tally = run(campaign_on(with_unmodelled_input, 5));
  EXPECT_EQ(tally.outcomes, (std::map<Outcome, Int>{{Outcome::unknown, 5}}));
  EXPECT_TRUE(tally.findings.empty());
}

}  // namespace
}  // namespace stridewise::fuzz
