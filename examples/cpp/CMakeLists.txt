cmake_minimum_required(VERSION 3.22)
project(triangle LANGUAGES CXX)

find_package(anyrast 0.1 REQUIRED)
add_executable(triangle triangle.cpp)
target_link_libraries(triangle PRIVATE anyrast::anyrast)
