#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"

namespace greenroom {

// Collects the warnings that are logged while it lives.
class Warnings final : absl::LogSink {
 public:
  Warnings() { absl::AddLogSink(this); }
  ~Warnings() override { absl::RemoveLogSink(this); }

  // Those since the last call, a line each.
  std::string Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(text_, {});
  }

 private:
  void Send(const absl::LogEntry& entry) override {
    const std::lock_guard lock(mutex_);
    if (entry.log_severity() == absl::LogSeverity::kWarning)
      text_ += entry.text_message_with_newline();
  }

  std::mutex mutex_;
  std::string text_;
};

}  // namespace greenroom
