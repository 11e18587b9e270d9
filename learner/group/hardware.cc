#include "learner/group/hardware.h"

#include <unistd.h>

#include "common/os/machine.h"
#include "learner/cuda/device.h"

namespace greenroom {

Hardware Hardware::Find(int cores, bool cuda) {
  Hardware own = {HostName(), getpid(), cores};
  if (!cuda) return own;
  for (const VisibleGpu& gpu : NvidiaDriver::Ask().gpus) own.gpus.push_back(gpu.uuid);
  return own;
}

std::string Hardware::Name() const { return absl::StrCat("process ", pid, " on ", host); }

}  // namespace greenroom
