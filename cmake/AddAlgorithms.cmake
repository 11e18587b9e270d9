# greenroom_add_algorithms(PLANS source... UPDATES source...)
#
# For a project outside this tree: links Greenroom's programs anew, in bin/, with more algorithms.
# The sources become the targets `greenroom_plans` and `greenroom_updates`. Only the second may use
# LibTorch, and only the learner gets it.
function(greenroom_add_algorithms)
  cmake_parse_arguments(arg "" "" "PLANS;UPDATES" ${ARGN})
  if(NOT arg_PLANS OR NOT arg_UPDATES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: greenroom_add_algorithms(PLANS source... UPDATES source...)")
  endif()

  add_library(greenroom_plans OBJECT ${arg_PLANS})
  target_link_libraries(greenroom_plans PUBLIC greenroom::settings)
  add_library(greenroom_updates OBJECT ${arg_UPDATES})
  target_link_libraries(greenroom_updates PUBLIC greenroom::settings torch)

  foreach(program ${greenroom_PROGRAMS})
    add_executable(${program} ${CMAKE_CURRENT_BINARY_DIR}/greenroom_empty.cc)
    target_link_libraries(${program} PRIVATE greenroom::${program}-main)
    target_link_options(${program} PRIVATE "LINKER:-rpath,$ORIGIN/../lib,--disable-new-dtags")
    set_property(TARGET ${program} PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  endforeach()
  file(CONFIGURE OUTPUT greenroom_empty.cc CONTENT "// A target needs a source.\n")

  target_link_libraries(greenroom PRIVATE greenroom_plans)
  target_link_libraries(greenroom-learner PRIVATE greenroom_plans greenroom_updates)

  # The programs look for the shipped configs there.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
  file(CREATE_LINK ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../share/greenroom
    ${PROJECT_BINARY_DIR}/share/greenroom SYMBOLIC)
endfunction()
