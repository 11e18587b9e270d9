set(worker ${PROJECT_SOURCE_DIR}/python/greenroom/worker)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS ${worker}/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
foreach(module ${modules})
  cmake_path(RELATIVE_PATH module BASE_DIRECTORY ${worker} OUTPUT_VARIABLE name)
  cmake_path(REMOVE_EXTENSION name)
  string(REPLACE / . name ${name})
  file(READ ${module} source)
  string(APPEND WORKER_SOURCES "{\"${name}\", R\"greenroom_source(${source})greenroom_source\"},\n")
endforeach()
configure_file(python/worker_source.h.in ${PROJECT_BINARY_DIR}/generated/envs/python/worker_source.h @ONLY)

greenroom_library(greenroom_envs SELF_REGISTERING PCH base
  SOURCES atari_scores.cc checkup.cc env_config.cc hidden_leaves.cc previous_step.cc
          random_action.cc recording.cc withheld.cc
          builtin/acrobot.cc builtin/cartpole.cc builtin/catch.cc builtin/mountain_car.cc
          builtin/pendulum.cc builtin/pictures.cc builtin/recall.cc builtin/sorter.cc
          datasets/playback.cc datasets/recorder.cc
          plugin/library.cc plugin/plugin_environment.cc
          python/interpreter.cc python/python_environment.cc
          python/video_file.cc python/worker.cc
  PUBLIC greenroom_core ${CMAKE_DL_LIBS})
