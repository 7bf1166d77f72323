# The harness guards its arrays with mmap.
if(NOT WIN32)
  add_executable(anyrast_fuzz main.cpp inputs.cpp blocks.cpp circles.cpp mesh_files.cpp operations.cpp texturing.cpp
                              geometry.cpp render.cpp unwrapping.cpp)
  target_include_directories(anyrast_fuzz PRIVATE "${PROJECT_SOURCE_DIR}/src" ../cpp)
  target_compile_options(anyrast_fuzz PRIVATE ${warnings})
  target_link_libraries(anyrast_fuzz PRIVATE anyrast)
  add_test(NAME fuzz COMMAND anyrast_fuzz 300)
  set_tests_properties(fuzz PROPERTIES ENVIRONMENT ANYRAST_BACKEND=cpu TIMEOUT 900)
endif()
