# The wheel's programs: a build of the project for each torch, installed over one another. They share
# all that does not use LibTorch, through ccache. packaging/make_wheel.py sets the variables.
cmake_minimum_required(VERSION 3.25)
project(greenroom_wheel LANGUAGES NONE)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
foreach(torch version IN ZIP_LISTS TORCHES VERSIONS)
  set(build build-torch-${version})
  foreach(component ${COMPONENTS})
    add_custom_target(${component}-${version} ALL USES_TERMINAL VERBATIM
      COMMAND ${CMAKE_COMMAND} -E env GREENROOM_BUILD=${build} GREENROOM_TORCH=${torch}
              GREENROOM_WHEEL=ON ${root}/run build --cuda ${component})
    install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_QUIET
      COMMAND [[${CMAKE_COMMAND}]] --install [[${root}/${build}]] --component ${component}
              --prefix \"\${CMAKE_INSTALL_PREFIX}\")")
  endforeach()
endforeach()
