greenroom_library(greenroom_policy SELF_REGISTERING PCH base
  SOURCES actions.cc chooser.cc chunk_schema.cc description.cc exploration.cc frame_stack.cc graph.cc
          heads.cc inputs.cc local_policy.cc onednn.cc policy_file.cc remote_policy.cc window.cc
          ops/add.cc ops/add_relu.cc ops/concat.cc ops/conv.cc ops/dense.cc ops/dueling.cc
          ops/expectation.cc ops/flatten.cc ops/image.cc ops/lstm.cc ops/mask.cc ops/max_pool.cc ops/multi_hot.cc
          ops/normalize.cc ops/one_hot.cc ops/parameter.cc ops/relu.cc
          search_plan.cc
  PUBLIC greenroom_core ${CMAKE_DL_LIBS})
target_include_directories(greenroom_policy_objects SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})

greenroom_library(greenroom_onnx SELF_REGISTERING PCH base
  SOURCES onnx/export.cc onnx/heads.cc onnx/model.cc onnx/ops.cc previous_action.cc
  PUBLIC greenroom_policy)

# The library for other people's programs. It is shared, so it compiles its sources again.
get_target_property(acting greenroom_policy_objects SOURCES)
list(REMOVE_ITEM acting chunk_schema.cc exploration.cc remote_policy.cc search_plan.cc)
get_target_property(kernels greenroom_kernels SOURCES)
list(TRANSFORM kernels PREPEND ${PROJECT_SOURCE_DIR}/common/)
set_property(SOURCE ${kernels} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set(core bounded_read.cc column.cc json.cc random.cc safetensors.cc spec.cc text.cc)
list(TRANSFORM core PREPEND ${PROJECT_SOURCE_DIR}/common/core/)

greenroom_precompile(base_pic)
add_library(greenroom_runtime_objects OBJECT ${acting} ${core} ${kernels} previous_action.cc)
target_include_directories(greenroom_runtime_objects SYSTEM PRIVATE
  ${DNNL_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(greenroom_runtime_objects PUBLIC hwy::hwy ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
greenroom_configure(greenroom_runtime_objects base_pic)
set_target_properties(greenroom_runtime_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)

add_library(greenroom_runtime SHARED runtime.cc)
target_include_directories(greenroom_runtime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(greenroom_runtime PUBLIC cxx_std_20)
target_link_libraries(greenroom_runtime PRIVATE $<BUILD_INTERFACE:greenroom_runtime_objects>)
target_precompile_headers(greenroom_runtime REUSE_FROM pch_base_pic)
target_link_options(greenroom_runtime PRIVATE
  LINKER:--as-needed,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime.map)
set_target_properties(greenroom_runtime PROPERTIES
  SOVERSION 1 DEFINE_SYMBOL "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/runtime.map)
