#include "learner/cuda/nccl_collective.h"

#include <atomic>
#include <future>
#include <thread>

#include "c10/cuda/CUDAFunctions.h"
#include "c10/cuda/CUDAStream.h"
#include "nccl.h"

#include "common/core/clock.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenLooks = 0.1;

void Check(ncclResult_t result) {
  TORCH_CHECK(result == ncclSuccess, "NCCL: ", ncclGetErrorString(result), ". ",
              ncclGetLastError(nullptr));
}

ncclComm_t Connect(Peers& peers) {
  ncclUniqueId id{};
  if (peers.rank() == 0) Check(ncclGetUniqueId(&id));
  const absl::StatusOr<std::string> shared = peers.Broadcast({id.internal, sizeof(id.internal)});
  TORCH_CHECK(shared.ok(), shared.status().message());
  TORCH_CHECK(shared->size() == sizeof(id.internal), "the learners' versions of NCCL differ");
  std::ranges::copy(*shared, id.internal);

  // NCCL would wait for a lost rank for ever, so it waits on a thread that can be left behind.
  std::packaged_task<ncclComm_t()> connect(
      [id, size = peers.size(), rank = peers.rank(), device = c10::cuda::current_device()] {
        c10::cuda::set_device(device, /*force=*/true);
        ncclComm_t communicator = nullptr;
        Check(ncclCommInitRank(&communicator, static_cast<int>(size), id, static_cast<int>(rank)));
        return communicator;
      });
  std::future<ncclComm_t> connected = connect.get_future();
  std::thread(std::move(connect)).detach();
  while (connected.wait_for(std::chrono::duration<double>(kSecondsBetweenLooks)) !=
         std::future_status::ready)
    TORCH_CHECK(peers.Health().ok(), peers.Health().message());
  return connected.get();
}

class NcclCollective final : public Collective {
 public:
  explicit NcclCollective(Peers& peers)
      : Collective(&peers),
        communicator_(Connect(peers)),
        watcher_([this, &peers](const std::stop_token& stop) { Watch(peers, stop); }) {}

  void AllReduce(const Tensor& tensor) override {
    TORCH_CHECK(!aborted_, "a learner was lost");
    Check(ncclAllReduce(tensor.data_ptr(), tensor.data_ptr(), tensor.numel(),
                        tensor.scalar_type() == at::kDouble ? ncclDouble : ncclFloat, ncclSum,
                        communicator_, c10::cuda::getCurrentCUDAStream().stream()));
  }

 private:
  // NCCL's kernels would wait for a lost rank for ever. An abort ends them, and also frees the
  // communicator without waiting for the other ranks.
  void Watch(const Peers& peers, const std::stop_token& stop) {
    while (peers.Health().ok() && Sleep(kSecondsBetweenLooks, stop)) {
    }
    aborted_ = true;
    ncclCommAbort(communicator_);
  }

  ncclComm_t communicator_;
  std::atomic<bool> aborted_ = false;
  std::jthread watcher_;
};

}  // namespace

std::unique_ptr<Collective> JoinByNccl(Peers& peers) {
  return std::make_unique<NcclCollective>(peers);
}

}  // namespace greenroom
