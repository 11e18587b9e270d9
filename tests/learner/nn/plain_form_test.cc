// In this program, every way into LibTorch's private parts throws.
#include "learner/nn/fused/torch_private.h"
#include "tests/gpu/cases.h"

namespace greenroom {
namespace torch_private {

Tensor NewCpuFloats(at::IntArrayRef /*shape*/) { TORCH_CHECK(false, "a private part"); }
void SetCpuAllocator(c10::Allocator* /*allocator*/) { TORCH_CHECK(false, "a private part"); }
// NOLINTBEGIN(performance-unnecessary-value-param): they are declared so.
void AttachNode(const char* /*name*/, const Tensors& /*inputs*/, const Tensors& /*outputs*/,
                std::function<Tensors(const Tensors&)> /*backward*/) {
  TORCH_CHECK(false, "a private part");
}
bool WalkBackward(const Tensor& /*loss*/, Tensor /*gradient*/) {
  TORCH_CHECK(false, "a private part");
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace torch_private

namespace {

using PlainFormTest = EachRun;

TEST_P(PlainFormTest, LearnsWithoutPrivateParts) {
  Rig rig(GetParam().algorithm, GetParam().With({"learner.fused=false"}));
  const Columns batch = rig.Act();
  EXPECT_OK(rig.trainer->Learn({&batch, 1}, rig.steps));

  rig.config.learner.fused = true;
  EXPECT_ERROR(MakeTorchTrainer(rig.config, rig.plan, 1), "a private part");
}

RUN_ON_EACH_CASE(PlainFormTest);

}  // namespace
}  // namespace greenroom
