set(operations ${PROJECT_SOURCE_DIR}/python/greenroom/policy/operations.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${operations})
file(READ ${operations} OPERATIONS)
configure_file(module/operations.h.in ${PROJECT_BINARY_DIR}/generated/policy/module/operations.h @ONLY)

# All that it takes to act with a policy's file. The shared library below holds it too.
greenroom_library(greenroom_player SELF_REGISTERING PCH base_pic
  SOURCES acting/actions.cc acting/chooser.cc acting/frame_stack.cc acting/heads.cc
          acting/inputs.cc acting/local_policy.cc acting/previous_action.cc
          file/description.cc file/graph.cc file/lineup.cc file/one_agent.cc file/policy_file.cc
          module/module.cc module/onnx_runtime.cc
          ops/add.cc ops/add_relu.cc ops/concat.cc ops/constant.cc ops/conv.cc ops/dense.cc
          ops/dueling.cc ops/expectation.cc ops/flatten.cc ops/image.cc ops/layer_norm.cc ops/lstm.cc
          ops/mask.cc ops/max_pool.cc ops/module.cc ops/multi_hot.cc ops/normalize.cc ops/one_hot.cc
          ops/onednn.cc ops/parameter.cc ops/relu.cc ops/window.cc
  PUBLIC greenroom_core ${CMAKE_DL_LIBS})
target_include_directories(greenroom_player_objects SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})

# And what training adds to that.
greenroom_library(greenroom_policy PCH base
  SOURCES acting/exploration.cc acting/remote_policy.cc file/policy_update.cc
          recording/chunk_schema.cc recording/search_plan.cc
  PUBLIC greenroom_player)

greenroom_library(greenroom_onnx SELF_REGISTERING PCH base
  SOURCES onnx/export.cc onnx/heads.cc onnx/model.cc onnx/module.cc onnx/ops.cc
  PUBLIC greenroom_policy
  PRIVATE ONNX::onnx_proto protobuf::libprotobuf)

# The library for other people's programs.
add_library(greenroom_runtime SHARED runtime/runtime.cc)
target_include_directories(greenroom_runtime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(greenroom_runtime PUBLIC cxx_std_20)
target_link_libraries(greenroom_runtime PRIVATE $<BUILD_INTERFACE:greenroom_player>)
target_precompile_headers(greenroom_runtime REUSE_FROM pch_base_pic)
target_link_options(greenroom_runtime PRIVATE
  LINKER:--as-needed,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/runtime.map)
set_target_properties(greenroom_runtime PROPERTIES
  SOVERSION 1 DEFINE_SYMBOL "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/runtime/runtime.map)
