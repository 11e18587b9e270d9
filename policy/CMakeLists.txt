greenroom_library(greenroom_policy SELF_REGISTERING PCH base
  SOURCES actions.cc chooser.cc chunk_schema.cc description.cc exploration.cc frame_stack.cc graph.cc
          heads.cc inputs.cc local_policy.cc onednn.cc policy_file.cc remote_policy.cc window.cc
          ops/add.cc ops/add_relu.cc ops/concat.cc ops/conv.cc ops/dense.cc ops/dueling.cc
          ops/expectation.cc ops/flatten.cc ops/image.cc ops/lstm.cc ops/mask.cc ops/max_pool.cc ops/multi_hot.cc
          ops/normalize.cc ops/one_hot.cc ops/parameter.cc ops/relu.cc
  PUBLIC greenroom_core ${CMAKE_DL_LIBS})
target_include_directories(greenroom_policy_objects SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
