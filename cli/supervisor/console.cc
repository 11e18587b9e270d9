#include "cli/supervisor/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <utility>

#include "absl/strings/string_view.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenRedraws = 0.25;
constexpr double kSecondsBeforeFirstLine = 2;
constexpr double kSecondsBetweenLines = 5;

bool CanRedraw() {
  return isatty(STDOUT_FILENO) != 0 && absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
}

}  // namespace

Console::Console()
    : terminal_(CanRedraw()), next_progress_(Now() + (terminal_ ? 0 : kSecondsBeforeFirstLine)) {}

bool Console::WantsProgress() const { return Now() >= next_progress_; }

void Console::Progress(std::string line) {
  next_progress_ = Now() + (terminal_ ? kSecondsBetweenRedraws : kSecondsBetweenLines);
  if (!terminal_) {
    std::cout << line << "\n" << std::flush;
    return;
  }
  // A line that wraps cannot be redrawn.
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line = line.substr(0, size.ws_col - 1);
  }
  std::cout << "\r" << line << "\033[K" << std::flush;
  drawn_ = true;
}

void Console::Line(std::string_view text) {
  Erase();
  std::cout << text << "\n" << std::flush;
}

void Console::Notice(std::string_view text) {
  Erase();
  std::cerr << text << "\n";
}

void Console::Erase() {
  if (std::exchange(drawn_, false)) std::cout << "\r\033[K" << std::flush;
}

}  // namespace greenroom
