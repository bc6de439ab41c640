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
/// Whether the last request took effect is unknown, and the connection must not be used again.
class ConnectionError : public Error {
 public:
  using Error::Error;
};

/// The caller asked for a stop while an operation was waiting.
class Stopped : public Error {
 public:
  Stopped() : Error("stopped") {}
};

/// Bytes from a server or from storage do not follow their format.
class FormatError : public Error {
 public:
  using Error::Error;
};

}  // namespace freshet
