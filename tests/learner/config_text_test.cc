// A config as people save or type it means the same, or gets a message that names the cause.
#include "absl/strings/str_replace.h"

#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

// Latin-1, so that each byte is a character's number.
constexpr std::string_view kLatin1 =
    "# F\xFCr das Pendel\n"
    "env: gym:Pendulum-v1\n"
    "env_args:\n"
    "  site: Z\xFCrich\n"
    "  render: false\n"
    "algorithm: td3\n"
    "network:\n"
    "  hidden: [64, 32]\n"
    "  activation: \"tanh\"\n"
    "stop:\n"
    "  steps: 20000 # Enough.\n"
    "  return: -200.5\n";

using Edits = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string Utf8(Edits edits = {}) {
  return absl::StrReplaceAll(absl::StrReplaceAll(kLatin1, {{"\xFC", "ü"}}), edits);
}

std::string Wide(std::string_view latin1, size_t width, bool big_endian, bool mark) {
  std::string bytes;
  const auto add = [&](std::string unit) {
    unit.resize(width);
    if (big_endian) std::ranges::reverse(unit);
    bytes += unit;
  };
  if (mark) add("\xFF\xFE");
  for (const char c : latin1) add({c});
  return bytes;
}

std::string Utf16(Edits edits) { return Wide(absl::StrReplaceAll(kLatin1, edits), 2, false, true); }

// The resolved config, or the error.
std::string Resolve(std::string_view text, const std::vector<std::string>& overrides = {}) {
  const absl::StatusOr<Config> config = ParseConfig(text, overrides);
  return config.ok() ? config->ToYaml() : config.status().ToString();
}

TEST(ConfigTextTest, TheReferenceIsReadRight) {
  const Config config = Must(ParseConfig(Utf8()));
  EXPECT_EQ(DumpJson(config.env.arguments), R"({"site":"Zürich","render":false})");
  EXPECT_THAT(config.network.hidden, testing::ElementsAre(64, 32));
  EXPECT_EQ(config.stop.steps, 20'000);
  EXPECT_EQ(config.stop.mean_return, -200.5);
}

TEST(ConfigTextTest, EveryUnicodeEncodingMeansTheSame) {
  const std::string expected = Resolve(Utf8());
  EXPECT_EQ(Resolve("\uFEFF" + Utf8()), expected);
  const std::string windows = absl::StrReplaceAll(kLatin1, {{"\n", "\r\n"}});
  for (const size_t width : {2, 4}) {
    for (const bool big_endian : {false, true}) {
      for (const bool mark : {false, true}) {
        EXPECT_EQ(Resolve(Wide(windows, width, big_endian, mark)), expected)
            << width << big_endian << mark;
      }
    }
  }
}

TEST(ConfigTextTest, OtherLayoutsMeanTheSame) {
  const std::string expected = Resolve(Utf8());
  for (const std::string& text : {
           Utf8({{"\n", "\r\n"}}),
           Utf8({{"\n", "\r"}}),
           Utf8({{"\n", "\r\r\n"}}),
           Utf8({{"Enough.\n", "Enough.\r"}}),
           Utf8({{"\n", " \t\n\n"}}),
           Utf8({{"\n  ", "\n "}}),
           Utf8({{"\n  ", "\n        "}}),
           Utf8({{"\n", "\n    "}}),
           Utf8({{": ", ":\t"}}),
           Utf8({{": ", " :   "}}),
           Utf8({{"5\n", "5"}}),
           Utf8({{" [64, 32]", "\n  - 64\n  - 32"}}),
           Utf8({{"false", "FALSE"}}),
           Utf8({{"false", "No"}}),
           Utf8({{"false", "!!bool false"}}),
           Utf8({{"20000", "2E4"}}),
           Utf8({{"Für", "F\xFCr “\u00A0”"}}),  // A comment may hold anything.
           Utf8({{"stop:\n  steps", "stop.steps"}, {"  return", "stop.return"}}),
           Utf8({{"  steps: 20000", "  <<: [{steps: 20000, return: 1}, {steps: 2}]"}}),
           "%YAML 1.2\n---\n" + Utf8() + "...\n",
           "---\n" + Utf8() + "---\n# Nothing more.\n",
       }) {
    EXPECT_EQ(Resolve(text), expected) << text;
  }
}

TEST(ConfigTextTest, AnythingElseGetsItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {std::string(kLatin1), ":4: 'Z\\xFCrich' is not UTF-8"},
      {Utf8() + Wide("seed: 2\r\n", 2, false, false), "on line 13, so it is not text, or it mixes"},
      {Utf8() + "\uFEFFseed: 2\n", ":13: '\uFEFFseed' holds a byte-order mark"},
      {Utf16({{"\n", "\r"}}), "ends its lines with CR"},
      {Utf8({{"\n  ", "\n\t"}}), "indent with spaces, not tabs"},
      {Utf8({{"  return", "\treturn"}}), "indent with spaces, not tabs"},
      {Utf8({{"  render", "  \trender"}}), "indent with spaces, not tabs"},
      {Utf16({{"\n  ", "\n\t"}}), "indent with spaces, not tabs"},
      {Utf8({{"\n  ", "\n\u00A0\u00A0"}}), "a no-break space"},
      {Utf8({{"algorithm: ", "algorithm:\u00A0"}}), "a no-break space"},
      {Utf16({{"algorithm: ", "algorithm:\xA0"}}), "a no-break space"},
      {Utf8({{"Zürich", "Zürich\u00A0"}}), ":4: 'Zürich\u00A0' holds a no-break space"},
      {Utf8({{"site", "site\u200B"}}), "a zero-width space"},
      {Utf8({{"algorithm: ", "algorithm："}}), "a full-width colon"},
      {Utf8({{"Zürich", "“Zürich”"}}), ":4: “Zürich” starts with a curly quote"},
      {Utf8({{"\"tanh\"", "‘tanh’"}}), "a curly quote"},
      {Utf8({{"\"tanh\"", "\"tanh”"}}), "a quote is not closed"},
      {Utf8({{"Zürich", "'Zürich"}}), ":4: not valid YAML: a quote is not closed"},
      {Utf16({{"site: ", "site: '"}}), ":4: not valid YAML: a quote is not closed"},
      {Utf8({{"-200.5", "\u2212200.5"}}), "a typographic dash"},
      {Utf8({{"-200.5", "-200,5"}}), "stop.return must be a number, not '-200,5'"},
      {Utf8({{"Zürich", R"("C:\Users\me")"}}), "in single quotes"},
      {Utf8({{"stop:", "Stop:"}}), "unknown key 'Stop'; did you mean 'stop'?"},
      {Utf8({{"algorithm", "ALGORITHM"}}), "did you mean 'algorithm'?"},
      {Utf8({{"td3", "TD3"}}), "did you mean 'td3'?"},
      {Utf8({{"tanh", "Tanh"}}), "did you mean 'tanh'?"},
      {Utf8({{"  return", "return"}}), "did you mean 'stop.return'?"},
      {Utf8({{"  return", " return"}}), "check the indentation"},
      {Utf8({{"  render", "    render"}}), "check the indentation"},
      {Utf8({{"algorithm: ", "algorithm:"}}), "put a space after the colon"},
      {Utf8({{"algorithm: ", "algorithm = "}}), "write 'key: value'"},
      {Utf8({{"false", "{fps:30}"}}), "'fps:30' needs a space after the colon"},
      {Utf8({{"32]", "32"}}), "a bracket is not closed"},
      {"```yaml\n" + Utf8() + "```\n", "remove the ``` lines"},
      {Utf8() + "  steps: 1\n", ":13: 'steps' is set twice"},
      {Utf8() + "stop:\n  seconds: 1\n", ":13: 'stop' is set twice"},
      {Utf8() + "stop.steps: 1\n", ":13: 'stop.steps' is set twice"},
      {Utf8({{"render", "site"}}), ":5: 'site' is set twice"},
      {Utf8() + "---\nseed: 2\n", "more than one YAML document; another starts on line 14"},
      {Utf8() + "<<: 1\n", "'<<' takes a map"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_ERROR(ParseConfig(text), cause) << text;
    EXPECT_TRUE(absl::IsInvalidArgument(ParseConfig(text).status())) << text;
  }
}

TEST(ConfigTextTest, StraightQuotesKeepOddCharacters) {
  const Config config = Must(ParseConfig(Utf8({{"Zürich", "'“a\u00A0b”'"}})));
  EXPECT_EQ(config.env.arguments["site"], "“a\u00A0b”");
  EXPECT_EQ(Resolve(config.ToYaml()), config.ToYaml());
}

TEST(ConfigTextTest, APastedOverrideGetsItsCause) {
  EXPECT_ERROR(ParseConfig(Utf8(), {"run_dir=“runs/a”"}), "run_dir: “runs/a” starts with a curly");
  EXPECT_ERROR(ParseConfig(Utf8(), {"run_dir=a\u00A0seed=2"}), "a no-break space");
  EXPECT_ERROR(ParseConfig(Utf8(), {"env_args.g=\u20139.8"}), "a typographic dash");
  EXPECT_ERROR(ParseConfig(Utf8(), {"env_args.site=Z\xFCrich"}), "is not UTF-8");
  EXPECT_EQ(Must(ParseConfig(Utf8(), {"run_dir=/a\u00A0\xFC"})).run_dir, "/a\u00A0\xFC");
}

}  // namespace
}  // namespace greenroom
