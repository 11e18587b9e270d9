// The calls that the collective makes to NCCL, and what it does when they fail or hang.
#include "tests/gpu/fake/nccl.h"

#include <atomic>

#include "absl/synchronization/notification.h"

#include "learner/cuda/nccl_collective.h"
#include "tests/gpu/cases.h"
#include "tests/gpu/recorder.h"

// NOLINTBEGIN(readability-identifier-naming): the names are NCCL's.
// One rank's NCCL. It is never freed, since a thread may be left behind in it.
struct ncclComm {
  void Note(std::string call) {
    const std::lock_guard lock(mutex);
    calls.push_back(std::move(call));
  }
  std::vector<std::string> Calls() {
    const std::lock_guard lock(mutex);
    return calls;
  }

  std::mutex mutex;
  std::vector<std::string> calls;
  std::function<ncclResult_t()> connect = [] { return ncclSuccess; };
  std::function<ncclResult_t()> reduce = [] { return ncclSuccess; };
  std::atomic<ncclResult_t> error = ncclSuccess;
  std::atomic<int> polls = 0;
  absl::Notification aborted;
};

namespace {
ncclComm* nccl = nullptr;
thread_local ncclComm* selected = nullptr;
}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "remote process exited" : "system error";
}
const char* ncclGetLastError(ncclComm_t /*comm*/) { return "the details"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  nccl->Note("id");
  std::ranges::fill(id->internal, 'a');
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  CHECK(selected != nullptr) << "this thread has no current GPU";
  *comm = selected;
  selected->Note(absl::StrFormat("rank %d of %d in %c", rank, size, id.internal[127]));
  return selected->connect();
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t /*operation*/, ncclComm_t comm, cudaStream_t stream) {
  CHECK(from == to && static_cast<void*>(stream) == &comm->mutex);
  comm->Note(absl::StrCat(count, type == ncclDouble ? " doubles" : " floats"));
  return comm->reduce();
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  CHECK(!comm->aborted.HasBeenNotified()) << "the communicator has been freed";
  *error = comm->error;
  ++comm->polls;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->Note("abort");
  comm->aborted.Notify();
  return ncclSuccess;
}
// NOLINTEND(readability-identifier-naming)

namespace greenroom {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr double kNever = 1e6;
constexpr double kSoon = 0.2;

struct FakePeers final : Peers {
  int64_t rank() const override { return own_rank; }
  int64_t size() const override { return 2; }
  absl::Status AllReduce(std::span<float> /*values*/) override { return Failed("not by NCCL"); }
  absl::Status AllReduce(std::span<double> /*values*/) override { return Failed("not by NCCL"); }
  absl::StatusOr<std::string> Broadcast(std::string bytes) override {
    return own_rank == 0 ? bytes : std::string(bytes.size(), 'b');
  }
  absl::Status Health() const override { return lost ? Failed("it died") : absl::OkStatus(); }

  int64_t own_rank = 0;
  std::atomic<bool> lost = false;
};

class NcclTest : public testing::Test {
 protected:
  NcclTest() { nccl = new ncclComm; }

  std::unique_ptr<Collective> Join(double timeout_seconds = kNever) {
    return JoinByNccl(peers, {[own = nccl] { selected = own; }, [] { return &nccl->mutex; }},
                      timeout_seconds);
  }

  static ncclResult_t HangUntilAborted() {
    CHECK(nccl->aborted.WaitForNotificationWithTimeout(absl::Minutes(1)));
    return ncclSuccess;
  }

  // What the device had queued is wrong once it is aborted, and NCCL must not be called again.
  static void ExpectAborted(Collective& collective, const std::string& cause) {
    HangUntilAborted();
    EXPECT_THAT([&] { collective.CheckHealth(); }, ThrowsMessage<c10::Error>(HasSubstr(cause)));
    EXPECT_THAT([&] { collective.AllReduce(at::ones({1})); },
                ThrowsMessage<c10::Error>(HasSubstr(cause)));
    EXPECT_EQ(nccl->Calls().back(), "abort");
  }

  FakePeers peers;
};

TEST_F(NcclTest, RankZeroMakesTheIdAndTheCommunicatorIsFreedOnce) {
  auto collective = Join();
  collective->AllReduce(at::ones({3}));
  collective->AllReduce(at::ones({2, 2}, at::kDouble));
  collective->CheckHealth();
  collective = nullptr;
  EXPECT_THAT(nccl->Calls(),
              ElementsAre("id", "rank 0 of 2 in a", "3 floats", "4 doubles", "abort"));
}

TEST_F(NcclTest, AFollowerTakesRankZerosId) {
  peers.own_rank = 1;
  Join();
  EXPECT_THAT(nccl->Calls(), ElementsAre("rank 1 of 2 in b", "abort"));
}

TEST_F(NcclTest, AFailedCallGivesNcclsWords) {
  const auto collective = Join();
  nccl->reduce = nccl->connect = [] { return ncclSystemError; };
  const auto says_why = ThrowsMessage<c10::Error>(HasSubstr("system error. the details"));
  EXPECT_THAT([&] { collective->AllReduce(at::ones({1})); }, says_why);
  EXPECT_THAT([&] { Join(); }, says_why);
}

TEST_F(NcclTest, JoiningEndsAtTheDeadlineOrWithALostLearner) {
  nccl->connect = [own = nccl] {
    own->aborted.WaitForNotification();
    return ncclSystemError;
  };
  EXPECT_THAT([&] { Join(kSoon); }, ThrowsMessage<c10::Error>(HasSubstr("nccl_timeout_seconds")));
  peers.lost = true;
  EXPECT_THAT([&] { Join(); }, ThrowsMessage<c10::Error>(HasSubstr("it died")));
  nccl->aborted.Notify();
}

TEST_F(NcclTest, ALostLearnerAborts) {
  const auto collective = Join();
  peers.lost = true;
  ExpectAborted(*collective, "it died");
}

TEST_F(NcclTest, AnAsynchronousErrorAborts) {
  const auto collective = Join();
  nccl->error = ncclRemoteError;
  ExpectAborted(*collective, "remote process exited");
}

TEST_F(NcclTest, OnlyABusyLearnerHasADeadline) {
  const auto collective = Join(10 * kSoon);
  collective->SetBusy(true);
  collective->SetBusy(false);
  while (nccl->polls < 50 &&
         !nccl->aborted.WaitForNotificationWithTimeout(absl::Milliseconds(10))) {
  }
  collective->CheckHealth();
  collective->SetBusy(true);
  ExpectAborted(*collective, "nccl_timeout_seconds");
}

TEST_F(NcclTest, ACallThatHangsIsEnded) {
  const auto collective = Join();
  nccl->reduce = [&] {
    peers.lost = true;
    return HangUntilAborted();
  };
  EXPECT_THAT([&] { collective->AllReduce(at::ones({1})); },
              ThrowsMessage<c10::Error>(HasSubstr("it died")));
}

TEST_F(NcclTest, ATrainerWhoseDeviceHangsFailsAndPublishesNothing) {
  struct Stuck final : Recorder {
    std::function<Tensors()> Download(const Tensors& tensors) override {
      return [tensors] {
        HangUntilAborted();
        return tensors;
      };
    }
    std::unique_ptr<Collective> Join(Peers& /*peers*/) override { return std::move(collective); }

    std::unique_ptr<Collective> collective;
  } stuck;
  Rig rig("impala", {});
  const Columns batch = rig.Act();
  stuck.collective = Join(10 * kSoon);
  const auto trainer = Must(MakeTorchTrainer(rig.config, rig.plan, 1, &peers, &stuck));
  EXPECT_ERROR(trainer->Learn({&batch, 1}, 0), "nccl_timeout_seconds");
}

}  // namespace
}  // namespace greenroom
