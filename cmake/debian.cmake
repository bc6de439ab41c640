set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Freshet maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Keeps Redis consistent with PostgreSQL, MySQL and MariaDB")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION [[
Freshet follows the database's log and deletes the keys that each change
makes stale. It has a gateway for any Redis client, a C++ library, and an
audit that finds stale keys.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For the kill that reloads the service.
set(CPACK_DEBIAN_PACKAGE_DEPENDS procps)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "postgresql, redis-server")
foreach(name postinst postrm prerm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/${name})
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
