set(operations ${PROJECT_SOURCE_DIR}/python/greenroom/policy/operations.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${operations})
file(READ ${operations} OPERATIONS)
configure_file(module/operations.h.in ${PROJECT_BINARY_DIR}/generated/policy/module/operations.h @ONLY)

greenroom_library(greenroom_policy SELF_REGISTERING PCH base
  SOURCES acting/actions.cc acting/chooser.cc acting/exploration.cc acting/frame_stack.cc
          acting/heads.cc acting/inputs.cc acting/local_policy.cc acting/remote_policy.cc
          file/description.cc file/graph.cc file/lineup.cc file/one_agent.cc file/policy_file.cc
          file/policy_update.cc
          module/module.cc module/onnx_runtime.cc
          ops/add.cc ops/add_relu.cc ops/concat.cc ops/constant.cc ops/conv.cc ops/dense.cc
          ops/dueling.cc ops/expectation.cc ops/flatten.cc ops/image.cc ops/layer_norm.cc ops/lstm.cc
          ops/mask.cc ops/max_pool.cc ops/module.cc ops/multi_hot.cc ops/normalize.cc ops/one_hot.cc
          ops/onednn.cc ops/parameter.cc ops/relu.cc ops/window.cc
          recording/chunk_schema.cc recording/search_plan.cc
  PUBLIC greenroom_core ${CMAKE_DL_LIBS})
target_include_directories(greenroom_policy_objects SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})

greenroom_library(greenroom_onnx SELF_REGISTERING PCH base
  SOURCES acting/previous_action.cc onnx/export.cc onnx/heads.cc onnx/model.cc onnx/module.cc
          onnx/ops.cc
  PUBLIC greenroom_policy
  PRIVATE ONNX::onnx_proto protobuf::libprotobuf)

# The library for other people's programs. It is shared, so it compiles its sources again.
get_target_property(acting greenroom_policy_objects SOURCES)
list(REMOVE_ITEM acting recording/chunk_schema.cc acting/exploration.cc acting/remote_policy.cc
  file/policy_update.cc recording/search_plan.cc)
get_target_property(kernels greenroom_kernels SOURCES)
list(TRANSFORM kernels PREPEND ${PROJECT_SOURCE_DIR}/common/)
set_property(SOURCE ${kernels} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set(core core/random.cc core/text.cc data/column.cc data/game.cc data/json.cc data/safetensors.cc
  data/spec.cc os/bounded_read.cc)
list(TRANSFORM core PREPEND ${PROJECT_SOURCE_DIR}/common/)

greenroom_precompile(base_pic)
add_library(greenroom_runtime_objects OBJECT ${acting} ${core} ${kernels} acting/previous_action.cc)
target_include_directories(greenroom_runtime_objects SYSTEM PRIVATE
  ${DNNL_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(greenroom_runtime_objects PUBLIC
  hwy::hwy utf8_range::utf8_validity ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
greenroom_configure(greenroom_runtime_objects base_pic)
set_target_properties(greenroom_runtime_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)

add_library(greenroom_runtime SHARED runtime/runtime.cc)
target_include_directories(greenroom_runtime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(greenroom_runtime PUBLIC cxx_std_20)
target_link_libraries(greenroom_runtime PRIVATE $<BUILD_INTERFACE:greenroom_runtime_objects>)
target_precompile_headers(greenroom_runtime REUSE_FROM pch_base_pic)
target_link_options(greenroom_runtime PRIVATE
  LINKER:--as-needed,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/runtime.map)
set_target_properties(greenroom_runtime PROPERTIES
  SOVERSION 1 DEFINE_SYMBOL "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/runtime/runtime.map)
