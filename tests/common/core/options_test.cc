#include "common/core/options.h"

#include "tests/support/matchers.h"

namespace greenroom {
namespace {

using ::testing::ElementsAre;

class OptionsTest : public testing::Test {
 protected:
  OptionsTest() {
    options.Add("steps", steps, "").AtLeast(1);
    options.Add("name", name, "").Fixed();
    options.Add("arguments", arguments, "");
    options.Add("limit", limit, "").Above(0);
    Options inner = options.Section("inner");
    inner.Add("gamma", gamma, "").Between(0, 1);
    inner.Add("rate", rate, "").AtLeast(0);
    inner.Add("widths", widths, "").AtLeast(1);
    inner.Add("on", on, "");
    inner.Add("kind", kind, "").OneOf({"tanh", "relu"});
  }

  absl::Status Read(std::string_view yaml) {
    GR_ASSIGN_OR_RETURN(const Setting setting, ParseYaml(yaml, "a.yaml"));
    return options.Read(setting);
  }
  absl::Status Override(std::string_view text) {
    GR_ASSIGN_OR_RETURN(const Setting setting, ParseOverride(text));
    return options.Read(setting);
  }

  Options options;
  int64_t steps = 5;
  std::string name;
  Json arguments = Json::object();
  std::optional<double> limit;
  double gamma = 0.5;
  Schedule rate = Schedule::Constant(1);
  std::vector<int64_t> widths = {4};
  bool on = false;
  std::string kind = "tanh";
};

TEST_F(OptionsTest, ReadsNumbersAsPeopleWriteThem) {
  for (const char* text : {"1e6", "1_000_000", "1000000", "1.0e+6", "+1000000", "'1e6'"}) {
    steps = 0;
    ASSERT_OK(Read(absl::StrCat("steps: ", text)));
    EXPECT_EQ(steps, 1'000'000) << text;
  }
  ASSERT_OK(Read("steps: 9007199254740993"));
  EXPECT_EQ(steps, 9007199254740993);
}

TEST_F(OptionsTest, RefusesWhatIsNotTheNumberAsked) {
  for (const char* text :
       {"1.5", "ten", "1,000", "1e30", ".nan", "inf", "0", "[1]", "true", "10k"}) {
    EXPECT_ERROR(Read(absl::StrCat("\nsteps: ", text)),
                 "a.yaml:2: steps must be a whole number from 1")
        << text;
  }
  EXPECT_ERROR(Override("inner.gamma=1.5"), "inner.gamma must be a number from 0 to 1, not '1.5'");
  EXPECT_ERROR(Override("limit=0"), "above 0");
  EXPECT_ERROR(Override("inner.widths=[8, 0]"), "inner.widths");
  EXPECT_ERROR(Override("inner.on=maybe"), "true or false");
  EXPECT_ERROR(Override("inner=3"), "inner must be a map");
}

TEST_F(OptionsTest, ReadsByteOrderMarksAndWindowsLineEnds) {
  ASSERT_OK(Read("\xEF\xBB\xBFsteps: 7\r\nname: abc\r\ninner:\r\n  on: True\r\n"));
  EXPECT_EQ(steps, 7);
  EXPECT_EQ(name, "abc");
  EXPECT_TRUE(on);
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string_view("steps: 9\r\n")) utf16 += {c, '\0'};
  ASSERT_OK(Read(utf16));
  EXPECT_EQ(steps, 9);
}

TEST_F(OptionsTest, SuggestsTheNearestKey) {
  EXPECT_ERROR(Read("stpes: 1"), "unknown key 'stpes'; did you mean 'steps'?");
  EXPECT_ERROR(Read("inner: {gama: 1}"), "did you mean 'inner.gamma'?");
  EXPECT_ERROR(Read("gamma: 1"), "did you mean 'inner.gamma'?");
  EXPECT_ERROR(Read("Steps: 1"), "did you mean 'steps'?");
  EXPECT_ERROR(Override("iner.gamma=1"), "did you mean 'inner.gamma'?");
  EXPECT_ERROR(Override("inner.kind=rleu"), "did you mean 'relu'?");
  EXPECT_ERROR(Read("nothing_like_it: 1"), "choose from steps, name, arguments, limit, inner");
}

TEST_F(OptionsTest, RefusesMalformedFiles) {
  EXPECT_ERROR(Read("steps: 1\nsteps: 2"), "a.yaml:2: 'steps' is set twice");
  EXPECT_ERROR(Read("steps: [1"), "not valid YAML");
  EXPECT_ERROR(Read("steps:1"), "a space after the colon");
  EXPECT_ERROR(Read("steps: 1\n---\nsteps: 2"), "more than one");
  EXPECT_ERROR(Read("arguments: &a {b: *a}"), "nests deeper");
  std::string bomb = "a0: &a0 [1, 1]\n";
  for (int i = 1; i < 25; ++i)
    absl::StrAppend(&bomb, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  EXPECT_ERROR(Read(bomb), "values");
  EXPECT_ERROR(Override("steps"), "key=value");
}

TEST_F(OptionsTest, AKeyWithNoValueGoesBackToItsDefault) {
  ASSERT_OK(Read("{steps: 9, limit: 2, inner: {widths: [1, 2], rate: {start: 1, end: 0}}}"));
  for (const char* key : {"steps=", "limit=null", "inner.widths=", "inner.rate="})
    ASSERT_OK(Override(key));
  EXPECT_EQ(steps, 5);
  EXPECT_EQ(limit, std::nullopt);
  EXPECT_THAT(widths, ElementsAre(4));
  EXPECT_EQ(rate.end, 1);
}

TEST_F(OptionsTest, ADottedKeyAmendsAMapAndAWholeMapReplacesIt) {
  ASSERT_OK(Read("arguments: {a: 1, b: {c: '2'}}"));
  ASSERT_OK(Override("arguments.b.d=1e-3"));
  EXPECT_EQ(DumpJson(arguments), R"({"a":1,"b":{"c":"2","d":0.001}})");
  ASSERT_OK(Override("arguments={e: true}"));
  EXPECT_EQ(DumpJson(arguments), R"({"e":true})");
}

TEST_F(OptionsTest, OnlyWithinAnEnvironmentsArgumentIsAKeyAnythingButText) {
  Json env_args = Json::object();
  options.Add("env_args", env_args, "");
  ASSERT_OK(Read("{arguments: &a {a: {1: 2}}, env_args: {<<: *a, 3: {'4': 5}}}"));
  for (const char* text : {"env_args.a.1=.inf", "env_args.a.6={0o17: -.inf}", "env_args.3.4=7"})
    ASSERT_OK(Override(text));
  EXPECT_EQ(ToInlineYaml(arguments), R"({a: {"1": 2}})");
  EXPECT_EQ(ToInlineYaml(env_args), R"({"3": {"4": 7}, a: {1: .inf, 6: {15: -.inf}}})");
  EXPECT_ERROR(Read("env_args: {a: {1: 2, 01: 3}}"), "'1' is set twice");
}

TEST_F(OptionsTest, SchedulesMoveInAStraightLineAndThenHold) {
  ASSERT_OK(Read("inner: {rate: {start: 2, end: 1}}"));
  EXPECT_ERROR(options.CompleteSchedules(std::nullopt), "inner.rate needs a length");
  ASSERT_OK(options.CompleteSchedules(100));
  EXPECT_THAT((std::vector{rate.At(0), rate.At(50), rate.At(500)}), ElementsAre(2, 1.5, 1));
  ASSERT_OK(Override("inner.rate.steps=200"));
  EXPECT_EQ(rate.At(50), 1.75);
  EXPECT_ERROR(Read("inner: {rate: {start: 2}}"), "both 'start' and 'end'");
  EXPECT_ERROR(Read("inner: {rate: {start: 2, end: -1}}"), "inner.rate must be");
}

TEST_F(OptionsTest, WrittenValuesReadBackTheSame) {
  for (const char* text : {"1e6", "true", "null", "a: b", "# x", "a\nb", " lead", "[x]",
                           "é \"q\" \\", "gym:A-v1", "-"}) {
    name = text;
    arguments = {{text, text},   {"whole", 1},       {"real", 1.0},
                 {"tiny", 1e-7}, {"list", {1, "1"}}, {"none", nullptr}};
    const Json before = options.Values();
    name.clear();
    arguments = Json::object();
    ASSERT_OK(Read(ToYaml(before)));
    EXPECT_EQ(DumpJson(options.Values()), DumpJson(before));
  }
}

}  // namespace
}  // namespace greenroom
