#pragma once

#include <string>
#include <string_view>

namespace freshet::config {

/// Replaces each ${NAME} with that environment variable. A value that lands in a URL's user or password is
/// percent-encoded, so any password works as it is. Throws ConfigError for a variable that is not set.
std::string expand_variables(std::string_view url);

/// Throws ConfigError, which never repeats the URL, unless it is a sound URL of a database that Freshet follows.
void check_source_url(std::string_view url);

/// `url` with ${`variable`} in place of a literal password, whether that is before the host or in the query.
/// A URL with no password, or whose password is already a variable, is returned unchanged.
std::string with_password_variable(std::string_view url, std::string_view variable);

}  // namespace freshet::config
