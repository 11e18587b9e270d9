// A module as a capture would give it, for tests that have no PyTorch. It has no ONNX form.
#pragma once

#include "learner/encoder_options.h"
#include "tests/support/tensors.h"

namespace greenroom {

inline constexpr const char* kHandmadeEncoder = "network.encoder=python:handmade:Module";

// From a vector of `size`: a layer, a batch norm with a frozen bias, and attention.
inline CapturedModule HandmadeModule(int64_t size) {
  CapturedModule module = {Json::parse(R"({
    "source": "", "onnx": "", "dropouts": [], "inputs": 1, "features": 16, "row_bytes": 100000,
    "result": 12, "calls": [
      {"op": "aten::linear", "arguments": {"input": {"value": 0}, "weight": {"value": 1}}},
      {"op": "aten::batch_norm", "momentum": 0.25, "arguments": {
        "input": {"value": 6}, "weight": {"value": 2}, "bias": {"value": 3},
        "running_mean": {"value": 4}, "running_var": {"value": 5},
        "training": false, "momentum": 0.25, "eps": 0.1, "cudnn_enabled": true}},
      {"op": "aten::reshape", "arguments": {"self": {"value": 7}, "shape": [-1, 2, 2, 4]}},
      {"op": "aten::scaled_dot_product_attention",
       "arguments": {"query": {"value": 8}, "key": {"value": 8}, "value": {"value": 8}}},
      {"op": "aten::flatten.using_ints", "arguments": {"self": {"value": 9}, "start_dim": 1}},
      {"op": "aten::full", "arguments": {"size": [{"rows": [1, 0]}, 1], "fill_value": 0.5}},
      {"op": "aten::mul.Tensor", "arguments": {"self": {"value": 10}, "other": {"value": 11}}}]
  })")};
  for (Json& call : module.attributes["calls"]) call["results"] = 1;
  const auto add = [&](const char* name, const Tensor& first, bool learned) {
    module.weights[name] = ToColumn(first);
    module.attributes["weights"].push_back({{"name", name},
                                            {"dtype", "float32"},
                                            {"shape", first.sizes().vec()},
                                            {"learned", learned}});
  };
  Random random(1);
  add("layer", RandomTensor({16, size}, random), true);
  add("gain", at::ones({16}), true);
  add("bias", RandomTensor({16}, random) / 4, false);
  add("mean", at::zeros({16}), false);
  add("variance", at::ones({16}), false);
  return module;
}

}  // namespace greenroom
