option(GREENROOM_FUZZ "Link the fuzz targets with libFuzzer; see the preset `fuzz`" OFF)

greenroom_library(fuzz_support PCH base
  SOURCES target.cc
  PUBLIC greenroom_core)
set_property(SOURCE target.cc PROPERTY COMPILE_DEFINITIONS GREENROOM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

greenroom_library(fuzz_entry SELF_REGISTERING PCH base
  SOURCES libfuzzer.cc
  PUBLIC fuzz_support)

greenroom_executable(fuzz_tests PCH test
  SOURCES replay_test.cc
  PRIVATE GTest::gmock_main)

# greenroom_fuzz_target(NAME PCH LIBRARY...) adds NAME_target.cc to fuzz_tests, and as fuzz_NAME.
function(greenroom_fuzz_target name pch)
  greenroom_library(${name}_target SELF_REGISTERING PCH ${pch}
    SOURCES ${name}_target.cc
    PUBLIC fuzz_support ${ARGN})
  target_link_libraries(fuzz_tests PRIVATE ${name}_target)
  if(GREENROOM_FUZZ)
    add_executable(fuzz_${name} ${PROJECT_SOURCE_DIR}/cmake/pch/empty.cc)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_entry ${name}_target)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

greenroom_fuzz_target(chunk grpc greenroom_rpc greenroom_tables)
greenroom_fuzz_target(config base greenroom_learning)
greenroom_fuzz_target(policy base greenroom_learning)
greenroom_fuzz_target(snapshot base greenroom_tables)

gtest_discover_tests(fuzz_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES
  PROPERTIES TIMEOUT 300)
