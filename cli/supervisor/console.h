#pragma once

#include <string>
#include <string_view>

namespace greenroom {

// On a terminal, one progress line that redraws itself. Elsewhere, a plain line now and then.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { Erase(); }

  bool WantsProgress() const;
  void Progress(std::string line);
  void Line(std::string_view text);    // To standard output, above the progress line.
  void Notice(std::string_view text);  // To standard error, above the progress line.

 private:
  void Erase();

  const bool terminal_;
  double next_progress_;
  bool drawn_ = false;
};

}  // namespace greenroom
