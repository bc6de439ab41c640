include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/freshet)

install(TARGETS freshet freshet_sql EXPORT freshet)
install(DIRECTORY include/freshet TYPE INCLUDE)

# The targets need no other package, so they are the whole config file.
install(EXPORT freshet NAMESPACE freshet:: FILE freshetConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(freshetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/freshetConfigVersion.cmake DESTINATION ${package_folder})

# They name their prefix from where they lie, so an installed tree can be moved.
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
foreach(name freshet freshet-sql)
  configure_file(packaging/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(FRESHET_PROGRAM)
  install(TARGETS freshet_binary)
  install(FILES packaging/freshet.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES packaging/freshet.service DESTINATION lib/systemd/system)
  install(FILES packaging/freshet.toml docs/alerts.yml docs/dashboard.json DESTINATION ${CMAKE_INSTALL_DATADIR}/freshet)
  install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME freshet)
  install(FILES packaging/completion.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d
    RENAME freshet.fish)
  # Under /usr, Debian's zsh looks in a folder of its own. The package's prefix is known only when it is installed.
  install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES "/usr/?$" AND EXISTS /etc/debian_version)
      set(zsh_folder vendor-completions)
    endif()]])
  install(FILES packaging/completion.zsh DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}" RENAME _freshet)
  install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC PATTERN node_modules EXCLUDE PATTERN __pycache__ EXCLUDE)
endif()
