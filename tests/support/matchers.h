#pragma once

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

#include "common/core/status.h"

namespace greenroom {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Aborts the test program, with the error, if there is no value.
template <typename T>
T Must(absl::StatusOr<T> result) {
  return std::move(result).value();
}

}  // namespace greenroom

#define ASSERT_OK(...) ASSERT_EQ(::greenroom::StatusOf(__VA_ARGS__), absl::OkStatus())
#define EXPECT_OK(...) EXPECT_EQ(::greenroom::StatusOf(__VA_ARGS__), absl::OkStatus())
// The result is an error whose message holds `text`.
#define EXPECT_ERROR(result, text) \
  EXPECT_THAT(std::string(::greenroom::StatusOf(result).message()), ::testing::HasSubstr(text))
