find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

greenroom_precompile(test GTest::gmock)
greenroom_precompile(torch_test GTest::gmock torch)

greenroom_library(greenroom_test_support PCH test
  SOURCES support/fakes.cc
  PUBLIC greenroom_learning GTest::gmock_main)

greenroom_executable(core_tests PCH test
  SOURCES actor/actor_test.cc
          common/core/kernels_test.cc common/core/options_test.cc common/core/storage_test.cc
          common/core/system_test.cc
          envs/builtin_test.cc envs/python_test.cc
          learner/config_test.cc learner/grant_book_test.cc learner/learner_test.cc
          policy/policy_test.cc
          replay/queue_table_test.cc
  PRIVATE greenroom_local greenroom_tables greenroom_test_support hwy::hwy)

greenroom_executable(rpc_tests PCH grpc
  SOURCES common/rpc/transport_test.cc learner/remote_cluster_test.cc replay/service_test.cc
  PRIVATE greenroom_learner_role greenroom_test_support)

greenroom_executable(torch_tests PCH torch_test
  SOURCES learner/algorithms/algorithms_test.cc learner/losses/episodes_test.cc
          learner/losses/reference_test.cc learner/nn/network_test.cc
  PRIVATE greenroom_acting greenroom_test_support greenroom_torch)
set_property(SOURCE learner/losses/reference_test.cc
  PROPERTY COMPILE_DEFINITIONS GREENROOM_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# Python environments are found in the working folder.
foreach(program core_tests rpc_tests torch_tests)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/simulators
    PROPERTIES TIMEOUT 300)
endforeach()

# The commands, as users run them.
foreach(name bad_input docs roles run_script supervisor training)
  add_test(NAME cli/${name}
    COMMAND Python3::Interpreter -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_${name}.py)
  set_tests_properties(cli/${name} PROPERTIES
    TIMEOUT 900 ENVIRONMENT GREENROOM_BINARY=$<TARGET_FILE:greenroom>)
endforeach()
