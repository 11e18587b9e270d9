# greenroom_install_share(COMPONENT [EXCLUDE_FROM_ALL]) installs share/greenroom.
#
# The source goes too, since an algorithm includes its headers.
function(greenroom_install_share component)
  set(source actor cli common envs include learner policy proto python replay)
  foreach(path ${source} LICENSE README.md configs deploy docs examples)
    if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${path})
      install(DIRECTORY ${path} DESTINATION share/greenroom COMPONENT ${component} ${ARGN}
        USE_SOURCE_PERMISSIONS
        REGEX "/${path}/(.*/)?(__pycache__|build|[^/]*\\.egg-info)$" EXCLUDE)
    else()
      install(FILES ${path} DESTINATION share/greenroom COMPONENT ${component} ${ARGN})
    endif()
  endforeach()
endfunction()
