#pragma once

#include <memory>

#include "envs/python/video_file.h"

namespace greenroom {

// Adds each step of the first episode of the first environment to `video`, which is finished when
// that ends.
std::unique_ptr<Environment> WithRecording(std::unique_ptr<Environment> inner, VideoFile video);

}  // namespace greenroom
