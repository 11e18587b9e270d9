greenroom_library(greenroom_program PCH base
  SOURCES program/arguments.cc program/notices.cc program/program.cc
  PUBLIC greenroom_core
  PRIVATE CLI11::CLI11 OpenSSL::Crypto absl::log_initialize absl::log_sink_registry)

greenroom_library(greenroom_local PCH base
  SOURCES dashboard/groups.cc dashboard/series.cc
          learner/inline_cluster.cc learner/spare_cores.cc
          preflight/config_name.cc preflight/preflight.cc preflight/stored_code.cc
          preflight/trust.cc
          supervisor/child.cc supervisor/console.cc supervisor/log_file.cc supervisor/log_writer.cc
          sweep/grid.cc
  PUBLIC greenroom_acting greenroom_learning greenroom_metrics greenroom_program
  PRIVATE OpenSSL::Crypto)

# The programs look for the shipped configs there, as they do in an install.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/greenroom)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/greenroom/configs SYMBOLIC)

file(GLOB page CONFIGURE_DEPENDS dashboard/page/*.html dashboard/page/*.css dashboard/page/*.js
  dashboard/page/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
foreach(file ${page})
  cmake_path(GET file FILENAME name)
  file(READ ${file} content)
  string(APPEND PAGE_FILES "{\"${name}\", R\"greenroom_page(${content})greenroom_page\"},\n")
endforeach()
configure_file(dashboard/page_files.h.in ${PROJECT_BINARY_DIR}/generated/cli/dashboard/page_files.h @ONLY)

greenroom_library(greenroom_dashboard PCH grpc
  SOURCES dashboard/pages.cc status/run_status.cc
  PUBLIC greenroom_local greenroom_rpc)

greenroom_library(greenroom_learner_command PCH grpc
  SOURCES learner/learner_command.cc
  PUBLIC greenroom_dashboard greenroom_learner_role greenroom_program greenroom_torch)

greenroom_executable(greenroom PCH grpc
  SOURCES commands/check.cc commands/dashboard.cc commands/eval.cc commands/export.cc
          commands/game_summary.cc commands/scale.cc commands/set.cc commands/status.cc
          commands/sweep.cc commands/train.cc
          main/main.cc
          status/learner_client.cc
          supervisor/local_processes.cc supervisor/supervisor.cc
          sweep/table.cc
  PRIVATE greenroom_dashboard greenroom_onnx greenroom_program absl::crc32c)
greenroom_executable(greenroom-actor PCH grpc
  SOURCES main/actor_main.cc
  PRIVATE greenroom_actor_role greenroom_program)
greenroom_executable(greenroom-replay PCH grpc
  SOURCES main/replay_main.cc
  PRIVATE greenroom_program greenroom_replay)
greenroom_executable(greenroom-learner PCH base
  SOURCES main/learner_main.cc
  PRIVATE greenroom_learner_command)

add_custom_target(programs)
add_dependencies(programs greenroom greenroom-actor greenroom-learner greenroom-replay)
