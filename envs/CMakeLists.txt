set(worker ${PROJECT_SOURCE_DIR}/python/greenroom/env_worker.py)
set(atari ${PROJECT_SOURCE_DIR}/python/greenroom/atari.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${worker} ${atari})
file(READ ${atari} ATARI_SOURCE)
file(READ ${worker} WORKER_SOURCE)
configure_file(python/worker_source.h.in ${PROJECT_BINARY_DIR}/generated/envs/python/worker_source.h @ONLY)

greenroom_library(greenroom_envs SELF_REGISTERING PCH base
  SOURCES env_config.cc previous_step.cc builtin/recall.cc
          builtin/acrobot.cc builtin/cartpole.cc builtin/catch.cc builtin/mountain_car.cc
          builtin/pendulum.cc builtin/sorter.cc
          python/python_environment.cc python/worker.cc
  PUBLIC greenroom_core)
