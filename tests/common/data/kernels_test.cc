#include "common/data/kernels.h"

#include <cmath>

#include "hwy/targets.h"

#include "common/core/random.h"
#include "tests/support/matchers.h"

namespace greenroom::kernels {
namespace {

using Vector = std::vector<float>;
using ::testing::FloatNear;
using ::testing::Pointwise;

// Runs on every instruction set that this machine has.
class KernelsTest : public testing::TestWithParam<int64_t> {
 protected:
  KernelsTest() { hwy::SetSupportedTargetsForTest(GetParam()); }
  ~KernelsTest() override { hwy::SetSupportedTargetsForTest(0); }

  Vector Draw(int64_t size) {
    Vector values(size);
    for (float& value : values) value = static_cast<float>(random.Uniform(-1, 1));
    return values;
  }

  Random random{1};
};

TEST_P(KernelsTest, DenseLayersMatchPlainLoopsAtEveryShape) {
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t rows = 1 + random.Below(trial % 4 == 0 ? 220 : 13);
    // Some are deeper than a band, and some are whole vectors, as a narrow head's are.
    const int64_t in = trial % 3 == 0 ? 16 * (1 + random.Below(20)) : 1 + random.Below(40);
    const int64_t out = 1 + random.Below(trial % 2 == 0 ? 9 : 90);
    const Vector x = Draw(rows * in);
    const Vector weight = Draw(in * out);
    const Vector bias = Draw(out);
    const Vector dz = Draw(rows * out);
    const Dense layer = {in, out, Activation::kRelu, weight.data(), bias.data()};

    Vector y(rows * out + 1, 7);  // The extra number shows a write past the end.
    Vector dx(rows * in + 1, 7);
    Vector dw = Draw(in * out + 1);
    Vector db = Draw(out + 1);
    Vector want_y = y;
    Vector want_dx(rows * in);
    want_dx.push_back(7);
    Vector want_dw = dw;
    Vector want_db = db;
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t o = 0; o < out; ++o) {
        float z = bias[o];
        want_db[o] += dz[r * out + o];
        for (int64_t i = 0; i < in; ++i) {
          z += x[r * in + i] * weight[i * out + o];
          want_dw[i * out + o] += x[r * in + i] * dz[r * out + o];
          want_dx[r * in + i] += weight[i * out + o] * dz[r * out + o];
        }
        want_y[r * out + o] = std::max(z, 0.0F);
      }
    }

    Vector transposed(weight.size());
    Transpose(weight.data(), in, out, transposed.data());
    DenseForward(layer, rows, x.data(), y.data());
    DenseParameterGradients(layer, rows, x.data(), dz.data(), dw.data(), db.data());
    DenseInputGradient(layer, rows, transposed.data(), dz.data(), dx.data());
    ASSERT_THAT(y, Pointwise(FloatNear(1e-4), want_y));
    ASSERT_THAT(dw, Pointwise(FloatNear(1e-4), want_dw));
    ASSERT_THAT(db, Pointwise(FloatNear(1e-4), want_db));
    ASSERT_THAT(dx, Pointwise(FloatNear(1e-4), want_dx));

    const bool tanh = trial % 5 < 2;
    DenseInputGradient(layer, rows, transposed.data(), dz.data(), dx.data(),
                       tanh ? Activation::kTanh : Activation::kRelu, x.data());
    for (size_t i = 0; i < x.size(); ++i) want_dx[i] *= tanh ? 1 - x[i] * x[i] : x[i] > 0;
    ASSERT_THAT(dx, Pointwise(FloatNear(1e-4), want_dx));
  }
}

TEST_P(KernelsTest, TanhIsAccurateAndKeepsNans) {
  Vector x = {1e30F, -1e30F, 1e-20F};
  for (int i = -1200; i <= 1200; ++i) x.push_back(static_cast<float>(i) / 100);
  x.push_back(NAN);
  Vector y(x.size());
  const float one = 1;
  DenseForward({1, 1, Activation::kTanh, &one}, std::ssize(x), x.data(), y.data());
  for (size_t i = 0; i + 1 < x.size(); ++i) {
    ASSERT_NEAR(y[i], std::tanh(x[i]), std::abs(x[i]) < 4 ? 3e-7 : 7.5e-6) << x[i];
  }
  EXPECT_TRUE(std::isnan(y.back()));
}

TEST_P(KernelsTest, AllFiniteSeesEveryElement) {
  for (size_t i = 0; i < 37; ++i) {
    Vector values(37, 3e38F);
    ASSERT_TRUE(AllFinite(values));
    values[i] = i % 2 == 0 ? NAN : -INFINITY;
    ASSERT_FALSE(AllFinite(values));
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, KernelsTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace greenroom::kernels
