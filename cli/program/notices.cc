#include "cli/program/notices.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdlib>

#include "absl/log/log_sink_registry.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace greenroom {
namespace {

int notice_socket = -1;

class WarningSink final : public absl::LogSink {
  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() == absl::LogSeverity::kWarning)
      SendNotice(kWarningNotice, entry.text_message());
  }
};

}  // namespace

void TakeNoticeSocket(bool with_warnings) {
  const char* number = std::getenv(kNoticesVariable);
  if (number == nullptr || !absl::SimpleAtoi(number, &notice_socket)) return;
  unsetenv(kNoticesVariable);
  fcntl(notice_socket, F_SETFD, FD_CLOEXEC);
  if (with_warnings) absl::AddLogSink(new WarningSink);
}

void PassOnNoticeSocket() {
  if (fcntl(notice_socket, F_SETFD, 0) == 0)
    setenv(kNoticesVariable, absl::StrCat(notice_socket).c_str(), /*replace=*/1);
}

bool SendNotice(std::string_view kind, std::string_view text) {
  const std::string packet = absl::StrCat(kind, text);
  return send(notice_socket, packet.data(), packet.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

}  // namespace greenroom
