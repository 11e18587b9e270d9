// Replay over gRPC. Each client does its sending or receiving on a thread of its own.
#pragma once

#include <functional>
#include <string>
#include <thread>

#include "common/os/bounded_queue.h"
#include "replay/client/shard_directory.h"
#include "replay/replay.h"

namespace greenroom {

// Shards take turns, unless the writer keeps to one. A chunk that has been sent is retried on that
// shard only, and dropped if the shard leaves.
class RemoteWriter final : public ReplayWriter {
 public:
  // Told each chunk's fate, on the writer's thread: OK if it was stored, kUnavailable if it was
  // dropped, and kInvalidArgument if the shard will never take it.
  using OnDone = std::function<void(const Work& work, const absl::Status& fate)>;

  // `shards` must outlive the writer, which closes it when it is destroyed. Each of several
  // `tables` gets one policy's part of a chunk.
  RemoteWriter(std::vector<std::string> tables, ShardDirectory& shards, OnDone on_done,
               bool keeps_to_one = false);
  ~RemoteWriter() override;

  // Fails with kCancelled once `shards` has closed.
  absl::Status Write(Chunk chunk) override;

 private:
  void SendAll();

  const std::vector<std::string> tables_;
  ShardDirectory& shards_;
  const OnDone on_done_;
  const bool keeps_to_one_;
  BoundedQueue<Chunk> outbox_;
  std::jthread sender_;
};

// Prefetches the chunks of a queue from all its shards, up to the given bounds.
class RemoteReader final : public ReplayReader {
 public:
  // `shards` must outlive the reader, which closes it when it is destroyed. If it `sets_aside`,
  // chunks come with a ticket in place of their columns.
  RemoteReader(std::string table, ShardDirectory& shards, size_t max_chunks, size_t max_bytes,
               bool sets_aside = false);
  ~RemoteReader() override;

  std::optional<Chunk> Read(double seconds) override { return inbox_.Pop(seconds); }

 private:
  void ReceiveAll();
  void ReceiveFrom(const ShardDirectory::Shard& shard);

  const std::string table_;
  ShardDirectory& shards_;
  const bool sets_aside_;
  BoundedQueue<Chunk> inbox_;
  std::jthread receiver_;
};

}  // namespace greenroom
