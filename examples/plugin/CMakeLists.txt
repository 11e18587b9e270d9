cmake_minimum_required(VERSION 3.20)
project(puck LANGUAGES C)

# A plugin needs only the header. For a checkout, pass -DGREENROOM_INCLUDE_DIR=CHECKOUT/include.
find_path(GREENROOM_INCLUDE_DIR greenroom/plugin.h REQUIRED)

add_library(puck MODULE puck.c)
target_include_directories(puck PRIVATE ${GREENROOM_INCLUDE_DIR})
target_link_libraries(puck PRIVATE m)
