include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/freshet)

install(TARGETS freshet_binary)
install(TARGETS freshet freshet_sql EXPORT freshet)
install(DIRECTORY include/freshet TYPE INCLUDE)

# The targets need no other package, so they are the whole config file.
install(EXPORT freshet NAMESPACE freshet:: FILE freshetConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(freshetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/freshetConfigVersion.cmake DESTINATION ${package_folder})
