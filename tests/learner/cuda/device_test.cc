#include "learner/cuda/device.h"

#include "tests/support/matchers.h"

namespace greenroom {
namespace {

const NvidiaDriver kNoGpu;
const NvidiaDriver kTwoGpus = {{{0, "a"}, {1, "b"}}};
const NvidiaDriver kBroken = {.fault = "it is broken"};
const CudaSupport kWorks = {true};
const CudaSupport kTooOld = {true, "the driver is too old"};
const CudaSupport kCpuBuild = {false, "there is no CUDA"};

// The GPU's UUID, or "cpu".
absl::StatusOr<std::string> Choose(const std::string& device, const NvidiaDriver& driver,
                                   const absl::StatusOr<CudaSupport>& support) {
  GR_ASSIGN_OR_RETURN(const auto gpu,
                      ChooseGpu(device, [&] { return support; }, [&] { return driver; }));
  return gpu ? gpu->uuid : "cpu";
}

TEST(ChooseGpuTest, TakesTheOneThatIsNamedOrTheFirst) {
  EXPECT_EQ(Must(Choose("auto", kTwoGpus, kWorks)), "a");
  EXPECT_EQ(Must(Choose("cuda", kTwoGpus, kWorks)), "a");
  EXPECT_EQ(Must(Choose("cuda:1", kTwoGpus, kWorks)), "b");
  EXPECT_ERROR(Choose("cuda:2", kTwoGpus, kWorks), "no cuda:2, since NVIDIA's driver shows 2 GPUs");
}

TEST(ChooseGpuTest, TheLearnerIsNotAskedWhereThereIsNoChoice) {
  const absl::Status asked = Failed("it was asked");
  EXPECT_EQ(Must(Choose("cpu", kTwoGpus, asked)), "cpu");
  EXPECT_EQ(Must(Choose("auto", kNoGpu, asked)), "cpu");
  EXPECT_ERROR(Choose("cuda", kNoGpu, asked), "there is no cuda");
}

TEST(ChooseGpuTest, AGpuThatCannotBeUsedIsAnError) {
  for (const std::string device : {"auto", "cuda"}) {
    EXPECT_ERROR(Choose(device, kTwoGpus, kTooOld), "too old. To train without it, set device=cpu");
    EXPECT_ERROR(Choose(device, kBroken, kTooOld), "it is broken");
  }
}

TEST(ChooseGpuTest, ABuildForTheCpuUsesItUnlessAGpuIsNamed) {
  EXPECT_EQ(Must(Choose("auto", kTwoGpus, kCpuBuild)), "cpu");
  EXPECT_EQ(Must(Choose("auto", kBroken, kCpuBuild)), "cpu");
  EXPECT_ERROR(Choose("cuda", kTwoGpus, kCpuBuild), "there is no CUDA");
}

}  // namespace
}  // namespace greenroom
