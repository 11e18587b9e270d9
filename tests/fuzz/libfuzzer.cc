// libFuzzer's entry points, for the one target that a program is linked with.
#include <cstdlib>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "absl/strings/strip.h"

#include "tests/fuzz/target.h"

namespace {

const greenroom::FuzzTarget& Target() {
  using Targets = greenroom::Registry<greenroom::FuzzTarget>;
  static const greenroom::FuzzTarget* target = Targets::Find(Targets::Names().at(0));
  return *target;
}

}  // namespace

// With --write-seeds=FOLDER, the program does only that.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  std::string_view folder = *argc == 2 ? (*argv)[1] : "";
  if (!absl::ConsumePrefix(&folder, "--write-seeds=")) return 0;
  for (const auto& [name, bytes] : Target().seeds()) {
    CHECK_OK(greenroom::Disk().Write(greenroom::Path(folder) / name, bytes));
  }
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Target().run({reinterpret_cast<const char*>(data), size}).IgnoreError();
  return 0;
}
