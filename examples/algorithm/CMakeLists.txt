cmake_minimum_required(VERSION 3.25)
project(spo LANGUAGES CXX)

find_package(greenroom REQUIRED COMPONENTS algorithms)
greenroom_add_algorithms(PLANS plan.cc UPDATES update.cc)
