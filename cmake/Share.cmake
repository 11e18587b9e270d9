# greenroom_install_share(COMPONENT [EXCLUDE_FROM_ALL]) installs share/greenroom.
#
# The source goes too: an algorithm includes its headers, and the deploy script builds images of it.
function(greenroom_install_share component)
  file(STRINGS .dockerignore source REGEX "^!")
  list(TRANSFORM source REPLACE "^!" "")
  list(FILTER source EXCLUDE REGEX "^deploy/")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS .dockerignore)
  foreach(path ${source} README.md deploy docs)
    cmake_path(GET path PARENT_PATH folder)
    if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${path})
      install(DIRECTORY ${path} DESTINATION share/greenroom/${folder} COMPONENT ${component} ${ARGN}
        USE_SOURCE_PERMISSIONS
        REGEX "/${path}/(.*/)?(__pycache__|build|[^/]*\\.egg-info)$" EXCLUDE)
    elseif(path STREQUAL "run")
      install(PROGRAMS ${path} DESTINATION share/greenroom/${folder} COMPONENT ${component} ${ARGN})
    else()
      install(FILES ${path} DESTINATION share/greenroom/${folder} COMPONENT ${component} ${ARGN})
    endif()
  endforeach()
endfunction()
