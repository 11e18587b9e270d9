// The quicker forms of what LibTorch does, against LibTorch.
#include "learner/nn/fused/backward.h"
#include "learner/nn/running_moments.h"
#include "tests/support/tensors.h"

namespace greenroom {
namespace {

using Loss = std::function<Tensor(const Tensor& matrix, const Tensor& row)>;

Tensors GradientsOf(const Loss& loss, Form form) {
  Random random(1);
  const Tensor matrix = RandomTensor({5, 3}, random).requires_grad_();
  const Tensor row = RandomTensor({3}, random).requires_grad_();
  for (int pass = 0; pass < 2; ++pass) Backpropagate(loss(matrix, row), form);
  return {matrix.grad(), row.grad()};
}

void ExpectSameGradients(const Loss& loss) {
  const Tensors wanted = GradientsOf(loss, Form::kPlain);
  const Tensors got = GradientsOf(loss, Form::kFused);
  for (size_t i = 0; i < wanted.size(); ++i) {
    ASSERT_EQ(got[i].defined(), wanted[i].defined());
    if (wanted[i].defined()) {
      EXPECT_TRUE(Close(got[i], wanted[i]));
    }
  }
}

TEST(BackpropagateTest, SumsOverBroadcastsAndOverPathsOfUnequalLength) {
  ExpectSameGradients([](const Tensor& matrix, const Tensor& row) {
    const Tensor shared = (matrix * row).tanh();
    return (shared + shared.exp().sin().square() + row).mean() + shared.sum();
  });
}

TEST(BackpropagateTest, FollowsResultsThatAreUnusedOrChangedInPlace) {
  ExpectSameGradients([](const Tensor& matrix, const Tensor& /*row*/) {
    const Tensor doubled = 2 * matrix;
    doubled.narrow(0, 1, 2).relu_();
    return doubled.to(at::kDouble).chunk(3, 1)[1].square().sum().to(at::kFloat);
  });
}

TEST(BackpropagateTest, CallsHooks) {
  ExpectSameGradients([](const Tensor& matrix, const Tensor& row) {
    const Tensor product = matrix * row;
    product.register_hook([](const Tensor& gradient) { return -gradient; });
    return product.sum();
  });
  ExpectSameGradients([](const Tensor& matrix, const Tensor& row) {
    row.register_hook([](const Tensor& gradient) { return 3 * gradient; });
    return (matrix * row).sum();
  });
}

TEST(BackpropagateTest, TakesALongGraph) {
  ExpectSameGradients([](const Tensor& matrix, const Tensor& row) {
    Tensor state = matrix;
    for (int step = 0; step < 200; ++step) state = (state + row).tanh();
    return state.sum();
  });
}

TEST(BackpropagateTest, RefusesWhatIsNoLoss) {
  EXPECT_THROW(Backpropagate(at::ones({}), Form::kFused), c10::Error);
  EXPECT_THROW(Backpropagate(2 * at::ones({2}).requires_grad_(), Form::kFused), c10::Error);
}

TEST(RowsTest, AreTakenAndNarrowedAsLibTorchDoes) {
  Random random(1);
  const Tensor indices = at::arange(70) * 7 % 9;
  for (const Tensor& x : {RandomTensor({9}, random), RandomTensor({9, 3}, random),
                          RandomTensor({9, 2, 3}, random), RandomTensor({9, 40}, random),
                          RandomTensor({4, 12}, random).t().slice(0, 3), at::arange(9)}) {
    EXPECT_TRUE(at::equal(TakeRows(x, indices, Form::kFused), x.index_select(0, indices)));
    EXPECT_TRUE(at::equal(NarrowRows(x, 2, 5), x.narrow(0, 2, 5)));
    EXPECT_THROW(NarrowRows(x, 5, 5), c10::Error);
  }
}

TEST(RowsTest, MomentsSpanSeveralBlocks) {
  Random random(1);
  const Tensor rows = RandomTensor({200, 5}, random);
  const Tensor valid = at::arange(200) % 7 > 0;
  Collective alone;
  RunningMoments moments(5, at::kCPU);
  moments.Update(rows, valid, alone);
  const Tensor counted = rows.index({valid}).to(at::kDouble);
  EXPECT_TRUE(Close(moments.mean(), counted.mean(0), 1e-12));
  EXPECT_TRUE(Close(moments.variance(), (counted - counted.mean(0)).square().mean(0), 1e-12));
}

}  // namespace
}  // namespace greenroom
