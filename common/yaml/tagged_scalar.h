// JSON has no infinity, no NaN, no integer past 64 bits and no key but text, and `env_args` may
// hold them all. In a Json, each is text that begins with its YAML tag: "!!float .inf", "!!int 1"
// or "!!bool true". python/greenroom/worker/tags.py is the Python half.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace greenroom {

// The tagged form of a scalar that was written without quotes. Nothing if it is text.
std::optional<std::string> Tag(std::string_view plain);

// The reverse. Nothing if `text` is not a tagged form.
std::optional<std::string_view> Untag(std::string_view text);

// Whether a config's dotted `key` leads into one of the environment's arguments or reset options.
// Only there can a key of a map be anything but text.
bool IsWithinAnArgument(std::string_view key);

}  // namespace greenroom
