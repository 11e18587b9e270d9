# How Greenroom's own targets are declared.

# Settings for all of our code.
add_library(greenroom_settings INTERFACE)
target_include_directories(greenroom_settings INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${PROJECT_BINARY_DIR}/generated>"
  $<INSTALL_INTERFACE:share/greenroom>)
target_compile_features(greenroom_settings INTERFACE cxx_std_20)
target_compile_options(greenroom_settings INTERFACE
  "$<BUILD_INTERFACE:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<BUILD_INTERFACE:$<$<CXX_COMPILER_ID:Clang>:-Wthread-safety;-Werror=thread-safety>>")
target_link_libraries(greenroom_settings INTERFACE
  absl::check absl::flat_hash_map absl::log absl::statusor absl::str_format absl::strings
  nlohmann_json::nlohmann_json Threads::Threads)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  add_library(sanitizer_options OBJECT ${PROJECT_SOURCE_DIR}/cmake/sanitizer_options.cc)
  target_link_libraries(greenroom_settings INTERFACE
    $<BUILD_INTERFACE:$<TARGET_OBJECTS:sanitizer_options>>)
endif()

# greenroom_precompile(NAME LIBRARY...) precompiles cmake/pch/NAME.h, for targets with `PCH NAME`.
# NAME_pic is the same header, for code that a shared library holds, and NAME_tsan for
# ThreadSanitizer.
function(greenroom_precompile name)
  string(REGEX REPLACE "_(pic|tsan)$" "" stem ${name})
  add_library(pch_${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/cmake/pch/empty.cc)
  target_link_libraries(pch_${name} PUBLIC greenroom_settings ${ARGN})
  target_precompile_headers(pch_${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/pch/${stem}.h)
  if(name MATCHES "_pic$")
    set_property(TARGET pch_${name} PROPERTY POSITION_INDEPENDENT_CODE ON)
  endif()
  set_property(GLOBAL PROPERTY pch_${name}_libraries ${ARGN})
  if(GREENROOM_CCACHE)
    # A precompiled header holds its build folder's path, and is of no use once that is gone. So
    # each folder makes its own, and for the files that use it ccache hashes this sum in its place.
    set_property(TARGET pch_${name} PROPERTY CXX_COMPILER_LAUNCHER)
    file(GLOB headers ${PROJECT_SOURCE_DIR}/cmake/pch/*.h)
    set(sum ${name} ${CMAKE_PREFIX_PATH})
    if("torch" IN_LIST ARGN AND EXISTS "${GREENROOM_TORCH_DIR}/version.py")
      file(SHA256 ${GREENROOM_TORCH_DIR}/version.py torch_sum)
      list(APPEND sum ${torch_sum})
    endif()
    foreach(header ${headers})
      file(SHA256 ${header} header_sum)
      list(APPEND sum ${header_sum})
    endforeach()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
      ${headers})
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/pch_${name}.dir/cmake_pch.hxx.pch.sum
      CONTENT "${sum}\n")
  endif()
endfunction()

function(greenroom_configure target pch)
  target_link_libraries(${target} PUBLIC greenroom_settings)
  if(pch)
    get_property(libraries GLOBAL PROPERTY pch_${pch}_libraries)
    target_link_libraries(${target} PRIVATE ${libraries})
    target_precompile_headers(${target} REUSE_FROM pch_${pch})
  endif()
  if(pch MATCHES "_pic$")
    set_property(TARGET ${target} PROPERTY POSITION_INDEPENDENT_CODE ON)
  endif()
endfunction()

# greenroom_library(NAME [SELF_REGISTERING] [PCH name] SOURCES ... [PUBLIC ...] [PRIVATE ...])
#
# Nothing refers to a file that only registers itself, so a linker would drop it from an archive. A
# SELF_REGISTERING library is an object library whose objects reach every program that depends on it.
function(greenroom_library name)
  cmake_parse_arguments(arg "SELF_REGISTERING" "PCH" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(arg_SELF_REGISTERING)
    set(compiled ${name}_objects)
    add_library(${compiled} OBJECT ${arg_SOURCES})
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE
      ${compiled} $<TARGET_OBJECTS:$<TARGET_NAME:${compiled}>>)
  else()
    set(compiled ${name})
    add_library(${compiled} STATIC ${arg_SOURCES})
  endif()
  target_link_libraries(${compiled} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  greenroom_configure(${compiled} "${arg_PCH}")
endfunction()

# greenroom_executable(NAME [PCH name] SOURCES ... PRIVATE ...)
function(greenroom_executable name)
  cmake_parse_arguments(arg "" "PCH" "SOURCES;PRIVATE" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_PRIVATE})
  greenroom_configure(${name} "${arg_PCH}")
endfunction()
