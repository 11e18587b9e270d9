cmake_minimum_required(VERSION 3.25)
project(balance LANGUAGES CXX)

find_package(greenroom REQUIRED)

add_executable(balance balance.cc)
target_link_libraries(balance PRIVATE greenroom::runtime)
