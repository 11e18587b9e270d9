#pragma once

namespace greenroom {

// An update frees and allocates the same tensors every time. From this call on, the process keeps
// their memory for reuse, up to a limit.
void KeepFreedMemory();

}  // namespace greenroom
