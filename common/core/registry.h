#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"

namespace greenroom {

// All the `Entry`s that the program links, by name. A file adds its own before main() starts:
//
//   const bool kRegistered = Registry<Entry>::Add("name", {...});
template <typename Entry>
class Registry {
 public:
  static bool Add(std::string_view name, Entry entry) {
    CHECK(Entries().emplace(name, std::move(entry)).second) << name << " is registered twice";
    return true;
  }

  // Null if there is none.
  static const Entry* Find(std::string_view name) {
    const auto found = Entries().find(name);
    return found == Entries().end() ? nullptr : &found->second;
  }

  static std::vector<std::string> Names() {
    std::vector<std::string> names;
    for (const auto& [name, entry] : Entries()) names.push_back(name);
    return names;
  }

 private:
  static std::map<std::string, Entry, std::less<>>& Entries() {
    static auto* entries = new std::map<std::string, Entry, std::less<>>;
    return *entries;
  }
};

}  // namespace greenroom
