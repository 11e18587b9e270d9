#pragma once

#include <cstdlib>

#include "ATen/ATen.h"

#include "common/core/random.h"
#include "learner/cuda/gpu.h"
#include "learner/nn/tensors.h"
#include "tests/support/matchers.h"

namespace greenroom {

// The tolerance is absolute plus relative.
inline testing::AssertionResult Close(const Tensor& actual, const Tensor& expected,
                                      double tolerance = 1e-5) {
  if (actual.defined() && actual.sizes() == expected.sizes() &&
      at::allclose(actual.to(at::kCPU, at::kDouble), expected.to(at::kCPU, at::kDouble), tolerance,
                   tolerance)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got\n" << actual << "\nand not\n" << expected;
}

inline Tensor RandomTensor(at::IntArrayRef shape, Random& random) {
  Tensor tensor = at::empty(shape);
  std::generate_n(tensor.data_ptr<float>(), tensor.numel(), [&] { return random.Normal(); });
  return tensor;
}

class BothForms : public testing::TestWithParam<Form> {};

inline std::string FormName(const testing::TestParamInfo<Form>& form) {
  return form.param == Form::kFused ? "Fused" : "Plain";
}

// For SetUp. With GREENROOM_NEED_GPU set, the test fails where it would be skipped.
inline void NeedGpu() {
  const absl::Status found = ChooseGpu("cuda", FindCudaSupport).status();
  if (found.ok()) return;
  ASSERT_EQ(std::getenv("GREENROOM_NEED_GPU"), nullptr) << found.message();
  GTEST_SKIP() << found.message();
}

}  // namespace greenroom

// With no prefix, so that a suite's name starts its tests' names.
#define RUN_IN_BOTH_FORMS(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(Form::kPlain, Form::kFused), FormName)
