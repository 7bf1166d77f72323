file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(anyrast_tests ${test_sources})
target_include_directories(anyrast_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_options(anyrast_tests PRIVATE ${warnings} -ffp-contract=off)
target_link_libraries(anyrast_tests PRIVATE anyrast)
add_test(NAME library COMMAND anyrast_tests)
set_tests_properties(library PROPERTIES ENVIRONMENT ANYRAST_BACKEND=cpu TIMEOUT 900)

if(ANYRAST_X86_64 AND NOT APPLE)
  add_test(NAME wide_code_stays_apart
           COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DOBJECTS=$<TARGET_OBJECTS:anyrast>"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake")
endif()

if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  set(prefix "${CMAKE_CURRENT_BINARY_DIR}/installed")
  add_test(NAME install COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}")
  add_test(NAME example
           COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${PROJECT_SOURCE_DIR}/examples/cpp" example
                   --build-generator "${CMAKE_GENERATOR}"
                   --build-options "-DCMAKE_PREFIX_PATH=${prefix}" "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
                                   "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
                   --test-command triangle)
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  # Half of 0.8 x 0.8.
  set_tests_properties(example PROPERTIES FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION ", 32% covered")
endif()
