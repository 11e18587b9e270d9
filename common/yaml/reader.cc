#include "common/yaml/reader.h"

#include <algorithm>
#include <set>
#include <sstream>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "yaml-cpp/eventhandler.h"
#include "yaml-cpp/yaml.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "common/yaml/config_text.h"
#include "common/yaml/tagged_scalar.h"

namespace greenroom {
namespace {

std::string TooDeep() { return absl::StrCat("nests deeper than ", kMaxYamlDepth); }

std::string TooMany() {
  return absl::StrCat("holds over ", FormatCount(kMaxYamlValues), " keys and values");
}

// An exception is the only way to stop the parser.
struct PastALimit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Follows a first pass of the parser, so that no tree is built for a text that is past a limit.
class LimitChecker final : public YAML::EventHandler {
 public:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const Mark& mark) override {
    // At a stray comma, the parser finds empty documents without end.
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "a stray character");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark& /*mark*/, Anchor /*anchor*/) override { Count(); }
  void OnAlias(const Mark& /*mark*/, Anchor /*anchor*/) override { Count(); }
  void OnScalar(const Mark& mark, const std::string& /*tag*/, Anchor /*anchor*/,
                const std::string& /*value*/) override {
    last_scalar_ = mark;
    Count();
  }
  void OnSequenceStart(const Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/,
                       Style /*style*/) override {
    Enter();
  }
  void OnMapStart(const Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/,
                  Style /*style*/) override {
    Enter();
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

  const Mark& last_scalar() const { return last_scalar_; }

 private:
  void Count() {
    if (++values_ > kMaxYamlValues) throw PastALimit(TooMany());
  }
  void Enter() {
    Count();
    if (depth_++ > kMaxYamlDepth) throw PastALimit(TooDeep());
  }

  Mark last_scalar_;
  int document_start_ = -1;
  int depth_ = 0;
  int values_ = 0;
};

void Parse(const std::string& text, LimitChecker& checker) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  while (parser.HandleNextDocument(checker)) {
  }
}

// The parser lets a quote run to the end of a text that ends in white space. With anything else
// after that, it complains.
void CheckQuotes(const std::string& text) {
  LimitChecker checker;
  try {
    Parse(text + "####", checker);
  } catch (const std::runtime_error& error) {
    if (absl::StrContains(error.what(), YAML::ErrorMsg::EOF_IN_SCALAR))
      throw YAML::ParserException(checker.last_scalar(), "a quote is not closed");
  }
}

void CheckBeforeLoading(const std::string& text) {
  // The parser holds every token inside a bracket before it gives the first event.
  if (std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ','; }) >
      kMaxYamlValues) {
    throw PastALimit(TooMany());
  }
  CheckQuotes(text);
  LimitChecker checker;
  Parse(text, checker);
}

bool IsPlain(const YAML::Node& node) {
  const std::string& tag = node.Tag();
  return tag == "?" || tag == "tag:yaml.org,2002:int" || tag == "tag:yaml.org,2002:float" ||
         tag == "tag:yaml.org,2002:bool";
}

// Copies a tree, and counts again as it goes: aliases let a few lines stand for billions.
class Converter {
 public:
  Converter(std::string_view source, std::string_view key) : source_(source), path_(key) {}

  absl::StatusOr<Setting> Convert(const YAML::Node& node, int depth) {
    if (depth > kMaxYamlDepth) return Refuse(TooDeep());
    if (++values_ > kMaxYamlValues) return Refuse(TooMany());
    Setting setting{.origin = Origin(node.Mark())};
    if (node.IsScalar()) {
      bytes_ += node.Scalar().size();
      if (bytes_ > kMaxConfigBytes) {
        return Refuse(absl::StrCat("holds over ", kMaxConfigBytes >> 20, " MiB of text"));
      }
      setting.kind = IsPlain(node) ? Setting::Kind::kPlain : Setting::Kind::kQuoted;
      setting.text = node.Scalar();
      GR_RETURN_IF_ERROR(At(node.Mark(), CheckEncoding(setting.text)));
      if (IsPlain(node)) GR_RETURN_IF_ERROR(At(node.Mark(), CheckUnquoted(setting.text)));
    } else if (node.IsSequence()) {
      setting.kind = Setting::Kind::kList;
      for (const YAML::Node& item : node) {
        GR_ASSIGN_OR_RETURN(setting.children.emplace_back(), Convert(item, depth + 1));
      }
    } else if (node.IsMap()) {
      setting.kind = Setting::Kind::kMap;
      GR_ASSIGN_OR_RETURN(setting.children, ConvertEntries(node, depth));
    }
    return setting;
  }

  absl::Status Refuse(std::string_view predicate) const {
    return Invalid(source_.empty() ? "the text" : source_, " ", predicate);
  }

  absl::Status At(const YAML::Mark& mark, const absl::Status& status) const {
    return status.ok() || source_.empty() ? status : Within(Origin(mark), status);
  }

 private:
  std::string Origin(const YAML::Mark& mark) const {
    return source_.empty() ? "" : absl::StrCat(source_, ":", mark.line + 1);
  }

  absl::StatusOr<std::vector<Setting>> ConvertEntries(const YAML::Node& map, int depth) {
    std::vector<Setting> entries;
    std::vector<Setting> bases;
    std::set<std::string> keys;
    for (const auto& pair : map) {
      const YAML::Mark mark = pair.first.Mark();
      GR_ASSIGN_OR_RETURN(Setting entry, ConvertEntry(pair.first, pair.second, depth));
      if (!keys.insert(entry.key).second) {
        return At(mark,
                  Invalid("'", Excerpt(Untag(entry.key).value_or(entry.key)), "' is set twice"));
      }
      if (entry.key != "<<" || !IsPlain(pair.first)) {
        entries.push_back(std::move(entry));
        continue;
      }
      bases = entry.kind == Setting::Kind::kList ? std::move(entry.children) : std::vector{entry};
      const auto is_map = [](const Setting& base) { return base.kind == Setting::Kind::kMap; };
      if (!std::ranges::all_of(bases, is_map)) {
        return At(mark, Invalid("'<<' takes a map or a list of maps"));
      }
    }
    // "<<: *base" brings in the keys that the map does not set itself.
    for (Setting& base : bases) {
      for (Setting& entry : base.children) {
        if (keys.insert(entry.key).second) entries.push_back(std::move(entry));
      }
    }
    if (entries.size() > kMaxYamlMapKeys) {
      return At(map.Mark(), Invalid("a map has over ", FormatCount(kMaxYamlMapKeys), " keys"));
    }
    return entries;
  }

  absl::StatusOr<Setting> ConvertEntry(const YAML::Node& key, const YAML::Node& value, int depth) {
    if (!key.IsScalar()) {
      return At(key.Mark(), Invalid("a key must be text; put 'null' or {{ }} in quotes"));
    }
    GR_ASSIGN_OR_RETURN(Setting name, Convert(key, depth));
    GR_RETURN_IF_ERROR(At(key.Mark(), CheckKey(name.text)));
    // To YAML, {a:1} is the key "a:1" with no value.
    if (IsPlain(key) && value.IsNull() && absl::StrContains(name.text, ':')) {
      return At(key.Mark(), Invalid("'", Excerpt(name.text), "' needs a space after the colon"));
    }
    const auto dots = static_cast<int>(std::ranges::count(name.text, '.'));
    if (IsWithinAnArgument(path_)) {
      const std::optional<std::string_view> plain =
          IsPlain(key) ? std::optional<std::string_view>(name.text) : Untag(name.text);
      if (plain) name.text = Tag(*plain).value_or(name.text);
    }
    const size_t outer = path_.size();
    if (name.text != "<<") absl::StrAppend(&path_, outer > 0 ? "." : "", name.text);
    GR_ASSIGN_OR_RETURN(Setting entry, Convert(value, depth + 1 + dots));
    path_.resize(outer);
    entry.key = std::move(name.text);
    entry.origin = std::move(name.origin);
    return entry;
  }

  const std::string_view source_;
  std::string path_;  // The dotted key of what is being converted.
  int values_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<Setting> ReadYaml(std::string_view bytes, std::string_view source,
                                 std::string_view key) {
  const int depth = key.empty() ? 0 : static_cast<int>(std::ranges::count(key, '.')) + 1;
  Converter converter(source, key);
  if (bytes.size() > kMaxConfigBytes) {
    return converter.Refuse(absl::StrCat("is larger than ", kMaxConfigBytes >> 20, " MiB"));
  }
  GR_ASSIGN_OR_RETURN(const std::string text, PrepareYaml(bytes, source));
  try {
    CheckBeforeLoading(text);
    std::vector<YAML::Node> documents;
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) documents.push_back(document);
    }
    if (documents.size() > 1) {
      return converter.Refuse(
          absl::StrCat("holds more than one YAML document; another starts on line ",
                       documents[1].Mark().line + 1));
    }
    return documents.empty() ? Setting{} : converter.Convert(documents.front(), depth);
  } catch (const PastALimit& error) {
    return converter.Refuse(error.what());
  } catch (const YAML::Exception& error) {
    return converter.At(error.mark, Invalid("not valid YAML: ", Excerpt(error.msg),
                                            ExplainSyntaxError(text, error.mark.line, error.msg)));
  }
}

absl::Status CheckKey(std::string_view key) {
  // A control character is stored as \u0000.
  if (key.size() + 5 * std::ranges::count_if(key, absl::ascii_iscntrl) > kMaxYamlKeyBytes) {
    return Invalid("the key '", Excerpt(key), "' is longer than ", kMaxYamlKeyBytes, " bytes");
  }
  return absl::OkStatus();
}

}  // namespace greenroom
