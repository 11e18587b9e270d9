find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Optimising the tests' own code takes far longer than it saves.
add_library(unoptimised INTERFACE)
target_compile_options(unoptimised INTERFACE -O0)
greenroom_precompile(test GTest::gmock unoptimised)
greenroom_precompile(grpc_test GTest::gmock gRPC::grpc++ protobuf::libprotobuf unoptimised)
greenroom_precompile(torch_test GTest::gmock torch unoptimised)

greenroom_library(greenroom_test_support PCH test
  SOURCES support/fakes.cc
  PUBLIC greenroom_learning GTest::gmock_main)

greenroom_executable(core_tests PCH test
  SOURCES actor/actor_test.cc actor/games_test.cc actor/hindsight_test.cc
          actor/lockstep_adapter_test.cc
          actor/search/searcher_test.cc actor/search/tree_test.cc
          cli/child_test.cc cli/spare_cores_test.cc cli/dashboard/series_test.cc
          common/core/limits_test.cc common/core/options_test.cc common/core/storage_test.cc
          common/data/kernels_test.cc common/os/spinner_test.cc common/os/system_test.cc
          envs/builtin_test.cc envs/previous_step_test.cc envs/python_test.cc
          envs/states_test.cc envs/vector_test.cc
          learner/advice_test.cc learner/checkpoints_test.cc learner/config_test.cc
          learner/config_text_test.cc learner/curriculum_test.cc learner/data/cutter_test.cc
          learner/games_test.cc learner/grant_book_test.cc learner/loop/average_test.cc
          learner/learner_test.cc learner/learning_advisor_test.cc
          learner/preset_test.cc learner/cuda/device_test.cc learner/inference/batcher_test.cc
          policy/exploration_test.cc policy/policy_test.cc
          replay/queue_table_test.cc replay/selector_test.cc replay/shard_folders_test.cc
          replay/snapshot_store_test.cc replay/snapshotter_test.cc replay/table_image_test.cc
          replay/table_test.cc
  PRIVATE greenroom_local greenroom_tables greenroom_test_support hwy::hwy)
set_property(SOURCE replay/snapshot_store_test.cc
  PROPERTY COMPILE_DEFINITIONS GREENROOM_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

add_library(puck MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/puck.c)
target_include_directories(puck PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(puck PRIVATE m)
set_target_properties(puck PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(core_tests puck)
set_property(SOURCE envs/states_test.cc
  PROPERTY COMPILE_DEFINITIONS GREENROOM_TEST_PLUGIN="$<TARGET_FILE:puck>")

greenroom_executable(rpc_tests PCH grpc_test
  SOURCES common/rpc/crowds_test.cc common/rpc/message_limits_test.cc common/rpc/transport_test.cc
          learner/remote_cluster_test.cc learner/group/group_test.cc learner/group/placement_test.cc
          learner/server/relay_test.cc replay/service_test.cc replay/sharding_test.cc
  PRIVATE greenroom_actor_role greenroom_learner_role greenroom_test_support)

greenroom_executable(torch_tests PCH torch_test
  SOURCES learner/algorithms/algorithms_test.cc learner/algorithms/masks_test.cc
          learner/algorithms/memory_test.cc learner/algorithms/off_policy_test.cc
          learner/algorithms/on_policy_test.cc learner/algorithms/pixels_test.cc
          learner/algorithms/pqn_test.cc learner/algorithms/search_test.cc
          learner/algorithms/units_test.cc
          learner/losses/episodes_test.cc learner/losses/search_loss_test.cc
          learner/module/module_test.cc
          learner/nn/convolution_test.cc learner/nn/network_test.cc learner/nn/shortcuts_test.cc
          learner/nn/tape_test.cc
  PRIVATE greenroom_acting greenroom_test_support greenroom_torch)

# What tools/gpu-check runs.
greenroom_executable(device_tests PCH torch_test
  SOURCES gpu/capture_test.cc gpu/device_test.cc gpu/halves_test.cc gpu/recorder.cc
          learner/losses/reference_test.cc
  PRIVATE greenroom_acting greenroom_test_support greenroom_torch hwy::hwy)
set_property(SOURCE learner/losses/reference_test.cc
  PROPERTY COMPILE_DEFINITIONS GREENROOM_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# The code under learner/cuda, against stand-ins for NVIDIA's libraries.
greenroom_executable(fake_gpu_tests PCH torch_test
  SOURCES gpu/fake/cuda_runtime.cc gpu/grids_test.cc gpu/nccl_test.cc gpu/recorder.cc
          ${PROJECT_SOURCE_DIR}/learner/cuda/nccl_collective.cc
  PRIVATE greenroom_acting greenroom_test_support greenroom_torch absl::synchronization)
target_include_directories(fake_gpu_tests PRIVATE gpu/fake)
set_property(TARGET fake_gpu_tests PROPERTY WITHOUT_CUDA ON)

add_library(fake_driver SHARED gpu/fake/driver.c)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 EXPORT_COMPILE_COMMANDS OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-driver)

greenroom_executable(plain_form_tests PCH torch_test
  SOURCES learner/nn/plain_form_test.cc
  PRIVATE greenroom_acting greenroom_test_support greenroom_torch)

greenroom_executable(inference_tests PCH grpc_test
  SOURCES learner/inference/service_test.cc
  PRIVATE greenroom_actor_role greenroom_learner_role greenroom_test_support greenroom_torch)

# Python environments are found in the working folder.
foreach(program core_tests rpc_tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/simulators
    PROPERTIES TIMEOUT 300)
endforeach()
# LibTorch takes longer to load than most of these cases take to run, so they share a process.
foreach(program device_tests fake_gpu_tests inference_tests plain_form_tests torch_tests)
  add_test(NAME ${program} COMMAND ${program} --gtest_brief=1
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/simulators)
  set_tests_properties(${program} PROPERTIES TIMEOUT 900)
endforeach()

add_subdirectory(export)
add_subdirectory(fuzz)

# The tables again, under ThreadSanitizer. It cannot follow the locks inside gRPC's own binaries.
include(CheckLinkerFlag)
check_linker_flag(CXX -fsanitize=thread GREENROOM_HAS_TSAN)
if(GREENROOM_HAS_TSAN)
  get_target_property(table_sources greenroom_tables SOURCES)
  list(TRANSFORM table_sources PREPEND ${PROJECT_SOURCE_DIR}/replay/)
  add_library(thread_sanitizer INTERFACE)
  target_compile_options(thread_sanitizer INTERFACE -fsanitize=thread -O0)
  target_link_options(thread_sanitizer INTERFACE -fsanitize=thread)
  greenroom_precompile(test_tsan GTest::gmock thread_sanitizer)
  greenroom_executable(table_race_tests PCH test_tsan
    SOURCES ${table_sources} replay/queue_table_test.cc replay/snapshotter_test.cc
            replay/table_test.cc
    PRIVATE greenroom_core zstd::libzstd GTest::gmock_main)
  set_target_properties(table_race_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME tables_under_thread_sanitizer COMMAND table_race_tests)
else()
  message(WARNING "This build cannot use ThreadSanitizer, so the tables' race test is left out.")
endif()

# The commands, as users run them.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE "test_(.*)\\.py" "\\1" name ${script})
  add_test(NAME ${name}
    COMMAND Python3::Interpreter -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT GREENROOM_BINARY=$<TARGET_FILE:greenroom>)
endforeach()
