// A file is a row of checksummed records, each of which is a tensorflow.Event message. The few
// fields that scalars need are encoded here, since the learner's loop links no protobuf.
#include "learner/report/event_file.h"

#include <bit>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

enum EventField : uint8_t {
  kWallTime = 1,
  kStep = 2,
  kFileVersion = 3,
  kSummary = 5,
  kSessionLog = 7
};
enum SummaryField : uint8_t { kValue = 1 };
enum ValueField : uint8_t { kTag = 1, kSimpleValue = 2 };
enum SessionLogField : uint8_t { kStatus = 1 };
constexpr uint64_t kSessionStart = 1;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

template <typename Unsigned>
std::string LittleEndian(Unsigned number) {
  std::string bytes;
  for (size_t i = 0; i < sizeof number; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::string Field(int number, WireType type, std::string_view bytes) {
  return absl::StrCat(Varint(number << 3 | type), type == kDelimited ? Varint(bytes.size()) : "",
                      bytes);
}

std::string Checksum(std::string_view bytes) {
  constexpr uint32_t kMask = 0xa282ead8;
  return LittleEndian(std::rotr(static_cast<uint32_t>(absl::ComputeCrc32c(bytes)), 15) + kMask);
}

std::string Record(int64_t step, EventField kind, std::string_view content) {
  const std::string event =
      Field(kWallTime, kFixed64, LittleEndian(std::bit_cast<uint64_t>(UnixTime()))) +
      Field(kStep, kVarint, Varint(step)) + Field(kind, kDelimited, content);
  const std::string length = LittleEndian<uint64_t>(event.size());
  return length + Checksum(length) + event + Checksum(event);
}

std::string Scalars(const Json& line) {
  std::string summary;
  for (const auto& [key, value] : line.items()) {
    if (!value.is_number() || key == "env_steps" || key == "format_version" || key == "incarnation")
      continue;
    const std::string number = LittleEndian(std::bit_cast<uint32_t>(value.get<float>()));
    summary += Field(kValue, kDelimited,
                     Field(kTag, kDelimited, key) + Field(kSimpleValue, kFixed32, number));
  }
  return summary;
}

}  // namespace

absl::Status EventFile::Write(const Json& line) {
  const int64_t step = line.at("env_steps");
  std::string records;
  if (path_.empty()) {
    GR_RETURN_IF_ERROR(files_.MakeFolders(folder_));
    // TensorBoard reads files in the order of their names.
    path_ =
        folder_ / absl::StrFormat("events.out.tfevents.%010d.%06d.%d",
                                  static_cast<int64_t>(UnixTime()), incarnation_, files_begun_++);
    // It takes the first start that it sees for the run's own, and each later one for a restart.
    records =
        Record(0, kFileVersion, "brain.Event:2") +
        Record(resumed_step_ + 1, kSessionLog, Field(kStatus, kVarint, Varint(kSessionStart)));
  }
  absl::Status written = files_.Append(path_, records + Record(step, kSummary, Scalars(line)));
  // Nothing can be read past a torn record, so a failure ends the file. An empty one is of no use.
  if (!written.ok() && !records.empty()) files_.Remove(path_).IgnoreError();
  if (!written.ok()) path_.clear();
  resumed_step_ = step;
  return written;
}

}  // namespace greenroom
