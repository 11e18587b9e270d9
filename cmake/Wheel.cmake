# One torch's part of a wheel. The target `wheel` builds what the component `wheel` installs, and
# `wheel_checks` likewise adds the programs that tools/gpu-check runs.

file(READ ${GREENROOM_TORCH_DIR}/version.py about_torch)
string(REGEX MATCH "__version__ = '([0-9]+\\.[0-9]+)" matched "${about_torch}")
set(torch_version ${CMAKE_MATCH_1})

# It is stripped here, since stripping after auditwheel's changes can damage a file.
function(greenroom_install_stripped component file folder name)
  install(PROGRAMS ${file} DESTINATION ${folder} RENAME ${name} COMPONENT ${component} EXCLUDE_FROM_ALL)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND [[${CMAKE_STRIP}]] \"\${CMAKE_INSTALL_PREFIX}/${folder}/${name}\")"
    COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()

function(greenroom_add_to component target name)
  add_dependencies(${component} ${target})
  greenroom_install_stripped(${component} $<TARGET_FILE:${target}> bin ${name})
endfunction()

add_custom_target(wheel)
foreach(program greenroom greenroom-actor greenroom-replay)
  greenroom_add_to(wheel ${program} ${program})
endforeach()

# packaging/greenroom_programs/learner.py chooses by these names. The one without CUDA starts sooner,
# and also serves a torch that has none.
greenroom_executable(greenroom-learner-cpu PCH base
  SOURCES cli/main/learner_main.cc
  PRIVATE greenroom_learner_command)
set_target_properties(greenroom-learner-cpu PROPERTIES WITHOUT_CUDA ON EXPORT_COMPILE_COMMANDS OFF)
greenroom_add_to(wheel greenroom-learner-cpu greenroom-learner-${torch_version}-cpu)
if(TARGET torch_cuda)
  greenroom_add_to(wheel greenroom-learner greenroom-learner-${torch_version}-cuda${cuda_major})
endif()

# auditwheel adds the other libraries. It cannot see oneDNN, which is opened on first use, and would
# leave the C++ runtime to the host, whose own may be too old.
foreach(name libdnnl.so.3 libgcc_s.so.1 libstdc++.so.6)
  find_file(file_of_${name} ${name} PATH_SUFFIXES lib REQUIRED)
  file(REAL_PATH ${file_of_${name}} file)
  greenroom_install_stripped(wheel ${file} lib ${name})
endforeach()
greenroom_install_share(wheel EXCLUDE_FROM_ALL)

add_custom_target(wheel_checks)
foreach(program device_tests update_bench)
  greenroom_add_to(wheel_checks ${program} ${program})
endforeach()
