cmake_minimum_required(VERSION 3.25)
project(backend C)

find_package(Hybrid 0.1 REQUIRED)
add_executable(backend backend.c)
target_link_libraries(backend PRIVATE Hybrid::hybrid)
