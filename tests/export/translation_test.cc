// test_agreement.py checks what the translations compute.
#include "policy/onnx/translation.h"

#include "gtest/gtest.h"

#include "policy/ops/op.h"

namespace greenroom::onnx {
namespace {

TEST(OnnxTest, EveryOpHasATranslation) {
  EXPECT_EQ(Registry<OpTranslation>::Names(), Registry<OpDefinition>::Names());
}

TEST(OnnxTest, EveryHeadHasATranslationThatNamesItsParameters) {
  ASSERT_EQ(Registry<HeadTranslation>::Names(), Registry<HeadDefinition>::Names());
  for (const std::string& name : Registry<HeadDefinition>::Names()) {
    EXPECT_EQ(Registry<HeadTranslation>::Find(name)->parameters.size(),
              Registry<HeadDefinition>::Find(name)->parameters)
        << name;
  }
}

}  // namespace
}  // namespace greenroom::onnx
