greenroom_library(greenroom_policy SELF_REGISTERING PCH base
  SOURCES actions.cc chunk_schema.cc exploration.cc graph.cc heads.cc local_policy.cc
          policy_file.cc
          ops/add_relu.cc ops/dense.cc ops/dueling.cc ops/expectation.cc
          ops/flatten.cc ops/normalize.cc ops/one_hot.cc ops/parameter.cc
  PUBLIC greenroom_core)
