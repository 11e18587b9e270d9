// A file is a row of checksummed records, each of which is an Event.
#include "learner/report/event_file.h"

#include <bit>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"

#include "common/os/clock.h"
#include "greenroom/v1/event.pb.h"

namespace greenroom {
namespace {

template <typename Unsigned>
std::string BytesOf(Unsigned number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string Checksum(std::string_view bytes) {
  constexpr uint32_t kMask = 0xa282ead8;
  return BytesOf(std::rotr(static_cast<uint32_t>(absl::ComputeCrc32c(bytes)), 15) + kMask);
}

std::string Record(int64_t step, v1::Event event) {
  event.set_wall_time(UnixTime());
  event.set_step(step);
  const std::string bytes = event.SerializeAsString();
  const std::string length = BytesOf<uint64_t>(bytes.size());
  return length + Checksum(length) + bytes + Checksum(bytes);
}

v1::Event Scalars(const Json& line) {
  v1::Event event;
  for (const auto& [key, value] : line.items()) {
    if (!value.is_number() || key == "env_steps" || key == "format_version" || key == "incarnation")
      continue;
    auto& scalar = *event.mutable_summary()->add_value();
    scalar.set_tag(key);
    scalar.set_simple_value(value.get<float>());
  }
  return event;
}

}  // namespace

absl::Status EventFile::Write(const Json& line) {
  const int64_t step =
      line.at(line.at("env_steps") == 0 && line.contains("updates") ? "updates" : "env_steps");
  std::string records;
  if (path_.empty()) {
    GR_RETURN_IF_ERROR(files_.MakeFolders(folder_));
    // TensorBoard reads files in the order of their names.
    path_ =
        folder_ / absl::StrFormat("events.out.tfevents.%010d.%06d.%d",
                                  static_cast<int64_t>(UnixTime()), incarnation_, files_begun_++);
    v1::Event version;
    version.set_file_version("brain.Event:2");
    // It takes the first start that it sees for the run's own, and each later one for a restart.
    v1::Event start;
    start.mutable_session_log()->set_status(v1::Event::SessionLog::START);
    records = Record(0, version) + Record(resumed_step_ + 1, start);
  }
  absl::Status written = files_.Append(path_, records + Record(step, Scalars(line)));
  // Nothing can be read past a torn record, so a failure ends the file. An empty one is of no use.
  if (!written.ok() && !records.empty()) files_.Remove(path_).IgnoreError();
  if (!written.ok()) path_.clear();
  resumed_step_ = step;
  return written;
}

}  // namespace greenroom
