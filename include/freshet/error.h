#pragma once

#include <stdexcept>

namespace freshet {

/// The base of everything that Freshet throws. `what()` names the cause and, where one is known, the fix.
/// It never holds a password.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A setting, rule, URL or argument is wrong. Trying again cannot help.
class ConfigError : public Error {
 public:
  using Error::Error;
};

/// A server cannot be reached, refused the login, went away or did not answer in time.
/// Whether the last request took effect is unknown.
class ConnectionError : public Error {
 public:
  using Error::Error;
};

/// So many loads were running that this one could not start before its deadline.
class Overloaded : public Error {
 public:
  using Error::Error;
};

}  // namespace freshet
