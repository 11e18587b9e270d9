greenroom_executable(export_tests PCH test
  SOURCES runtime_test.cc translation_test.cc
  PRIVATE greenroom_onnx greenroom_runtime GTest::gmock_main)
set_property(SOURCE runtime_test.cc
  PROPERTY COMPILE_DEFINITIONS GREENROOM_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
gtest_discover_tests(export_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120)

greenroom_executable(runtime_driver
  SOURCES runtime_driver.cc
  PRIVATE greenroom_runtime)
