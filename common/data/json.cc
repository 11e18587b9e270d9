#include "common/data/json.h"

#include <algorithm>
#include <vector>

#include "common/core/limits.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

// Builds a value from the parser's events, and stops it at a limit. nlohmann's own builder searches
// an object for each key that it adds, so that a header of some megabytes would take minutes.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  absl::StatusOr<Json> Finish() && { return std::move(result_); }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(int64_t value) override { return Add(value); }
  bool number_unsigned(uint64_t value) override { return Add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return Add(value); }
  bool string(std::string& value) override { return Add(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) override { return Refuse("JSON cannot hold bytes"); }
  bool start_array(size_t /*size*/) override { return Begin(); }
  bool start_object(size_t /*size*/) override { return Begin(); }

  bool key(std::string& name) override {
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_array() override { return Add(End().values); }

  bool end_object() override {
    Container parts = End();
    std::vector<std::string_view> sorted(parts.keys.begin(), parts.keys.end());
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      return Refuse("the JSON key '", Excerpt(*twice), "' comes twice");
    }
    Json::object_t object;
    object.reserve(parts.keys.size());
    for (size_t i = 0; i < parts.keys.size(); ++i) {
      object.emplace_back(std::move(parts.keys[i]), std::move(parts.values[i]));
    }
    return Add(std::move(object));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr size_t kMaxErrorBytes = 300;  // It ends with the token, which may be of any length.
    return Refuse(Excerpt(error.what(), kMaxErrorBytes));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool Begin() {
    if (open_.size() == kMaxJsonDepth) return Refuse("JSON nests deeper than ", kMaxJsonDepth);
    open_.emplace_back();
    return true;
  }

  Container End() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  bool Add(Json value) {
    if (++values_ > kMaxJsonValues) {
      return Refuse("JSON holds over ", FormatCount(kMaxJsonValues), " values");
    }
    if (open_.empty()) {
      result_.emplace(std::move(value));
    } else {
      open_.back().values.push_back(std::move(value));
    }
    return true;
  }

  template <typename... Parts>
  bool Refuse(const Parts&... parts) {
    result_ = absl::StatusOr<Json>(Damaged(parts...));
    return false;
  }

  std::vector<Container> open_;
  size_t values_ = 0;
  absl::StatusOr<Json> result_;
};

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  if (text.size() > kMaxJsonBytes) return Damaged("JSON takes over ", kMaxJsonBytes >> 20, " MiB");
  Builder builder;
  Json::sax_parse(text, &builder);
  return std::move(builder).Finish();
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace greenroom
