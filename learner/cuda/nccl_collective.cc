#include "learner/cuda/nccl_collective.h"

#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <thread>

#include "nccl.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenLooks = 0.05;
constexpr double kSecondsToLeaveACall = 1;

std::string Describe(ncclResult_t result) {
  return absl::StrCat("NCCL: ", ncclGetErrorString(result), ". ", ncclGetLastError(nullptr));
}

void Check(ncclResult_t result) { TORCH_CHECK(result == ncclSuccess, Describe(result)); }

std::string Overdue(double seconds) {
  return absl::StrCat(
      "NCCL has waited for the other learners for over ", seconds,
      " s (learner.nccl_timeout_seconds); NCCL_DEBUG=INFO shows how it reaches them");
}

ncclComm_t Connect(Peers& peers, const NcclDevice& device, double timeout_seconds) {
  ncclUniqueId id{};
  if (peers.rank() == 0) Check(ncclGetUniqueId(&id));
  const absl::StatusOr<std::string> shared = peers.Broadcast({id.internal, sizeof(id.internal)});
  TORCH_CHECK(shared.ok(), shared.status().message());
  TORCH_CHECK(shared->size() == sizeof(id.internal), "the learners' versions of NCCL differ");
  std::ranges::copy(*shared, id.internal);

  // Nothing can end this call, so it waits on a thread that can be left behind.
  std::packaged_task<ncclComm_t()> connect(
      [id, size = peers.size(), rank = peers.rank(), select = device.select] {
        select();
        ncclComm_t communicator = nullptr;
        Check(ncclCommInitRank(&communicator, static_cast<int>(size), id, static_cast<int>(rank)));
        return communicator;
      });
  std::future<ncclComm_t> connected = connect.get_future();
  std::thread(std::move(connect)).detach();
  const double deadline = Now() + timeout_seconds;
  while (connected.wait_for(Seconds(kSecondsBetweenLooks)) != std::future_status::ready) {
    TORCH_CHECK(peers.Health().ok(), peers.Health().message());
    TORCH_CHECK(Now() < deadline, Overdue(timeout_seconds));
  }
  return connected.get();
}

class NcclCollective final : public Collective {
 public:
  NcclCollective(Peers& peers, NcclDevice device, double timeout_seconds)
      : Collective(&peers),
        device_(std::move(device)),
        timeout_seconds_(timeout_seconds),
        communicator_(Connect(peers, device_, timeout_seconds)),
        watcher_([this, &peers](const std::stop_token& stop) { Watch(peers, stop); }) {}

  void AllReduce(const Tensor& tensor) override {
    const std::lock_guard lock(calling_);
    TORCH_CHECK(!aborted_, fault_);
    const ncclResult_t result =
        ncclAllReduce(tensor.data_ptr(), tensor.data_ptr(), tensor.numel(),
                      tensor.scalar_type() == at::kDouble ? ncclDouble : ncclFloat, ncclSum,
                      communicator_, static_cast<cudaStream_t>(device_.stream()));
    TORCH_CHECK(!aborted_, fault_);
    Check(result);
  }

  void SetBusy(bool busy) override { deadline_ = busy ? Now() + timeout_seconds_ : INFINITY; }

  void CheckHealth() const override {
    Collective::CheckHealth();
    TORCH_CHECK(!aborted_, fault_);
  }

 private:
  std::string FindFault(const Peers& peers) const {
    if (const absl::Status health = peers.Health(); !health.ok())
      return absl::StrCat("a learner was lost: ", health.message());
    ncclResult_t error = ncclSuccess;
    if (const ncclResult_t asked = ncclCommGetAsyncError(communicator_, &error);
        asked != ncclSuccess)
      error = asked;
    if (error != ncclSuccess && error != ncclInProgress) return Describe(error);
    return Now() > deadline_ ? Overdue(timeout_seconds_) : "";
  }

  // An abort ends the kernels, and frees the communicator without waiting for the other ranks. It
  // returns only once the graphs that use the communicator are gone.
  void Watch(const Peers& peers, const std::stop_token& stop) {
    device_.select();
    while (fault_.empty() && Sleep(kSecondsBetweenLooks, stop)) fault_ = FindFault(peers);
    aborted_ = true;
    // A call that is under way may finish first. One that is stuck, as it may be while it connects
    // to a lost rank, is ended by the abort.
    if (calling_.try_lock_for(Seconds(kSecondsToLeaveACall))) calling_.unlock();
    ncclCommAbort(communicator_);
  }

  const NcclDevice device_;
  const double timeout_seconds_;
  ncclComm_t communicator_;
  std::timed_mutex calling_;
  std::atomic<double> deadline_ = INFINITY;
  std::string fault_;  // The watcher's own, until it sets aborted_.
  std::atomic<bool> aborted_ = false;
  std::jthread watcher_;
};

}  // namespace

std::unique_ptr<Collective> JoinByNccl(Peers& peers, NcclDevice device, double timeout_seconds) {
  return std::make_unique<NcclCollective>(peers, std::move(device), timeout_seconds);
}

}  // namespace greenroom
