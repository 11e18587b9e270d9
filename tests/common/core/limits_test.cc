// Each reader takes what is at its limit, and refuses what is past it or malformed.
#include "common/core/limits.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "common/core/text.h"
#include "common/data/safetensors.h"
#include "common/data/spec.h"
#include "common/os/descriptor.h"
#include "common/os/file_system.h"
#include "common/yaml/setting.h"
#include "tests/support/matchers.h"

namespace greenroom {
namespace {

std::string Repeat(std::string_view text, size_t times) {
  std::string repeated;
  for (size_t i = 0; i < times; ++i) repeated += text;
  return repeated;
}

// `format` once for each number below `count`, which takes the place of its '#'.
std::string Numbered(std::string_view format, size_t count, std::string_view separator = "") {
  const size_t at = format.find('#');
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    absl::StrAppend(&text, i == 0 ? "" : separator, format.substr(0, at), i, format.substr(at + 1));
  }
  return text;
}

std::string Nested(size_t depth) { return Repeat("[", depth) + Repeat("]", depth); }

absl::StatusOr<Setting> Yaml(std::string_view text) { return ParseYaml(text, "a.yaml"); }

TEST(YamlLimitsTest, Depth) {
  EXPECT_OK(Yaml("a: " + Nested(32)));
  for (const std::string& text :
       {"a: " + Nested(33), "a: " + Nested(40'000), "a:\n" + Repeat("- ", 400'000),
        Repeat("a.", 32) + "a: 1", std::string("a: &a [*a]"), std::string("&a {<<: *a}")}) {
    EXPECT_ERROR(Yaml(text), "a.yaml nests deeper than 32") << Excerpt(text);
  }
}

TEST(YamlLimitsTest, Size) {
  EXPECT_OK(Yaml("a: " + std::string(kMaxConfigBytes - 3, 'x')));
  EXPECT_ERROR(Yaml("a: " + std::string(kMaxConfigBytes - 2, 'x')), "is larger than 1 MiB");
  EXPECT_OK(Yaml("a:\n" + Repeat("- 1\n", kMaxYamlValues - 3)));
  for (const std::string& text : {"a:\n" + Repeat("- 1\n", kMaxYamlValues - 2),
                                  Repeat("[", 1'000'000), Repeat("---\n", 200'000)}) {
    EXPECT_ERROR(Yaml(text), "over 100,000 keys and values") << Excerpt(text);
  }
}

TEST(YamlLimitsTest, Keys) {
  EXPECT_EQ(Must(Yaml(Numbered("k#: 1\n", kMaxYamlMapKeys))).AsJson().size(), kMaxYamlMapKeys);
  EXPECT_ERROR(Yaml(Numbered("k#: 1\n", kMaxYamlMapKeys + 1)), "a map has over 10,000 keys");
  const Json longest = {{std::string(kMaxYamlKeyBytes, '"'), 1}, {"a:b", nullptr}};
  EXPECT_EQ(Must(Yaml(ToYaml(longest))).AsJson(), longest);
  EXPECT_ERROR(Yaml("? " + Repeat("a.", 400'000) + "\n: 1"), "is longer than 500 bytes");
  EXPECT_ERROR(Yaml("\"" + Repeat("\\a", 84) + "\": 1"), "is longer than 500 bytes");
  EXPECT_ERROR(Yaml("[a]: 1"), "a key must be text");
}

TEST(YamlLimitsTest, AliasesCountAsWhatTheyStandFor) {
  const std::string text = "a: &a " + std::string(100'000, 'x') + "\nb: [";
  EXPECT_OK(Yaml(text + Repeat("*a,", 9) + "]"));
  EXPECT_ERROR(Yaml(text + Repeat("*a,", 90'000) + "]"), "holds over 1 MiB of text");
  std::string merges = "m0: &m0 {a: 1}\n";
  for (int i = 1; i < 9; ++i) {
    absl::StrAppend(&merges, "m", i, ": &m", i, " {<<: [",
                    Repeat(absl::StrCat("*m", i - 1, ","), 9), "]}\n");
  }
  EXPECT_ERROR(Yaml(merges), "over 100,000 keys and values");
}

TEST(YamlLimitsTest, AStrayCommaEndsTheParse) {
  for (const char* text : {",", "[a],", "a: 1\n---\n, b"}) {
    EXPECT_ERROR(Yaml(text), "not valid YAML") << text;
  }
}

TEST(YamlLimitsTest, AnOverrideCountsItsKeyAndValueTogether) {
  EXPECT_OK(ParseOverride(Repeat("a.", 31) + "a=1"));
  EXPECT_ERROR(ParseOverride(Repeat("a.", 32) + "a=1"), "nests deeper than 32");
  EXPECT_OK(ParseOverride("a.b=" + Nested(31)));
  EXPECT_ERROR(ParseOverride("a.b=" + Nested(32)), "a.b: the text nests deeper than 32");
  EXPECT_ERROR(ParseOverride(std::string(501, 'a') + "=1"), "is longer than 500 bytes");
  EXPECT_ERROR(ParseOverride("a=[&b [*b]]"), "nests deeper than 32");
}

TEST(JsonLimitsTest, DepthAndSize) {
  EXPECT_OK(ParseJson(Nested(64)));
  EXPECT_ERROR(ParseJson(Nested(65)), "nests deeper than 64");
  EXPECT_ERROR(ParseJson(Repeat("{\"a\":", 1'000'000)), "nests deeper than 64");
  EXPECT_OK(ParseJson("[" + Repeat("0,", kMaxJsonValues - 2) + "0]"));
  EXPECT_ERROR(ParseJson("[" + Repeat("0,", kMaxJsonValues - 1) + "0]"), "over 4,000,000 values");
  EXPECT_ERROR(ParseJson(std::string(kMaxJsonBytes, ' ') + "0"), "over 64 MiB");
}

TEST(JsonLimitsTest, KeepsOrderAndTypesAndRefusesARepeatedKey) {
  const std::string text = R"({"z":[1,-2,2.5,true,null,"é"],"a":{"y":{},"b":[]}})";
  EXPECT_EQ(DumpJson(Must(ParseJson(text))), text);
  const Json wide = Must(ParseJson("{" + Numbered(R"("k#":{})", 300'000, ",") + "}"));
  EXPECT_EQ(wide.size(), 300'000);
  EXPECT_ERROR(ParseJson(R"({"a":1,"b":2,"a":3})"), "the JSON key 'a' comes twice");
  for (const char* broken : {"", "[1", "[1] 2", "{1:2}", "1e999", "\"\xFF\""}) {
    EXPECT_TRUE(absl::IsDataLoss(ParseJson(broken).status())) << broken;
  }
  EXPECT_LT(ParseJson("\"" + std::string(1'000'000, 'x')).status().message().size(), 400);
}

std::string WithSize(uint64_t size, std::string_view rest) {
  std::string bytes(sizeof size, '\0');
  std::memcpy(bytes.data(), &size, sizeof size);
  return absl::StrCat(bytes, rest);
}

// A file with 8 bytes of data.
absl::StatusOr<Archive> WithTensors(std::string_view tensors) {
  const std::string header =
      absl::StrCat(R"({"__metadata__":{"format":"test","format_version":"1"},)", tensors, "}");
  return DecodeArchive({"test"}, WithSize(header.size(), header + "12345678"));
}

std::string Tensor(std::string_view name, std::string_view shape, std::string_view offsets) {
  return absl::StrCat("\"", name, R"(":{"dtype":"F32","shape":)", shape, R"(,"data_offsets":)",
                      offsets, "}");
}

TEST(ArchiveLimitsTest, Header) {
  EXPECT_ERROR(DecodeArchive({"test"}, WithSize(UINT64_MAX, "{}")), "or cut short");
  const std::string large(kMaxJsonBytes + 1, ' ');
  EXPECT_ERROR(DecodeArchive({"test"}, WithSize(large.size(), large)), "header takes over 64 MiB");
  EXPECT_ERROR(WithTensors("\"a\":" + Nested(100'000)), "nests deeper");
}

TEST(ArchiveLimitsTest, Tensors) {
  const std::string whole = Tensor("a", "[2]", "[0,8]");
  EXPECT_ERROR(WithTensors(whole), "the checksum does not match");  // And that is all.
  EXPECT_ERROR(WithTensors(whole + "," + whole), "'a' comes twice");
  EXPECT_ERROR(WithTensors(whole + "," + Tensor("b", "[2]", "[0,8]")), "overlap");
  EXPECT_ERROR(WithTensors(Tensor("a", "[2]", "[4,12]")), "a: its data lies past the end");
  for (const char* offsets : {"[8,0]", "[-8,0]", "[0]", "[0,8,8]"}) {
    EXPECT_ERROR(WithTensors(Tensor("a", "[2]", offsets)), "not a start and an end") << offsets;
  }
  for (const char* shape : {"[2.5]", "[1e300]", "[18446744073709551615]", "[true]"}) {
    EXPECT_ERROR(WithTensors(Tensor("a", shape, "[0,8]")), "'shape' must be a whole") << shape;
  }
  // In 64 bits, this comes to 8 bytes.
  EXPECT_ERROR(WithTensors(Tensor("a", "[4611686018427387906]", "[0,8]")), "bad shape");
  EXPECT_ERROR(WithTensors(Tensor("a", "[1000000000000]", "[0,8]")), "bytes, not 8");
  EXPECT_ERROR(WithTensors(Tensor("a", "[" + Repeat("1,", 16) + "2]", "[0,8]")), "16 dimensions");
}

TEST(SpecLimitsTest, LeavesAndTheirSizes) {
  const auto parse = [](std::string_view leaves) {
    return ParseEnvSpec(absl::StrCat(R"({"observations":[)", leaves, R"(],"actions":[)",
                                     R"({"name":"a","kind":"discrete","count":2,"start":0}]})"));
  };
  const auto box = [](std::string_view name, std::string_view shape, std::string_view high) {
    return absl::StrCat(R"({"name":")", name, R"(","kind":"box","dtype":"float32","shape":)", shape,
                        R"(,"low":[0],"high":)", high, "}");
  };
  EXPECT_OK(parse(Numbered(box("o#", "[8192,8192]", "[null]"), kMaxSpaceLeaves, ",")));
  EXPECT_ERROR(parse(Numbered(box("o#", "[1]", "[1]"), kMaxSpaceLeaves + 1, ",")), "256 leaves");
  EXPECT_ERROR(parse(box("o", "[8192,8193]", "[1]")), "cannot be float32[8192, 8193]");
  EXPECT_ERROR(parse(box("o", "[1]", "[1]") + "," + box("o", "[2]", "[1]")), "are called 'o'");
  EXPECT_ERROR(parse(box(std::string(257, 'o'), "[1]", "[1]")), "longer than 256 bytes");
  EXPECT_ERROR(parse(box("o", "[1]", "[1e300]")), "'high' must be a number that fits");
  EXPECT_ERROR(parse(R"({"name":"o","kind":"discrete","count":1e30,"start":0})"), "'count' must");
}

class ReadLimitsTest : public testing::Test {
 protected:
  ReadLimitsTest() { CHECK(mkdtemp(folder.data()) != nullptr); }
  ~ReadLimitsTest() override { std::filesystem::remove_all(folder); }

  std::string folder = testing::TempDir() + "greenroom-test-XXXXXX";
};

TEST_F(ReadLimitsTest, FilesAndDevices) {
  const Path file = Path(folder) / "file";
  ASSERT_OK(Disk().Write(file, "1234"));
  EXPECT_EQ(Must(Disk().Read(file, 4)), "1234");
  EXPECT_ERROR(Disk().Read(file, 3), "is larger than 3 B");
  std::filesystem::resize_file(file, size_t{65} << 30);  // A hole, which takes no room.
  EXPECT_ERROR(Disk().Read(file, size_t{64} << 30), "is larger than 68.7 GB");
  EXPECT_ERROR(Disk().Read("/dev/zero", size_t{64} << 30), "is larger than 1.0 MB");
  EXPECT_EQ(Must(Disk().Read("/dev/null", 1)), "");
  EXPECT_ERROR(Disk().Read(folder, 1), "Is a directory");
}

TEST_F(ReadLimitsTest, APipeIsReadIfSomethingWritesToIt) {
  const std::string pipe = folder + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_ERROR(Disk().Read(pipe, 100), "is a pipe that nothing writes to");

  const std::string text = Numbered("#,", 100'000);  // More than a pipe holds.
  const std::jthread writer([&, end = Descriptor(open(pipe.c_str(), O_RDWR))]() mutable {
    EXPECT_TRUE(end.WriteAll(text));
    end = Descriptor();
  });
  EXPECT_EQ(Must(Disk().Read(pipe, text.size())), text);
}

TEST(ExcerptTest, IsShortAndPrintable) {
  EXPECT_EQ(Excerpt("café\x1B[0m\xE9"), "café\\x1B[0m\\xE9");
  EXPECT_EQ(Excerpt("ééé", 3), "éé...");
  EXPECT_TRUE(IsUtf8("a\u00E9\u20AC\U0010FFFF"));
  for (const char* text :
       {"\x80", "\xC3", "\xC3(", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
    EXPECT_FALSE(IsUtf8(text)) << Excerpt(text);
  }
}

}  // namespace
}  // namespace greenroom
