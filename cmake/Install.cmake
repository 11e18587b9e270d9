# What `cmake --install` installs, and docs/installing.md lists. The target `installed` builds it.

include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/greenroom)
get_target_property(programs programs MANUALLY_ADDED_DEPENDENCIES)

# The stable part, which needs no other package.
add_library(greenroom_plugin INTERFACE)
target_include_directories(greenroom_plugin INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set(stable greenroom_plugin greenroom_runtime)
install(TARGETS ${stable} EXPORT stable LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)

# Where the dependencies bring a C++ library of their own, a user's compiler may have an older one.
find_library(PREFIX_LIBSTDCXX libstdc++.so.6
  PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES lib NO_DEFAULT_PATH)
if(PREFIX_LIBSTDCXX)
  target_link_libraries(greenroom_runtime INTERFACE $<INSTALL_INTERFACE:${PREFIX_LIBSTDCXX}>)
  cmake_path(GET PREFIX_LIBSTDCXX PARENT_PATH folder)
  target_link_options(greenroom_runtime INTERFACE "$<INSTALL_INTERFACE:LINKER:-rpath-link=${folder}>")
endif()

# Nothing has its library search path rewritten. To make room for that, CMake would end the build's
# with an empty entry, which stands for the working folder.
set_target_properties(greenroom_runtime PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
foreach(program ${programs})
  install(PROGRAMS $<TARGET_FILE:${program}> DESTINATION bin)
endforeach()

# The component `algorithms`: all that the programs are linked from, each main() included.
set(parts greenroom_settings)
get_directory_property(folders SUBDIRECTORIES)
while(folders)
  list(POP_FRONT folders folder)
  get_directory_property(below DIRECTORY ${folder} SUBDIRECTORIES)
  list(APPEND folders ${below})
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "STATIC|OBJECT|INTERFACE" AND NOT target MATCHES "^pch_|^greenroom_runtime")
      list(APPEND parts ${target})
    endif()
  endforeach()
endwhile()
foreach(program ${programs})
  add_library(${program}-main STATIC $<TARGET_OBJECTS:${program}>)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  target_link_libraries(${program}-main INTERFACE ${libraries})
  add_dependencies(${program}-main ${program})
  list(APPEND parts ${program}-main)
endforeach()
install(TARGETS ${parts} EXPORT parts ARCHIVE DESTINATION lib/greenroom OBJECTS DESTINATION lib/greenroom)

foreach(target ${stable} ${parts})
  string(REGEX REPLACE "^greenroom_" "" name ${target})
  set_property(TARGET ${target} PROPERTY EXPORT_NAME ${name})
endforeach()
add_custom_target(installed)
add_dependencies(installed programs ${stable} ${parts})

install(EXPORT stable NAMESPACE greenroom:: DESTINATION ${package_folder})
install(EXPORT parts NAMESPACE greenroom:: DESTINATION ${package_folder})
configure_file(cmake/greenroom-config.cmake.in greenroom-config.cmake @ONLY)
write_basic_package_version_file(greenroom-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/greenroom-config.cmake
  ${PROJECT_BINARY_DIR}/greenroom-config-version.cmake cmake/AddAlgorithms.cmake
  cmake/Dependencies.cmake
  DESTINATION ${package_folder})

include(cmake/Share.cmake)
greenroom_install_share(Unspecified)

file(CREATE_LINK ../share/greenroom/deploy/cluster ${PROJECT_BINARY_DIR}/greenroom-cluster SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/greenroom-cluster DESTINATION bin)
