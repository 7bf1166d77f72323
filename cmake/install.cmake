# Installs the library and its headers for find_package(anyrast).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/anyrast")

install(TARGETS anyrast EXPORT anyrast INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/anyrast TYPE INCLUDE)
install(EXPORT anyrast NAMESPACE anyrast:: FILE anyrast-targets.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(anyrast-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/anyrast-config.cmake "${PROJECT_BINARY_DIR}/anyrast-config-version.cmake"
        DESTINATION "${package_folder}")
