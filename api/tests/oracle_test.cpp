#include <thread>

#include <gmock/gmock.h>
#include <stridewise/algebra/time_limit.hpp>
#include <stridewise/api/oracle.hpp>

namespace stridewise::api {
namespace {

using testing::HasSubstr;

/// Requests are written with single quotes.
std::string line(std::string request) {
  std::ranges::replace(request, '\'', '"');
  return request;
}

Json ask(const std::string& request) { return Json::parse(answer_line(line(request))); }

std::string served(std::string input, const Json& defaults = Json::object()) {
  char* buffer = nullptr;
  std::size_t length = 0;
  std::FILE* const requests = fmemopen(input.data(), input.size(), "r");
  std::FILE* const answers = open_memstream(&buffer, &length);
  serve(requests, answers, defaults);
  std::fclose(requests);
  std::fclose(answers);
  std::string output(buffer, length);
  std::free(buffer);
  return output;
}

/// The condition, the verdict where there is none, or the error.
std::string gist(const std::string& request) {
  const Json reply = ask(request);
  return reply.value("error", reply.value(reply.value("verdict", "") == "when" ? "condition" : "verdict", ""));
}

const std::string heads = "{'shape':['B','H','S','D'],'strides':['S*H*D','D','H*D',1]}";

TEST(Oracle, GivesTheConditionTheLayoutAndAWitness) {
  const Json reply = ask("{'op':'collapse','id':7,'axes':[0,1],'layout':" + heads + "}");
  EXPECT_EQ(reply["condition"], "B == 1 or H == 1 or S == 1");
  EXPECT_EQ(to_line(reply["cases"][0]["layout"]["strides"]), line("['D if H != 1 else D*S','D*H',1]"));
  EXPECT_EQ(to_line(reply["witness"]["sizes"]), line("{'B':2,'D':1,'H':2,'S':2}"));
  EXPECT_THAT(reply["witness"]["reason"], HasSubstr("axis 0 has the stride D*H = 2, but it has D*H*S = 4"));
  EXPECT_EQ(reply["id"], 7);
}

TEST(Oracle, AnswersEveryLayoutOp) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{'op':'reshape','layout':{'shape':['N']},'to':[4,-1]}", "N % 4 == 0"},
      {"{'op':'reshape','layout':{'shape':['N']},'to':[4,-1],'assume':['N % 8 == 0']}", "always"},
      {"{'op':'compose','outer':{'shape':[4,'N'],'strides':[1,4]},'inner':{'shape':['M']}}",
       "4*N >= M and (N >= M or N == 1)"},
      {"{'op':'overlap','layout':{'shape':['N'],'strides':[2]},'other':{'shape':['N'],'strides':[2],'offset':1}}",
       "never"},
      {"{'op':'equal','layout':{'shape':['M','N'],'strides':['P',1]},'other':{'shape':['M*N']}}", "M == 1 or N == P"},
      {"{'op':'dense','layout':" + heads + "}", "always"},
      {"{'op':'dense','order':[0,1,2,3],'layout':" + heads + "}", "H == 1 or S == 1"},
      {"{'op':'in_bounds','layout':{'shape':['N'],'strides':[2]},'capacity':9}", "N <= 5"},
      {"{'op':'aligned','layout':{'shape':[8,'N'],'strides':[64,1]},'width':8,'assume':'N < 8'}", "never"},
      {"{'op':'inverse','layout':" + heads + "}", "always"},
      {"{'op':'inverse','side':'left','layout':{'shape':[4,3],'strides':[5,1]}}", "always"},
      {"{'op':'complement','layout':{'shape':[2,2],'strides':[3,2]},'capacity':12}", "never"},
      {"{'op':'divide','layout':{'shape':['N']},'tiler':{'shape':[4]}}", "N % 4 == 0"},
      {"{'op':'divide','layout':{'shape':['M','N'],'strides':['P',1]},'tiler':{'shape':[4]},'assume':'N % 4 == 0'}",
       "always"},
      {"{'op':'product','layout':{'shape':[4]},'grid':{'shape':['N']}}", "always"},
      {"{'op':'holds','sizes':['N'],'condition':'N*N >= N'}", "always"},
  };
  for (const auto& [request, wanted] : cases) EXPECT_EQ(gist(request), wanted) << request;
  EXPECT_EQ(ask("{'op':'describe','layout':{'shape':[4,8],'strides':[12,1],'offset':8}}")["alignment"]["widest"], 4);
}

TEST(Oracle, AsksZ3WhatTheAlgebraLeavesOpen) {
  EXPECT_EQ(gist("{'op':'holds','condition':'2*A > 3*B > 5*C > 7*D > 2*A'}"), "never");
  const Json open = ask("{'op':'overlap','layout':{'shape':['M','N'],'strides':['P','Q']}}");
  EXPECT_EQ(open["verdict"], "unknown");
  EXPECT_FALSE(open.contains("condition"));
}

TEST(Oracle, GuardsADivisionThatPythonWouldRefuse) {
  EXPECT_THAT(gist("{'op':'overlap','layout':{'shape':[2,'N'],'strides':['P','Q']}}"), HasSubstr("if Q != 0 else"));
}

TEST(Oracle, NamesTheFaultOfABadRequest) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{'op':'reshape'", "not JSON"},
      {"[1]", "a request is a JSON object"},
      {"{'op':'fold'}", "there is no op"},
      {"{'op':'overlap','layout':{'shape':[2],'stride':[1]}}", "no \"stride\""},
      {"{'op':'overlap','layout':{'shape':[2.5]}}", "layout.shape: expected an integer"},
      {"{'op':'overlap','layout':{'shape':[-2]}}", "negative"},
      {"{'op':'overlap','layout':{'shape':['N +']}}", "column"},
      {"{'op':'overlap','layout':{'shape':[9223372036854775808]}}", "overflows"},
      {"{'op':'overlap','layout':{'shape':[3],'strides':[4611686018427387904]}}", "overflows"},
      {"{'op':'overlap','layout':{'shape':['N']},'assume':['N > 4','N < 3']}", "contradict"},
      {"{'op':'reshape','layout':{'shape':['N']},'to':['2*N']}", "never be equal"},
      {"{'op':'collapse','layout':{'shape':[2,2]},'axes':[0,2]}", "no axis 2"},
      {"{'op':'compose','outer':{'shape':[4]},'inner':{'shape':[5]}}", "no position"},
      {"{'op':'view','layout':{'shape':[2,2]},'steps':['flip(0).transpose(0,0)']}", "step 2"},
      {std::string(100000, '['), "nests deeper"},
  };
  for (const auto& [request, wanted] : cases) EXPECT_THAT(ask(request).value("error", ""), HasSubstr(wanted));
}

TEST(Oracle, GoesOnAfterBadLinesAndTakesFilesAsTheyAreSaved) {
  const std::string request = line("{'op':'overlap','layout':{'shape':['N'],'strides':[0]}}");
  const std::string reply = answer_line(request) + "\n";
  EXPECT_EQ(served("\xEF\xBB\xBF" + request + "\r\n\r\n\t\n" + request), reply + reply);
  EXPECT_EQ(served(request + "\r" + request + "\r"), reply + reply);
  const std::string after_junk = served("\xFF\n" + std::string(3 * max_request_bytes, 'x') + "\n" + request + "\n");
  EXPECT_EQ(std::ranges::count(after_junk, '\n'), 3);
  EXPECT_THAT(after_junk, testing::EndsWith(reply));
  EXPECT_THAT(served(request, {{"assume", {"N > 1"}}}), HasSubstr("always"));
}

TEST(Oracle, AnswersFromSeveralThreads) {
  const std::string request = "{'op':'holds','condition':'2*A > 3*B > 5*C > 7*D > 2*A'}";
  std::jthread other([&] { EXPECT_EQ(gist(request), "never"); });
  EXPECT_EQ(gist(request), "never");
}

TEST(View, SaysWhichStepCopiesAndFindsTheViewBehindIt) {
  const Json reply = ask("{'op':'view','layout':{'shape':[2,3]},'steps':['transpose().reshape(-1)','[::2]']}");
  EXPECT_EQ(reply["steps"][1]["verdict"], "never");
  EXPECT_EQ(reply["verdict"], "always");
  EXPECT_EQ(to_line(reply["addresses"]), "[0,1,2]");
}

TEST(View, TakesAStepThatFitsOnlyAfterACopy) {
  const Json reply = ask("{'op':'view','layout':{'shape':[2,'N']},'steps':'transpose().reshape(-1)[5]'}");
  EXPECT_EQ(reply["steps"][1]["condition"], "N == 1");
  EXPECT_EQ(reply["condition"], "N >= 3");
}

TEST(View, ReadsEachKindOfStep) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[1, None, ...][..., :0:-2]", "[7,5]"}, {"split(1, 2, -1)[0, :, 0]", "[0,2]"},
      {"flip(0, -1)[0, :2]", "[11,10]"},       {"diagonal(0, 1, 1)", "[1,6,11]"},
      {"window(1, 2, 2)[2, 1]", "[10,11]"},    {"tile(1, 2)[1, 1]", "[6,7]"},
      {"[:1, 2].broadcast(2)", "[2,2]"},       {"unsqueeze(0).squeeze(0).collapse(0, 1)[-1]", "[11]"},
  };
  for (const auto& [steps, wanted] : cases) {
    EXPECT_EQ(to_line(ask("{'op':'view','layout':{'shape':[3,4]},'steps':'" + steps + "'}")["addresses"]), wanted)
        << steps;
  }
}

TEST(Oracle, AGemmCallWithAnUnknownFieldIsNotJudged) {
  const std::string request =
      "{'op':'check_gemm','a':'[2,2]','b':'[2,2]','c':'[2,2]','call':{'m':2,'n':2,'k':2,'lda':2,'ldb':2,'ldc':2";
  EXPECT_EQ(ask(request + "}}")["verdict"], "proved");
  EXPECT_THAT(ask(request + ",'transa':true}}")["error"], HasSubstr("transa"));
  EXPECT_THAT(ask(request + "},'offset_bits':2}")["error"], HasSubstr("offset_bits"));
}

TEST(Oracle, AFlipAfterAReshapeKeepsItsCondition) {
  EXPECT_EQ(
      ask("{'op':'view','layout':{'shape':['A','B']},'steps':['transpose()','reshape(-1)','flip(0)']}")["condition"],
      "A == 1 or B == 1");
}

TEST(Oracle, NoSizeIsInferredBesideAnEmptyAxis) {
  const Json answer = ask("{'op':'reshape','layout':{'shape':['A','B']},'to':['A',-1],'allow_empty':true}");
  EXPECT_EQ(answer["verdict"], "when");
  EXPECT_EQ(answer["witness"]["sizes"]["A"], 0);
}

TEST(Oracle, ReasoningStopsWhenTheTimeIsUp) {
  const TimeLimit spent(-std::chrono::seconds(1));
  EXPECT_THAT(
      ask("{'op':'compose','outer':{'shape':['A','B'],'strides':['P','Q']},'inner':{'shape':['C'],'strides':['R']}}")
          ["reason"],
      HasSubstr("time limit"));
}

}  // namespace
}  // namespace stridewise::api
